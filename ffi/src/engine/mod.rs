//! A whole memcached client: blocking, or as an engine for a host that has sockets of its own.

mod client;
mod commands;
mod driver;
mod replies;
mod request;

pub use client::*;
pub use commands::*;
pub use driver::*;
pub use replies::*;
pub use request::*;
