//! Following a pool's list of servers.

use std::ffi::{CString, c_char};
use std::ptr::{from_ref, null};

use super::engine::Client;
use super::{Result, c_text, take, take_text};
use crate::*;

/// What one client knows of its pool's list. [`anyring_discovery`] tells how to use it.
pub struct Discovery(Box<anyring_discovery>);

fn or_null(text: &Option<CString>) -> *const c_char {
    text.as_ref().map_or(null(), |text| text.as_ptr())
}

/// The library gives NULL, and never empty text, for none.
fn if_any(text: String) -> Option<String> {
    (!text.is_empty()).then_some(text)
}

impl Discovery {
    /// For an ElastiCache configuration endpoint.
    pub fn elasticache(endpoint: &str, pool: Option<&str>, interval: Option<f64>) -> Result<Self> {
        let (endpoint, pool) = (c_text(endpoint)?, pool.map(c_text).transpose()?);
        let (endpoint, pool) = (endpoint.as_ptr(), or_null(&pool));
        let interval = interval.as_ref().map_or(null(), from_ref);
        take(|out, error| unsafe {
            anyring_discovery_new_elasticache(endpoint, pool, interval, out, error)
        })
        .map(Self)
    }

    /// For a name that has an address for each server.
    pub fn dns(name: &str, port: i64, interval: Option<f64>) -> Result<Self> {
        let (name, interval) = (c_text(name)?, interval.as_ref().map_or(null(), from_ref));
        take(|out, error| unsafe {
            anyring_discovery_new_dns(name.as_ptr(), port, interval, out, error)
        })
        .map(Self)
    }

    /// How many seconds to wait before the next round.
    pub fn delay(&self) -> f64 {
        anyring_discovery_delay(Some(&self.0))
    }

    /// The answer's servers as a JSON list, unless the client has them already.
    pub fn read(&mut self, answer: &[u8], client: Option<&Client>) -> Result<Option<String>> {
        let (data, client) = (answer.as_ptr().cast(), client.map(|client| &*client.0));
        take_text(|out, error| unsafe {
            anyring_discovery_read(Some(&mut self.0), data, answer.len(), client, out, error)
        })
        .map(if_any)
    }

    /// Ends a round, and gives any line for the log.
    pub fn end(&mut self, failure: Option<&str>) -> Result<Option<String>> {
        let failure = failure.map(crate::boundary::c_string);
        take_text(|out, error| unsafe {
            anyring_discovery_end(Some(&mut self.0), or_null(&failure), out, error)
        })
        .map(if_any)
    }

    /// Why the last round failed, if it did.
    pub fn failure(&self) -> Result<Option<String>> {
        take_text(|out, error| unsafe { anyring_discovery_failure(Some(&self.0), out, error) })
            .map(if_any)
    }
}
