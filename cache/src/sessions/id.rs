//! A session's id: which ones PHP takes, and new ones.

use anyring_core::Result;
use percent_encoding::percent_decode;

use super::ini::Ini;

/// `session_start` drops an id that has one of these, whatever the handler.
const REFUSED: &[u8] = b"\r\n\t <>'\"\\";
/// The start of PHP's alphabet. The rest has a comma, which a cookie must escape.
const DIGITS: &[u8; 32] = b"0123456789abcdefghijklmnopqrstuv";
const LEAST_BITS: u32 = 128;
/// The most that PHP allows `session.sid_length` to be.
const LONGEST: u32 = 256;

pub fn is_allowed(id: &[u8]) -> bool {
    !id.is_empty() && !id.iter().any(|byte| REFUSED.contains(byte))
}

/// The id that PHP reads from a cookie with this value.
pub fn unescaped(cookie: &[u8]) -> Vec<u8> {
    percent_decode(cookie).collect()
}

/// What the site's new ids look like.
#[derive(Clone, Copy)]
pub struct IdShape {
    bits_per_digit: u32,
    length: u32,
}

impl IdShape {
    pub fn new(ini: &Ini) -> Result<Self> {
        let bits_per_digit = ini.positive("session.sid_bits_per_character", 4)?.clamp(4, 5);
        let length = ini.positive("session.sid_length", 32)?;
        let length = length.clamp(LEAST_BITS.div_ceil(bits_per_digit), LONGEST);
        Ok(Self { bits_per_digit, length })
    }

    /// A new id, from the system's random source.
    pub fn draw(self) -> std::result::Result<Vec<u8>, getrandom::Error> {
        let mut random = vec![0; self.length as usize];
        getrandom::fill(&mut random)?;
        let digits = &DIGITS[..1 << self.bits_per_digit];
        Ok(random.iter().map(|&byte| digits[usize::from(byte) % digits.len()]).collect())
    }
}
