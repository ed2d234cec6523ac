//! PHP's ini settings, read as PHP reads them.

use anyring_core::{Error, Result};

pub struct Ini<'a>(&'a [(&'a str, &'a str)]);

impl<'a> Ini<'a> {
    /// Settings that no handler uses are ignored, so all of a site's can be given.
    pub fn new(settings: &'a [(&'a str, &'a str)]) -> Self {
        Self(settings)
    }

    /// The last value given, without the quotes that php.ini may have around it.
    pub fn text(&self, name: &str) -> Result<Option<&'a str>> {
        let find =
            |name: &str| self.0.iter().rfind(|(each, _)| each.trim().eq_ignore_ascii_case(name));
        // Ignoring it would leave the default in force, with no sign of that.
        if let Some((short, _)) = name.split_once('.').and_then(|(_, short)| find(short)) {
            return Err(Error::invalid(format!(
                "the setting {short:?} needs its full name, {name}"
            )));
        }
        Ok(find(name).map(|(_, value)| unquoted(value)))
    }

    pub fn flag(&self, name: &str, default: bool) -> Result<bool> {
        let Some(value) = self.text(name)? else { return Ok(default) };
        match value.to_ascii_lowercase().as_str() {
            "on" | "yes" | "true" => Ok(true),
            "" | "off" | "no" | "false" | "none" => Ok(false),
            number => number
                .parse::<i64>()
                .map(|number| number != 0)
                .map_err(|_| refusal(name, value, "On or Off")),
        }
    }

    /// `None` if it is not given, or is empty.
    pub fn integer(&self, name: &str) -> Result<Option<i32>> {
        let value = self.text(name)?.filter(|value| !value.is_empty());
        value
            .map(|value| value.parse().map_err(|_| refusal(name, value, "a whole number")))
            .transpose()
    }

    /// The number that it starts with, in C's notation: `0x10` and `020` are 16.
    pub fn c_integer(&self, name: &str) -> Result<Option<i64>> {
        Ok(self.numeral(name)?.map(|value| {
            let (sign, digits) = signed(value);
            sign * match digits.split_at_checked(2) {
                Some(("0x" | "0X", digits)) => leading_digits(digits, 16),
                _ => leading_digits(digits, if digits.starts_with('0') { 8 } else { 10 }),
            }
        }))
    }

    /// The same, with `k`, `m` or `g` for a power of 1,024, as PHP reads a size.
    pub fn quantity(&self, name: &str) -> Result<Option<i64>> {
        let value = self.text(name)?.unwrap_or_default().to_ascii_lowercase();
        let power = ["k", "m", "g"].iter().position(|unit| value.ends_with(unit));
        let unit = power.map_or(1, |power| 1024 << (10 * power));
        Ok(self.c_integer(name)?.map(|number| number.saturating_mul(unit)))
    }

    fn numeral(&self, name: &str) -> Result<Option<&'a str>> {
        match self.text(name)?.filter(|value| !value.is_empty()) {
            Some(value) if !signed(value).1.starts_with(|c: char| c.is_ascii_digit()) => {
                Err(refusal(name, value, "a whole number"))
            }
            value => Ok(value),
        }
    }

    /// A number from 0 up. The extensions take a negative one for 0.
    pub fn count(&self, name: &str, default: u32) -> Result<u32> {
        Ok(self.integer(name)?.map_or(default, |number| number.try_into().unwrap_or(0)))
    }

    /// The same, for a setting whose 0 stands for its default.
    pub fn positive(&self, name: &str, default: u32) -> Result<u32> {
        self.count(name, 0).map(|count| if count == 0 { default } else { count })
    }

    /// The meaning of the setting's word. The first is the default.
    pub fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<T> {
        let value = self.text(name)?.unwrap_or(choices[0].0);
        let found = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
        found.map(|&(_, meaning)| meaning).ok_or_else(|| {
            refusal(name, value, &Vec::from_iter(choices.iter().map(|(word, _)| *word)).join(", "))
        })
    }
}

/// The number that the text starts with, or 0, as C's `atol` gives it.
pub fn leading_integer(text: &str) -> i64 {
    let (sign, digits) = signed(text.trim_start());
    sign * leading_digits(digits, 10)
}

fn signed(text: &str) -> (i64, &str) {
    text.strip_prefix('-').map_or((1, text.strip_prefix('+').unwrap_or(text)), |rest| (-1, rest))
}

fn leading_digits(text: &str, radix: u32) -> i64 {
    let digits = text.chars().map_while(|c| c.to_digit(radix));
    digits.fold(0, |number, digit| number.saturating_mul(radix.into()).saturating_add(digit.into()))
}

pub fn unquoted(value: &str) -> &str {
    let value = value.trim();
    let inside = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(value)
}

fn refusal(name: &str, value: &str, allowed: &str) -> Error {
    Error::invalid(format!("{name} cannot be {value:.80?}: it takes {allowed}"))
}
