//! Reading the arguments of a dynamic language, written once for all bindings.

/// cbindgen:ignore
pub(crate) mod scalar;

mod language;
mod nodes;

use std::ffi::c_char;
use std::ptr::null_mut;

use anyring_core::limits::MAX_NODES;
pub use language::*;

use crate::boundary::{c_string, give_pointer, give_text, report, text};
use crate::builder::draft_mut;
use crate::{anyring_builder, anyring_error, anyring_status};

/// Adds the nodes of a binding's value: a list of names and nodes, or a mapping from name to
/// weight. Those of a set, which `is_unordered`, are sorted. After a failure none is added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_builder_add_nodes(
    builder: Option<&mut anyring_builder>,
    language: Option<&anyring_language>,
    value: usize,
    is_unordered: bool,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        report(error, || {
            let draft = draft_mut(builder)?;
            let mut nodes = nodes::nodes(Value::new(language, value)?)?;
            if is_unordered {
                nodes::sort(&mut nodes);
            }
            draft.nodes.append(&mut nodes);
            // One node past the limit is enough for the refusal.
            draft.nodes.truncate(MAX_NODES + 1);
            Ok(())
        })
    }
}

/// The name in a binding's value, which is a name or a node.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_language_name(
    language: Option<&anyring_language>,
    value: usize,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe { give_text(out, error, || nodes::name(Value::new(language, value)?)) }
}

/// A binding's value as the text of the named option, or NULL if it is absent.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_language_option(
    language: Option<&anyring_language>,
    name: *const c_char,
    value: usize,
    out: *mut *mut c_char,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give_pointer(out, error, || {
            let option = nodes::option(text(name)?, Value::new(language, value)?)?;
            Ok(option.map_or(null_mut(), |text| c_string(&text).into_raw()))
        })
    }
}
