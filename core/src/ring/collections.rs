//! Lookups that answer with iterators and collections, and so need no buffer from the caller.

use std::collections::{BTreeMap, VecDeque};

use super::{NO_NODE, Ring, index};
use crate::hash::BATCH;

impl Ring {
    /// Each key with the index of its node, in order. It reads a batch of keys ahead, and hashes
    /// them side by side.
    ///
    /// ```
    /// # use anyring_core::Ring;
    /// let ring = Ring::new(["a", "b", "c"], "balanced")?;
    /// for (key, index) in ring.get_each((0..1000).map(|number| format!("user:{number}"))) {
    ///     assert_eq!(index, ring.get(key));
    /// }
    /// # Ok::<(), anyring_core::Error>(())
    /// ```
    pub fn get_each<K: AsRef<[u8]>>(
        &self,
        keys: impl IntoIterator<Item = K>,
    ) -> impl Iterator<Item = (K, Option<usize>)> {
        let (mut keys, mut waiting) = (keys.into_iter().fuse(), VecDeque::new());
        let (mut indices, mut batch_len) = ([NO_NODE; BATCH], 0);
        std::iter::from_fn(move || {
            if waiting.is_empty() {
                waiting.extend(keys.by_ref().take(BATCH));
                batch_len = waiting.len();
                self.get_many(&waiting, &mut indices);
            }
            let key = waiting.pop_front()?;
            Some((key, index(indices[batch_len - waiting.len() - 1])))
        })
    }

    /// The keys of each node that has some, by its name. Keys with no node are left out.
    ///
    /// ```
    /// # use anyring_core::Ring;
    /// let ring = Ring::new(["a", "b", "c"], "balanced")?;
    /// for (name, keys) in ring.group(["user:1", "user:2", "user:3"]) {
    ///     assert!(keys.iter().all(|key| ring.get_name(key) == Some(name)));
    /// }
    /// # Ok::<(), anyring_core::Error>(())
    /// ```
    pub fn group<K: AsRef<[u8]>>(
        &self,
        keys: impl IntoIterator<Item = K>,
    ) -> BTreeMap<&str, Vec<K>> {
        let mut groups = BTreeMap::<usize, Vec<K>>::new();
        for (key, index) in self.get_each(keys) {
            if let Some(index) = index {
                groups.entry(index).or_default().push(key);
            }
        }
        groups.into_iter().map(|(index, keys)| (self[index].name.as_str(), keys)).collect()
    }

    /// The names of up to `count` distinct nodes for the key, best first.
    pub fn replica_names(&self, key: impl AsRef<[u8]>, count: usize) -> Vec<&str> {
        let mut indices = vec![NO_NODE; count.min(self.nodes().len())];
        let indices = self.replicas(key, &mut indices);
        indices.iter().map(|&index| self[index as usize].name.as_str()).collect()
    }
}
