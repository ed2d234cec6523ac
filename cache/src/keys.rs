//! Which key a scheme's program stores, and which part of it the ring is given.

use std::borrow::Cow;

use anyring_core::{Braces, Error, Result, Ring, hash_tag};

use crate::memcached::is_plain_key;
use crate::{Protocol, Settings};

pub(crate) const LONGEST_MEMCACHED_KEY: usize = 250;

/// What a client does about hash tags, beside what its ring does.
#[derive(Clone, Copy, Debug)]
enum Tags {
    LeftToRing,
    Between([u8; 2]),
    /// A client and a ring of the same scheme must not disagree in silence.
    Refused,
}

#[derive(Debug)]
pub(crate) struct KeyRule {
    protocol: Protocol,
    prefix: Vec<u8>,
    mends: bool,
    /// How much of a stored key is kept from the ring.
    unhashed: usize,
    tags: Tags,
}

impl KeyRule {
    /// `is_list` says that the user gave a scheme's name, and not a ring of their own.
    pub fn new(ring: &Ring, settings: &Settings, is_list: bool) -> Result<Self> {
        settings.check(ring)?;
        let conventions = ring.scheme().conventions();
        let own_prefix = option(ring, "prefix").map(String::into_bytes);
        // A scheme with that option hashes the prefix, or not, by itself.
        let is_hashed = own_prefix.is_none() && conventions.hashes_prefix;
        let is_redis = settings.protocol == Protocol::Redis;
        let prefix = own_prefix.unwrap_or_else(|| settings.prefix.clone());
        Ok(Self {
            protocol: settings.protocol,
            unhashed: if is_hashed { 0 } else { prefix.len() },
            prefix,
            mends: conventions.mends_keys && !is_redis,
            tags: tags(ring, settings, is_list)?,
        })
    }

    pub fn prefix(&self) -> &[u8] {
        &self.prefix
    }

    /// The key as the server has it.
    #[inline]
    pub fn stored<'k>(&self, key: &'k [u8]) -> Result<Cow<'k, [u8]>> {
        let mut stored = Cow::Borrowed(key);
        // A Redis command is sent as it was given, so its keys have the prefix already.
        if !self.prefix.is_empty() && self.protocol != Protocol::Redis {
            stored = [&self.prefix, key].concat().into();
        }
        let is_blank = |byte: &u8| *byte <= b' ';
        if self.mends && (stored.len() > LONGEST_MEMCACHED_KEY || stored.iter().any(is_blank)) {
            let mend = |byte| if is_blank(byte) { b'_' } else { *byte };
            stored = stored.iter().take(LONGEST_MEMCACHED_KEY).map(mend).collect();
        }
        match self.objection(key, &stored) {
            None => Ok(stored),
            Some(objection) => {
                let start = String::from_utf8_lossy(&key[..key.len().min(60)]);
                Err(Error::invalid(format!("the key {start:?} {objection}")))
            }
        }
    }

    /// What the ring is asked about a stored key.
    #[inline]
    pub fn hashed<'k>(&self, stored: &'k [u8]) -> &'k [u8] {
        let key = match self.protocol {
            // Comparing with an empty list is slow where `memcmp` masks a load from no address.
            _ if self.unhashed == 0 => None,
            Protocol::Redis => stored.strip_prefix(&self.prefix[..self.unhashed]),
            // Mending may have cut the key inside its prefix, and then all such keys are one.
            _ => stored.get(self.unhashed..).filter(|key| !key.is_empty()),
        };
        let key = key.unwrap_or(stored);
        match self.tags {
            Tags::Between(brackets) => hash_tag(key, brackets),
            Tags::LeftToRing | Tags::Refused => key,
        }
    }

    /// Whether keys with the same hash tag share a server.
    pub fn has_tags(&self, ring: &Ring) -> bool {
        matches!(self.tags, Tags::Between(_))
            || ring.scheme().conventions().braces == Braces::Tag
            || option(ring, "hash_tag").is_some_and(|brackets| !brackets.is_empty())
    }

    fn objection(&self, given: &[u8], stored: &[u8]) -> Option<String> {
        match self.protocol {
            Protocol::Redis => (matches!(self.tags, Tags::Refused)
                && hash_tag(stored, *b"{}").len() != stored.len())
            .then(|| {
                "has a hash tag, and the client was not told whether to use it. Pass \
                 hash_tag=\"{}\" to place a key by its tag, which keeps the data that this client \
                 stored before, or hash_tag=\"\" to hash whole keys, as a Ring of this scheme does"
                    .into()
            }),
            _ if given.is_empty() || stored.len() > LONGEST_MEMCACHED_KEY => Some(format!(
                "cannot be sent: a key must have 1 to {LONGEST_MEMCACHED_KEY} bytes, not {}",
                if given.is_empty() { 0 } else { stored.len() }
            )),
            Protocol::Memcached if !is_plain_key(stored) => {
                Some("cannot be sent: a key must hold no whitespace or NUL".into())
            }
            Protocol::Memcached | Protocol::MemcachedBinary => None,
        }
    }
}

/// The ring's option `prefix`, if it is set.
pub(crate) fn own_prefix(ring: &Ring) -> Option<Vec<u8>> {
    option(ring, "prefix").map(String::into_bytes).filter(|prefix| !prefix.is_empty())
}

fn option(ring: &Ring, wanted: &str) -> Option<String> {
    ring.options().iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.to_string())
}

fn tags(ring: &Ring, settings: &Settings, is_list: bool) -> Result<Tags> {
    let scheme = ring.scheme();
    let (braces, own) = (scheme.conventions().braces, option(ring, "hash_tag"));
    match (settings.hash_tag.as_deref(), braces) {
        (None, Braces::Undecided) if is_list && own.as_deref() == Some("") => Ok(Tags::Refused),
        (None, _) | (Some("{}"), Braces::Tag) => Ok(Tags::LeftToRing),
        (Some(_), Braces::Tag) => {
            Err(Error::invalid(format!("`hash_tag` can only be \"{{}}\" under {}", scheme.name())))
        }
        (Some(given), _) if given.is_empty() || own.is_some() => Ok(Tags::LeftToRing),
        (Some(given), _) => given.as_bytes().try_into().map(Tags::Between).map_err(|_| {
            Error::invalid(format!(
                "`hash_tag` cannot be {given:?}: it takes two bytes, such as \"{{}}\""
            ))
        }),
    }
}
