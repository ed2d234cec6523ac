//! What PHP's classes `Memcached` and `Memcache` decide, for the classes that stand in for them.

pub mod fastlz;
mod placement;

pub use placement::ring;
