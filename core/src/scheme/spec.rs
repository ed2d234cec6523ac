//! How a scheme describes itself.

use std::sync::Arc;

use super::Conventions;
use crate::error::{Result, ensure};
use crate::node::{Field, Node};
use crate::options::{OptionSpec, Options, Value};
use crate::placement::Built;
use crate::setup::Setup;
use crate::weights::Weights;

/// Checks or completes a node list, given the list from which it was made, if any.
type Prepare = fn(Option<&[Arc<Node>]>, &mut [Arc<Node>], &Options) -> Result<()>;

/// A named placement rule.
#[derive(Debug)]
pub struct Scheme {
    pub(crate) name: &'static str,
    pub(crate) matches: &'static str,
    pub(crate) build: fn(&Setup) -> Built,
    pub(crate) options: &'static [OptionSpec],
    pub(crate) weights: Weights,
    /// The optional node fields that the scheme reads.
    pub(crate) fields: &'static [Field],
    /// Whether a name may be listed twice, as the program was seen to allow.
    pub(crate) repeats: bool,
    /// Whether the empty text is an alias like any other.
    pub(crate) empty_aliases: bool,
    pub(crate) order: Order,
    /// Whether the scheme is for new systems, where even a node with no keys can be a replica.
    pub(crate) for_new_systems: bool,
    /// Whether an integer key is its own 64-bit hash.
    pub(crate) integer_keys: bool,
    /// For a scheme in which history counts.
    pub(crate) prepare: Option<Prepare>,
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
    /// A node's name and its place both count, as under CARP.
    NamesAndPlaces,
}

impl Scheme {
    /// A scheme with no options or optional fields, whose weights are whole and at least 1.
    pub(super) const fn new(
        name: &'static str,
        matches: &'static str,
        build: fn(&Setup) -> Built,
    ) -> Self {
        Self {
            name,
            matches,
            build,
            options: &[],
            weights: Weights::whole_from(1),
            fields: &[],
            repeats: false,
            empty_aliases: false,
            order: Order::Ties,
            for_new_systems: false,
            integer_keys: false,
            prepare: None,
            conventions: Conventions::PLAIN,
        }
    }

    /// A scheme for new systems: any positive weight, zones, and no dependence on order.
    pub(super) const fn for_new_systems(
        name: &'static str,
        matches: &'static str,
        build: fn(&Setup) -> Built,
    ) -> Self {
        Self {
            weights: Weights::Positive,
            fields: &[Field::Zone],
            order: Order::Free,
            for_new_systems: true,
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

    /// Whether nodes may differ in weight.
    pub fn has_weights(&self) -> bool {
        !matches!(self.weights, Weights::Equal)
    }

    /// Whether the scheme has an option of this name.
    pub fn has_option(&self, name: &str) -> bool {
        self.options.iter().any(|option| option.name == name)
    }

    /// Whether the scheme reads this optional field of a node.
    pub fn has_field(&self, name: &str) -> bool {
        self.fields.iter().any(|field| field.name() == name)
    }

    /// Whether a name may be listed twice.
    pub fn allows_repeats(&self) -> bool {
        self.repeats
    }

    /// Checks values against the scheme's options, and fills in the rest.
    pub fn resolve<'a>(
        &self,
        given: impl IntoIterator<Item = (&'a str, Value)>,
    ) -> Result<Options> {
        Options::resolve(self.name, self.options, given)
    }

    /// Refuses a node that no scheme would take.
    pub(crate) fn check_under_any(node: &Node) -> Result<()> {
        node.check()?;
        Weights::RealOrBelow(0.0).check(node, "anyring")
    }

    /// Refuses a node whose name, weight or fields the scheme does not allow.
    pub fn check_node(&self, node: &Node) -> Result<()> {
        node.check()?;
        let (scheme, name) = (self.name, &node.name);
        ensure!(
            self.empty_aliases || node.alias.as_deref() != Some(""),
            "a node's alias must not be empty"
        );
        self.weights.check(node, scheme)?;
        for field in node.fields() {
            let allowed = || {
                self.fields
                    .iter()
                    .fold("name, weight".to_owned(), |all, field| all + ", " + field.name())
            };
            ensure!(
                self.fields.contains(&field),
                "node {name:?} has the field `{}`: {scheme} reads only {}",
                field.name(),
                allowed()
            );
        }
        Ok(())
    }

    /// Checks a list whose entries are each allowed on their own.
    pub(crate) fn check_list(&self, list: &crate::members::NodeList) -> Result<()> {
        let nodes = &list.nodes;
        if !self.repeats && list.has_repeats() {
            for (entry, &first) in list.firsts.iter().enumerate() {
                let (name, scheme) = (&nodes[entry].name, self.name);
                ensure!(
                    entry == usize::from(first),
                    "the name {name:?} is repeated: {scheme} needs each node once"
                );
            }
        }
        for node in nodes.iter().filter(|_| matches!(self.weights, Weights::Equal)) {
            ensure!(
                node.weight == nodes[0].weight,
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

#[cfg(feature = "serde")]
impl serde::Serialize for Scheme {
    fn serialize<S: serde::Serializer>(
        &self,
        serializer: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;

        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", self.name)?;
        map.serialize_entry("matches", self.matches)?;
        map.serialize_entry("options", self.options)?;
        map.serialize_entry("fields", self.fields)?;
        map.end()
    }
}
