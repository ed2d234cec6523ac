//! What makes two rings the same.

use super::Ring;
use crate::node::Node;
use crate::options::Value;
use crate::scheme::Order;

/// The scheme, options, nodes and down nodes. The fingerprint hashes this, so its shape is fixed.
type Identity<'a> = (&'a str, Vec<(&'a str, &'a Value)>, Vec<&'a Node>, Vec<&'a str>);

impl Ring {
    /// Leaves out options at their defaults, so that a new option changes no fingerprint.
    pub(super) fn identity(&self) -> Identity<'_> {
        let nodes = match self.scheme().order {
            Order::Free => self.list().by_name.iter().map(|&index| &self[index.into()]).collect(),
            _ => self.nodes().iter().map(AsRef::as_ref).collect(),
        };
        (self.scheme().name, self.changed_options(), nodes, self.down().collect())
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
