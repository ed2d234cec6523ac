//! The line of code that builds a ring. Every name goes through the language's own quoting.

use anyring_core::{Node, Ring, Value, hide_password};
use serde::Serialize;

use crate::output::json::{self, Object};
use crate::output::text::{needed_options, push_escape, weight};

/// The ring's nodes as they may be shown.
pub fn nodes(ring: &Ring) -> Vec<Node> {
    let hide = |name: &str| hide_password(name).into_owned();
    let shown = |node: &Node| {
        let (name, alias) = (hide(&node.name), node.alias.as_deref().map(hide));
        Node { name, alias, ..node.clone() }
    };
    ring.nodes().iter().map(|node| shown(node)).collect()
}

/// The names of those that are down, as they may be shown.
pub fn down(ring: &Ring) -> Vec<String> {
    ring.down().map(|name| hide_password(name).into()).collect()
}

pub fn has_passwords(ring: &Ring) -> bool {
    ring.nodes().iter().zip(nodes(ring)).any(|(node, shown)| **node != shown)
}

fn is_plain(node: &Node) -> bool {
    *node == Node::from(node.name.as_str())
}

pub fn python(ring: &Ring) -> String {
    let nodes = nodes(ring);
    let imported = if nodes.iter().all(is_plain) { "Ring" } else { "Node, Ring" };
    let mut arguments =
        vec![format!("[{}]", joined(nodes.iter().map(python_node))), quoted(ring.scheme().name())];
    arguments.extend(needed_options(ring).into_iter().map(|(name, value)| match value {
        Value::Flag(flag) => format!("{name}={}", if flag { "True" } else { "False" }),
        Value::Number(number) => format!("{name}={number}"),
        Value::Text(text) => format!("{name}={}", quoted(&text)),
    }));
    let down = match &down(ring)[..] {
        [] => String::new(),
        names => format!(".with_down([{}])", joined(names.iter().map(|name| quoted(name)))),
    };
    format!("from anyring import {imported}; ring = Ring({}){down}", arguments.join(", "))
}

fn python_node(node: &Node) -> String {
    if is_plain(node) {
        return quoted(&node.name);
    }
    let range = |(first, last): &(u32, u32)| format!("({first}, {last})");
    let arguments = [
        Some(quoted(&node.name)),
        (node.weight != 1.0).then(|| format!("weight={}", weight(node.weight))),
        node.alias.as_ref().map(|alias| format!("alias={}", quoted(alias))),
        node.zone.as_ref().map(|zone| format!("zone={}", quoted(zone))),
        node.tokens
            .as_ref()
            .map(|all| format!("tokens=[{}]", joined(all.iter().map(i128::to_string)))),
        node.slots.as_ref().map(|all| format!("slots=[{}]", joined(all.iter().map(range)))),
    ];
    format!("Node({})", joined(arguments.into_iter().flatten()))
}

fn joined(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

/// A Python string in ASCII.
fn quoted(text: &str) -> String {
    let mut literal = String::from("'");
    for character in text.chars() {
        match character {
            '"' => literal.push(character),
            _ => push_escape(&mut literal, character),
        }
    }
    literal + "'"
}

pub fn javascript(ring: &Ring) -> String {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Entry {
        Name(String),
        Fields(Node),
    }

    let entry = |node| if is_plain(&node) { Entry::Name(node.name) } else { Entry::Fields(node) };
    let nodes: Vec<_> = nodes(ring).into_iter().map(entry).collect();
    let mut arguments = vec![json::line(&nodes), json::line(ring.scheme().name())];
    let options = needed_options(ring).into_iter().map(|(name, value)| (camel_case(name), value));
    let options = Object(options.collect());
    arguments.extend((!options.0.is_empty()).then(|| json::line(&options)));
    let down = match &down(ring)[..] {
        [] => String::new(),
        names => format!(".withDown({})", json::line(names)),
    };
    let arguments = arguments.join(", ");
    format!(r#"const {{ Ring }} = require("anyring"); const ring = new Ring({arguments}){down};"#)
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_ascii_uppercase() + &word[1..])
}
