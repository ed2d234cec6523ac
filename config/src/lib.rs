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
    check_start(text)?;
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

/// Refuses a start that hides the format, so that the text would be refused as another one.
fn check_start(text: &str) -> Result<()> {
    let start = text.trim_start();
    error::ensure!(
        !start.starts_with("```"),
        "the text starts with Markdown's ```: take out that line and the one that closes it"
    );
    let mut rest = start;
    while let Some(comment) = mcrouter::after_comments(rest).strip_prefix('#') {
        rest = comment.split_once('\n').unwrap_or_default().1;
    }
    let rest = mcrouter::after_comments(rest);
    let is_json = list::is_json(rest)
        || rest.strip_prefix('{').is_some_and(|inside| inside.trim_start().starts_with('"'));
    error::ensure!(
        !is_json || rest.len() == start.len() || mcrouter::recognizes(text),
        "this is JSON after a comment, which JSON does not allow: take the comment out"
    );
    Ok(())
}
