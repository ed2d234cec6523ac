//! PHP's sessions.

use std::ptr::null;

use super::engine::{Client, Options};
use super::values::{Codec, Settings};
use super::{Result, c_text, take};
use crate::*;

/// What a service asks of a session, by the names that its language's binding gives it.
pub const VERBS: [(&str, u32); 7] = [
    ("SESSION_GET", ANYRING_SESSION_GET),
    ("SESSION_RENEW", ANYRING_SESSION_RENEW),
    ("SESSION_CREATE", ANYRING_SESSION_CREATE),
    ("SESSION_EDIT", ANYRING_SESSION_EDIT),
    ("SESSION_SAVE", ANYRING_SESSION_SAVE),
    ("SESSION_RELEASE", ANYRING_SESSION_RELEASE),
    ("SESSION_DESTROY", ANYRING_SESSION_DESTROY),
];

/// PHP's settings, as [`anyring_sessions_new`] takes them.
#[allow(missing_docs, reason = "the fields are that function's arguments")]
pub struct Site<'a> {
    pub save_handler: &'a str,
    pub save_path: &'a str,
    pub previous: Option<&'a str>,
    pub ini: &'a [(String, String)],
}

impl Client {
    /// A client of a PHP site's sessions.
    pub fn of_sessions(site: &Site, options: &Options) -> Result<Self> {
        // Unlike `c_text`, this never repeats a path, which may hold a password.
        let c_path = |path: &str| c_text(&path.replace('\0', "%00"));
        let (handler, path) = (c_text(site.save_handler)?, c_path(site.save_path)?);
        let (previous, ini) = (site.previous.map(c_path).transpose()?, Settings::new(site.ini)?);
        let previous = previous.as_ref().map_or(null(), |path| path.as_ptr());
        options.lend(|options| {
            take(|out, error| unsafe {
                anyring_sessions_new(
                    handler.as_ptr(),
                    path.as_ptr(),
                    previous,
                    ini.raw.as_ptr(),
                    ini.raw.len(),
                    Some(options),
                    out,
                    error,
                )
            })
            .map(Self)
        })
    }

    /// Reads the sessions that its requests give, and writes those that they take.
    pub fn session_codec(&self) -> Result<Codec> {
        take(|out, error| unsafe { anyring_sessions_codec(Some(&self.0), out, error) }).map(Codec)
    }
}
