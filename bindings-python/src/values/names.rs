//! The keys that were read lately. Values repeat them, and a `str` that is kept has its hash.

use std::sync::{Mutex, MutexGuard};

use pyo3::prelude::*;
use pyo3::types::PyString;

const SLOTS: usize = 512;

/// A name's length, and its start and end, which between them hold all of it.
type Packed = (usize, u64, u64);
type Slots = [Option<(Packed, Py<PyString>)>; SLOTS];

static KEPT: Mutex<Slots> = Mutex::new([const { None }; SLOTS]);

pub struct Names(Option<MutexGuard<'static, Slots>>);

impl Names {
    /// While another thread has them, every name is made anew.
    pub fn take() -> Self {
        Self(KEPT.try_lock().ok())
    }

    #[inline(always)]
    pub fn get<'py>(&mut self, py: Python<'py>, utf8: &[u8]) -> PyResult<Bound<'py, PyString>> {
        let Some((slots, packed)) = self.0.as_mut().zip(pack(utf8)) else {
            return PyString::from_bytes(py, utf8);
        };
        let hash = (packed.1 ^ packed.2.rotate_left(29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        match &mut slots[(hash >> (64 - SLOTS.ilog2())) as usize] {
            Some((kept, name)) if *kept == packed => Ok(name.bind(py).clone()),
            slot => {
                let name = PyString::from_bytes(py, utf8)?;
                *slot = Some((packed, name.clone().unbind()));
                Ok(name)
            }
        }
    }
}

/// None for a name that is too long to keep.
#[inline(always)]
fn pack(name: &[u8]) -> Option<Packed> {
    let (start, end) = match name.len() {
        8..=16 => {
            (u64::from_le_bytes(*name.first_chunk()?), u64::from_le_bytes(*name.last_chunk()?))
        }
        4..8 => (
            u32::from_le_bytes(*name.first_chunk()?).into(),
            u32::from_le_bytes(*name.last_chunk()?).into(),
        ),
        len @ 1..4 => (u16::from_le_bytes([name[0], name[len / 2]]).into(), name[len - 1].into()),
        _ => return None,
    };
    Some((name.len(), start, end))
}
