//! A prefix that is hashed with keys of any length, and in which a hash tag can begin or end.

use std::fmt::Debug;

use super::{KeyRule, Space, find};
use crate::hash::BATCH;

/// A text in two pieces, so that joining them takes no allocation.
#[derive(Clone, Copy)]
pub(crate) struct Joined<'a>(pub &'a [u8], pub &'a [u8]);

impl Joined<'_> {
    pub fn len(self) -> usize {
        self.0.len() + self.1.len()
    }

    /// The texts before and after the first such byte.
    #[inline(always)]
    pub fn split_once(self, byte: u8) -> Option<(Self, Self)> {
        Some(self.around(find(self.0, byte).or_else(|| Some(self.0.len() + find(self.1, byte)?))?))
    }

    /// The texts before and after the last such byte.
    pub fn rsplit_once(self, byte: u8) -> Option<(Self, Self)> {
        let from_end = self.0.iter().chain(self.1).rev().position(|&each| each == byte)?;
        Some(self.around(self.len() - 1 - from_end))
    }

    #[inline(always)]
    fn around(self, at: usize) -> (Self, Self) {
        let Self(head, tail) = self;
        match at.checked_sub(head.len()) {
            None => (Self(b"", &head[..at]), Self(&head[at + 1..], tail)),
            Some(at) => (Self(head, &tail[..at]), Self(b"", &tail[at + 1..])),
        }
    }
}

/// What a program does with a prefixed key. Its `Debug` form names its way to find the tag.
pub(crate) trait PrefixRule: Debug + Send + Sync + 'static {
    type Hash: KeyRule;

    fn hash(&self) -> &Self::Hash;
    fn tag(text: Joined) -> Option<Joined>;

    /// What the hash would give the two pieces as one.
    fn position_of_joined(&self, text: Joined) -> PositionOf<Self>;
}

type PositionOf<R> = <<R as PrefixRule>::Hash as KeyRule>::Position;

pub(crate) struct Prefixed<R> {
    pub rule: R,
    pub prefix: String,
}

impl<R: PrefixRule> Prefixed<R> {
    #[inline(always)]
    fn hashed<'a>(&'a self, key: &'a [u8]) -> Joined<'a> {
        let whole = Joined(self.prefix.as_bytes(), key);
        R::tag(whole).unwrap_or(whole)
    }

    /// Copies the texts side by side, for the hash's lanes. Those that do not fit go one by one.
    fn positions_by_joining(&self, keys: &[&[u8]], out: &mut [PositionOf<R>; BATCH]) {
        let (mut buffer, mut texts) = ([0; 64 * BATCH], [None; BATCH]);
        let mut free = &mut buffer[..];
        for (text, key) in texts.iter_mut().zip(keys) {
            let hashed @ Joined(head, tail) = self.hashed(key);
            if let Some(room) = free.split_off_mut(..hashed.len()) {
                room[..head.len()].copy_from_slice(head);
                room[head.len()..].copy_from_slice(tail);
                *text = Some(&*room);
            }
        }
        self.rule.hash().positions(&texts.map(Option::unwrap_or_default)[..keys.len()], out);
        for ((out, key), _) in
            out.iter_mut().zip(keys).zip(texts).filter(|(_, text)| text.is_none())
        {
            *out = self.position(key);
        }
    }
}

impl<R: PrefixRule> KeyRule for Prefixed<R> {
    type Position = PositionOf<R>;

    #[inline(always)]
    fn position(&self, key: &[u8]) -> PositionOf<R> {
        match self.hashed(key) {
            Joined([], text) => self.rule.hash().position(text),
            text => self.rule.position_of_joined(text),
        }
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [PositionOf<R>; BATCH]) {
        if !self.prefix.is_empty() {
            return self.positions_by_joining(keys, out);
        }
        let mut texts: [&[u8]; BATCH] = [b""; BATCH];
        for (text, &key) in texts.iter_mut().zip(keys) {
            *text = R::tag(Joined(b"", key)).map_or(key, |tag| tag.1);
        }
        self.rule.hash().positions(&texts[..keys.len()], out);
    }

    fn space(&self) -> Space {
        self.rule.hash().space().altered((&self.rule, &self.prefix))
    }
}
