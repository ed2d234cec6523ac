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
    Send { sendings: Vec<(u32, Sending)>, spared: BTreeMap<StoredKey, ServerId>, version: u64 },
}

/// What came of an [`Ask`]. A primitive is known by its position there.
#[derive(Default)]
pub struct AskResult {
    pub results: Vec<(usize, Result<Answer, Failure>)>,
    /// The primitives that change data and may yet arrive.
    pub unanswered: Vec<usize>,
    /// One for each part that was sent.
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
struct Messages {
    ask: Option<Ask>,
    result: AskResult,
    now: Duration,
    deadline: Option<Duration>,
    delay: Duration,
}

#[derive(Clone)]
pub struct Channel {
    pub router: Router,
    /// Whether it works for the command, which talks only to recent servers and to no proxy.
    pub is_migration: bool,
    messages: Arc<Mutex<Messages>>,
}

impl Channel {
    pub fn new(router: &Router, is_migration: bool) -> Self {
        Self { router: router.clone(), is_migration, messages: Arc::default() }
    }

    pub async fn ask(&self, ask: Ask) -> AskResult {
        let mut unasked = Some(ask);
        poll_fn(|_| match unasked.take() {
            Some(ask) => {
                self.messages().ask = Some(ask);
                Poll::Pending
            }
            None => Poll::Ready(take(&mut self.messages().result)),
        })
        .await
    }

    /// Has the primitives done, all at once. The results are in their order.
    pub async fn exchange(&self, primitives: Vec<(ServerId, Primitive)>) -> AskResult {
        if primitives.is_empty() {
            return AskResult::default();
        }
        let delay = take(&mut self.messages().delay);
        let mut result = self.ask(Ask::Exchange { primitives, delay }).await;
        result.results.sort_by_key(|&(number, _)| number);
        result
    }

    /// Makes the next exchange wait first.
    pub fn pause(&self, delay: Duration) {
        self.messages().delay = delay;
    }

    /// After this time nothing more begins: a primitive fails as busy, and a part comes back unrouted.
    pub fn set_deadline(&self, deadline: Option<Duration>) {
        self.messages().deadline = deadline;
    }

    pub fn deadline(&self) -> Option<Duration> {
        self.messages().deadline
    }

    pub fn now(&self) -> Duration {
        self.messages().now
    }

    pub fn is_redis(&self) -> bool {
        self.router.settings().protocol == Protocol::Redis
    }

    pub fn is_cache(&self) -> bool {
        self.router.settings().is_cache()
    }

    pub fn deliver(&self, result: AskResult, now: Duration) {
        let mut messages = self.messages();
        (messages.result, messages.now) = (result, now);
    }

    pub fn take_ask(&self) -> Ask {
        self.messages().ask.take().expect("a handover waits only for its call")
    }

    fn messages(&self) -> MutexGuard<'_, Messages> {
        self.messages.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
