//! mcrouter's JSON, which may have comments, commas before closing brackets, and macros.

use anyring_core::{Result, excerpt};
use serde_json::Value;

use crate::error::{Place, bail, ensure, invalid};

/// The text from its first character that is neither blank nor in a comment.
pub fn after_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let (inside, end) = match (text.strip_prefix("//"), text.strip_prefix("/*")) {
            (Some(inside), _) => (inside, "\n"),
            (_, Some(inside)) => (inside, "*/"),
            _ => return text,
        };
        text = inside.split_once(end).map_or("", |(_, rest)| rest);
    }
}

pub fn parse(text: &str) -> Result<Value> {
    let value: Value = serde_json::from_str(&strict(text)).map_err(|error| {
        let message = error.to_string();
        let cause = message.split(" at line ").next().unwrap_or_default();
        Place::from(error.line()).blame(invalid!("this is not mcrouter's JSON: {cause}"))
    })?;
    for section in ["macros", "consts"] {
        ensure!(value.get(section).is_none(), "cannot honour `{section}`: {EXPAND}");
    }
    check_no_macro(&value)?;
    Ok(value)
}

const EXPAND: &str = "macros are not expanded. Give what a running mcrouter answers to \
                      `get __mcrouter__.preprocessed_config`";

/// The same text as standard JSON, with each line where it was.
fn strict(mut rest: &str) -> String {
    let mut strict = String::with_capacity(rest.len());
    loop {
        let token = after_comments(rest);
        strict.extend(rest[..rest.len() - token.len()].matches('\n'));
        strict.extend((token.len() < rest.len()).then_some(' '));
        let length = match token.chars().next() {
            None => return strict,
            Some('"') => string_length(token),
            Some(other) => other.len_utf8(),
        };
        let piece;
        (piece, rest) = token.split_at(length);
        if piece != "," || !after_comments(rest).starts_with([']', '}']) {
            strict += piece;
        }
    }
}

/// That of the string which starts the text, with both quotes.
fn string_length(text: &str) -> usize {
    let mut is_escaped = true;
    let close = text.bytes().position(|byte| {
        let closes = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        closes
    });
    close.map_or(text.len(), |close| close + 1)
}

fn check_no_macro(value: &Value) -> Result<()> {
    let check = |text: &str| {
        if text.trim_start().starts_with('@') || text.contains(['%', '\\']) {
            bail!("cannot honour {:?}: {EXPAND}", excerpt(text));
        }
        Ok(())
    };
    match value {
        Value::String(text) => check(text),
        Value::Array(items) => items.iter().try_for_each(check_no_macro),
        Value::Object(fields) => {
            fields.iter().try_for_each(|(name, value)| check(name).and(check_no_macro(value)))
        }
        _ => Ok(()),
    }
}
