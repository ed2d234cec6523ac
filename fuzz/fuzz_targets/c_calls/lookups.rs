//! Calls that ask one ring about keys. Each way of asking must agree with `anyring_ring_get`.

use anyring::*;
use arbitrary::Arbitrary;

use crate::arguments::{Bytes, succeeded};

#[derive(Arbitrary, Debug)]
pub enum Call {
    Many(Vec<Bytes>),
    Packed { data: Box<[u8]>, offsets: Vec<Offset> },
    Integers(Vec<u64>),
    Replicas(Bytes, u8),
    Node(u32),
}

#[derive(Arbitrary, Debug)]
pub enum Offset {
    Advance(u8),
    Jump(u64),
}

type Ring<'a> = Option<&'a anyring_ring>;

/// The indices that a batch call wrote, none of which may look like a node if it failed.
pub fn batch(count: usize, call: impl FnOnce(*mut u32) -> bool) -> Option<Vec<u32>> {
    let mut out = vec![0; count];
    let ok = call(out.as_mut_ptr());
    assert!(ok || out.iter().all(|&index| index == ANYRING_NO_NODE), "{out:?} after a failure");
    ok.then_some(out)
}

unsafe fn get(ring: Ring, key: &[u8]) -> u32 {
    let index = unsafe { anyring_ring_get(ring, key.as_ptr().cast(), key.len()) };
    assert!(index == ANYRING_NO_NODE || (index as usize) < anyring_ring_node_count(ring));
    index
}

impl Call {
    pub unsafe fn run(self, ring: Ring) {
        unsafe {
            match self {
                Self::Many(keys) => many(ring, &keys),
                Self::Packed { data, offsets } => packed(ring, &data, &offsets),
                Self::Integers(keys) => integers(ring, &keys),
                Self::Replicas(key, wanted) => replicas(ring, &key, wanted.into()),
                Self::Node(index) => {
                    let name = anyring_ring_node_name(ring, index);
                    assert_eq!(name.is_null(), index as usize >= anyring_ring_node_count(ring));
                    let first = anyring_ring_node_index(ring, name);
                    assert!(if name.is_null() { first == ANYRING_NO_NODE } else { first <= index });
                    assert!(name.is_null() || anyring_ring_heap_bytes(ring) > 0);
                }
            }
        }
    }
}

unsafe fn many(ring: Ring, keys: &[Bytes]) {
    let list: Vec<_> = keys.iter().map(Bytes::key).collect();
    unsafe {
        let singly = list.iter().map(|key| anyring_ring_get(ring, key.data, key.len)).collect();
        let batched = batch(list.len(), |out| {
            succeeded(anyring_ring_get_many(ring, list.as_ptr(), list.len(), out))
        });
        assert_eq!(batched, (ring.is_some() && keys.iter().all(Bytes::is_key)).then_some(singly));
    }
}

unsafe fn packed(ring: Ring, bytes: &[u8], steps: &[Offset]) {
    let mut wide = vec![0_u64];
    for step in steps {
        wide.push(match *step {
            Offset::Advance(len) => wide[wide.len() - 1].saturating_add((len % 8).into()),
            Offset::Jump(offset) => offset,
        });
    }
    let narrow: Vec<u32> = wide.iter().map(|&at| at.try_into().unwrap_or(u32::MAX)).collect();
    let (data, len, count) = (bytes.as_ptr().cast(), bytes.len(), steps.len());
    unsafe {
        let keys = wide.windows(2).map(|ends| bytes.get(ends[0] as usize..ends[1] as usize));
        let singly = ring.and(keys.map(|key| Some(get(ring, key?))).collect());
        let by_64 = batch(count, |out| {
            succeeded(anyring_ring_get_packed64(ring, data, len, wide.as_ptr(), count, out))
        });
        let by_32 = batch(count, |out| {
            succeeded(anyring_ring_get_packed32(ring, data, len, narrow.as_ptr(), count, out))
        });
        assert_eq!([&by_64, &by_32], [&singly; 2]);
    }
}

unsafe fn integers(ring: Ring, keys: &[u64]) {
    let count = keys.len();
    unsafe {
        let singly = |spell: &dyn Fn(u64, *mut u8, *mut usize) -> anyring_status| {
            let place = |&integer: &u64| {
                let (mut key, mut len) = (vec![0; ANYRING_INTEGER_KEY_SIZE], 0);
                succeeded(spell(integer, key.as_mut_ptr(), &mut len))
                    .then(|| get(ring, &key[..len]))
            };
            ring.and(keys.iter().map(place).collect())
        };
        assert_eq!(
            batch(count, |out| succeeded(anyring_ring_get_many_u64(
                ring,
                keys.as_ptr(),
                count,
                out
            ))),
            singly(&|key, out, len| anyring_ring_key_from_u64(ring, key, out, len))
        );
        let signed = keys.as_ptr().cast();
        assert_eq!(
            batch(count, |out| succeeded(anyring_ring_get_many_i64(ring, signed, count, out))),
            singly(&|key, out, len| anyring_ring_key_from_i64(ring, key as i64, out, len))
        );
    }
}

unsafe fn replicas(ring: Ring, key: &Bytes, wanted: usize) {
    let (data, len, nodes) = (key.data(), key.len(), anyring_ring_node_count(ring));
    let (mut count, mut serving) = (0, vec![0; wanted]);
    let check = |found: Option<Vec<u32>>, count: usize| {
        assert_eq!(found.is_some(), ring.is_some() && key.is_key());
        assert!(found.is_none_or(|found| found[..count].iter().all(|&at| (at as usize) < nodes)));
    };
    unsafe {
        let replicas = batch(wanted, |out| {
            succeeded(anyring_ring_replicas(ring, data, len, wanted, out, &mut count))
        });
        check(replicas, count);
        let homes = batch(wanted, |out| {
            let serving = serving.as_mut_ptr();
            succeeded(anyring_ring_preference_list(
                ring, data, len, wanted, out, serving, &mut count,
            ))
        });
        check(homes, count);
    }
}
