//! memcached's binary protocol.

use super::{Parsed, Unread};
use crate::engine::batch::LONGEST_VALUE;
use crate::engine::{Command, Item, Reply, Status, Verb};

const HEADER_BYTES: usize = 24;
const REQUEST_MAGIC: u8 = 0x80;
const REPLY_MAGIC: u8 = 0x81;
pub const SASL_AUTH: u8 = 0x21;
pub const UNKNOWN_COMMAND: u16 = 0x81;
/// The protocol has no negative expiry. This is the first that counts as a Unix time.
const LONG_AGO: u32 = 30 * 24 * 60 * 60 + 1;
/// As a counter's expiry, it says not to make a missing one.
const NO_INITIAL: u32 = u32::MAX;

/// A request or a reply.
#[derive(Clone, Copy, Default)]
pub struct Packet<'a> {
    pub opcode: u8,
    pub status: u16,
    /// The server gives it back.
    pub opaque: u32,
    pub token: u64,
    pub extras: &'a [u8],
    pub key: &'a [u8],
    pub value: &'a [u8],
}

impl Packet<'_> {
    /// A reply in the form that [`crate::wire::answers`] takes.
    pub fn for_exchange(&self) -> Vec<u8> {
        [&self.status.to_be_bytes()[..], &self.token.to_be_bytes(), self.extras, self.value]
            .concat()
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        let [high, low] = (self.key.len() as u16).to_be_bytes();
        let body = (self.extras.len() + self.key.len() + self.value.len()) as u32;
        let start = [REQUEST_MAGIC, self.opcode, high, low, self.extras.len() as u8, 0, 0, 0];
        out.extend_from_slice(&start);
        out.extend_from_slice(&body.to_be_bytes());
        out.extend_from_slice(&self.opaque.to_be_bytes());
        out.extend_from_slice(&self.token.to_be_bytes());
        for piece in [self.extras, self.key, self.value] {
            out.extend_from_slice(piece);
        }
    }
}

/// A *quiet* fetch has no reply if it misses, so a run of them is one multi-get.
fn opcode(verb: Verb, is_quiet: bool) -> u8 {
    match verb {
        Verb::Get | Verb::Gets if is_quiet => 0x09,
        Verb::Gat | Verb::Gats if is_quiet => 0x1e,
        Verb::Get | Verb::Gets | Verb::Raw => 0x00,
        Verb::Gat | Verb::Gats => 0x1d,
        Verb::Set | Verb::Cas => 0x01,
        Verb::Add => 0x02,
        Verb::Replace => 0x03,
        Verb::Delete => 0x04,
        Verb::Incr => 0x05,
        Verb::Decr => 0x06,
        Verb::FlushAll => 0x08,
        Verb::Version => 0x0b,
        Verb::Append => 0x0e,
        Verb::Prepend => 0x0f,
        Verb::Stats => 0x10,
        Verb::Touch => 0x1c,
        Verb::Config => 0x60,
    }
}

pub fn write(out: &mut Vec<u8>, command: &Command, item: Item, opaque: u32) {
    let verb = command.verb;
    if verb == Verb::Raw {
        let start = out.len();
        out.extend_from_slice(item.value);
        return out[start + 12..start + 16].copy_from_slice(&opaque.to_be_bytes());
    }
    let expiry = u32::try_from(command.expiry).unwrap_or(LONG_AGO);
    let (mut extras, mut length) = ([0; 20], 0);
    let mut extra = |bytes: &[u8]| {
        extras[length..][..bytes.len()].copy_from_slice(bytes);
        length += bytes.len();
    };
    match verb {
        Verb::Set | Verb::Add | Verb::Replace | Verb::Cas => {
            extra(&item.flags.to_be_bytes());
            extra(&expiry.to_be_bytes());
        }
        Verb::Incr | Verb::Decr => {
            extra(&item.number.to_be_bytes());
            extra(&command.initial.unwrap_or_default().to_be_bytes());
            extra(&command.initial.map_or(NO_INITIAL, |_| expiry).to_be_bytes());
        }
        Verb::Gat | Verb::Gats | Verb::Touch | Verb::FlushAll => extra(&expiry.to_be_bytes()),
        _ => {}
    }
    let token = match (verb, item.number) {
        // To this protocol a token of 0 is none, and would overwrite any value. No item has this.
        (Verb::Cas, 0) => u64::MAX,
        (Verb::Cas, token) => token,
        _ => 0,
    };
    let key = if verb == Verb::Stats { item.value } else { item.key };
    let value = if verb.stores() { item.value } else { b"" };
    let (opcode, extras) = (opcode(verb, false), &extras[..length]);
    Packet { opcode, status: 0, opaque, token, extras, key, value }.write(out);
}

/// Makes a fetch that has been written a quiet one.
pub fn quieten(request: &mut [u8], verb: Verb) {
    request[1] = opcode(verb, true);
}

#[inline]
pub fn packet(bytes: &[u8]) -> Parsed<Packet<'_>> {
    if bytes.first().is_some_and(|&magic| magic != REPLY_MAGIC) {
        return Err(Unread::Garbage);
    }
    let header = bytes.first_chunk::<HEADER_BYTES>().ok_or(Unread::Short(HEADER_BYTES))?;
    let field = |at: usize, size: usize| {
        header[at..at + size].iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
    };
    let (key, extras, body) = (field(2, 2) as usize, header[4] as usize, field(8, 4) as usize);
    if body.checked_sub(extras + key).is_none_or(|value| value > LONGEST_VALUE) {
        return Err(Unread::Garbage);
    }
    let end = HEADER_BYTES + body;
    let (extras, rest) = bytes.get(HEADER_BYTES..end).ok_or(Unread::Short(end))?.split_at(extras);
    let (key, value) = rest.split_at(key);
    let (opcode, status, opaque) = (header[1], field(6, 2) as u16, field(12, 4) as u32);
    Ok((Packet { opcode, status, opaque, token: field(16, 8), extras, key, value }, end))
}

/// What a packet says as the reply to a command. None if it cannot be that.
#[inline]
pub fn reply<'a>(verb: Verb, packet: &Packet<'a>) -> Option<Reply<'a>> {
    use Verb::*;
    let (done, not_found, exists, not_stored) = (0, 1, 2, 5);
    let status = match verb {
        _ if packet.status == done => Status::Done,
        // The text protocol's words for these, so that a user sees no difference.
        Add if packet.status == exists => Status::NotStored,
        Replace if packet.status == not_found => Status::NotStored,
        _ if packet.status == not_stored => Status::NotStored,
        Stats => Status::Refused,
        _ if packet.status == not_found => Status::Missing,
        _ if packet.status == exists => Status::Changed,
        _ => Status::Refused,
    };
    let mut reply = Reply::of(status, b"");
    match (status, verb) {
        (Status::Refused, _) => reply.data = packet.value,
        (Status::Done, _) if ![false, true].map(|q| opcode(verb, q)).contains(&packet.opcode) => {
            return None;
        }
        (Status::Done, Get | Gets | Gat | Gats) => {
            reply.flags = u32::from_be_bytes(packet.extras.try_into().ok()?);
            (reply.data, reply.number) = (packet.value, packet.token);
        }
        (Status::Done, Incr | Decr) => {
            reply.number = u64::from_be_bytes(packet.value.try_into().ok()?);
        }
        (Status::Done, Version | Config) => reply.data = packet.value,
        _ => {}
    }
    Some(reply)
}
