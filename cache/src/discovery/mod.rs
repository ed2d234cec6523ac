//! Following a pool whose servers are listed by an ElastiCache endpoint, or by a name's addresses.
//!
//! The host waits for the [delay](Discovery::delay), asks, [offers](Discovery::offer) the answer,
//! gives its client any new servers, and says how the round [ended](Discovery::end).
//!
//! ```
//! use std::time::Duration;
//!
//! use anyring_cache::discovery::{Discovery, Listing};
//!
//! let mut discovery = Discovery::dns("cache.test", 11211, None)?;
//! let servers = discovery.offer(Listing::of_addresses("192.0.2.10 192.0.2.9", 11211)?)?;
//! assert_eq!(servers.unwrap(), ["192.0.2.9:11211", "192.0.2.10:11211"]);
//! discovery.end(None, Duration::ZERO);
//! assert_eq!(discovery.delay(Duration::ZERO), Duration::from_secs(10));
//! # Ok::<(), anyring_core::Error>(())
//! ```

mod listing;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::time::Duration;

use anyring_core::{Error, Result, hide_password};
pub use listing::{Listing, Member, ask};

use crate::{Address, Protocol};

/// As in ElastiCache's own clients.
const ELASTICACHE_INTERVAL: Duration = Duration::from_secs(60);
const DNS_INTERVAL: Duration = Duration::from_secs(10);
/// The wait after a failure. It doubles with each further one, up to the interval, but not while
/// there are no servers at all.
const FIRST_RETRY: Duration = Duration::from_millis(500);
/// A line of the log names no more of the servers that came, or of those that went.
const MOST_NAMED: usize = 10;

/// What one client knows of its pool's list, and when it asks again.
#[derive(Clone, Debug)]
pub struct Discovery {
    /// Who is asked, for messages.
    source: String,
    interval: Duration,
    /// The list that the client has.
    current: Option<Listing>,
    /// The list of this round, until the client has taken it.
    offered: Option<Listing>,
    due: Duration,
    retry: Duration,
    /// Why the last round failed, if it did.
    failure: Option<String>,
}

impl Discovery {
    /// For an ElastiCache configuration endpoint, as `host` or `host:port`.
    pub fn elasticache(endpoint: &str, interval: Option<Duration>) -> Result<Self> {
        Address::parse(endpoint, Protocol::Memcached.default_port())?;
        Self::new(format!("the endpoint {endpoint}"), interval.unwrap_or(ELASTICACHE_INTERVAL))
    }

    /// For a name that has an address for each server.
    pub fn dns(name: &str, port: u16, interval: Option<Duration>) -> Result<Self> {
        if Address::parse(name, port).ok() != Some(Address::Tcp(name, port)) {
            let name = hide_password(name);
            return Err(Error::invalid(format!("{name:?} is not a host's name with no port")));
        }
        Self::new(format!("the name {name}"), interval.unwrap_or(DNS_INTERVAL))
    }

    fn new(source: String, interval: Duration) -> Result<Self> {
        if interval.is_zero() {
            return Err(Error::invalid("the interval must be more than 0 seconds"));
        }
        let (current, offered, due, failure) = Default::default();
        Ok(Self { source, interval, current, offered, due, retry: FIRST_RETRY, failure })
    }

    /// How long to wait before asking.
    pub fn delay(&self, now: Duration) -> Duration {
        self.due.saturating_sub(now)
    }

    /// Judges an answer, and gives the servers in order if they differ from the client's. An answer
    /// that must not replace the last list is an error.
    pub fn offer(&mut self, listing: Listing) -> Result<Option<Vec<String>>> {
        if listing.members.is_empty() {
            return Err(Error::invalid("its answer is empty"));
        }
        if let Some(current) = &self.current {
            listing.check_after(current)?;
        }
        let is_same = self.current.as_ref().is_some_and(|it| it.names().eq(listing.names()));
        let servers = (!is_same).then(|| listing.names().map(String::from).collect());
        self.offered = Some(listing);
        Ok(servers)
    }

    /// Ends a round, and gives a line for the log if there is news. A `failure` says why there was
    /// no answer, or why it or its servers were refused.
    pub fn end(&mut self, failure: Option<&str>, now: Duration) -> Option<String> {
        let (wait, line) = match (self.offered.take(), failure) {
            (Some(listing), None) => (self.interval, self.succeed(listing)),
            (_, failure) => (self.next_retry(), self.fail(failure.unwrap_or("it gave no answer"))),
        };
        self.due = now.saturating_add(wait);
        line
    }

    /// Why the last round failed, as a whole sentence. None if it did not.
    pub fn failure(&self) -> Option<&str> {
        self.failure.as_deref()
    }

    fn succeed(&mut self, listing: Listing) -> Option<String> {
        let (source, had_failed) = (&self.source, self.failure.take().is_some());
        let servers = counted(listing.members.len());
        let line = match &self.current {
            Some(last) if !last.names().eq(listing.names()) => {
                let (added, removed) = (only_in(&listing, last), only_in(last, &listing));
                let changes = [named("; added", &added), named("; removed", &removed)].concat();
                Some(format!("{source} now lists {servers}{changes}"))
            }
            _ => had_failed.then(|| format!("{source} answers again, and lists {servers}")),
        };
        (self.current, self.retry) = (Some(listing), FIRST_RETRY);
        line
    }

    /// The same failure is told only once in a row.
    fn fail(&mut self, why: &str) -> Option<String> {
        let mut line = format!("cannot get the servers from {}: {why}", self.source);
        if let Some(current) = &self.current {
            line += &format!(" (keeping the last list, of {})", counted(current.members.len()));
        }
        (self.failure.replace(line.clone()).as_ref() != Some(&line)).then_some(line)
    }

    fn next_retry(&mut self) -> Duration {
        let wait = self.retry.min(self.interval);
        if self.current.is_some() {
            self.retry = wait.saturating_mul(2);
        }
        wait
    }
}

fn only_in<'a>(listing: &'a Listing, other: &Listing) -> Vec<&'a str> {
    let others: HashSet<_> = other.names().collect();
    listing.names().filter(|name| !others.contains(name)).collect()
}

fn named(label: &str, names: &[&str]) -> String {
    match names.len() {
        0 => String::new(),
        1..=MOST_NAMED => format!("{label} {}", names.join(", ")),
        count => format!("{label} {}", counted(count)),
    }
}

fn counted(servers: usize) -> String {
    format!("{servers} server{}", if servers == 1 { "" } else { "s" })
}
