//! The files that a configuration includes, which the caller supplies.

use std::rc::Rc;

use anyring_core::{Result, excerpt};

use crate::error::{Place, at, ensure, invalid};
use crate::text;

const MAX_DEPTH: usize = 32;
/// Files that each include the next twice would otherwise take for ever.
const MAX_FILES: usize = 100_000;

/// Finds and reads included files.
pub trait Includes {
    /// The files that a glob pattern names, sorted by path, or why one could not be read.
    /// A relative pattern starts from the main file's folder. It is no error to match nothing.
    fn files(&self, pattern: &str) -> std::result::Result<Vec<Included>, String>;
}

/// An included file.
#[derive(Clone)]
pub struct Included {
    /// What messages call it.
    pub path: String,
    /// All that it holds.
    pub text: String,
}

/// Follows the includes of one text, within limits.
pub struct Follower<'a> {
    source: Option<&'a dyn Includes>,
    /// The files being read, outermost first.
    chain: Vec<Rc<str>>,
    files: usize,
    bytes: usize,
}

impl<'a> Follower<'a> {
    pub fn new(source: Option<&'a dyn Includes>) -> Self {
        Self { source, chain: Vec::new(), files: 0, bytes: 0 }
    }

    pub fn has_source(&self) -> bool {
        self.source.is_some()
    }

    /// A line of the file being read.
    pub fn place(&self, line: usize) -> Place {
        Place { file: self.chain.last().cloned(), line }
    }

    /// Hands `read` the text of each file that the include at `place` names, and counts them.
    pub fn follow(
        &mut self,
        place: &Place,
        pattern: &str,
        mut read: impl FnMut(&mut Self, &str) -> Result<()>,
    ) -> Result<usize> {
        let found = self.source.map_or(Ok(Vec::new()), |source| source.files(pattern));
        let found = found.map_err(|cause| place.blame(invalid!("{cause}")))?;
        for file in &found {
            let text = at(place.clone(), || self.admit(file).and(text::cleaned(&file.text)))?;
            self.chain.push(file.path.as_str().into());
            read(self, &text)?;
            self.chain.pop();
        }
        Ok(found.len())
    }

    fn admit(&mut self, Included { path, text }: &Included) -> Result<()> {
        ensure!(self.chain.iter().all(|open| **open != **path), "{path} includes itself");
        ensure!(
            self.chain.len() < MAX_DEPTH,
            "the includes that lead to {:?} are more than {MAX_DEPTH} deep",
            excerpt(path)
        );
        self.files += 1;
        ensure!(self.files <= MAX_FILES, "more than {MAX_FILES} files are included");
        self.bytes += text.len();
        text::check_size(self.bytes)
    }
}
