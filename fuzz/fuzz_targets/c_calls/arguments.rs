//! Arguments as C passes them, and the header's conventions for what comes back.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::{dangling_mut, null};

use anyring::anyring_status::{ANYRING_ERROR_PANIC, ANYRING_OK};
use anyring::*;
use arbitrary::Arbitrary;

/// One of the handles that are alive, counted from the newest, or NULL.
#[derive(Arbitrary, Clone, Copy, Debug)]
pub struct Pick(u8);

pub struct Pool<T>(Vec<Box<T>>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Pool<T> {
    fn index(&self, Pick(pick): Pick) -> Option<usize> {
        let age = usize::from(pick).checked_rem(self.0.len()).filter(|_| pick != u8::MAX)?;
        Some(self.0.len() - 1 - age)
    }

    pub fn get(&self, pick: Pick) -> Option<&T> {
        self.index(pick).map(|index| &*self.0[index])
    }

    pub fn get_mut(&mut self, pick: Pick) -> Option<&mut T> {
        self.index(pick).map(|index| &mut *self.0[index])
    }

    pub fn take(&mut self, pick: Pick) -> Option<Box<T>> {
        self.index(pick).map(|index| self.0.remove(index))
    }

    pub fn keep(&mut self, handle: Option<Box<T>>) {
        self.0.extend(handle);
    }
}

/// NUL-terminated bytes that need not be UTF-8, or NULL.
#[derive(Arbitrary, Debug)]
pub struct Text(pub Option<CString>);

impl Text {
    pub fn of(text: &str) -> Self {
        Self(CString::new(text).ok())
    }

    pub fn pointer(&self) -> *const c_char {
        self.0.as_deref().map_or(null(), CStr::as_ptr)
    }
}

#[derive(Arbitrary, Debug)]
pub enum Bytes {
    Valid(Box<[u8]>),
    Null { len: usize },
}

impl Bytes {
    pub fn data(&self) -> *const c_void {
        self.key().data
    }

    pub fn len(&self) -> usize {
        self.key().len
    }

    pub fn key(&self) -> anyring_key {
        match self {
            Self::Valid(bytes) => anyring_key { data: bytes.as_ptr().cast(), len: bytes.len() },
            &Self::Null { len } => anyring_key { data: null(), len },
        }
    }

    /// NULL is a key only with a length of 0.
    pub fn is_key(&self) -> bool {
        !matches!(self, Self::Null { len: 1.. })
    }
}

pub fn succeeded(status: anyring_status) -> bool {
    assert_ne!(status, ANYRING_ERROR_PANIC);
    status == ANYRING_OK
}

/// Makes a call that reports an error, which it must do exactly if it fails.
pub unsafe fn reported(call: impl FnOnce(*mut *mut anyring_error) -> anyring_status) -> bool {
    let mut error = dangling_mut();
    let ok = succeeded(call(&mut error));
    assert_eq!(ok, error.is_null());
    if !ok {
        let error = unsafe { Box::from_raw(error) };
        let message = unsafe { CStr::from_ptr(anyring_error_message(Some(&error))) };
        assert!(!message.to_str().expect("a message is UTF-8").is_empty());
        anyring_error_free(Some(error));
    }
    ok
}

unsafe fn pointer<T>(
    call: impl FnOnce(*mut *mut T, *mut *mut anyring_error) -> anyring_status,
) -> Option<*mut T> {
    let mut out = dangling_mut();
    let ok = unsafe { reported(|error| call(&mut out, error)) };
    assert_eq!(ok, !out.is_null(), "an output is NULL exactly after a failure");
    ok.then_some(out)
}

pub unsafe fn handle<T>(
    call: impl FnOnce(*mut *mut T, *mut *mut anyring_error) -> anyring_status,
) -> Option<Box<T>> {
    unsafe { pointer(call).map(|out| Box::from_raw(out)) }
}

pub unsafe fn text(
    call: impl FnOnce(*mut *mut c_char, *mut *mut anyring_error) -> anyring_status,
) -> Option<String> {
    let out = unsafe { pointer(call) }?;
    let text = unsafe { CStr::from_ptr(out) }.to_str().expect("text is UTF-8").to_owned();
    unsafe { anyring_string_free(out) };
    Some(text)
}

pub unsafe fn json(
    call: impl FnOnce(*mut *mut c_char, *mut *mut anyring_error) -> anyring_status,
) -> Option<serde_json::Value> {
    unsafe { text(call) }.map(|text| serde_json::from_str(&text).expect("the text is JSON"))
}
