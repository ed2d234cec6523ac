//! One command for some keys, and the replies to it.

use std::collections::BTreeSet;
use std::ops::Range;

use anyring_core::{Error, ErrorKind, Result};

use super::Cause;
use crate::{Effect, Reason, ServerId};

/// memcached's own limit on an item, at its highest setting.
pub(crate) const LONGEST_VALUE: usize = 1 << 30;
/// A batch that is used again keeps buffers of up to so many bytes.
const KEPT_BYTES: usize = 1 << 18;

/// What to do. Each is memcached's command of that name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[allow(missing_docs, reason = "memcached's protocol documents them")]
pub enum Verb {
    #[default]
    Get,
    Gets,
    Gat,
    Gats,
    Set,
    Add,
    Replace,
    Append,
    Prepend,
    Cas,
    Delete,
    Touch,
    Incr,
    Decr,
    FlushAll,
    /// An item's value is the argument, such as `slabs`.
    Stats,
    Version,
    /// ElastiCache's `config get`. Only a task makes it.
    Config,
    /// An item's value is a whole command, which has one reply. Only the engine and its tasks
    /// make these.
    Raw,
}

impl Verb {
    /// Those that a user may ask for, in the order in which the C interface numbers them.
    pub const ALL: [Self; 17] = {
        use Verb::*;
        [
            Get, Gets, Gat, Gats, Set, Add, Replace, Append, Prepend, Cas, Delete, Touch, Incr,
            Decr, FlushAll, Stats, Version,
        ]
    };

    /// Its name in memcached's text protocol.
    pub fn name(self) -> &'static str {
        match self {
            Self::Get => "get",
            Self::Gets => "gets",
            Self::Gat => "gat",
            Self::Gats => "gats",
            Self::Set => "set",
            Self::Add => "add",
            Self::Replace => "replace",
            Self::Append => "append",
            Self::Prepend => "prepend",
            Self::Cas => "cas",
            Self::Delete => "delete",
            Self::Touch => "touch",
            Self::Incr => "incr",
            Self::Decr => "decr",
            Self::FlushAll => "flush_all",
            Self::Stats => "stats",
            Self::Version => "version",
            Self::Config => "config get",
            Self::Raw => "",
        }
    }

    /// What it does to its keys.
    pub fn effect(self) -> Effect {
        use Verb::*;
        match self {
            Get | Gets | Stats | Version | Config => Effect::Read,
            Set => Effect::Overwrite,
            Gat | Gats | Replace | Delete | Touch | FlushAll => Effect::Amend,
            Add | Append | Prepend | Cas | Incr | Decr | Raw => Effect::Update,
        }
    }

    /// Whether its replies are values.
    pub fn fetches(self) -> bool {
        matches!(self, Self::Get | Self::Gets | Self::Gat | Self::Gats)
    }

    /// Whether each of those comes with a token for `Cas`.
    pub fn gives_token(self) -> bool {
        matches!(self, Self::Gets | Self::Gats)
    }

    /// Whether it carries a value.
    pub fn stores(self) -> bool {
        use Verb::*;
        matches!(self, Set | Add | Replace | Append | Prepend | Cas)
    }

    /// Whether it has no key, and goes to every server.
    pub fn goes_everywhere(self) -> bool {
        matches!(self, Self::FlushAll | Self::Stats | Self::Version)
    }
}

/// What all the items of a call share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// What to do.
    pub verb: Verb,
    /// As memcached takes it: 0 is never, up to 30 days is seconds from now, more is a Unix time,
    /// and below 0 is at once. For `FlushAll`, the delay.
    pub expiry: i64,
    /// What `Incr` or `Decr` stores if the key has no value. Without it they miss.
    pub initial: Option<u64>,
    /// A write need not wait for its reply, and then counts as done once it has left.
    pub no_reply: bool,
}

impl From<Verb> for Command {
    fn from(verb: Verb) -> Self {
        Self { verb, ..Self::default() }
    }
}

/// One key, and what goes with it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Item<'a> {
    /// The key, without the client's prefix.
    pub key: &'a [u8],
    /// The value to store.
    pub value: &'a [u8],
    /// Its flags.
    pub flags: u32,
    /// The token for `Cas`, or the amount for `Incr` and `Decr`.
    pub number: u64,
}

impl<'a> Item<'a> {
    /// A key alone.
    pub fn key(key: &'a [u8]) -> Self {
        Self { key, ..Self::default() }
    }
}

/// What came of one item.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    /// It was found, stored, deleted, touched or counted.
    Done,
    /// The key has no value.
    #[default]
    Missing,
    /// The condition of `Add`, `Replace`, `Append` or `Prepend` did not hold.
    NotStored,
    /// The value has changed since the token of `Cas` was given.
    Changed,
    /// The server answered with an error, which is the reply's data.
    Refused,
    /// There is no answer. [`Batch::fault`] says why.
    Failed,
}

/// The reply for one item.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reply<'a> {
    /// What came of it.
    pub status: Status,
    /// The value, the version, or the statistics as lines of a name, a space and a value.
    pub data: &'a [u8],
    /// The value's flags.
    pub flags: u32,
    /// The value's token, or the counter.
    pub number: u64,
}

/// Why an item has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The kind of failure.
    pub reason: Reason,
    /// The same in words, with the server's name and the cause.
    pub message: String,
    /// What last went wrong with that server.
    pub cause: Option<Cause>,
}

impl Fault {
    /// A fault with no cause but its words.
    pub fn new(reason: Reason, message: impl Into<String>) -> Self {
        Self { reason, message: message.into(), cause: None }
    }

    pub(super) fn caused(reason: Reason, mut message: String, cause: Option<Cause>) -> Self {
        message.extend(cause.iter().map(|cause| format!(" ({})", cause.text)));
        Self { reason, message, cause }
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::new(Reason::Refused, error.to_string())
    }
}

/// A place in a batch's bytes.
type Span = Range<usize>;

#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    given_key: Span,
    stored_key: Span,
    value: Span,
    flags: u32,
    number: u64,
    /// For a command with no key.
    pub server: Option<ServerId>,
    status: Status,
    reply_data: Span,
    reply_flags: u32,
    /// After a failure, the fault's position.
    reply_number: u64,
}

/// Takes some of the keys that memcached lists, and says whether it wants more.
pub(super) struct Listener(pub Box<dyn FnMut(Vec<Vec<u8>>) -> bool + Send + Sync>);

impl std::fmt::Debug for Listener {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Listener")
    }
}

/// A call's items, and once it is done, a reply for each in the same order.
#[derive(Debug, Default)]
pub struct Batch {
    pub(super) command: Command,
    pub(super) parts: Vec<Record>,
    bytes: Vec<u8>,
    faults: Vec<Fault>,
    /// The parts whose reads were lost on a server that may since have run a later write to the key.
    pub(super) overtaken: BTreeSet<(ServerId, u32)>,
    pub(super) listener: Option<Listener>,
}

impl Batch {
    /// One for a [task](super::Port::send) to send.
    pub fn new<'i>(command: Command, items: impl IntoIterator<Item = Item<'i>>) -> Result<Self> {
        let mut batch = Self { command, ..Self::default() };
        items.into_iter().try_for_each(|item| batch.push(item, None)).map(|()| batch)
    }

    /// memcached's `lru_crawler metadump` of these classes, in the text protocol. The keys go to
    /// `take` as they come, and none is kept. If it wants no more, the connection is closed and the
    /// batch fails. The one reply is the line that ends the list.
    pub fn dump(
        classes: &str,
        take: impl FnMut(Vec<Vec<u8>>) -> bool + Send + Sync + 'static,
    ) -> Result<Self> {
        let command = format!("lru_crawler metadump {classes}\r\n");
        let item = Item { value: command.as_bytes(), ..Item::default() };
        let listener = Some(Listener(Box::new(take)));
        Ok(Self { listener, ..Self::new(Verb::Raw.into(), [item])? })
    }

    /// Adds one of the replies that a task ends with.
    pub fn push_reply(&mut self, reply: std::result::Result<Reply, Fault>) {
        let part = self.parts.len() as u32;
        self.parts.push(Record::default());
        match reply {
            Ok(reply) => self.set_reply(part, reply),
            Err(fault) => self.fail(part, fault),
        }
    }

    /// How many replies it has.
    pub fn len(&self) -> usize {
        self.parts.len()
    }

    /// Whether it has none.
    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    /// The reply for the item at this position.
    #[inline]
    pub fn reply(&self, part: usize) -> Reply<'_> {
        let Record { status, reply_data, reply_flags, reply_number, .. } = &self.parts[part];
        let data = &self.bytes[reply_data.clone()];
        Reply { status: *status, data, flags: *reply_flags, number: *reply_number }
    }

    /// All the replies, in order.
    pub fn replies(&self) -> impl ExactSizeIterator<Item = Reply<'_>> {
        (0..self.len()).map(|part| self.reply(part))
    }

    /// Why the item at this position failed, if it did.
    pub fn fault(&self, part: usize) -> Option<&Fault> {
        let part = self.parts.get(part).filter(|part| part.status == Status::Failed)?;
        self.faults.get(part.reply_number as usize)
    }

    /// Which server a reply is from, if the command went to every server.
    pub fn server(&self, part: usize) -> Option<ServerId> {
        self.parts.get(part)?.server
    }

    /// The key of the item at this position, as the server has it.
    #[inline]
    pub fn stored_key(&self, part: usize) -> &[u8] {
        &self.bytes[self.parts[part].stored_key.clone()]
    }

    pub(super) fn given_key(&self, part: usize) -> &[u8] {
        &self.bytes[self.parts[part].given_key.clone()]
    }

    /// The item as it is sent.
    #[inline]
    pub(crate) fn item(&self, part: usize) -> Item<'_> {
        let Record { value, flags, number, .. } = &self.parts[part];
        let value = &self.bytes[value.clone()];
        Item { key: self.stored_key(part), value, flags: *flags, number: *number }
    }

    /// What came of the item, the size of its key and value, and that of its reply's data.
    #[inline]
    pub(super) fn sizes(&self, part: usize) -> (Status, u64, u64) {
        let Record { status, stored_key, value, reply_data, .. } = &self.parts[part];
        let size = |span: &Span| (span.end - span.start) as u64;
        (*status, size(stored_key) + size(value), size(reply_data))
    }

    /// Empties it for another command.
    pub(crate) fn reset(&mut self, command: Command) {
        if self.bytes.capacity().max(self.parts.capacity() * size_of::<Record>()) > KEPT_BYTES {
            *self = Self::default();
        }
        self.command = command;
        self.parts.clear();
        self.bytes.clear();
        self.faults.clear();
        self.overtaken.clear();
    }

    /// Makes room for so many items at once, if there is memory for that.
    #[inline]
    pub(super) fn expect(&mut self, items: usize) {
        let _ = self.parts.try_reserve(items);
    }

    /// `stored` is the key as the server has it, where that differs from the item's.
    #[inline]
    pub(crate) fn push(&mut self, item: Item, stored: Option<&[u8]>) -> Result<()> {
        if item.value.len() > LONGEST_VALUE {
            let size = item.value.len();
            return Err(Error::new(
                ErrorKind::Limit,
                format!(
                    "a value cannot have {size} bytes: memcached takes {LONGEST_VALUE} at most"
                ),
            ));
        }
        let given_key = self.keep(item.key)?;
        let stored_key = stored.map_or(Ok(given_key.clone()), |key| self.keep(key))?;
        let value = self.keep(item.value)?;
        let Item { flags, number, .. } = item;
        self.parts.try_reserve(1).map_err(|_| out_of_memory())?;
        self.parts.push(Record {
            given_key,
            stored_key,
            value,
            flags,
            number,
            ..Record::default()
        });
        Ok(())
    }

    #[inline]
    pub(super) fn set_reply(&mut self, part: u32, reply: Reply) {
        let (status, data) = match self.keep(reply.data) {
            Ok(data) => (reply.status, data),
            Err(error) => {
                let (reason, message) = (Reason::Refused, error.to_string());
                return self.fail(part, Fault { reason, message, cause: None });
            }
        };
        let part = &mut self.parts[part as usize];
        (part.status, part.reply_data) = (status, data);
        (part.reply_flags, part.reply_number) = (reply.flags, reply.number);
    }

    pub(super) fn set_stored_key(&mut self, part: u32, key: &[u8]) {
        if self.stored_key(part as usize) != key {
            let start = self.bytes.len();
            self.bytes.extend_from_slice(key);
            self.parts[part as usize].stored_key = start..self.bytes.len();
        }
    }

    /// For a reply that is no more than that.
    #[inline]
    pub(super) fn set_status(&mut self, part: u32, status: Status) {
        let part = &mut self.parts[part as usize];
        (part.status, part.reply_data, part.reply_flags, part.reply_number) = (status, 0..0, 0, 0);
    }

    /// Gives the part a new fault.
    pub(super) fn fail(&mut self, part: u32, fault: Fault) {
        self.faults.push(fault);
        self.fail_alike(part, self.faults.len() - 1);
    }

    /// Gives the part the fault at this position, which another part has already.
    pub(super) fn fail_alike(&mut self, part: u32, fault: usize) {
        self.set_status(part, Status::Failed);
        self.parts[part as usize].reply_number = fault as u64;
    }

    pub(super) fn fault_count(&self) -> usize {
        self.faults.len()
    }

    #[inline]
    fn keep(&mut self, bytes: &[u8]) -> Result<Span> {
        let start = self.bytes.len();
        if !bytes.is_empty() {
            self.bytes.try_reserve(bytes.len()).map_err(|_| out_of_memory())?;
            self.bytes.extend_from_slice(bytes);
        }
        Ok(start..self.bytes.len())
    }
}

impl<'a> Reply<'a> {
    pub(crate) fn of(status: Status, data: &'a [u8]) -> Self {
        Self { status, data, flags: 0, number: 0 }
    }
}

#[cold]
fn out_of_memory() -> Error {
    Error::new(ErrorKind::Limit, "there is not enough memory for the call".into())
}
