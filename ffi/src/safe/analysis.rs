//! Shares, diffs and identification.

use super::{Builder, Key, Result, Ring, c_text, call, take, take_text};
use crate::*;

impl Ring {
    /// Each node's fraction of all keys, by index.
    pub fn shares(&self) -> Result<Vec<f64>> {
        let mut out = vec![0.0; self.names().len()];
        call(|error| unsafe {
            anyring_ring_shares(self.handle(), out.as_mut_ptr(), out.len(), error)
        })?;
        Ok(out)
    }

    /// What moves from this ring to `new`.
    pub fn diff_json(&self, new: &Self) -> Result<String> {
        take_text(|out, error| unsafe {
            anyring_ring_diff_json(self.handle(), new.handle(), out, error)
        })
    }

    /// The ranges that move from this ring to `new`.
    pub fn moved_ranges_json(&self, new: &Self) -> Result<String> {
        take_text(|out, error| unsafe {
            anyring_ring_moved_ranges_json(self.handle(), new.handle(), out, error)
        })
    }
}

/// A key, whether it is an integer's decimal text, and the server that it was seen on.
pub type Observation = (Vec<u8>, bool, String);

/// The JSON report on which rings put keys where they were observed, and each candidate's ring.
/// `other_names` pairs a node with another name.
pub fn identify(
    observed: &[Observation],
    nodes: &Builder,
    other_names: &[(String, String)],
) -> Result<(String, Vec<Ring>)> {
    let mut texts = Vec::new();
    // A `CString`'s bytes stay where they are when the vector grows.
    let mut keep = |text: &str| {
        texts.push(c_text(text)?);
        Ok(texts[texts.len() - 1].as_ptr())
    };
    let observed = observed.iter().map(|(key, is_integer, node)| {
        Ok(anyring_observation {
            key: Key::new(key).raw,
            node: keep(node)?,
            is_integer: *is_integer,
        })
    });
    let observed = observed.collect::<Result<Vec<_>>>()?;
    let others = other_names
        .iter()
        .map(|(node, name)| Ok(anyring_other_name { node: keep(node)?, name: keep(name)? }));
    let others = others.collect::<Result<Vec<_>>>()?;
    let found = take(|out, error| unsafe {
        anyring_identify(
            observed.as_ptr(),
            observed.len(),
            Some(&nodes.0),
            others.as_ptr(),
            others.len(),
            out,
            error,
        )
    })?;
    let found = Some(&*found);
    let report =
        take_text(|out, error| unsafe { anyring_identification_to_json(found, out, error) })?;
    let rings = (0..anyring_identification_count(found)).map(|index| {
        Ring::take(|out, error| unsafe { anyring_identification_ring(found, index, out, error) })
    });
    Ok((report, rings.collect::<Result<_>>()?))
}
