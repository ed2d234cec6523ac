//! Where serde's own way with JSON would round a number, drop a repeat, or read without limit.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::limits;

/// Any value of ours as compact JSON.
pub(crate) fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our types have only text keys")
}

pub(crate) fn unit_weight() -> f64 {
    1.0
}

/// Writes a whole weight without a fraction.
pub(crate) fn weight<S: Serializer>(weight: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    let whole = *weight as u32;
    if f64::from(whole) == *weight {
        whole.serialize(serializer)
    } else {
        weight.serialize(serializer)
    }
}

/// A list, of which no more is kept than it takes to see that it is past the limit on nodes.
#[derive(Default)]
pub(crate) struct Limited<T>(pub Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Limited<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Self(Vec::new()))
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Limited<T> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while self.0.len() <= limits::MAX_NODES {
            let Some(item) = items.next_element()? else { return Ok(self) };
            self.0.push(item);
        }
        while items.next_element::<IgnoredAny>()?.is_some() {}
        Ok(self)
    }
}

/// An object's members with any repeats, up to more than any scheme has options.
pub(crate) struct Entries<T>(pub Vec<(String, T)>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, T: Deserialize<'de>> Visitor<'de> for Entries<T> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_entry()? {
            self.0.extend(Some(member).filter(|_| self.0.len() < 64));
        }
        Ok(self)
    }
}

/// Tokens are decimal strings, since JavaScript would round them as numbers.
pub(crate) mod tokens {
    use serde::de::Error;

    use super::*;

    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a token must be a 64-bit integer")]
    enum Token {
        Text(String),
        Signed(i64),
        Unsigned(u64),
    }

    pub fn serialize<S: Serializer>(
        tokens: &Option<Vec<i128>>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(tokens.iter().flatten().map(i128::to_string))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Vec<i128>>, D::Error> {
        let read = |token| match token {
            Token::Text(text) => text
                .parse()
                .map_err(|_| D::Error::custom(format!("the token {text:?} is not an integer"))),
            Token::Signed(token) => Ok(token.into()),
            Token::Unsigned(token) => Ok(token.into()),
        };
        let tokens = Option::<Vec<Token>>::deserialize(deserializer)?;
        tokens.map(|tokens| tokens.into_iter().map(read).collect()).transpose()
    }
}
