use super::*;

const NOW: Duration = Duration::from_secs(1000);

fn versioned(version: u64, names: &[&str]) -> Listing {
    let members = names.iter().map(|&name| Member { name: name.into(), address: None }).collect();
    Listing { members, version: Some(version) }
}

/// The servers that the client is given, and the line of the log.
fn round(discovery: &mut Discovery, listing: Listing) -> (Option<String>, Option<String>) {
    match discovery.offer(listing) {
        Ok(servers) => (servers.map(|names| names.join(" ")), discovery.end(None, NOW)),
        Err(refusal) => (None, discovery.end(Some(&refusal.to_string()), NOW)),
    }
}

fn following(version: u64, names: &[&str]) -> Discovery {
    let mut discovery = Discovery::elasticache("e.test", None).unwrap();
    assert_eq!(round(&mut discovery, versioned(version, names)), (Some(names.join(" ")), None));
    discovery
}

#[test]
fn a_change_keeps_the_answers_order_and_is_logged() {
    let mut discovery = following(1, &["b", "a"]);
    assert_eq!(round(&mut discovery, versioned(2, &["b", "a"])), (None, None));
    let line = "the endpoint e.test now lists 3 servers; added d, c; removed a";
    let changed = round(&mut discovery, versioned(2, &["d", "b", "c"]));
    assert_eq!(changed, (Some("d b c".into()), Some(line.into())));
}

#[test]
fn an_empty_or_older_answer_keeps_the_list_and_is_logged_once() {
    for (listing, why) in [
        (versioned(9, &[]), "its answer is empty"),
        (versioned(4, &["b"]), "its version 4 is older than 5"),
    ] {
        let mut discovery = following(5, &["a"]);
        let line = format!(
            "cannot get the servers from the endpoint e.test: {why} (keeping the last list, of 1 server)"
        );
        assert_eq!(round(&mut discovery, listing.clone()), (None, Some(line)));
        assert_eq!(round(&mut discovery, listing), (None, None));
        let line = "the endpoint e.test answers again, and lists 1 server";
        assert_eq!(round(&mut discovery, versioned(5, &["a"])), (None, Some(line.into())));
        assert_eq!(discovery.failure(), None);
    }
}

#[test]
fn a_list_that_the_client_refused_is_offered_again() {
    let mut discovery = following(1, &["a"]);
    discovery.offer(versioned(7, &["b"])).unwrap();
    assert!(discovery.end(Some("no room"), NOW).unwrap().contains("no room"));
    assert_eq!(round(&mut discovery, versioned(2, &["b"])).0, Some("b".into()));
}

#[test]
fn retries_slow_down_to_the_interval_once_there_are_servers() {
    let waits = |discovery: &mut Discovery| {
        [(); 9].map(|()| {
            discovery.end(Some("refused"), NOW);
            discovery.delay(NOW).as_secs_f64()
        })
    };
    let mut discovery = Discovery::elasticache("e.test", None).unwrap();
    assert_eq!(discovery.delay(NOW), Duration::ZERO);
    assert_eq!(waits(&mut discovery), [0.5; 9]);
    for _ in 0..2 {
        round(&mut discovery, versioned(1, &["a"]));
        assert_eq!(discovery.delay(NOW), Duration::from_secs(60));
        assert_eq!(waits(&mut discovery), [0.5, 1., 2., 4., 8., 16., 32., 60., 60.]);
    }
}

#[test]
fn addresses_have_one_order_and_one_kind() {
    for (text, expected) in [
        ("192.0.2.10 2001:db8::1 192.0.2.9\n::ffff:192.0.2.9", "192.0.2.9:1 192.0.2.10:1"),
        ("2001:DB8::10 2001:db8:0::9 2001:db8::9", "[2001:db8::9]:1 [2001:db8::10]:1"),
    ] {
        let listing = Listing::of_addresses(text, 1).unwrap();
        assert_eq!(Vec::from_iter(listing.names()).join(" "), expected);
    }
    for text in ["192.0.2.1 a.test", "0.0.0.0", "192.0.2.1:1"] {
        assert!(Listing::of_addresses(text, 1).is_err(), "{text}");
    }
}

#[test]
fn half_an_answer_does_not_rename_every_server() {
    let mut discovery = Discovery::dns("cache.test", 1, None).unwrap();
    round(&mut discovery, Listing::of_addresses("192.0.2.1 2001:db8::1", 1).unwrap());
    let (servers, line) = round(&mut discovery, Listing::of_addresses("2001:db8::1", 1).unwrap());
    assert!(servers.is_none() && line.unwrap().contains("no IPv4 address"));
}

#[test]
fn bad_arguments_are_refused() {
    for name in ["", "a.test:1", "a b", "/a.sock", "redis://:sesame@a"] {
        let message = Discovery::dns(name, 1, None).unwrap_err().to_string();
        assert!(message.contains("host's name") && !message.contains("sesame"), "{message}");
    }
    assert!(Discovery::elasticache("a.test:port", None).is_err());
    assert!(Discovery::elasticache("a.test", Some(Duration::ZERO)).is_err());
}
