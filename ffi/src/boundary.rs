//! Crossing the boundary: checked arguments in, statuses out, and no panic across.
//!
//! Each `unsafe fn` here needs its pointers to be NULL, or valid for their lengths.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

use anyring_core::{ErrorKind, NO_NODE};

use crate::anyring_status::*;
use crate::{anyring_error, anyring_status};

/// The message is static text where a lookup can fail, so that a failed lookup does not allocate.
#[derive(Clone)]
pub(crate) struct Failure(pub anyring_status, pub Cow<'static, str>);

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

/// cbindgen:ignore
const NULL: Failure =
    Failure(ANYRING_ERROR_NULL, Cow::Borrowed("a pointer that is needed is NULL"));
/// cbindgen:ignore
pub(crate) const RANGE: Failure =
    Failure(ANYRING_ERROR_RANGE, Cow::Borrowed("an index, length or offset is out of range"));

impl From<anyring_core::Error> for Failure {
    fn from(error: anyring_core::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Invalid => ANYRING_ERROR_INVALID,
            ErrorKind::Limit => ANYRING_ERROR_LIMIT,
        };
        Self(status, error.to_string().into())
    }
}

#[inline]
pub(crate) fn guarded<T>(body: impl FnOnce() -> Outcome<T>) -> Outcome<T> {
    let panicked =
        |_| Err(Failure(ANYRING_ERROR_PANIC, "anyring has a bug: please report this call".into()));
    #[cfg(test)]
    let body = || crate::guards::panic_in_place_of(body);
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(panicked)
}

#[inline]
pub(crate) fn status(body: impl FnOnce() -> Outcome) -> anyring_status {
    guarded(body).map_or_else(|failure| failure.0, |()| ANYRING_OK)
}

/// For a function that returns a value: `fallback` stands for any failure.
#[inline]
pub(crate) fn value_or<T>(fallback: T, body: impl FnOnce() -> Outcome<T>) -> T {
    guarded(body).unwrap_or(fallback)
}

/// The body of every `*_free`.
pub(crate) fn free<T>(handle: Option<T>) {
    value_or((), || needed(handle).map(drop));
}

/// As [`status`], also writing the error if the caller wants it.
pub(crate) unsafe fn report(
    error: *mut *mut anyring_error,
    body: impl FnOnce() -> Outcome,
) -> anyring_status {
    let failure = guarded(body).err();
    if !error.is_null() {
        let boxed = |failure: &Failure| {
            Box::into_raw(Box::new(anyring_error { message: c_string(&failure.1) }))
        };
        unsafe { error.write(failure.as_ref().map_or(null_mut(), boxed)) };
    }
    failure.map_or(ANYRING_OK, |failure| failure.0)
}

pub(crate) unsafe fn give_pointer<T>(
    out: *mut *mut T,
    error: *mut *mut anyring_error,
    body: impl FnOnce() -> Outcome<*mut T>,
) -> anyring_status {
    unsafe {
        report(error, || {
            write(out, null_mut())?;
            write(out, body()?)
        })
    }
}

/// Hands the caller a new handle.
pub(crate) unsafe fn give<T>(
    out: *mut *mut T,
    error: *mut *mut anyring_error,
    body: impl FnOnce() -> Outcome<T>,
) -> anyring_status {
    unsafe { give_pointer(out, error, || Ok(Box::into_raw(Box::new(body()?)))) }
}

/// Hands the caller new text.
pub(crate) unsafe fn give_text(
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
    body: impl FnOnce() -> Outcome<String>,
) -> anyring_status {
    unsafe { give_pointer(out, error, || Ok(c_string(&body()?).into_raw())) }
}

/// Lets `body` fill a buffer of indices, none of which can be taken for a node after a failure.
#[inline]
pub(crate) unsafe fn fill_indices(
    out: *mut u32,
    count: usize,
    body: impl FnOnce(&mut [u32]) -> Outcome,
) -> Outcome {
    let out = unsafe { output(out, count, NO_NODE) }?;
    guarded(|| body(out)).inspect_err(|_| out.fill(NO_NODE))
}

pub(crate) fn index_or_none(index: Option<usize>) -> u32 {
    index.map_or(NO_NODE, |index| index as u32)
}

pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text).unwrap_or_else(|_| c_string(&text.replace('\0', "\\0")))
}

#[inline]
pub(crate) fn needed<T>(handle: Option<T>) -> Outcome<T> {
    #[cfg(test)]
    crate::guards::note_an_argument();
    handle.ok_or(NULL)
}

#[inline]
pub(crate) unsafe fn write<T>(out: *mut T, value: T) -> Outcome {
    let out = needed(std::ptr::NonNull::new(out))?;
    unsafe { out.write(value) };
    Ok(())
}

#[inline]
fn checked<T>(data: *const T, len: usize) -> Outcome<*mut T> {
    #[cfg(test)]
    crate::guards::note_an_argument();
    match len {
        0 => Ok(std::ptr::dangling_mut()),
        _ if data.is_null() => Err(NULL),
        _ if len > isize::MAX as usize / size_of::<T>() || !data.is_aligned() => Err(RANGE),
        _ => Ok(data.cast_mut()),
    }
}

#[inline]
pub(crate) unsafe fn slice<'a, T>(data: *const T, len: usize) -> Outcome<&'a [T]> {
    Ok(unsafe { std::slice::from_raw_parts(checked(data, len)?, len) })
}

/// The caller's output buffer, filled with `blank`. C may pass uninitialised memory, of which
/// Rust cannot make a slice.
#[inline]
pub(crate) unsafe fn output<'a, T: Copy>(
    data: *mut T,
    len: usize,
    blank: T,
) -> Outcome<&'a mut [T]> {
    let data = checked(data, len)?;
    unsafe {
        std::slice::from_raw_parts_mut(data.cast(), len).fill(MaybeUninit::new(blank));
        Ok(std::slice::from_raw_parts_mut(data, len))
    }
}

#[inline]
pub(crate) unsafe fn bytes<'a>(data: *const std::ffi::c_void, len: usize) -> Outcome<&'a [u8]> {
    unsafe { slice(data.cast(), len) }
}

pub(crate) fn utf8(bytes: &[u8]) -> Outcome<&str> {
    str::from_utf8(bytes)
        .map_err(|error| Failure(ANYRING_ERROR_UTF8, format!("text is not UTF-8: {error}").into()))
}

pub(crate) unsafe fn text<'a>(text: *const c_char) -> Outcome<&'a str> {
    needed((!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }))
        .and_then(|text| utf8(text.to_bytes()))
}

pub(crate) unsafe fn texts<'a>(list: *const *const c_char, count: usize) -> Outcome<Vec<&'a str>> {
    unsafe { slice(list, count)?.iter().map(|&item| text(item)).collect() }
}
