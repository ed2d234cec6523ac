//! Each format, read from text. `tests/live/config` gives the same kinds of file to the programs.

mod access;
mod clusters;
mod haproxy;
mod lists;
mod mcrouter;
mod nginx;
mod php;
mod tables;
mod twemproxy;

use anyring_config::{Included, Includes, NO_OPTIONS};
use anyring_core::{Result, Ring};

fn under(text: &str, scheme: &str) -> Result<Ring> {
    anyring_config::parse(text, scheme, NO_OPTIONS, None)
}

fn parse(text: &str) -> Result<Ring> {
    under(text, "")
}

fn pool(text: &str, name: &str) -> Result<Ring> {
    anyring_config::parse(text, "", NO_OPTIONS, Some(name))
}

/// The ways in which editors save a text.
fn saves(text: &str) -> [String; 7] {
    [
        text.into(),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('\n', " \t\n\n"),
        format!("\u{feff}{text}"),
        format!("\n\n{text}\n\n"),
        text.trim_end().into(),
    ]
}

#[track_caller]
fn assert_reads(text: &str, expected: Result<Ring>) {
    let expected = expected.unwrap();
    for text in saves(text) {
        assert_eq!(parse(&text).as_ref(), Ok(&expected), "{text:?}");
    }
}

#[track_caller]
fn assert_refused(result: Result<Ring>, causes: &[&str]) {
    let message = result.expect_err(&causes.join(", ")).to_string();
    assert!(causes.iter().all(|cause| message.contains(cause)), "{message} lacks {causes:?}");
}

/// Paths and their texts. A pattern may end in `*`.
struct Files<'a>(&'a [(&'a str, &'a str)]);

impl Includes for Files<'_> {
    fn files(&self, pattern: &str) -> std::result::Result<Vec<Included>, String> {
        let matches = |path: &str| {
            pattern.strip_suffix('*').map_or(path == pattern, |start| path.starts_with(start))
        };
        let found = self.0.iter().filter(|(path, _)| matches(path));
        Ok(found.map(|&(path, text)| Included { path: path.into(), text: text.into() }).collect())
    }
}

fn with_files(text: &str, files: &[(&str, &str)]) -> Result<Ring> {
    anyring_config::read(text, None, Some(&Files(files)))?.ring("", NO_OPTIONS)
}
