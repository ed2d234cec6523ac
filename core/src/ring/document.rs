//! The ring's JSON document, and its fingerprint.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Ring;
use crate::error::{Result, ensure, invalid};
use crate::json::{self, Entries, Limited};
use crate::limits;
use crate::listed::Listed;
use crate::node::Node;
use crate::options::Value;

/// The format that this release writes.
const VERSION: u64 = 1;

#[derive(Serialize)]
struct Written<'a> {
    version: u64,
    scheme: &'a str,
    options: BTreeMap<&'static str, &'a Value>,
    nodes: Vec<&'a Node>,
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
    version: u64,
    scheme: String,
    #[serde(default)]
    options: Entries<Value>,
    nodes: Limited<Listed>,
    #[serde(default)]
    down: Limited<String>,
}

fn check_version(version: u64) -> Result<()> {
    ensure!(
        version == VERSION,
        "the document has version {version}, and this release of anyring reads version {VERSION}"
    );
    Ok(())
}

impl Read {
    fn into_ring(self) -> Result<Ring> {
        check_version(self.version)?;
        limits::check_nodes(self.down.0.len())?;
        let options = self.options.0.iter().map(|(name, value)| (name.as_str(), value.clone()));
        Ring::with_values(self.nodes.0, &self.scheme, options)?.with_down(self.down.0)
    }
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
        // The version comes first, since a later one may have members that this one refuses.
        let Versioned { version } = serde_json::from_str(text).map_err(unreadable)?;
        check_version(version)?;
        serde_json::from_str::<Read>(text).map_err(unreadable)?.into_ring()
    }

    /// Sixteen hex digits that are equal for equal rings, in every language and release.
    pub fn fingerprint(&self) -> String {
        format!("{:016x}", xxhash_rust::xxh3::xxh3_64(json::text(&self.identity()).as_bytes()))
    }
}

impl Serialize for Ring {
    fn serialize<S: serde::Serializer>(
        &self,
        serializer: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        let (scheme, down) = (self.scheme().name, self.down().collect());
        let options = self.options().written(self.scheme().options);
        let nodes = self.nodes().iter().map(AsRef::as_ref).collect();
        Written { version: VERSION, scheme, options, nodes, down }.serialize(serializer)
    }
}

/// Reads the document from any format that describes itself, such as JSON, YAML or TOML.
impl<'de> Deserialize<'de> for Ring {
    fn deserialize<D: serde::Deserializer<'de>>(
        deserializer: D,
    ) -> std::result::Result<Self, D::Error> {
        Read::deserialize(deserializer)?.into_ring().map_err(serde::de::Error::custom)
    }
}
