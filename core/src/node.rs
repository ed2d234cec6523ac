//! A server, as the user describes it.

use std::sync::Arc;

use crate::error::{Result, ensure, invalid};
use crate::limits;
use crate::secret::{debug_with, excerpt, hide_password};

/// A member of a ring. A scheme refuses the optional fields that it has no use for.
#[derive(Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Node {
    /// What lookups answer. Most schemes hash it, exactly as written.
    pub name: String,
    /// The node's size relative to the others.
    #[cfg_attr(
        feature = "serde",
        serde(default = "crate::json::unit_weight", serialize_with = "crate::json::weight")
    )]
    pub weight: f64,
    /// What the program hashes in place of the name.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub alias: Option<String>,
    /// The rack, zone or sub-cluster.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub zone: Option<String>,
    /// Explicit positions on the ring: 64-bit integers, signed or not as the scheme has them.
    #[cfg_attr(
        feature = "serde",
        serde(default, skip_serializing_if = "Option::is_none", with = "crate::json::tokens")
    )]
    pub tokens: Option<Vec<i128>>,
    /// Ranges of slots or partitions, both ends included.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "Option::is_none"))]
    pub slots: Option<Vec<(u32, u32)>>,
    /// Whether it gets keys only while every other kind of node is down.
    #[cfg_attr(feature = "serde", serde(default, skip_serializing_if = "std::ops::Not::not"))]
    pub backup: bool,
}

/// An optional field of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub(crate) enum Field {
    Alias,
    Zone,
    Tokens,
    Slots,
    Backup,
}

impl Field {
    pub fn name(self) -> &'static str {
        match self {
            Self::Alias => "alias",
            Self::Zone => "zone",
            Self::Tokens => "tokens",
            Self::Slots => "slots",
            Self::Backup => "backup",
        }
    }
}

impl Node {
    /// A node with no optional field.
    pub fn new(name: impl Into<String>, weight: f64) -> Self {
        Self {
            name: name.into(),
            weight,
            alias: None,
            zone: None,
            tokens: None,
            slots: None,
            backup: false,
        }
    }

    /// The same node in a rack, zone or sub-cluster.
    pub fn with_zone(self, zone: impl Into<String>) -> Self {
        Self { zone: Some(zone.into()), ..self }
    }

    /// The same node, with a text that is hashed in place of its name.
    pub fn with_alias(self, alias: impl Into<String>) -> Self {
        Self { alias: Some(alias.into()), ..self }
    }

    /// Sets an optional field from text: tokens as `1,-2,3`, slots as `0-99,200-299`, backup as
    /// `true` or `false`.
    pub fn set_field(&mut self, field: &str, value: &str) -> Result<()> {
        let items = value.split(',').map(str::trim).filter(|item| !item.is_empty());
        let name = excerpt(&self.name);
        let bad = |item, wanted| {
            invalid!(
                "node {name:?} has {:?} among its {field}, which is not {wanted}",
                excerpt(item)
            )
        };
        ensure!(
            self.fields().all(|set| set.name() != field),
            "node {name:?} has its `{field}` twice"
        );
        match field {
            "alias" => self.alias = Some(value.into()),
            "zone" => self.zone = Some(value.into()),
            "tokens" => {
                limits::check_points([items.clone().count() as u64])?;
                let tokens =
                    items.map(|item| item.parse().map_err(|_| bad(item, "a 64-bit integer")));
                self.tokens = Some(tokens.collect::<Result<_>>()?);
            }
            "slots" => {
                let slots = items.map(|item| {
                    let (first, last) = item.split_once('-').unwrap_or((item, item));
                    first
                        .parse()
                        .ok()
                        .zip(last.parse().ok())
                        .ok_or_else(|| bad(item, "a range of slot numbers"))
                });
                self.slots = Some(slots.collect::<Result<_>>()?);
            }
            "backup" => {
                self.backup = value.parse().map_err(|_| {
                    invalid!(
                        "node {name:?} has `backup` {:?}: it takes true or false",
                        excerpt(value)
                    )
                })?;
            }
            _ => {
                return Err(invalid!(
                    "node {name:?} has the unknown field {:?}: beside its name and weight a node has alias, zone, tokens, slots and backup",
                    excerpt(field)
                ));
            }
        }
        Ok(())
    }

    /// The optional fields that are set.
    pub(crate) fn fields(&self) -> impl Iterator<Item = Field> {
        [
            self.alias.as_ref().map(|_| Field::Alias),
            self.zone.as_ref().map(|_| Field::Zone),
            self.tokens.as_ref().map(|_| Field::Tokens),
            self.slots.as_ref().map(|_| Field::Slots),
            self.backup.then_some(Field::Backup),
        ]
        .into_iter()
        .flatten()
    }

    /// The checks that hold under every scheme.
    pub(crate) fn check(&self) -> Result<()> {
        for (what, text) in [
            ("name", Some(&self.name)),
            ("alias", self.alias.as_ref()),
            ("zone", self.zone.as_ref()),
        ] {
            if let Some(text) = text {
                // Whether an alias may be empty is the scheme's to say.
                ensure!(!text.is_empty() || what == "alias", "a node's {what} must not be empty");
                limits::check_text(what, text)?;
            }
        }
        Ok(())
    }

    /// The alias if there is one, else the name.
    pub(crate) fn alias_or_name(&self) -> &str {
        self.alias.as_deref().unwrap_or(&self.name)
    }
}

debug_with!(Node, |node|
    name: hide_password(&node.name),
    weight: node.weight,
    alias: node.alias.as_deref().map(hide_password),
    zone: node.zone,
    tokens: node.tokens,
    slots: node.slots,
    backup: node.backup
);

impl From<Arc<Node>> for Node {
    fn from(shared: Arc<Node>) -> Self {
        Arc::unwrap_or_clone(shared)
    }
}

impl PartialEq<Node> for Arc<Node> {
    fn eq(&self, other: &Node) -> bool {
        **self == *other
    }
}

impl From<&str> for Node {
    fn from(name: &str) -> Self {
        Self::new(name, 1.0)
    }
}

impl From<String> for Node {
    fn from(name: String) -> Self {
        Self::new(name, 1.0)
    }
}

impl<Name: Into<String>> From<(Name, f64)> for Node {
    fn from((name, weight): (Name, f64)) -> Self {
        Self::new(name, weight)
    }
}

/// So that a ring can be made from a borrowed list.
impl<T: Clone + Into<Node>> From<&T> for Node {
    fn from(node: &T) -> Self {
        node.clone().into()
    }
}

/// Splits a name that ends in a colon and digits into its host and those digits.
pub fn split_port(name: &str) -> (&str, Option<&str>) {
    match name.rsplit_once(':') {
        Some((host, port))
            if !port.is_empty() && port.bytes().all(|byte| byte.is_ascii_digit()) =>
        {
            (host, Some(port))
        }
        _ => (name, None),
    }
}

/// A port as programs print it after reading it as a decimal number.
pub(crate) fn without_leading_zeros(port: &str) -> &str {
    match port.trim_start_matches('0') {
        "" => "0",
        digits => digits,
    }
}

pub(crate) fn without_brackets(host: &str) -> &str {
    host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host)
}
