//! JavaScript's values, for the checks in `anyring::safe::arguments`.

use std::ffi::CStr;

use anyring::safe::arguments::{self, Argument, Collection, Scalar};
use anyring::{anyring_status, safe};
use napi::bindgen_prelude::*;
use napi::{UnknownRef, ValueType};
use napi_derive::napi;

use crate::errors::{exception, in_snake_case};

/// The largest integer that a number holds exactly.
const MAX_SAFE_INTEGER: f64 = ((1u64 << 53) - 1) as f64;

/// The functions of `lib/arguments.js` that do what Node-API cannot, such as iterating.
struct Helpers(UnknownRef);

#[napi(catch_unwind)]
fn set_helpers(env: &Env, helpers: Unknown) -> Result<()> {
    env.set_instance_data(Helpers(helpers.create_ref()?), (), |ending| {
        let _ = ending.value.0.unref(&ending.env);
    })
}

/// An argument as the caller gave it.
#[derive(Clone)]
pub struct Given<'env>(pub &'env Env, pub Unknown<'env>);

impl<'env> Given<'env> {
    fn ask<T: FromNapiValue>(&self, helper: &str, most: usize) -> Result<T> {
        let helpers = self.0.get_instance_data::<Helpers>()?;
        let helpers = helpers.ok_or_else(|| Error::from_reason("load lib/arguments.js first"))?;
        let helper: Function<FnArgs<(Unknown, f64)>, T> =
            helpers.0.get_value(self.0)?.coerce_to_object()?.get_named_property(helper)?;
        helper.call((self.1, most as f64).into())
    }

    fn ask_for_list(&self, helper: &str, most: usize) -> Result<Option<Vec<Self>>> {
        let items: Option<Vec<Unknown<'env>>> = self.ask(helper, most)?;
        Ok(items.map(|items| items.into_iter().map(|item| Self(self.0, item)).collect()))
    }

    fn text(&self) -> Result<String> {
        let text = self.1.coerce_to_string()?.into_utf16()?.as_str();
        text.map_err(|_| lone_surrogate(self.0, &arguments::shown(self)))
    }
}

/// As UTF-8 it would become U+FFFD, and so another text.
pub fn lone_surrogate(env: &Env, what: &str) -> Error {
    let status = anyring_status::ANYRING_ERROR_UTF8;
    exception(env, safe::Error { status, message: format!("{what} holds a lone surrogate") })
}

impl Argument for Given<'_> {
    type Error = Error;

    #[inline]
    fn scalar(&self) -> Result<Scalar> {
        Ok(match self.1.get_type()? {
            ValueType::Undefined | ValueType::Null => Scalar::Absent,
            ValueType::Boolean => Scalar::Flag(bool::from_unknown(self.1)?),
            ValueType::String => Scalar::Text(self.text()?),
            ValueType::Number => match f64::from_unknown(self.1)? {
                whole if whole.abs() <= MAX_SAFE_INTEGER && whole as i64 as f64 == whole => {
                    Scalar::Integer((whole as i64).into())
                }
                number => Scalar::Inexact(number),
            },
            ValueType::BigInt => match BigInt::from_unknown(self.1)?.get_i128() {
                (integer, true) => Scalar::Integer(integer),
                _ => Scalar::Inexact(f64::INFINITY),
            },
            _ => Scalar::Other,
        })
    }

    fn shown(&self) -> String {
        self.ask("shown", usize::MAX).unwrap_or_else(|_| "a value that cannot be printed".into())
    }

    fn error(&self, status: anyring_status, message: String) -> Error {
        exception(self.0, safe::Error { status, message })
    }
}

impl<'env> Collection for Given<'env> {
    const NODE: &'static CStr = c"a name or an object such as { name, weight }";

    fn items(&self, most: usize) -> Result<Option<Vec<Self>>> {
        self.ask_for_list("items", most)
    }

    fn entries(&self, most: usize) -> Result<Option<Vec<(Self, Self)>>> {
        let entries: Option<Vec<(Unknown<'env>, Unknown<'env>)>> = self.ask("entries", most)?;
        let entry = |(key, value)| (Self(self.0, key), Self(self.0, value));
        Ok(entries.map(|entries| entries.into_iter().map(entry).collect()))
    }

    fn field_names(&self) -> Result<Option<Vec<Self>>> {
        self.ask_for_list("fieldNames", usize::MAX)
    }

    fn field(&self, name: &str) -> Result<Option<Self>> {
        let field: Option<Unknown<'env>> = self.1.coerce_to_object()?.get(name)?;
        Ok(field.map(|field| Self(self.0, field)))
    }

    fn is_ring(&self) -> Result<bool> {
        self.ask("isRing", usize::MAX)
    }

    fn is_unordered(&self) -> bool {
        false
    }
}

/// A value for a message, without passwords.
#[napi(catch_unwind)]
fn shown(env: &Env, value: Unknown) -> String {
    arguments::shown(&Given(env, value))
}

#[napi(catch_unwind)]
fn hide_password(name: String) -> String {
    safe::hide_password(&name)
}

#[napi(catch_unwind)]
fn count(env: &Env, what: String, value: Unknown) -> Result<u32> {
    arguments::whole(what, &Given(env, value))
}

/// The options that are given, as the C layer spells them.
#[napi(catch_unwind)]
pub fn option_texts(env: &Env, options: Unknown) -> Result<Vec<(String, String)>> {
    let (options, mut texts) = (Given(env, options), Vec::new());
    let wrong_type = || arguments::wrong_type("the options", "an object", &options);
    for (name, value) in options.entries(usize::MAX)?.ok_or_else(wrong_type)? {
        let name = in_snake_case(&arguments::text("an option", &name)?);
        texts.extend(arguments::option(&name, &value)?.map(|text| (name, text)));
    }
    Ok(texts)
}
