//! Circles whose points collide all the time, changed step by step and judged by a plain list.

use fastrand::Rng;

use super::*;
use crate::hash::mix64;
use crate::members::{Down, NodeList};
use crate::node::Node;
use crate::options::Options;
use crate::setup::{KeptTable, Previous};
use crate::weights::Weights;

/// One of 256 positions, the lowest and the highest among them.
fn point(node: &Node, number: u64) -> u32 {
    mix64(node.name.parse().unwrap(), number) as u8 as u32 * 0x0101_0101
}

fn expected(setup: &Setup, search: Search, ties: Ties, position: u32) -> NodeIndex {
    let mut points = Vec::new();
    for member in setup.members() {
        points
            .extend((0..member.weight as u64).map(|number| (point(&member, number), member.index)));
    }
    points.sort_unstable();
    let remaining = points.chunk_by(|a, b| a.0 == b.0).flat_map(|equals| match ties {
        Ties::InOrder => equals,
        Ties::FirstOnly => &equals[..1],
        Ties::LastOnly => &equals[equals.len() - 1..],
        Ties::ByRemainder => &equals[equals[0].0 as usize % equals.len()..][..1],
    });
    let mut live =
        remaining.filter(|point| setup.down.is_live(point.1)).collect::<Vec<_>>().into_iter();
    let found = match search {
        Search::AtOrAbove => live.clone().find(|point| point.0 >= position).or(live.next()),
        Search::Above => live.clone().find(|point| point.0 > position).or(live.next()),
        Search::AtOrBelow => live.clone().rfind(|point| point.0 <= position).or(live.next_back()),
    };
    found.map_or(UNASSIGNED, |point| point.1)
}

fn follow_changes(search: Search, ties: Ties, rng: &mut Rng) -> Result<()> {
    let (options, made) = (Options::resolve("", &[], [])?, std::cell::Cell::new(0));
    let node = |rng: &mut Rng| Node::new(rng.u64(..).to_string(), rng.u8(..16).into());
    let mut list = NodeList::default().extended((0..40).map(|_| node(rng)).collect());
    let mut kept: Option<KeptTable> = None;
    for _ in 0..60 {
        let (mut new, places) =
            list.without(&list.nodes.iter().map(|_| rng.u8(..40) == 0).collect::<Vec<_>>());
        new = new.extended((0..rng.u8(..3)).map(|_| node(rng)).collect());
        let reweighted = rng.usize(..new.nodes.len());
        Arc::make_mut(&mut new.nodes[reweighted]).weight = rng.u8(..16).into();
        let down = Down::new(new.nodes.iter().map(|_| rng.u8(..80) == 0).collect());
        let previous =
            [Previous { table: kept.as_ref(), nodes: &list.nodes, places: Some(&places) }];
        let setup = Setup::new(&new, Weights::whole_from(0), &options, &down).after(&previous);

        let rule = Computed::new(|span: &Span, out: &mut Vec<u32>| {
            made.set(made.get() + span.numbers.clone().count());
            out.extend(span.numbers.clone().map(|number| point(span.node, number)));
        });
        let plan =
            CirclePlan::new(Source::each(&setup.members(), |member| member.weight as u64), rule);
        let circle = plan.search(search).ties(ties).skipping_down(&setup).build(&setup)?;
        for position in (0..=255).map(|at| at * 0x0101_0101_u32).flat_map(|at| [at, at.previous()])
        {
            assert_eq!(circle.node(position), expected(&setup, search, ties, position));
        }
        (kept, list) = (setup.into_kept(), new);
    }
    // Sixty fresh builds would make some 18,000 points.
    assert!(made.get() < 9000, "{} points were made", made.get());
    Ok(())
}

#[test]
fn a_changed_circle_settles_ties_as_a_fresh_one_does() -> Result<()> {
    let mut rng = Rng::with_seed(1);
    for search in [Search::AtOrAbove, Search::Above, Search::AtOrBelow] {
        for ties in [Ties::InOrder, Ties::FirstOnly, Ties::LastOnly] {
            follow_changes(search, ties, &mut rng)?;
        }
    }
    follow_changes(Search::AtOrAbove, Ties::ByRemainder, &mut rng)
}
