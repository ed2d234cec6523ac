//! FastLZ blocks, byte for byte as php-memcached writes them.
//!
//! It carries FastLZ 0.1. Later releases, and the crates that follow them, keep the format but
//! choose other matches.

/// From this many bytes on, a block is of the second level, whose matches reach further back.
const SECOND_LEVEL_FROM: usize = 65536;
/// The distances up to this one fit in an instruction's own 13 bits.
const NEAR: usize = 8191;
const FAR: usize = NEAR + 65533;
const LONGEST_LITERALS: usize = 32;
/// No match starts in so many bytes at the end.
const TAIL: usize = 12;
const SLOTS: usize = 1 << 13;

/// The block for these bytes.
pub fn compress(plain: &[u8]) -> Vec<u8> {
    let is_second_level = plain.len() >= SECOND_LEVEL_FROM;
    let mut block = Vec::with_capacity(plain.len() / 2);
    let mut last_seen = vec![0u32; SLOTS];
    let (mut unwritten, mut at) = (0, 2);
    while at + TAIL < plain.len() {
        let is_run = is_second_level && plain[at..at + 3] == [plain[at - 1]; 3];
        let earlier = match is_run {
            true => at - 1,
            false => std::mem::replace(&mut last_seen[slot(plain, at)], at as u32) as usize,
        };
        let Some(length) = match_length(plain, earlier, at, is_second_level) else {
            at += 1;
            continue;
        };
        write_literals(&mut block, &plain[unwritten..at]);
        write_match(&mut block, at - earlier - 1, length, is_second_level);
        at += length;
        unwritten = at;
        if at + TAIL < plain.len() {
            (at - 2..at).for_each(|covered| last_seen[slot(plain, covered)] = covered as u32);
        }
    }
    write_literals(&mut block, &plain[unwritten..]);
    if is_second_level {
        block[0] |= 1 << 5;
    }
    block
}

/// Expands a block, and gives its size. None if it is corrupt or does not fit.
pub fn expand(block: &[u8], plain: &mut [u8]) -> Option<usize> {
    fastlz_rs::decompress_to_buf(block, plain).ok()
}

#[inline]
fn slot(plain: &[u8], at: usize) -> usize {
    let pair = |at: usize| usize::from(u16::from_le_bytes([plain[at], plain[at + 1]]));
    (pair(at) ^ pair(at + 1) ^ pair(at) >> 3) % SLOTS
}

/// How many bytes at `at` repeat those at `earlier`, if they are worth an instruction.
#[inline]
fn match_length(plain: &[u8], earlier: usize, at: usize, is_second_level: bool) -> Option<usize> {
    let distance = at - earlier;
    let least = if is_second_level && distance >= NEAR { 5 } else { 3 };
    let reach = if is_second_level { FAR } else { NEAR };
    if distance > reach || plain[at..at + 3] != plain[earlier..earlier + 3] {
        return None;
    }
    // A match leaves out the last three bytes, unless they are among the first that are compared.
    let end = (plain.len() - 3).max(at + least + 7);
    let pairs = plain[at..end].iter().zip(&plain[earlier..]);
    Some(pairs.take_while(|(new, old)| new == old).count()).filter(|&length| length >= least)
}

fn write_literals(block: &mut Vec<u8>, literals: &[u8]) {
    for chunk in literals.chunks(LONGEST_LITERALS) {
        block.push(chunk.len() as u8 - 1);
        block.extend_from_slice(chunk);
    }
}

/// `gap` is how many bytes lie between the earlier copy's start and the match's.
fn write_match(block: &mut Vec<u8>, gap: usize, length: usize, is_second_level: bool) {
    let [high, low] = (gap.min(NEAR) as u16).to_be_bytes();
    let mut count = length - 2;
    // The first level has one byte for the length, so a long match is several.
    while !is_second_level && count > 262 {
        block.extend([7 << 5 | high, 253, low]);
        count -= 262;
    }
    block.push((count.min(7) as u8) << 5 | high);
    if let Some(mut rest) = count.checked_sub(7) {
        while is_second_level && rest >= 255 {
            block.push(255);
            rest -= 255;
        }
        block.push(rest as u8);
    }
    block.push(low);
    if gap >= NEAR {
        block.extend(((gap - NEAR) as u16).to_be_bytes());
    }
}
