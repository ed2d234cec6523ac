//! An answer for each key of a stream.

use std::io::{self, IsTerminal, Write};

use anyring_core::{Ring, hide_password};

use super::text::printable;
use super::{Output, json};
use crate::error::Result;

/// In place of a name, in lines of keys.
pub const NO_NODE_MARK: &str = "-";

#[derive(Clone, Copy, PartialEq)]
enum Format {
    /// For people. Each batch is aligned.
    Columns,
    /// For programs. Keys are the bytes that they were.
    Tabs,
    /// One list, with an object for each key on a line of its own.
    Json,
}

/// A ring's names, each spelled once for the listing's format.
pub struct Cells {
    names: Vec<String>,
    no_node: &'static str,
}

impl Cells {
    /// For an index that a lookup gave.
    #[inline]
    pub fn get(&self, index: u32) -> &str {
        self.names.get(index as usize).map_or(self.no_node, String::as_str)
    }
}

pub struct Listing<'o> {
    out: &'o mut Output,
    format: Format,
    has_rows: bool,
    unaligned: Vec<[String; 2]>,
}

impl<'o> Listing<'o> {
    pub fn new(out: &'o mut Output, json: bool) -> Self {
        let plain = if io::stdout().is_terminal() { Format::Columns } else { Format::Tabs };
        let format = if json { Format::Json } else { plain };
        Self { out, format, has_rows: false, unaligned: Vec::new() }
    }

    pub fn cells(&self, ring: &Ring) -> Cells {
        let names = ring.nodes().iter().map(|node| hide_password(&node.name));
        match self.format {
            Format::Json => {
                Cells { names: names.map(|name| json::line(&name)).collect(), no_node: "null" }
            }
            _ => Cells {
                names: names.map(|name| printable(&*name)).collect(),
                no_node: NO_NODE_MARK,
            },
        }
    }

    /// Writes a key and its cells, each with the name that it has in JSON.
    #[inline(always)]
    pub fn row(&mut self, key: &[u8], cells: &[(&str, &str)]) -> io::Result<()> {
        match self.format {
            Format::Tabs => {
                self.out.write_all(key)?;
                for (_, cell) in cells {
                    self.out.write_all(b"\t")?;
                    self.out.write_all(cell.as_bytes())?;
                }
                self.out.write_all(b"\n")
            }
            Format::Json => self.object(key, cells),
            Format::Columns => {
                self.hold(key, cells);
                Ok(())
            }
        }
    }

    /// A key to give to [`Self::row`], if it was not read from a line and so may hold a line break.
    pub fn unbroken<'k>(&self, key: &'k [u8]) -> std::borrow::Cow<'k, [u8]> {
        match self.format == Format::Tabs && memchr::memchr2(b'\n', b'\r', key).is_some() {
            true => printable(key).into_bytes().into(),
            false => key.into(),
        }
    }

    /// Writes a key and its replicas, best first.
    pub fn replicas(&mut self, key: &[u8], cells: &Cells, indices: &[u32]) -> io::Result<()> {
        let first = ("node", indices.first().map_or(cells.no_node, |&index| cells.get(index)));
        let names = indices.iter().map(|&index| cells.get(index));
        if self.format == Format::Json {
            let list = format!("[{}]", names.collect::<Vec<_>>().join(", "));
            return self.row(key, &[first, ("replicas", &list)]);
        }
        let others = names.skip(1).map(|name| ("", name));
        self.row(key, &[first].into_iter().chain(others).collect::<Vec<_>>())
    }

    /// Keeps a row until the widths of its batch are known.
    fn hold(&mut self, key: &[u8], cells: &[(&str, &str)]) {
        let cells: Vec<_> = cells.iter().map(|&(_, cell)| cell).collect();
        self.unaligned.push([printable(key), cells.join("  ")]);
    }

    fn object(&mut self, key: &[u8], cells: &[(&str, &str)]) -> io::Result<()> {
        let out = &mut *self.out;
        out.write_all(if self.has_rows { b",\n{\"key\": " } else { b"[\n{\"key\": " })?;
        self.has_rows = true;
        let needs_no_escape = |byte| matches!(byte, b' '..=b'~') & (byte != b'"') & (byte != b'\\');
        if key.iter().fold(true, |all, &byte| all & needs_no_escape(byte)) {
            [b"\"", key, b"\""].iter().try_for_each(|part| out.write_all(part))?;
        } else if let Ok(text) = str::from_utf8(key) {
            out.write_all(json::line(text).as_bytes())?;
        } else {
            out.write_all(b"null, \"key_hex\": \"")?;
            key.iter().try_for_each(|byte| write!(out, "{byte:02x}"))?;
            out.write_all(b"\"")?;
        }
        for (name, cell) in cells {
            [", \"", name, "\": ", cell]
                .iter()
                .try_for_each(|part| out.write_all(part.as_bytes()))?;
        }
        out.write_all(b"}")
    }

    /// Shows the rows so far, since the next keys may be long in coming.
    pub fn end_batch(&mut self) -> Result {
        self.out.table(None, b"<<", self.unaligned.drain(..))?;
        Ok(self.out.flush()?)
    }

    pub fn finish(self) -> Result {
        if self.format == Format::Json {
            self.out.write_all(if self.has_rows { b"\n]\n" } else { b"[]\n" })?;
        }
        Ok(self.out.flush()?)
    }
}
