//! Counting how often each small number comes up among the slots of a grid.

use crate::simd::Backend;
use crate::table::{Grid, Stretch};

/// Up to this many numbers, a pass in vectors for each is quicker than one pass of increments.
const FEW: usize = 16;

/// How many of the slots have each number below `bound`. `read` gives those from a slot on.
pub(super) fn tally(
    slots: usize,
    bound: usize,
    mut read: impl FnMut(usize, &mut Stretch),
) -> Vec<u32> {
    // Several counters for each number, so that an increment seldom waits for the one before.
    let (mut counts, mut stretch) = (vec![[0_u32; 4]; bound], [0; Grid::STRETCH]);
    for first in (0..slots).step_by(Grid::STRETCH) {
        read(first, &mut stretch);
        if bound <= FEW {
            count_each(&stretch, &mut counts);
            continue;
        }
        for four in stretch.as_chunks::<4>().0 {
            for (counter, &number) in four.iter().enumerate() {
                counts[usize::from(number)][counter] += 1;
            }
        }
    }
    counts.iter().map(|counts| counts.iter().sum()).collect()
}

fn count_each(stretch: &Stretch, counts: &mut [[u32; 4]]) {
    Backend::current().run(
        #[inline(always)]
        || {
            for (counts, wanted) in counts.iter_mut().zip(0..) {
                let count =
                    stretch.iter().fold(0, |sum, &number| sum + u16::from(number == wanted));
                counts[0] += u32::from(count);
            }
        },
    );
}
