//! The ring's JSON document, and its identity: equality and the fingerprint.

use serde::{Deserialize, Serialize};

use super::Ring;
use crate::error::{ensure, invalid};
use crate::json::{Entries, Limited, Listed};
use crate::scheme::Order;
use crate::{Node, Options, Result, Value, json, limits};

/// The format that this release writes.
const VERSION: u64 = 1;

#[derive(Serialize)]
struct Written<'a> {
    version: u64,
    scheme: &'a str,
    options: &'a Options,
    nodes: &'a [Node],
    down: Vec<&'a str>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Versioned {
    version: u64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Read {
    #[serde(rename = "version")]
    _version: u64,
    scheme: String,
    #[serde(default)]
    options: Entries<Value>,
    nodes: Limited<Listed>,
    #[serde(default)]
    down: Limited<String>,
}

impl Ring {
    /// The whole ring as one versioned document, the same in every language.
    pub fn to_json(&self) -> String {
        json::text(self)
    }

    /// The ring that [`Self::to_json`] wrote.
    pub fn from_json(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let unreadable = |error| invalid!("this is not a ring's JSON document: {error}");
        let Versioned { version } = serde_json::from_str(text).map_err(unreadable)?;
        ensure!(
            version == VERSION,
            "the document has version {version}, and this release of anyring reads version {VERSION}"
        );
        let read: Read = serde_json::from_str(text).map_err(unreadable)?;
        limits::check_nodes(read.down.0.len())?;
        let options: Vec<_> =
            read.options.0.iter().map(|(name, value)| (name, value.to_string())).collect();
        Self::with_options(read.nodes.0, &read.scheme, &options)?.with_down(read.down.0)
    }

    /// Sixteen hex digits that are equal for equal rings, in every language and release.
    pub fn fingerprint(&self) -> String {
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(json::text(&self.identity()).as_bytes()))
    }

    /// Leaves out options at their defaults, so that a new option changes no fingerprint.
    fn identity(&self) -> impl Serialize + PartialEq {
        let mut nodes: Vec<&Node> = self.nodes().iter().collect();
        if matches!(self.scheme().order, Order::Free) {
            nodes.sort_by_key(|node| &node.name);
        }
        (
            self.scheme().name,
            self.options().changed(self.scheme()),
            nodes,
            self.down().collect::<Vec<_>>(),
        )
    }
}

impl Serialize for Ring {
    fn serialize<S: serde::Serializer>(
        &self,
        serializer: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        let (scheme, down) = (self.scheme().name, self.down().collect());
        Written { version: VERSION, scheme, options: self.options(), nodes: self.nodes(), down }
            .serialize(serializer)
    }
}

/// Rings are equal if their schemes, options, nodes and down nodes are. The order of the nodes
/// counts unless the scheme never reads it.
impl PartialEq for Ring {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl Eq for Ring {}
