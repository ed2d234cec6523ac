//! How the extension hashes a key: behind the prefix, with `_` for each space or control byte,
//! cut to 250 bytes, and for a further draw followed by a hyphen and the draw's number.

use crate::hash::crc::{ByteMap, Crc32};
use crate::hash::lanes::{Kernel, KeyLanes, hash_batch};
use crate::key::{Rewrite, RewriteBuffer, Rewritten};
use crate::scheme::prelude::*;
use crate::simd::{Backend, Vector};

const LONGEST_KEY: usize = 250;

fn mended(byte: u8) -> u8 {
    if byte <= b' ' { b'_' } else { byte }
}

/// [`mended`] on the four bytes of each lane.
struct Mended;

impl ByteMap for Mended {
    #[inline(always)]
    fn apply<V: Vector>(word: V) -> V {
        // The sum's top bit is set from 0x21 up, and cannot carry into the next byte.
        let blanks = ((((word & 0x7f7f_7f7f) + 0x5f5f_5f5f) | word) & 0x8080_8080) ^ 0x8080_8080;
        word ^ (word ^ u32::from_ne_bytes([b'_'; 4])) & (blanks - (blanks >> 7))
    }
}

/// Whether any byte is a space or below.
#[inline]
fn has_blanks(key: &[u8]) -> bool {
    has_blanks_in_chunks::<16>(key)
        .or_else(|| has_blanks_in_chunks::<8>(key))
        .unwrap_or_else(|| key.iter().any(|&byte| byte <= b' '))
}

/// The same for a key of `N` bytes or more, in a form that the compiler does in vectors.
#[inline(always)]
fn has_blanks_in_chunks<const N: usize>(key: &[u8]) -> Option<bool> {
    let mut lowest: [u8; N] = *key.last_chunk()?;
    for chunk in key.as_chunks::<N>().0 {
        for at in 0..N {
            lowest[at] = lowest[at].min(chunk[at]);
        }
    }
    Some(lowest.iter().fold(false, |found, &byte| found | (byte <= b' ')))
}

#[derive(Debug)]
struct Spelling {
    /// Mended and cut already.
    prefix: Vec<u8>,
    /// A session's first copy is draw 0.
    first_draw: Option<u32>,
}

impl Spelling {
    #[inline]
    fn leaves_alone(&self, key: &[u8], draw: Option<u32>) -> bool {
        draw.is_none() && self.prefix.is_empty() && key.len() <= LONGEST_KEY && !has_blanks(key)
    }

    fn spell<'a>(&self, key: &[u8], draw: Option<u32>, buffer: &'a mut RewriteBuffer) -> &'a [u8] {
        let mut len = (self.prefix.len() + key.len()).min(LONGEST_KEY);
        let (prefix, rest) = buffer[..len].split_at_mut(self.prefix.len());
        prefix.copy_from_slice(&self.prefix);
        rest.iter_mut().zip(key).for_each(|(out, &byte)| *out = mended(byte));
        if let Some(draw) = draw {
            for &byte in b"-".iter().chain(itoa::Buffer::new().format(draw).as_bytes()) {
                (buffer[len], len) = (byte, len + 1);
            }
        }
        &buffer[..len]
    }
}

impl Rewrite for Spelling {
    #[inline]
    fn apply<'a>(&self, key: &'a [u8], buffer: &'a mut RewriteBuffer) -> Option<&'a [u8]> {
        Some(if self.leaves_alone(key, self.first_draw) {
            key
        } else {
            self.spell(key, self.first_draw, buffer)
        })
    }
}

pub(super) struct PhpKey {
    rule: Rewritten<Hash32, Spelling>,
    /// Whether only bits 16 to 30 of the hash count, as under the standard strategy.
    fifteen_bits: bool,
}

impl PhpKey {
    pub fn new(hash: Hash32, prefix: &str, session: bool, fifteen_bits: bool) -> Self {
        let prefix = prefix.bytes().take(LONGEST_KEY).map(mended).collect();
        let spelling = Spelling { prefix, first_draw: session.then_some(0) };
        Self { rule: Rewritten { rule: hash, rewrite: Some(spelling) }, fifteen_bits }
    }

    #[inline(always)]
    fn cut(&self, hash: u32) -> u32 {
        if self.fifteen_bits { hash >> 16 & 0x7fff } else { hash }
    }

    #[inline(never)]
    pub fn position_of_draw(&self, key: &[u8], draw: Option<u32>) -> u32 {
        let buffer = &mut [0; _];
        self.cut(self.rule.rule.hash(
            self.rule.rewrite.as_ref().map_or(key, |spelling| spelling.spell(key, draw, buffer)),
        ))
    }
}

impl KeyRule for PhpKey {
    type Position = u32;

    #[inline(always)]
    fn position(&self, key: &[u8]) -> u32 {
        match &self.rule.rewrite {
            Some(spelling) if !spelling.leaves_alone(key, spelling.first_draw) => {
                self.position_of_draw(key, spelling.first_draw)
            }
            _ => self.cut(self.rule.rule.hash(key)),
        }
    }

    fn positions(&self, keys: &[&[u8]], out: &mut [u32; BATCH]) {
        match &self.rule.rewrite {
            Some(spelling) if self.rule.rule == Hash32::Crc32 && spelling.first_draw.is_none() => {
                hash_batch(
                    &MendedCrc(spelling),
                    Backend::current(),
                    keys,
                    std::array::from_mut(out),
                );
            }
            _ => self.rule.positions(keys, out),
        }
        out.iter_mut().for_each(|hash| *hash = self.cut(*hash));
    }

    fn space(&self) -> Space {
        Space { last: self.cut(u32::MAX).into(), ..self.rule.space() }
    }
}

/// The default settings, under which keys are mended in their lanes and never copied.
struct MendedCrc<'a>(&'a Spelling);

impl Kernel<1> for MendedCrc<'_> {
    fn one(&self, key: &[u8]) -> [u32; 1] {
        if self.0.leaves_alone(key, None) {
            Crc32.one(key)
        } else {
            Crc32.one(self.0.spell(key, None, &mut [0; _]))
        }
    }

    #[inline(always)]
    fn lanes<V: Vector>(&self, keys: &KeyLanes<V>) -> [V; 1] {
        [Crc32::resume_lanes::<Mended, V>(Crc32::resume(0, &self.0.prefix), keys)]
    }

    #[inline(always)]
    fn each(&self, backend: Backend, keys: &[&[u8]], visit: impl FnMut(usize, [u32; 1])) {
        let (crc, uncut) = (Crc32::resume(0, &self.0.prefix), LONGEST_KEY - self.0.prefix.len());
        Crc32::resume_each::<Mended>(backend, crc, keys, uncut, |key| self.one(key), visit);
    }

    #[inline(always)]
    fn suits<V: Vector>(&self, longest: usize) -> bool {
        self.0.prefix.len() + longest <= LONGEST_KEY && Crc32.suits::<V>(longest)
    }
}
