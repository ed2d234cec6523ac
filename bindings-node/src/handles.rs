//! Rust values that live as long as a JavaScript handle.
//!
//! Node runs finalizers only when its event loop turns, so a synchronous loop that builds rings
//! would keep them all. Making a handle therefore also frees the values whose handles the
//! collector has already taken.
#![allow(unsafe_code)]

use std::any::Any;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::c_void;
use std::ops::Deref;
use std::ptr::null_mut;
use std::rc::Rc;

use napi::bindgen_prelude::*;
use napi::{check_status, sys};

/// About what Node and the registry keep for any handle.
const OVERHEAD: usize = 512;
/// How much may pile up between sweeps, besides a quarter of what survived the last. Survivors
/// include garbage that the collector has yet to take, so a larger part would let that compound.
const SLACK: usize = 8 << 20;

/// What a handle points to.
struct Value(Box<dyn Any>);

/// A value on its way to JavaScript.
pub struct NewHandle {
    value: Rc<Value>,
    bytes: usize,
}

impl NewHandle {
    pub fn new(value: impl Any) -> Self {
        Self::weighing(0, value)
    }

    /// The collector is told the bytes, so that large values make it run sooner.
    pub fn weighing(bytes: usize, value: impl Any) -> Self {
        Self { value: Rc::new(Value(Box::new(value))), bytes: bytes + OVERHEAD }
    }
}

/// The value behind a handle that is an argument of the current call. It must not outlast the call.
pub struct Held<T: 'static>(&'static T);

impl<T> Deref for Held<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.0
    }
}

/// It is removed at the latest by its finalizer, which runs before `env` ends.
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

#[derive(Default)]
struct Registry {
    /// By a number that is never used again, since a finalizer may still come after a sweep.
    entries: HashMap<usize, Entry>,
    last_number: usize,
    bytes: usize,
    survivors: usize,
}

thread_local!(static REGISTRY: RefCell<Registry> = RefCell::default());

impl Registry {
    fn add(&mut self, number: usize, entry: Entry) {
        if self.bytes > self.survivors + self.survivors / 4 + SLACK {
            let collected = self.entries.extract_if(|_, entry| entry.is_collected());
            self.bytes -= collected.map(|(_, entry)| entry.release()).sum::<usize>();
            self.survivors = self.bytes;
        }
        self.bytes += entry.owned.bytes;
        self.entries.insert(number, entry);
    }

    fn remove(&mut self, number: usize) {
        self.bytes -= self.entries.remove(&number).map_or(0, Entry::release);
        self.survivors = self.survivors.min(self.bytes);
    }

    fn next_number(&mut self) -> usize {
        self.last_number += 1;
        self.last_number
    }
}

extern "C" fn finalize(_env: sys::napi_env, number: *mut c_void, _hint: *mut c_void) {
    // At exit the thread's registry may have gone already, and its values with it.
    let _ = REGISTRY.try_with(|registry| registry.borrow_mut().remove(number.addr()));
}

impl ToNapiValue for NewHandle {
    unsafe fn to_napi_value(env: sys::napi_env, owned: Self) -> Result<sys::napi_value> {
        let (mut handle, mut weak) = (null_mut(), null_mut());
        let number = REGISTRY.with_borrow_mut(Registry::next_number);
        let (value, tag) =
            (Rc::as_ptr(&owned.value).cast_mut().cast(), std::ptr::without_provenance_mut(number));
        // SAFETY: the caller vouches for `env`. The entry keeps the value until the handle has gone.
        unsafe {
            check_status!(sys::napi_create_external(
                env,
                value,
                None,
                null_mut(),
                &raw mut handle
            ))?;
            check_status!(sys::napi_add_finalizer(
                env,
                handle,
                tag,
                Some(finalize),
                null_mut(),
                &raw mut weak
            ))?;
            sys::napi_adjust_external_memory(env, owned.bytes as i64, &mut 0);
        }
        REGISTRY.with_borrow_mut(|registry| registry.add(number, Entry { env, weak, owned }));
        Ok(handle)
    }
}

impl<T> FromNapiValue for Held<T> {
    #[inline]
    unsafe fn from_napi_value(env: sys::napi_env, handle: sys::napi_value) -> Result<Self> {
        let mut value = null_mut();
        // SAFETY: `lib/` keeps handles private and passes only ours, and an argument is not collected.
        let Value(value) = unsafe {
            check_status!(sys::napi_get_value_external(env, handle, &raw mut value))?;
            &*value.cast()
        };
        value.downcast_ref().map(Self).ok_or_else(|| Error::from_status(Status::InvalidArg))
    }
}
