//! The keys that `serialize()`'s reader has met, by their whole text, such as `s:4:"name";`.
//!
//! Rows repeat their keys, and one that is known is taken with no parsing.

use crate::values::tape::{Kind, Token, mark};

const SLOTS: usize = 128;
/// A shorter value does not repay the table.
const LEAST_BYTES: usize = 2048;
const WIDTH: usize = 32;

type Words = [u64; WIDTH / 8];

#[derive(Clone, Copy)]
struct Known {
    text: Words,
    /// Ones over the bytes that count.
    mask: Words,
    len: usize,
    key: Token,
}

/// No text is the same as its own.
const VACANT: Known = Known { text: [1; _], mask: [0; _], len: 0, key: Token::NULL };

pub struct KnownKeys(Vec<Known>);

impl KnownKeys {
    pub fn new(source: &[u8]) -> Self {
        Self(if source.len() >= LEAST_BYTES { vec![VACANT; SLOTS] } else { Vec::new() })
    }

    /// The key that `rest` starts with, and the length of its text.
    #[inline(always)]
    pub fn get(&self, rest: &[u8]) -> Option<(&Token, usize)> {
        let text = words(rest.first_chunk()?);
        let known = self.0.get(slot(text))?;
        let differences =
            (0..text.len()).fold(0, |bits, at| bits | (text[at] & known.mask[at] ^ known.text[at]));
        (differences == 0).then_some((&known.key, known.len))
    }

    /// Takes note of a key whose text is the first `len` bytes of `rest`, once it has been repeated.
    #[inline]
    pub fn add(&mut self, rest: &[u8], len: usize, key: Token, name: &[u8]) {
        // What an integer's digits are depends on whether an array or an object has them.
        let is_name = key.kind == Kind::String
            && !key.is(mark::BINARY)
            && !matches!(name, [] | [b'-' | b'0'..=b'9', ..]);
        if is_name
            && key.number() != 0
            && len <= WIDTH
            && let Some(text) = rest.first_chunk().map(words)
            && let Some(known @ Known { len: 0, .. }) = self.0.get_mut(slot(text))
        {
            let mask = words(&std::array::from_fn(|at| if at < len { 0xFF } else { 0 }));
            *known = Known { text: std::array::from_fn(|at| text[at] & mask[at]), mask, len, key };
        }
    }
}

#[inline(always)]
fn words(bytes: &[u8; WIDTH]) -> Words {
    std::array::from_fn(|at| u64::from_le_bytes(bytes.as_chunks().0[at]))
}

/// By the first eight bytes, which the text of any name has.
#[inline(always)]
fn slot(text: Words) -> usize {
    (text[0].wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOTS.ilog2())) as usize
}
