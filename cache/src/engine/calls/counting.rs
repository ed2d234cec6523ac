//! Counts each trip that carries a user's command as one call of its server.

use super::Calls;
use crate::Outcome;
use crate::engine::Status;
use crate::engine::trip::{Arrival, Owner, StepKind};
use crate::metrics::Counts;

impl Calls {
    #[inline]
    pub(super) fn count(&self, arrival: &Arrival) {
        let traffic = &self.network.traffic;
        let trip = &traffic.trips[arrival.trip];
        let (Owner::Direct { .. } | Owner::Step { kind: StepKind::Send { .. }, .. }) = trip.owner
        else {
            return;
        };
        let batch = &traffic.batches[trip.batch];
        let (verb, is_answered) = (batch.command.verb, arrival.outcome == Outcome::Done);
        let (mut done, mut missing, mut sent_bytes, mut received_bytes) = (0, 0, 0, 0);
        for &part in &trip.parts {
            let (status, sent, received) = batch.sizes(part as usize);
            sent_bytes += sent;
            match status {
                Status::Done => (done, received_bytes) = (done + 1, received_bytes + received),
                Status::Refused | Status::Failed => {}
                _ => missing += 1,
            }
        }
        let has_failed = !is_answered || done + missing < trip.parts.len() as u64;
        let mut counts = Counts { errors: has_failed.into(), ..Counts::default() };
        if trip.has_left {
            counts.sent_bytes = sent_bytes;
        }
        if is_answered && verb.fetches() {
            (counts.hits, counts.misses, counts.received_bytes) = (done, missing, received_bytes);
        }
        let key_count = if verb.goes_everywhere() { 0 } else { trip.parts.len() };
        let keys = (key_count, |at: usize| batch.stored_key(trip.parts[at] as usize));
        self.router.count_call(trip.server, counts, keys, [trip.start, self.network.now]);
    }
}
