//! The PyPI packages `hash_ring` and `hashring`: three points from each digest.

use super::common::label_counts::{Count, name_and_hyphen, sources};
use super::prelude::*;

pub const SCHEME: Scheme = Scheme {
    weights: Weights::whole_from(0),
    repeats: true,
    ..Scheme::new("hash_ring", "the PyPI packages hash_ring and hashring", build)
};

fn build(setup: &Setup) -> Built {
    let sources = sources(&setup.members_weighted_by_name(), Count::Exact { average: 40 });
    let plan = CirclePlan::new(sources, Labels::new(name_and_hyphen, Md5Words(3)));
    let circle =
        plan.search(Search::Above).ties(Ties::LastOnly).skipping_down(setup).build(setup)?;
    Parts::new(setup, Hash32::Md5, circle).finish()
}
