//! What programs do around a hash: rewrite the key, refuse it, or mix the number.

use std::fmt::Debug;

use super::{KeyRule, Space};
use crate::hash::BATCH;
use crate::simd::Backend;

/// The empty key has no node.
pub(crate) struct NonEmpty<R>(pub R);

impl<R: KeyRule> KeyRule for NonEmpty<R> {
    type Position = R::Position;

    #[inline(always)]
    fn position(&self, key: &[u8]) -> R::Position {
        self.0.position(key)
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [R::Position; BATCH]) {
        self.0.positions(keys, out);
    }

    #[inline]
    fn accepts(&self, key: &[u8]) -> bool {
        !key.is_empty()
    }

    fn space(&self) -> Space {
        self.0.space()
    }
}

/// Passes the position that `rule` gives through `mix`.
pub(crate) struct Mixed<R, F> {
    pub rule: R,
    pub mix: F,
    /// Tells this mix from others of the same rule.
    pub name: &'static str,
    /// The highest position that it gives.
    pub last: u128,
}

impl<R, F> KeyRule for Mixed<R, F>
where
    R: KeyRule,
    F: Fn(R::Position) -> R::Position + Send + Sync + 'static,
{
    type Position = R::Position;

    #[inline(always)]
    fn position(&self, key: &[u8]) -> R::Position {
        (self.mix)(self.rule.position(key))
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [R::Position; BATCH]) {
        self.rule.positions(keys, out);
        Backend::current().run(
            #[inline(always)]
            || {
                for position in &mut out[..keys.len()] {
                    *position = (self.mix)(*position);
                }
            },
        );
    }

    #[inline]
    fn accepts(&self, key: &[u8]) -> bool {
        self.rule.accepts(key)
    }

    fn space(&self) -> Space {
        Space { last: self.last, ..self.rule.space().altered(self.name) }
    }
}

/// Room for memcached's longest key, and a number after it.
pub(crate) type RewriteBuffer = [u8; 272];

/// A change to keys that leaves them short. Its `Debug` form tells it from the others.
pub(crate) trait Rewrite: Debug + Send + Sync + 'static {
    /// The text that is hashed: the key, or a part of `buffer`. With none, the position is 0.
    fn apply<'a>(&self, key: &'a [u8], buffer: &'a mut RewriteBuffer) -> Option<&'a [u8]>;
}

/// Applies `rule` to the rewritten key, or with no `rewrite` to the key as it is.
pub(crate) struct Rewritten<R, W> {
    pub rule: R,
    pub rewrite: Option<W>,
}

impl<R: KeyRule, W: Rewrite> Rewritten<R, W> {
    #[inline(never)]
    fn rewritten_position(&self, rewrite: &W, key: &[u8]) -> R::Position {
        rewrite.apply(key, &mut [0; _]).map(|text| self.rule.position(text)).unwrap_or_default()
    }

    #[inline(never)]
    fn rewritten_positions(&self, rewrite: &W, keys: &[&[u8]], out: &mut [R::Position]) {
        const AT_ONCE: usize = BATCH / 2;
        let (mut buffers, mut positions) = ([[0; _]; AT_ONCE], [R::Position::default(); BATCH]);
        for (keys, out) in keys.chunks(AT_ONCE).zip(out.chunks_mut(AT_ONCE)) {
            let (mut texts, mut hashed) = ([keys[0]; AT_ONCE], [false; AT_ONCE]);
            for (place, (key, buffer)) in keys.iter().zip(&mut buffers).enumerate() {
                if let Some(text) = rewrite.apply(key, buffer) {
                    (texts[place], hashed[place]) = (text, true);
                }
            }
            self.rule.positions(&texts[..keys.len()], &mut positions);
            for ((out, position), hashed) in out.iter_mut().zip(positions).zip(hashed) {
                *out = if hashed { position } else { R::Position::default() };
            }
        }
    }
}

impl<R: KeyRule, W: Rewrite> KeyRule for Rewritten<R, W> {
    type Position = R::Position;

    #[inline(always)]
    fn position(&self, key: &[u8]) -> R::Position {
        match &self.rewrite {
            None => self.rule.position(key),
            Some(rewrite) => self.rewritten_position(rewrite, key),
        }
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [R::Position; BATCH]) {
        match &self.rewrite {
            None => self.rule.positions(keys, out),
            Some(rewrite) => self.rewritten_positions(rewrite, keys, out),
        }
    }

    fn space(&self) -> Space {
        self.rewrite.iter().fold(self.rule.space(), Space::altered)
    }
}
