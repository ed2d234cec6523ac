//! What a task needs to move keys: it has a server do primitives, or runs a whole call of them.

use std::collections::BTreeMap;

use super::port::{Port, Wish};
use super::protocol::resp;
use super::{Batch, Cause, CauseKind, Item, Status, Verb};
use crate::{Action, Answer, Call, Outcome, Primitive, Protocol, ServerId, wire};

impl Port {
    /// Runs a call that sends nothing of a user's, such as a [migration](Call::migration). Gives
    /// the first cause of failure on each server that had one.
    pub async fn run(&self, call: &mut Call) -> BTreeMap<ServerId, Cause> {
        let mut causes = BTreeMap::new();
        while let Some(step) = call.next(self.now()) {
            if !step.delay.is_zero() {
                self.sleep(step.delay).await;
            }
            let (outcome, cause) = if step.action == Action::Exchange {
                match self.attempt(step.server, &step.primitives).await {
                    Ok(answers) => {
                        call.answer(step.server, answers);
                        (Outcome::Done, None)
                    }
                    Err((outcome, cause)) => (outcome, Some(cause)),
                }
            } else {
                // Such a call asks for nothing else but probes.
                let grant = self.wish(Wish::Probe(step.server)).await;
                (grant.outcome, grant.cause.filter(|_| grant.outcome != Outcome::Done))
            };
            if let Some(cause) = cause {
                causes.entry(step.server).or_insert(cause);
            }
            call.report(step.server, outcome, self.now());
        }
        causes
    }

    /// Has a server do these primitives once, with no regard to its health. It must have answered
    /// before, if a login may change its protocol.
    pub async fn ask(
        &self,
        server: ServerId,
        primitives: &[Primitive],
    ) -> Result<Vec<Answer>, Cause> {
        self.attempt(server, primitives).await.map_err(|(_, cause)| cause)
    }

    async fn attempt(
        &self,
        server: ServerId,
        primitives: &[Primitive],
    ) -> Result<Vec<Answer>, (Outcome, Cause)> {
        let protocol = self.protocol(server);
        let mut batch = Batch::default();
        batch.reset(Verb::Raw.into());
        spell(protocol, primitives, |value| batch.push(Item { value, ..Item::default() }, None))
            .map_err(|why| (Outcome::Refused, Cause::new(CauseKind::Shortage, why.to_string())))?;
        let grant = self.wish(Wish::Send { server, batches: vec![batch], is_apart: false }).await;
        if grant.outcome != Outcome::Done {
            return Err((grant.outcome, grant.cause.unwrap_or_else(Cause::closed)));
        }
        let replies = || grant.batches.iter().flat_map(Batch::replies);
        // memcached's errors are answers to a primitive.
        if protocol == Protocol::Redis
            && let Some(refusal) = replies().find(|reply| reply.status == Status::Refused)
        {
            return Err((Outcome::Refused, Cause::quoting(CauseKind::Refusal, refusal.data)));
        }
        let replies = Vec::from_iter(replies().map(|reply| reply.data));
        let answers = wire::answers(protocol, primitives, &replies, self.now().as_secs());
        answers.ok_or_else(|| (Outcome::Lost, Cause::garbage()))
    }
}

/// Gives the bytes of each command that the primitives need.
pub(super) fn spell<E>(
    protocol: Protocol,
    primitives: &[Primitive],
    mut take: impl FnMut(&[u8]) -> Result<(), E>,
) -> Result<(), E> {
    let mut bytes = Vec::new();
    wire::commands(protocol, primitives).into_iter().try_for_each(|words| {
        bytes.clear();
        match protocol {
            Protocol::Redis => resp::write(&mut bytes, &words),
            _ => words.iter().for_each(|word| bytes.extend_from_slice(word)),
        }
        take(&bytes)
    })
}
