//! Lists of servers, which name no scheme: plain, in a table, or in JSON.

mod columns;
mod plain;
mod settings;
mod url;
mod words;

use std::collections::HashSet;

use anyring_core::{Node, Result, Ring, Scheme};

use crate::access::Access;
use crate::error::{at, ensure};
use url::Url;

/// Servers in the order listed.
#[derive(Clone, Debug, Default)]
pub struct List {
    entries: Vec<Entry>,
    /// Whether a field that the scheme has no use for is left out, as a table's other columns are.
    has_spare_fields: bool,
    /// What one program makes of the list, whose nodes stand in for the entries under its scheme.
    programs_own: Option<Ring>,
}

#[derive(Clone, Debug)]
struct Entry {
    /// JSON has none.
    line: Option<usize>,
    node: Node,
    /// Whether a weight was written for it.
    has_weight: bool,
    /// If the server was written as one, since the name to hash then depends on the scheme.
    url: Option<Url>,
    access: Result<Access>,
}

/// What a node's name says about reaching it, which is nothing unless it is a URL.
pub fn access_in(name: &str) -> Result<Access> {
    Url::read(name)?.map_or(Ok(Access::default()), |(url, _)| url.access())
}

pub fn is_json(text: &str) -> bool {
    // An IPv6 address starts with a bracket too.
    let inside = text.trim_start().strip_prefix('[');
    inside.is_some_and(|inside| inside.trim_start().starts_with(['"', '{', ']']))
}

pub fn from_json(text: &str) -> Result<List> {
    let entry = |node: Node| Entry {
        line: None,
        url: None,
        has_weight: true,
        access: access_in(&node.name),
        node,
    };
    Ok(List {
        entries: Node::list_from_json(text)?.into_iter().map(entry).collect(),
        ..List::default()
    })
}

pub fn read(text: &str) -> Result<List> {
    let table = |entries| List { entries, has_spare_fields: true, programs_own: None };
    let plain = || read_lines((1..).zip(text.lines()));
    match columns::find(text)? {
        None => plain(),
        // Under such a header, rows may take any form of a plain list.
        Some(found) if found.has_plain_header => {
            plain().or_else(|error| found.entries().map(table).map_err(|_| error))
        }
        Some(found) => found.entries().map(table),
    }
}

/// A plain list, from numbered lines.
pub fn read_lines<'a>(lines: impl Iterator<Item = (usize, &'a str)> + Clone) -> Result<List> {
    Ok(List { entries: plain::read(lines)?, ..List::default() })
}

impl List {
    pub fn or_under_its_scheme(self, programs_own: Option<Ring>) -> Self {
        Self { programs_own, ..self }
    }

    pub fn nodes(&self) -> Vec<Node> {
        self.entries.iter().map(|entry| entry.node.clone()).collect()
    }

    pub fn access(&self) -> Vec<Result<Access>> {
        self.entries.iter().map(|entry| entry.access.clone()).collect()
    }

    pub fn ring(
        &self,
        scheme: &Scheme,
        options: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<Ring> {
        if let Some(own) =
            self.programs_own.as_ref().filter(|own| own.scheme().name() == scheme.name())
        {
            return Ring::with_options(own.nodes().iter().cloned(), scheme.name(), options);
        }
        let (mut nodes, mut names) = (Vec::new(), HashSet::new());
        for entry in &self.entries {
            let mut node = entry.node.clone();
            if self.has_spare_fields {
                node.alias.take_if(|_| !scheme.has_field("alias"));
                node.zone.take_if(|_| !scheme.has_field("zone"));
            }
            if let Some(line) = entry.line {
                at(line, || {
                    if let Some(url) = &entry.url {
                        node.name = url.name_under(scheme)?;
                    }
                    scheme.check_node(&node)?;
                    ensure!(
                        scheme.allows_repeats() || names.insert(node.name.clone()),
                        "the name {:?} is repeated",
                        node.name
                    );
                    Ok(())
                })?;
            }
            nodes.push(node);
        }
        Ring::with_options(nodes, scheme.name(), options)
    }
}
