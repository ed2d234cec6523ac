//! Sends commands to one server, under the same rules of health as any client.
//!
//! Each server has a router of its own, which says when to probe it, when a command may be sent
//! again, and which of its copies are out of date because it missed a write.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyring_core::{Result, Ring};

use super::call::{self, Driver, Event, Failure, Step};
use super::save_path::Entry;
use super::wire::{Command, Garbage, Reply};
use super::{Endpoint, Shared};
use crate::{Action, Address, Call, Effect, Health, Outcome, Protocol, Router, Settings};

const PROBE_KEY: &[u8] = b"anyring-probe";
/// memcached takes 1,024 connections by default, and a burst of ours must leave PHP its share.
const MOST_CONNECTIONS: usize = 32;

pub struct Server {
    entry: Entry,
    router: Router,
    /// Why it last failed.
    cause: Mutex<String>,
    /// How many calls are using it.
    busy: AtomicUsize,
}

/// Counts as one of the calls that are using a server.
struct Turn<'a>(&'a AtomicUsize);

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        // A fork may have reset the count.
        let _ = self.0.fetch_update(Relaxed, Relaxed, |busy| busy.checked_sub(1));
    }
}

/// How an exchange failed, and why.
pub type Fault = (Outcome, String);

impl Server {
    pub fn new(entry: Entry, protocol: Protocol, timeout: Option<Duration>) -> Result<Self> {
        // With one node any scheme would do. This one leaves keys as they are.
        let ring = Ring::new([entry.name.as_str()], "libmemcached-modula")?;
        let settings = Settings { protocol, timeout, failover: Some(false), ..Settings::default() };
        let router = Router::new(&ring, settings)?;
        Ok(Self { entry, router, cause: Mutex::default(), busy: 0.into() })
    }

    pub fn endpoint(&self) -> Endpoint<'_> {
        let address =
            Address::parse(&self.entry.name, 0).expect("the name was made from an address");
        Endpoint { name: &self.entry.name, address, has_tls: self.entry.has_tls }
    }

    pub fn health(&self) -> Health {
        self.router.health(self.router.members()[0]).expect("its one member never leaves")
    }

    /// Whether it is up, and has missed no change to this key.
    pub fn is_current(&self, key: &[u8]) -> bool {
        self.router.route(key).is_some()
    }

    pub fn forked(&self) {
        self.busy.store(0, Relaxed);
        self.router.forked();
    }

    fn take_turn(&self) -> Option<Turn<'_>> {
        let one_more = |busy| (busy < MOST_CONNECTIONS).then_some(busy + 1);
        self.busy.fetch_update(Relaxed, Relaxed, one_more).ok().map(|_| Turn(&self.busy))
    }
}

pub struct Link<'a> {
    pub number: usize,
    pub sessions: &'a Shared,
    pub driver: &'a Driver,
}

impl Link<'_> {
    /// Sends commands that have this effect on `key`, and gives a reply to each, none a refusal.
    pub async fn send<const N: usize>(
        &self,
        effect: Effect,
        key: &[u8],
        commands: [Command<'_>; N],
    ) -> call::Outcome<[Reply; N]> {
        let _turn = self.turn().await;
        let mut call = Call::new(&self.server().router, false);
        call.add(effect, [key]).map_err(|error| Failure::Other(error.to_string()))?;
        let replies = self.run(&mut call, &commands).await;
        match call.failure(0) {
            None => Ok(replies.try_into().expect("each command has its reply")),
            Some(failure) => {
                Err(Failure::Other(format!("{}: {}", call.describe(failure), self.cause())))
            }
        }
    }

    /// Sends a read that the server may not know. A proxy then hangs up, and is none the less healthy.
    pub async fn inquire(&self, command: Command<'_>) -> Option<Reply> {
        let _turn = self.turn().await;
        self.exchange(&[command], false).await.ok()?.pop()
    }

    /// Each turn ends within the timeouts, and on a server that is down it ends at once.
    async fn turn(&self) -> Turn<'_> {
        let start = self.driver.now();
        loop {
            match self.server().take_turn() {
                Some(turn) => return turn,
                None => self.driver.pause(start).await,
            };
        }
    }

    pub async fn repair(&self) {
        let router = &self.server().router;
        for id in router.members() {
            while let Some(delay) = router.repair_delay(id) {
                self.driver.ask(Step::Sleep(delay)).await;
                self.run(&mut Call::repair(router, id), &[]).await;
            }
        }
    }

    async fn run(&self, call: &mut Call, commands: &[Command<'_>]) -> Vec<Reply> {
        let mut answers = Vec::new();
        while let Some(step) = call.next(self.driver.now()) {
            let result = match step.action {
                Action::Send => {
                    self.exchange(commands, false).await.map(|replies| answers = replies)
                }
                Action::Invalidate => self.restore(&step.keys).await,
                Action::Exchange => unreachable!("its router has no previous ring"),
                // A refusal is an answer too.
                Action::Probe => match self.exchange(&[Command::Get(PROBE_KEY)], true).await {
                    Err((Outcome::Refused, _)) => Ok(()),
                    result => result.map(drop),
                },
            };
            let outcome = result.map_or_else(|fault| self.note(fault), |()| Outcome::Done);
            call.report(step.server, outcome, self.driver.now());
        }
        while let Some(event) = self.server().router.next_event() {
            let name = &self.server().entry.name;
            let change = |is_up, line| Step::Change { server: self.number, is_up, line };
            let step = match event {
                crate::Event::Down(_) => change(false, format!("{name} is down: {}", self.cause())),
                crate::Event::Up(_) => change(true, format!("{name} is up again")),
                crate::Event::NeedsRepair(_) => Step::Repair(self.number),
            };
            self.driver.ask(step).await;
        }
        answers
    }

    /// Sends commands with no regard to the server's health or hints.
    pub async fn exchange(
        &self,
        commands: &[Command<'_>],
        is_probe: bool,
    ) -> std::result::Result<Vec<Reply>, Fault> {
        let settings = self.server().router.settings();
        let timeout = if is_probe { settings.probe_timeout() } else { settings.timeout() };
        let greeted = match self
            .driver
            .ask(Step::Connect { server: self.number, timeout, is_fresh: is_probe })
            .await
        {
            Event::Failed(reason) => return Err((Outcome::Unsent, reason)),
            Event::Opened => self.greet().await,
            _ => Ok(()),
        };
        let result = match greeted {
            Ok(()) => self.converse(commands).await,
            Err((Outcome::Lost, reason)) => Err((Outcome::Unsent, reason)),
            Err(refusal) => Err(refusal),
        };
        self.driver.ask(if result.is_ok() { Step::Release } else { Step::Close }).await;
        result
    }

    /// Logs a new connection in, and selects its database.
    async fn greet(&self) -> std::result::Result<(), Fault> {
        let Entry { auth, database, .. } = &self.server().entry;
        let login: Vec<_> =
            [&b"AUTH"[..]].into_iter().chain(auth.iter().map(String::as_bytes)).collect();
        let number = database.unwrap_or(0).to_string();
        let select = [b"SELECT", number.as_bytes()];
        let mut commands = Vec::from_iter((!auth.is_empty()).then_some(Command::Other(&login)));
        commands.extend(database.map(|_| Command::Other(&select)));
        self.converse(&commands).await.map(drop)
    }

    async fn converse(&self, commands: &[Command<'_>]) -> std::result::Result<Vec<Reply>, Fault> {
        let protocol = self.server().router.settings().protocol;
        let lost = |reason: &str| (Outcome::Lost, reason.into());
        let garbage = || lost("it gave a reply that no such server gives");
        let (mut request, mut unread, mut at, mut replies) =
            (Vec::new(), Vec::new(), 0, Vec::new());
        commands.iter().for_each(|command| command.write(protocol, &mut request));
        while let Some(command) = commands.get(replies.len()) {
            match command.read(protocol, &unread[at..]).map_err(|Garbage| garbage())? {
                Some((Reply::Refusal(reason), _)) => return Err((Outcome::Refused, reason)),
                Some((reply, len)) => {
                    replies.push(reply);
                    at += len;
                }
                None => match self.driver.ask(Step::Exchange(std::mem::take(&mut request))).await {
                    Event::Received(bytes) if !bytes.is_empty() => unread.extend(bytes),
                    Event::Failed(reason) => return Err(lost(&reason)),
                    _ => return Err(lost("it closed the connection")),
                },
            }
        }
        if at == unread.len() { Ok(replies) } else { Err(garbage()) }
    }

    fn server(&self) -> &Server {
        &self.sessions.servers[self.number]
    }

    fn note(&self, (outcome, reason): Fault) -> Outcome {
        *self.server().cause.lock().unwrap_or_else(PoisonError::into_inner) = reason;
        outcome
    }

    fn cause(&self) -> String {
        self.server().cause.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
