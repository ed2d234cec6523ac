//! The user's files, of which `-` is standard input.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::error::{Result, ensure, failure};
use crate::output::Blocking;

const LARGEST_TEXT: u64 = anyring_config::MAX_TEXT_BYTES as u64;

/// A file that an argument names.
#[derive(Clone, PartialEq)]
pub struct Input(PathBuf);

impl Input {
    pub fn stdin() -> Self {
        Self("-".into())
    }

    pub fn is_stdin(&self) -> bool {
        *self == Self::stdin()
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        Ok(match self.is_stdin() {
            true => Box::new(Blocking(io::stdin().lock())),
            false => Box::new(File::open(&self.0)?),
        })
    }

    /// The whole file, which must be UTF-8.
    pub fn text(&self) -> Result<String> {
        let mut bytes = Vec::new();
        self.open()?.take(LARGEST_TEXT + 1).read_to_end(&mut bytes)?;
        ensure!(
            bytes.len() as u64 <= LARGEST_TEXT,
            "the file is past the limit of {} MiB",
            LARGEST_TEXT >> 20
        );
        String::from_utf8(bytes).map_err(|_| failure!("this is not UTF-8 text: save it as UTF-8"))
    }
}

impl From<std::ffi::OsString> for Input {
    fn from(path: std::ffi::OsString) -> Self {
        Self(path.into())
    }
}

impl fmt::Display for Input {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_stdin() {
            true => formatter.write_str("standard input"),
            // A server's URL may have been given where a file belongs.
            false => anyring_core::hide_password(&self.0.to_string_lossy()).fmt(formatter),
        }
    }
}

/// Refuses to read standard input twice.
pub fn check_one_stdin<'a>(files: impl IntoIterator<Item = Option<&'a Input>>) -> Result {
    let count = files.into_iter().flatten().filter(|file| file.is_stdin()).count();
    ensure!(count <= 1, "two files cannot both come from standard input");
    Ok(())
}
