//! An option as a scheme lists it: its name, default and allowed values.

use std::fmt;

use super::Value;
use crate::error::{Result, invalid};
use crate::limits;

#[derive(Clone, Copy, Debug)]
pub(crate) struct OptionSpec {
    pub name: &'static str,
    pub about: &'static str,
    pub(super) kind: Kind,
    #[cfg_attr(not(feature = "serde"), expect(dead_code, reason = "only the document reads it"))]
    pub(super) added_later: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Flag { default: bool, flipped_by: Option<&'static str> },
    Number { default: Option<i64>, least: i64, most: i64 },
    Text,
    Choice { default: &'static str, words: &'static dyn Words },
}

/// The words of a choice, whatever they mean to the scheme.
pub(super) trait Words: fmt::Debug + Sync {
    fn words(&self) -> Vec<&'static str>;
}

impl OptionSpec {
    pub(super) const fn new(name: &'static str, about: &'static str, kind: Kind) -> Self {
        Self { name, about, kind, added_later: false }
    }

    /// For an option that a released scheme gains. At its default it is left out of the ring's
    /// document, which so stays the same text, and opens in earlier releases.
    pub const fn added_later(self) -> Self {
        Self { added_later: true, ..self }
    }

    /// The value when the option is not given, and the named ones are.
    pub(super) fn default(&self, given: &[&str]) -> Option<Value> {
        match self.kind {
            Kind::Flag { default, flipped_by } => {
                Some(Value::Flag(default != flipped_by.is_some_and(|other| given.contains(&other))))
            }
            Kind::Number { default, .. } => default.map(Value::Number),
            Kind::Text => Some(Value::Text(String::new())),
            Kind::Choice { default, .. } => Some(Value::Text(default.into())),
        }
    }

    /// The value in the option's own type. Any option may be given as text.
    pub(super) fn accept(&self, given: Value) -> Result<Value> {
        if let Value::Text(text) = &given {
            limits::check_text("option value", text)?;
        }
        let value = match self.kind {
            Kind::Flag { .. } => as_flag(&given).map(Value::Flag),
            Kind::Number { least, most, .. } => as_number(&given)
                .filter(|number| (least..=most).contains(number))
                .map(Value::Number),
            Kind::Text => Some(Value::Text(given.to_string())),
            Kind::Choice { words, .. } => {
                let text = given.to_string();
                let word = words.words().into_iter().find(|word| word.eq_ignore_ascii_case(&text));
                word.map(|word| Value::Text(word.into()))
            }
        };
        value.ok_or_else(|| {
            let (name, text) = (self.name, given.to_string());
            invalid!("the option `{name}` cannot be {text:?}: it takes {}", self.allowed())
        })
    }

    fn allowed(&self) -> String {
        match self.kind {
            Kind::Flag { .. } => "true or false".into(),
            Kind::Number { least, most, .. } => {
                format!("a whole number from {least} up to the limit of {most}")
            }
            Kind::Text => "any text".into(),
            Kind::Choice { words, .. } => format!("one of {}", words.words().join(", ")),
        }
    }

    /// Every value of a flag or a choice, and none of a number or a text.
    pub fn values(&self) -> Vec<Value> {
        match self.kind {
            Kind::Flag { .. } => vec![Value::Flag(false), Value::Flag(true)],
            Kind::Choice { words, .. } => {
                words.words().into_iter().map(|word| Value::Text(word.into())).collect()
            }
            Kind::Number { .. } | Kind::Text => Vec::new(),
        }
    }
}

fn as_flag(value: &Value) -> Option<bool> {
    match value {
        Value::Flag(flag) => Some(*flag),
        Value::Number(number) => matches!(number, 0 | 1).then_some(*number == 1),
        Value::Text(text) => match text.to_ascii_lowercase().as_str() {
            "true" | "1" => Some(true),
            "false" | "0" => Some(false),
            _ => None,
        },
    }
}

fn as_number(value: &Value) -> Option<i64> {
    match value {
        Value::Flag(_) => None,
        Value::Number(number) => Some(*number),
        Value::Text(text) => text.parse().ok(),
    }
}

#[cfg(feature = "serde")]
impl serde::Serialize for OptionSpec {
    fn serialize<S: serde::Serializer>(
        &self,
        serializer: S,
    ) -> std::result::Result<S::Ok, S::Error> {
        use serde::ser::SerializeMap;

        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("name", self.name)?;
        map.serialize_entry("default", &self.default(&[]))?;
        map.serialize_entry("allowed", &self.allowed())?;
        map.serialize_entry("about", self.about)?;
        map.end()
    }
}
