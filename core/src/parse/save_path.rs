//! PHP's `session.save_path`.

use crate::error::{Result, ensure, invalid};
use crate::node::{Node, split_port};
use crate::secret::excerpt;

/// The value, if this line sets the path in php.ini or in an FPM pool.
pub(super) fn setting(line: &str) -> Option<&str> {
    let (name, value) = line.split_once('=')?;
    let name = name.trim_end().trim_end_matches(']').to_ascii_lowercase();
    let value = value.trim_start();
    // After the value, a semicolon starts a comment.
    let value = value
        .strip_prefix(['"', '\''])
        .map_or(value.split(';').next(), |quoted| quoted.split(['"', '\'']).next());
    value.filter(|_| name.ends_with("session.save_path") || name.ends_with("session_save_path"))
}

/// The node that the memcache extension makes of a URL, or `None` for any other word.
pub(super) fn node(word: &str) -> Option<Result<Node>> {
    let (address, query) = word.split_once('?').unwrap_or((word, ""));
    let (protocol, host) = address.split_once("://")?;
    let name = match protocol.to_ascii_lowercase().as_str() {
        "tcp" => host.trim_end_matches('/'),
        "unix" => address,
        _ => return None,
    };
    Some(weight(query).and_then(|weight| {
        ensure!(
            name == address || split_port(name).1.is_some(),
            "{:?} has no port, and PHP could not reach it",
            excerpt(word)
        );
        Ok(Node::new(name, weight))
    }))
}

fn weight(query: &str) -> Result<f64> {
    let Some(text) = query.rsplit('&').find_map(|parameter| parameter.strip_prefix("weight="))
    else {
        return Ok(1.0);
    };
    text.parse().map_err(|_| invalid!("the weight {:?} is not a number", excerpt(text)))
}
