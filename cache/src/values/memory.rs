//! Allocations whose size a value decides. Running out of memory is an error.

use super::error::Result;

pub fn reserved<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity)?;
    Ok(items)
}

pub fn filled<T: Clone>(item: T, len: usize) -> Result<Vec<T>> {
    let mut items = reserved(len)?;
    items.resize(len, item);
    Ok(items)
}

pub fn joined(parts: &[&[u8]]) -> Result<Vec<u8>> {
    let mut bytes = reserved(parts.iter().map(|part| part.len()).sum())?;
    parts.iter().for_each(|part| bytes.extend_from_slice(part));
    Ok(bytes)
}

#[inline(always)]
pub fn push<T>(items: &mut Vec<T>, item: T) -> Result<()> {
    make_room(items)?;
    items.push(item);
    Ok(())
}

/// For one more item.
#[inline(always)]
pub fn make_room<T>(items: &mut Vec<T>) -> Result<()> {
    if items.len() == items.capacity() { grow(items) } else { Ok(()) }
}

#[cold]
fn grow<T>(items: &mut Vec<T>) -> Result<()> {
    Ok(items.try_reserve(1)?)
}

/// Fails unless so many bytes can be had. It comes before a library that aborts for want of them.
pub fn require(bytes: usize) -> Result<()> {
    reserved::<u8>(bytes).map(|room| drop(std::hint::black_box(room)))
}

/// Does the work if so many bytes can be had. It gets a stack frame of its own, since a large one
/// that was inlined would grow the stack before the check.
pub fn with_room<T>(bytes: usize, work: impl FnOnce() -> T) -> Result<T> {
    #[inline(never)]
    fn apart<T>(work: impl FnOnce() -> T) -> T {
        work()
    }
    require(bytes).map(|()| apart(work))
}
