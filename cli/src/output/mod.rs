//! What the command shows: answers, notes, progress and its exit status.

pub mod json;
pub mod listing;
pub mod progress;
pub mod text;

use std::io::{self, BufWriter, StdoutLock, Write};
use std::thread::sleep;
use std::time::Duration;

use unicode_width::UnicodeWidthStr;

use crate::error::Result;
use text::printable;

/// The exit status.
#[derive(Clone, Copy)]
pub enum Status {
    Done = 0,
    /// The command worked, and its answer is bad news.
    Negative = 1,
    Error = 2,
    /// What a shell reports for a program that SIGPIPE ended.
    ClosedPipe = 141,
}

impl Status {
    pub fn negative_if(is_bad_news: bool) -> Self {
        if is_bad_news { Self::Negative } else { Self::Done }
    }
}

/// Standard output.
pub struct Output(BufWriter<Blocking<StdoutLock<'static>>>);

impl Output {
    pub fn open() -> Result<Self> {
        // The standard library drops in silence what is written to a closed descriptor.
        #[cfg(unix)]
        std::os::fd::AsFd::as_fd(&io::stdout())
            .try_clone_to_owned()
            .map_err(|_| crate::error::Failure::ClosedPipe)?;
        Ok(Self(BufWriter::with_capacity(1 << 17, Blocking(io::stdout().lock()))))
    }

    /// Prints lines that may hold the user's text.
    pub fn lines(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result {
        lines.into_iter().try_for_each(|line| Ok(writeln!(self, "{}", printable(line.as_ref()))?))
    }

    /// Prints columns, each flush left (`<`) or right (`>`).
    pub fn table<const N: usize>(
        &mut self,
        header: Option<[&str; N]>,
        alignments: &[u8; N],
        rows: impl IntoIterator<Item = [String; N]>,
    ) -> Result {
        let rows = header.map(|cells| cells.map(String::from)).into_iter().chain(rows);
        let rows: Vec<_> = rows.map(|row| row.map(printable)).collect();
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|row| row[column].width()).max().unwrap_or_default()
        });
        for row in &rows {
            let mut line = String::new();
            for ((cell, room), alignment) in row.iter().zip(widths).zip(alignments) {
                let padding = &" ".repeat(room - cell.width());
                line.extend(
                    if *alignment == b'<' { [cell, padding] } else { [padding, cell] }
                        .map(String::as_str),
                );
                line += "  ";
            }
            writeln!(self, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.0.write_all(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// A standard stream that waits, even if another process that shares it, as npx does, has made it
/// non-blocking.
pub struct Blocking<S>(pub S);

impl<S> Blocking<S> {
    fn wait<T>(&mut self, mut attempt: impl FnMut(&mut S) -> io::Result<T>) -> io::Result<T> {
        loop {
            match attempt(&mut self.0) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    sleep(Duration::from_millis(1));
                }
                outcome => return outcome,
            }
        }
    }
}

impl<S: Write> Write for Blocking<S> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.wait(|stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.wait(S::flush)
    }
}

impl<S: io::Read> io::Read for Blocking<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.wait(|stream| stream.read(buffer))
    }
}

/// Tells the user something that is not part of the answer.
pub fn note(text: &str) {
    let line = printable(text) + "\n";
    // There is nowhere left to report a failure.
    let _ = Blocking(io::stderr()).write_all(line.as_bytes());
}
