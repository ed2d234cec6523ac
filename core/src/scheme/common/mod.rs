//! What several schemes share beyond key rules and tables.

pub(super) mod backups;
pub(super) mod handover;
pub(super) mod hash_tag;
pub(super) mod label_counts;
pub(super) mod unsigned_char;
pub(super) mod url;
pub(super) mod weighted_slots;
