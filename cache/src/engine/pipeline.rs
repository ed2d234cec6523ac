//! The commands on one connection: trips become bytes, and bytes become their replies.

use std::collections::VecDeque;

use super::protocol::text::{self, Fetched, PROBE_KEY};
use super::protocol::{Unread, binary, line, resp};
use super::trip::{Traffic, TripId};
use super::{Cause, CauseKind, Command, Reply, Status, Verb};
use crate::memcached::{PLACEHOLDER_FLAGS, is_plain_key};
use crate::{Outcome, Protocol};

/// A longer multi-get would make its first calls wait for its last.
const MOST_KEYS_IN_A_RUN: usize = 2000;
/// In place of a trip: a read whose reply shows that no more errors will come from the commands
/// before it that asked for no reply. memcached sends some errors all the same.
const FENCE: TripId = TripId::MAX;

/// A part that has been written, and not answered.
#[derive(Clone, Copy)]
struct Awaited {
    trip: TripId,
    part: u32,
    /// A *run* is the keys of one multi-get. Any other command is a run by itself.
    ends_run: bool,
}

/// Why no more can be read.
pub(super) enum Stop {
    /// The bytes must grow to at least this length.
    Short(usize),
    Broken(Cause),
}

impl From<Unread> for Stop {
    fn from(unread: Unread) -> Self {
        match unread {
            Unread::Short(length) => Self::Short(length),
            Unread::Garbage => Self::Broken(Cause::garbage()),
        }
    }
}

/// The multi-get that is being written.
struct Run {
    command: Command,
    keys: usize,
    /// Where its last key's packet starts, in the binary protocol.
    last_packet: usize,
}

#[derive(Default)]
pub(super) struct Pipeline {
    pub protocol: Protocol,
    /// The keys were checked for the binary protocol, which takes more than this one does.
    pub checks_keys: bool,
    /// The trips that are not wholly written.
    queue: VecDeque<TripId>,
    awaited: VecDeque<Awaited>,
    /// In the binary protocol, the number of the first that is awaited.
    first_opaque: u32,
    /// In the text protocol, how many keys of the first run have been passed.
    passed: usize,
    needs_fence: bool,
    /// The trip of each part that asked for no reply, until its bytes have left.
    leaving: Vec<TripId>,
    /// Later calls have taken another connection, so they must know when these have run.
    pub is_bypassed: bool,
    statistics: Vec<u8>,
    large_trips: usize,
}

impl Pipeline {
    #[inline]
    pub fn push(&mut self, trip: TripId, traffic: &Traffic) {
        self.large_trips += usize::from(traffic.trips[trip].is_large);
        self.queue.push_back(trip);
    }

    pub fn is_empty(&self) -> bool {
        self.queue.is_empty() && self.awaited.is_empty() && self.leaving.is_empty()
    }

    pub fn has_large_trip(&self) -> bool {
        self.large_trips > 0
    }

    /// Whether a write that asked for no reply may not have run yet.
    pub fn has_unconfirmed_write(&self) -> bool {
        self.needs_fence || self.awaited.front().is_some_and(|first| first.trip == FENCE)
    }

    /// Ends the writes that asked for no reply, now that their bytes have left.
    #[inline]
    pub fn have_left(&mut self, traffic: &mut Traffic) {
        for at in 0..self.leaving.len() {
            self.count_answer(self.leaving[at], traffic);
        }
        self.leaving.clear();
    }

    /// Takes out the trips that are not over, in order.
    pub fn take_trips(&mut self) -> Vec<TripId> {
        let written = self.awaited.drain(..).map(|each| each.trip).filter(|&trip| trip != FENCE);
        let mut trips: Vec<_> =
            self.leaving.drain(..).chain(written).chain(self.queue.drain(..)).collect();
        trips.dedup();
        trips
    }

    /// Writes commands until `out` has about `enough` bytes. Neighbouring reads become a multi-get.
    pub fn write(&mut self, out: &mut Vec<u8>, enough: usize, traffic: &mut Traffic) {
        let mut run = None;
        while let Some(&id) = self.queue.front().filter(|_| out.len() < enough) {
            if traffic.trips[id].written == 0 {
                traffic.spell(id, self.protocol);
                // A write with no reply ends as soon as it has left. That keeps calls in order only
                // if it is small, none is awaited here, and none has gone round this connection.
                let trip = &mut traffic.trips[id];
                trip.no_reply &= self.awaited.is_empty() && !self.is_bypassed && !trip.is_large;
            }
            let is_alone = traffic.trips[id].is_alone;
            if is_alone {
                self.end_run(&mut run, out);
            }
            // Counted first, since the trip may be over as soon as its last part is written.
            let mut left = traffic.trips[id].parts.len() - traffic.trips[id].written;
            if left == 0 {
                traffic.arrive(id, Outcome::Done, None);
            }
            while left > 0 && out.len() < enough {
                self.write_part(id, &mut run, out, traffic);
                left -= 1;
            }
            if left == 0 {
                self.queue.pop_front();
            }
            if is_alone {
                self.end_run(&mut run, out);
            }
        }
        self.end_run(&mut run, out);
    }

    #[inline]
    fn write_part(
        &mut self,
        id: TripId,
        run: &mut Option<Run>,
        out: &mut Vec<u8>,
        traffic: &mut Traffic,
    ) {
        let trip = &mut traffic.trips[id];
        let (part, batch) = (trip.parts[trip.written], &mut traffic.batches[trip.batch]);
        (trip.written, trip.has_left) = (trip.written + 1, true);
        batch.set_status(part, Status::Missing);
        let (command, item) = (batch.command, batch.item(part as usize));
        if self.checks_keys && !is_plain_key(item.key) {
            let words = b"CLIENT_ERROR this server's protocol takes no whitespace or NUL in a key";
            return self.answer(id, part, Reply::of(Status::Refused, words), traffic);
        }
        if run.as_ref().is_some_and(|run| run.command != command || run.keys == MOST_KEYS_IN_A_RUN)
        {
            self.end_run(run, out);
        }
        let (fetches, last_packet) = (command.verb.fetches(), out.len());
        match self.protocol {
            Protocol::Memcached if trip.no_reply => {
                text::write(out, &command, item, true);
                self.needs_fence = true;
                batch.set_status(part, Status::Done);
                return self.leaving.push(id);
            }
            Protocol::Memcached => {
                self.fence(out);
                match run {
                    _ if !fetches => text::write(out, &command, item, false),
                    None => text::begin_fetch(out, &command),
                    Some(_) => {}
                }
                if fetches {
                    out.push(b' ');
                    out.extend_from_slice(item.key);
                }
            }
            Protocol::MemcachedBinary => {
                if let Some(run) = run {
                    binary::quieten(&mut out[run.last_packet..], command.verb);
                }
                let opaque = self.first_opaque.wrapping_add(self.awaited.len() as u32);
                binary::write(out, &command, item, opaque);
            }
            Protocol::Redis => out.extend_from_slice(item.value),
        }
        self.awaited.push_back(Awaited { trip: id, part, ends_run: !fetches });
        if fetches {
            let keys = run.as_ref().map_or(1, |run| run.keys + 1);
            *run = Some(Run { command, keys, last_packet });
        }
    }

    fn end_run(&mut self, run: &mut Option<Run>, out: &mut Vec<u8>) {
        if let Some(last) = run.take().and(self.awaited.back_mut()) {
            last.ends_run = true;
            if self.protocol == Protocol::Memcached {
                out.extend_from_slice(b"\r\n");
            }
        }
    }

    #[inline]
    fn fence(&mut self, out: &mut Vec<u8>) {
        if std::mem::take(&mut self.needs_fence) {
            out.extend([b"get ", PROBE_KEY, b"\r\n"].concat());
            self.awaited.push_back(Awaited { trip: FENCE, part: 0, ends_run: true });
        }
    }

    /// Reads one piece of a reply from the start of `bytes`, and gives its length.
    #[inline]
    pub fn read(&mut self, bytes: &[u8], traffic: &mut Traffic) -> Result<usize, Stop> {
        let first = match self.awaited.front() {
            Some(first) if first.trip != FENCE => *first,
            None if !self.needs_fence => return Err(Unread::Garbage.into()),
            _ => return self.read_before_fence(bytes, traffic),
        };
        let verb = traffic.command(first.trip).verb;
        match self.protocol {
            Protocol::Memcached if verb.fetches() => self.read_fetched(verb, bytes, traffic),
            Protocol::Memcached => self.read_text(verb, first, bytes, traffic),
            Protocol::MemcachedBinary => self.read_packet(bytes, traffic),
            Protocol::Redis => self.read_resp(bytes, traffic),
        }
    }

    fn read_before_fence(&mut self, bytes: &[u8], traffic: &mut Traffic) -> Result<usize, Stop> {
        let (piece, length) = text::fetched(bytes)?;
        match piece {
            Fetched::Refusal(words) if text::is_misunderstanding(words) => Err(refusal(words)),
            Fetched::Value(header, _) if header.key != PROBE_KEY => Err(Unread::Garbage.into()),
            Fetched::End => {
                self.awaited.pop_front().ok_or(Unread::Garbage)?;
                self.have_left(traffic);
                Ok(length)
            }
            _ => Ok(length),
        }
    }

    /// Reads as much of the reply to the first run as has come.
    #[inline]
    fn read_fetched(
        &mut self,
        verb: Verb,
        bytes: &[u8],
        traffic: &mut Traffic,
    ) -> Result<usize, Stop> {
        let mut taken = 0;
        loop {
            let (piece, length) = match text::fetched(&bytes[taken..]) {
                Err(_) if taken > 0 => return Ok(taken),
                parsed => parsed?,
            };
            taken += length;
            match piece {
                Fetched::Value(header, data) => {
                    let found = self.find(header.key, traffic);
                    let found = found.filter(|_| header.token.is_some() == verb.gives_token());
                    let Awaited { trip, part, .. } = found.ok_or(Unread::Garbage)?;
                    let (flags, number) = (header.flags, header.token.unwrap_or_default());
                    let reply = Reply { status: Status::Done, data, flags, number };
                    let batch = &mut traffic.batches[traffic.trips[trip].batch];
                    batch.set_reply(part, unless_placeholder(reply));
                    continue;
                }
                Fetched::End => self.close_run(None, traffic),
                Fetched::Refusal(_) if self.split_run(traffic) => {}
                Fetched::Refusal(words) => self.close_run(Some(words), traffic),
            }
            return Ok(taken);
        }
    }

    /// The part of the first run that has this key. Values come in order, but for some proxies'.
    #[inline]
    fn find(&mut self, key: &[u8], traffic: &Traffic) -> Option<Awaited> {
        for start in [self.passed, 0] {
            let mut at = start;
            while at == 0 || !self.awaited[at - 1].ends_run {
                let each = self.awaited[at];
                at += 1;
                let batch = &traffic.batches[traffic.trips[each.trip].batch];
                if batch.stored_key(each.part as usize) == key {
                    self.passed = at;
                    return Some(each);
                }
            }
        }
        None
    }

    fn close_run(&mut self, refusal: Option<&[u8]>, traffic: &mut Traffic) {
        self.passed = 0;
        while let Some(Awaited { trip, part, ends_run }) = self.awaited.pop_front() {
            match refusal {
                Some(words) => self.answer(trip, part, Reply::of(Status::Refused, words), traffic),
                None => self.count_answer(trip, traffic),
            }
            if ends_run {
                break;
            }
        }
    }

    /// One key can make a proxy refuse a whole multi-get. If several calls shared it, each asks
    /// again by itself, unless that would put it after a command that it came before.
    fn split_run(&mut self, traffic: &mut Traffic) -> bool {
        let mut trips: Vec<_> = self.awaited.iter().map(|each| each.trip).collect();
        trips.dedup();
        let is_last_run = self.awaited.iter().filter(|each| each.ends_run).count() == 1;
        let is_whole = |&id: &TripId| {
            let trip = &traffic.trips[id];
            trip.answered == 0 && trip.written == trip.parts.len()
        };
        if trips.len() < 2 || !is_last_run || self.needs_fence || !trips.iter().all(is_whole) {
            return false;
        }
        self.awaited.clear();
        self.passed = 0;
        for id in trips.into_iter().rev() {
            (traffic.trips[id].written, traffic.trips[id].is_alone) = (0, true);
            self.queue.push_front(id);
        }
        true
    }

    #[inline]
    fn read_text(
        &mut self,
        verb: Verb,
        first: Awaited,
        bytes: &[u8],
        traffic: &mut Traffic,
    ) -> Result<usize, Stop> {
        if verb == Verb::Stats
            && let (line, length) = line(bytes)?
            && let Some(statistic) = text::statistic(line)
        {
            self.statistics.extend([statistic, b"\n"].concat());
            return Ok(length);
        }
        if verb == Verb::Raw
            && let Some(take) = &mut traffic.batches[traffic.trips[first.trip].batch].listener
            && let (keys, length @ 1..) = text::listed_keys(bytes)?
        {
            return if take.0(keys) { Ok(length) } else { Err(refusal(b"its list was cut short")) };
        }
        let (reply, length) = text::reply(verb, bytes)?;
        if reply.status == Status::Refused && text::is_misunderstanding(reply.data) {
            let sent = traffic.batches[traffic.trips[first.trip].batch].item(first.part as usize);
            let lines = memchr::memchr_iter(b'\n', sent.value);
            // The server now reads that command's data as commands.
            if verb.stores() || verb == Verb::Raw && lines.count() > 1 {
                self.refuse_rest(first.trip, reply, traffic);
                return Err(refusal(reply.data));
            }
        }
        self.answer_first(reply, traffic);
        Ok(length)
    }

    fn refuse_rest(&mut self, id: TripId, reply: Reply, traffic: &mut Traffic) {
        self.awaited.retain(|each| each.trip != id);
        self.queue.retain(|&trip| trip != id);
        for at in traffic.trips[id].answered..traffic.trips[id].parts.len() {
            self.answer(id, traffic.trips[id].parts[at], reply, traffic);
        }
    }

    #[inline]
    fn read_packet(&mut self, bytes: &[u8], traffic: &mut Traffic) -> Result<usize, Stop> {
        let (packet, length) = binary::packet(bytes)?;
        // The quiet fetches before this one have missed.
        let missed = packet.opaque.wrapping_sub(self.first_opaque) as usize;
        let own = self.awaited.get(missed).ok_or(Unread::Garbage)?;
        let verb = traffic.command(own.trip).verb;
        let raw = if verb == Verb::Raw { packet.for_exchange() } else { Vec::new() };
        let reply = match verb {
            _ if self.awaited.iter().take(missed).any(|each| each.ends_run) => None,
            Verb::Raw => Some(Reply::of(Status::Done, &raw)),
            _ => binary::reply(verb, &packet),
        };
        let reply = reply.ok_or(Unread::Garbage)?;
        if verb == Verb::Stats && reply.status == Status::Done && !packet.key.is_empty() {
            self.statistics.extend([packet.key, b" ", packet.value, b"\n"].concat());
            return Ok(length);
        }
        (0..missed).for_each(|_| self.answer_first(Reply::of(Status::Missing, b""), traffic));
        self.answer_first(unless_placeholder(reply), traffic);
        Ok(length)
    }

    fn read_resp(&mut self, bytes: &[u8], traffic: &mut Traffic) -> Result<usize, Stop> {
        let (reply, length) = resp::reply(bytes)?;
        let error = if reply.status == Status::Refused { reply.data } else { b"" };
        if resp::is_loading(error) {
            return Err(Stop::Broken(Cause::quoting(CauseKind::Loading, error)));
        }
        self.answer_first(reply, traffic);
        if resp::is_demoted(error) { Err(refusal(error)) } else { Ok(length) }
    }

    #[inline]
    fn answer_first(&mut self, reply: Reply, traffic: &mut Traffic) {
        let Some(Awaited { trip, part, .. }) = self.awaited.pop_front() else { return };
        self.first_opaque = self.first_opaque.wrapping_add(1);
        if self.statistics.is_empty() {
            return self.answer(trip, part, reply, traffic);
        }
        let data = &std::mem::take(&mut self.statistics);
        self.answer(trip, part, Reply { data, ..reply }, traffic);
    }

    #[inline]
    fn answer(&mut self, id: TripId, part: u32, reply: Reply, traffic: &mut Traffic) {
        traffic.batches[traffic.trips[id].batch].set_reply(part, reply);
        self.count_answer(id, traffic);
    }

    #[inline]
    fn count_answer(&mut self, id: TripId, traffic: &mut Traffic) {
        let trip = &mut traffic.trips[id];
        trip.answered += 1;
        if trip.answered == trip.parts.len() {
            self.large_trips -= usize::from(trip.is_large);
            traffic.arrive(id, Outcome::Done, None);
        }
    }
}

/// The empty item that keeps a moving key's new place counts as no value. Its token is kept.
#[inline]
fn unless_placeholder(reply: Reply) -> Reply {
    match (reply.flags, reply.data) {
        (PLACEHOLDER_FLAGS, []) => Reply { status: Status::Missing, flags: 0, ..reply },
        _ => reply,
    }
}

fn refusal(words: &[u8]) -> Stop {
    Stop::Broken(Cause::quoting(CauseKind::Refusal, words))
}
