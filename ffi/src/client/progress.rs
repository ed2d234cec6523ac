//! What a dispatcher says of a Redis job, in C's types.

use std::any::Any;

use anyring_cache::redis::{JobFault, JobFaultKind, JobStep, Merge, Progress, ReplyRule, Word};

use super::{ANYRING_NO_SERVER, word};
use crate::anyring_key;

/// In place of a position or a command's number: it is the dispatcher's own.
pub const ANYRING_REDIS_OWN: u32 = u32::MAX;

/// A word to send.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_redis_word {
    /// Its position in the caller's command, whose name is word 0, or ANYRING_REDIS_OWN.
    pub position: u32,
    /// Its bytes, if it is not the caller's.
    pub text: anyring_key,
}

/// A command to send.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_redis_line {
    /// Its number in the job, or ANYRING_REDIS_OWN.
    pub command: u32,
    /// Its words.
    pub words: *const anyring_redis_word,
    /// How many there are. 0 means the caller's command as it was given.
    pub word_count: usize,
}

/// One thing to do on one server: send `own`, then the shares, and if there are shares, `own`
/// again. In the report, tell the strings and numbers in the replies to `own`, in order, with an
/// empty text for nil. An error among those replies makes the step refused. Keep the replies to
/// the shares in numbered slots.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_redis_step {
    /// The server's id.
    pub server: u32,
    /// The dispatcher's own commands.
    pub own: *const anyring_redis_line,
    /// How many there are.
    pub own_count: usize,
    /// What this server gets of the caller's commands.
    pub shares: *const anyring_redis_line,
    /// How many there are.
    pub share_count: usize,
    /// The slot of the first share's reply. The others follow it.
    pub first_slot: u32,
    /// Whether to use a new connection, and tell nothing. Any answer will do but LOADING.
    pub is_probe: bool,
    /// Whether the shares go between MULTI and EXEC, even if there are none.
    pub is_transaction: bool,
    /// Whether it goes on the connection that watches the caller's keys.
    pub is_watched: bool,
    /// Whether to tell the first string or number in the share's reply too, unless that is nil.
    pub peeks: bool,
    /// The seconds for which it may block by design, and so needs a connection to itself. It may
    /// be infinity.
    pub block_time: f64,
    /// The seconds to wait before sending.
    pub delay: f64,
}

/// How to make a command's reply of what its slots hold, or why it has none.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum anyring_recipe {
    /// Take the last.
    ANYRING_RECIPE_LAST = 0,
    /// Add them up.
    ANYRING_RECIPE_SUM = 1,
    /// Join the lists.
    ANYRING_RECIPE_JOIN = 2,
    /// Join the lists, and pick the items at `positions`.
    ANYRING_RECIPE_PICK = 3,
    /// Each is a list of yes and no. An item is yes if it is so in all.
    ANYRING_RECIPE_ALL = 4,
    /// A page of a scan: the cursor in `text`, and the keys of the page in the slot, if any.
    ANYRING_RECIPE_PAGE = 5,
    /// It could not be done on its server. From here on each is a fault, which `text` describes.
    ANYRING_RECIPE_UNAVAILABLE = 6,
    /// It must run once, and may have.
    ANYRING_RECIPE_OUTCOME_UNKNOWN = 7,
    /// The server's last step was refused, and has the cause.
    ANYRING_RECIPE_REFUSED = 8,
    /// It needs several servers, or has no key to choose one by.
    ANYRING_RECIPE_CROSS_NODE = 9,
    /// Its arguments make no sense.
    ANYRING_RECIPE_MALFORMED = 10,
    /// The client takes no such key.
    ANYRING_RECIPE_BAD_KEY = 11,
    /// No such command exists.
    ANYRING_RECIPE_UNKNOWN_COMMAND = 12,
}

/// One command's reply. If any of its slots holds an error, that is the reply.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_redis_reply {
    /// How to make it.
    pub recipe: anyring_recipe,
    /// Of what.
    pub slots: *const u32,
    /// How many there are.
    pub slot_count: usize,
    /// What to pick.
    pub positions: *const u32,
    /// How many there are.
    pub position_count: usize,
    /// The server whose last failed step has a fault's cause, or ANYRING_NO_SERVER.
    pub server: u32,
    /// A cursor, or a fault in words.
    pub text: anyring_key,
}

/// What has become possible for a job.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_redis_progress {
    /// Begin these now. Put those for shared connections there before any later job's.
    pub steps: *const anyring_redis_step,
    /// How many there are.
    pub step_count: usize,
    /// Whether the job is over.
    pub is_over: bool,
    /// Whether it has failed as a whole. Its one reply is then the fault.
    pub has_failed: bool,
    /// Once it is over, one for each command.
    pub replies: *const anyring_redis_reply,
    /// How many there are.
    pub reply_count: usize,
    /// The tickets of other jobs, which were waiting their turn. Advance each.
    pub woken: *const u64,
    /// How many there are.
    pub woken_count: usize,
}

/// Keeps alive the lists that a progress points into. Moving a `Vec` leaves its items in place.
#[derive(Default)]
pub(super) struct Arena(Vec<Box<dyn Any>>);

impl Arena {
    fn keep<T: 'static>(&mut self, items: Vec<T>) -> (*const T, usize) {
        let list = (items.as_ptr(), items.len());
        if !items.is_empty() {
            self.0.push(Box::new(items));
        }
        list
    }

    pub fn progress(&mut self, progress: Progress) -> anyring_redis_progress {
        self.0.clear();
        let steps = progress.steps.iter().map(|step| self.step(step)).collect();
        let replies = match &progress.ending {
            None => Vec::new(),
            Some(Ok(replies)) => replies.iter().map(reply).collect(),
            Some(Err(whole)) => vec![fault(whole)],
        };
        let ((steps, step_count), (replies, reply_count)) = (self.keep(steps), self.keep(replies));
        let shown = anyring_redis_progress {
            steps,
            step_count,
            is_over: progress.ending.is_some(),
            has_failed: matches!(progress.ending, Some(Err(_))),
            replies,
            reply_count,
            woken: progress.woken.as_ptr(),
            woken_count: progress.woken.len(),
        };
        self.0.push(Box::new(progress));
        shown
    }

    fn step(&mut self, step: &JobStep) -> anyring_redis_step {
        let own = step.own.iter().map(|words| {
            self.line(ANYRING_REDIS_OWN, words.iter().map(|text| own_word(text)).collect())
        });
        let own = own.collect();
        let shares = step.shares.iter().map(|share| {
            let words = share.words.iter().map(|each| match each {
                Word::Given(position) => {
                    anyring_redis_word { position: *position, text: word(&[]) }
                }
                Word::New(text) => own_word(text),
            });
            self.line(share.command, words.collect())
        });
        let shares = shares.collect();
        let ((own, own_count), (shares, share_count)) = (self.keep(own), self.keep(shares));
        let is_endless = step.block_time == JobStep::FOR_EVER;
        anyring_redis_step {
            server: step.server,
            own,
            own_count,
            shares,
            share_count,
            first_slot: step.first_slot,
            is_probe: step.is_probe,
            is_transaction: step.is_transaction,
            is_watched: step.is_watched,
            peeks: step.peeks,
            block_time: if is_endless { f64::INFINITY } else { step.block_time.as_secs_f64() },
            delay: step.delay.as_secs_f64(),
        }
    }

    fn line(&mut self, command: u32, words: Vec<anyring_redis_word>) -> anyring_redis_line {
        let (words, word_count) = self.keep(words);
        anyring_redis_line { command, words, word_count }
    }
}

fn own_word(text: &[u8]) -> anyring_redis_word {
    anyring_redis_word { position: ANYRING_REDIS_OWN, text: word(text) }
}

fn shown(
    recipe: anyring_recipe,
    slots: &[u32],
    positions: &[u32],
    text: &str,
) -> anyring_redis_reply {
    anyring_redis_reply {
        recipe,
        slots: slots.as_ptr(),
        slot_count: slots.len(),
        positions: positions.as_ptr(),
        position_count: positions.len(),
        server: ANYRING_NO_SERVER,
        text: word(text.as_bytes()),
    }
}

fn reply(reply: &ReplyRule) -> anyring_redis_reply {
    use anyring_recipe::*;
    match reply {
        ReplyRule::Whole(slot) => shown(ANYRING_RECIPE_LAST, std::slice::from_ref(slot), &[], ""),
        ReplyRule::Merged(Merge::Last, slots) => shown(ANYRING_RECIPE_LAST, slots, &[], ""),
        ReplyRule::Merged(Merge::Sum, slots) => shown(ANYRING_RECIPE_SUM, slots, &[], ""),
        ReplyRule::Merged(Merge::Join | Merge::Items, slots) => {
            shown(ANYRING_RECIPE_JOIN, slots, &[], "")
        }
        ReplyRule::Merged(Merge::AllItems, slots) => shown(ANYRING_RECIPE_ALL, slots, &[], ""),
        ReplyRule::Picked(slots, positions) => shown(ANYRING_RECIPE_PICK, slots, positions, ""),
        ReplyRule::Page(cursor, slot) => shown(ANYRING_RECIPE_PAGE, slot.as_slice(), &[], cursor),
        ReplyRule::Fault(own) => fault(own),
    }
}

fn fault(fault: &JobFault) -> anyring_redis_reply {
    use anyring_recipe::*;
    let recipe = match fault.kind {
        JobFaultKind::Unavailable => ANYRING_RECIPE_UNAVAILABLE,
        JobFaultKind::OutcomeUnknown => ANYRING_RECIPE_OUTCOME_UNKNOWN,
        JobFaultKind::Refused => ANYRING_RECIPE_REFUSED,
        JobFaultKind::CrossNode => ANYRING_RECIPE_CROSS_NODE,
        JobFaultKind::Malformed => ANYRING_RECIPE_MALFORMED,
        JobFaultKind::BadKey => ANYRING_RECIPE_BAD_KEY,
        JobFaultKind::UnknownCommand => ANYRING_RECIPE_UNKNOWN_COMMAND,
    };
    let server = fault.server.unwrap_or(ANYRING_NO_SERVER);
    anyring_redis_reply { server, ..shown(recipe, &[], &[], &fault.message) }
}
