//! Server lists as people have them.

mod list;
mod save_path;
mod words;

use std::collections::HashSet;

use crate::error::{Result, ensure, invalid};
use crate::json::Limited;
use crate::node::{Listed, Node};
use crate::ring::{Ring, text_values};
use crate::scheme::Scheme;

impl Ring {
    /// A ring from a server list: names with optional weights and comments, PHP's
    /// `session.save_path`, a JSON list of nodes, or a ring's JSON document.
    ///
    /// The document names its own scheme and options, so for it `scheme` may be empty.
    pub fn parse(
        text: &str,
        scheme: &str,
        options: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        if text.trim_start().starts_with('{') {
            return document(text, scheme, options);
        }
        let scheme = crate::scheme::find(scheme)?;
        let options = scheme.resolve(text_values(options))?;
        Self::build(scheme, nodes(text, scheme)?, options)
    }
}

fn document(
    text: &str,
    scheme: &str,
    options: &[(impl AsRef<str>, impl AsRef<str>)],
) -> Result<Ring> {
    let ring = Ring::from_json(text)?;
    let own = ring.scheme();
    ensure!(
        scheme.is_empty() || scheme == own.name,
        "the document is a {:?} ring, but the scheme {scheme:?} was named",
        own.name
    );
    // The document's own values stand in for those not given, since one may have no default.
    let is_given = |name| options.iter().any(|(option, _)| option.as_ref() == name);
    let others = ring.options().iter().filter(|&(name, _)| !is_given(name));
    let merged =
        own.resolve(text_values(options).chain(others.map(|(name, value)| (name, value.clone()))))?;
    for ((name, given), (_, held)) in merged.iter().zip(ring.options().iter()) {
        ensure!(
            given == held,
            "the document has the option `{name}` as {:?}, but {:?} was given",
            held.to_string(),
            given.to_string()
        );
    }
    Ok(ring)
}

fn nodes(text: &str, scheme: &Scheme) -> Result<Vec<Node>> {
    // An IPv6 address starts with a bracket too.
    if text
        .trim_start()
        .strip_prefix('[')
        .is_some_and(|rest| rest.trim_start().starts_with(['"', '{', ']']))
    {
        return json_list(text);
    }
    let (mut nodes, mut names) = (Vec::new(), HashSet::new());
    for (line, node) in list::read(text)? {
        let place = format_args!("line {line}");
        scheme.check_node(&node).map_err(|error| error.at(place))?;
        ensure!(
            names.insert(node.name.clone()) || scheme.repeats,
            "{place}: the name {:?} is repeated",
            node.name
        );
        nodes.push(node);
    }
    Ok(nodes)
}

fn json_list(text: &str) -> Result<Vec<Node>> {
    let Limited::<Listed>(nodes) = serde_json::from_str(text)
        .map_err(|error| invalid!("this is not a JSON list of names or nodes: {error}"))?;
    Ok(nodes.into_iter().map(Node::from).collect())
}
