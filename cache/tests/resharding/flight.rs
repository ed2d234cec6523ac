//! One call under way: what its steps do to the servers, and what must hold of its answers.

use std::time::Duration;

use anyring_cache::{
    Action, Call, Effect, Objection, Opcode, Outcome, Primitive, Reason, Router, Step, lock_key,
};

use crate::world::{Key, Quirk, World};

pub struct Flight {
    pub call: Call,
    pub router: Router,
    /// None for a migration or a repair.
    pub effect: Option<Effect>,
    /// The number of its write, which is also the value that it stores. A delete stores none.
    pub write: (u32, Option<u32>),
    /// For each part, its key's index and what it last found.
    pub parts: Vec<(usize, Option<u32>)>,
    pub start: usize,
    /// The step of the runbook in which it began.
    pub stage: usize,
    pub running: Vec<(Step, Option<Outcome>)>,
    pub prepares: bool,
    pub has_written: bool,
    /// Whether one of its steps has been held up on its way.
    pub was_held_up: bool,
}

impl Flight {
    pub fn new(call: Call, router: Router, stage: usize) -> Self {
        let (effect, write, parts, start, running, has_written, was_held_up) = Default::default();
        Self {
            call,
            router,
            effect,
            write,
            parts,
            start,
            stage,
            running,
            prepares: false,
            has_written,
            was_held_up,
        }
    }

    pub fn server(&self, step: &Step, world: &World) -> usize {
        world.server_of(&self.router.health(step.server).unwrap().name)
    }

    /// The steps that have begun, and not reached their servers.
    pub fn on_their_way(&self) -> impl Iterator<Item = &Step> {
        self.running.iter().filter(|(_, outcome)| outcome.is_none()).map(|(step, _)| step)
    }

    pub fn perform(&mut self, step: &Step, world: &mut World, now: Duration, event: usize) {
        let at = self.server(step, world);
        if world.is_traced {
            let Self { effect, write, stage, parts, .. } = self;
            println!(
                "{now:?} {effect:?} {write:?} {parts:?} in step {stage}: {:?} {:?} on {at}",
                step.action, step.parts
            );
        }
        let answers =
            step.primitives.iter().map(|primitive| run(primitive, at, world, now, event)).collect();
        self.call.answer(step.server, answers);
        if self.effect.is_none() && world.quirk == Quirk::EvictsLocks && event.is_multiple_of(2) {
            for primitive in
                step.primitives.iter().filter(|primitive| primitive.opcode == Opcode::Dump)
            {
                world
                    .servers
                    .iter_mut()
                    .for_each(|server| server.set(&lock_key(&primitive.key), None));
                world.keys.iter_mut().for_each(|key| key.may_conflict |= key.name == primitive.key);
            }
        }
        let server = &mut world.servers[at];
        if step.action == Action::Invalidate {
            step.keys.iter().for_each(|key| server.set(key, None));
        }
        let mut missed = Vec::new();
        for (position, (&part, sent)) in step.parts.iter().zip(&step.keys).enumerate() {
            let (index, found) = &mut self.parts[part as usize];
            let Key { truth, may_be_dropped, .. } = &mut world.keys[*index];
            *found = server.get(sent);
            missed.extend(found.is_none().then_some(position as u32));
            if matches!(self.effect, Some(Effect::Amend | Effect::Update)) {
                let is_right = *found == truth.value() || found.is_none() && *may_be_dropped;
                assert!(is_right, "an update found {found:?}, not {:?}", truth.value());
                assert!(!server.has_placeholder(sent), "an update met a placeholder");
            }
            if self.effect != Some(Effect::Read) {
                assert!(!server.is_replica, "a write went to a replica");
                server.set(sent, self.write.1);
                truth.write(self.write.0, self.write.1);
                self.has_written = true;
            }
        }
        if step.is_tentative {
            self.call.missed(step.server, &missed);
        }
    }

    /// `mixed_until` is the last event at which something was still in step 1.
    pub fn finish(&self, world: &mut World, mixed_until: usize, event: usize) {
        let (is_cache, quirk) = (world.is_cache(), world.quirk);
        for (part, &(index, found)) in self.parts.iter().enumerate() {
            let Key { truth, may_conflict, .. } = &mut world.keys[index];
            truth.acknowledge(self.write.0, event);
            if let Some(failure) = self.call.failure(part) {
                let is_fair = match failure.objection {
                    Some(Objection::Conflict) => *may_conflict && !is_cache,
                    Some(Objection::Replica) => quirk == Quirk::Replica,
                    _ => {
                        let is_troubled = self.was_held_up || quirk == Quirk::Faults;
                        is_troubled
                            || failure.reason == Reason::Busy
                            || quirk == Quirk::Full && *may_conflict
                    }
                };
                assert!(is_fair, "a call failed as {failure:?}");
            } else if self.effect == Some(Effect::Read) && quirk != Quirk::Replica {
                let moves = truth.moves.iter().filter(|&&at| at >= self.start).count();
                let was_chased = self.start <= mixed_until && moves > 1;
                let may_miss = was_chased || *may_conflict && is_cache;
                let is_right = truth.allows(found, self.start) || found.is_none() && may_miss;
                assert!(is_right, "a read gave {found:?}, not {:?}", truth.value());
            }
        }
    }
}

pub fn run(
    primitive: &Primitive,
    at: usize,
    world: &mut World,
    now: Duration,
    event: usize,
) -> anyring_cache::Answer {
    let key = world.keys.iter_mut().find(|key| key.name == primitive.key);
    if let (Opcode::Delete(_), Some(key)) = (&primitive.opcode, key) {
        key.truth.moves.push(event);
    }
    let answer = world.servers[at].run(primitive, now);
    if world.is_traced {
        println!(
            "    {:?} {:.22} on {at}: {answer:?}",
            primitive.opcode,
            primitive.key.escape_ascii().to_string()
        );
    }
    answer
}
