//! What only Rust callers see: iterators, borrowed lists, buffers and serde.

use anyring_core::{NO_NODE, Node, Ring};

use crate::common::{keys, names};

#[test]
fn every_key_comes_back_with_its_node_on_both_sides_of_a_batch() {
    // Under this scheme a down node's keys have no node.
    let ring = Ring::new(names(5), "libmemcached-modula").unwrap().with_down(names(1)).unwrap();
    for count in [0, 1, 191, 192, 193, 384, 1000] {
        let keys = keys(count);
        let singly = || keys.iter().map(|key| (key.clone(), ring.get(key)));
        assert!(ring.get_each(keys.clone()).eq(singly()), "{count}");

        let groups = ring.group(&keys);
        for (name, group) in &groups {
            let expected = keys.iter().filter(|key| ring.get_name(key) == Some(name));
            assert!(expected.eq(group.iter().copied()), "{count}");
        }
        assert_eq!(groups.values().flatten().count(), singly().filter_map(|each| each.1).count());
    }
    assert_eq!(ring.get_each(std::iter::repeat("endless")).take(500).count(), 500);
}

#[test]
fn a_buffer_that_is_too_short_panics_and_a_longer_one_keeps_its_end() {
    for scheme in ["ketama", "jump"] {
        let ring = Ring::new(names(5), scheme).unwrap();
        let panics =
            |work: &dyn Fn()| std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).is_err();
        for room in [0, 5, 192] {
            assert!(panics(&|| ring.get_many(&keys(room + 1), &mut vec![0; room])));
            assert!(panics(&|| ring.get_many_integers(0..=room as u64, &mut vec![0; room])));
        }
        let mut out = [NO_NODE; 400];
        ring.get_many(&keys(200), &mut out);
        assert_eq!(out.iter().position(|&index| index == NO_NODE), Some(200));
    }
}

#[test]
fn a_borrowed_list_makes_the_same_ring() {
    let owned = Ring::new(names(3), "ketama").unwrap();
    let (strings, pairs) = (names(3), names(3).into_iter().zip([1.0; 3]).collect::<Vec<_>>());
    let texts: Vec<&str> = strings.iter().map(String::as_str).collect();
    for borrowed in [
        Ring::new(&strings, "ketama"),
        Ring::new(&texts, "ketama"),
        Ring::new(&pairs, "ketama"),
        Ring::new(owned.nodes(), "ketama"),
    ] {
        assert_eq!(borrowed.unwrap(), owned);
    }
}

#[test]
fn serde_reads_and_writes_the_document_inside_another() {
    let nodes = [Node::new("a", 2.0).with_zone("east"), Node::from("b")];
    let ring = Ring::new(nodes, "balanced").unwrap().with_down(["b"]).unwrap();
    let text = serde_json::to_string(&[&ring]).unwrap();
    assert_eq!(text, format!("[{}]", ring.to_json()));
    assert_eq!(serde_json::from_str::<[Ring; 1]>(&text).unwrap(), [ring]);
    for (wrong, right, message) in [(":2,", ":1,", "version 2"), ("katama", "balanced", "katama")] {
        let error = serde_json::from_str::<[Ring; 1]>(&text.replacen(right, wrong, 1)).unwrap_err();
        assert!(error.to_string().contains(message), "{error}");
    }
}
