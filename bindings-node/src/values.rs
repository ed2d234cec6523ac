//! PHP's values. Making objects from here would cost a call each, so `lib/clients/php-tape.js`
//! walks the tape itself.
//!
//! An answer is two 32-bit numbers, eight unused bytes, and what they describe. It goes into the
//! caller's `room` if it fits, and into a new Buffer if not.

use anyring::anyring_token;
use anyring::safe::Key;
use anyring::safe::values::{self, Codec};
use napi::bindgen_prelude::*;
use napi_derive::napi;

use crate::errors::Throw;
use crate::handles::{Held, NewHandle};

const HEADER: usize = 16;
/// What Node may allocate beside a Buffer's own bytes.
const SLACK: usize = 1 << 20;
const TOKEN: usize = size_of::<anyring_token>();

/// A Buffer to write to. Spelled out, the macro would take it for an instance of a class.
type Room<'a> = &'a mut [u8];

#[napi(catch_unwind)]
fn codec_new(env: &Env, writer: String, options: Vec<(String, String)>) -> Result<NewHandle> {
    Codec::new(&writer, &options).throw(env).map(NewHandle::new)
}

/// The count of tokens and the length of the text, then the tokens and the text.
#[napi(catch_unwind)]
fn codec_decode<'e>(
    env: &'e Env,
    codec: Held<Codec>,
    data: &[u8],
    flags: u32,
    room: Room,
) -> Result<Option<BufferSlice<'e>>> {
    let value = codec.decode(data, flags).throw(env)?;
    let (tokens, text) = value.tape();
    let header = [tokens.len() as u32, text.len() as u32];
    answer(env, room, header, tokens.len() * TOKEN + text.len(), |out| {
        let (slots, rest) = out.split_at_mut(tokens.len() * TOKEN);
        for (slot, token) in slots.as_chunks_mut().0.iter_mut().zip(tokens) {
            let head =
                u64::from(token.kind) | u64::from(token.marks) << 16 | u64::from(token.len) << 32;
            *slot = (u128::from(head) | u128::from(token.value) << 64).to_le_bytes();
        }
        rest.copy_from_slice(text);
    })
}

/// The length and the flags, then the bytes. `tape` is the room too, and starts as an answer of
/// `codec_decode` does, but for its text being apart.
#[napi(catch_unwind)]
fn codec_encode<'e>(
    env: &'e Env,
    codec: Held<Codec>,
    tape: Room,
    text: &[u8],
) -> Result<Option<BufferSlice<'e>>> {
    let mut slots = tape.as_chunks::<TOKEN>().0.iter().map(|slot| u128::from_le_bytes(*slot));
    let header = slots.next().unwrap_or_default();
    let tokens = slots.take(header as u32 as usize).map(|slot| anyring_token {
        kind: slot as u16,
        marks: (slot >> 16) as u16,
        len: (slot >> 32) as u32,
        value: (slot >> 64) as u64,
    });
    let text = text.get(..(header >> 32) as u32 as usize).unwrap_or_default();
    let mut collected = reserved(env, tokens.len())?;
    collected.extend(tokens);
    let stored = codec.encode(&collected, text).throw(env)?;
    drop(collected);
    let (data, flags) = stored.item();
    answer(env, tape, [data.len() as u32, flags], data.len(), |out| out.copy_from_slice(data))
}

#[napi(catch_unwind)]
fn redis_values(words: Vec<String>, in_reply: bool) -> (u32, u32, u32) {
    let words: Vec<_> = words.iter().map(|word| Key::new(word.as_bytes())).collect();
    values::redis_values(&words, in_reply)
}

/// Throws unless the system would give so many bytes.
#[napi(catch_unwind)]
fn require_memory(env: &Env, bytes: f64) -> Result<()> {
    reserved::<u8>(env, bytes as usize).map(|room| drop(std::hint::black_box(room)))
}

fn reserved<T>(env: &Env, capacity: usize) -> Result<Vec<T>> {
    values::reserved(capacity).throw(env)
}

fn answer<'e>(
    env: &'e Env,
    room: &mut [u8],
    header: [u32; 2],
    len: usize,
    fill: impl FnOnce(&mut [u8]),
) -> Result<Option<BufferSlice<'e>>> {
    let write = |out: &mut [u8]| {
        out[..8].copy_from_slice(header.map(u32::to_le_bytes).as_flattened());
        fill(&mut out[HEADER..]);
    };
    if let Some(out) = room.get_mut(..HEADER + len) {
        write(out);
        return Ok(None);
    }
    let mut out = reserved(env, HEADER + len)?;
    out.resize(HEADER + len, 0);
    write(&mut out);
    // Node aborts if it has no memory for the copy.
    require_memory(env, (out.len() + SLACK) as f64)?;
    // A copy is Node's own, and needs no finalizer, which would wait for the event loop.
    BufferSlice::copy_from(env, out).map(Some)
}
