//! Work of many steps is a *task*: an `async fn` that an engine polls as one more kind of call.
//! There is no runtime. It waits only for what it asks of its [`Port`].

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::Duration;

use super::batch::{Batch, Fault, Item, Status, Verb};
use super::cause::{Cause, CauseKind};
use super::cluster::Cluster;
use crate::metrics::Counts;
use crate::{Action, Call, Effect, Outcome, Protocol, Reason, Router, ServerId, StoredKey};

/// Work that has begun.
pub type Work<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Work that has yet to be given to an engine. What it gives are its call's replies.
pub type Task = Box<dyn FnOnce(Port) -> Work<Batch> + Send>;

/// Brings these keys up to date on a server that has hints for them, in place of deleting them.
pub type Restore =
    Arc<dyn Fn(Port, ServerId, Vec<StoredKey>) -> Work<Result<(), Fault>> + Send + Sync>;

/// What a task waits for.
pub(super) enum Wish {
    Send { server: ServerId, batches: Vec<Batch>, is_apart: bool },
    Probe(ServerId),
    Sleep(Duration),
}

/// What came of a wish.
pub(super) struct Grant {
    pub outcome: Outcome,
    pub cause: Option<Cause>,
    pub batches: Vec<Batch>,
}

#[derive(Default)]
pub(super) struct Mailbox {
    pub now: Duration,
    pub wishes: Vec<(u32, Wish)>,
    pub grants: super::Map<u32, Grant>,
    last_wish: u32,
}

/// How a task reaches the servers and the clock.
#[derive(Clone)]
pub struct Port {
    cluster: Cluster,
    mailbox: Arc<Mutex<Mailbox>>,
}

impl Port {
    pub(super) fn new(cluster: Cluster) -> Self {
        Self { cluster, mailbox: Arc::default() }
    }

    /// The servers and their health.
    pub fn router(&self) -> &Router {
        self.cluster.router()
    }

    /// The time since 1970.
    pub fn now(&self) -> Duration {
        self.mailbox().now
    }

    /// The protocol in which the server last answered. A login may have changed it.
    pub fn protocol(&self, server: ServerId) -> Protocol {
        let known = self.cluster.notes(server, |notes| notes.protocol);
        known.unwrap_or(self.router().settings().protocol)
    }

    /// Waits.
    pub async fn sleep(&self, time: Duration) {
        self.wish(Wish::Sleep(time)).await;
    }

    /// Sends batches to a server, in order and on one connection, and gives them back with their
    /// replies. The rules of health hold, and `effect` says whether they may be sent again.
    ///
    /// Their keys are sent as they are, so check them first.
    pub async fn send(
        &self,
        server: ServerId,
        effect: Effect,
        mut batches: Vec<Batch>,
    ) -> Result<Vec<Batch>, Fault> {
        let (mut call, mut last_cause) = (Call::new(self.router(), false), None);
        call.add_for_server(effect, server);
        let mut is_calm = true;
        while let Some(step) = call.next(self.now()) {
            let (outcome, cause) = match step.action {
                Action::Send => {
                    let start = self.now();
                    let grant = self.wish(Wish::Send { server, batches, is_apart: false }).await;
                    self.count(server, &grant, start);
                    batches = grant.batches;
                    (grant.outcome, grant.cause)
                }
                Action::Probe => (self.wish(Wish::Probe(server)).await.outcome, None),
                Action::Invalidate => match self.restore(server, step.keys).await {
                    Ok(()) => (Outcome::Done, None),
                    Err(fault) => (Outcome::Refused, fault.cause),
                },
                Action::Exchange => unreachable!("only a key can be between two rings"),
            };
            is_calm &= step.action == Action::Send && outcome == Outcome::Done;
            last_cause = cause.or(last_cause);
            call.report(server, outcome, self.now());
        }
        if !is_calm {
            self.cluster.refresh(self.now());
        }
        let Some(failure) = call.failure(0) else { return Ok(batches) };
        call.count_unsent(self.now());
        let cause = last_cause.or_else(|| self.cluster.notes(server, |notes| notes.cause.clone()));
        Err(Fault::caused(failure.reason, call.describe(failure), cause))
    }

    /// The keys are left out, since they may hold sessions' ids. Only the task can tell a hit.
    fn count(&self, server: ServerId, grant: &Grant, start: Duration) {
        let mut counts =
            Counts { errors: (grant.outcome != Outcome::Done).into(), ..Counts::default() };
        let has_left = matches!(grant.outcome, Outcome::Done | Outcome::Lost);
        for batch in grant.batches.iter().filter(|_| has_left) {
            for (status, sent, _) in (0..batch.len()).map(|part| batch.sizes(part)) {
                counts.errors |= u64::from(status == Status::Refused);
                counts.sent_bytes += sent;
            }
        }
        self.router().count_call(server, counts, (0, |_| &[][..]), [start, self.now()]);
    }

    /// Sends them once, with no regard to the server's health, and no effect on it.
    pub async fn exchange(
        &self,
        server: ServerId,
        batches: Vec<Batch>,
    ) -> Result<Vec<Batch>, Fault> {
        self.granted(server, self.wish(Wish::Send { server, batches, is_apart: false }).await)
    }

    /// The same on a connection that no other call uses, for a command that a proxy may hang up on.
    pub async fn inquire(
        &self,
        server: ServerId,
        batches: Vec<Batch>,
    ) -> Result<Vec<Batch>, Fault> {
        self.granted(server, self.wish(Wish::Send { server, batches, is_apart: true }).await)
    }

    /// An id by which to [inquire](Self::inquire) of a memcached server that is no member.
    pub fn outsider(&self, name: &str) -> anyring_core::Result<ServerId> {
        self.cluster.outsider(name)
    }

    /// Notes that the server has missed a change to this key.
    pub fn hint(&self, server: ServerId, key: &[u8]) {
        self.router().leave_hint(server, key.into());
        self.cluster.refresh(self.now());
    }

    /// Delivers the hint for this key, if there is one and its server is up.
    pub async fn deliver(&self, server: ServerId, key: &[u8]) -> Result<(), Fault> {
        let hint = self.cluster.needs_repair().then(|| self.router().hint_number(server, key));
        let is_up = || self.router().health(server).is_some_and(|health| health.up);
        if let Some(number) = hint.flatten().filter(|_| is_up()) {
            self.restore(server, vec![key.into()]).await?;
            self.router().drop_hint(server, key.into(), number);
        }
        Ok(())
    }

    pub(super) async fn restore(
        &self,
        server: ServerId,
        keys: Vec<StoredKey>,
    ) -> Result<(), Fault> {
        if let Some(restore) = self.cluster.restore() {
            return restore(self.clone(), server, keys).await;
        }
        let deletes = Batch::new(Verb::Delete.into(), keys.iter().map(|key| Item::key(key)))?;
        self.exchange(server, vec![deletes]).await.map(drop)
    }

    /// The server's name, for a message.
    pub fn name(&self, server: ServerId) -> String {
        let name = self.router().health(server).map(|health| health.name).unwrap_or_default();
        anyring_core::hide_password(&name).into()
    }

    fn granted(&self, server: ServerId, grant: Grant) -> Result<Vec<Batch>, Fault> {
        let reason = match (grant.outcome, &grant.cause) {
            (Outcome::Done, _) => return Ok(grant.batches),
            (_, Some(Cause { kind: CauseKind::Refusal, .. })) => Reason::Refused,
            _ => Reason::Unreachable,
        };
        Err(Fault::caused(reason, format!("{} is not available", self.name(server)), grant.cause))
    }

    pub(super) async fn wish(&self, wish: Wish) -> Grant {
        let number = {
            let mut mailbox = self.mailbox();
            let number = mailbox.last_wish.wrapping_add(1);
            mailbox.last_wish = number;
            mailbox.wishes.push((number, wish));
            number
        };
        poll_fn(|_| self.mailbox().grants.remove(&number).map_or(Poll::Pending, Poll::Ready)).await
    }

    pub(super) fn mailbox(&self) -> MutexGuard<'_, Mailbox> {
        self.mailbox.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Runs parts of one task side by side, and gives what each gave, in order. All that are not over
/// are polled whenever one may go on, so keep to some hundreds.
pub async fn join<F: Future>(parts: impl IntoIterator<Item = F>) -> Vec<F::Output> {
    let mut parts = Vec::from_iter(parts.into_iter().map(|part| (Box::pin(part), None)));
    poll_fn(|context| {
        let mut is_over = true;
        for (part, output) in parts.iter_mut().filter(|(_, output)| output.is_none()) {
            match part.as_mut().poll(context) {
                Poll::Ready(ready) => *output = Some(ready),
                Poll::Pending => is_over = false,
            }
        }
        if is_over { Poll::Ready(()) } else { Poll::Pending }
    })
    .await;
    parts.into_iter().filter_map(|(_, output)| output).collect()
}
