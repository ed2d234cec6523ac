//! A ring's node names as C strings.

use std::ffi::c_char;

use anyring_core::Ring;

/// All the names in one buffer, so that a changed ring does not allocate for each node.
pub(crate) struct Names {
    /// Each name, followed by a NUL.
    text: Vec<u8>,
    /// Where each name starts, and where the last one's NUL ends.
    starts: Vec<usize>,
}

impl Names {
    pub fn of(ring: &Ring) -> Self {
        let nodes = ring.nodes();
        let mut text = Vec::with_capacity(nodes.iter().map(|node| node.name.len() + 1).sum());
        let mut starts = Vec::with_capacity(nodes.len() + 1);
        for node in nodes {
            starts.push(text.len());
            text.extend_from_slice(node.name.as_bytes());
            text.push(0);
        }
        starts.push(text.len());
        Self { text, starts }
    }

    /// The name at an index, with its NUL.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&[u8]> {
        let &[start, end] = self.starts.get(index..)?.first_chunk()?;
        Some(&self.text[start..end])
    }

    #[inline]
    pub fn pointer(&self, index: usize) -> *const c_char {
        self.get(index).map_or(std::ptr::null(), |name| name.as_ptr().cast())
    }
}
