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
        let parts = trip.parts.iter().map(|&part| part as usize);
        let (verb, is_answered) = (batch.command.verb, arrival.outcome == Outcome::Done);

        let mut counts = Counts { errors: (!is_answered).into(), ..Counts::default() };
        for part in parts.clone() {
            let (status, sent, received) = batch.sizes(part);
            counts.sent_bytes += if trip.has_left { sent } else { 0 };
            match status {
                Status::Refused | Status::Failed => counts.errors = 1,
                _ if !(is_answered && verb.fetches()) => {}
                Status::Done => {
                    counts.hits += 1;
                    counts.received_bytes += received;
                }
                _ => counts.misses += 1,
            }
        }
        let key_count = if verb.goes_everywhere() { 0 } else { trip.parts.len() };
        let keys = parts.take(key_count).map(|part| batch.stored_key(part));
        self.router.count_call(trip.server, counts, keys, [trip.start, self.network.now]);
    }
}
