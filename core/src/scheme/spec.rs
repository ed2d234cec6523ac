//! How a scheme describes itself.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::Conventions;
use crate::error::{ensure, invalid};
use crate::options::OptionSpec;
use crate::placement::Placement;
use crate::pool::Pool;
use crate::{Node, Options, Result};

pub(crate) type Built = Result<Box<dyn Placement>>;
/// Checks or completes a node list, given the list from which it derives, if any.
pub(crate) type Settle = fn(Option<&[Node]>, &mut [Node], &Options) -> Result<()>;

/// A named placement rule.
#[derive(Debug)]
pub struct Scheme {
    pub(crate) name: &'static str,
    pub(crate) matches: &'static str,
    pub(crate) build: fn(&Pool) -> Built,
    pub(crate) options: &'static [OptionSpec],
    /// The options that `identify` varies, each with the values to try, or none for all.
    pub(crate) searched: &'static [(&'static str, &'static [&'static str])],
    pub(crate) weights: Weights,
    /// The optional node fields that the scheme reads.
    pub(crate) fields: &'static [&'static str],
    /// Whether a name may be listed twice, as the program was seen to allow.
    pub(crate) repeats: bool,
    pub(crate) order: Order,
    /// Whether the scheme is for new systems, where even a node with no keys can be a replica.
    pub(crate) published: bool,
    /// Whether an integer key is its own 64-bit hash.
    pub(crate) integer_keys: bool,
    pub(crate) capacity: Capacity,
    pub(crate) settle: Option<Settle>,
    pub(crate) conventions: Conventions,
}

/// The part that the order of the node list plays.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Order {
    /// None: lists with the same members make equal rings.
    Free,
    /// Names place the keys, and the order settles ties or rounding.
    Ties,
    /// A node's place in the list stands for it, and its name plays no part.
    Places,
    /// As `Places`, with one place for each unit of weight.
    WeightedPlaces,
    /// Both count. The function takes a key and a name, and gives for each place the named
    /// node's score there, from 0 to 1.
    Scored(fn(&[u8], &str, &mut [f64])),
}

/// The weights that a scheme takes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Weights {
    /// The program has no way to give any, so all must be the same.
    Equal,
    /// The program takes whole weights and ignores them.
    Ignored,
    Whole {
        least: u64,
        most: u64,
    },
    /// Whole, and 0 counts as 1.
    WholeOrZero,
    /// Zero or more, and a weight below this bound counts as 1.
    RealOrBelow(f64),
    Positive,
}

/// How bounded loads divide the total capacity among nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Capacity {
    /// Each node's part is rounded up.
    EachRoundedUp,
    /// The total is rounded up, then dealt out in list order.
    Dealt,
}

impl Weights {
    pub const fn whole_from(least: u64) -> Self {
        Self::Whole { least, most: u32::MAX as u64 }
    }

    /// The weight as the program counts it.
    pub fn effective(self, weight: f64) -> f64 {
        match self {
            Self::Equal | Self::Ignored => 1.0,
            Self::WholeOrZero => weight.max(1.0),
            Self::RealOrBelow(bound) if weight < bound => 1.0,
            _ => weight,
        }
    }

    fn check(self, node: &Node, scheme: &str) -> Result<()> {
        let Some(allowed) = self.objection(node.weight) else { return Ok(()) };
        let weight = format!("{:?}", node.weight);
        Err(invalid!(
            "node {:?} has the weight {}: {scheme} takes {allowed}",
            node.name,
            weight.trim_end_matches(".0")
        ))
    }

    /// What is allowed, if this weight is not.
    fn objection(self, weight: f64) -> Option<String> {
        match self {
            Self::Ignored | Self::WholeOrZero => Self::whole_from(0).objection(weight),
            Self::Whole { least, most } => (weight.fract() != 0.0
                || !(least as f64..=most as f64).contains(&weight))
            .then(|| format!("a whole number from {least} up to the limit of {most}")),
            Self::RealOrBelow(_) => {
                (!(0.0..=f64::MAX).contains(&weight)).then(|| "a finite number, 0 or more".into())
            }
            Self::Equal | Self::Positive => {
                (!weight.is_finite() || weight <= 0.0).then(|| "a finite number above 0".into())
            }
        }
    }
}

impl Scheme {
    /// A scheme with no options or optional fields, whose weights are whole and at least 1.
    pub(super) const fn new(
        name: &'static str,
        matches: &'static str,
        build: fn(&Pool) -> Built,
    ) -> Self {
        Self {
            name,
            matches,
            build,
            options: &[],
            searched: &[],
            weights: Weights::whole_from(1),
            fields: &[],
            repeats: false,
            order: Order::Ties,
            published: false,
            integer_keys: false,
            capacity: Capacity::EachRoundedUp,
            settle: None,
            conventions: Conventions::PLAIN,
        }
    }

    /// A scheme for new systems: any positive weight, zones, and no dependence on order.
    pub(super) const fn published(
        name: &'static str,
        matches: &'static str,
        build: fn(&Pool) -> Built,
    ) -> Self {
        Self {
            weights: Weights::Positive,
            fields: &["zone"],
            order: Order::Free,
            published: true,
            ..Self::new(name, matches, build)
        }
    }

    /// The name that selects the scheme.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The program whose placement it reproduces, or the algorithm that it is.
    pub fn matches(&self) -> &'static str {
        self.matches
    }

    /// What a cache client must copy from the program, beside placement.
    pub fn conventions(&self) -> Conventions {
        self.conventions
    }

    /// Whether the scheme has an option of this name.
    pub fn has_option(&self, name: &str) -> bool {
        self.options.iter().any(|option| option.name == name)
    }

    /// Refuses a node that no scheme would take.
    pub(crate) fn check_under_any(node: &Node) -> Result<()> {
        node.check()?;
        Weights::RealOrBelow(0.0).check(node, "anyring")
    }

    pub(crate) fn check_node(&self, node: &Node) -> Result<()> {
        node.check()?;
        let (scheme, name) = (self.name, &node.name);
        self.weights.check(node, scheme)?;
        for field in node.fields() {
            let allowed = || [&["name", "weight"], self.fields].concat().join(", ");
            ensure!(
                self.fields.contains(&field),
                "node {name:?} has the field `{field}`: {scheme} reads only {}",
                allowed()
            );
        }
        Ok(())
    }

    pub(crate) fn check_nodes(&self, nodes: &[Node]) -> Result<()> {
        crate::limits::check_nodes(nodes.len())?;
        for node in nodes {
            self.check_node(node)?;
            ensure!(
                !matches!(self.weights, Weights::Equal) || node.weight == nodes[0].weight,
                "node {:?} has the weight {} and node {:?} has {}: {} has no weights, so all must be equal",
                nodes[0].name,
                nodes[0].weight,
                node.name,
                node.weight,
                self.name
            );
        }
        Ok(())
    }
}

impl Serialize for Scheme {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", self.name)?;
        map.serialize_entry("matches", self.matches)?;
        map.serialize_entry("options", self.options)?;
        map.serialize_entry("fields", self.fields)?;
        map.end()
    }
}
