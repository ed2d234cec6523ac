//! gRPC's `ring_hash`. Its ring is Envoy's, but down endpoints keep their points.

use super::envoy::{ring_sources, stem};
use super::prelude::*;
use crate::key::Xxh64;

const SIZES: [i64; 2] = [1, 1 << 23];
const MIN_RING_SIZE: Number = Number::new("min_ring_size", 1024, SIZES, "the policy's minRingSize");
const MAX_RING_SIZE: Number = Number::new("max_ring_size", 4096, SIZES, "the policy's maxRingSize");
const RING_SIZE_CAP: Number = Number::new(
    "ring_size_cap",
    4096,
    [1, i32::MAX as i64],
    "the channel argument grpc.lb.ring_hash.ring_size_cap",
);

pub const SCHEME: Scheme = Scheme {
    options: &[MIN_RING_SIZE.spec(), MAX_RING_SIZE.spec(), RING_SIZE_CAP.spec()],
    repeats: true,
    ..Scheme::new(
        "grpc",
        "gRPC's ring_hash policy, in the core of C++, Python, Ruby and PHP",
        build,
    )
};

/// An address that is listed again adds its weight to its first mention.
fn endpoints<'a>(setup: &Setup<'a>) -> Vec<Member<'a>> {
    let mut endpoints = setup.members();
    for again in setup.members().iter().filter(|member| member.entry != member.index) {
        endpoints[usize::from(again.index)].weight += again.weight;
    }
    endpoints.retain(|endpoint| endpoint.entry == endpoint.index);
    endpoints
}

fn build(setup: &Setup) -> Built {
    let sizes = [MIN_RING_SIZE, MAX_RING_SIZE].map(|size| setup.option(&size));
    let sources = ring_sources(&endpoints(setup), sizes, setup.option(&RING_SIZE_CAP))?;
    let circle =
        CirclePlan::new(sources, Labels::new(stem, Xxh64)).skipping_down(setup).build(setup)?;
    Parts::new(setup, Xxh64, circle).finish()
}
