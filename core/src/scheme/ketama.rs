//! The original libketama. It has no failover, so only a down node's keys move: to the next point.

use super::common::label_counts::{Count, name_and_hyphen, sources};
use super::prelude::*;

pub const SCHEME: Scheme = Scheme {
    weights: Weights::Whole { least: 1, most: 1 << 53 },
    repeats: true,
    ..Scheme::new("ketama", "libketama, the original C library, and its bindings", build)
};

fn build(setup: &Setup) -> Built {
    let sources = sources(&setup.members(), Count::Libketama);
    let plan = CirclePlan::new(sources, Labels::new(name_and_hyphen, Md5Words(4)));
    let circle = plan.skipping_down(setup).or_any_live(setup).build(setup)?;
    Parts::new(setup, Hash32::Md5, circle).finish()
}
