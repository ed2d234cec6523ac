//! The changes that a round makes to locked keys. Each leaves out a key that has failed, and fails
//! one that it cannot finish, so a later change can rely on those before it.

use std::collections::BTreeMap;

use super::moving::Side::{New, Old};
use super::moving::{Addressed, Held, LockState, MovingKey, Side};
use super::round::{Round, held};
use crate::router::failure::Objection;
use crate::router::primitive::{Answer, Dump, Evicts, Fence, Opcode};

/// Where on a server a value is: [`MovingKey::on_value`] or [`MovingKey::on_aside`].
type Slot = fn(&MovingKey, Side, Opcode) -> Addressed;

/// The values that were copied, by their keys' indices.
type Copied = BTreeMap<usize, Dump>;

/// A copy to make: from where, to where, and the fence of its arrival.
#[derive(Clone, Copy)]
struct Transfer {
    from: (Side, Slot),
    to: (Side, Slot),
    fence: Fence,
}

impl Round<'_> {
    /// Moves the values that lie only in their old place. Gives how many it moved.
    pub async fn move_values(&mut self) -> usize {
        let fences = self.reserve().await;
        let (from, to): ((_, Slot), (_, Slot)) =
            ((Old, MovingKey::on_value), (New, MovingKey::on_value));
        let copied =
            self.copy(|index, _, _| Some(Transfer { from, to, fence: fences[index]? })).await;
        for &index in copied.keys() {
            let place = &mut self.keys[index][New];
            (place.value, place.has_placeholder) = (Some(Held(None)), false);
        }
        // No writer may meet a placeholder, and it expires before the lock does.
        self.keys.iter_mut().for_each(|key| key.is_unsettled |= key[New].has_placeholder);
        self.delete(|index, _| copied.contains_key(&index).then_some(Old)).await
    }

    /// Deletes the value on the chosen side of each key. Gives how many it deleted.
    pub async fn delete(&mut self, side: impl Fn(usize, &MovingKey) -> Option<Side>) -> usize {
        let deletes = |index, key: &MovingKey, round: &Self| {
            let side = side(index, key).filter(|_| key.is_sound());
            let fence = |side| Some(round.fence(key, side, key[side].value?));
            [side.and_then(|side| Some(key.on_value(side, Opcode::Delete(fence(side)?))))]
        };
        let mut deleted = 0;
        for (index, [answer]) in self.ask(deletes).await {
            let key = &mut self.keys[index];
            match (answer, side(index, key)) {
                (Some(Answer::Yes), Some(side)) => (key[side].value, deleted) = (None, deleted + 1),
                (Some(_), _) => key.try_again(),
                (None, _) => {}
            }
        }
        deleted
    }

    /// Empties the new place of each key in conflict, and leaves an *aside* there.
    /// If the copy were only deleted, the other would pass for the current value.
    ///
    /// On Redis the aside is the value under another key. Clients copy no values on memcached, so
    /// there it is only a sign, and this is the first step of deleting both copies.
    pub async fn set_aside(&mut self) {
        let is_due =
            |key: &MovingKey| key.is_sound() && key.is_in_conflict && key[New].value.is_some();
        self.delete_asides(|_, key, side| side == New && is_due(key)).await;
        if self.channel.is_redis() {
            return self.rename_aside(is_due).await;
        }
        // The look gets the token with which the aside will be deleted.
        let marks = |_, key: &MovingKey, _: &Self| {
            [Opcode::Mark, Opcode::Look]
                .map(|opcode| is_due(key).then(|| key.on_aside(New, opcode)))
        };
        for (index, [_, answer]) in self.ask(marks).await {
            let key = &mut self.keys[index];
            key[New].aside = answer.as_ref().and_then(held);
            if key[New].aside.is_none() {
                key.try_again();
            }
        }
        self.delete(|_, key| is_due(key).then_some(New)).await;
    }

    /// Not `RENAME`, since a proxy may keep the two keys on different servers. A client that has
    /// only this ring takes no lock, so the value goes only if it is still the one that was copied.
    async fn rename_aside(&mut self, is_due: fn(&MovingKey) -> bool) {
        let (from, to): ((_, Slot), (_, Slot)) =
            ((New, MovingKey::on_value), (New, MovingKey::on_aside));
        let transfer = |_, key: &MovingKey, round: &Self| {
            let fence = round.closing_time(key, New).filter(|_| is_due(key))?;
            Some(Transfer { from, to, fence })
        };
        let mut copied = self.copy(transfer).await;
        let deletes = |index, key: &MovingKey, round: &Self| {
            let delete = copied.remove(&index).zip(transfer(index, key, round));
            [delete.map(|(dumped, it)| key.on_value(New, Opcode::DeleteIfSame(it.fence, dumped)))]
        };
        for (index, [answer]) in self.ask(deletes).await {
            let key = &mut self.keys[index];
            match answer {
                Some(Answer::Yes) => (key[New].aside, key[New].value) = (Some(Held(None)), None),
                Some(_) => key.try_again(),
                None => {}
            }
        }
    }

    /// Ends the contest for each key in favour of the chosen side. Gives how many values it deleted.
    pub async fn settle(&mut self, winner: impl Fn(usize, &MovingKey) -> Option<Side>) -> usize {
        let winner =
            |(index, key): (_, &MovingKey)| winner(index, key).filter(|_| key.is_contested());
        let winners: Vec<_> = self.keys.iter().enumerate().map(winner).collect();
        let put_back = |index: usize, key: &MovingKey, round: &Self| {
            let side = winners[index].filter(|&side| key[side].value.is_none())?;
            let fence = round.closing_time(key, side).filter(|_| round.channel.is_redis())?;
            Some(Transfer {
                from: (side, MovingKey::on_aside),
                to: (side, MovingKey::on_value),
                fence,
            })
        };
        for index in self.copy(put_back).await.into_keys() {
            let side = winners[index].expect("only a winner is put back");
            self.keys[index][side].value = Some(Held(None));
        }
        let deleted = self.delete(|index, _| winners[index].map(Side::other)).await;
        self.delete_asides(|index, _, _| winners[index].is_some()).await;
        deleted
    }

    /// Deletes the asides that stand against no value, and would contest the next one.
    pub async fn tidy(&mut self) {
        self.delete_asides(|_, key, side| key[side.other()].value.is_none() && !key.is_contested())
            .await;
    }

    pub async fn delete_asides(&mut self, is_chosen: impl Fn(usize, &MovingKey, Side) -> bool) {
        let deletes = |index, key: &MovingKey, round: &Self| {
            Side::BOTH.map(|side| {
                let aside =
                    key[side].aside.filter(|_| key.is_sound() && is_chosen(index, key, side));
                Some(key.on_aside(side, Opcode::Delete(round.fence(key, side, aside?))))
            })
        };
        for (index, answers) in self.ask(deletes).await {
            let key = &mut self.keys[index];
            for (side, answer) in Side::BOTH.into_iter().zip(answers) {
                match answer {
                    Some(Answer::Yes) => key[side].aside = None,
                    Some(_) => key.try_again(),
                    None => {}
                }
            }
        }
    }

    /// For each key that must move, the fence of its copy's arrival. memcached can fence only by a
    /// token, so it gets a placeholder, which expires when the fences close.
    async fn reserve(&mut self) -> Vec<Option<Fence>> {
        let mut times = Vec::with_capacity(self.keys.len());
        for index in 0..self.keys.len() {
            let key = &self.keys[index];
            let must_move = key.is_sound() && key.is_only_at(Old);
            times.push(self.closing_time(key, New).filter(|_| must_move));
            if must_move && times[index].is_none() {
                self.keys[index].object(New, Objection::Full);
            }
        }
        if self.channel.is_redis() {
            return times;
        }
        let reserves = |index: usize, key: &MovingKey, _: &Self| {
            [times[index].map(|time| key.on_value(New, Opcode::Reserve(time / 1000)))]
        };
        let mut tokens = vec![None; times.len()];
        for (index, [answer]) in self.ask(reserves).await {
            let key = &mut self.keys[index];
            key[New].has_placeholder = matches!(answer, Some(Answer::Token(_) | Answer::Yes));
            match answer {
                Some(Answer::Token(token)) => tokens[index] = Some(token),
                Some(Answer::Yes) => key.object(New, Objection::NoTokens),
                Some(_) => key.try_again(),
                None => {}
            }
        }
        tokens
    }

    /// A key that was copied and has not failed still has its copy.
    async fn copy(
        &mut self,
        transfer: impl Fn(usize, &MovingKey, &Self) -> Option<Transfer>,
    ) -> Copied {
        let requests = |index, key: &MovingKey, round: &Self| {
            let transfer = transfer(index, key, round).filter(|_| key.is_sound());
            [transfer.map(|Transfer { from: (side, slot), .. }| slot(key, side, Opcode::Dump))]
        };
        let mut dumps: Vec<Option<Dump>> = vec![None; self.keys.len()];
        for (index, [answer]) in self.ask(requests).await {
            match answer {
                Some(Answer::Dump(dumped)) => dumps[index] = Some(dumped),
                Some(_) => self.keys[index].try_again(),
                None => {}
            }
        }
        let restores = |index: usize, key: &MovingKey, round: &Self| {
            [dumps[index].clone().and_then(|dumped| {
                let Transfer { to: (side, slot), fence, .. } = transfer(index, key, round)?;
                Some(slot(key, side, Opcode::Restore(fence, dumped)))
            })]
        };
        let mut copied = Copied::new();
        for (index, [answer]) in self.ask(restores).await {
            match answer {
                Some(Answer::Yes) => {
                    copied.extend(dumps[index].take().map(|dumped| (index, dumped)))
                }
                Some(_) => self.keys[index].try_again(),
                None => {}
            }
        }
        self.confirm(&copied, transfer).await;
        copied
    }

    /// A server that is short of memory may have evicted the copy, or the lock. On memcached the
    /// placeholder and the old value's token make up for a lost lock.
    async fn confirm(
        &mut self,
        copied: &Copied,
        transfer: impl Fn(usize, &MovingKey, &Self) -> Option<Transfer>,
    ) {
        let checks = |index, key: &MovingKey, round: &Self| {
            let transfer = copied.get(&index).and_then(|_| transfer(index, key, round));
            let Some(Transfer { to: (side, slot), .. }) = transfer else { return [None, None] };
            let evicts = |side: Side| round.servers.evicts(key[side].server);
            let holds = match key.lock {
                LockState::Held(side, _) if evicts(side) != Evicts::AnyKey => None,
                LockState::Held(side, Held(Some(token))) if round.channel.is_redis() => {
                    Some(key.on_lock(side, Opcode::Holds(token)))
                }
                _ => None,
            };
            [(evicts(side) != Evicts::Nothing).then(|| slot(key, side, Opcode::Look)), holds]
        };
        for (index, answers) in self.ask(checks).await {
            if answers.contains(&Some(Answer::No)) {
                self.keys[index].try_again();
            }
        }
    }
}
