//! How a handover reaches its call, which has the servers' steps carried out.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::mem::take;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::Duration;

use crate::Protocol;
use crate::router::failure::Failure;
use crate::router::names::{ServerId, StoredKey};
use crate::router::parts::{Sending, Trace};
use crate::router::primitive::{Answer, Primitive};
use crate::router::shared::Router;

pub enum Ask {
    /// Have each primitive done on its server, after this delay.
    Exchange { primitives: Vec<(ServerId, Primitive)>, delay: Duration },
    /// Have these parts sent, unless the router's version has changed.
    Send { routes: Vec<(u32, Sending)>, spared: BTreeMap<StoredKey, ServerId>, version: u64 },
}

/// What came of an [`Ask`]. A primitive is known by its position there.
#[derive(Default)]
pub struct AskResult {
    pub results: Vec<(usize, Result<Answer, Failure>)>,
    /// The primitives that change data and may yet arrive.
    pub unanswered: Vec<usize>,
    /// One for each route.
    pub traces: Vec<Trace>,
}

/// What a handover leaves to its call.
#[derive(Default)]
pub struct Summary {
    /// For parts that were not sent, or whose sending does not tell all: why they failed, if so.
    pub verdicts: Vec<(u32, Option<Failure>)>,
    /// The hints that it has made.
    pub outdated: Vec<(ServerId, StoredKey)>,
    pub moved: usize,
}

#[derive(Default)]
struct Exchange {
    ask: Option<Ask>,
    reply: AskResult,
    now: Duration,
    deadline: Option<Duration>,
    delay: Duration,
}

#[derive(Clone)]
pub struct Driver {
    pub router: Router,
    /// Whether it works for the command, which talks only to recent servers and to no proxy.
    pub is_migration: bool,
    mailbox: Arc<Mutex<Exchange>>,
}

impl Driver {
    pub fn new(router: &Router, is_migration: bool) -> Self {
        Self { router: router.clone(), is_migration, mailbox: Arc::default() }
    }

    pub async fn ask(&self, ask: Ask) -> AskResult {
        let mut unasked = Some(ask);
        poll_fn(|_| match unasked.take() {
            Some(ask) => {
                self.mailbox().ask = Some(ask);
                Poll::Pending
            }
            None => Poll::Ready(take(&mut self.mailbox().reply)),
        })
        .await
    }

    /// Has the primitives done, all at once. The results are in their order.
    pub async fn exchange(&self, primitives: Vec<(ServerId, Primitive)>) -> AskResult {
        if primitives.is_empty() {
            return AskResult::default();
        }
        let delay = take(&mut self.mailbox().delay);
        let mut reply = self.ask(Ask::Exchange { primitives, delay }).await;
        reply.results.sort_by_key(|&(number, _)| number);
        reply
    }

    /// Makes the next exchange wait first.
    pub fn pause(&self, delay: Duration) {
        self.mailbox().delay = delay;
    }

    /// After this time nothing more begins: a primitive fails as busy, and a part comes back unrouted.
    pub fn set_deadline(&self, deadline: Option<Duration>) {
        self.mailbox().deadline = deadline;
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.mailbox().deadline
    }

    pub fn now(&self) -> Duration {
        self.mailbox().now
    }

    pub fn is_redis(&self) -> bool {
        self.router.settings().protocol == Protocol::Redis
    }

    pub fn is_cache(&self) -> bool {
        self.router.settings().is_cache()
    }

    pub fn deliver(&self, reply: AskResult, now: Duration) {
        let mut mailbox = self.mailbox();
        (mailbox.reply, mailbox.now) = (reply, now);
    }

    pub fn take_ask(&self) -> Ask {
        self.mailbox().ask.take().expect("a handover waits only for its call")
    }

    fn mailbox(&self) -> MutexGuard<'_, Exchange> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
