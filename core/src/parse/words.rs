//! One word of a server list: a name, perhaps with its weight, or a number after a name.

use super::save_path;
use crate::error::{Result, ensure, invalid};
use crate::node::{Node, split_port};
use crate::secret::excerpt;

/// The node in `name`, `name=weight`, `host:port:weight` or a URL, and whether it has its weight.
pub(super) fn named(word: &str) -> Result<(Node, bool)> {
    if let Some(node) = save_path::node(word) {
        return Ok((node?, word.contains("weight=")));
    }
    let (start, number) = split_port(word);
    ensure!(
        number.is_none() || !(word.starts_with('/') || number == split_port(start).1),
        "the last number of {:?} could be a weight or part of the name: write name=weight",
        excerpt(word)
    );
    let is_address = |name| matches!(split_port(name), (host, Some(_)) if !host.contains(':') || host.ends_with(']'));
    let weighted = word
        .rsplit_once('=')
        .filter(|(_, text)| !text.contains('@'))
        .or(word.rsplit_once(':').filter(|&(name, _)| is_address(name)));
    match weighted {
        Some((name, text)) => Ok((Node::new(name, weight(name, text)?), true)),
        None => Ok((word.into(), false)),
    }
}

pub(super) fn weight(name: &str, text: &str) -> Result<f64> {
    text.parse().map_err(|_| {
        invalid!(
            "node {:?} has the weight {:?}, which is not a number",
            excerpt(name),
            excerpt(text)
        )
    })
}

/// Refuses a number after a name that may be something other than its weight.
pub(super) fn check_column(node: &Node, number: &str) -> Result<()> {
    let name = excerpt(&node.name);
    let is_port =
        matches!(number.parse(), Ok(80_u16 | 443 | 1024..)) && split_port(&node.name).1.is_none();
    ensure!(
        !is_port,
        "{number} after {name:?} looks like a port: join it to the name with a colon, or write weight={number}"
    );
    let is_grouped = node.weight >= 1.0
        && number.split_once('.').is_some_and(|(whole, rest)| whole.len() <= 3 && rest.len() == 3);
    ensure!(
        !is_grouped,
        "the dot in {number} could separate thousands: write the weight of {name:?} without it, or as weight={number}"
    );
    Ok(())
}

/// Refuses what is more likely a slip, or part of a table, than a name.
pub(super) fn check_name(name: &str) -> Result<()> {
    let is_odd = |c: char| {
        c.is_control() || matches!(c, '"' | '{' | '}' | '?' | '\u{200b}'..='\u{200f}' | '\u{2060}')
    };
    let port =
        name.rsplit_once(':').filter(|(host, _)| !host.contains(':')).map_or("", |(_, port)| port);
    let problem = if name.contains(is_odd) {
        "holds a quote, a brace, a question mark or an invisible character"
    } else if port.starts_with(|c: char| c.is_ascii_digit()) && split_port(name).1.is_none() {
        "has a port that is not a number"
    } else if !name.contains(char::is_alphanumeric) || name.eq_ignore_ascii_case("total") {
        "does not look like a server"
    } else {
        return Ok(());
    };
    Err(invalid!(
        "{:?} {problem}: if that is its name, give the nodes as a JSON list",
        excerpt(name)
    ))
}
