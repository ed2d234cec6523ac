//! Allocations whose size the user's numbers decide. Running out of memory is an error.

use crate::error::{Error, ErrorKind, Result};

/// An empty vector with room for `capacity` items.
pub(crate) fn reserve<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(capacity).map_err(|_| {
        let bytes = capacity.saturating_mul(size_of::<T>());
        let message = format!(
            "out of memory: could not get {bytes} bytes for the ring. Use lower weights, or fewer points or slots"
        );
        Error::new(ErrorKind::Limit, message)
    })?;
    Ok(items)
}

pub(crate) fn filled<T: Clone>(item: T, len: usize) -> Result<Vec<T>> {
    let mut items = reserve(len)?;
    items.resize(len, item);
    Ok(items)
}

pub(crate) fn collect<T>(source: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut items = reserve(source.len())?;
    items.extend(source);
    Ok(items)
}

pub(crate) fn push<T: Copy>(items: &mut Vec<T>, item: T) -> Result<()> {
    if items.len() == items.capacity() {
        let mut larger = reserve(2 * items.len() + 8)?;
        larger.extend_from_slice(items);
        *items = larger;
    }
    items.push(item);
    Ok(())
}
