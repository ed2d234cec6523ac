//! Reads bytes from the front, and says where they went wrong.

use super::error::{Error, Result};

pub struct Cursor<'a> {
    format: &'static str,
    len: usize,
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn new(format: &'static str, bytes: &'a [u8]) -> Self {
        Self { format, len: bytes.len(), rest: bytes }
    }

    #[cold]
    pub fn corrupt(&self, how: &str) -> Error {
        let (format, at) = (self.format, self.len - self.rest.len());
        Error::invalid(format_args!("its {format} data is corrupt at byte {at}: {how}"))
    }

    #[cold]
    pub fn cut_short(&self) -> Error {
        self.corrupt("it is cut short")
    }

    #[inline]
    pub fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        let (taken, rest) = self.rest.split_at_checked(count).ok_or_else(|| self.cut_short())?;
        self.rest = rest;
        Ok(taken)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let (taken, rest) = self.rest.split_first_chunk().ok_or_else(|| self.cut_short())?;
        self.rest = rest;
        Ok(*taken)
    }

    #[inline]
    pub fn byte(&mut self) -> Result<u8> {
        self.array().map(|[byte]| byte)
    }

    /// Steps over these bytes if they come next.
    #[inline]
    pub fn skip<const N: usize>(&mut self, bytes: &[u8; N]) -> bool {
        let Some(rest) = self.rest.strip_prefix(bytes) else { return false };
        self.rest = rest;
        true
    }

    #[inline]
    pub fn expect<const N: usize>(&mut self, bytes: &[u8; N]) -> Result<()> {
        if self.skip(bytes) { Ok(()) } else { Err(self.missing(bytes)) }
    }

    /// The bytes before the next `end`, which is stepped over too.
    #[inline]
    pub fn until(&mut self, end: u8) -> Result<&'a [u8]> {
        let count = self.rest.iter().position(|&byte| byte == end);
        let count = count.ok_or_else(|| self.missing(&[end]))?;
        Ok(&self.take(count + 1)?[..count])
    }

    #[inline]
    pub fn finish(&self) -> Result<()> {
        if self.rest.is_empty() { Ok(()) } else { Err(self.corrupt("it has bytes after its end")) }
    }

    #[cold]
    fn missing(&self, bytes: &[u8]) -> Error {
        match self.rest {
            [] => self.cut_short(),
            _ => self.corrupt(&format!("expected {}", String::from_utf8_lossy(bytes))),
        }
    }
}
