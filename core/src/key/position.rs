//! The unsigned integers that keys and points hash to.

use std::fmt::Debug;

use crate::simd::count_below;

pub(crate) trait Position:
    Copy + Debug + Default + Ord + Into<u128> + Send + Sync + 'static
{
    const MAX: Self;
    /// How many positions [`Self::count_below`] compares.
    const WINDOW: usize;

    /// The position before this one, wrapping.
    fn previous(self) -> Self;
    fn top_bits(self) -> u32;
    /// How many of `WINDOW` ascending positions are below this one, given that the last is not.
    fn count_below(self, window: &[Self]) -> usize;

    /// Which of `parts` equal parts of all positions this one falls in, by its top 32 bits.
    #[inline(always)]
    fn part(self, parts: usize) -> usize {
        ((u64::from(self.top_bits()) * parts as u64) >> 32) as usize
    }
}

macro_rules! position {
    ($integer:ty, $window:literal, $count_below:expr) => {
        impl Position for $integer {
            const MAX: Self = Self::MAX;
            const WINDOW: usize = $window;

            #[inline]
            fn previous(self) -> Self {
                self.wrapping_sub(1)
            }

            #[inline(always)]
            fn top_bits(self) -> u32 {
                (self >> (Self::BITS - 32)) as u32
            }

            #[inline(always)]
            fn count_below(self, window: &[Self]) -> usize {
                window.first_chunk::<$window>().map_or(0, |window| $count_below(window, self))
            }
        }
    };
}
position!(u32, 16, count_below);
position!(u64, 8, bisect);
position!(u128, 8, bisect);

#[inline(always)]
fn bisect<P: Ord>(sorted: &[P; 8], bound: P) -> usize {
    let halve =
        |below: usize, half: usize| below + half * usize::from(sorted[below + half - 1] < bound);
    [4, 2, 1].into_iter().fold(0, halve)
}
