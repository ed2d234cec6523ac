//! The addon: plain functions over handles, since a class method costs several times as much
//! to call. The JavaScript in `lib/` keeps the names, and is what users see.
#![allow(
    missing_docs,
    dead_code,
    reason = "lib/addon.js describes the exports, which only Node calls"
)]

mod arguments;
mod client;
mod command;
mod discovery;
mod engine;
mod errors;
mod get;
mod handles;
mod lookup;
mod memcached;
mod redis;
mod ring;
mod routing;
mod sessions;
mod values;
