//! A Redis client's dispatcher, over commands that are arrays of strings and Buffers.

use std::cell::RefCell;
use std::collections::HashMap;
use std::mem::MaybeUninit;

use anyring::safe::client::Router;
use anyring::safe::redis::{self, Commands, Reply, Word};
use anyring::{ANYRING_MANNER_PLAIN, anyring_redis_size};
use napi::bindgen_prelude::*;
use napi::sys;
use napi_derive::napi;

use crate::errors::Throw;
use crate::handles::{Held, NewHandle};

/// With room for the words of the request at hand.
type Dispatcher = RefCell<(redis::Dispatcher, Commands)>;

/// A short string is copied once, to the stack. napi's own conversion measures it, and allocates.
#[allow(unsafe_code)]
fn push(commands: &mut Commands, word: Unknown) -> Result<()> {
    const ROOM: usize = 512;
    let (mut room, mut len) = ([MaybeUninit::<u8>::uninit(); ROOM], 0);
    // SAFETY: Node writes no more than the room that it is given, and says how much that was.
    let short: &[u8] = unsafe {
        let (env, out) = (word.value().env, room.as_mut_ptr().cast());
        let status = sys::napi_get_value_string_utf8(env, word.raw(), out, ROOM, &raw mut len);
        if status != sys::Status::napi_ok {
            return <&[u8]>::from_unknown(word).map(|bytes| commands.push(bytes));
        }
        std::slice::from_raw_parts(out.cast(), len)
    };
    // It stops before a character that does not fit, and leaves room for a NUL.
    if short.len() + 5 < ROOM {
        commands.push(short);
    } else {
        commands.push(String::from_unknown(word)?.as_bytes());
    }
    Ok(())
}

fn read(commands: &mut Commands, words: Vec<Unknown>) -> Result<()> {
    commands.start_command();
    words.into_iter().try_for_each(|word| push(commands, word))
}

#[napi(catch_unwind)]
fn dispatch_constants() -> HashMap<&'static str, u32> {
    redis::CONSTANTS.into()
}

#[napi(catch_unwind)]
fn dispatcher_new(env: &Env, router: Held<Router>) -> Result<NewHandle> {
    let dispatcher = redis::Dispatcher::new(&router, true).throw(env)?;
    Ok(NewHandle::new(Dispatcher::new((dispatcher, Commands::default()))))
}

#[napi(catch_unwind)]
fn dispatcher_submit(
    env: &Env,
    dispatcher: Held<Dispatcher>,
    ticket: f64,
    given: Vec<Vec<Unknown>>,
    manner: u32,
    watched: Option<&[u8]>,
    now: f64,
) -> Result<Option<u32>> {
    let (dispatcher, commands) = &mut *dispatcher.borrow_mut();
    commands.clear();
    given.into_iter().try_for_each(|words| read(commands, words))?;
    dispatcher.submit(ticket as u64, commands, manner, watched, now).throw(env)
}

/// The same for a lone command of two words, which is spared the cost of reading arrays.
#[napi(catch_unwind)]
fn dispatcher_submit_pair(
    env: &Env,
    dispatcher: Held<Dispatcher>,
    ticket: f64,
    name: Unknown,
    argument: Unknown,
    now: f64,
) -> Result<Option<u32>> {
    let (dispatcher, commands) = &mut *dispatcher.borrow_mut();
    commands.clear();
    commands.start_command();
    [name, argument].into_iter().try_for_each(|word| push(commands, word))?;
    dispatcher.submit(ticket as u64, commands, ANYRING_MANNER_PLAIN, None, now).throw(env)
}

#[napi(catch_unwind)]
fn dispatcher_submit_repair(
    env: &Env,
    held: Held<Dispatcher>,
    ticket: f64,
    server: u32,
) -> Result<()> {
    held.borrow_mut().0.submit_repair(ticket as u64, server).throw(env)
}

fn size(&[items, nils, bytes, is_error]: &[f64; 4]) -> anyring_redis_size {
    let (items, nils) = (items as u32, nils as u32);
    anyring_redis_size { items, nils, bytes: bytes as u64, is_error: is_error != 0.0 }
}

#[napi(catch_unwind)]
fn dispatcher_measure(
    dispatcher: Held<Dispatcher>,
    ticket: f64,
    server: u32,
    sizes: &[f64],
    count: u32,
) {
    let sizes = Vec::from_iter(sizes.as_chunks().0.iter().take(count as usize).map(size));
    dispatcher.borrow_mut().0.measure(ticket as u64, server, &sizes);
}

/// `length` spares the commonest replies a call to measure them: a string's length, or -1 for nil.
/// It is NaN for a reply that has been measured.
#[napi(catch_unwind)]
fn dispatcher_finish(
    dispatcher: Held<Dispatcher>,
    ticket: f64,
    server: u32,
    now: f64,
    length: f64,
) -> bool {
    let dispatcher = &mut dispatcher.borrow_mut().0;
    if !length.is_nan() {
        let (nils, bytes) = ((length < 0.0).into(), length as u64);
        let size = anyring_redis_size { items: 1, nils, bytes, is_error: false };
        dispatcher.measure(ticket as u64, server, &[size]);
    }
    dispatcher.finish(ticket as u64, server, now)
}

#[napi(catch_unwind)]
fn dispatcher_report(
    dispatcher: Held<Dispatcher>,
    ticket: f64,
    server: u32,
    outcome: u32,
    told: Vec<Unknown>,
    now: f64,
) -> Result<bool> {
    let (dispatcher, texts) = &mut *dispatcher.borrow_mut();
    texts.clear();
    read(texts, told)?;
    Ok(dispatcher.report(ticket as u64, server, outcome, &texts.words(), now))
}

/// JSON, which V8 parses much faster than an addon can make arrays. `lib/clients/redis/native.js`
/// has its types.
#[napi(catch_unwind)]
fn dispatcher_advance(env: &Env, held: Held<Dispatcher>, ticket: f64, now: f64) -> Result<String> {
    use serde_json::{Value, json};
    let progress = held.borrow_mut().0.advance(ticket as u64, now).throw(env)?;
    let word = |word: Word| match word {
        Word::Given(position) => Value::from(position),
        Word::Own(text) => {
            String::from_utf8(text).map_or_else(|no| no.into_bytes().into(), Value::from)
        }
    };
    let words = |words: Vec<Word>| Value::from_iter(words.into_iter().map(word));
    let steps = progress.steps.into_iter().map(|step| {
        let shares = step.shares.into_iter().map(|(at, own)| Value::from([at.into(), words(own)]));
        Value::from([
            step.server.into(),
            Value::from_iter(step.own.into_iter().map(words)),
            Value::from_iter(shares),
            step.first_slot.into(),
            step.is_probe.into(),
            step.is_transaction.into(),
            step.is_watched.into(),
            step.peeks.into(),
            step.block_time.into(),
            step.delay.into(),
        ])
    });
    let reply = |reply| match reply {
        Reply::Whole(slot) => Value::from(slot),
        Reply::Made { recipe, slots, positions, server, text } => {
            json!([recipe, slots, positions, server, text])
        }
    };
    let replies = progress.replies.map(|replies| Value::from_iter(replies.into_iter().map(reply)));
    let all = [
        Value::from_iter(steps),
        replies.into(),
        progress.has_failed.into(),
        progress.woken.into(),
    ];
    Ok(Value::from(all).to_string())
}

#[napi(catch_unwind)]
fn redis_url_settings_json(env: &Env, name: String) -> Result<String> {
    redis::url_settings_json(&name).throw(env)
}

/// The server that a new key goes to now. Nothing is sent.
#[napi(catch_unwind)]
fn router_place(env: &Env, router: Held<Router>, key: &[u8], now: f64) -> Result<u32> {
    anyring::safe::client::place(&router, key, now).throw(env)?.map_err(Error::from_reason)
}
