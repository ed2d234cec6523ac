//! Carries out the steps of a router's call, on connections that it keeps.

use std::collections::HashMap;
use std::io::{self, BufRead};
use std::thread::sleep;
use std::time::{Instant, SystemTime};

use anyring_cache::{Action, Call, Outcome, Protocol, ServerId, Step, wire};

use super::Servers;
use crate::net::redis::{self, Reply};
use crate::net::{self, Connection};

pub struct Courier<'a> {
    servers: &'a Servers,
    /// The router's times count from this, which is the same for all its calls.
    epoch: Instant,
    connections: HashMap<ServerId, Connection>,
    /// Why a step of the last call failed, if one did.
    pub cause: Option<String>,
}

/// A step that was not done, and why.
struct Fault(Outcome, io::Error);

impl<'a> Courier<'a> {
    pub fn new(servers: &'a Servers, epoch: Instant) -> Self {
        Self { servers, epoch, connections: HashMap::new(), cause: None }
    }

    pub fn run(&mut self, call: &mut Call) {
        self.cause = None;
        while let Some(step) = call.next(self.epoch.elapsed()) {
            let done = match step.action {
                Action::Exchange => self.exchange(&step, call),
                // A migration asks for nothing else but probes.
                _ => self.probe(step.server),
            };
            let outcome = done.map_or_else(
                |Fault(outcome, error)| {
                    self.cause.get_or_insert_with(|| self.servers.access.explain(&error));
                    outcome
                },
                |()| Outcome::Done,
            );
            call.report(step.server, outcome, self.epoch.elapsed());
        }
    }

    fn connect(&self, server: ServerId) -> Result<Connection, Fault> {
        self.servers.connect(server).map_err(|error| Fault(Outcome::Unsent, error))
    }

    fn probe(&mut self, server: ServerId) -> Result<(), Fault> {
        let mut connection = self.connect(server)?;
        net::count_keys(self.servers.router.settings().protocol, &mut connection)
            .map_err(|error| Fault(Outcome::Lost, error))?;
        self.connections.insert(server, connection);
        Ok(())
    }

    fn exchange(&mut self, step: &Step, call: &mut Call) -> Result<(), Fault> {
        sleep(step.delay);
        // It is put back only if all its replies are read.
        let mut connection = match self.connections.remove(&step.server) {
            Some(connection) => connection,
            None => self.connect(step.server)?,
        };
        let protocol = self.servers.router.settings().protocol;
        let (commands, mut requests) = (wire::commands(protocol, &step.chores), Vec::new());
        for words in &commands {
            match protocol {
                Protocol::Redis => redis::push_command(&mut requests, words),
                _ => words.iter().for_each(|word| requests.extend_from_slice(word)),
            }
        }
        let mut replies = Replies::default();
        let read =
            |from: &mut dyn BufRead| commands.iter().try_for_each(|_| replies.read(protocol, from));
        connection
            .renewed()
            .exchange(&requests, read)
            .map_err(|error| Fault(Outcome::Lost, error))?;
        if let Some(error) = replies.refusal {
            self.connections.insert(step.server, connection);
            return Err(Fault(Outcome::Refused, error));
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let replies: Vec<_> = replies.each.iter().map(Vec::as_slice).collect();
        let answers = wire::answers(protocol, &step.chores, &replies, now);
        let garbage =
            || Fault(Outcome::Lost, io::Error::other("its answer fits no command that was sent"));
        call.answer(step.server, answers.ok_or_else(garbage)?);
        self.connections.insert(step.server, connection);
        Ok(())
    }
}

/// The replies to a pipeline, in the form that [`wire::answers`] takes.
#[derive(Default)]
struct Replies {
    each: Vec<Vec<u8>>,
    /// The first of them that was one of Redis's errors.
    refusal: Option<io::Error>,
    line: Vec<u8>,
}

impl Replies {
    fn read(&mut self, protocol: Protocol, from: &mut dyn BufRead) -> io::Result<()> {
        let reply = if protocol == Protocol::Redis {
            match Reply::read(from, &mut self.line)? {
                Reply::Nil => Vec::new(),
                Reply::Bytes(bytes) => bytes,
                Reply::Integer(number) => itoa::Buffer::new().format(number).into(),
                other => {
                    self.refusal.get_or_insert_with(|| other.unexpected());
                    Vec::new()
                }
            }
        } else {
            let line = net::line(from, &mut self.line)?;
            match wire::data_length(line) {
                Some(length) => [line, b"\r\n", &net::block(from, length)?].concat(),
                None => line.into(),
            }
        };
        self.each.push(reply);
        Ok(())
    }
}
