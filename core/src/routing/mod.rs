//! Routing rules on top of any ring.

mod balancer;
mod caps;
mod chord;
mod flows;
mod trees;

pub use balancer::{Balancer, Lease};
pub use chord::Chord;
pub use flows::FlowTable;
pub use trees::Hop;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Counts and tables stay usable if a thread panicked while it held them.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
