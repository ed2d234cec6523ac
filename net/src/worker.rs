//! The one thread that runs a client's repairs, for as long as there are any.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use anyring_cache::engine::{Batch, Cluster, Engine};

use crate::driver::{Driver, Sockets};
use crate::{Result, now};

/// A worker holds this whenever it is not waiting, and so does a thread that forks. So no child
/// starts with one of a client's locks held by a thread that it lacks.
static AWAKE: Mutex<()> = Mutex::new(());

pub(crate) struct Worker {
    thread: JoinHandle<()>,
    flags: Arc<Flags>,
}

#[derive(Default)]
struct Flags {
    is_dismissed: AtomicBool,
    is_leaving: AtomicBool,
}

impl Worker {
    /// None if no thread can be started. Calls then do the repairs.
    pub fn start(cluster: Cluster, sockets: Arc<Sockets>) -> Option<Self> {
        #[cfg(unix)]
        fork::guard();
        let flags = Arc::<Flags>::default();
        let own = flags.clone();
        let work = move || {
            let mut awake = Some(wake());
            let mut wait = |block: &mut (dyn FnMut() + Send)| {
                awake = None;
                block();
                awake = Some(wake());
                !own.is_dismissed.load(SeqCst)
            };
            while repair(&cluster, sockets.clone(), &mut wait).is_ok() {
                // A call that asked for a repair before this took the thread to be running.
                own.is_leaving.store(true, SeqCst);
                if !cluster.needs_repair() {
                    break;
                }
                own.is_leaving.store(false, SeqCst);
            }
        };
        let thread = thread::Builder::new().name("anyring".into()).spawn(work).ok()?;
        Some(Self { thread, flags })
    }

    pub fn is_running(&self) -> bool {
        !self.thread.is_finished() && !self.flags.is_leaving.load(SeqCst)
    }

    /// Waits for the thread to end, which it does at its next tick.
    pub fn dismiss(self) {
        self.flags.is_dismissed.store(true, SeqCst);
        let _ = self.thread.join();
    }
}

fn repair(cluster: &Cluster, sockets: Arc<Sockets>, wait: crate::driver::Waiter) -> Result<()> {
    let (mut driver, unused) =
        (Driver::new(Engine::worker(cluster), sockets), &mut Batch::default());
    driver.engine.tick(now());
    driver.obey(unused, wait)?;
    // A repair that was asked for after the last order has no tick, and needs a fresh start.
    while driver.awaits_tick() && (cluster.needs_repair() || driver.engine.is_busy()) {
        driver.poll(wait)?;
        driver.obey(unused, wait)?;
    }
    Ok(())
}

fn wake() -> MutexGuard<'static, ()> {
    AWAKE.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library has no hook for a fork")]
mod fork {
    use std::cell::Cell;
    use std::sync::{MutexGuard, Once};

    thread_local!(static HELD: Cell<Option<MutexGuard<'static, ()>>> = const { Cell::new(None) });

    extern "C" fn before() {
        HELD.set(Some(super::wake()));
    }

    extern "C" fn after() {
        HELD.set(None);
    }

    pub fn guard() {
        static REGISTERED: Once = Once::new();
        // SAFETY: the handlers only take and release a lock, and the C library forgets them if
        // this library is unloaded.
        REGISTERED.call_once(|| unsafe {
            libc::pthread_atfork(Some(before), Some(after), Some(after));
        });
    }
}
