//! Primitives in memcached's binary protocol. Only clients speak it, and they copy no values.

use super::memcached::{LONGEST_RELATIVE_EXPIRY, digest, exists};
use crate::memcached::PLACEHOLDER_FLAGS;
use crate::{Answer, Opcode, Primitive};

const GET: u8 = 0x00;
const SET: u8 = 0x01;
const ADD: u8 = 0x02;
const DELETE: u8 = 0x04;
const NO_OP: u8 = 0x0a;

const DONE: u16 = 0x00;
const NOT_FOUND: u16 = 0x01;
const EXISTS: u16 = 0x02;
const NOT_STORED: u16 = 0x05;
const OUT_OF_MEMORY: u16 = 0x82;

pub fn request(Primitive { opcode, key, .. }: &Primitive) -> Vec<u8> {
    // Four bytes of flags, and four of expiry.
    let storing = |time: u64| time.min(LONGEST_RELATIVE_EXPIRY).to_be_bytes().to_vec();
    let (opcode, key, extras, token): (u8, &[u8], _, _) = match opcode {
        Opcode::Look | Opcode::Digest => (GET, key, Vec::new(), None),
        Opcode::Lock { seconds, .. } => (ADD, key, storing(*seconds), None),
        Opcode::Mark => (SET, key, storing(u64::MAX), None),
        Opcode::Unlock(token) | Opcode::Delete(token) => (DELETE, key, Vec::new(), *token),
        _ => (NO_OP, &[], Vec::new(), None),
    };
    let [high, low] = (key.len() as u16).to_be_bytes();
    let start = [0x80, opcode, high, low, extras.len() as u8, 0, 0, 0];
    let body_length = ((extras.len() + key.len()) as u32).to_be_bytes();
    [&start[..], &body_length, &[0; 4], &token.unwrap_or(0).to_be_bytes(), &extras, key].concat()
}

pub fn answer(Primitive { opcode, .. }: &Primitive, reply: &[u8]) -> Option<Answer> {
    let (status, rest) = reply.split_first_chunk()?;
    let (token, body) = rest.split_first_chunk().unzip();
    let token = token.map(|token| u64::from_be_bytes(*token));
    let item = body.and_then(<[u8]>::split_first_chunk);
    let item = item.map(|(flags, data)| (u32::from_be_bytes(*flags), data));
    Some(match (opcode, u16::from_be_bytes(*status)) {
        (Opcode::Look, DONE) if matches!(item, Some((PLACEHOLDER_FLAGS, _))) => Answer::Placeholder,
        (Opcode::Look | Opcode::Lock { .. }, DONE) => exists(token),
        (Opcode::Digest, DONE) => item.map_or(Answer::Yes, |(flags, data)| digest(flags, data)),
        (Opcode::Look | Opcode::Digest, NOT_FOUND) => Answer::No,
        (Opcode::Lock { .. }, EXISTS | NOT_STORED) => Answer::No,
        (Opcode::Lock { .. }, OUT_OF_MEMORY) => Answer::Full,
        (Opcode::Mark | Opcode::Unlock(_), DONE) | (Opcode::Delete(_), DONE | NOT_FOUND) => {
            Answer::Yes
        }
        (Opcode::Unlock(_) | Opcode::Delete(_), NOT_FOUND | EXISTS) => Answer::No,
        (_, DONE) => return None,
        (_, status) => Answer::Refusal(format!("status {status:#x}")),
    })
}
