//! The PyPI package `uhashring`: its default ring and its ketama one. Down means `remove_node`.

use super::common::label_counts::{Count, name_and_hyphen, sources};
use super::prelude::*;
use crate::key::Md5Wide;
use crate::table::circle::PointRule;

const POINTS: Number = Number::new("vnodes", 160, [0, 1 << 26], "points for each unit of weight");
const DIGESTS: Number =
    Number::new("vnodes", 40, [0, 1 << 26], "digests for a node of average weight");
const WORDS: Number = Number::new("points_per_digest", 4, [1, 4], "what uhashring calls replicas");

pub const DEFAULT: Scheme = Scheme {
    options: &[POINTS.spec()],
    weights: Weights::whole_from(0),
    repeats: true,
    conventions: Conventions { hashes_prefix: false, ..Conventions::PLAIN },
    ..Scheme::new("uhashring", "the PyPI package uhashring, with its default hash", default)
};

pub const KETAMA: Scheme = Scheme {
    name: "uhashring-ketama",
    matches: "the PyPI package uhashring, with hash_fn=\"ketama\"",
    build: ketama,
    options: &[DIGESTS.spec(), WORDS.spec()],
    ..DEFAULT
};

fn circle<R: PointRule>(
    setup: &Setup,
    sources: Vec<Source>,
    rule: R,
) -> Result<Arc<Circle<R::Position>>> {
    CirclePlan::new(sources, rule).search(Search::Above).ties(Ties::LastOnly).build(setup)
}

fn default(setup: &Setup) -> Built {
    let per_weight = setup.option(&POINTS) as u64;
    let sources =
        Source::each(&setup.live_in_a_dictionary(), |member| per_weight * member.weight as u64);
    Parts::new(setup, Md5Wide, circle(setup, sources, Labels::new(name_and_hyphen, Md5Wide))?)
        .finish()
}

fn ketama(setup: &Setup) -> Built {
    let sources = sources(
        &setup.live_in_a_dictionary(),
        Count::Exact { average: setup.option(&DIGESTS) as u32 },
    );
    let labels = Labels::new(name_and_hyphen, Md5Words(setup.option(&WORDS) as usize));
    Parts::new(setup, Hash32::Md5, circle(setup, sources, labels)?).finish()
}
