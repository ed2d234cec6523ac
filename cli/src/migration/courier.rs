//! Carries out the steps of a router's call, on connections that it keeps.

use std::collections::HashMap;
use std::io::{self, BufRead};
use std::thread::sleep;
use std::time::SystemTime;

use anyring_cache::{
    Action, Answer, Call, Chore, Dialect, Failure, Outcome, Protocol, ServerId, Verb, wire,
};

use super::servers::Servers;
use super::vitals::Vitals;
use crate::error;
use crate::net::redis::{self, Reply};
use crate::net::{self, Connection};

/// Few enough that their values fit in memory.
const KEYS_AT_ONCE: usize = 250;

pub struct Courier<'a> {
    servers: &'a Servers,
    connections: HashMap<ServerId, Connection>,
    /// Why a step of the last call failed on each server where one did.
    causes: HashMap<ServerId, String>,
}

/// A step that was not done, and why.
struct Fault(Outcome, io::Error);

impl<'a> Courier<'a> {
    pub fn new(servers: &'a Servers) -> Self {
        Self { servers, connections: HashMap::new(), causes: HashMap::new() }
    }

    pub fn run(&mut self, call: &mut Call) {
        self.causes.clear();
        while let Some(step) = call.next(self.servers.epoch.elapsed()) {
            sleep(step.delay);
            let done = match step.action {
                Action::Exchange => (self.exchange(step.server, &step.chores))
                    .map(|answers| call.answer(step.server, answers)),
                // A migration asks for nothing else but probes.
                _ => self.probe(step.server),
            };
            let outcome = done.map_or_else(
                |Fault(outcome, error)| {
                    self.causes.entry(step.server).or_insert(self.servers.logins.explain(&error));
                    outcome
                },
                |()| Outcome::Done,
            );
            call.report(step.server, outcome, self.servers.epoch.elapsed());
        }
    }

    /// A failure of the last call, in words.
    pub fn explain(&self, call: &Call, failure: Failure) -> String {
        let cause = failure.server.and_then(|server| self.causes.get(&server));
        call.describe(failure) + &cause.map_or(String::new(), |cause| format!(": {cause}"))
    }

    /// Has one thing done with each of these keys, under no lock.
    pub fn ask(&mut self, server: ServerId, verb: Verb, keys: &[&[u8]]) -> io::Result<Vec<Answer>> {
        let chore =
            |&key: &&[u8]| Chore { verb: verb.clone(), key: key.into(), dialect: Dialect::Full };
        let chores: Vec<_> = keys.iter().map(chore).collect();
        self.exchange(server, &chores).map_err(|Fault(_, error)| error)
    }

    /// The same for any number of keys.
    pub fn ask_each<'k>(
        &mut self,
        server: ServerId,
        verb: Verb,
        keys: impl Iterator<Item = &'k [u8]>,
        mut take: impl FnMut(&[u8], Answer),
    ) -> error::Result {
        let mut keys = keys.peekable();
        while keys.peek().is_some() {
            let some: Vec<_> = keys.by_ref().take(KEYS_AT_ONCE).collect();
            let answers = self.ask(server, verb.clone(), &some);
            let answers = answers.map_err(|error| self.servers.blame(server, &error))?;
            some.into_iter().zip(answers).for_each(|(key, answer)| take(key, answer));
        }
        Ok(())
    }

    pub fn vitals(&mut self, server: ServerId) -> error::Result<Vitals> {
        let taken = self.take_connection(server);
        let mut connection = taken.map_err(|Fault(_, error)| self.servers.blame(server, &error))?;
        let vitals = self.servers.vitals(server, &mut connection)?;
        self.connections.insert(server, connection);
        Ok(vitals)
    }

    /// It is put back only if all its replies are read.
    fn take_connection(&mut self, server: ServerId) -> Result<Connection, Fault> {
        self.connections.remove(&server).map_or_else(|| self.connect(server), Ok)
    }

    fn connect(&self, server: ServerId) -> Result<Connection, Fault> {
        self.servers.connect(server).map_err(|error| Fault(Outcome::Unsent, error))
    }

    fn probe(&mut self, server: ServerId) -> Result<(), Fault> {
        let mut connection = self.connect(server)?;
        net::count_keys(self.servers.protocol(), &mut connection)
            .map_err(|error| Fault(Outcome::Lost, error))?;
        self.connections.insert(server, connection);
        Ok(())
    }

    fn exchange(&mut self, server: ServerId, chores: &[Chore]) -> Result<Vec<Answer>, Fault> {
        let (mut connection, protocol) = (self.take_connection(server)?, self.servers.protocol());
        let (commands, mut requests) = (wire::commands(protocol, chores), Vec::new());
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
            self.connections.insert(server, connection);
            return Err(Fault(Outcome::Refused, error));
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let replies: Vec<_> = replies.each.iter().map(Vec::as_slice).collect();
        let answers = wire::answers(protocol, chores, &replies, now);
        let garbage =
            || Fault(Outcome::Lost, io::Error::other("its answer fits no command that was sent"));
        let answers = answers.ok_or_else(garbage)?;
        self.connections.insert(server, connection);
        Ok(answers)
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
