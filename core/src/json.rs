//! How numbers are spelled in JSON, so that every language reads back what was written.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Any value of ours as compact JSON.
pub(crate) fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("our types have only text keys")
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
