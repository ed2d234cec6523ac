//! One word of a server list: a name, perhaps with its weight, or a number after a name.

use std::net::Ipv6Addr;

use anyring_core::{Node, Result, excerpt, split_port};

use super::Entry;
use super::url::Url;
use crate::access::Access;
use crate::error::{bail, ensure, invalid};

pub const NAME_HEADINGS: [&str; 15] = [
    "name",
    "node",
    "server",
    "host",
    "hostname",
    "address",
    "addresses",
    "addr",
    "ip",
    "endpoint",
    "url",
    "host name",
    "node name",
    "server name",
    "ip address",
];
pub const WEIGHT_HEADINGS: [&str; 3] = ["weight", "mem", "memory"];

/// Whether a text starts with a comment, and not with what a spreadsheet shows for a failed formula.
pub fn starts_comment(text: &str) -> bool {
    const ERRORS: [&str; 8] =
        ["#DIV/0!", "#ERROR!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"];
    text.starts_with('#') && !ERRORS.iter().any(|error| text.starts_with(error))
}

pub fn is_number(word: &str) -> bool {
    word.parse::<f64>().is_ok()
}

/// Whether a word could as well be prose, or a mistyped weight, as a name.
pub fn is_plain(word: &str) -> bool {
    !is_number(word) && !word.trim_end_matches([':', '.']).contains([':', '.', '/', '='])
}

/// The server in `name`, `name=weight`, `host:port:weight` or a URL.
pub fn entry(line: usize, word: &str) -> Result<Entry> {
    let (name, mut number) = split_weight(word)?;
    let (mut node, mut url) = (Node::from(name), None);
    if let Some((found, in_query)) = Url::read(name)? {
        (node.name, number, url) = (found.name(), number.or(in_query), Some(found));
    }
    node.weight = number.unwrap_or(1.0);
    let access = url.as_ref().map_or(Ok(Access::default()), Url::access);
    Ok(Entry { line: Some(line), node, has_weight: number.is_some(), url, access })
}

fn split_weight(word: &str) -> Result<(&str, Option<f64>)> {
    if word.contains("://") && word.contains('?') {
        return Ok((word, None));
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
        .or(word.rsplit_once(':').filter(|&(name, _)| is_address(name)))
        .filter(|(_, text)| !text.contains('@'));
    match weighted {
        Some((name, text)) => Ok((name, Some(weight(name, text)?))),
        None => Ok((word, None)),
    }
}

pub fn weight(name: &str, text: &str) -> Result<f64> {
    text.parse().map_err(|_| {
        // In `password=sesame` the text is not one to show.
        let is_secret =
            ["pass", "auth", "secret"].iter().any(|word| name.to_lowercase().contains(word));
        let shown = if is_secret { "***".into() } else { excerpt(text) };
        invalid!("node {:?} has the weight {shown:?}, which is not a number", excerpt(name))
    })
}

/// Refuses a number after a name that may be something other than its weight.
pub fn check_column(node: &Node, number: &str) -> Result<()> {
    let is_port =
        matches!(number.parse(), Ok(80_u16 | 443 | 1024..)) && split_port(&node.name).1.is_none();
    ensure!(
        !is_port,
        "{number} after {:?} looks like a port: join it to the name with a colon, or write weight={number}",
        excerpt(&node.name)
    );
    check_thousands(node, number)
}

pub fn check_thousands(node: &Node, number: &str) -> Result<()> {
    let is_grouped = node.weight >= 1.0
        && number.split_once('.').is_some_and(|(whole, rest)| whole.len() <= 3 && rest.len() == 3);
    ensure!(
        !is_grouped,
        "the dot in {number} could separate thousands: write the weight of {:?} without it, or as weight={number}",
        excerpt(&node.name)
    );
    Ok(())
}

/// Refuses what is more likely a slip, or part of some other kind of file, than a name.
pub fn check_name(Entry { node, url, .. }: &Entry) -> Result<()> {
    let name = url.as_ref().map_or(&*node.name, Url::host);
    let is_odd = |c: char| {
        c.is_control() || matches!(c, '"' | '{' | '}' | '?' | '\u{200b}'..='\u{200f}' | '\u{2060}')
    };
    let port = name.rsplit_once(':').filter(|(host, _)| !host.contains(':')).map(|(_, port)| port);
    let has_bad_port = |port: &str| {
        (url.is_some() || port.starts_with(|c: char| c.is_ascii_digit()))
            && split_port(name).1.is_none()
    };
    let is_section = name.strip_prefix('[').is_some_and(|rest| {
        rest.split([']', '%']).next().is_some_and(|inside| inside.parse::<Ipv6Addr>().is_err())
    });
    let is_prose =
        name.contains(['(', ')', '!']) || name.find('.') == Some(name.len().saturating_sub(1));
    let problem = if name.contains(is_odd) {
        "holds a quote, a brace, a question mark or an invisible character"
    } else if port.is_some_and(has_bad_port) && !name.starts_with('/') {
        "has a port that is not a number"
    } else if name.contains(['|', '<', '>']) || name.starts_with('$') {
        "holds a bar, an angle bracket or a variable"
    } else if !name.contains(char::is_alphanumeric)
        || name.eq_ignore_ascii_case("total")
        || port == Some("")
        || is_section
        || is_prose
        || name.starts_with('#')
    {
        "does not look like a server"
    } else {
        return Ok(());
    };
    bail!(
        "{:?} {problem}: if that is its name, give the nodes as a JSON list",
        excerpt(url.as_ref().map_or(name, Url::written))
    )
}
