//! The usual commands, each as one method. [`Client::run`] has all the others.

use crate::{Batch, Client, Command, Error, Item, Reply, Result, Status, Verb};

/// A value that was found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    /// Its bytes.
    pub data: Vec<u8>,
    /// The flags that it was stored with.
    pub flags: u32,
    /// For [`Client::cas`], if it came from [`Client::gets`].
    pub token: u64,
}

impl Value {
    fn of(reply: Reply) -> Option<Self> {
        let Reply { status, data, flags, number } = reply;
        (status == Status::Done).then(|| Self { data: data.into(), flags, token: number })
    }
}

/// An `expiry` is as [`Command::expiry`] says. Each method fails if any of its keys does.
impl Client {
    /// The key's value.
    pub fn get(&self, key: &[u8]) -> Result<Option<Value>> {
        Ok(Value::of(self.checked(Verb::Get, 0, [Item::key(key)])?.reply(0)))
    }

    /// The same, with its token.
    pub fn gets(&self, key: &[u8]) -> Result<Option<Value>> {
        Ok(Value::of(self.checked(Verb::Gets, 0, [Item::key(key)])?.reply(0)))
    }

    /// Each key's value, in order. All their servers are asked at once.
    pub fn get_many(&self, keys: &[impl AsRef<[u8]>]) -> Result<Vec<Option<Value>>> {
        let items = keys.iter().map(|key| Item::key(key.as_ref()));
        Ok(self.checked(Verb::Get, 0, items)?.replies().map(Value::of).collect())
    }

    /// Stores a value.
    pub fn set(&self, key: &[u8], value: &[u8], flags: u32, expiry: i64) -> Result<()> {
        Error::require_stored(self.is_done(
            Verb::Set,
            expiry,
            Item { key, value, flags, number: 0 },
        )?)
    }

    /// Stores it only if the key has none. Gives whether it did.
    pub fn add(&self, key: &[u8], value: &[u8], flags: u32, expiry: i64) -> Result<bool> {
        self.is_done(Verb::Add, expiry, Item { key, value, flags, number: 0 })
    }

    /// Stores it only if the key has not changed since it had this token. Gives whether it did.
    pub fn cas(
        &self,
        key: &[u8],
        value: &[u8],
        flags: u32,
        expiry: i64,
        token: u64,
    ) -> Result<bool> {
        self.is_done(Verb::Cas, expiry, Item { key, value, flags, number: token })
    }

    /// Gives whether the key had a value.
    pub fn delete(&self, key: &[u8]) -> Result<bool> {
        self.is_done(Verb::Delete, 0, Item::key(key))
    }

    /// Gives the key another expiry. Gives whether it had a value.
    pub fn touch(&self, key: &[u8], expiry: i64) -> Result<bool> {
        self.is_done(Verb::Touch, expiry, Item::key(key))
    }

    /// Adds to a counter, and gives its new value, or None if the key has none.
    pub fn incr(&self, key: &[u8], amount: u64) -> Result<Option<u64>> {
        self.count(Verb::Incr, key, amount)
    }

    /// Takes from a counter, down to 0.
    pub fn decr(&self, key: &[u8], amount: u64) -> Result<Option<u64>> {
        self.count(Verb::Decr, key, amount)
    }

    fn count(&self, verb: Verb, key: &[u8], number: u64) -> Result<Option<u64>> {
        let replies = self.checked(verb, 0, [Item { number, ..Item::key(key) }])?;
        Ok(Some(replies.reply(0)).filter(|it| it.status == Status::Done).map(|it| it.number))
    }

    fn is_done(&self, verb: Verb, expiry: i64, item: Item) -> Result<bool> {
        Ok(self.checked(verb, expiry, [item])?.reply(0).status == Status::Done)
    }

    fn checked<'i>(
        &self,
        verb: Verb,
        expiry: i64,
        items: impl IntoIterator<Item = Item<'i>>,
    ) -> Result<Batch> {
        let mut replies = Batch::default();
        self.run(Command { expiry, ..verb.into() }, items, &mut replies)?;
        Error::check(&replies).map(|()| replies)
    }
}
