//! Moving keys between running servers: check the servers, find the ring's keys that change place,
//! and then move them.
//!
//! What is safe to send for a key, and in which order, is decided by the cache crate's router,
//! which the clients also follow. This module chooses the keys and carries out the router's steps.

pub mod checks;
mod courier;
pub mod flow;
pub mod marks;
mod mover;
mod servers;
mod sessions;
mod survey;
mod vitals;

pub use mover::{Job, Outcome};
pub use servers::Servers;
pub use sessions::PREFIXES as SESSION_PREFIXES;
pub use survey::{Claims, Ground, Spared, Survey};
