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
