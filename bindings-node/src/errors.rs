//! The C layer's errors as JavaScript's.

use anyring::anyring_status::{ANYRING_ERROR_PANIC, ANYRING_ERROR_TYPE};
use anyring::safe;
use napi::{Env, Error, Result, Status};

pub trait Throw<T> {
    fn throw(self, env: &Env) -> Result<T>;
}

impl<T> Throw<T> for safe::Result<T> {
    fn throw(self, env: &Env) -> Result<T> {
        self.map_err(|error| exception(env, error))
    }
}

/// Throws, and gives the error that tells napi so.
pub fn exception(env: &Env, error: safe::Error) -> Error {
    thrown(match error.status {
        ANYRING_ERROR_PANIC => env.throw_error(&error.message, None),
        ANYRING_ERROR_TYPE => env.throw_type_error(&in_camel_case(&error.message), None),
        _ => env.throw_range_error(&in_camel_case(&error.message), None),
    })
}

fn thrown(outcome: Result<()>) -> Error {
    outcome.err().unwrap_or_else(|| Error::from_status(Status::PendingException))
}

/// Respells the names in backticks, and leaves the user's values in double quotes as they are.
fn in_camel_case(message: &str) -> String {
    let (mut respelled, mut opened, mut characters) = (String::new(), None, message.chars());
    while let Some(character) = characters.next() {
        match (opened, character) {
            (Some('`'), '_') => {
                respelled.extend(characters.next().map(|initial| initial.to_ascii_uppercase()));
                continue;
            }
            (Some('"'), '\\') => {
                respelled.push(character);
                respelled.extend(characters.next());
                continue;
            }
            (None, '"' | '`') => opened = Some(character),
            (Some(opener), _) if opener == character => opened = None,
            _ => {}
        }
        respelled.push(character);
    }
    respelled
}

/// An option's name as the C layer spells it.
pub fn in_snake_case(name: &str) -> String {
    let mut respelled = String::new();
    for character in name.chars() {
        respelled.extend(character.is_ascii_uppercase().then_some('_'));
        respelled.push(character.to_ascii_lowercase());
    }
    respelled
}
