//! What a cache client decides. This crate does no I/O and reads no clock.

pub mod values;
