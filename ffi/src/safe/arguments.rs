//! The checks on a dynamic language's arguments, written once for all bindings.
//!
//! A binding says what kind of value it holds by implementing [`Argument`]. This file decides
//! which kinds each argument may have, and words the refusals. The ring then checks the values.

use std::fmt::{self, Display};

use anyring_core::limits::MAX_POINTS;

use super::{Builder, Error, hide_password};
use crate::anyring_status::ANYRING_ERROR_INVALID;
use crate::{ANYRING_DEFAULT_FACTOR, ANYRING_MAX_NODES, anyring_node_token, anyring_slot_range};

/// One past the limit is enough for the refusal, so an endless list is refused too.
const NODES_READ: usize = ANYRING_MAX_NODES + 1;
const FIELDS: [&str; 7] = ["name", "weight", "alias", "zone", "tokens", "slots", "backup"];

/// What a value is, if it is not a collection.
pub enum Scalar {
    /// `None`, `null` or `undefined`.
    Absent,
    /// A boolean.
    Flag(bool),
    /// An exact integer.
    Integer(i128),
    /// Any other value of an integer's type: JavaScript's `1.5`, or Python's `10**400`.
    Inexact(f64),
    /// A number of a type that integers do not have: Python's `1.5` and `3.0`.
    Float(f64),
    /// Text.
    Text(String),
    /// Anything else.
    Other,
}

/// A value of a binding's language.
pub trait Argument: Sized {
    /// The language's exception.
    type Error;
    /// How a node is written in the language.
    const NODE: &str;

    /// What the value is.
    fn scalar(&self) -> Checked<Self, Scalar>;
    /// Up to `most` of its items, if it is a list or another iterable. Text is not one.
    fn items(&self, most: usize) -> Checked<Self, Option<Vec<Self>>>;
    /// Up to `most` of its keys and values, if it is a mapping.
    fn entries(&self, most: usize) -> Checked<Self, Option<Vec<(Self, Self)>>>;
    /// The names of its fields, if it could describe a node.
    fn field_names(&self) -> Checked<Self, Option<Vec<String>>>;
    /// One of those fields, unless it is left out.
    fn field(&self, name: &str) -> Checked<Self, Option<Self>>;
    /// Whether it is a ring.
    fn is_ring(&self) -> Checked<Self, bool>;
    /// Whether the order of its items differs between processes.
    fn is_unordered(&self) -> bool;
    /// The value as the language prints it.
    fn shown(&self) -> String;
    /// The exception for a wrong type.
    fn type_error(&self, message: String) -> Self::Error;
    /// The exception for a wrong value.
    fn value_error(&self, error: Error) -> Self::Error;
}

/// The outcome of a check.
pub type Checked<A, T> = Result<T, <A as Argument>::Error>;

/// A name as a message quotes it.
struct Name<'a>(&'a str);

impl Display for Name<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}", hide_password(self.0))
    }
}

/// The start of a value for a message, without passwords.
pub fn shown(value: &impl Argument) -> String {
    // A collection can hold several names, and a password can hold a space.
    let words: Vec<_> = value.shown().split(' ').map(hide_password).collect();
    let mut shown = hide_password(&words.join(" "));
    if let Some((end, _)) = shown.char_indices().nth(200) {
        shown.replace_range(end.., "...");
    }
    shown
}

/// The exception for a value that is not what was wanted.
#[cold]
pub fn wrong_type<A: Argument>(what: impl Display, wanted: &str, value: &A) -> A::Error {
    value.type_error(format!("{what} must be {wanted}, not {}", shown(value)))
}

#[cold]
fn wrong_value<A: Argument>(what: impl Display, allowed: impl Display, value: &A) -> A::Error {
    let message = format!("{what} cannot be {}: it takes {allowed}", shown(value));
    value.value_error(Error { status: ANYRING_ERROR_INVALID, message })
}

/// Text.
pub fn text<A: Argument>(what: impl Display, value: &A) -> Checked<A, String> {
    match value.scalar()? {
        Scalar::Text(text) => Ok(text),
        _ => Err(wrong_type(what, "a string", value)),
    }
}

/// Any number. A boolean is not one.
pub fn real<A: Argument>(what: impl Display, value: &A) -> Checked<A, f64> {
    match value.scalar()? {
        Scalar::Integer(integer) => Ok(integer as f64),
        Scalar::Inexact(number) | Scalar::Float(number) => Ok(number),
        _ => Err(wrong_type(what, "a number", value)),
    }
}

/// An integer that fits the unsigned type `T`.
#[inline]
pub fn whole<A: Argument, T: TryFrom<i128>>(what: impl Display, value: &A) -> Checked<A, T> {
    let whole = match value.scalar()? {
        Scalar::Integer(integer) => integer.try_into().ok(),
        Scalar::Inexact(_) => None,
        _ => return Err(wrong_type(what, "an integer", value)),
    };
    let bits = 8 * size_of::<T>();
    whole.ok_or_else(|| {
        wrong_value(what, format_args!("an exact integer from 0 up to 2^{bits} - 1"), value)
    })
}

/// The factor of bounded loads, which may be absent.
pub fn factor<A: Argument>(value: &A) -> Checked<A, f64> {
    match value.scalar()? {
        Scalar::Absent => Ok(ANYRING_DEFAULT_FACTOR),
        _ => real("the factor", value),
    }
}

fn list<A: Argument, T>(
    what: impl Display,
    value: &A,
    most: usize,
    check: impl FnMut(&A) -> Checked<A, T>,
) -> Checked<A, Vec<T>> {
    let items = value.items(most)?.ok_or_else(|| wrong_type(what, "a list", value))?;
    items.iter().map(check).collect()
}

/// The ids of a Chord network.
pub fn ids<A: Argument>(value: &A) -> Checked<A, Vec<u64>> {
    list("the ids", value, NODES_READ, |id| whole("an id", id))
}

/// The names in a list of names or nodes.
pub fn names<A: Argument>(value: &A) -> Checked<A, Vec<String>> {
    list("the names", value, usize::MAX, |item| match item.scalar()? {
        Scalar::Text(name) => Ok(name),
        _ => name_field(item),
    })
}

fn name_field<A: Argument>(node: &A) -> Checked<A, String> {
    let name = if node.field_names()?.is_some() { node.field("name")? } else { None };
    text("a node's name", &name.ok_or_else(|| wrong_type("a node", A::NODE, node))?)
}

#[derive(Default, PartialEq, PartialOrd)]
struct Node {
    name: String,
    weight: f64,
    texts: Vec<(&'static str, String)>,
    tokens: Option<Vec<anyring_node_token>>,
    slots: Option<Vec<anyring_slot_range>>,
}

fn token<A: Argument>(value: &A) -> Checked<A, anyring_node_token> {
    let integer = match value.scalar()? {
        Scalar::Integer(integer) => Some(integer),
        // Documents and drivers write tokens as decimal strings.
        Scalar::Text(digits) => digits.trim().parse().ok(),
        Scalar::Inexact(_) => None,
        _ => return Err(wrong_type("a token", "an integer", value)),
    };
    let fits = |integer: &i128| (i64::MIN.into()..=u64::MAX.into()).contains(integer);
    (integer.filter(fits))
        .map(|integer| anyring_node_token { bits: integer as u64, is_signed: integer < 0 })
        .ok_or_else(|| wrong_value("a token", "an exact 64-bit integer", value))
}

fn slot_range<A: Argument>(value: &A) -> Checked<A, anyring_slot_range> {
    match value.items(3)?.as_deref() {
        Some([first, last]) => {
            Ok(anyring_slot_range { first: whole("a slot", first)?, last: whole("a slot", last)? })
        }
        _ => Err(wrong_type("a range of slots", "a pair of its first and last", value)),
    }
}

fn weighted<A: Argument>(name: String, weight: Option<&A>) -> Checked<A, Node> {
    let real = |weight| real(format_args!("the weight of node {}", Name(&name)), weight);
    Ok(Node { weight: weight.map_or(Ok(1.0), real)?, name, ..Node::default() })
}

fn node<A: Argument>(value: &A) -> Checked<A, Node> {
    if let Scalar::Text(name) = value.scalar()? {
        return weighted::<A>(name, None);
    }
    let mut node = weighted(name_field(value)?, value.field("weight")?.as_ref())?;
    let name = Name(&node.name);
    for field in value.field_names()?.unwrap_or_default() {
        if !FIELDS.contains(&field.as_str()) {
            let (field, known) = (Name(&field), FIELDS.join(", "));
            let message = format!("unknown field {field} of node {name}: a node has {known}");
            return Err(value.type_error(message));
        }
    }
    for &field in &FIELDS[2..] {
        let Some(given) = value.field(field)? else { continue };
        if matches!(given.scalar()?, Scalar::Absent) {
            continue;
        }
        let (what, most) = (format_args!("the {field} of node {name}"), MAX_POINTS + 1);
        match field {
            "tokens" => node.tokens = Some(list(what, &given, most, token)?),
            "slots" => node.slots = Some(list(what, &given, most, slot_range)?),
            "backup" => match given.scalar()? {
                Scalar::Flag(flag) => node.texts.push((field, flag.to_string())),
                _ => return Err(wrong_type(what, "a boolean", &given)),
            },
            _ => node.texts.push((field, text(what, &given)?)),
        }
    }
    Ok(node)
}

/// Adds a list of names and nodes, or a mapping from name to weight.
pub fn add_nodes<A: Argument>(builder: &mut Builder, value: &A) -> Checked<A, ()> {
    // A ring iterates over its names alone, so its weights would be lost.
    if value.is_ring()? {
        let message =
            "a Ring is not a list: pass its `nodes`, since a Ring's `nodes` keep the weights";
        return Err(value.type_error(message.into()));
    }
    let entry = |(name, weight): &(A, A)| weighted(text("a node's name", name)?, Some(weight));
    let mut nodes = match value.entries(NODES_READ)? {
        Some(entries) => entries.iter().map(entry).collect::<Checked<A, Vec<_>>>()?,
        None => list("the nodes", value, NODES_READ, node)?,
    };
    // Many schemes depend on the order.
    if value.is_unordered() {
        nodes.sort_by(|a, b| {
            let rest = || a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal);
            a.name.cmp(&b.name).then(a.weight.total_cmp(&b.weight)).then_with(rest)
        });
    }
    let add = |node: &Node| {
        builder.add_node(&node.name, node.weight)?;
        node.tokens.iter().for_each(|tokens| builder.set_node_tokens(tokens));
        node.slots.iter().for_each(|slots| builder.set_node_slots(slots));
        node.texts.iter().try_for_each(|(field, text)| builder.set_node_field(field, text))
    };
    nodes.iter().try_for_each(add).map_err(|error| value.value_error(error))
}

/// A builder that only carries nodes.
pub fn nodes<A: Argument>(value: &A) -> Checked<A, Builder> {
    let mut builder = Builder::new("").map_err(|error| value.value_error(error))?;
    add_nodes(&mut builder, value)?;
    Ok(builder)
}

/// An option's value as the C layer takes it, unless it is absent.
pub fn option<A: Argument>(name: &str, value: &A) -> Checked<A, Option<String>> {
    let what = format_args!("the option `{name}`");
    let text = match value.scalar()? {
        Scalar::Absent => return Ok(None),
        Scalar::Flag(flag) => flag.to_string(),
        Scalar::Integer(integer) => integer.to_string(),
        Scalar::Text(text) => text,
        Scalar::Inexact(_) => {
            return Err(wrong_value(what, "an exact integer within its limit", value));
        }
        _ => return Err(wrong_type(what, "a string, an integer or a boolean", value)),
    };
    Ok(Some(text))
}
