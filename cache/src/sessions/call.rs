//! One request, as steps for a driver that has the sockets and the clock.
//!
//! A request is written as an `async fn`, so that it reads from top to bottom. There is no
//! runtime: it waits only for the driver, and each `resume` polls it once.

use std::future::poll_fn;
use std::hash::{BuildHasher, RandomState};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::{Sessions, requests};
use crate::values::Stored;

const FIRST_PAUSE: Duration = Duration::from_millis(2);
const LONGEST_PAUSE: Duration = Duration::from_millis(64);

/// What to do. An id is the cookie's value, and may be any bytes.
#[derive(Clone, Copy, Debug)]
pub enum Request<'a> {
    /// Reads a session, with no lock. It ends with the session, if there is one.
    Get(&'a [u8]),
    /// The same, and renews it as a request to PHP does.
    Renew(&'a [u8]),
    /// Locks a session and, if there is one, asks for a [`Step::Edit`] and renews it.
    Edit(&'a [u8]),
    /// Asks for a [`Step::Edit`] of an empty session, and stores that. It ends with the new id.
    Create,
    /// Deletes every copy. It ends with the session, if there was one.
    Destroy(&'a [u8]),
    /// Watches a server until it is back, and restores the copies that it missed changes to.
    Repair(usize),
}

/// What the driver must do next. It answers with [`Event::Ready`] unless the step says otherwise.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Take an idle connection and answer `Ready`, or open one and answer `Opened`.
    Connect {
        /// The server's number.
        server: usize,
        /// How long it may take, and so may each wait on the connection until it is let go.
        timeout: Duration,
        /// Close the idle ones first.
        is_fresh: bool,
    },
    /// Send these bytes, if any, and answer with the next that are `Received`.
    Exchange(Vec<u8>),
    /// Keep the connection, as an idle one.
    Release,
    /// Close the connection.
    Close,
    /// Wait. Answer [`Event::Cancel`] if the call is no longer wanted.
    Sleep(Duration),
    /// Tell the user that a server has gone, or is back.
    Change {
        /// The server's number.
        server: usize,
        /// Whether it is back.
        is_up: bool,
        /// The same for a log, with the cause.
        line: String,
    },
    /// Start a [`Request::Repair`] of this server in the background.
    Repair(usize),
    /// The session is locked. Answer with what to `Save`, or `Ready` to leave it as it is.
    Edit(Stored),
    /// The call is over.
    Done(Option<Stored>),
    /// The call is over, and failed.
    Failed(Failure),
}

/// What came of a step.
#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// It was done. This starts a call too.
    Ready,
    /// A new connection is open.
    Opened,
    /// These bytes came. None at all means that the server closed the connection.
    Received(Vec<u8>),
    /// Connecting, sending or receiving failed or timed out, for this reason.
    Failed(String),
    /// The session's new content.
    Save(Stored),
    /// Wait for no lock any longer, let go of those that are held, and fail.
    Cancel,
}

/// Why a call failed, in words for the user. They never hold the session's id, which is a secret.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// Another holds the lock, or has had time to take it from us.
    Locked(String),
    /// A server could not be reached, or refused, or the session went away.
    Other(String),
}

pub type Outcome<T> = Result<T, Failure>;

#[derive(Default)]
struct Mailbox {
    step: Option<Step>,
    event: Option<Event>,
    now: Duration,
}

/// How a request reaches its driver.
#[derive(Clone)]
pub struct Driver {
    mailbox: Arc<Mutex<Mailbox>>,
    /// When the call began, since 1970.
    pub unix_time: Duration,
}

impl Driver {
    pub async fn ask(&self, step: Step) -> Event {
        let mut unasked = Some(step);
        poll_fn(|_| {
            let mut mailbox = self.mailbox();
            mailbox.step = unasked.take();
            mailbox
                .event
                .take()
                .filter(|_| mailbox.step.is_none())
                .map_or(Poll::Pending, Poll::Ready)
        })
        .await
    }

    /// Sleeps before another try at what we have waited for since `start`. The pauses grow, and
    /// vary, since waiters that keep in step would collide each time.
    pub async fn pause(&self, start: Duration) -> Event {
        let pause = (self.now().saturating_sub(start) / 8).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        self.ask(Step::Sleep(pause / 2 + pause * (self.random() % 64) as u32 / 128)).await
    }

    /// The clocks keep apart processes that were forked with the same hash keys.
    pub fn random(&self) -> u64 {
        RandomState::new().hash_one((self.unix_time, self.now()))
    }

    pub fn now(&self) -> Duration {
        self.mailbox().now
    }

    fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Work = Pin<Box<dyn Future<Output = Outcome<Option<Stored>>> + Send>>;

/// One request. If it is dropped before its end, a lock that it holds is left to expire.
pub struct Call {
    driver: Driver,
    work: Option<Work>,
}

impl Call {
    /// `unix_time` is the time since 1970, from which memcached counts an expiry of over 30 days.
    pub fn new(sessions: &Sessions, request: Request, unix_time: Duration) -> Self {
        let driver = Driver { mailbox: Arc::default(), unix_time };
        let visitor = requests::Visitor { sessions: sessions.0.clone(), driver: driver.clone() };
        let work: Work = match request {
            Request::Get(id) => Box::pin(visitor.get(id.into())),
            Request::Renew(id) => Box::pin(visitor.renew(id.into())),
            Request::Create => Box::pin(visitor.create()),
            Request::Edit(id) => Box::pin(visitor.edit(id.into())),
            Request::Destroy(id) => Box::pin(visitor.destroy(id.into())),
            Request::Repair(server) => Box::pin(visitor.repair(server)),
        };
        Self { driver, work: Some(work) }
    }

    /// Takes what came of the last step, and gives the next. `now` is the time since any fixed
    /// moment, by a clock that never runs back.
    pub fn resume(&mut self, event: Event, now: Duration) -> Step {
        let Some(work) = &mut self.work else {
            return Step::Failed(Failure::Other("the call is already over".into()));
        };
        *self.driver.mailbox() = Mailbox { step: None, event: Some(event), now };
        match work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Pending => self.driver.mailbox().step.take().expect("it waits only for a step"),
            Poll::Ready(outcome) => {
                self.work = None;
                outcome.map_or_else(Step::Failed, Step::Done)
            }
        }
    }
}
