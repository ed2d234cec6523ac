//! Properties of the schemes, the papers' figures, and the tools on top of a ring.
//!
//! One binary, so that it is linked once. Every random choice is seeded.

#[path = "../common/mod.rs"]
mod common;

mod analysis;
mod balanced;
mod changes;
mod every_scheme;
mod identify;
mod known_faults;
mod layers;
mod new_systems;
mod papers;
mod passwords;
mod refusals;
mod routing;
mod rust_api;
