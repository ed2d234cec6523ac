//! What several schemes share beyond hashes and lookups.

pub(super) mod handover;
pub(super) mod md5_ring;
pub(super) mod tagged;
pub(super) mod weighted_slots;
