//! From arguments and files to rings, keys and observations.

pub mod change;
mod discovery;
pub mod files;
pub mod keys;
pub mod observations;
pub mod source;
pub mod values;
