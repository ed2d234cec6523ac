//! The PyPI package `uhashring`: its default ring and its ketama one. Down means `remove_node`.

use super::parts::md5_ring::{self, Count, name_and_hyphen};
use super::prelude::*;
use crate::hash::Md5Wide;

pub const DEFAULT: Scheme = Scheme {
    options: &[OptionSpec::number("vnodes", 160, [0, 1 << 26], "points for each unit of weight")],
    searched: &[("vnodes", &["160", "40", "100", "200"])],
    weights: Weights::whole_from(0),
    repeats: true,
    conventions: Conventions { hashes_prefix: false, ..Conventions::PLAIN },
    ..Scheme::new("uhashring", "the PyPI package uhashring, with its default hash", default)
};

pub const KETAMA: Scheme = Scheme {
    name: "uhashring-ketama",
    matches: "the PyPI package uhashring, with hash_fn=\"ketama\"",
    build: ketama,
    options: &[
        OptionSpec::number("vnodes", 40, [0, 1 << 26], "digests for a node of average weight"),
        OptionSpec::number("points_per_digest", 4, [1, 4], "what uhashring calls replicas"),
    ],
    searched: &[("points_per_digest", &["4", "3"])],
    ..DEFAULT
};

/// The library keeps a dictionary: a repeated name has its first place and its last weight.
fn distinct_live<'a>(pool: &Pool<'a>) -> Vec<Member<'a>> {
    let mut places = vec![None; pool.members.len()];
    for member in pool.live() {
        places[usize::from(member.owner)] = Some(member);
    }
    places.into_iter().flatten().collect()
}

fn default(pool: &Pool) -> Built {
    let vnodes = pool.options.number("vnodes") as u64;
    let labels: Vec<_> = (distinct_live(pool).iter())
        .map(|member| Labels {
            owner: member.owner,
            stem: name_and_hyphen(member),
            count: vnodes * member.weight as u64,
        })
        .collect();
    let points = Labels::points(&labels, |labels, out| Md5Wide.hash_many(labels, out))?;
    Ok(Box::new(Route { hash: Md5Wide, lookup: points.last_hides_equals().above() }))
}

fn ketama(pool: &Pool) -> Built {
    let count = Count::Exact { average: pool.options.number("vnodes") as u32 };
    let labels = md5_ring::labels(&distinct_live(pool), count, name_and_hyphen);
    let points = md5_ring::points(&labels, pool.options.number("points_per_digest") as usize)?;
    Ok(md5_ring::route(points.last_hides_equals().above()))
}
