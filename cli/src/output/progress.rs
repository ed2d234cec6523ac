//! A line at the terminal that shows slow work going on.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle, TermLike};

/// Work that ends sooner shows nothing.
const TICK: Duration = Duration::from_millis(400);

/// How far the work has come. Threads may share it.
#[derive(Default)]
pub struct Progress {
    done: AtomicU64,
    total: AtomicU64,
}

impl Progress {
    pub fn advance(&self, steps: usize) {
        self.done.fetch_add(steps as u64, Relaxed);
    }

    /// Adds to the steps that the whole work takes. If any are known, the line has a bar.
    pub fn expect(&self, steps: u64) {
        self.total.fetch_add(steps, Relaxed);
    }

    pub fn done(&self) -> u64 {
        self.done.load(Relaxed)
    }

    fn draw(&self, describe: &dyn Fn(u64) -> String, ended: Receiver<()>) {
        let target = ProgressDrawTarget::term_like(Box::new(Line));
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::hidden());
        let mut target = Some(target);
        while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
            let (done, total) = (self.done(), self.total.load(Relaxed));
            let template = match total {
                0 => "{msg} ({elapsed})",
                _ => "{msg} {wide_bar} {percent}% ({eta} left)",
            };
            bar.set_style(ProgressStyle::with_template(template).expect("the template is valid"));
            bar.set_message(describe(done));
            target.take().into_iter().for_each(|target| bar.set_draw_target(target));
            bar.update(|state| {
                state.set_len(total.max(done));
                state.set_pos(done);
            });
        }
        bar.finish_and_clear();
    }
}

/// One line of standard error, redrawn with no escape codes, so that any terminal can show it.
#[derive(Debug)]
struct Line;

impl TermLike for Line {
    /// Writing in the last column makes some terminals start a new line.
    fn width(&self) -> u16 {
        console::Term::stderr().size().1.max(2) - 1
    }

    fn clear_line(&self) -> io::Result<()> {
        self.write_str(&format!("\r{:1$}\r", "", self.width().into()))
    }

    fn write_str(&self, text: &str) -> io::Result<()> {
        io::stderr().write_all(text.as_bytes())
    }

    fn write_line(&self, text: &str) -> io::Result<()> {
        self.write_str(text)
    }

    fn move_cursor_up(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_down(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_right(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn move_cursor_left(&self, _: usize) -> io::Result<()> {
        Ok(())
    }

    fn flush(&self) -> io::Result<()> {
        Ok(())
    }
}

/// Runs `work`. Meanwhile a terminal shows what `describe` makes of the steps done.
pub fn during<T>(describe: impl Fn(u64) -> String + Sync, work: impl FnOnce(&Progress) -> T) -> T {
    let progress = Progress::default();
    if !io::stderr().is_terminal() {
        return work(&progress);
    }
    thread::scope(|scope| {
        let (_running, ended) = mpsc::channel();
        scope.spawn(|| progress.draw(&describe, ended));
        work(&progress)
    })
}

/// As [`during`], for work that prints as it goes. At a terminal, that is progress enough.
pub fn beside_answers<T>(
    describe: impl Fn(u64) -> String + Sync,
    work: impl FnOnce(&Progress) -> T,
) -> T {
    if io::stdout().is_terminal() { work(&Progress::default()) } else { during(describe, work) }
}
