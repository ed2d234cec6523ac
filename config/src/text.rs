//! Text as editors save it.

use std::borrow::Cow;

use anyring_core::{Error, ErrorKind, Result};

/// The most bytes in a text, with all that it includes.
pub const MAX_TEXT_BYTES: usize = 128 << 20;

const BOM: char = '\u{feff}';

pub fn check_size(bytes: usize) -> Result<()> {
    if bytes <= MAX_TEXT_BYTES {
        return Ok(());
    }
    let message = format!("the text is past the limit of {} MiB", MAX_TEXT_BYTES >> 20);
    Err(Error::new(ErrorKind::Limit, message))
}

/// The text with LF line ends, and without the BOM that starts it or each file joined in it.
pub fn cleaned(text: &str) -> Result<Cow<'_, str>> {
    check_size(text.len())?;
    let mut text = Cow::Borrowed(text.trim_start_matches(BOM));
    for end in ["\r\n", "\r", "\n\u{feff}"] {
        if text.contains(end) {
            text = text.replace(end, "\n").into();
        }
    }
    Ok(text)
}

/// The lines that are neither blank nor `#` comments, trimmed, each with its number.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> + Clone {
    let lines = (1..).zip(text.lines().map(str::trim));
    lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// `host:port`, with an IPv6 address in brackets.
pub fn host_and_port(host: &str, port: &str) -> String {
    if host.contains(':') && !host.starts_with('[') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    }
}
