//! Jump consistent hash (Lamping and Veach, 2014), as published and as Guava computes it.
//!
//! Neither knows of down nodes. Their keys alone move, by jumping again with a remixed key.

use super::prelude::*;
use crate::key::Xxh3;
use crate::table::Draws;
use crate::table::jump::{Guava, Jump, Paper, Rounding};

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
