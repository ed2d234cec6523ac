//! Keys that cannot be placed where they lie.

use anyring::ANYRING_NO_NODE;

use super::error::Result;

/// How many keys are gathered at once. They then stay in the CPU's cache.
const PART: usize = 960;

/// Collects keys a part at a time for `place`. An entry with no key gets no node.
pub fn gather<K: Copy>(
    blank: K,
    key: impl Fn(usize) -> Result<Option<K>>,
    place: impl Fn(&[K], &mut [u32]) -> Result<()>,
    out: &mut [u32],
) -> Result<()> {
    let (mut part, mut keyless) = (Vec::with_capacity(out.len().min(PART)), Vec::new());
    for (number, out) in out.chunks_mut(PART).enumerate() {
        part.clear();
        for at in 0..out.len() {
            part.push(key(number * PART + at)?.unwrap_or_else(|| {
                keyless.push(at);
                blank
            }));
        }
        place(&part, out)?;
        keyless.drain(..).for_each(|at| out[at] = ANYRING_NO_NODE);
    }
    Ok(())
}
