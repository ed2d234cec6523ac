//! Varnish's shard director. Replicas are its answers for `alt` = 0, 1, 2, ...

use super::prelude::*;
use crate::placement::NodeSet;
use crate::pool::first_indices;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Healthy {
    Chosen,
    All,
    Ignore,
}

const HEALTHY: [(&str, Healthy); 3] =
    [("chosen", Healthy::Chosen), ("all", Healthy::All), ("ignore", Healthy::Ignore)];

pub const SCHEME: Scheme = Scheme {
    options: &[
        OptionSpec::number("points", 67, [1, 1 << 26], "the replicas argument of .reconfigure()"),
        OptionSpec::choice(
            "healthy",
            "chosen",
            &HEALTHY,
            "the healthy argument of .backend(); ignore names down nodes too",
        ),
    ],
    weights: Weights::RealOrBelow(1.0),
    fields: &["alias"],
    repeats: true,
    ..Scheme::new("varnish", "Varnish's directors.shard()", build)
};

/// Bends the points so that "first at or above" finds the entry at which Varnish starts.
fn as_varnish_searches(Points(mut entries): Points<u32>) -> Points<u32> {
    if let [(_, first), (_, second)] = entries[..] {
        return Points(vec![(u32::MAX, second), (u32::MAX, first)]);
    }
    let (count, mut first) = (entries.len(), 0);
    for equals in entries.chunk_by_mut(|a, b| a.0 == b.0) {
        let met = bisect(first, first + equals.len() - 1, count);
        equals[..met - first].iter_mut().for_each(|(point, _)| *point = point.wrapping_sub(1));
        first += equals.len();
    }
    // There is no wrap: everything above the last point belongs to it.
    if let Some((point, _)) = entries.last_mut() {
        *point = u32::MAX;
    }
    Points(entries)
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

fn build(pool: &Pool) -> Built {
    let per_weight = pool.options.number("points") as f64;
    let healthy = pool.options.choice("healthy", &HEALTHY);
    // Points belong to list entries, since one backend under two idents counts as two.
    let firsts = first_indices(pool.members.iter().map(|member| member.node.label()));
    let labels: Vec<_> = (pool.members.iter().zip(firsts).zip(0..NOBODY))
        .filter(|&((_, first), entry)| first == entry)
        .map(|((member, _), entry)| Labels {
            owner: entry,
            stem: member.label().into(),
            count: (per_weight * member.weight) as u64,
        })
        .collect();
    let entries = as_varnish_searches(Labels::points(&labels, |labels, out| {
        Hash32::Sha256.hash_many(labels, out)
    })?);

    let owners: Vec<Owner> = pool.members.iter().map(|member| member.owner).collect();
    let points = Points(
        entries.0.iter().map(|&(point, entry)| (point, owners[usize::from(entry)])).collect(),
    );
    let points = if healthy == Healthy::Ignore { points } else { points.live(pool) };
    let route = Route { hash: Hash32::Sha256, lookup: points.circle() };
    if !pool.down.any() && has_no_repeats(&owners) {
        return Ok(Box::new(route));
    }

    let (order, down) = (entries.circle(), pool.down.clone());
    Ok(Box::new(Replicating::new(route, move |route, key, replicas| {
        let (mut met, mut alt) = (NodeSet::new(), 0);
        order.walk(route.hash.hash(key), &mut |entry| {
            if !met.insert(entry) {
                return Walk::Continue(());
            }
            let owner = owners[usize::from(entry)];
            let usable = healthy == Healthy::Ignore || down.is_live(owner);
            alt += usize::from(usable || healthy == Healthy::Chosen);
            if usable {
                replicas.insist(owner)?;
            }
            if usable && alt >= replicas.wanted() { Walk::Break(()) } else { Walk::Continue(()) }
        })
    })))
}

fn has_no_repeats(owners: &[Owner]) -> bool {
    owners.iter().copied().eq(0..owners.len() as Owner)
}
