//! A scheme's options: how it declares them, and their checked values.

use std::collections::BTreeMap;
use std::fmt;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use crate::error::{ensure, excerpt, invalid};
use crate::{Result, Scheme, limits};

/// The value of an option.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "an option must be true, false, a whole number or a string")]
pub enum Value {
    /// On or off.
    Flag(bool),
    /// A whole number.
    Number(i64),
    /// Free text, or one of a list of words.
    Text(String),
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

/// An option that a scheme has.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OptionSpec {
    pub name: &'static str,
    pub kind: Kind,
    pub about: &'static str,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Flag {
        default: bool,
    },
    /// A flag that is on by default, unless the named option is given.
    FlagUnless(&'static str),
    Number {
        default: i64,
        least: i64,
        most: i64,
    },
    /// Empty by default.
    Text,
    Choice {
        default: &'static str,
        words: &'static dyn Words,
    },
}

/// A table from the words of a choice to what each means to the scheme.
pub(crate) trait Words: fmt::Debug + Sync {
    fn words(&self) -> Vec<&'static str>;
}

impl<T: fmt::Debug + Sync, const N: usize> Words for [(&'static str, T); N] {
    fn words(&self) -> Vec<&'static str> {
        self.iter().map(|(word, _)| *word).collect()
    }
}

impl OptionSpec {
    pub const fn flag(name: &'static str, default: bool, about: &'static str) -> Self {
        Self { name, kind: Kind::Flag { default }, about }
    }

    pub const fn number(
        name: &'static str,
        default: i64,
        [least, most]: [i64; 2],
        about: &'static str,
    ) -> Self {
        Self { name, kind: Kind::Number { default, least, most }, about }
    }

    pub const fn text(name: &'static str, about: &'static str) -> Self {
        Self { name, kind: Kind::Text, about }
    }

    pub const fn choice(
        name: &'static str,
        default: &'static str,
        words: &'static dyn Words,
        about: &'static str,
    ) -> Self {
        Self { name, kind: Kind::Choice { default, words }, about }
    }

    fn default(&self, is_given: impl Fn(&str) -> bool) -> Value {
        match self.kind {
            Kind::Flag { default } => Value::Flag(default),
            Kind::FlagUnless(other) => Value::Flag(!is_given(other)),
            Kind::Number { default, .. } => Value::Number(default),
            Kind::Text => Value::Text(String::new()),
            Kind::Choice { default, .. } => Value::Text(default.into()),
        }
    }

    fn read(&self, text: &str) -> Result<Value> {
        limits::check_text("option value", text)?;
        let value = match self.kind {
            Kind::Flag { .. } | Kind::FlagUnless(_) => match text.to_ascii_lowercase().as_str() {
                "true" | "1" => Some(Value::Flag(true)),
                "false" | "0" => Some(Value::Flag(false)),
                _ => None,
            },
            Kind::Number { least, most, .. } => text
                .parse()
                .ok()
                .filter(|number| (least..=most).contains(number))
                .map(Value::Number),
            Kind::Text => Some(Value::Text(text.into())),
            Kind::Choice { words, .. } => words
                .words()
                .into_iter()
                .find(|word| word.eq_ignore_ascii_case(text))
                .map(|word| Value::Text(word.into())),
        };
        value.ok_or_else(|| {
            invalid!("the option `{}` cannot be {text:?}: it takes {}", self.name, self.allowed())
        })
    }

    fn allowed(&self) -> String {
        match self.kind {
            Kind::Flag { .. } | Kind::FlagUnless(_) => "true or false".into(),
            Kind::Number { least, most, .. } => {
                format!("a whole number from {least} up to the limit of {most}")
            }
            Kind::Text => "any text".into(),
            Kind::Choice { words, .. } => format!("one of {}", words.words().join(", ")),
        }
    }

    /// Every value, where there are few enough to try them all.
    pub fn values(&self) -> Vec<&'static str> {
        match self.kind {
            Kind::Flag { .. } | Kind::FlagUnless(_) => vec!["false", "true"],
            Kind::Choice { words, .. } => words.words(),
            Kind::Number { .. } | Kind::Text => Vec::new(),
        }
    }
}

impl Serialize for OptionSpec {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", self.name)?;
        map.serialize_entry("default", &self.default(|_| false))?;
        map.serialize_entry("allowed", &self.allowed())?;
        map.serialize_entry("about", self.about)?;
        map.end()
    }
}

/// Every option of a scheme with its value, given or default.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Options(BTreeMap<&'static str, Value>);

impl Options {
    pub(crate) fn resolve(
        scheme: &Scheme,
        given: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<Self> {
        let mut values = BTreeMap::new();
        for (name, text) in given {
            let spec = scheme.options.iter().find(|spec| spec.name == name.as_ref());
            let spec = spec.ok_or_else(|| unknown(scheme, name.as_ref()))?;
            let repeated = values.insert(spec.name, spec.read(text.as_ref())?).is_some();
            ensure!(!repeated, "the option `{}` is given twice", spec.name);
        }
        let is_given = |option: &str| given.iter().any(|(name, _)| name.as_ref() == option);
        for spec in scheme.options {
            values.entry(spec.name).or_insert_with(|| spec.default(is_given));
        }
        Ok(Self(values))
    }

    /// The options and their values, by name.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.0.iter().map(|(name, value)| (*name, value))
    }

    /// The options whose values are not those of a ring built with none.
    pub(crate) fn changed(&self, scheme: &Scheme) -> Vec<(&'static str, &Value)> {
        let is_default = |name, value| {
            scheme.options.iter().any(|spec| spec.name == name && spec.default(|_| false) == value)
        };
        self.iter().filter(|&(name, value)| !is_default(name, value.clone())).collect()
    }

    pub(crate) fn flag(&self, name: &str) -> bool {
        self.0[name] == Value::Flag(true)
    }

    pub(crate) fn number(&self, name: &str) -> i64 {
        match self.0[name] {
            Value::Number(number) => number,
            _ => unreachable!("{name} is declared as a number"),
        }
    }

    pub(crate) fn text(&self, name: &str) -> &str {
        match &self.0[name] {
            Value::Text(text) => text,
            _ => unreachable!("{name} is declared as text"),
        }
    }

    pub(crate) fn choice<T: Copy>(&self, name: &str, table: &[(&str, T)]) -> T {
        let entry = table.iter().find(|(word, _)| *word == self.text(name));
        entry.expect("the value was checked against this table").1
    }
}

fn unknown(scheme: &Scheme, name: &str) -> crate::Error {
    let names: Vec<_> = scheme.options.iter().map(|spec| format!("`{}`", spec.name)).collect();
    let known = if names.is_empty() { "none".into() } else { names.join(", ") };
    invalid!("unknown option `{}`: {} has {known}", excerpt(name), scheme.name)
}
