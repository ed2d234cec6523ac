//! The 32-bit hashes that programs let their users choose between.

use sha2::{Digest, Sha256};

use super::{KeyHash, Space, bent, hash_each, md5};
use crate::simd::Backend;

pub(crate) static XMODEM: crc::Crc<u16, crc::Table<16>> =
    crc::Crc::<u16, crc::Table<16>>::new(&crc::CRC_16_XMODEM);

/// A 32-bit hash of a key's bytes, taken as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hash32 {
    /// The digest's first four bytes, little-endian.
    Md5,
    /// The digest's last four bytes, little-endian.
    Sha256,
    Crc32,
    /// Bits 16 to 30 of CRC-32.
    Crc15,
    /// CRC-16/XMODEM in a register that is never cut to 16 bits.
    Crc16Uncut,
    Fnv1,
    Fnv1a,
    /// The low half of the 64-bit function.
    Fnv1Wide,
    Fnv1aWide,
    OneAtATime,
    Murmur2,
    Murmur3,
    Hsieh,
    Lookup3,
    Sdbm,
    Djb2,
    Wt6,
}

impl Hash32 {
    #[inline(never)]
    fn hash_any(self, key: &[u8]) -> u32 {
        let murmur_seed = || 0xdead_beef_u32.wrapping_mul(key.len() as u32);
        match self {
            Self::Md5 => md5::first_word(key),
            Self::Sha256 => sha256_last_word(key),
            Self::Crc32 => crc32fast::hash(key),
            Self::Crc15 => crc32fast::hash(key) >> 16 & 0x7fff,
            Self::Crc16Uncut => bent::crc16_uncut(key),
            Self::Fnv1 => bent::fnv1(key, bent::FNV_32),
            Self::Fnv1a => bent::fnv1a(key, bent::FNV_32),
            Self::Fnv1Wide => bent::fnv1(key, bent::FNV_64_LOW),
            Self::Fnv1aWide => bent::fnv1a(key, bent::FNV_64_LOW),
            Self::OneAtATime => bent::one_at_a_time(key),
            Self::Murmur2 => murmur2::murmur2(key, murmur_seed()),
            Self::Murmur3 => mur3::murmurhash3_x86_32(key, murmur_seed()),
            Self::Hsieh => bent::hsieh(key),
            Self::Lookup3 => bent::lookup3(key),
            Self::Sdbm => bent::polynomial(key, 0, 65599),
            Self::Djb2 => bent::polynomial(key, 5381, 33),
            Self::Wt6 => bent::wt6(key),
        }
    }
}

impl KeyHash for Hash32 {
    type Position = u32;

    /// The usual hashes are reached without the registers that the others need saved.
    #[inline(always)]
    fn hash(&self, key: &[u8]) -> u32 {
        match self {
            Self::Md5 => md5::first_word(key),
            Self::Crc32 => crc32fast::hash(key),
            Self::OneAtATime => bent::one_at_a_time(key),
            _ => self.hash_any(key),
        }
    }

    fn hash_many(&self, keys: &[&[u8]], out: &mut [u32]) {
        if *self == Self::Md5 {
            let digests = md5::Digests::of(keys, Backend::best());
            out[..keys.len()].copy_from_slice(&digests.first_words()[..keys.len()]);
        } else {
            hash_each(keys, out, |key| self.hash(key));
        }
    }

    fn space(&self) -> Space {
        Space::new(format!("{self:?}"), if *self == Self::Crc15 { 0x7fff } else { u32::MAX })
    }
}

#[inline(never)]
fn sha256_last_word(key: &[u8]) -> u32 {
    let digest = Sha256::digest(key);
    u32::from_le_bytes([digest[28], digest[29], digest[30], digest[31]])
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Check values recorded from twemproxy 0.5.0 and HAProxy 2.6.12.
    #[test]
    fn the_programs_check_values() {
        for (hash, hello, accented) in [
            (Hash32::Fnv1aWide, 0x80aa_bd0b, 0x6562_2915),
            (Hash32::Fnv1Wide, 0xbdbd_d4c7, 0x4d10_ef69),
            (Hash32::Fnv1a, 0x4f9f_2cab, 0xb5b4_e8b5),
            (Hash32::Fnv1, 0xb6fa_7167, 0x08a6_dcc9),
            (Hash32::Md5, 0x2a40_415d, 0xa8fe_f919),
            (Hash32::Crc32, 0x3610_a686, 0x0f64_6fd2),
            (Hash32::Crc15, 0x3610, 0x0f64),
            (Hash32::Crc16Uncut, 0x6b4f_c362, 0x966d_c9c8),
            (Hash32::OneAtATime, 0xc8fd_181b, 0x2fd5_8eb9),
            (Hash32::Murmur2, 0x521b_0bff, 0x62e5_8f10),
            (Hash32::Hsieh, 0x1384_2ac5, 0xe3dd_8c02),
            (Hash32::Lookup3, 0x2e0c_c8f3, 0x77f8_9ae9),
            (Hash32::Sdbm, 0x28d1_9932, 0x0e45_5d74),
            (Hash32::Djb2, 0x0f92_3099, 0xb26d_1b07),
            (Hash32::Wt6, 0xd2e6_e6b7, 0xe769_cf2d),
        ] {
            assert_eq!(hash.hash(b"hello"), hello, "{hash:?}");
            assert_eq!(hash.hash("caféé".as_bytes()), accented, "{hash:?}");
        }
    }
}
