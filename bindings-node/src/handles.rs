//! Rust values that live as long as a JavaScript handle.
//!
//! A handle is an `External` that holds a tag, never a pointer. The tag finds the value in this
//! thread's registry, so another addon's `External`, or a handle of another type, is a `TypeError`.
//!
//! Node runs finalizers only when its event loop turns, so a synchronous loop that builds rings
//! would keep them all. Making a handle therefore also frees the values whose handles the
//! collector has already taken.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::c_void;
use std::hash::{BuildHasher, BuildHasherDefault, Hasher, RandomState};
use std::ops::Deref;
use std::ptr::{null, null_mut, without_provenance_mut};
use std::rc::Rc;

use napi::bindgen_prelude::*;
use napi::{check_status, sys};

/// About what Node and the registry keep for any handle.
const OVERHEAD: usize = 512;
/// A sweep is due when the bytes held have grown by this, plus a quarter, since the last one.
/// Only a quarter, because what a sweep leaves includes garbage that is not yet collected.
const SLACK: usize = 8 << 20;

/// A value on its way to JavaScript.
pub struct NewHandle {
    value: Rc<dyn Any>,
    bytes: usize,
}

impl NewHandle {
    pub fn new(value: impl Any) -> Self {
        Self::weighing(0, value)
    }

    /// The collector is told the bytes, so that large values make it run sooner.
    pub fn weighing(bytes: usize, value: impl Any) -> Self {
        Self { value: Rc::new(value), bytes: bytes + OVERHEAD }
    }
}

/// A share of the value behind a handle that JavaScript passed.
pub struct Held<T>(Rc<T>);

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// A value and its handle. The finalizer, which runs before `env` ends, removes it if no sweep has.
struct Entry {
    env: sys::napi_env,
    weak: sys::napi_ref,
    owned: NewHandle,
}

impl Entry {
    fn is_collected(&self) -> bool {
        let mut handle = null_mut();
        // SAFETY: the environment and the reference live as long as the entry.
        let status = unsafe { sys::napi_get_reference_value(self.env, self.weak, &raw mut handle) };
        status == sys::Status::napi_ok && handle.is_null()
    }

    /// Gives the bytes that it frees.
    fn release(self) -> usize {
        // SAFETY: as above, and the entry ends here.
        unsafe {
            sys::napi_delete_reference(self.env, self.weak);
            sys::napi_adjust_external_memory(self.env, -(self.owned.bytes as i64), &mut 0);
        }
        self.owned.bytes
    }
}

/// Tags count up, so one multiplication spreads them. Every call into the addon hashes one.
#[derive(Default)]
struct TagHasher(u64);

impl Hasher for TagHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_usize(byte.into()));
    }

    fn write_usize(&mut self, tag: usize) {
        self.0 = (self.0 ^ tag as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[derive(Default)]
struct Registry {
    entries: HashMap<usize, Entry, BuildHasherDefault<TagHasher>>,
    /// A tag is never used again, since a finalizer may still come after a sweep.
    last_tag: usize,
    bytes: usize,
    survivors: usize,
}

thread_local!(static REGISTRY: RefCell<Registry> = RefCell::new(Registry::new()));

impl Registry {
    /// Tags start at random, so that two copies of this addon in one process share none. They
    /// keep to 46 bits, since V8 may use a pointer's upper bits.
    fn new() -> Self {
        Self { last_tag: (RandomState::new().hash_one(()) >> 18) as usize, ..Self::default() }
    }

    fn add(&mut self, tag: usize, entry: Entry) {
        if self.bytes > self.survivors + self.survivors / 4 + SLACK {
            let collected = self.entries.extract_if(|_, entry| entry.is_collected());
            self.bytes -= collected.map(|(_, entry)| entry.release()).sum::<usize>();
            self.survivors = self.bytes;
        }
        self.bytes += entry.owned.bytes;
        self.entries.insert(tag, entry);
    }

    fn remove(&mut self, tag: usize) {
        self.bytes -= self.entries.remove(&tag).map_or(0, Entry::release);
        self.survivors = self.survivors.min(self.bytes);
    }

    fn next_tag(&mut self) -> usize {
        self.last_tag = self.last_tag.wrapping_add(1);
        self.last_tag
    }
}

extern "C" fn finalize(_env: sys::napi_env, tag: *mut c_void, _hint: *mut c_void) {
    // At exit the thread's registry may have gone already, and its values with it.
    let _ = REGISTRY.try_with(|registry| registry.borrow_mut().remove(tag.addr()));
}

impl ToNapiValue for NewHandle {
    unsafe fn to_napi_value(env: sys::napi_env, owned: Self) -> Result<sys::napi_value> {
        let (mut handle, mut weak) = (null_mut(), null_mut());
        let tag = REGISTRY.with_borrow_mut(Registry::next_tag);
        let data = without_provenance_mut(tag);
        // SAFETY: the caller vouches for `env`, and nothing reads through `data`.
        unsafe {
            check_status!(sys::napi_create_external(env, data, None, null_mut(), &raw mut handle))?;
            check_status!(sys::napi_add_finalizer(
                env,
                handle,
                data,
                Some(finalize),
                null_mut(),
                &raw mut weak
            ))?;
            sys::napi_adjust_external_memory(env, owned.bytes as i64, &mut 0);
        }
        REGISTRY.with_borrow_mut(|registry| registry.add(tag, Entry { env, weak, owned }));
        Ok(handle)
    }
}

impl<T: Any> FromNapiValue for Held<T> {
    #[inline]
    unsafe fn from_napi_value(env: sys::napi_env, handle: sys::napi_value) -> Result<Self> {
        let mut tag = null_mut();
        // SAFETY: the caller vouches for `env` and `handle`.
        let status = unsafe { sys::napi_get_value_external(env, handle, &raw mut tag) };
        let entry =
            |registry: &Registry| Some(registry.entries.get(&tag.addr())?.owned.value.clone());
        if status == sys::Status::napi_ok
            && let Some(value) = REGISTRY.with_borrow(entry)
            && let Ok(value) = value.downcast()
        {
            return Ok(Self(value));
        }
        let message = c"this object was not made by anyring, or is of another class";
        // SAFETY: as above.
        unsafe { sys::napi_throw_type_error(env, null(), message.as_ptr()) };
        Err(Error::from_status(Status::PendingException))
    }
}
