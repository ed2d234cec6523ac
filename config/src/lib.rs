//! From a server list, or another program's configuration, to a ring.
//!
//! ```
//! let text = "upstream cache { hash $uri consistent; server a:80; server b:80 weight=2; }";
//! let ring = anyring_config::read(text, None, None)?.ring("", anyring_config::NO_OPTIONS)?;
//! assert_eq!((ring.scheme().name(), ring.nodes()[1].weight), ("nginx", 2.0));
//! # Ok::<(), anyring_core::Error>(())
//! ```
//!
//! A misread file misplaces keys in silence, so every reader keeps two rules:
//!
//! - A word that is not a server never becomes a node. Text is read as its program reads it, or
//!   refused with its line and the cause.
//! - A setting that changes placement is honoured or refused. Any other is ignored.
//!
//! Nothing here opens a file. The caller supplies what a file includes, through [`Includes`].

mod access;
mod elasticache;
mod error;
mod foreign;
mod haproxy;
mod includes;
mod list;
mod mcrouter;
mod nginx;
mod nodetool;
mod php;
mod pool;
mod redis_cluster;
pub mod table;
mod text;
mod twemproxy;

use anyring_core::{Result, Ring};

pub use access::{Access, Accesses, Password};
pub use elasticache::ElastiCache;
use includes::Follower;
pub use includes::{Included, Includes};
pub use php::SiteSettings;
pub use pool::{Assumption, Pool};
pub use text::MAX_TEXT_BYTES;

/// For a call that gives no option.
pub const NO_OPTIONS: &[(&str, &str)] = &[];

/// The ring of a text in any format. `scheme` may be empty if the text names its own.
pub fn parse(
    text: &str,
    scheme: &str,
    options: &[(impl AsRef<str>, impl AsRef<str>)],
    pool: Option<&str>,
) -> Result<Ring> {
    read(text, pool, None)?.ring(scheme, options)
}

/// Reads a text, whose format is told from its content.
///
/// `pool` chooses among the pools, upstreams, backends or datacenters of a format that has them.
pub fn read(text: &str, pool: Option<&str>, includes: Option<&dyn Includes>) -> Result<Pool> {
    let text = &*text::cleaned(text)?;
    // The order counts: `use_backend upstream if {` is not nginx, and nginx can pass PHP settings.
    if mcrouter::recognizes(text) {
        // Other programs' JSON has routes too.
        foreign::check(text).and_then(|()| mcrouter::read(text, pool))
    } else if text.trim_start().starts_with('{') {
        Ring::from_json(text)
            .map(Pool::document)
            .or_else(|error| foreign::check(text).and(Err(error)))
    } else if list::is_json(text) {
        list::from_json(text).map(Pool::list)
    } else if haproxy::recognizes(text) {
        haproxy::read(text, pool)
    } else if nginx::recognizes(text) {
        nginx::read(text, pool, Follower::new(includes))
    } else if php::recognizes(text) {
        php::read(text, pool, Follower::new(includes))
    } else if let Err(named) = foreign::check(text) {
        Err(named)
    } else if twemproxy::recognizes(text) {
        twemproxy::read(text, pool)
    } else if redis_cluster::recognizes(text) {
        redis_cluster::read(text)
    } else if nodetool::recognizes(text) {
        nodetool::read(text, pool)
    } else if elasticache::recognizes(text) {
        elasticache::read(text, pool)
    } else {
        list::read(text).map(Pool::list)
    }
}
