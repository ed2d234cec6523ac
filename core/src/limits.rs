//! What a ring can hold. Anything larger is refused before a large allocation.

use crate::error::{Error, ErrorKind, Result};
use crate::secret::excerpt;

/// The most nodes in a ring.
pub const MAX_NODES: usize = 65_535;
/// The most bytes in a node's name, alias or zone, or in an option's value.
pub const MAX_NAME_BYTES: usize = 1024;
/// The most points, tokens or slots in a ring.
pub const MAX_POINTS: usize = 1 << 26;
/// The most bytes that a ring's points may take. Building them takes as much again.
pub const MAX_POINT_BYTES: usize = 1 << 30;

/// Refuses a count past [`MAX_NODES`].
pub fn check_nodes(count: usize) -> Result<()> {
    check(count <= MAX_NODES, || format!("too many nodes: the limit is {MAX_NODES}"))
}

pub(crate) fn check_text(what: &str, text: &str) -> Result<()> {
    check(text.len() <= MAX_NAME_BYTES, || {
        let (start, bytes) = (excerpt(text), text.len());
        format!("the {what} that starts {start:?} has {bytes} bytes: the limit is {MAX_NAME_BYTES}")
    })?;
    crate::error::ensure!(!text.contains('\0'), "the {what} {text:?} holds a NUL character");
    Ok(())
}

/// The sum of the nodes' point counts, if it is allowed.
pub(crate) fn check_points(counts: impl IntoIterator<Item = u64>) -> Result<usize> {
    let total = counts.into_iter().fold(0, u64::saturating_add);
    check(total <= MAX_POINTS as u64, || {
        format!(
            "these weights and options need {total} points or more: the limit is {MAX_POINTS} (2^26)"
        )
    })?;
    Ok(total as usize)
}

pub(crate) fn check_point_bytes(points: usize, bytes_each: usize) -> Result<()> {
    let bytes = points.saturating_mul(bytes_each);
    check(bytes <= MAX_POINT_BYTES, || {
        format!(
            "these weights and options need {points} points, which take {bytes} bytes: the limit is {MAX_POINT_BYTES} (1 GiB)"
        )
    })
}

fn check(within: bool, message: impl FnOnce() -> String) -> Result<()> {
    if within { Ok(()) } else { Err(Error::new(ErrorKind::Limit, message())) }
}
