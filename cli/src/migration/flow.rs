//! The keys that go from one server to another, in little more memory than their bytes.

use anyring_cache::ServerId;
use anyring_core::Shape;

pub struct Flow {
    pub from: ServerId,
    pub to: ServerId,
    pub keys: KeyList,
}

#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub key: &'a [u8],
    pub shape: Shape,
    /// The memory that it takes on its server, or 0 if that was not asked.
    pub size: u32,
}

#[derive(Default)]
pub struct KeyList {
    bytes: Vec<u8>,
    lengths: Vec<u32>,
    shapes: Vec<Shape>,
    sizes: Vec<u32>,
}

impl KeyList {
    pub fn push(&mut self, Entry { key, shape, size }: Entry) {
        self.bytes.extend_from_slice(key);
        // Redis's longest key has 512 MiB.
        self.lengths.push(key.len() as u32);
        self.shapes.push(shape);
        self.sizes.push(size);
    }

    pub fn len(&self) -> usize {
        self.lengths.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = Entry<'_>> {
        let mut rest = &self.bytes[..];
        let details = self.shapes.iter().zip(&self.sizes);
        self.lengths.iter().zip(details).map_while(move |(&length, (&shape, &size))| {
            Some(Entry { key: rest.split_off(..length as usize)?, shape, size })
        })
    }

    /// One for each key.
    pub fn set_sizes(&mut self, sizes: Vec<u32>) {
        self.sizes = sizes;
    }

    /// Takes out the keys that are picked.
    pub fn extract(&mut self, is_picked: impl Fn(Entry) -> bool) -> Self {
        let (mut picked, mut kept) = Default::default();
        if self.iter().any(&is_picked) {
            self.iter()
                .for_each(|it| Self::push(if is_picked(it) { &mut picked } else { &mut kept }, it));
            *self = kept;
        }
        picked
    }
}

pub fn count(flows: &[Flow]) -> u64 {
    flows.iter().map(|flow| flow.keys.len() as u64).sum()
}

/// Takes the keys that are picked out of each flow.
pub fn extract(flows: &mut Vec<Flow>, is_picked: impl Fn(Entry) -> bool) -> Vec<Flow> {
    let picked = flows.iter_mut().map(|it| Flow { keys: it.keys.extract(&is_picked), ..*it });
    let picked = picked.filter(|flow| flow.keys.len() > 0).collect();
    flows.retain(|flow| flow.keys.len() > 0);
    picked
}
