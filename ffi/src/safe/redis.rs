//! A Redis client's dispatcher. anyring.h documents each function and field.
#![allow(missing_docs, reason = "the names are those of the C functions and structs")]

use std::mem::MaybeUninit;
use std::ptr::null;

use super::client::Router;
use super::{Key, Result, c_text, call, check, take, take_text};
use crate::*;

/// The numbers that a binding passes on to its language.
pub const CONSTANTS: [(&str, u32); 24] = {
    use anyring_recipe::*;
    [
        ("REDIS", ANYRING_PROTOCOL_REDIS),
        ("EVENT_UP", anyring_event::ANYRING_EVENT_UP as u32),
        ("EVENT_NEEDS_REPAIR", anyring_event::ANYRING_EVENT_NEEDS_REPAIR as u32),
        ("PLAIN", ANYRING_MANNER_PLAIN),
        ("TRANSACTIONS", ANYRING_MANNER_TRANSACTIONS),
        ("TRANSACTION", ANYRING_MANNER_TRANSACTION),
        ("WATCHING", ANYRING_MANNER_WATCHING),
        ("DONE", ANYRING_OUTCOME_DONE),
        ("REFUSED", ANYRING_OUTCOME_REFUSED),
        ("UNSENT", ANYRING_OUTCOME_UNSENT),
        ("LOST", ANYRING_OUTCOME_LOST),
        ("MERGE_LAST", ANYRING_RECIPE_LAST as u32),
        ("MERGE_SUM", ANYRING_RECIPE_SUM as u32),
        ("MERGE_JOIN", ANYRING_RECIPE_JOIN as u32),
        ("MERGE_PICK", ANYRING_RECIPE_PICK as u32),
        ("MERGE_ALL", ANYRING_RECIPE_ALL as u32),
        ("MERGE_PAGE", ANYRING_RECIPE_PAGE as u32),
        ("FAULT_UNAVAILABLE", ANYRING_RECIPE_UNAVAILABLE as u32),
        ("FAULT_OUTCOME_UNKNOWN", ANYRING_RECIPE_OUTCOME_UNKNOWN as u32),
        ("FAULT_REFUSED", ANYRING_RECIPE_REFUSED as u32),
        ("FAULT_CROSS_NODE", ANYRING_RECIPE_CROSS_NODE as u32),
        ("FAULT_MALFORMED", ANYRING_RECIPE_MALFORMED as u32),
        ("FAULT_BAD_KEY", ANYRING_RECIPE_BAD_KEY as u32),
        ("FAULT_UNKNOWN_COMMAND", ANYRING_RECIPE_UNKNOWN_COMMAND as u32),
    ]
};

pub struct Dispatcher(Box<anyring_dispatcher>);

// SAFETY: its only pointers lead into data that it owns.
unsafe impl Send for Dispatcher {}

/// The words of some commands, copied one after another.
#[derive(Default)]
pub struct Commands {
    text: Vec<u8>,
    /// Where each word ends in the text.
    ends: Vec<usize>,
    lengths: Vec<usize>,
}

impl Commands {
    /// Keeps a little memory for the next use.
    pub fn clear(&mut self) {
        if self.text.capacity() > 1 << 16 {
            *self = Self::default();
        }
        self.text.clear();
        self.ends.clear();
        self.lengths.clear();
    }

    pub fn start_command(&mut self) {
        self.lengths.push(0);
    }

    /// Adds a word to the command that was last started.
    pub fn push(&mut self, word: &[u8]) {
        if let Some(length) = self.lengths.last_mut() {
            self.text.extend_from_slice(word);
            self.ends.push(self.text.len());
            *length += 1;
        }
    }

    pub fn words(&self) -> Vec<Key<'_>> {
        let mut start = 0;
        let word = |&end| Key::new(&self.text[std::mem::replace(&mut start, end)..end]);
        self.ends.iter().map(word).collect()
    }

    /// All of them, in Redis's protocol.
    pub fn packed(&self) -> Vec<u8> {
        let words = self.words();
        let mut out = vec![0; self.text.len() + 32 * (words.len() + self.lengths.len())];
        let (mut rest, mut length) = (&words[..], 0);
        for words in self.lengths.iter().map_while(|&count| rest.split_off(..count)) {
            let room = &mut out[length..];
            length += unsafe {
                anyring_redis_pack(
                    words.as_ptr().cast(),
                    words.len(),
                    room.as_mut_ptr(),
                    room.len(),
                )
            };
        }
        out.truncate(length);
        out
    }
}

pub enum Word {
    Given(u32),
    Own(Vec<u8>),
}

pub struct Step {
    pub server: u32,
    pub own: Vec<Vec<Word>>,
    /// Each command's number, and its words unless it is sent as it was given.
    pub shares: Vec<(u32, Vec<Word>)>,
    pub first_slot: u32,
    pub is_probe: bool,
    pub is_transaction: bool,
    pub is_watched: bool,
    pub peeks: bool,
    pub block_time: f64,
    pub delay: f64,
}

pub enum Reply {
    /// It is in this slot.
    Whole(u32),
    Made {
        recipe: u32,
        slots: Vec<u32>,
        positions: Vec<u32>,
        server: Option<u32>,
        text: String,
    },
}

pub struct Progress {
    pub steps: Vec<Step>,
    /// Set once the job is over.
    pub replies: Option<Vec<Reply>>,
    pub has_failed: bool,
    pub woken: Vec<u64>,
}

impl Dispatcher {
    pub fn new(router: &Router, ordered: bool) -> Result<Self> {
        take(|out, error| unsafe { anyring_dispatcher_new(router.handle(), ordered, out, error) })
            .map(Self)
    }

    pub fn submit(
        &mut self,
        ticket: u64,
        commands: &Commands,
        manner: u32,
        watched: Option<&[u8]>,
        now: f64,
    ) -> Result<Option<u32>> {
        let (words, watched) = (commands.words(), watched.map(Key::new));
        let request = anyring_redis_request {
            words: words.as_ptr().cast(),
            lengths: commands.lengths.as_ptr(),
            count: commands.lengths.len(),
            manner,
            watched: watched.as_ref().map_or(null(), |key| &raw const key.raw),
        };
        let mut server = ANYRING_NO_SERVER;
        call(|error| unsafe {
            let handle = Some(&mut *self.0);
            anyring_dispatcher_submit(handle, ticket, Some(&request), now, &raw mut server, error)
        })?;
        Ok(some_server(server))
    }

    pub fn submit_repair(&mut self, ticket: u64, server: u32) -> Result<()> {
        check(anyring_dispatcher_submit_repair(Some(&mut self.0), ticket, server))
    }

    pub fn measure(&mut self, ticket: u64, server: u32, sizes: &[anyring_redis_size]) {
        let handle = Some(&mut *self.0);
        unsafe { anyring_dispatcher_measure(handle, ticket, server, sizes.as_ptr(), sizes.len()) };
    }

    pub fn finish(&mut self, ticket: u64, server: u32, now: f64) -> bool {
        anyring_dispatcher_finish(Some(&mut self.0), ticket, server, now)
    }

    pub fn advance(&mut self, ticket: u64, now: f64) -> Result<Progress> {
        let mut out = MaybeUninit::uninit();
        unsafe {
            check(anyring_dispatcher_advance(Some(&mut self.0), ticket, now, out.as_mut_ptr()))?;
            let shown: anyring_redis_progress = out.assume_init();
            let replies = list(shown.replies, shown.reply_count).iter().map(|each| reply(each));
            Ok(Progress {
                steps: list(shown.steps, shown.step_count).iter().map(|each| step(each)).collect(),
                replies: shown.is_over.then(|| replies.collect()),
                has_failed: shown.has_failed,
                woken: list(shown.woken, shown.woken_count).into(),
            })
        }
    }

    pub fn report(
        &mut self,
        ticket: u64,
        server: u32,
        outcome: u32,
        told: &[Key],
        now: f64,
    ) -> bool {
        let (handle, data) = (Some(&mut *self.0), told.as_ptr().cast());
        unsafe { anyring_dispatcher_report(handle, ticket, server, outcome, data, told.len(), now) }
    }

    pub fn cancel(&mut self, ticket: u64) -> Result<()> {
        check(anyring_dispatcher_cancel(Some(&mut self.0), ticket))
    }
}

pub fn url_settings_json(name: &str) -> Result<String> {
    let name = c_text(name)?;
    take_text(|out, error| unsafe { anyring_redis_url_settings_json(name.as_ptr(), out, error) })
}

fn some_server(server: u32) -> Option<u32> {
    (server != ANYRING_NO_SERVER).then_some(server)
}

// Each of these needs what the last advance gave.

unsafe fn list<'a, T>(items: *const T, count: usize) -> &'a [T] {
    unsafe { std::slice::from_raw_parts(items, count) }
}

unsafe fn words(line: &anyring_redis_line) -> Vec<Word> {
    let word = |word: &anyring_redis_word| match word.position {
        ANYRING_REDIS_OWN => {
            Word::Own(unsafe { list(word.text.data.cast(), word.text.len) }.into())
        }
        position => Word::Given(position),
    };
    unsafe { list(line.words, line.word_count) }.iter().map(word).collect()
}

unsafe fn step(shown: &anyring_redis_step) -> Step {
    unsafe {
        let shares = list(shown.shares, shown.share_count);
        Step {
            server: shown.server,
            own: list(shown.own, shown.own_count).iter().map(|line| words(line)).collect(),
            shares: shares.iter().map(|line| (line.command, words(line))).collect(),
            first_slot: shown.first_slot,
            is_probe: shown.is_probe,
            is_transaction: shown.is_transaction,
            is_watched: shown.is_watched,
            peeks: shown.peeks,
            block_time: shown.block_time,
            delay: shown.delay,
        }
    }
}

unsafe fn reply(shown: &anyring_redis_reply) -> Reply {
    unsafe {
        match (shown.recipe, list(shown.slots, shown.slot_count)) {
            (anyring_recipe::ANYRING_RECIPE_LAST, &[slot]) => Reply::Whole(slot),
            (recipe, slots) => Reply::Made {
                recipe: recipe as u32,
                slots: slots.into(),
                positions: list(shown.positions, shown.position_count).into(),
                server: some_server(shown.server),
                text: String::from_utf8_lossy(list(shown.text.data.cast(), shown.text.len)).into(),
            },
        }
    }
}
