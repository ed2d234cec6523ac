//! Consistent hashing that puts a key on the same server as the system you already run.
//!
//! ```
//! use anyring_core::Ring;
//!
//! let servers = ["127.1.0.1:11211", "127.1.0.2:11211", "127.1.0.3:11211"];
//! let ring = Ring::new(servers, "php-memcache")?;
//! assert_eq!(ring.get_name("foo"), Some("127.1.0.1:11211"));
//!
//! // Each scheme fails over as its program does.
//! let degraded = ring.with_down(["127.1.0.1:11211"])?;
//! assert_ne!(degraded.get("foo"), ring.get("foo"));
//! # Ok::<(), anyring_core::Error>(())
//! ```
//!
//! Programs that all say "ketama" place keys differently, and a wrong node raises no error. So
//! every placement rule has a name, a [`Scheme`], and a [`Ring`] is always built under one.
//!
//! The default feature `serde` adds the ring's JSON document and fingerprint, reports as JSON, and
//! serde's traits.

// From the lowest layer to the highest: a module uses only those listed before it.
// docs/architecture.md describes them, and tests/suite/layers.rs reads this list.
mod url;

mod secret;

mod error;

mod math;
mod memory;

pub mod limits;

#[cfg(feature = "serde")]
mod json;

mod node;
mod options;

#[cfg(feature = "serde")]
mod listed;

mod members;
mod weights;

mod setup;
mod simd;

mod hash;

mod key;

mod table;

mod placement;

mod scheme;

mod ring;

mod analysis;
mod identify;
mod routing;

pub use analysis::{Diff, Flow, MovedRange, MovedRanges};
pub use error::{Error, ErrorKind, Result};
pub use identify::{
    Candidate, Census, Family, Identification, Neighbour, Observation, Owner, Shape, Verdict,
    identify, identify_among,
};
pub use key::hash_tag;
pub use node::{Node, split_port};
pub use options::{Options, Value};
pub use ring::{Integer, IntegerKey, NO_NODE, Ring};
pub use routing::{Balancer, Chord, FlowTable, Hop, Lease};
#[cfg(feature = "serde")]
pub use scheme::schemes_json;
pub use scheme::{Braces, Conventions, Scheme, Urls, find as find_scheme, schemes};
pub use secret::{excerpt, hide_password};
pub use url::UrlParts;

/// The hash kernels and their backends, for tests, benchmarks and fuzzing. Not a stable interface.
#[doc(hidden)]
pub mod kernels {
    pub use crate::hash::md5::{digest, digests};
    pub use crate::hash::{BATCH, Char, Hash32};
    pub use crate::simd::{Backend, instructions};
}
