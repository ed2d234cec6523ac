//! Every scheme under any options, weights and node fields, and the rings made from that ring.
#![no_main]

use anyring_core::{Node, Result, Ring};
use anyring_fuzz::inputs::{Draft, DraftNode, Weight};
use anyring_fuzz::promises::{accepted, check_change, check_ring};
use arbitrary::Arbitrary;

/// A `u16` has a bit for each node that it selects.
#[derive(Arbitrary, Debug)]
enum Change {
    Down(u16),
    Remove(u16),
    Reweigh(u16, Weight),
    Add,
}

#[derive(Arbitrary, Debug)]
struct Input<'a> {
    draft: Draft,
    changes: [Option<Change>; 3],
    keys: Vec<&'a [u8]>,
}

fn node(draft: &DraftNode) -> Result<Node> {
    let mut node = Node::new(&draft.name, draft.weight);
    draft.fields.iter().try_for_each(|(field, value)| node.set_field(field, value))?;
    Ok(node)
}

fn build(draft: &Draft) -> Result<Ring> {
    let nodes: Vec<Node> = draft.nodes.iter().map(node).collect::<Result<_>>()?;
    Ring::with_options(nodes, draft.scheme, &draft.options)
}

fn apply(ring: &Ring, change: &Change, spare: &DraftNode) -> Result<Ring> {
    let selected = |bits: u16| {
        let nodes = ring.nodes().iter().zip(0..u16::BITS);
        nodes.filter(move |(_, bit)| bits >> bit & 1 == 1).map(|(node, _)| node.name.as_str())
    };
    match *change {
        Change::Down(bits) => ring.with_down(selected(bits)),
        Change::Remove(bits) => ring.with_removed(selected(bits)),
        Change::Reweigh(bits, Weight(weight)) => {
            ring.with_weight(selected(bits).next().unwrap_or("absent"), weight)
        }
        Change::Add => ring.with_added([node(spare)?]),
    }
}

libfuzzer_sys::fuzz_target!(|input: Input| {
    let Some(mut ring) = accepted(build(&input.draft)) else { return };
    check_ring(&ring, &input.keys);
    for change in input.changes.iter().flatten() {
        let result = apply(&ring, change, &input.draft.spare);
        assert!(
            result.is_ok() || !matches!(change, Change::Down(_)),
            "any node can fail: {result:?}"
        );
        let Some(next) = accepted(result) else { continue };
        check_ring(&next, &input.keys);
        check_change(&ring, &next);
        ring = next;
    }
});
