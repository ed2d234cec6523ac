//! Which values of a dynamic language are nodes, names and options. The ring then checks what
//! they hold.

use std::ffi::CStr;
use std::fmt::{self, Display};

use anyring_core::limits::{MAX_NODES, MAX_POINTS};
use anyring_core::{Node, hide_password};

use super::language::Value;
use super::language::anyring_view::*;
use super::scalar::{Argument, Scalar, real, whole, wrong_type, wrong_value};
use crate::anyring_status::{ANYRING_ERROR_INVALID, ANYRING_ERROR_TYPE};
use crate::boundary::Outcome;

/// One past the limit is enough for the refusal, so an endless list is refused too.
/// cbindgen:ignore
const NODES_READ: usize = MAX_NODES + 1;
/// cbindgen:ignore
const FIELDS: [&str; 7] = ["name", "weight", "alias", "zone", "tokens", "slots", "backup"];

/// A name as a message quotes it.
struct Name<'a>(&'a str);

impl Display for Name<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.200?}", hide_password(self.0))
    }
}

/// A list of names and nodes, or a mapping from name to weight.
pub(super) fn nodes(value: Value) -> Outcome<Vec<Node>> {
    let Some(mut members) = value.members(ANYRING_VIEW_ENTRIES, NODES_READ)? else {
        return list("the nodes", value, NODES_READ, node);
    };
    let entries = std::iter::from_fn(|| members.next().zip(members.next()));
    entries.take(NODES_READ).map(|(key, value)| entry(key, value)).collect()
}

/// Many schemes depend on the order, which in a set differs between processes.
pub(super) fn sort(nodes: &mut [Node]) {
    fn fields(node: &Node) -> impl Ord {
        (&node.alias, &node.zone, node.backup, &node.tokens, &node.slots)
    }
    nodes.sort_by(|a, b| {
        a.name.cmp(&b.name).then(a.weight.total_cmp(&b.weight)).then(fields(a).cmp(&fields(b)))
    });
}

/// A name, or that of a node.
pub(super) fn name(value: Value) -> Outcome<String> {
    text_of(value)?.map_or_else(|| name_field(value), Ok)
}

/// An option's value as a builder takes it, unless it is absent.
pub(super) fn option(name: &str, value: Value) -> Outcome<Option<String>> {
    let what = format_args!("the option `{name}`");
    let text = match value.scalar()? {
        Scalar::Absent => return Ok(None),
        Scalar::Flag(flag) => flag.to_string(),
        Scalar::Integer(integer) => integer.to_string(),
        Scalar::Text(text) => without_nul(text, value)?,
        Scalar::Inexact(_) => {
            return Err(wrong_value(what, "an exact integer within its limit", &value));
        }
        _ => return Err(wrong_type(what, "a string, an integer or a boolean", &value)),
    };
    Ok(Some(text))
}

fn entry(key: Value, value: Value) -> Outcome<Node> {
    let is_in_list = key.has_php_arrays()
        && matches!(key.scalar()?, Scalar::Integer(_))
        && !matches!(value.scalar()?, Scalar::Integer(_) | Scalar::Float(_));
    if is_in_list { node(value) } else { weighted(text("a node's name", key)?, Some(value)) }
}

fn node(value: Value) -> Outcome<Node> {
    if let Some(name) = text_of(value)? {
        return weighted(name, None);
    }
    let node = weighted(name_field(value)?, value.field(c"weight")?)?;
    let name = Name(&node.name);
    for field in value.members(ANYRING_VIEW_FIELD_NAMES, usize::MAX)?.into_iter().flatten() {
        let field = text("a field's name", field)?;
        if !FIELDS.contains(&field.as_str()) {
            let (field, known) = (Name(&field), FIELDS.join(", "));
            let message = format!("unknown field {field} of node {name}: a node has {known}");
            return Err(value.error(ANYRING_ERROR_TYPE, message));
        }
    }
    let most = MAX_POINTS + 1;
    Ok(Node {
        alias: optional(value, &name, c"alias", |what, given| text(what, given))?,
        zone: optional(value, &name, c"zone", |what, given| text(what, given))?,
        tokens: optional(value, &name, c"tokens", |what, given| list(what, given, most, token))?,
        slots: optional(value, &name, c"slots", |what, given| list(what, given, most, slots))?,
        backup: optional(value, &name, c"backup", flag)?.unwrap_or_default(),
        ..node
    })
}

/// A field that may be left out or absent. `read` is told what to call it.
fn optional<T>(
    node: Value,
    name: &Name,
    field: &CStr,
    read: impl FnOnce(fmt::Arguments, Value) -> Outcome<T>,
) -> Outcome<Option<T>> {
    match node.field(field)? {
        Some(given) if !matches!(given.scalar()?, Scalar::Absent) => {
            read(format_args!("the {} of node {name}", field.to_string_lossy()), given).map(Some)
        }
        _ => Ok(None),
    }
}

fn name_field(node: Value) -> Outcome<String> {
    let has_fields = node.members(ANYRING_VIEW_FIELD_NAMES, 0)?.is_some();
    match if has_fields { node.field(c"name")? } else { None } {
        Some(name) => text("a node's name", name),
        None => Err(wrong_type("a node", node.node_form()?, &node)),
    }
}

fn weighted(name: String, weight: Option<Value>) -> Outcome<Node> {
    let real = |weight| real(format_args!("the weight of node {}", Name(&name)), &weight);
    let weight = weight.map_or(Ok(1.0), real)?;
    Ok(Node::new(name, weight))
}

fn token(value: Value) -> Outcome<i128> {
    let integer = match value.scalar()? {
        Scalar::Integer(integer) => Some(integer),
        // Documents and drivers write tokens as decimal strings.
        Scalar::Text(digits) => digits.trim().parse().ok(),
        Scalar::Inexact(_) => None,
        _ => return Err(wrong_type("a token", "an integer", &value)),
    };
    let fits = |integer: &i128| (i64::MIN.into()..=u64::MAX.into()).contains(integer);
    integer.filter(fits).ok_or_else(|| wrong_value("a token", "an exact 64-bit integer", &value))
}

fn slots(value: Value) -> Outcome<(u32, u32)> {
    let items = value.members(ANYRING_VIEW_ITEMS, 3)?.into_iter().flatten();
    match &Vec::from_iter(items.take(3))[..] {
        [first, last] => Ok((whole("a slot", first)?, whole("a slot", last)?)),
        _ => Err(wrong_type("a range of slots", "a pair of its first and last", &value)),
    }
}

fn flag(what: fmt::Arguments, value: Value) -> Outcome<bool> {
    match value.scalar()? {
        Scalar::Flag(flag) => Ok(flag),
        _ => Err(wrong_type(what, "a boolean", &value)),
    }
}

fn list<T>(
    what: impl Display,
    value: Value,
    most: usize,
    read: fn(Value) -> Outcome<T>,
) -> Outcome<Vec<T>> {
    let items = value.members(ANYRING_VIEW_ITEMS, most)?;
    items.ok_or_else(|| wrong_type(what, "a list", &value))?.take(most).map(read).collect()
}

fn text(what: impl Display, value: Value) -> Outcome<String> {
    text_of(value)?.ok_or_else(|| wrong_type(what, "a string", &value))
}

fn text_of(value: Value) -> Outcome<Option<String>> {
    match value.scalar()? {
        Scalar::Text(text) => without_nul(text, value).map(Some),
        Scalar::Integer(integer) if value.has_php_arrays() => Ok(Some(integer.to_string())),
        _ => Ok(None),
    }
}

/// C would cut the text short at a NUL, and take it for another name.
fn without_nul(text: String, value: Value) -> Outcome<String> {
    if text.contains('\0') {
        let message = format!("{} holds a NUL character", Name(&text));
        return Err(value.error(ANYRING_ERROR_INVALID, message));
    }
    Ok(text)
}
