//! One request from the reporter, and the ways to measure it.

use std::hint::black_box;
use std::time::{Duration, Instant};

pub struct Job<'a> {
    /// How long to repeat the work, or `None` to print its answers.
    pub span: Option<Duration>,
    pub work: &'a str,
    pub nodes: &'a [&'a str],
    pub keys: &'a [&'a [u8]],
}

impl Job<'_> {
    /// The work that every library can do. `name` spells an answer of `get`, and is not timed.
    pub fn run<Ring, Answer>(
        &self,
        build: impl Fn() -> Ring,
        get: impl Fn(&Ring, &[u8]) -> Answer,
        name: impl Fn(Answer) -> String,
    ) {
        match self.work {
            "build" => self.print_best(|| time(&build)),
            "memory" => self.print_best(|| {
                let before = heap_in_use();
                let _ring = black_box(build());
                heap_in_use() - before
            }),
            "get" if self.span.is_none() => {
                let ring = build();
                self.keys.iter().for_each(|key| println!("{}", name(get(&ring, key))));
            }
            "get" => {
                let ring = black_box(build());
                let get_each = || self.keys.iter().for_each(|key| _ = black_box(get(&ring, key)));
                self.print_best(|| time(get_each));
            }
            other => panic!("unknown work {other:?}"),
        }
    }

    pub fn print_best(&self, mut pass: impl FnMut() -> u128) {
        let mut best = pass();
        let deadline = Instant::now() + self.span.expect("only lookups have answers");
        while Instant::now() < deadline {
            best = best.min(pass());
        }
        println!("{best}");
    }
}

/// In nanoseconds. Dropping the result is not timed.
pub fn time<T>(work: impl FnOnce() -> T) -> u128 {
    let start = Instant::now();
    let _result = black_box(work());
    start.elapsed().as_nanos()
}

fn heap_in_use() -> u128 {
    // SAFETY: this only reads the allocator's counters.
    let heap = unsafe { libc::mallinfo2() };
    (heap.uordblks + heap.hblkhd) as u128
}
