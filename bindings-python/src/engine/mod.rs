//! `anyring._anyring.engine`: the memcached client, and its engine for Python's own sockets.
//!
//! The GIL is let go only while a call waits, so no thread holds a client's lock when another forks.

mod request;
mod results;

pub mod client;
mod driver;

#[pyo3::pymodule(submodule)]
pub mod engine {
    use anyring::anyring_cause::*;
    use anyring::anyring_order_kind::*;
    use anyring::anyring_reason::*;
    use anyring::safe;
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::{client::Client, driver::Engine};

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        let constants = [
            ("OPEN", ANYRING_ORDER_OPEN as u32),
            ("CHECK", ANYRING_ORDER_CHECK as u32),
            ("WRITE", ANYRING_ORDER_WRITE as u32),
            ("CLOSE", ANYRING_ORDER_CLOSE as u32),
            ("WAKE", ANYRING_ORDER_WAKE as u32),
            ("REASON_BUSY", ANYRING_REASON_BUSY as u32),
            ("REASON_DOWN", ANYRING_REASON_DOWN as u32),
            ("REASON_REFUSED", ANYRING_REASON_REFUSED as u32),
            ("REASON_UNKNOWN", ANYRING_REASON_UNKNOWN as u32),
            ("CAUSE_NONE", ANYRING_CAUSE_NONE as u32),
            ("CAUSE_TIMEOUT", ANYRING_CAUSE_TIMEOUT as u32),
            ("CAUSE_CLOSED", ANYRING_CAUSE_CLOSED as u32),
            ("CAUSE_SYSTEM", ANYRING_CAUSE_SYSTEM as u32),
            ("CAUSE_REFUSAL", ANYRING_CAUSE_REFUSAL as u32),
        ];
        let mut constants =
            constants.into_iter().chain(safe::engine::VERBS).chain(safe::sessions::VERBS);
        constants.try_for_each(|(name, value)| module.add(name, value))?;
        module.add("SEVERAL", super::request::SEVERAL)?;
        module.add("MISSING", super::results::missing(module.py())?)
    }
}
