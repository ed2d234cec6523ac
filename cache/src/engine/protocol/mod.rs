//! Commands as bytes, and bytes as replies. Nothing here keeps any state.

pub(crate) mod binary;
pub(crate) mod login;
pub mod resp;
pub(crate) mod text;

/// No line of a reply is longer.
const LONGEST_LINE: usize = 8192;

/// Why the bytes so far are not a reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unread {
    /// They must grow to at least this length.
    Short(usize),
    /// No server answers so. Nothing more on the connection can be trusted.
    Garbage,
}

/// What the bytes start with, and how many it takes up.
pub type Parsed<T> = Result<(T, usize), Unread>;

/// A line without its CRLF.
#[inline]
pub(crate) fn line(bytes: &[u8]) -> Parsed<&[u8]> {
    match memchr::memchr(b'\n', &bytes[..bytes.len().min(LONGEST_LINE)]) {
        Some(end) => Ok((bytes[..end].strip_suffix(b"\r").ok_or(Unread::Garbage)?, end + 1)),
        None if bytes.len() < LONGEST_LINE => Err(Unread::Short(bytes.len() + 1)),
        None => Err(Unread::Garbage),
    }
}

/// So many bytes from `start`, and a CRLF.
#[inline]
pub(crate) fn block(bytes: &[u8], start: usize, length: usize) -> Parsed<&[u8]> {
    let end = start + length + 2;
    let whole = bytes.get(start..end).ok_or(Unread::Short(end))?;
    Ok((whole.strip_suffix(b"\r\n").ok_or(Unread::Garbage)?, end))
}

/// Decimal digits, and nothing else.
#[inline]
pub(crate) fn number(digits: &[u8]) -> Option<u64> {
    leading_number(digits).and_then(|(number, rest)| rest.is_empty().then_some(number))
}

/// The number that the bytes start with, and what follows it.
#[inline]
fn leading_number(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (mut number, mut rest) = (0u64, bytes);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        (number, rest) = (number.checked_mul(10)?.checked_add((digit - b'0').into())?, after);
    }
    (rest.len() < bytes.len()).then_some((number, rest))
}

fn push_number(out: &mut Vec<u8>, number: impl itoa::Integer) {
    out.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}
