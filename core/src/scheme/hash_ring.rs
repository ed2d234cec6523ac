//! The PyPI packages `hash_ring` and `hashring`: three points from each digest.

use super::parts::md5_ring::{self, Count, name_and_hyphen};
use super::prelude::*;

pub const SCHEME: Scheme = Scheme {
    weights: Weights::whole_from(0),
    repeats: true,
    ..Scheme::new("hash_ring", "the PyPI packages hash_ring and hashring", build)
};

fn build<'a>(pool: &Pool<'a>) -> Built {
    // Weights are kept by name, so every entry of a repeated one has the last.
    let mut weights = vec![0.0; pool.members.len()];
    pool.members.iter().for_each(|member| weights[usize::from(member.owner)] = member.weight);
    let by_name =
        |&member: &Member<'a>| Member { weight: weights[usize::from(member.owner)], ..member };
    let members: Vec<Member> = pool.members.iter().map(by_name).collect();
    let labels = md5_ring::labels(&members, Count::Exact { average: 40 }, name_and_hyphen);
    Ok(md5_ring::route(md5_ring::points(&labels, 3)?.last_hides_equals().live(pool).above()))
}
