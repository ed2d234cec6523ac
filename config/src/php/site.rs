//! All that a file says of a PHP site's sessions, for moving them.

use std::collections::BTreeMap;
use std::fmt;

use anyring_cache::sessions::{COPY_SETTINGS, RING_SETTINGS, Site};
use anyring_core::Result;

use crate::error::ensure;

/// The handler `memcache` prefers it to `session.save_path`.
const MEMCACHE_PATH: &str = "memcache.session_save_path";

/// A site's session handler, its path and its other settings.
#[derive(Clone)]
pub struct SiteSettings {
    handler: String,
    path: String,
    ini: BTreeMap<String, String>,
}

impl SiteSettings {
    pub(super) fn new(handler: &str, path: &str, mut ini: BTreeMap<String, String>) -> Self {
        let handler = handler.trim().to_ascii_lowercase();
        let own = ini.remove(MEMCACHE_PATH).filter(|own| handler == "memcache" && !own.is_empty());
        Self { handler, path: own.unwrap_or(path.into()), ini }
    }

    /// The site while it has these settings, and still looks where the old ones put a session.
    pub fn after(&self, old: &Self) -> Result<Site> {
        ensure!(
            self.handler == old.handler,
            "sessions cannot move from the handler {} to {}",
            old.handler,
            self.handler
        );
        let is_handlers = |name: &&&str| name.split('.').next() == Some(&self.handler);
        for &name in RING_SETTINGS.iter().chain(&COPY_SETTINGS).filter(is_handlers) {
            ensure!(
                self.ini.get(name) == old.ini.get(name),
                "only the path can change while sessions move, so give {name} alike in both files"
            );
        }
        let ini = Vec::from_iter(self.ini.iter().map(|(name, value)| (&**name, &**value)));
        Site::new(&self.handler, &self.path, Some(&old.path), &ini)
    }
}

/// The rest may hold passwords.
impl fmt::Debug for SiteSettings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("SiteSettings")
            .field("handler", &self.handler)
            .finish_non_exhaustive()
    }
}
