//! Hashes that no maintained crate has as the programs compute them. None depends on the CPU
//! that we run on.

use std::num::Wrapping as W;

use super::Char;
use crate::simd::One;

/// Paul Hsieh's SuperFastHash, started at 0 instead of the length.
pub(super) fn hsieh(key: &[u8], char: Char) -> u32 {
    let half = |low, high| W(u32::from(u16::from_le_bytes([low, high])));
    let stir = |x: W<u32>, left: usize, extra: u32, right: usize| {
        let y = x ^ x << left ^ W(extra);
        y + (y >> right)
    };
    let (words, tail) = key.as_chunks();
    let hash = words
        .iter()
        .fold(W(0), |hash, &[a, b, c, d]| stir(hash + half(a, b), 16, half(c, d).0 << 11, 11));
    let hash = match *tail {
        [a, b, c] => stir(hash + half(a, b), 16, char.widen(One(c.into()), 0).0 << 18, 11),
        [a, b] => stir(hash + half(a, b), 11, 0, 17),
        [a] => stir(hash + half(a, 0), 10, 0, 1),
        _ => hash,
    };
    stir(stir(stir(hash, 3, 0, 5), 4, 0, 17), 25, 0, 6).0
}

/// Bob Jenkins' `hashlittle`, with the initial value 13.
pub(super) fn lookup3(key: &[u8]) -> u32 {
    let mut state = [W(0xdead_beef) + W(key.len() as u32) + W(13); 3];
    let mut blocks = key.chunks(12).peekable();
    while let Some(block) = blocks.next() {
        let mut padded = [0; 12];
        padded[..block.len()].copy_from_slice(block);
        for (word, bytes) in state.iter_mut().zip(padded.as_chunks().0) {
            *word += u32::from_le_bytes(*bytes);
        }
        if blocks.peek().is_some() {
            for (step, bits) in [4, 6, 8, 16, 19, 4].into_iter().enumerate() {
                let (x, y, z) = (step % 3, (step + 1) % 3, (step + 2) % 3);
                state[x] = (state[x] - state[z]) ^ W(state[z].0.rotate_left(bits));
                state[z] += state[y];
            }
        } else {
            for (step, bits) in [14, 11, 25, 16, 4, 14, 24].into_iter().enumerate() {
                let (x, y) = ((step + 2) % 3, (step + 1) % 3);
                state[x] = (state[x] ^ state[y]) - W(state[y].0.rotate_left(bits));
            }
        }
    }
    state[2].0
}

pub(super) fn wt6(key: &[u8]) -> u32 {
    let (mut x, mut y, mut x_bits, mut y_bits) = (0xa53c_965a_u32, 0x5ca6_953a_u32, 6, 18);
    for byte in key.iter().map(|&byte| u32::from(byte)) {
        (x, y) = ((!y.wrapping_add(byte)).rotate_left(x_bits), (!(x ^ byte)).rotate_left(y_bits));
        let counts = x >> 16 ^ y;
        (x_bits, y_bits) = (counts & 31, counts >> 11 & 31);
    }
    x ^ y
}

/// Bob Jenkins' six-step integer hash, and HAProxy's multiplication after it.
#[inline]
pub(crate) fn mix_haproxy(value: u32) -> u32 {
    let x = W(value) * W(4097) + W(0x7ed5_5d16);
    let x = x ^ x >> 19 ^ W(0xc761_c23c);
    let x = x * W(33) + W(0x1656_67b1);
    let x = (x + W(0xd3a2_646c)) ^ x << 9;
    let x = x * W(9) + W(0xfd70_46c5);
    let x = x ^ x >> 16 ^ W(0xb55a_4f09);
    (x * W(0xc000_0001)).0
}

/// The first half of MurmurHash3 x64_128, with the bytes of the tail signed.
pub(crate) fn cassandra_token(key: &[u8]) -> i64 {
    const A: W<u64> = W(0x87c3_7b91_1142_53d5);
    const B: W<u64> = W(0x4cf5_ad43_2745_937f);
    let rotate = |x: W<u64>, bits| W(x.0.rotate_left(bits));
    let low = |word: u64| rotate(W(word) * A, 31) * B;
    let high = |word: u64| rotate(W(word) * B, 33) * A;
    let finish = |z: W<u64>| {
        let z = (z ^ z >> 33) * W(0xff51_afd7_ed55_8ccd);
        let z = (z ^ z >> 33) * W(0xc4ce_b9fe_1a85_ec53);
        z ^ z >> 33
    };

    let (blocks, tail) = key.as_chunks();
    let (mut u, mut v) = (W(0), W(0));
    for block in blocks.iter().map(|&block| u128::from_le_bytes(block)) {
        u = (rotate(u ^ low(block as u64), 27) + v) * W(5) + W(0x52dc_e729);
        v = (rotate(v ^ high((block >> 64) as u64), 31) + u) * W(5) + W(0x3849_5ab5);
    }
    let mut words = [0; 2];
    for (position, &byte) in tail.iter().enumerate() {
        words[position / 8] ^= (byte as i8 as u64) << (position % 8 * 8);
    }
    u ^= low(words[0]) ^ W(key.len() as u64);
    v ^= high(words[1]) ^ W(key.len() as u64);
    u += v;
    v += u;
    match (finish(u) + finish(v)).0 as i64 {
        i64::MIN => i64::MAX,
        token => token,
    }
}
