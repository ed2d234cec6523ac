//! One value of a dynamic language as one of C's types, and the words of a refusal.

use std::fmt::Display;

use anyring_core::hide_password;

use crate::anyring_status::{self, ANYRING_ERROR_INVALID, ANYRING_ERROR_TYPE};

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

    /// What the value is.
    fn scalar(&self) -> Checked<Self, Scalar>;
    /// The value as the language prints it.
    fn shown(&self) -> String;
    /// The exception for a status.
    fn error(&self, status: anyring_status, message: String) -> Self::Error;
}

/// The outcome of a check.
pub type Checked<A, T> = Result<T, <A as Argument>::Error>;

/// The start of a value for a message, without passwords.
pub fn shown(value: &impl Argument) -> String {
    // A collection can hold several names, and a password can hold a space.
    let printed = value.shown();
    let words: Vec<_> = printed.split(' ').map(hide_password).collect();
    let mut shown = hide_password(&words.join(" ")).into_owned();
    if let Some((end, _)) = shown.char_indices().nth(200) {
        shown.replace_range(end.., "...");
    }
    shown
}

/// The exception for a value that is not what was wanted.
#[cold]
pub fn wrong_type<A: Argument>(what: impl Display, wanted: &str, value: &A) -> A::Error {
    value.error(ANYRING_ERROR_TYPE, format!("{what} must be {wanted}, not {}", shown(value)))
}

#[cold]
pub(super) fn wrong_value<A: Argument>(
    what: impl Display,
    allowed: impl Display,
    value: &A,
) -> A::Error {
    let message = format!("{what} cannot be {}: it takes {allowed}", shown(value));
    value.error(ANYRING_ERROR_INVALID, message)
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
