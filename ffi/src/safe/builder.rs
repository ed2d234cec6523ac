//! Builders.

use super::{Result, Ring, c_text};
use crate::*;

/// Collects a scheme, nodes and options.
pub struct Builder(pub(super) Box<anyring_builder>);

impl Builder {
    /// The scheme may be empty where only the nodes are used.
    pub fn new(scheme: &str) -> Result<Self> {
        Ok(Self(unsafe { anyring_builder_new(c_text(scheme)?.as_ptr()) }))
    }

    /// Adds a node at the end of the list.
    pub fn add_node(&mut self, name: &str, weight: f64) -> Result<()> {
        c_text(name).map(|name| unsafe {
            anyring_builder_add_node(Some(&mut self.0), name.as_ptr(), weight)
        })
    }

    /// Sets a field of the node added last.
    pub fn set_node_field(&mut self, field: &str, value: &str) -> Result<()> {
        unsafe {
            anyring_builder_set_node_field(
                Some(&mut self.0),
                c_text(field)?.as_ptr(),
                c_text(value)?.as_ptr(),
            )
        };
        Ok(())
    }

    /// Sets the tokens of the node added last.
    pub fn set_node_tokens(&mut self, tokens: &[anyring_node_token]) {
        unsafe { anyring_builder_set_node_tokens(Some(&mut self.0), tokens.as_ptr(), tokens.len()) }
    }

    /// Sets the slots of the node added last.
    pub fn set_node_slots(&mut self, ranges: &[anyring_slot_range]) {
        unsafe { anyring_builder_set_node_slots(Some(&mut self.0), ranges.as_ptr(), ranges.len()) }
    }

    /// Sets an option.
    pub fn set_option(&mut self, name: &str, value: &str) -> Result<()> {
        unsafe {
            anyring_builder_set_option(
                Some(&mut self.0),
                c_text(name)?.as_ptr(),
                c_text(value)?.as_ptr(),
            )
        };
        Ok(())
    }

    /// The ring of the nodes added.
    pub fn build(&self) -> Result<Ring> {
        Ring::take(|out, error| unsafe { anyring_builder_build(Some(&self.0), out, error) })
    }

    /// The ring of a server list or a configuration.
    #[cfg(feature = "config")]
    pub fn parse(&self, list: &str) -> Result<Ring> {
        Ring::take(|out, error| unsafe {
            anyring_builder_parse(Some(&self.0), list.as_ptr().cast(), list.len(), out, error)
        })
    }
}
