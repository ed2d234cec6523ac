//! Jump consistent hash (Lamping and Veach, 2014), as published and as Guava computes it, and its
//! successor JumpBackHash (Ertl, 2024).
//!
//! None knows of down nodes. Their keys alone move, by jumping again with a remixed key.

use super::prelude::*;
use crate::key::Xxh3;
use crate::table::Draws;
use crate::table::jump::{Guava, Jump, Paper, Rounding};
use crate::table::jump_back::JumpBack;

pub const PAPER: Scheme = Scheme {
    weights: Weights::Equal,
    order: Order::Places,
    integer_keys: true,
    prepare: Some(only_the_end_changes),
    ..Scheme::new(
        "jump",
        "jump consistent hash as published; the PyPI package jump-consistent-hash",
        build::<Paper>,
    )
};

pub const GUAVA: Scheme = Scheme {
    name: "guava",
    matches: "Guava's Hashing.consistentHash",
    build: build::<Guava>,
    ..PAPER
};

pub const BACK: Scheme = Scheme {
    name: "jumpback",
    matches: "JumpBackHash, as in the Java library hash4j with SplitMix64",
    build: |setup| Parts::new(setup, Xxh3, Draws::new(setup, JumpBack::new(setup.len()))).finish(),
    ..PAPER
};

fn build<R: Rounding>(setup: &Setup) -> Built {
    Parts::new(setup, Xxh3, Draws::new(setup, Jump::<R>::new(setup.len()))).finish()
}

fn only_the_end_changes(
    before: Option<&[Arc<Node>]>,
    nodes: &mut [Arc<Node>],
    _: &Options,
) -> Result<()> {
    for (old, new) in before.unwrap_or_default().iter().zip(&*nodes) {
        ensure!(
            old.name == new.name,
            "removing {:?} would renumber the buckets after it and move their keys: only the last can be removed. \
             Use `with_down`, which moves only that node's keys",
            old.name
        );
    }
    Ok(())
}
