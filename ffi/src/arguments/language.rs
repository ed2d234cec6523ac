//! How the library reads the values of a binding's language: by asking the binding.

use std::borrow::Cow;
use std::ffi::{c_char, c_void};

use super::scalar::{Argument, Scalar};
use crate::anyring_status::{self, ANYRING_ERROR_INTERRUPTED};
use crate::boundary::{Failure, Outcome, RANGE, needed, slice, text, utf8};

/// A value's kind: a collection, or anything else that has no kind of its own.
pub const ANYRING_SCALAR_OTHER: u32 = 0;
/// `None`, `null` or `undefined`.
pub const ANYRING_SCALAR_ABSENT: u32 = 1;
/// A boolean. `bits` is 0 or 1.
pub const ANYRING_SCALAR_FLAG: u32 = 2;
/// An integer. `bits` is its uint64_t.
pub const ANYRING_SCALAR_UNSIGNED: u32 = 3;
/// An integer. `bits` is its int64_t.
pub const ANYRING_SCALAR_SIGNED: u32 = 4;
/// Any other value of an integer's type, in `real`: JavaScript's `1.5`, or Python's `10**400`.
pub const ANYRING_SCALAR_INEXACT: u32 = 5;
/// A number of a type that integers do not have, in `real`.
pub const ANYRING_SCALAR_FLOAT: u32 = 6;
/// Text, in `text` and `len`.
pub const ANYRING_SCALAR_TEXT: u32 = 7;

/// What a value is.
#[repr(C)]
pub struct anyring_scalar {
    /// An ANYRING_SCALAR_ constant.
    pub kind: u32,
    /// A boolean or an integer.
    pub bits: u64,
    /// Another number.
    pub real: f64,
    /// UTF-8, which must last until the binding is next asked anything.
    pub text: *const c_char,
    /// Its length in bytes.
    pub len: usize,
}

/// The members that are asked of a value.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum anyring_view {
    /// The items of a list, or of anything else that can be iterated. Text has none.
    ANYRING_VIEW_ITEMS = 0,
    /// Each key of a mapping, followed by its value.
    ANYRING_VIEW_ENTRIES = 1,
    /// The names of the fields of anything that could describe a node.
    ANYRING_VIEW_FIELD_NAMES = 2,
}

/// Values with consecutive numbers.
#[repr(C)]
#[derive(Default)]
pub struct anyring_members {
    /// False at first, and if the value has no such view or field.
    pub is_found: bool,
    /// The number of the first.
    pub first: usize,
    /// How many there are.
    pub count: usize,
}

/// A binding's answers about its language's values, for the length of one call. The binding gives
/// each value a number. A function that returns false, as after an exception, ends the call with
/// ANYRING_ERROR_INTERRUPTED.
#[repr(C)]
pub struct anyring_language {
    /// It is passed to each function.
    pub context: *mut c_void,
    /// Says what a value is.
    pub describe: Option<
        unsafe extern "C" fn(context: *mut c_void, value: usize, out: *mut anyring_scalar) -> bool,
    >,
    /// Numbers a value's members. It may stop after `most` items or entries.
    pub members: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            value: usize,
            view: anyring_view,
            most: usize,
            out: *mut anyring_members,
        ) -> bool,
    >,
    /// Numbers one field of a value that has field names.
    pub field: Option<
        unsafe extern "C" fn(
            context: *mut c_void,
            value: usize,
            name: *const c_char,
            out: *mut anyring_members,
        ) -> bool,
    >,
    /// Gives the value as the language prints it, until the binding is next asked anything. The
    /// library hides its passwords.
    pub show: Option<unsafe extern "C" fn(context: *mut c_void, value: usize) -> *const c_char>,
    /// How a node is written in the language, for messages.
    pub node_form: *const c_char,
    /// Whether arrays are as in PHP, where one may hold both nodes and names with their weights,
    /// and the key "7" becomes an integer. An integer then serves as a name.
    pub has_php_arrays: bool,
}

/// cbindgen:ignore
const GIVEN_UP: Failure =
    Failure(ANYRING_ERROR_INTERRUPTED, Cow::Borrowed("the binding could not read a value"));

/// A value that the binding holds.
#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    language: &'a anyring_language,
    number: usize,
}

impl<'a> Value<'a> {
    /// The language's functions and text must be as its fields say.
    pub unsafe fn new(language: Option<&'a anyring_language>, number: usize) -> Outcome<Self> {
        Ok(Self { language: needed(language)?, number })
    }

    pub fn has_php_arrays(&self) -> bool {
        self.language.has_php_arrays
    }

    pub fn node_form(&self) -> Outcome<&'a str> {
        unsafe { text(self.language.node_form) }
    }

    pub fn members(&self, view: anyring_view, most: usize) -> Outcome<Option<Members<'a>>> {
        let (ask, context) = (needed(self.language.members)?, self.language.context);
        self.numbered(|out| unsafe { ask(context, self.number, view, most, out) })
    }

    pub fn field(&self, name: &std::ffi::CStr) -> Outcome<Option<Self>> {
        let (ask, context) = (needed(self.language.field)?, self.language.context);
        let found =
            self.numbered(|out| unsafe { ask(context, self.number, name.as_ptr(), out) })?;
        Ok(found.and_then(|mut members| members.next()))
    }

    fn numbered(
        &self,
        ask: impl FnOnce(&mut anyring_members) -> bool,
    ) -> Outcome<Option<Members<'a>>> {
        let mut found = anyring_members::default();
        if !ask(&mut found) {
            return Err(GIVEN_UP);
        }
        let numbers = found.first..found.first.checked_add(found.count).ok_or(RANGE)?;
        Ok(found.is_found.then_some(Members { language: self.language, numbers }))
    }
}

pub(super) struct Members<'a> {
    language: &'a anyring_language,
    numbers: std::ops::Range<usize>,
}

impl<'a> Iterator for Members<'a> {
    type Item = Value<'a>;

    fn next(&mut self) -> Option<Value<'a>> {
        self.numbers.next().map(|number| Value { language: self.language, number })
    }
}

impl Argument for Value<'_> {
    type Error = Failure;

    fn scalar(&self) -> Outcome<Scalar> {
        let text = std::ptr::null();
        let mut it =
            anyring_scalar { kind: ANYRING_SCALAR_OTHER, bits: 0, real: 0.0, text, len: 0 };
        let describe = needed(self.language.describe)?;
        if !unsafe { describe(self.language.context, self.number, &raw mut it) } {
            return Err(GIVEN_UP);
        }
        Ok(match it.kind {
            ANYRING_SCALAR_OTHER => Scalar::Other,
            ANYRING_SCALAR_ABSENT => Scalar::Absent,
            ANYRING_SCALAR_FLAG => Scalar::Flag(it.bits != 0),
            ANYRING_SCALAR_UNSIGNED => Scalar::Integer(it.bits.into()),
            ANYRING_SCALAR_SIGNED => Scalar::Integer((it.bits as i64).into()),
            ANYRING_SCALAR_INEXACT => Scalar::Inexact(it.real),
            ANYRING_SCALAR_FLOAT => Scalar::Float(it.real),
            ANYRING_SCALAR_TEXT => {
                Scalar::Text(utf8(unsafe { slice(it.text.cast(), it.len) }?)?.into())
            }
            _ => return Err(RANGE),
        })
    }

    fn shown(&self) -> String {
        let show = needed(self.language.show);
        let shown = show.and_then(|show| unsafe { text(show(self.language.context, self.number)) });
        shown.unwrap_or("a value that cannot be printed").into()
    }

    fn error(&self, status: anyring_status, message: String) -> Failure {
        Failure(status, message.into())
    }
}
