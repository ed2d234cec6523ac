//! The C layer's errors as JavaScript's.

use anyring::anyring_status::ANYRING_ERROR_PANIC;
use anyring::safe;
use napi::{Env, Error, Result, Status};

pub trait Throw<T> {
    fn throw(self, env: &Env) -> Result<T>;
}

impl<T> Throw<T> for safe::Result<T> {
    fn throw(self, env: &Env) -> Result<T> {
        self.or_else(|error| {
            match error.status {
                ANYRING_ERROR_PANIC => env.throw_error(&error.message, None)?,
                _ => env.throw_range_error(&in_camel_case(&error.message), None)?,
            }
            Err(Error::from_status(Status::PendingException))
        })
    }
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
