//! How long a session lives after a request.

use std::time::Duration;

use anyring_core::Result;

use super::ini::Ini;

const SETTING: &str = "session.gc_maxlifetime";
const DEFAULT: u64 = 1440;
/// memcached takes a longer expiry for a date.
const MAX_RELATIVE_EXPIRY: u64 = 30 * 24 * 60 * 60;
/// phpredis cuts a lifetime to this, and memcached's text protocol has no later date.
const MAX_SECONDS: u64 = i32::MAX as u64;

/// The longer is the greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lifetime {
    Seconds(u64),
    Endless,
}

impl Lifetime {
    /// Only this handler reads the setting as a quantity, such as `4k`.
    pub fn of_memcached(ini: &Ini) -> Result<Self> {
        Ok(match ini.quantity(SETTING)? {
            None => Self::Seconds(DEFAULT),
            Some(..=0) => Self::Endless,
            Some(seconds) => Self::Seconds(seconds.unsigned_abs()),
        })
    }

    /// With 0 or less, a session lasts until the server's clock next ticks.
    pub fn of_memcache(ini: &Ini) -> Result<Self> {
        let given = ini.c_integer(SETTING)?;
        Ok(Self::Seconds(given.map_or(DEFAULT, |seconds| seconds.max(1).unsigned_abs())))
    }

    pub fn of_redis(ini: &Ini) -> Result<Self> {
        let given = ini.c_integer(SETTING)?.filter(|&seconds| seconds > 0);
        Ok(Self::Seconds(given.map_or(DEFAULT, |seconds| seconds.unsigned_abs().min(MAX_SECONDS))))
    }

    /// From a count of seconds, in which 0 is endless.
    pub fn from_seconds(seconds: u64) -> Self {
        if seconds == 0 { Self::Endless } else { Self::Seconds(seconds) }
    }

    /// As a count of seconds, in which 0 is endless.
    pub fn seconds(self) -> u64 {
        if let Self::Seconds(seconds) = self { seconds } else { 0 }
    }

    /// As much of it as memcached can be told at this time since 1970.
    pub fn within_memcached(self, unix_time: Duration) -> Self {
        let most = MAX_SECONDS.saturating_sub(unix_time.as_secs()).max(MAX_RELATIVE_EXPIRY);
        if let Self::Seconds(seconds) = self { Self::Seconds(seconds.min(most)) } else { self }
    }
}

/// So many seconds from now, as memcached takes that.
pub fn memcached_expiry(seconds: u64, unix_time: Duration) -> u64 {
    match Lifetime::from_seconds(seconds).within_memcached(unix_time).seconds() {
        seconds @ ..=MAX_RELATIVE_EXPIRY => seconds,
        seconds => unix_time.as_secs() + seconds,
    }
}
