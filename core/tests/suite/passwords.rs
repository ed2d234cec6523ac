//! A password in a name is hashed, and never shown.

use anyring_core::{Node, Observation, Ring, identify, schemes};

fn url(host: &str) -> String {
    format!("redis://app:open-sesame@{host}:6379/0")
}

#[track_caller]
fn assert_hidden(shown: impl std::fmt::Debug) {
    let shown = format!("{shown:?}");
    assert!(shown.contains("***") && !shown.contains("sesame"), "{shown}");
}

#[test]
fn no_message_shows_one() {
    let a = url("a");
    for scheme in schemes().iter().map(|scheme| scheme.name()) {
        assert_hidden(crate::common::try_ring([(&a, -1.0)], scheme).unwrap_err());
    }
    let ring = Ring::new([&*a], "balanced").unwrap();
    assert_hidden(Ring::new([&*a, &*a], "balanced").unwrap_err());
    assert_hidden(ring.with_added([&*a]).unwrap_err());
    assert_hidden(ring.with_down([url("b")]).unwrap_err());
    // Too long to be shown whole, with its end past the cut.
    assert_hidden(Ring::new([format!("redis://:{}@a", "sesame".repeat(200))], "ring").unwrap_err());
    assert_hidden(
        Ring::from_json(&format!(r#"{{"version":1,"scheme":"ring","nodes":"{a}"}}"#)).unwrap_err(),
    );
}

#[test]
fn no_debug_output_shows_one_and_the_document_keeps_it() {
    let old = Ring::new(["a", "b"].map(url), "ring").unwrap();
    let new = old.with_down([url("a")]).unwrap();
    assert_hidden(Node { alias: Some(url("b")), ..url("a").into() });
    assert_hidden((&new, old.diff(&new), old.moved_ranges(&new)));
    let keys = crate::common::keys(300);
    let seen = keys.iter().map(|key| Observation {
        key: key.as_bytes(),
        is_integer: false,
        node: old.get_name(key).unwrap(),
    });
    let seen: Vec<_> = seen.collect();
    assert_hidden((&seen, identify(&seen, &[], &[]).unwrap()));
    assert_eq!(Ring::from_json(&new.to_json()).unwrap().nodes()[0].name, url("a"));
}
