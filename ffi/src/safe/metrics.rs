//! A client's counts, latency and hot keys.

use super::client::Router;
use super::values::Settings;
use super::{Result, take_text};
use crate::*;

impl Router {
    /// Each server's metrics, as JSON.
    pub fn metrics_json(&self) -> Result<String> {
        take_text(|out, error| unsafe { anyring_router_metrics_json(self.handle(), out, error) })
    }

    /// Up to so many of the hottest keys, as JSON.
    pub fn hot_keys_json(&self, count: usize) -> Result<String> {
        take_text(|out, error| unsafe {
            anyring_router_hot_keys_json(self.handle(), count, out, error)
        })
    }

    /// The metrics in Prometheus's text format.
    pub fn prometheus(&self, labels: &[(String, String)]) -> Result<String> {
        let labels = Settings::new(labels)?;
        take_text(|out, error| unsafe {
            anyring_router_prometheus(
                self.handle(),
                labels.raw.as_ptr(),
                labels.raw.len(),
                out,
                error,
            )
        })
    }
}
