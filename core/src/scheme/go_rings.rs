//! Three Go packages with the same plain ring: one hash for keys and points, and no weights.
//!
//! None knows of health, so only a down node's keys move: to the next point.

use super::common::label_counts::{Count, name_and_colon, sources};
use super::prelude::*;
use crate::table::circle::Label;

const CRC32: (&str, Hash32) = ("crc32", Hash32::Crc32);
const FNV1A: (&str, Hash32) = ("fnv1a", Hash32::Fnv1a(Char::Unsigned));
const HASH: Choice<Hash32> = Choice::new("hash", &[CRC32, FNV1A], "the hash of keys and points");
const VEDHAVYAS_HASH: Choice<Hash32> = Choice::new(
    "hash",
    &[FNV1A, ("fnv1", Hash32::Fnv1(Char::Unsigned)), CRC32],
    "the second argument of New",
);

const GROUPCACHE_POINTS: Number =
    Number::new("vnodes", 50, [1, 1 << 26], "points for each node: Replicas");
const STATHAT_POINTS: Number =
    Number::new("vnodes", 20, [0, 1 << 26], "points for each node: NumberOfReplicas");
const VEDHAVYAS_POINTS: Number =
    Number::required("vnodes", [0, 1 << 26], "points for each node: the first argument of New");

pub const GROUPCACHE: Scheme = Scheme {
    options: &[GROUPCACHE_POINTS.spec(), HASH.spec()],
    weights: Weights::Equal,
    repeats: true,
    ..Scheme::new("groupcache", "Go's groupcache, and its consistenthash package", |setup| {
        assemble(setup, &GROUPCACHE_POINTS, &HASH, number_then_name, Search::AtOrAbove)
    })
};

pub const STATHAT: Scheme = Scheme {
    name: "stathat",
    matches: "the Go package stathat.com/c/consistent",
    build: |setup| assemble(setup, &STATHAT_POINTS, &HASH, number_then_name, Search::Above),
    options: &[STATHAT_POINTS.spec(), HASH.spec()],
    ..GROUPCACHE
};

pub const VEDHAVYAS: Scheme = Scheme {
    name: "vedhavyas-hashring",
    matches: "the Go package github.com/vedhavyas/hashring",
    build: |setup| {
        assemble(
            setup,
            &VEDHAVYAS_POINTS,
            &VEDHAVYAS_HASH,
            |span| name_and_colon(span).into(),
            Search::AtOrAbove,
        )
    },
    options: &[VEDHAVYAS_POINTS.spec(), VEDHAVYAS_HASH.spec()],
    ..GROUPCACHE
};

fn number_then_name(span: &Span) -> Label {
    Label { after: span.node.name.clone(), ..Label::default() }
}

fn assemble(
    setup: &Setup,
    points: &Number,
    hash: &Choice<Hash32>,
    label: fn(&Span) -> Label,
    search: Search,
) -> Built {
    let (count, hash) = (Count::Fixed(setup.option(points) as u32), setup.option(hash));
    let plan = CirclePlan::new(sources(&setup.members(), count), Labels::new(label, hash));
    Parts::new(
        setup,
        hash,
        plan.search(search).ties(Ties::LastOnly).skipping_down(setup).build(setup)?,
    )
    .finish()
}
