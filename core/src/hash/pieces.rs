//! A text in several pieces, for hashes that read it by words. Joining them would allocate.

#[derive(Clone, Copy)]
pub(crate) struct Pieces<'a, const N: usize>(pub [&'a [u8]; N]);

impl<const N: usize> Pieces<'_, N> {
    #[inline(always)]
    pub fn len(self) -> usize {
        self.0.iter().map(|piece| piece.len()).sum()
    }

    /// The eight bytes from `offset`, little-endian. Past its end the text reads as zeros.
    #[inline(always)]
    pub fn word(self, offset: usize) -> u64 {
        let (mut word, mut start) = (0, 0);
        for piece in self.0 {
            if start <= offset {
                word |= padded_word(piece, offset - start);
            } else if start - offset < 8 {
                word |= padded_word(piece, 0) << (8 * (start - offset));
            }
            start += piece.len();
        }
        word
    }
}

#[inline(always)]
fn padded_word(text: &[u8], offset: usize) -> u64 {
    let rest = text.get(offset..).unwrap_or_default();
    match (rest.first_chunk(), text.last_chunk()) {
        (Some(&whole), _) => u64::from_le_bytes(whole),
        (None, Some(&last)) => u64::from_le_bytes(last).unbounded_shr(64 - 8 * rest.len() as u32),
        (None, None) => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}
