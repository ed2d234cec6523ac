//! Varnish's shard director. Replicas are its answers for `alt` = 0, 1, 2, ...

use super::prelude::*;
use crate::members::first_indices;
use crate::placement::NodeSet;
use crate::table::circle::Points;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Healthy {
    Chosen,
    All,
    Ignore,
}

const POINTS: Number =
    Number::new("points", 67, [1, 1 << 26], "the replicas argument of .reconfigure()");
const HEALTHY: Choice<Healthy> = Choice::new(
    "healthy",
    &[("chosen", Healthy::Chosen), ("all", Healthy::All), ("ignore", Healthy::Ignore)],
    "the healthy argument of .backend(); ignore names down nodes too",
);

pub const SCHEME: Scheme = Scheme {
    options: &[POINTS.spec(), HEALTHY.spec()],
    weights: Weights::RealOrBelow(1.0),
    fields: &[Field::Alias],
    repeats: true,
    ..Scheme::new("varnish", "Varnish's directors.shard()", build)
};

/// Moves the points so that "first at or above" finds the one at which Varnish starts.
fn as_varnish_searches(points: &mut Points<u32>) {
    let (count, mut first) = (points.len(), 0);
    if count == 2 {
        points.positions.fill(u32::MAX);
        return points.owners.reverse();
    }
    for equals in points.positions.chunk_by_mut(|a, b| a == b) {
        let met = bisect(first, first + equals.len() - 1, count);
        equals[..met - first].iter_mut().for_each(|point| *point = point.wrapping_sub(1));
        first += equals.len();
    }
    // There is no wrap: everything above the last point belongs to it.
    if let Some(point) = points.positions.last_mut() {
        *point = u32::MAX;
    }
}

/// Which of the equal entries `first..=last` a search for their value meets.
fn bisect(first: usize, last: usize, count: usize) -> usize {
    let (mut low, mut high) = (0, count);
    loop {
        match (low + high) / 2 {
            probe if first == last || probe + 1 == first => return first,
            probe if probe < first => low = probe,
            probe if probe > last => high = probe,
            probe => return probe,
        }
    }
}

fn build(setup: &Setup) -> Built {
    let (per_weight, healthy) = (setup.option(&POINTS) as f64, setup.option(&HEALTHY));
    // Points belong to list entries, since one backend under two idents counts as two.
    let mut entries = setup.members();
    entries.iter_mut().for_each(|member| member.index = member.entry);
    if setup.list.has_repeats() || entries.iter().any(|member| member.alias.is_some()) {
        let firsts = first_indices(entries.iter().map(|member| member.node.alias_or_name()));
        entries.retain(|member| firsts[usize::from(member.entry)] == member.entry);
    }
    let sources = Source::each(&entries, |member| (per_weight * member.weight) as u64);
    let labels = Labels::new(|span| span.node.alias_or_name().to_owned(), Hash32::Sha256);
    let circle = CirclePlan::new(sources, labels).build(setup)?;
    let order = circle.reshaped(as_varnish_searches)?;
    if !setup.down.any() && !setup.list.has_repeats() {
        return Parts::new(setup, Hash32::Sha256, order).finish();
    }

    let (nodes, down) = (setup.list.firsts.clone(), setup.down.clone());
    let table = circle.reshaped(|points| {
        as_varnish_searches(points);
        points.filter_map(|entry| {
            (healthy == Healthy::Ignore || down.is_live(entry)).then(|| nodes[usize::from(entry)])
        });
    })?;
    let alternatives = ReplicaRule::custom(move |_, key, replicas| {
        let (mut met, mut alt) = (NodeSet::new(), 0);
        order.walk(Hash32::Sha256.position(key), &mut |entry| {
            if !met.insert(entry) {
                return Walk::Continue(());
            }
            let node = nodes[usize::from(entry)];
            let usable = healthy == Healthy::Ignore || down.is_live(node);
            alt += usize::from(usable || healthy == Healthy::Chosen);
            if usable {
                replicas.push_even_if_down(node)?;
            }
            if usable && alt >= replicas.wanted() { Walk::Break(()) } else { Walk::Continue(()) }
        })
    });
    Parts::new(setup, Hash32::Sha256, table).replicas(alternatives).finish()
}
