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

mod analysis;
mod error;
mod hash;
mod identify;
mod json;
pub mod limits;
mod lookup;
mod node;
mod options;
mod parse;
mod placement;
mod pool;
mod ring;
mod routing;
mod scheme;
mod simd;

pub use analysis::{Diff, Flow, MovedRange, MovedRanges};
pub use error::{Error, ErrorKind, Result};
pub use hash::hash_tag;
pub use identify::{Candidate, Identification, Observation, Verdict, identify};
pub use node::Node;
pub use options::{Options, Value};
pub use ring::{IntegerKey, NO_NODE, Ring};
pub use routing::{Balancer, Chord, FlowTable, Hop, Lease};
pub use scheme::{Braces, Conventions, Scheme, schemes, schemes_json};

/// The MD5 kernels, for benchmarks and fuzzing. Not a stable interface.
#[doc(hidden)]
pub mod kernels {
    pub use crate::hash::BATCH;
    pub use crate::hash::md5::{Digests, digest, first_word};
    pub use crate::simd::Backend;
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
