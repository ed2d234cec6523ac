//! The compressors. Expanding stops at a limit, whatever size the bytes claim.

use std::io::Read;

use fastlz_rs::{CompressState, CompressionLevel, DecompressError};
use zlib_rs::{DeflateConfig, Inflate, InflateFlush, Status};

use super::error::{Error, Result};
use super::memory;

/// No FastLZ or LZ4 block grows by more.
const MAX_BLOCK_RATIO: usize = 255;
/// More than zlib or FastLZ takes for its own tables.
const TABLES: usize = 512 << 10;
/// More than any takes to start: zlib's window, LZ4's table, or ruzstd's buffers for a small frame.
const STARTING: usize = 96 << 10;
/// More than ruzstd takes for one block, to compress it and to expand it.
const ZSTD_COMPRESSING: usize = 8 << 20;
const ZSTD_EXPANDING: usize = 2 << 20;
/// Up to this size, expanding takes little more than any call does.
const SMALL: usize = 16 << 10;

/// A method, with the framing that PHP's extensions put around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    Zlib,
    Lzf,
    Zstd,
    /// A check byte, the length and a block.
    Lz4,
    // These have the length in front.
    SizedZlib,
    SizedFastLz,
    SizedZstd,
}

impl Compression {
    pub fn expand(self, packed: &[u8], limit: usize) -> Result<Vec<u8>> {
        match self {
            Self::Lzf | Self::Lz4 if packed.is_empty() => Ok(Vec::new()),
            Self::Zlib => inflate(packed, limit),
            Self::Lzf => expand_lzf(packed, limit),
            Self::Zstd => expand_zstd(packed, limit),
            Self::Lz4 if packed.get(1..5).map(crc8) != Some(packed[0]) => Err(corrupt("LZ4")),
            Self::Lz4 => sized(&packed[1..], limit, |block, size| {
                expand_block("LZ4", block, size, |out| {
                    lz4_flex::block::decompress_into(block, out).ok()
                })
            }),
            Self::SizedZlib => sized(packed, limit, |stream, _| inflate(stream, limit)),
            Self::SizedZstd => sized(packed, limit, |frame, _| expand_zstd(frame, limit)),
            Self::SizedFastLz => sized(packed, limit, |block, size| {
                expand_block("FastLZ", block, size, |out| {
                    fastlz_rs::decompress_to_buf(block, out).ok()
                })
            }),
        }
    }

    pub fn compress(self, plain: &[u8]) -> Result<Vec<u8>> {
        let size = (plain.len() as u32).to_le_bytes();
        Ok(match self {
            Self::Lzf | Self::Lz4 if plain.is_empty() => Vec::new(),
            Self::Zlib => deflate(plain)?,
            Self::Lzf => compress_lzf(plain)?,
            Self::Zstd => compress_zstd(plain, size)?,
            Self::Lz4 => memory::joined(&[&[crc8(&size)], &size, &compress_lz4(plain)?])?,
            Self::SizedZlib => memory::joined(&[&size, &deflate(plain)?])?,
            Self::SizedFastLz | Self::SizedZstd => unreachable!("php-memcached is sent zlib"),
        })
    }
}

/// Expands one whole zlib stream to at most `limit` bytes.
pub fn inflate(stream: &[u8], limit: usize) -> Result<Vec<u8>> {
    let mut inflater = memory::with_room(STARTING, || Inflate::new(true, 15))?;
    let mut plain = Vec::new();
    loop {
        let (read, written) = (inflater.total_in() as usize, inflater.total_out() as usize);
        grow(&mut plain, stream, limit)?;
        let status =
            inflater.decompress(&stream[read..], &mut plain[written..], InflateFlush::NoFlush);
        let is_whole = status.map_err(|_| corrupt("zlib"))? == Status::StreamEnd;
        let written = inflater.total_out() as usize;
        require_within(written, limit)?;
        if is_whole && inflater.total_in() == stream.len() as u64 {
            plain.truncate(written);
            return Ok(plain);
        }
        if is_whole || written < plain.len() {
            return Err(Error::invalid("its zlib data is cut short, or was appended to"));
        }
    }
}

fn deflate(plain: &[u8]) -> Result<Vec<u8>> {
    // Speed matters more, until a value might not fit in one of memcached's items.
    let config = DeflateConfig::new(if plain.len() < 1_000_000 { 2 } else { 6 });
    let mut stream = zeroed(zlib_rs::compress_bound(plain.len()))?;
    let (len, status) = memory::with_room(TABLES, || {
        let (written, status) = zlib_rs::compress_slice(&mut stream, plain, config);
        (written.len(), status)
    })?;
    stream.truncate(len);
    if status.is_ok() { Ok(stream) } else { Err(Error::limit("zlib could not compress it")) }
}

/// A block of FastLZ's first level is LZF too.
fn compress_lzf(plain: &[u8]) -> Result<Vec<u8>> {
    // At worst, every 32 bytes take one more.
    let mut block = zeroed(plain.len() + plain.len() / 16 + 66)?;
    let len = memory::with_room(TABLES, || {
        CompressState::new_boxed().compress_to_buf(plain, &mut block, CompressionLevel::Level1)
    })?;
    block.truncate(len.map_err(Error::invalid)?);
    Ok(block)
}

fn compress_lz4(plain: &[u8]) -> Result<Vec<u8>> {
    let mut block = zeroed(lz4_flex::block::get_maximum_output_size(plain.len()))?;
    let len = memory::with_room(STARTING, || lz4_flex::block::compress_into(plain, &mut block))?;
    block.truncate(len.map_err(Error::invalid)?);
    Ok(block)
}

fn expand_lzf(block: &[u8], limit: usize) -> Result<Vec<u8>> {
    // FastLZ would take these bits for its level.
    if block[0] >> 5 != 0 {
        return Err(corrupt("LZF"));
    }
    let mut plain = Vec::new();
    loop {
        grow(&mut plain, block, limit)?;
        match fastlz_rs::decompress_to_buf(block, &mut plain) {
            Ok(len) => {
                plain.truncate(len);
                return require_within(len, limit).map(|()| plain);
            }
            Err(DecompressError::OutputTooSmall) => require_within(plain.len(), limit)?,
            Err(_) => return Err(corrupt("LZF")),
        }
    }
}

fn expand_zstd(mut frame: &[u8], limit: usize) -> Result<Vec<u8>> {
    memory::require(STARTING)?;
    let mut decoder =
        ruzstd::decoding::StreamingDecoder::new(&mut frame).map_err(|_| corrupt("zstd"))?;
    let stated = decoder.decoder.content_size();
    let size = stated.try_into().unwrap_or(usize::MAX);
    require_within(size, limit)?;
    let mut plain = memory::reserved(size)?;
    // ruzstd keeps up to all that it has expanded, in a buffer that doubles and is copied.
    let mut expanded = (&mut decoder).take(limit as u64 + 1);
    if !(1..=SMALL).contains(&size) {
        memory::require(ZSTD_EXPANDING + if size == 0 { 4 * limit } else { 3 * size })?;
    }
    expanded.read_to_end(&mut plain).map_err(|_| corrupt("zstd"))?;
    require_within(plain.len(), limit)?;
    let checksum = decoder.decoder.get_checksum_from_data();
    let is_intact = (checksum.is_none() || checksum == decoder.decoder.get_calculated_checksum())
        && (stated == 0 || stated == plain.len() as u64);
    if is_intact && frame.is_empty() { Ok(plain) } else { Err(corrupt("zstd")) }
}

fn compress_zstd(plain: &[u8], size: [u8; 4]) -> Result<Vec<u8>> {
    // A block that would grow is stored as it is, after three bytes.
    let mut frame = memory::reserved(plain.len() + plain.len() / 256 + 64)?;
    memory::with_room(ZSTD_COMPRESSING, || {
        ruzstd::encoding::compress(plain, &mut frame, ruzstd::encoding::CompressionLevel::Fastest);
    })?;
    // phpredis needs the frame to state its size, which ruzstd leaves out. After the magic number
    // come the descriptor, whose top bits announce four bytes of size, and the window.
    frame[4] |= 0x80;
    frame.splice(6..6, size);
    Ok(frame)
}

/// Expands what follows a length, and holds it to that length.
fn sized(
    packed: &[u8],
    limit: usize,
    expand: impl FnOnce(&[u8], usize) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    let misstated = || Error::invalid("it is cut short, or not of the size that it states");
    let (size, rest) = packed.split_first_chunk().ok_or_else(misstated)?;
    let size = u32::from_le_bytes(*size) as usize;
    require_within(size, limit)?;
    let plain = expand(rest, size)?;
    if plain.len() == size && size > 0 { Ok(plain) } else { Err(misstated()) }
}

fn expand_block(
    method: &str,
    block: &[u8],
    size: usize,
    expand: impl FnOnce(&mut [u8]) -> Option<usize>,
) -> Result<Vec<u8>> {
    let mut plain = zeroed(size.min(block.len().saturating_mul(MAX_BLOCK_RATIO)))?;
    if expand(&mut plain) == Some(size) { Ok(plain) } else { Err(corrupt(method)) }
}

/// Makes more room for output of an unknown size, up to one byte past the limit.
fn grow(plain: &mut Vec<u8>, packed: &[u8], limit: usize) -> Result<()> {
    let len = (2 * plain.len()).max(packed.len().saturating_mul(8)).max(256).min(limit + 1);
    plain.try_reserve_exact(len - plain.len())?;
    plain.resize(len, 0);
    Ok(())
}

fn zeroed(len: usize) -> Result<Vec<u8>> {
    memory::filled(0, len)
}

fn require_within(size: usize, limit: usize) -> Result<()> {
    if size <= limit {
        return Ok(());
    }
    Err(Error::limit(format_args!("it expands past max_size, {limit} bytes")))
}

fn corrupt(method: &str) -> Error {
    Error::invalid(format_args!("its {method} data is corrupt"))
}

/// The check that phpredis puts on an LZ4 block's length.
fn crc8(bytes: &[u8]) -> u8 {
    let shift = |crc: u8, _| if crc & 0x80 == 0 { crc << 1 } else { crc << 1 ^ 0x31 };
    bytes.iter().fold(0xFF, |crc, byte| (0..8).fold(crc ^ byte, shift))
}
