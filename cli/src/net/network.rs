//! The engine's blocking client, with a deadline and with the command's words for what goes wrong.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::io;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyring_cache::engine::{Batch, Cause, CauseKind, Cluster, Fault, Port, Task};
use anyring_cache::{Answer, Call, Dialect, Opcode, Primitive, Protocol, Router, ServerId};
use anyring_core::hide_password;
use anyring_net::{Client, Options};

use crate::error::{Failure, Result, failure};
use crate::output::text::{excerpt, printable};

/// Few enough that their values fit in memory.
const KEYS_AT_ONCE: usize = 250;

/// What a server gave, or why it did not.
pub type Asked<T> = std::result::Result<T, Cause>;

thread_local! {
    /// The engine waits for as long as bytes come, so a server that trickles could hold us for ever.
    static DEADLINE: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Threads share it, and each exchange takes a connection that is free.
pub struct Network {
    client: Client,
    pub timeout: Duration,
}

impl Network {
    pub fn new(cluster: Cluster, options: Options, timeout: Duration) -> Result<Self> {
        let wait = |block: &mut (dyn FnMut() + Send)| {
            block();
            DEADLINE.get().is_none_or(|deadline| Instant::now() < deadline)
        };
        let options = Options { no_thread: true, wait: Some(Box::new(wait)), ..options };
        let client = Client::with_cluster(cluster, options).map_err(|why| failure!("{why}"))?;
        Ok(Self { client, timeout })
    }

    pub fn router(&self) -> &Router {
        self.client.cluster().router()
    }

    pub fn is_redis(&self) -> bool {
        self.router().settings().protocol == Protocol::Redis
    }

    /// The server's name without its password.
    pub fn shown(&self, id: ServerId) -> String {
        let name = self.router().health(id).map(|health| health.name).unwrap_or_default();
        hide_password(&name).into()
    }

    /// Sends one batch, and gives it back with its replies.
    pub fn exchange(&self, id: ServerId, batch: Batch) -> Asked<Batch> {
        let sent = self.timed(async move |port: Port| port.exchange(id, vec![batch]).await)?;
        let failed = |fault: Fault| fault.cause.unwrap_or(flaw(fault.message));
        Ok(sent.map_err(failed)?.swap_remove(0))
    }

    /// The protocol in which the server last answered.
    pub fn protocol(&self, id: ServerId) -> Asked<Protocol> {
        self.timed(async move |port: Port| port.protocol(id))
    }

    /// Has one thing done with each of these keys, under no lock.
    pub fn ask(&self, id: ServerId, opcode: Opcode, keys: &[&[u8]]) -> Asked<Vec<Answer>> {
        let primitive = |&key: &&[u8]| Primitive {
            opcode: opcode.clone(),
            key: key.into(),
            dialect: Dialect::Full,
        };
        let primitives: Vec<_> = keys.iter().map(primitive).collect();
        self.timed(async move |port: Port| port.ask(id, &primitives).await)?
    }

    /// The same for any number of keys.
    pub fn ask_each<'k>(
        &self,
        id: ServerId,
        opcode: Opcode,
        keys: impl Iterator<Item = &'k [u8]>,
        mut take: impl FnMut(&[u8], Answer),
    ) -> Result {
        let mut keys = keys.peekable();
        while keys.peek().is_some() {
            let some: Vec<_> = keys.by_ref().take(KEYS_AT_ONCE).collect();
            let answers =
                self.ask(id, opcode.clone(), &some).map_err(|why| self.blame(id, &why))?;
            some.into_iter().zip(answers).for_each(|(key, answer)| take(key, answer));
        }
        Ok(())
    }

    /// Runs a router's call to its end.
    pub fn run(&self, mut call: Call) -> Ended<'_> {
        let ended = self.work(async move |port: Port| (port.run(&mut call).await, call));
        let (causes, call) = ended.expect("only a deadline cuts a task short");
        Ended { call, causes, network: self }
    }

    /// Runs a task of the library's, and gives its replies.
    pub fn run_task(&self, task: Task) -> Result<Batch> {
        let mut replies = Batch::default();
        self.client.run_task(task, &mut replies).map_err(|why| failure!("{why}"))?;
        Ok(replies)
    }

    fn timed<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        work: impl FnOnce(Port) -> F + Send + 'static,
    ) -> Asked<T> {
        renew_deadline(self.timeout);
        let outcome = self.work(work);
        DEADLINE.set(None);
        outcome.ok_or_else(|| Cause::new(CauseKind::Timeout, ""))
    }

    /// None if the deadline came first.
    fn work<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        work: impl FnOnce(Port) -> F + Send + 'static,
    ) -> Option<T> {
        let (sender, receiver) = mpsc::channel();
        let task: Task = Box::new(move |port| {
            Box::pin(async move {
                let _ = sender.send(work(port).await);
                Batch::default()
            })
        });
        self.run_task(task).ok().and_then(|_| receiver.try_recv().ok())
    }

    /// Why an exchange failed, in words.
    pub fn explain(&self, cause: &Cause) -> String {
        let Cause { kind, text, .. } = cause;
        match kind {
            CauseKind::Timeout => {
                let seconds = self.timeout.as_secs_f64();
                format!("no full answer within the --timeout of {seconds} s")
            }
            _ if has_hung_up(cause) => {
                "it closed the connection: is it a proxy or another kind of \
                                        server, or does it need --tls or a login?"
                    .into()
            }
            CauseKind::Refusal if text.starts_with("NOAUTH") => "it needs a password: put it in \
                 the variable ANYRING_PASSWORD or REDISCLI_AUTH"
                .into(),
            CauseKind::Refusal if text == "CLIENT_ERROR unauthenticated" => {
                "it needs a login: give --user, and the variable ANYRING_PASSWORD".into()
            }
            // A server's errors start with a word in capitals, and the engine's own words do not.
            CauseKind::Refusal | CauseKind::Loading if text.starts_with(char::is_uppercase) => {
                format!("it answered {}", excerpt(text.as_bytes()))
            }
            CauseKind::Garbage => text.clone(),
            _ => printable(text),
        }
    }

    pub fn blame(&self, id: ServerId, cause: &Cause) -> Failure {
        failure!("cannot use {}: {}", self.shown(id), self.explain(cause))
    }
}

/// A call that has been run.
pub struct Ended<'a> {
    pub call: Call,
    causes: BTreeMap<ServerId, Cause>,
    network: &'a Network,
}

impl Ended<'_> {
    /// One of its failures, in words.
    pub fn explain(&self, failure: anyring_cache::Failure) -> String {
        let mut words = self.call.describe(failure);
        let cause = failure.server.and_then(|server| self.causes.get(&server));
        words.extend(cause.map(|cause| format!(": {}", self.network.explain(cause))));
        words
    }
}

pub fn has_hung_up(&Cause { kind, code, .. }: &Cause) -> bool {
    let is_reset = io::Error::from_raw_os_error(code).kind() == io::ErrorKind::ConnectionReset;
    kind == CauseKind::Closed || kind == CauseKind::System && is_reset
}

/// Gives what follows of this thread's exchange a whole timeout of its own.
pub fn renew_deadline(timeout: Duration) {
    DEADLINE.set(Instant::now().checked_add(timeout));
}

/// Why a server is of no use, in our own words.
pub fn flaw(words: impl Into<String>) -> Cause {
    Cause::new(CauseKind::Garbage, words)
}

/// The cause for a server's reply that is an error.
pub fn refusal(reply: &[u8]) -> Cause {
    Cause::new(CauseKind::Refusal, String::from_utf8_lossy(reply))
}
