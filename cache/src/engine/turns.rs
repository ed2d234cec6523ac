//! Keeps the calls on one key in order, where their connection does not.
//!
//! A call that cannot simply queue behind the earlier ones *holds* its keys. A later write waits
//! for every earlier holder of its key, and a later read for the earlier writers.

use std::collections::BTreeMap;

use super::CallId;

/// A key's hash, and the number of a call among all that were made.
type Hold = (u64, u64);

/// Stands for all keys at once. Every holder reads it, and a flush writes it.
const EVERY_KEY: u64 = 0;

/// What one call needs its turn for.
#[derive(Default)]
pub(super) struct Claim {
    sequence: u64,
    /// Each key's hash, and whether the call writes it.
    keys: Vec<(u64, bool)>,
}

impl Claim {
    pub fn on_keys<'k>(sequence: u64, keys: impl Iterator<Item = &'k [u8]>, writes: bool) -> Self {
        let keys = keys.map(|key| (xxhash_rust::xxh3::xxh3_64(key) | 1, writes));
        Self { sequence, keys: keys.chain([(EVERY_KEY, false)]).collect() }
    }

    pub fn on_every_key(sequence: u64) -> Self {
        Self { sequence, keys: vec![(EVERY_KEY, true)] }
    }
}

#[derive(Default)]
pub(super) struct Turns {
    holds: BTreeMap<Hold, (CallId, bool)>,
    writes: BTreeMap<Hold, CallId>,
    holders: usize,
}

impl Turns {
    pub fn is_empty(&self) -> bool {
        self.holders == 0
    }

    pub fn hold(&mut self, call: CallId, claim: &Claim) {
        self.holders += 1;
        for &(key, writes) in &claim.keys {
            self.holds.insert((key, claim.sequence), (call, writes));
            if writes {
                self.writes.insert((key, claim.sequence), call);
            }
        }
    }

    /// Whether a holder must wait.
    pub fn must_wait(&self, claim: &Claim) -> bool {
        self.holders > 1
            && claim.keys.iter().any(|&(key, writes)| {
                let earlier = (key, 0)..(key, claim.sequence);
                match writes {
                    true => self.holds.range(earlier).next().is_some(),
                    false => self.writes.range(earlier).next().is_some(),
                }
            })
    }

    /// Gives the calls whose turn may have come, in the order in which they were made.
    pub fn release(&mut self, claim: &Claim) -> impl Iterator<Item = CallId> + use<> {
        self.holders -= 1;
        let mut woken = BTreeMap::new();
        for &(key, wrote) in &claim.keys {
            self.holds.remove(&(key, claim.sequence));
            self.writes.remove(&(key, claim.sequence));
            let later = self.holds.range((key, claim.sequence)..=(key, u64::MAX));
            for (&(_, sequence), &(call, writes)) in later {
                if wrote || writes {
                    woken.insert(sequence, call);
                }
                // The rest still wait for this one, or never waited for us.
                if writes || !wrote {
                    break;
                }
            }
        }
        woken.into_values()
    }
}
