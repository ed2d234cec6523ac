//! Describing a ring, one call at a time.

use std::ffi::c_char;

use anyring_core::limits::{MAX_NODES, MAX_POINTS};
use anyring_core::{Node, Ring};

use crate::anyring_status::ANYRING_ERROR_RANGE;
use crate::boundary::{Failure, Outcome, free, give, guarded, needed, slice, text};
use crate::{anyring_error, anyring_ring, anyring_status};

/// Collects a scheme, nodes and options. The first bad call is reported when it is used.
pub struct anyring_builder(Outcome<Draft>);

/// A node's position on the ring.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_node_token {
    /// Its 64 bits.
    pub bits: u64,
    /// Whether they are those of an int64_t.
    pub is_signed: bool,
}

/// A range of slots or partitions.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_slot_range {
    /// The first.
    pub first: u32,
    /// The last, included.
    pub last: u32,
}

#[derive(Default)]
pub(crate) struct Draft {
    pub scheme: String,
    pub nodes: Vec<Node>,
    pub options: Vec<(String, String)>,
}

impl Draft {
    fn last_node(&mut self) -> Outcome<&mut Node> {
        let message = "a node's field was set before any node was added";
        self.nodes.last_mut().ok_or(Failure(ANYRING_ERROR_RANGE, message.into()))
    }
}

pub(crate) fn draft(builder: Option<&anyring_builder>) -> Outcome<&Draft> {
    needed(builder)?.0.as_ref().map_err(Failure::clone)
}

pub(crate) fn draft_mut(builder: Option<&mut anyring_builder>) -> Outcome<&mut Draft> {
    needed(builder)?.0.as_mut().map_err(|failure| failure.clone())
}

/// Makes the change, or keeps its failure unless there is an earlier one.
fn edit(mut builder: Option<&mut anyring_builder>, change: impl FnOnce(&mut Draft) -> Outcome) {
    let outcome = guarded(|| change(draft_mut(builder.as_deref_mut())?));
    if let (Err(failure), Some(builder)) = (outcome, builder) {
        builder.0 = Err(failure);
    }
}

/// A builder for the named scheme. It is never NULL. The scheme may be NULL where only the
/// builder's nodes are used, or for parsing a text that names its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_builder_new(scheme: *const c_char) -> Box<anyring_builder> {
    Box::new(anyring_builder(guarded(|| {
        let scheme = if scheme.is_null() { "" } else { unsafe { text(scheme) }? };
        Ok(Draft { scheme: scheme.into(), ..Draft::default() })
    })))
}

/// Adds a node at the end of the list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_builder_add_node(
    builder: Option<&mut anyring_builder>,
    name: *const c_char,
    weight: f64,
) {
    edit(builder, |draft| {
        // One node past the limit is enough for the refusal.
        draft.nodes.truncate(MAX_NODES);
        draft.nodes.push(Node::new(unsafe { text(name) }?, weight));
        Ok(())
    });
}

/// Sets a field of the node added last: "alias", "zone", "tokens" (as "1,-2,3"), "slots"
/// (as "0-99,200-299") or "backup" (as "true").
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_builder_set_node_field(
    builder: Option<&mut anyring_builder>,
    field: *const c_char,
    value: *const c_char,
) {
    edit(builder, |draft| Ok(unsafe { draft.last_node()?.set_field(text(field)?, text(value)?) }?));
}

/// Sets the tokens of the node added last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_builder_set_node_tokens(
    builder: Option<&mut anyring_builder>,
    tokens: *const anyring_node_token,
    count: usize,
) {
    let value = |&anyring_node_token { bits, is_signed }| {
        if is_signed { i128::from(bits as i64) } else { i128::from(bits) }
    };
    edit(builder, |draft| {
        // One token past the limit is enough for the refusal.
        let tokens = unsafe { slice(tokens, count) }?.iter().take(MAX_POINTS + 1);
        draft.last_node()?.tokens = Some(tokens.map(value).collect());
        Ok(())
    });
}

/// Sets the slots of the node added last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_builder_set_node_slots(
    builder: Option<&mut anyring_builder>,
    ranges: *const anyring_slot_range,
    count: usize,
) {
    edit(builder, |draft| {
        let ranges = unsafe { slice(ranges, count) }?.iter();
        draft.last_node()?.slots = Some(ranges.map(|range| (range.first, range.last)).collect());
        Ok(())
    });
}

/// Sets one of the scheme's options, once. Write a flag as "true" or "false".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_builder_set_option(
    builder: Option<&mut anyring_builder>,
    name: *const c_char,
    value: *const c_char,
) {
    edit(builder, |draft| {
        draft.options.push(unsafe { (text(name)?.into(), text(value)?.into()) });
        Ok(())
    });
}

/// Builds the ring, or reports the first thing wrong with any call so far.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_builder_build(
    builder: Option<&anyring_builder>,
    out: *mut *mut anyring_ring,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let Draft { scheme, nodes, options } = draft(builder)?;
            Ok(Ring::with_options(nodes.iter().cloned(), scheme, options)?.into())
        })
    }
}

/// Builds a ring from a server list or another program's configuration, with the builder's scheme
/// and options. The option "pool" chooses among a file's pools. The builder's nodes are not used.
#[cfg(feature = "config")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_builder_parse(
    builder: Option<&anyring_builder>,
    list: *const c_char,
    len: usize,
    out: *mut *mut anyring_ring,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let Draft { scheme, options, .. } = draft(builder)?;
            let text = crate::boundary::utf8(slice(list.cast(), len)?)?;
            let mut options = options.clone();
            let pool = options.extract_if(.., |(name, _)| name == "pool").next();
            let pool = pool.as_ref().map(|(_, name)| name.as_str());
            Ok(anyring_config::parse(text, scheme, &options, pool)?.into())
        })
    }
}

/// Frees a builder. Rings built from it live on.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_builder_free(builder: Option<Box<anyring_builder>>) {
    free(builder);
}
