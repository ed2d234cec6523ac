//! A scheme's options: how it declares them, and their checked values.
//!
//! A scheme declares each option as a typed constant, lists its [`OptionSpec`], and reads it back
//! through the same constant.

mod spec;
mod typed;

use std::collections::BTreeMap;
use std::fmt;

pub(crate) use spec::OptionSpec;
pub(crate) use typed::{Choice, Flag, Number, Text, TypedOption};

use crate::error::{Error, Result, ensure, invalid};
use crate::secret::excerpt;

/// The value of an option.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(
    feature = "serde",
    serde(untagged, expecting = "an option must be true, false, a whole number or a string")
)]
pub enum Value {
    /// On or off.
    Flag(bool),
    /// A whole number.
    Number(i64),
    /// Free text, or one of a list of words.
    Text(String),
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(flag) => flag.fmt(formatter),
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => text.fmt(formatter),
        }
    }
}

/// Every option of a scheme with its value, given or default.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Options(BTreeMap<&'static str, Value>);

impl Options {
    /// Checks the given values against the options of the named scheme, and fills in the rest.
    pub(crate) fn resolve<'a>(
        scheme: &str,
        specs: &[OptionSpec],
        given: impl IntoIterator<Item = (&'a str, Value)>,
    ) -> Result<Self> {
        let mut values = BTreeMap::new();
        for (name, value) in given {
            let spec = specs.iter().find(|spec| spec.name == name);
            let spec = spec.ok_or_else(|| unknown(scheme, specs, name))?;
            let repeated = values.insert(spec.name, spec.accept(value)?).is_some();
            ensure!(!repeated, "the option `{}` is given twice", spec.name);
        }
        let given: Vec<&str> = values.keys().copied().collect();
        for spec in specs.iter().filter(|spec| !given.contains(&spec.name)) {
            let default = spec.default(&given).ok_or_else(|| {
                invalid!("{scheme} needs the option `{}`: {}", spec.name, spec.about)
            })?;
            values.insert(spec.name, default);
        }
        Ok(Self(values))
    }

    /// The options and their values, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.0.iter().map(|(name, value)| (*name, value))
    }

    /// The value of an option, in the type that it was declared with.
    pub(crate) fn get<O: TypedOption>(&self, option: &O) -> O::Value<'_> {
        option.read(self.0.get(option.name()))
    }

    /// The options whose values are not those of a ring built with none.
    pub(crate) fn changed(&self, specs: &[OptionSpec]) -> Vec<(&'static str, &Value)> {
        self.without_defaults(specs, |_| true).collect()
    }

    /// The options that a ring's document lists.
    #[cfg(feature = "serde")]
    pub(crate) fn written(&self, specs: &[OptionSpec]) -> BTreeMap<&'static str, &Value> {
        self.without_defaults(specs, |spec| spec.added_later).collect()
    }

    fn without_defaults(
        &self,
        specs: &[OptionSpec],
        among: fn(&OptionSpec) -> bool,
    ) -> impl Iterator<Item = (&'static str, &Value)> {
        self.iter().filter(move |&(name, value)| {
            let mut own = specs.iter().filter(|spec| spec.name == name && among(spec));
            !own.any(|spec| spec.default(&[]).as_ref() == Some(value))
        })
    }
}

fn unknown(scheme: &str, specs: &[OptionSpec], name: &str) -> Error {
    let names: Vec<_> = specs.iter().map(|spec| format!("`{}`", spec.name)).collect();
    let known = if names.is_empty() { "none".into() } else { names.join(", ") };
    invalid!("unknown option `{}`: {scheme} has {known}", excerpt(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: Flag = Flag::new("old", false, "");
    const NEW: Flag = Flag::new("new", false, "");
    const COUNT: Number = Number::required("count", [0, 9], "how many");
    const SPECS: [OptionSpec; 3] = [OLD.spec(), NEW.spec().added_later(), COUNT.spec()];

    #[test]
    fn an_option_added_later_is_written_only_when_it_is_changed() {
        let written = |new| {
            let given = [("count", Value::Number(0)), ("new", Value::Flag(new))];
            let options = Options::resolve("s", &SPECS, given).unwrap();
            assert_eq!((options.get(&NEW), options.get(&COUNT)), (new, 0));
            options.written(&SPECS).into_keys().collect::<Vec<_>>()
        };
        assert_eq!(written(false), ["count", "old"]);
        assert_eq!(written(true), ["count", "new", "old"]);
    }

    #[test]
    fn an_option_with_no_default_must_be_given() {
        let error = Options::resolve("s", &SPECS, []).unwrap_err();
        assert_eq!(error.to_string(), "s needs the option `count`: how many");
    }
}
