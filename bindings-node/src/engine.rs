//! An engine, for `lib/clients/engine/driver.js`, which has the sockets.
//!
//! A call into Node costs as much as a reply, so orders are written to a page of the driver's,
//! many at a time. Each is a *record*: three words (its kind, an id and a length) and then so many
//! bytes. A word has 32 bits in this machine's order, and bytes are padded to whole words.

use std::cell::RefCell;
use std::collections::HashMap;

use anyring::anyring_cause::*;
use anyring::anyring_reason::*;
use anyring::anyring_result::*;
use anyring::safe::engine::{Engine, Order, Replies, Reply};
use anyring::safe::values;
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::errors::Throw;
use crate::handles::Held;

const WORD: usize = 4;

#[derive(Clone, Copy)]
enum Kind {
    /// Two words, for TLS and for the port or [`NO_PORT`], and the host.
    Open,
    Write,
    Close,
    /// The id is the delay, in milliseconds.
    Wake,
    /// Each reply is six words and its data: the result, the flags (high byte first, as memjs
    /// shows them), the number's low and high halves, the server and the data's length.
    ///
    /// A failed one has its reason and its cause in place of the number. Its
    /// data is the message, a NUL, and the cause in words.
    Done,
    /// The JSON of `anyring_client_next_change`.
    Change,
}

const NO_PORT: u32 = u32::MAX;
/// In place of a result: the client cannot be given this value, and the data says why.
const UNREADABLE: u32 = u32::MAX;
/// A call's replies must fit one Buffer.
const MOST_VALUE_BYTES: usize = 1 << 30;
/// Node's timers take no more.
const LONGEST_DELAY: u32 = i32::MAX as u32;

/// What a driver's handle holds.
pub struct Driven {
    pub engine: RefCell<Engine>,
    /// Gives the oldest news of a server that went or returned.
    pub next_change: Box<dyn Fn() -> Option<String>>,
    /// The ANYRING_READER_ value of a client that cannot read every value.
    pub reader: Option<u32>,
}

/// A Buffer to write to. Spelled out, the macro would take it for an instance of a class.
type Page<'a> = &'a mut [u8];

#[napi(catch_unwind)]
fn engine_constants() -> HashMap<&'static str, u32> {
    HashMap::from([
        ("OPEN", Kind::Open as u32),
        ("WRITE", Kind::Write as u32),
        ("CLOSE", Kind::Close as u32),
        ("WAKE", Kind::Wake as u32),
        ("ENDED", Kind::Done as u32),
        ("CHANGE", Kind::Change as u32),
        ("NO_PORT", NO_PORT),
        ("DONE", ANYRING_RESULT_DONE as u32),
        ("MISSING", ANYRING_RESULT_MISSING as u32),
        ("NOT_STORED", ANYRING_RESULT_NOT_STORED as u32),
        ("CHANGED", ANYRING_RESULT_CHANGED as u32),
        ("REFUSED", ANYRING_RESULT_REFUSED as u32),
        ("FAILED", ANYRING_RESULT_FAILED as u32),
        ("UNREADABLE", UNREADABLE),
        ("REASON_BUSY", ANYRING_REASON_BUSY as u32),
        ("REASON_UNKNOWN", ANYRING_REASON_UNKNOWN as u32),
        ("CAUSE_NONE", ANYRING_CAUSE_NONE as u32),
        ("CAUSE_TIMEOUT", ANYRING_CAUSE_TIMEOUT as u32),
        ("CAUSE_CLOSED", ANYRING_CAUSE_CLOSED as u32),
        ("CAUSE_GARBAGE", ANYRING_CAUSE_GARBAGE as u32),
    ])
}

/// Writes records to the page from `start`, and gives their end. If one does not fit, it goes to
/// the start of what `new_page` gives for its size, and there may be more to take.
#[napi(catch_unwind)]
fn engine_orders(
    driven: Held<Driven>,
    page: Page,
    start: u32,
    new_page: Function<u32, BufferSlice>,
) -> Result<u32> {
    let (mut engine, mut end) = (driven.engine.borrow_mut(), start as usize);
    while let Some(record) = Record::next(&mut engine, &driven) {
        let mut size = Size(0);
        record.write(&mut size, 0);
        let length = u32::try_from(size.0).map_err(|_| Error::from_reason("too many replies"))?;
        if let Some(room) = page.get_mut(end..end + size.0) {
            record.write(&mut Room(room), length);
            end += size.0;
        } else {
            let mut page = new_page.call(length)?;
            record.write(&mut Room(&mut page), length);
            break;
        }
    }
    Ok(end as u32)
}

struct Record<'a> {
    kind: Kind,
    id: u32,
    body: Body<'a>,
}

enum Body<'a> {
    Bytes(&'a [u8]),
    Text(String),
    Address { tls: bool, port: Option<u16>, host: &'a str },
    Replies(Replies<'a>, Vec<Obstacle>),
}

impl<'a> Record<'a> {
    fn next(engine: &'a mut Engine, driven: &Driven) -> Option<Self> {
        let nothing = Body::Bytes(b"");
        let (kind, id, body) = match engine.next_order() {
            None => (Kind::Change, 0, Body::Text((driven.next_change)()?)),
            Some(Order::Open { connection, host, port, tls }) => {
                (Kind::Open, connection, Body::Address { tls, port, host })
            }
            // Node is always reading, so the engine has heard already. This writes no bytes.
            Some(Order::Check { connection }) => (Kind::Write, connection, nothing),
            Some(Order::Write { connection, bytes }) => {
                (Kind::Write, connection, Body::Bytes(bytes))
            }
            Some(Order::Close { connection }) => (Kind::Close, connection, nothing),
            Some(Order::Wake { delay }) => {
                (Kind::Wake, LONGEST_DELAY.min((delay * 1000.0).ceil() as u32), nothing)
            }
            Some(Order::Done { call, replies }) => {
                (Kind::Done, call, Body::Replies(replies, obstacles(replies, driven.reader)))
            }
        };
        Some(Self { kind, id, body })
    }

    /// `size` is that of the whole record, with its padding.
    fn write(&self, out: &mut impl Out, size: u32) {
        let length = match &self.body {
            Body::Bytes(bytes) => bytes.len() as u32,
            Body::Text(text) => text.len() as u32,
            Body::Address { host, .. } => (2 * WORD + host.len()) as u32,
            Body::Replies(..) => size.saturating_sub(3 * WORD as u32),
        };
        out.words([self.kind as u32, self.id, length]);
        match &self.body {
            Body::Bytes(bytes) => out.bytes(bytes),
            Body::Text(text) => out.bytes(text.as_bytes()),
            Body::Address { tls, port, host } => {
                out.words([u32::from(*tls), port.map_or(NO_PORT, u32::from)]);
                out.bytes(host.as_bytes());
            }
            Body::Replies(replies, obstacles) => write_replies(out, *replies, obstacles),
        }
    }
}

/// A value that cannot be given to the client: its position, the result to give, and the reason.
type Obstacle = (usize, u32, &'static str);

fn obstacles(replies: Replies, reader: Option<u32>) -> Vec<Obstacle> {
    let mut bytes = 0;
    let obstacle = |(at, reply): (usize, Reply)| {
        // Statistics are no value, and may hold any key.
        if reply.result != ANYRING_RESULT_DONE || reply.server != anyring::ANYRING_NO_SERVER {
            return None;
        }
        bytes += reply.data.len();
        if bytes > MOST_VALUE_BYTES {
            return Some((at, ANYRING_RESULT_REFUSED as u32, "one call can read 1 GiB at most"));
        }
        Some((at, UNREADABLE, values::obstacle(reply.data, reply.flags, reader?)?))
    };
    replies.iter().enumerate().filter_map(obstacle).collect()
}

fn write_replies(out: &mut impl Out, replies: Replies, obstacles: &[Obstacle]) {
    let mut obstacles = obstacles.iter().peekable();
    for (at, reply) in replies.iter().enumerate() {
        let mut put = |result: u32, [low, high]: [u32; 2], data: &[u8]| {
            out.words([result, reply.flags.to_be(), low, high, reply.server, data.len() as u32]);
            out.bytes(data);
        };
        if let Some((_, result, reason)) = obstacles.next_if(|(position, ..)| *position == at) {
            put(*result, [0, 0], reason.as_bytes());
        } else if reply.result == ANYRING_RESULT_FAILED
            && let Some(fault) = replies.fault(at)
        {
            let about = [fault.reason as u32, fault.cause as u32];
            let words = [fault.message, fault.cause_text].join("\0");
            put(reply.result as u32, about, words.as_bytes());
        } else {
            put(
                reply.result as u32,
                [reply.number as u32, (reply.number >> 32) as u32],
                reply.data,
            );
        }
    }
}

/// A record is written twice: to learn its size, and then where it fits.
trait Out {
    fn bytes(&mut self, bytes: &[u8]);

    fn words<const N: usize>(&mut self, words: [u32; N]) {
        self.bytes(words.map(u32::to_ne_bytes).as_flattened());
    }
}

struct Size(usize);

impl Out for Size {
    fn bytes(&mut self, bytes: &[u8]) {
        self.0 += bytes.len().next_multiple_of(WORD);
    }
}

struct Room<'a>(&'a mut [u8]);

impl Out for Room<'_> {
    #[inline]
    fn bytes(&mut self, bytes: &[u8]) {
        let padded = bytes.len().next_multiple_of(WORD);
        let (place, rest) = std::mem::take(&mut self.0).split_at_mut(padded);
        place[..bytes.len()].copy_from_slice(bytes);
        self.0 = rest;
    }
}

#[napi(catch_unwind)]
fn engine_opened(env: &Env, driven: Held<Driven>, connection: u32) -> Result<()> {
    driven.engine.borrow_mut().opened(connection).throw(env)
}

#[napi(catch_unwind)]
fn engine_received(
    env: &Env,
    driven: Held<Driven>,
    connection: u32,
    bytes: &[u8],
    length: u32,
) -> Result<()> {
    driven.engine.borrow_mut().received(connection, &bytes[..length as usize]).throw(env)
}

#[napi(catch_unwind)]
fn engine_stalled(env: &Env, driven: Held<Driven>, connection: u32, stalled: bool) -> Result<()> {
    driven.engine.borrow_mut().stalled(connection, stalled).throw(env)
}

#[napi(catch_unwind)]
fn engine_failed(
    env: &Env,
    driven: Held<Driven>,
    connection: u32,
    errno: i32,
    why: String,
) -> Result<()> {
    driven.engine.borrow_mut().failed(connection, errno, &why).throw(env)
}

#[napi(catch_unwind)]
fn engine_tick(env: &Env, driven: Held<Driven>) -> Result<()> {
    driven.engine.borrow_mut().tick().throw(env)
}

#[napi(catch_unwind)]
fn engine_close(env: &Env, driven: Held<Driven>) -> Result<()> {
    driven.engine.borrow_mut().close().throw(env)
}
