//! Nodes as a JSON list has them.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::error::{Result, invalid};
use crate::json::Limited;
use crate::limits;
use crate::node::Node;

impl Node {
    /// The nodes of a JSON list, in which each is a name or an object with its fields.
    pub fn list_from_json(text: &str) -> Result<Vec<Self>> {
        let Limited::<Listed>(nodes) = serde_json::from_str(text)
            .map_err(|error| invalid!("this is not a JSON list of names or nodes: {error}"))?;
        limits::check_nodes(nodes.len())?;
        Ok(nodes.into_iter().map(Self::from).collect())
    }
}

/// A node in JSON: its name, or an object with its fields.
pub(crate) struct Listed(Node);

impl From<Listed> for Node {
    fn from(Listed(node): Listed) -> Self {
        node
    }
}

impl<'de> Deserialize<'de> for Listed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct NameOrObject;

        impl<'de> Visitor<'de> for NameOrObject {
            type Value = Node;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("a name, or an object with a name and a weight")
            }

            fn visit_str<E: de::Error>(self, name: &str) -> std::result::Result<Node, E> {
                Ok(name.into())
            }

            fn visit_map<A: MapAccess<'de>>(
                self,
                fields: A,
            ) -> std::result::Result<Node, A::Error> {
                Node::deserialize(MapAccessDeserializer::new(fields))
            }
        }

        deserializer.deserialize_any(NameOrObject).map(Self)
    }
}
