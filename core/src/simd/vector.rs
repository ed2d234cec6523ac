//! What kernels are written in: vectors of 32-bit lanes, with wrapping arithmetic.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Shl, Shr, Sub};

/// The most lanes that any vector has.
pub(crate) const MOST_LANES: usize = 64;
/// How many bytes of each key [`Vector::load_block`] reads.
pub(crate) const BLOCK: usize = 32;

/// The operators, with another vector or a `u32` on the right.
pub(crate) trait Operators<Right>:
    Sized
    + Add<Right, Output = Self>
    + Sub<Right, Output = Self>
    + Mul<Right, Output = Self>
    + BitAnd<Right, Output = Self>
    + BitOr<Right, Output = Self>
    + BitXor<Right, Output = Self>
{
}

/// A value exists only on a CPU that has its instructions, which makes the methods safe. That is
/// why even [`Self::splat`] takes `self`, whose lanes it ignores.
///
/// Shifts and rotations by a `u32` take 0 to 31.
pub(crate) trait Vector:
    Copy + Operators<Self> + Operators<u32> + Shl<u32, Output = Self> + Shr<u32, Output = Self>
{
    const LANES: usize;
    /// How many bits of each lane [`Self::look_up`] reads, or 0 where it would be slow.
    const LOOK_UP_BITS: u32 = 0;

    fn splat(self, word: u32) -> Self;
    /// Reads the lanes from the start of `words`.
    fn load(self, words: &[u32]) -> Self;
    /// Writes the lanes to the start of `out`.
    fn store(self, out: &mut [u32]);
    /// The [`BLOCK`] bytes of each of `LANES` keys from `offset`, a multiple of four, as
    /// little-endian words with one key in each lane. Past its end a key reads as zeros. Keys
    /// and `offset` must be below 2^30 bytes.
    fn load_block(self, keys: &[&[u8]], offset: usize, words: &mut [Self; 8]);

    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// `then` in the lanes where `self <= bound`, and `otherwise` in the rest.
    fn if_at_most(self, bound: Self, then: Self, otherwise: Self) -> Self;
    /// A shift to the right that copies the sign.
    fn shr_signed(self, bits: u32) -> Self;
    /// Shifts each lane by its own count, from 0 to 32.
    fn shl_each(self, bits: Self) -> Self;
    fn shr_each(self, bits: Self) -> Self;

    /// Each lane, which must be below 2^31, as the bits of the nearest `f32`.
    fn to_float(self) -> Self;
    fn float_add(self, other: Self) -> Self;
    fn float_mul(self, other: Self) -> Self;
    fn float_div(self, other: Self) -> Self;

    #[inline(always)]
    fn rotate_left(self, bits: u32) -> Self {
        self << bits | self >> ((32 - bits) % 32)
    }

    #[inline(always)]
    fn swap_bytes(self) -> Self {
        self.rotate_left(8) & 0x00ff_00ff | self.rotate_left(24) & 0xff00_ff00
    }

    /// The same value, computed by this point in the program. Without this the compiler may finish
    /// one register of a [`Group`](super::Group) before it starts the next, and the CPU then waits.
    #[inline(always)]
    fn in_turn(self) -> Self {
        self
    }

    /// The entry that the low [`Self::LOOK_UP_BITS`] of each lane name.
    #[inline(always)]
    fn look_up(self, table: &[u32; 16]) -> Self {
        self.splat(table[0])
    }
}

/// A vector that is one register.
pub(crate) trait Register: Vector {
    /// As many registers as it takes to keep the CPU busy on chains of dependent steps.
    type Group: Vector;

    /// # Safety
    /// The CPU must have this type's instructions.
    unsafe fn zero() -> Self;
    /// Runs `work` with those instructions enabled.
    ///
    /// # Safety
    /// As for [`Self::zero`].
    unsafe fn enable<T>(work: impl FnOnce() -> T) -> T;

    fn group(self) -> Self::Group;
    /// One bit for each lane where `self <= bound`, the first lane lowest.
    fn lanes_at_most(self, bound: Self) -> u32;
    /// The lowest lane, in every lane.
    fn lowest(self) -> Self;
}

/// Implements the operators for a register, from expressions in its two inner values.
macro_rules! operators {
    ($type:ident, |$a:ident, $b:ident| $($trait:ident $method:ident: $body:expr,)*) => {
        $(
            impl std::ops::$trait for $type {
                type Output = Self;

                #[inline(always)]
                #[allow(unused_unsafe, reason = "plain integers need none")]
                fn $method(self, other: Self) -> Self {
                    let ($a, $b) = (self.0, other.0);
                    // SAFETY: `self` exists, so the CPU has its instructions.
                    Self(unsafe { $body })
                }
            }

            impl std::ops::$trait<u32> for $type {
                type Output = Self;

                #[inline(always)]
                fn $method(self, other: u32) -> Self {
                    std::ops::$trait::$method(self, self.splat(other))
                }
            }
        )*
        impl $crate::simd::vector::Operators<Self> for $type {}
        impl $crate::simd::vector::Operators<u32> for $type {}

        impl std::ops::Shl<u32> for $type {
            type Output = Self;

            #[inline(always)]
            fn shl(self, bits: u32) -> Self {
                self.shl_all(bits)
            }
        }

        impl std::ops::Shr<u32> for $type {
            type Output = Self;

            #[inline(always)]
            fn shr(self, bits: u32) -> Self {
                self.shr_all(bits)
            }
        }
    };
}

/// Defines methods that give a register and touch no memory but the stack, each from an
/// expression in intrinsics.
#[allow(unused_macros, reason = "a CPU without a backend of its own has no use for it")]
macro_rules! intrinsics {
    ($(fn $method:ident($self:ident $(, $argument:ident: $type:ty)*) = $body:expr;)*) => {$(
        #[inline(always)]
        fn $method($self $(, $argument: $type)*) -> Self {
            // SAFETY: `self` exists, so the CPU has its instructions.
            Self(unsafe { $body })
        }
    )*};
}

/// Defines `load` and `store` for a register, in which any bits are valid.
#[allow(unused_macros, reason = "as above")]
macro_rules! load_and_store {
    () => {
        #[inline(always)]
        fn load(self, words: &[u32]) -> Self {
            // SAFETY: the slice is as long as the vector, and the read needs no alignment.
            unsafe { words[..Self::LANES].as_ptr().cast::<Self>().read_unaligned() }
        }

        #[inline(always)]
        fn store(self, out: &mut [u32]) {
            // SAFETY: the slice is as long as the vector, and the write needs no alignment.
            unsafe { out[..Self::LANES].as_mut_ptr().cast::<Self>().write_unaligned(self) }
        }
    };
}

/// Defines `in_turn` for an x86 register, as an empty piece of assembly that seems to use it.
#[cfg(target_arch = "x86_64")]
macro_rules! in_turn {
    ($inner:ty, $class:ident, $feature:literal) => {
        #[inline(always)]
        fn in_turn(self) -> Self {
            #[inline]
            #[target_feature(enable = $feature)]
            fn touch(mut register: $inner) -> $inner {
                // SAFETY: there is no instruction.
                unsafe {
                    std::arch::asm!(
                        "/* {0} */",
                        inout($class) register,
                        options(nomem, nostack, preserves_flags)
                    );
                }
                register
            }
            // SAFETY: `self` exists, so the CPU has its instructions.
            Self(unsafe { touch(self.0) })
        }
    };
}

/// Transposes the 4 × 4 squares of words in each 128-bit part of four x86 registers.
#[cfg(target_arch = "x86_64")]
macro_rules! transpose {
    ($rows:expr, $low32:ident, $high32:ident, $low64:ident, $high64:ident) => {{
        let [a, b, c, d] = $rows;
        let (ab_low, ab_high) = ($low32(a, b), $high32(a, b));
        let (cd_low, cd_high) = ($low32(c, d), $high32(c, d));
        [
            $low64(ab_low, cd_low),
            $high64(ab_low, cd_low),
            $low64(ab_high, cd_high),
            $high64(ab_high, cd_high),
        ]
    }};
}

#[cfg(target_arch = "x86_64")]
pub(super) use {in_turn, transpose};
#[allow(unused_imports, reason = "as for the macros")]
pub(super) use {intrinsics, load_and_store, operators};

/// A block of one key, for CPUs that have no masked load.
#[inline(always)]
pub(super) fn padded_block(key: &[u8], offset: usize) -> [u32; 8] {
    let (rest, mut bytes) = (key.get(offset..).unwrap_or_default(), [0; BLOCK]);
    match rest.first_chunk() {
        Some(whole) => bytes = *whole,
        None => bytes[..rest.len()].copy_from_slice(rest),
    }
    std::array::from_fn(|word| u32::from_le_bytes(bytes.as_chunks().0[word]))
}
