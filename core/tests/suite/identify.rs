//! Finding the scheme from what real programs answered.

use std::collections::HashSet;

use anyring_core::{
    Candidate, Identification, Node, Observation, Ring, Verdict, identify, schemes,
};
use fastrand::Rng;

use crate::common;

/// Some schemes differ on one hash value in 32,768, which no sample of this size can show.
const ALL_BUT_CORNERS: f64 = 0.999;

fn identified<'a>(
    pairs: impl IntoIterator<Item = (&'a String, &'a str)>,
    nodes: &[Node],
) -> Identification {
    let observation =
        |(key, node): (&'a String, _)| Observation { key: key.as_bytes(), is_integer: false, node };
    identify(&pairs.into_iter().map(observation).collect::<Vec<_>>(), nodes, &[]).unwrap()
}

fn seen_on<'a>(ring: &'a Ring, keys: &'a [String]) -> Vec<(&'a String, &'a str)> {
    keys.iter().zip(common::batch(ring, keys).into_iter().flatten()).collect()
}

/// The part of 5,000 other keys that the best candidate puts where the true ring does.
fn prediction(found: &Identification, truth: &Ring) -> f64 {
    let keys = common::random_keys(&mut Rng::with_seed(1), 5000);
    let Some(best) = found.candidates.first() else { return 0.0 };
    let observed = |name| best.observed_names.get(name).map_or(name, String::as_str);
    let pairs = common::batch(&best.ring, &keys).into_iter().zip(common::batch(truth, &keys));
    pairs.filter(|&(ours, theirs)| ours.map(observed) == theirs).count() as f64 / 5000.0
}

/// The true ring, which the vector test holds to the program, stands in for it on unseen keys.
#[test]
fn recorded_answers_give_a_ring_that_predicts_other_keys() {
    let mut identified = HashSet::new();
    for case in common::vectors::all() {
        let (ring, nodes) = (&case.ring, &common::nodes(&case.ring));
        let is_plain = |(at, node): (usize, &Node)| {
            *node == Node::new(&node.name, node.weight) && ring.index_of(&node.name) == Some(at)
        };
        let usual =
            case.replicas.is_none() && ring.down().next().is_none() && case.keys.len() >= 200;
        if !(usual && (2..=25).contains(&nodes.len()) && nodes.iter().enumerate().all(is_plain)) {
            continue;
        }
        let observed: Vec<_> = (case.keys.iter().zip(&case.expected).take(200))
            .filter_map(|(key, names)| {
                let (key, is_integer) = (key.as_bytes(), case.integer_keys);
                Some(Observation { key, is_integer, node: names.first()? })
            })
            .collect();
        let found = identify(&observed, nodes, &[]).unwrap();
        if prediction(&found, ring) > ALL_BUT_CORNERS {
            identified.insert(ring.scheme().name());
            continue;
        }
        // Options that are not searched, or a pool with one working node, must be owned up to.
        let by_default = Ring::new(nodes.to_vec(), ring.scheme().name());
        let is_hard = by_default.as_ref() != Ok(ring) || ring.shares().contains(&1.0);
        let owns_up = matches!(found.verdict, Verdict::NothingFits | Verdict::TooFew);
        assert!(is_hard && owns_up, "{}: {}", case.title, found.message);
    }
    assert!(identified.len() >= 40, "{identified:?}");
}

#[test]
fn every_scheme_is_named() {
    let mut rng = Rng::with_seed(5);
    for scheme in schemes().iter().map(|scheme| scheme.name()) {
        let nodes: Vec<_> = (0..7).map(|_| common::random_node(&mut rng, scheme)).collect();
        let ring = common::try_ring(nodes, scheme).unwrap();
        let keys = common::keys_for(&ring, &mut rng, 1000);
        let unweighted = common::nodes(&ring).into_iter().map(|node| Node { weight: 1.0, ..node });
        let found = identified(seen_on(&ring, &keys), &unweighted.collect::<Vec<_>>());
        let is_it = |each: &Candidate| each.ring.scheme().name() == scheme && each.agreement == 1.0;
        // Its weights hand out partitions by history, which no search recovers.
        assert!(
            scheme == "dynamo" || found.candidates.iter().any(is_it),
            "{scheme}: {}",
            found.message
        );
    }
}

#[test]
fn a_prefix_that_is_stored_but_not_hashed_is_found() {
    let ids = common::random_keys(&mut Rng::with_seed(6), 600);
    for (scheme, prefix, keys, with_prefix) in [
        ("libmemcached", "memc.sess.key.", &ids, 600),
        ("libmemcached-modula", "site", &common::keys(600), 600),
        ("phpredis", "app:", &common::keys(600), 600),
        ("pymemcache", "v2/", &ids, 250),
    ] {
        let ring = Ring::new(common::names(6).into_iter().rev(), scheme).unwrap();
        let start = |number| if number < with_prefix { prefix } else { "" };
        let stored: Vec<_> =
            keys.iter().zip(0..).map(|(key, number)| [start(number), key].concat()).collect();
        let found =
            identified(stored.iter().zip(common::batch(&ring, keys).into_iter().flatten()), &[]);
        assert!(prediction(&found, &ring) > ALL_BUT_CORNERS, "{scheme}: {}", found.message);
        assert_eq!(found.candidates[0].unhashed_prefix, prefix);
        assert!(found.message.contains(prefix), "{}", found.message);
    }
}

#[test]
fn a_prefix_is_found_although_the_weights_are_unknown() {
    let (ring, keys) =
        (Ring::new(common::weighted(&[1.0, 2.0, 4.0]), "libmemcached").unwrap(), common::keys(500));
    let stored: Vec<_> = keys.iter().map(|key| format!("app:{key}")).collect();
    let found =
        identified(stored.iter().zip(common::batch(&ring, &keys).into_iter().flatten()), &[]);
    assert!(prediction(&found, &ring) > ALL_BUT_CORNERS, "{}", found.message);
}

#[test]
fn unsigned_char_is_tried() {
    let keys: Vec<_> = common::keys(400).iter().map(|key| format!("é{key}")).collect();
    for scheme in ["libmemcached-consistent", "twemproxy", "carp"] {
        let ring =
            Ring::with_options(common::names(5), scheme, &[("unsigned_char", "true")]).unwrap();
        assert_eq!(identified(seen_on(&ring, &keys), &[]).candidates[0].ring, ring);
    }
}

#[test]
fn large_weights_are_recovered() {
    let keys = common::keys(5000);
    for (scheme, weights) in [
        ("ketama", [1.0, 7.0, 13.0, 20.0]),
        ("libmemcached", [10.0, 3.0, 9.0, 1.0]),
        ("php-memcache", [8.0, 1.0, 12.0, 5.0]),
        ("nginx", [10.0, 25.0, 7.0, 40.0]),
        ("haproxy", [100.0, 50.0, 200.0, 100.0]),
        ("python-memcached", [30.0, 7.0, 12.0, 50.0]),
        ("gomemcache", [9.0, 20.0, 1.0, 11.0]),
        ("serialx", [40.0, 40.0, 80.0, 40.0]),
    ] {
        let ring = Ring::new(common::weighted(&weights), scheme).unwrap();
        let found = identified(seen_on(&ring, &keys), &[]);
        assert!(prediction(&found, &ring) > ALL_BUT_CORNERS, "{scheme}: {}", found.message);
    }
}

#[test]
fn unusual_counts_of_points_are_recovered() {
    let keys = common::keys(3000);
    for (scheme, option) in [
        ("groupcache", ("vnodes", "3")),
        ("stathat", ("vnodes", "137")),
        ("vedhavyas-hashring", ("vnodes", "1000")),
        ("uhashring", ("vnodes", "73")),
        ("node-hashring", ("vnodes", "250")),
        ("varnish", ("points", "25")),
    ] {
        let ring = Ring::with_options(common::names(5), scheme, &[option]).unwrap();
        let found = identified(seen_on(&ring, &keys), &[]);
        assert!(prediction(&found, &ring) > ALL_BUT_CORNERS, "{scheme}: {}", found.message);
    }
}

#[test]
fn addresses_are_tried_as_urls() {
    let (addresses, keys) = (common::names(4), common::keys(300));
    let ring = Ring::new(addresses.iter().map(|name| format!("redis://{name}/1")), "django-redis")
        .unwrap();
    let found = identified(keys.iter().map(|key| (key, &*addresses[ring.get(key).unwrap()])), &[]);
    assert_eq!(found.candidates[0].ring, ring);
}

#[test]
fn weights_that_are_only_near_the_truth_are_not_presented_as_certain() {
    let ring =
        Ring::new(common::weighted(&[100.0, 256.0, 600.0, 1024.0, 730.0]), "ketama").unwrap();
    let found = identified(seen_on(&ring, &common::keys(1000)), &[]);
    let is_hedged = matches!(found.verdict, Verdict::Likely | Verdict::TooFew);
    let least = if is_hedged { 0.9 } else { 0.995 };
    assert!(prediction(&found, &ring) > least, "{}", found.message);
}

#[test]
fn a_retired_server_is_left_out_and_a_forgotten_one_is_put_in() {
    let (keys, stale) = (common::keys(1000), "old".to_string());
    for scheme in ["php-memcache", "libmemcached-modula"] {
        let ring = Ring::new(common::names(12), scheme).unwrap();
        let with_stale = seen_on(&ring, &keys).into_iter().chain([(&stale, "127.4.0.99:11211")]);
        assert_eq!(identified(with_stale, &[]).candidates[0].ring, ring);
        assert_eq!(
            identified(seen_on(&ring, &keys), &common::nodes(&ring)[..11]).candidates[0].ring,
            ring
        );
    }
}

#[test]
fn random_placements_fit_nothing() {
    let (mut rng, keys) = (Rng::with_seed(2), common::keys(200));
    for count in [2, 3, 5, 10, 25] {
        let names = common::names(count);
        let found =
            identified(keys.iter().map(|key| (key, rng.choice(&names).unwrap().as_str())), &[]);
        assert_eq!(found.verdict, Verdict::NothingFits, "{count}: {}", found.message);
        assert!(found.candidates.is_empty());
    }
}

#[test]
fn a_handful_of_keys_is_too_few() {
    let (ring, keys) = (Ring::new(common::names(5), "ketama").unwrap(), common::keys(8));
    assert_eq!(identified(seen_on(&ring, &keys), &[]).verdict, Verdict::TooFew);
    assert_eq!(identified([], &[]).verdict, Verdict::TooFew);
}

#[test]
fn schemes_that_place_a_pool_alike_are_indistinguishable() {
    let names = (1..=5).map(|number| format!("127.4.0.{number}:11311"));
    let (ring, keys) = (Ring::new(names, "libmemcached").unwrap(), common::keys(300));
    let found = identified(seen_on(&ring, &keys), &[]);
    assert_eq!(found.verdict, Verdict::Indistinguishable);
    let schemes: Vec<_> = found.candidates.iter().map(|each| each.ring.scheme().name()).collect();
    assert!(schemes.contains(&"libmemcached") && schemes.contains(&"ketama"), "{schemes:?}");
}

#[test]
fn weights_are_recovered_despite_stale_keys() {
    let (mut rng, keys) = (Rng::with_seed(3), common::keys(1000));
    for scheme in ["php-memcache", "php-memcache-standard", "libmemcached", "nginx", "twemproxy"] {
        let ring = Ring::new(common::weighted(&[1.0, 3.0, 2.0, 1.0, 2.0]), scheme).unwrap();
        let mut seen = seen_on(&ring, &keys);
        for (_, node) in seen.iter_mut().step_by(10) {
            *node = &rng.choice(ring.nodes()).unwrap().name;
        }
        let found = identified(seen, &[]);
        assert!(prediction(&found, &ring) > ALL_BUT_CORNERS, "{scheme}: {}", found.message);
        assert!((0.9..0.95).contains(&found.candidates[0].agreement));
    }
}

#[test]
fn weights_are_given_in_lowest_terms_only_where_their_scale_moves_no_key() {
    let keys = common::keys(1000);
    for (scheme, first_port, weights) in [
        ("libmemcached", 11465, [1.0, 2.0, 3.0, 1.0, 2.0]),
        ("libmemcached", 11515, [1.0, 2.0, 3.0, 1.0, 2.0]),
        ("php-memcache", 11465, [2.0, 4.0, 6.0, 2.0, 4.0]),
    ] {
        let names = (first_port..).map(|port| format!("127.0.0.1:{port}"));
        let ring = Ring::new(names.zip(weights), scheme).unwrap();
        let found = identified(seen_on(&ring, &keys), &[]);
        assert_eq!(found.candidates[0].ring.nodes(), ring.nodes(), "{scheme}");
    }
}

#[test]
fn the_order_of_the_list_is_recovered() {
    let (mut rng, keys) = (Rng::with_seed(4), common::keys(200));
    for scheme in
        ["libmemcached-modula", "python-memcached", "haproxy", "jump", "redis-cluster", "carp"]
    {
        let mut names = common::names(7);
        rng.shuffle(&mut names);
        let ring = Ring::new(names, scheme).unwrap();
        let found = identified(seen_on(&ring, &keys), &[]);
        assert!(prediction(&found, &ring) > ALL_BUT_CORNERS, "{scheme}: {}", found.message);
    }
}

#[test]
fn other_names_are_tried() {
    let (hosts, addresses, keys) = (["a", "b", "c"], common::names(3), common::keys(200));
    let ring = Ring::new(hosts, "php-memcache").unwrap();
    let observed: Vec<_> = (keys.iter())
        .map(|key| Observation {
            key: key.as_bytes(),
            is_integer: false,
            node: &addresses[ring.get(key).unwrap()],
        })
        .collect();
    assert_eq!(identify(&observed, &[], &[]).unwrap().verdict, Verdict::NothingFits);

    let other_names: Vec<_> = addresses.iter().map(String::as_str).zip(hosts).collect();
    let found = identify(&observed, &[], &other_names).unwrap();
    assert_eq!(found.candidates[0].ring, ring);
    assert_eq!(found.candidates[0].observed_names["b"], addresses[1]);
}

#[test]
fn a_second_ring_on_the_same_servers_is_named() {
    let names = ["10.0.0.1:11211", "10.0.0.2:11211", "10.0.0.3:11211"];
    let [cache, jobs] = ["nginx", "php-memcache"].map(|scheme| Ring::new(names, scheme).unwrap());
    let pages: Vec<_> = (0..900).map(|number| format!("page:{number}")).collect();
    for count in [100, 800] {
        let queue: Vec<_> = (0..count).map(|number| format!("job:{number}:state")).collect();
        let found = identified([seen_on(&cache, &pages), seen_on(&jobs, &queue)].concat(), &[]);
        assert_eq!(prediction(&found, &cache), 1.0, "{}", found.message);
        let [neighbour] = &found.neighbours[..] else { panic!("{}", found.message) };
        assert_eq!((neighbour.pattern.as_str(), neighbour.keys), ("job:*:state*", count));
        assert_eq!(neighbour.candidate.as_ref().unwrap().ring.scheme().name(), "php-memcache");
        assert!(!found.message.contains("stale"), "{}", found.message);
    }
}

/// Each family of a ring that has some stale keys is its own, and no family of another's is.
#[test]
fn a_census_finds_each_familys_owner() {
    use anyring_core::{Census, Owner};
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (mut census, chance) = (Census::default(), 1.0 / rng.u8(2..20) as f64);
        let (own, foreign) = (rng.usize(50..3000), rng.usize(100..1000));
        let word = |rng: &mut Rng, length| (0..length).map(|_| rng.lowercase()).collect::<String>();
        let mut shapes = Vec::new();
        for _ in 0..own + foreign {
            let is_own = rng.usize(..own + foreign) < own;
            let key = match (is_own, rng.bool()) {
                (true, true) => format!("app:user:{}", word(&mut rng, 6)),
                (true, false) => format!("{}:{}", word(&mut rng, 2), rng.u32(..)),
                (false, _) => format!("app:session:{}", word(&mut rng, 26)),
            };
            let is_placed = rng.f64() < if is_own { 0.95 } else { chance };
            shapes.push((census.count(key.as_bytes(), is_placed, chance), is_own));
        }
        let families = census.families();
        for (shape, is_own) in shapes {
            let family = families.iter().find(|family| family.shapes.contains(&shape)).unwrap();
            match family.owner {
                Owner::Ring | Owner::PresumablyRing => assert!(is_own, "{seed}: {family:?}"),
                Owner::Another => assert!(!is_own, "{seed}: {family:?}"),
                Owner::Unsure => assert!(!is_own || family.keys < 20, "{seed}: {family:?}"),
            }
        }
    }
}

#[test]
fn mcrouters_fractions_and_order_are_recovered() {
    let keys = common::keys(2000);
    for weights in
        [&[1.0, 0.5, 0.25, 1.0, 0.8][..], &[0.3, 0.9], &[0.5, 0.0, 1.0, 0.1, 0.7, 1.0, 1.0]]
    {
        let nodes = common::weighted(weights).into_iter().rev();
        let ring = Ring::with_options(nodes, "mcrouter", &[("hash", "weighted_ch3")]).unwrap();
        let listed: Vec<Node> = common::names(weights.len()).into_iter().map(Node::from).collect();
        let found = identified(seen_on(&ring, &keys), &listed);
        assert_eq!(
            found.candidates.first().map(|best| &best.ring),
            Some(&ring),
            "{}",
            found.message
        );
    }
}

#[test]
fn memcacheds_proxy_is_said_to_agree_with_jump_on_text() {
    let (ring, keys) =
        (Ring::new(common::names(6), "memcached-proxy").unwrap(), common::keys(2000));
    let message = identified(seen_on(&ring, &keys), &[]).message;
    assert!(
        message.contains("jump, guava, memcached-proxy") && message.contains("They agree"),
        "{message}"
    );
}
