//! Checks a call's arguments, and copies them into its batch, before any byte of it is sent.

use std::borrow::Cow;

use anyring_core::{Error, Result};

use super::Calls;
use crate::engine::trip::BatchId;
use crate::engine::{Command, Item, Verb};

impl Calls {
    #[inline]
    pub(super) fn fill<'i>(
        &mut self,
        batch: BatchId,
        mut items: impl Iterator<Item = Item<'i>>,
    ) -> Result<()> {
        let batch = &mut self.network.traffic.batches[batch];
        if !batch.command.verb.goes_everywhere() {
            let rule = self.router.key_rule();
            batch.expect(items.size_hint().0);
            return items.try_for_each(|item| match rule.stored(item.key)? {
                Cow::Borrowed(_) => batch.push(item, None),
                Cow::Owned(stored) => batch.push(item, Some(&stored)),
            });
        }
        let value = items.next().map_or(&[][..], |item| item.value);
        if value.len() > 250 || value.iter().any(u8::is_ascii_control) {
            return Err(Error::invalid("the argument of stats must be one short line"));
        }
        for (part, server) in self.router.members().into_iter().enumerate() {
            batch.push(Item { value, ..Item::default() }, None)?;
            batch.parts[part].server = Some(server);
        }
        Ok(())
    }
}

/// memcached would take the data of a command whose numbers it cannot read for commands.
#[inline]
pub(super) fn check(command: &Command) -> Result<()> {
    let Command { verb, expiry, no_reply, initial } = *command;
    let objection = if i32::try_from(expiry).is_err() {
        format!("the expiry cannot be {expiry}: memcached takes {} at most", i32::MAX)
    } else if no_reply && (verb.fetches() || initial.is_some() || !verb.effect().writes()) {
        format!("{} has a reply that must be awaited", verb.name())
    } else if matches!(verb, Verb::Raw | Verb::Config) {
        "a raw command cannot be placed".into()
    } else {
        return Ok(());
    };
    Err(Error::invalid(objection))
}
