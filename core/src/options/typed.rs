//! The four types of option. Reading one cannot fail: where it has no value, it has its default.

use std::fmt::Debug;

use super::Value;
use super::spec::{Kind, OptionSpec, Words};

pub(crate) trait TypedOption {
    type Value<'a>;

    fn name(&self) -> &'static str;
    fn read<'a>(&self, value: Option<&'a Value>) -> Self::Value<'a>;
}

pub(crate) struct Flag {
    name: &'static str,
    default: bool,
    flipped_by: Option<&'static str>,
    about: &'static str,
}

impl Flag {
    pub const fn new(name: &'static str, default: bool, about: &'static str) -> Self {
        Self { name, default, flipped_by: None, about }
    }

    /// Makes the flag's default the opposite wherever the other option is given.
    pub const fn flipped_by(self, other: OptionSpec) -> Self {
        Self { flipped_by: Some(other.name), ..self }
    }

    pub const fn spec(&self) -> OptionSpec {
        let kind = Kind::Flag { default: self.default, flipped_by: self.flipped_by };
        OptionSpec::new(self.name, self.about, kind)
    }
}

impl TypedOption for Flag {
    type Value<'a> = bool;

    fn name(&self) -> &'static str {
        self.name
    }

    fn read(&self, value: Option<&Value>) -> bool {
        if let Some(&Value::Flag(flag)) = value { flag } else { self.default }
    }
}

/// A whole number, from the first of `range` to the second.
pub(crate) struct Number {
    name: &'static str,
    default: Option<i64>,
    range: [i64; 2],
    about: &'static str,
}

impl Number {
    pub const fn new(
        name: &'static str,
        default: i64,
        range: [i64; 2],
        about: &'static str,
    ) -> Self {
        Self { default: Some(default), ..Self::required(name, range, about) }
    }

    /// For a program that has no default.
    pub const fn required(name: &'static str, range: [i64; 2], about: &'static str) -> Self {
        Self { name, default: None, range, about }
    }

    pub const fn spec(&self) -> OptionSpec {
        let [least, most] = self.range;
        OptionSpec::new(self.name, self.about, Kind::Number { default: self.default, least, most })
    }
}

impl TypedOption for Number {
    type Value<'a> = i64;

    fn name(&self) -> &'static str {
        self.name
    }

    fn read(&self, value: Option<&Value>) -> i64 {
        match value {
            Some(&Value::Number(number)) => number,
            _ => self.default.unwrap_or(self.range[0]),
        }
    }
}

/// Free text, empty by default.
pub(crate) struct Text {
    name: &'static str,
    about: &'static str,
}

impl Text {
    pub const fn new(name: &'static str, about: &'static str) -> Self {
        Self { name, about }
    }

    pub const fn spec(&self) -> OptionSpec {
        OptionSpec::new(self.name, self.about, Kind::Text)
    }
}

impl TypedOption for Text {
    type Value<'a> = &'a str;

    fn name(&self) -> &'static str {
        self.name
    }

    fn read<'a>(&self, value: Option<&'a Value>) -> &'a str {
        if let Some(Value::Text(text)) = value { text } else { "" }
    }
}

/// One of a list of words, each of which means a `T`.
#[derive(Debug)]
pub(crate) struct Choice<T: 'static> {
    name: &'static str,
    default: &'static (&'static str, T),
    meanings: &'static [(&'static str, T)],
    about: &'static str,
}

impl<T: Debug + Sync> Choice<T> {
    /// The first word is the default.
    pub const fn new(
        name: &'static str,
        meanings: &'static [(&'static str, T)],
        about: &'static str,
    ) -> Self {
        Self { name, default: &meanings[0], meanings, about }
    }

    /// The same choice, with the word at this place in the list as its default.
    pub const fn with_default(self, place: usize) -> Self {
        Self { default: &self.meanings[place], ..self }
    }

    pub const fn spec(&'static self) -> OptionSpec {
        OptionSpec::new(
            self.name,
            self.about,
            Kind::Choice { default: self.default.0, words: self },
        )
    }
}

impl<T: Debug + Sync> Words for Choice<T> {
    fn words(&self) -> Vec<&'static str> {
        self.meanings.iter().map(|&(word, _)| word).collect()
    }
}

impl<T: Copy> TypedOption for Choice<T> {
    type Value<'a> = T;

    fn name(&self) -> &'static str {
        self.name
    }

    fn read(&self, value: Option<&Value>) -> T {
        let is_chosen = |word: &str| matches!(value, Some(Value::Text(text)) if text == word);
        self.meanings.iter().find(|(word, _)| is_chosen(word)).unwrap_or(self.default).1
    }
}
