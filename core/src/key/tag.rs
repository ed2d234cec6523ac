//! Hash tags: only a part of the key is hashed, so that keys which share it share a node.

use std::fmt::Debug;

use super::{KeyRule, Space};
use crate::hash::BATCH;

/// The bytes between the first `open` and the next `close`, if there are any; else the whole key.
#[inline]
pub fn hash_tag(key: &[u8], [open, close]: [u8; 2]) -> &[u8] {
    let tag = || {
        let rest = &key[find(key, open)? + 1..];
        Some(&rest[..find(rest, close)?])
    };
    tag().filter(|tag| !tag.is_empty()).unwrap_or(key)
}

/// The first place of a byte, eight at a time. Keys are too short for a vector search to pay.
#[inline(always)]
pub(crate) fn find(key: &[u8], wanted: u8) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let Some(last) = key.last_chunk() else { return key.iter().position(|&byte| byte == wanted) };
    let within = |word: &[u8; 8], start: usize| {
        let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(wanted));
        let zeros = differences.wrapping_sub(ONES) & !differences & ONES << 7;
        (zeros != 0).then(|| start + zeros.trailing_zeros() as usize / 8)
    };
    let mut words = key.as_chunks().0.iter().enumerate();
    words
        .find_map(|(number, word)| within(word, 8 * number))
        .or_else(|| within(last, key.len() - 8))
}

/// The key up to the first `stop`, which is not empty, or else all of it.
#[inline(always)]
pub(crate) fn before<'k>(key: &'k [u8], stop: &[u8]) -> &'k [u8] {
    let mut start = 0;
    while let Some(at) = find(&key[start..], stop[0]).map(|at| start + at) {
        if key[at..].starts_with(stop) {
            return &key[..at];
        }
        start = at + 1;
    }
    key
}

/// A program's way to find the tag. Its `Debug` form tells it from the others.
pub(crate) trait TagRule: Debug + Send + Sync + 'static {
    /// The part of the key that is hashed.
    fn tag<'k>(&self, key: &'k [u8]) -> &'k [u8];
}

/// Redis Cluster's rule, [`hash_tag`], with any two brackets.
#[derive(Debug)]
pub(crate) struct Brackets(pub [u8; 2]);

impl TagRule for Brackets {
    #[inline]
    fn tag<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        hash_tag(key, self.0)
    }
}

/// Applies `rule` to the key's tag, or with no `tags` to the whole key.
pub(crate) struct Tagged<R, T = Brackets> {
    pub rule: R,
    pub tags: Option<T>,
}

impl<R: KeyRule, T: TagRule> Tagged<R, T> {
    /// Apart, so that a ring with no tags saves no registers for it.
    #[inline(never)]
    fn position_of_tag(&self, tags: &T, key: &[u8]) -> R::Position {
        self.rule.position(tags.tag(key))
    }
}

impl<R: KeyRule, T: TagRule> KeyRule for Tagged<R, T> {
    type Position = R::Position;

    #[inline(always)]
    fn position(&self, key: &[u8]) -> R::Position {
        match &self.tags {
            None => self.rule.position(key),
            Some(tags) => self.position_of_tag(tags, key),
        }
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [R::Position; BATCH]) {
        let Some(tags) = &self.tags else { return self.rule.positions(keys, out) };
        let mut parts: [&[u8]; BATCH] = [b""; BATCH];
        for (part, key) in parts.iter_mut().zip(keys) {
            *part = tags.tag(key);
        }
        self.rule.positions(&parts[..keys.len()], out);
    }

    fn space(&self) -> Space {
        self.tags.iter().fold(self.rule.space(), Space::altered)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finding_by_words_equals_finding_by_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let key: Vec<u8> = (0..rng.usize(..40)).map(|_| rng.u8(120..136)).collect();
            let wanted = rng.u8(120..136);
            assert_eq!(find(&key, wanted), key.iter().position(|&byte| byte == wanted));
        }
    }
}
