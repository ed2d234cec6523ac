//! One connection: its greeting, its buffers, and how long its server has been silent.

use std::ops::Range;
use std::time::Duration;

use super::pipeline::{Pipeline, Stop};
use super::protocol::login::{Greeted, Greeting};
use super::trip::Traffic;
use super::{Cause, CauseKind, ConnectionId, Endpoint};
use crate::{Protocol, ServerId};

/// The most to give a driver at once. A value of this size holds up those behind it.
pub(super) const CHUNK: usize = 1 << 18;
/// A wait is counted in so many ticks, and a tick that comes late counts for little more than one
/// on time. So a process that was busy or paused blames no server.
const TICKS: u32 = 10;
/// Bytes that have left may still be in the buffers on the way, which hold up to so many. The
/// slowest link that we wait for carries the second number in a timeout.
const MOST_BUFFERED: usize = 16 << 20;
const LEAST_CARRIED: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum ConnectionPhase {
    Opening,
    Greeting(Greeting),
    Ready,
}

pub(super) struct Connection {
    pub id: ConnectionId,
    pub server: ServerId,
    pub endpoint: Endpoint,
    pub pipeline: Pipeline,
    phase: ConnectionPhase,
    output: Vec<u8>,
    /// How much of the output the driver has been given.
    given: usize,
    /// The start of a reply, and the length that it needs before it is worth reading again.
    input: Vec<u8>,
    needed: usize,
    /// The driver can write no more for now.
    pub is_stalled: bool,
    /// How long to wait for the connection, and then for a reply.
    limits: [Duration; 2],
    silence: Duration,
    has_progress: bool,
    /// How many bytes have left since the server was last heard.
    unheard: usize,
    pub has_heard: bool,
    /// It has been idle, and the server has not been heard since, so it may have ended unseen.
    pub may_be_stale: bool,
    /// The driver must look for such an end before the next write.
    pub needs_check: bool,
    pub is_probe: bool,
    pub quotes_garbage: bool,
    /// It replaces one whose server did not speak the first protocol.
    pub is_second_try: bool,
    pub closes_when_idle: bool,
    /// It is silent, and a probe will tell whether to wait longer.
    pub awaits_probe: bool,
    /// Whether it is in the network's list of those to attend to.
    pub is_listed: bool,
    /// When it was asked for, until its first reply.
    pub opened_at: Option<Duration>,
    pub idle_since: Duration,
}

impl Connection {
    pub fn new(
        id: ConnectionId,
        server: ServerId,
        endpoint: Endpoint,
        pipeline: Pipeline,
        limits: [Duration; 2],
    ) -> Self {
        Self {
            id,
            server,
            endpoint,
            pipeline,
            phase: ConnectionPhase::Opening,
            output: Vec::new(),
            given: 0,
            input: Vec::new(),
            needed: 0,
            is_stalled: false,
            limits,
            silence: Duration::ZERO,
            has_progress: true,
            unheard: 0,
            has_heard: false,
            may_be_stale: false,
            needs_check: false,
            is_probe: false,
            quotes_garbage: false,
            is_second_try: false,
            closes_when_idle: false,
            awaits_probe: false,
            is_listed: false,
            opened_at: None,
            idle_since: Duration::ZERO,
        }
    }

    pub fn is_ready(&self) -> bool {
        self.phase == ConnectionPhase::Ready
    }

    #[inline]
    pub fn is_idle(&self) -> bool {
        self.pipeline.is_empty() && self.given == self.output.len() && !self.is_stalled
    }

    /// Whether a new call would wait behind a large value, and may go round it.
    #[inline]
    pub fn is_clogged(&self) -> bool {
        (self.pipeline.has_large_trip() || self.needed > CHUNK)
            && !self.pipeline.has_unconfirmed_write()
    }

    /// The protocol to try on a new connection, after this end of the greeting.
    pub fn other_protocol(&self, cause: &Cause) -> Option<Protocol> {
        let ConnectionPhase::Greeting(greeting) = self.phase else { return None };
        let is_rebuff =
            matches!(cause.kind, CauseKind::Closed | CauseKind::Garbage | CauseKind::System);
        greeting.other_protocol().filter(|_| is_rebuff && !self.is_second_try)
    }

    pub fn opened(&mut self) {
        if self.phase != ConnectionPhase::Opening {
            return;
        }
        let Endpoint { login, database, .. } = &self.endpoint;
        self.greet(Greeting::first(self.pipeline.protocol, login.is_some(), *database));
        self.progress();
    }

    fn greet(&mut self, next: Option<Greeting>) {
        self.phase = next.map_or(ConnectionPhase::Ready, ConnectionPhase::Greeting);
        if let Some(greeting) = next {
            greeting.write(&mut self.output, &self.endpoint.login.clone().unwrap_or_default());
        }
    }

    /// The place in [`Self::output`] of the next bytes to write, which then count as sent.
    #[inline]
    pub fn next_chunk(&mut self, traffic: &mut Traffic) -> Option<Range<usize>> {
        if self.is_stalled {
            return None;
        }
        if self.given == self.output.len() {
            empty(&mut self.output);
            self.given = 0;
            self.pipeline.have_left(traffic);
            if self.is_ready() {
                self.pipeline.write(&mut self.output, CHUNK, traffic);
            }
        }
        let chunk = self.given..self.output.len().min(self.given + CHUNK);
        (self.given, self.unheard) = (chunk.end, MOST_BUFFERED.min(self.unheard + chunk.len()));
        (!chunk.is_empty()).then_some(chunk)
    }

    pub fn output(&self) -> &[u8] {
        &self.output
    }

    #[inline]
    pub fn receive(&mut self, bytes: &[u8], traffic: &mut Traffic) -> Result<(), Cause> {
        (self.has_heard, self.may_be_stale, self.unheard) = (true, false, 0);
        self.progress();
        if self.input.is_empty() {
            let taken = self.read(bytes, traffic)?;
            return self.keep(&bytes[taken..]);
        }
        self.keep(bytes)?;
        if self.input.len() >= self.needed {
            let mut input = std::mem::take(&mut self.input);
            let taken = self.read(&input, traffic)?;
            input.drain(..taken);
            if input.is_empty() {
                empty(&mut input);
            }
            self.input = input;
        }
        Ok(())
    }

    /// Reads all the whole replies, and gives their length.
    #[inline]
    fn read(&mut self, bytes: &[u8], traffic: &mut Traffic) -> Result<usize, Cause> {
        let mut taken = 0;
        self.needed = 0;
        while taken < bytes.len() {
            let piece = match self.phase {
                ConnectionPhase::Greeting(greeting) => {
                    self.read_greeting(greeting, &bytes[taken..])
                }
                _ => self.pipeline.read(&bytes[taken..], traffic),
            };
            match piece {
                Ok(length) => taken += length,
                // The reply to a greeting may repeat the password.
                Err(Stop::Broken(Cause { kind: CauseKind::Garbage, .. }))
                    if self.quotes_garbage && self.is_ready() =>
                {
                    return Err(Cause::quoted_garbage(&bytes[taken..]));
                }
                Err(Stop::Broken(cause)) => return Err(cause),
                Err(Stop::Short(needed)) => {
                    self.needed = needed;
                    break;
                }
            }
        }
        Ok(taken)
    }

    fn read_greeting(&mut self, greeting: Greeting, bytes: &[u8]) -> Result<usize, Stop> {
        let (greeted, length) = greeting.read(bytes, self.endpoint.database)?;
        match greeted {
            Greeted::More => {}
            Greeted::Next(next) => self.greet(next),
            Greeted::Refused(why) => return Err(Stop::Broken(Cause::new(CauseKind::Refusal, why))),
        }
        Ok(length)
    }

    fn keep(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        let no_room = |_| Cause::new(CauseKind::Shortage, "there is not enough memory for a reply");
        self.input.try_reserve(bytes.len()).map_err(no_room)?;
        self.input.extend_from_slice(bytes);
        Ok(())
    }

    /// The silence starts afresh.
    #[inline]
    pub fn progress(&mut self) {
        (self.has_progress, self.awaits_probe) = (true, false);
    }

    pub fn limit(&self) -> Duration {
        self.limits[usize::from(self.phase != ConnectionPhase::Opening)]
    }

    pub fn limits(&self) -> [Duration; 2] {
        self.limits
    }

    #[inline]
    pub fn tick_interval(&self) -> Duration {
        self.limit() / TICKS
    }

    /// Counts the time since the last tick. Gives whether the wait is over.
    pub fn tick(&mut self, elapsed: Duration) -> bool {
        self.silence = match std::mem::take(&mut self.has_progress) {
            true => Duration::ZERO,
            false => self.silence.saturating_add(elapsed.min(self.tick_interval() * 3 / 2)),
        };
        self.silence >= self.limit() && !self.awaits_probe
    }

    /// Whether what has left may still be on its way. Each yes uses up some of that doubt.
    pub fn may_be_in_transit(&mut self) -> bool {
        self.unheard.checked_sub(LEAST_CARRIED).map(|rest| self.unheard = rest).is_some()
    }
}

/// Gives back the memory of a large value.
#[inline]
fn empty(buffer: &mut Vec<u8>) {
    buffer.clear();
    if buffer.capacity() > 2 * CHUNK {
        *buffer = Vec::new();
    }
}
