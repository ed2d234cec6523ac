//! Names, numbers and rings in words.

use std::fmt::Write;

use anyring_core::{Ring, Value, hide_password};

/// In place of a name, in tables and pictures.
pub const NOBODY: &str = "(no node)";

/// The text with escapes for what would act on a terminal, split a line or break XML, and for
/// bytes that are not UTF-8.
pub fn printable(text: impl AsRef<[u8]>) -> String {
    let mut shown = String::new();
    for chunk in text.as_ref().utf8_chunks() {
        for character in chunk.valid().chars() {
            match is_printable(character) {
                true => shown.push(character),
                false => push_escape(&mut shown, character),
            }
        }
        shown.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    shown
}

fn is_printable(character: char) -> bool {
    match character.is_ascii() {
        true => !character.is_ascii_control(),
        // After a letter, Rust escapes just the controls, separators, and unassigned or private codes.
        false => format!("a{character}").escape_debug().count() == 2,
    }
}

/// Writes the character as Python's escape for it.
pub fn push_escape(text: &mut String, character: char) {
    let _ = match u32::from(character) {
        code @ ..0x100 => write!(text, "{}", (code as u8).escape_ascii()),
        code @ ..0x1_0000 => write!(text, "\\u{code:04x}"),
        code => write!(text, "\\U{code:08x}"),
    };
}

/// The start of some bytes, for a message.
pub fn excerpt(bytes: &[u8]) -> String {
    format!("'{}'", printable(&bytes[..bytes.len().min(80)]))
}

/// A node's name without its password, or [`NOBODY`].
pub fn name_or_nobody(name: Option<&str>) -> String {
    hide_password(name.unwrap_or(NOBODY)).into()
}

pub fn percent(fraction: f64) -> String {
    match fraction > 0.0 && fraction < 0.00005 {
        true => "<0.01%".into(),
        // An empty sum is -0.
        false => format!("{:.2}%", fraction.abs() * 100.0),
    }
}

/// With commas between the thousands.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

pub fn counted(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// To 15 digits, so that a sum shows no rounding error.
pub fn weight(weight: f64) -> String {
    let rounded = format!("{weight:.14e}").parse().unwrap_or(weight);
    let shortest = format!("{rounded:?}");
    shortest.strip_suffix(".0").unwrap_or(&shortest).into()
}

/// The options that it takes to build this ring again. One option can change another's default,
/// so each is left out on trial.
pub fn needed_options(ring: &Ring) -> Vec<(&'static str, Value)> {
    let mut needed: Vec<_> =
        ring.options().iter().map(|(name, value)| (name, value.clone())).collect();
    for (name, _) in ring.options().iter() {
        let others: Vec<_> = needed.iter().filter(|(other, _)| *other != name).cloned().collect();
        let without = Ring::with_values([""; 0], ring.scheme().name(), others.clone());
        if without.is_ok_and(|without| without.options() == ring.options()) {
            needed = others;
        }
    }
    needed
}

/// The scheme, with the options that are not at their defaults.
pub fn scheme_title(ring: &Ring) -> String {
    let add = |title, (name, value)| format!("{title} {name}={value}");
    needed_options(ring).into_iter().fold(ring.scheme().name().into(), add)
}

#[test]
fn only_what_cannot_be_shown_is_escaped() {
    assert_eq!(printable("e\u{301} 缓😀 \\'\""), "e\u{301} 缓😀 \\'\"");
    assert_eq!(
        printable("\n\t\x1b\u{85}\u{a0}\u{202e}\u{ffff}\u{10ffff}"),
        r"\n\t\x1b\x85\xa0\u202e\uffff\U0010ffff"
    );
    assert_eq!(printable(b"caf\xe9"), r"caf\xe9");
}
