//! JSON in ASCII alone, so that no name can act on a terminal.

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;

use super::Output;
use crate::error::Result;

/// Prints an indented document.
pub fn print(out: &mut Output, value: &impl Serialize) -> Result {
    let text = serde_json::to_string_pretty(value).map_err(io::Error::from)?;
    Ok(writeln!(out, "{}", in_ascii(text))?)
}

/// On one line, with a space after each comma and colon.
pub fn line(value: &(impl Serialize + ?Sized)) -> String {
    let mut text = Vec::new();
    let mut serializer = serde_json::Serializer::with_formatter(&mut text, Spaced);
    value.serialize(&mut serializer).expect("our types have only text keys");
    in_ascii(String::from_utf8(text).expect("JSON is UTF-8"))
}

/// Other characters occur only inside strings, where an escape means the same.
fn in_ascii(json: String) -> String {
    if json.bytes().all(|byte| byte < 0x7f) {
        return json;
    }
    let escaped = |unit: u16| match unit {
        ..0x7f => char::from(unit as u8).into(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escaped).collect()
}

struct Spaced;

impl Formatter for Spaced {
    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        out.write_all(if first { b"" } else { b", " })
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        self.begin_array_value(out, first)
    }

    fn begin_object_value<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }
}

/// An object whose members keep their order.
pub struct Object<K, V>(pub Vec<(K, V)>);

impl<K: Serialize, V: Serialize> Serialize for Object<K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// Writes a whole weight without a fraction.
pub fn weight<S: Serializer>(weight: &f64, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    match f64::from(*weight as u32) == *weight {
        true => serializer.serialize_u32(*weight as u32),
        false => serializer.serialize_f64(*weight),
    }
}

/// Writes a node's name without its password.
pub fn name<S: Serializer>(name: &str, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(&anyring_core::hide_password(name))
}
