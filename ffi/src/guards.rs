//! No panic may cross into C. This test calls every exported function while each of
//! `boundary.rs`'s guards is given a panic in place of its body. `build.rs` lists the functions.

use std::any::Any;
use std::cell::Cell;

use crate::anyring_status::{self, ANYRING_ERROR_PANIC};

#[derive(Clone, Copy, Default)]
struct Trial {
    has_panicked: bool,
    /// No guarded body runs in a trial, so any argument that is read is read outside one.
    has_read_an_argument: bool,
}

thread_local!(static TRIAL: Cell<Option<Trial>> = const { Cell::new(None) });

pub(crate) fn panic_in_place_of<T>(body: impl FnOnce() -> T) -> T {
    let Some(trial) = TRIAL.get() else { return body() };
    TRIAL.set(Some(Trial { has_panicked: true, ..trial }));
    // Unlike `panic!`, this prints nothing.
    std::panic::resume_unwind(Box::new(()))
}

pub(crate) fn note_an_argument() {
    TRIAL.set(TRIAL.get().map(|trial| Trial { has_read_an_argument: true, ..trial }));
}

/// A call of an exported function, which gives its status if it returns one.
type Call = fn() -> Option<anyring_status>;

fn status_in(returned: impl Any) -> Option<anyring_status> {
    (&returned as &dyn Any).downcast_ref().copied()
}

fn fault(call: Call) -> Option<&'static str> {
    TRIAL.set(Some(Trial::default()));
    let (status, trial) = (call(), TRIAL.take()?);
    if !trial.has_panicked {
        Some("has no guard")
    } else if trial.has_read_an_argument {
        Some("reads an argument outside its guard")
    } else {
        status.filter(|&status| status != ANYRING_ERROR_PANIC).map(|_| "does not report a panic")
    }
}

#[test]
#[cfg(all(feature = "cache", feature = "cli", feature = "config"))]
#[allow(clippy::unit_arg, reason = "some functions return nothing")]
fn every_exported_function_survives_a_panic() {
    let calls: &[(&str, Call)] = unsafe { &include!(concat!(env!("OUT_DIR"), "/calls.rs")) };
    let faults = calls.iter().filter_map(|&(name, call)| Some(format!("{name} {}", fault(call)?)));
    assert_eq!(Vec::from_iter(faults), [""; 0]);

    let mut names = Vec::from_iter(calls.iter().map(|&(name, _)| name));
    names.sort_unstable();
    assert_eq!(names, Vec::from_iter(include_str!("../../tests/c/exported-symbols.txt").lines()));
}

#[test]
fn each_fault_is_noticed() {
    use crate::boundary::{needed, status, value_or};

    assert_eq!(fault(|| Some(status(|| Ok(())))), None);
    assert_eq!(fault(|| None), Some("has no guard"));
    let reads_first = || needed(Some(())).ok().map(|()| status(|| Ok(())));
    assert_eq!(fault(reads_first), Some("reads an argument outside its guard"));
    let swallows = || value_or(Some(anyring_status::ANYRING_OK), || Ok(None));
    assert_eq!(fault(swallows), Some("does not report a panic"));
}
