//! A binding's values as arguments. It implements [`Argument`] and [`Collection`], and this file
//! makes of them the [`anyring_language`] through which the C layer reads nodes, names and options.

use std::ffi::{CStr, CString, c_char, c_void};
use std::ptr::null;

use super::{Builder, Error, Result, c_text, call, take_optional_text, take_text};
use crate::anyring_status::ANYRING_ERROR_TYPE;
use crate::anyring_view::*;
pub use crate::arguments::scalar::{
    Argument, Checked, Scalar, real, shown, text, whole, wrong_type,
};
use crate::boundary::{c_string, value_or};
use crate::*;

/// A value that may hold others.
pub trait Collection: Argument + Clone {
    /// How a node is written in the language.
    const NODE: &CStr;

    /// Up to `most` of its items, if it is a list or another iterable. Text is not one.
    fn items(&self, most: usize) -> Checked<Self, Option<Vec<Self>>>;
    /// Up to `most` of its keys and values, if it is a mapping.
    fn entries(&self, most: usize) -> Checked<Self, Option<Vec<(Self, Self)>>>;
    /// The names of its fields, if it could describe a node.
    fn field_names(&self) -> Checked<Self, Option<Vec<Self>>>;
    /// One of those fields, unless it is left out.
    fn field(&self, name: &str) -> Checked<Self, Option<Self>>;
    /// Whether it is a ring.
    fn is_ring(&self) -> Checked<Self, bool>;
    /// Whether the order of its items differs between processes.
    fn is_unordered(&self) -> bool;
}

/// Adds a list of names and nodes, or a mapping from name to weight.
pub fn add_nodes<A: Collection>(builder: &mut Builder, value: &A) -> Checked<A, ()> {
    // A ring iterates over its names alone, so its weights would be lost.
    if value.is_ring()? {
        let message =
            "a Ring is not a list: pass its `nodes`, since a Ring's `nodes` keep the weights";
        return Err(value.error(ANYRING_ERROR_TYPE, message.into()));
    }
    let (builder, is_unordered) = (Some(&mut *builder.0), value.is_unordered());
    read(value, |language| {
        call(|error| unsafe {
            anyring_builder_add_nodes(builder, language, 0, is_unordered, error)
        })
    })
}

/// A builder that only carries nodes.
pub fn nodes<A: Collection>(value: &A) -> Checked<A, Builder> {
    let mut builder = Builder::new("").map_err(|error| value.error(error.status, error.message))?;
    add_nodes(&mut builder, value)?;
    Ok(builder)
}

/// The names in a list of names or nodes.
pub fn names<A: Collection>(value: &A) -> Checked<A, Vec<String>> {
    let name = |language: Option<&anyring_language>| {
        take_text(|out, error| unsafe { anyring_language_name(language, 0, out, error) })
    };
    list("the names", value, usize::MAX)?.iter().map(|item| read(item, name)).collect()
}

/// An option's value as a builder takes it, unless it is absent.
pub fn option<A: Collection>(name: &str, value: &A) -> Checked<A, Option<String>> {
    read(value, |language| {
        let name = c_text(name)?;
        take_optional_text(|out, error| unsafe {
            anyring_language_option(language, name.as_ptr(), 0, out, error)
        })
    })
}

/// The factor of bounded loads, which may be absent.
pub fn factor<A: Argument>(value: &A) -> Checked<A, f64> {
    match value.scalar()? {
        Scalar::Absent => Ok(ANYRING_DEFAULT_FACTOR),
        _ => real("the factor", value),
    }
}

/// The ids of a Chord network. One past the limit is enough for the refusal.
pub fn ids<A: Collection>(value: &A) -> Checked<A, Vec<u64>> {
    list("the ids", value, ANYRING_MAX_NODES + 1)?.iter().map(|id| whole("an id", id)).collect()
}

fn list<A: Collection>(what: &str, value: &A, most: usize) -> Checked<A, Vec<A>> {
    value.items(most)?.ok_or_else(|| wrong_type(what, "a list", value))
}

/// What the C layer has been given in one call.
struct Context<A: Argument> {
    /// By their numbers.
    values: Vec<A>,
    /// The last of each kind of text, which it may still be reading.
    text: String,
    shown: CString,
    /// What the language raised when it was asked about a value.
    exception: Option<A::Error>,
}

/// Makes a call in which `value` has the number 0.
fn read<A: Collection, T>(
    value: &A,
    call: impl FnOnce(Option<&anyring_language>) -> Result<T>,
) -> Checked<A, T> {
    let values = vec![value.clone()];
    let mut context =
        Context { values, text: String::new(), shown: CString::default(), exception: None };
    let result = call(Some(&anyring_language {
        context: (&raw mut context).cast(),
        describe: Some(describe::<A>),
        members: Some(members::<A>),
        field: Some(field::<A>),
        show: Some(show::<A>),
        node_form: A::NODE.as_ptr(),
        has_php_arrays: false,
    }));
    result.map_err(|Error { status, message }| {
        context.exception.unwrap_or_else(|| value.error(status, message))
    })
}

/// Writes the answer to a question of the C layer, or keeps the exception and returns false.
unsafe fn answer<A: Argument, T>(
    context: *mut c_void,
    out: *mut T,
    find: impl FnOnce(&mut Context<A>) -> Checked<A, T>,
) -> bool {
    let context = unsafe { &mut *context.cast::<Context<A>>() };
    value_or(false, || {
        let found = find(context).map_err(|exception| context.exception = Some(exception));
        Ok(found.map(|found| unsafe { out.write(found) }).is_ok())
    })
}

unsafe extern "C" fn describe<A: Argument>(
    context: *mut c_void,
    value: usize,
    out: *mut anyring_scalar,
) -> bool {
    let find = |context: &mut Context<A>| {
        let (kind, bits, real) = match context.values[value].scalar()? {
            Scalar::Absent => (ANYRING_SCALAR_ABSENT, 0, 0.0),
            Scalar::Flag(flag) => (ANYRING_SCALAR_FLAG, flag.into(), 0.0),
            Scalar::Integer(integer) => match (u64::try_from(integer), i64::try_from(integer)) {
                (Ok(unsigned), _) => (ANYRING_SCALAR_UNSIGNED, unsigned, 0.0),
                (_, Ok(signed)) => (ANYRING_SCALAR_SIGNED, signed as u64, 0.0),
                _ => (ANYRING_SCALAR_INEXACT, 0, integer as f64),
            },
            Scalar::Inexact(real) => (ANYRING_SCALAR_INEXACT, 0, real),
            Scalar::Float(real) => (ANYRING_SCALAR_FLOAT, 0, real),
            Scalar::Text(text) => {
                context.text = text;
                (ANYRING_SCALAR_TEXT, 0, 0.0)
            }
            Scalar::Other => (ANYRING_SCALAR_OTHER, 0, 0.0),
        };
        let (text, len) = (context.text.as_ptr().cast(), context.text.len());
        Ok(anyring_scalar { kind, bits, real, text, len })
    };
    unsafe { answer(context, out, find) }
}

unsafe extern "C" fn members<A: Collection>(
    context: *mut c_void,
    value: usize,
    view: anyring_view,
    most: usize,
    out: *mut anyring_members,
) -> bool {
    let in_turn = |entries: Vec<(A, A)>| entries.into_iter().flat_map(<[A; 2]>::from).collect();
    let find = |context: &mut Context<A>| {
        let value = &context.values[value];
        let found = match view {
            ANYRING_VIEW_ITEMS => value.items(most)?,
            ANYRING_VIEW_ENTRIES => value.entries(most)?.map(in_turn),
            ANYRING_VIEW_FIELD_NAMES => value.field_names()?,
        };
        Ok(context.number(found))
    };
    unsafe { answer(context, out, find) }
}

unsafe extern "C" fn field<A: Collection>(
    context: *mut c_void,
    value: usize,
    name: *const c_char,
    out: *mut anyring_members,
) -> bool {
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy();
    let find = |context: &mut Context<A>| {
        let found = context.values[value].field(&name)?;
        Ok(context.number(found.map(|field| [field])))
    };
    unsafe { answer(context, out, find) }
}

unsafe extern "C" fn show<A: Argument>(context: *mut c_void, value: usize) -> *const c_char {
    let find = |context: &mut Context<A>| {
        context.shown = c_string(&context.values[value].shown());
        Ok(context.shown.as_ptr())
    };
    let mut shown = null();
    unsafe { answer(context, &raw mut shown, find) };
    shown
}

impl<A: Argument> Context<A> {
    fn number(&mut self, found: Option<impl IntoIterator<Item = A>>) -> anyring_members {
        let (is_found, first) = (found.is_some(), self.values.len());
        self.values.extend(found.into_iter().flatten());
        anyring_members { is_found, first, count: self.values.len() - first }
    }
}
