//! Finding a prefix that a client stores with its keys but does not hash.

use super::evidence::{Evidence, Sighting};
use super::guess::Guess;
use super::pairs::Pairs;
use crate::scheme::Scheme;

const LONGEST: usize = 100;
/// The odds in bits from which a prefix earns a search. Half pay for the number that are tested.
const PROMISING: f64 = 24.0;
/// How many prefixes get one.
const SEARCHED: usize = 2;

/// The starts that a quarter of the keys share, from the shortest, each with some keys that have it.
fn common_starts<'e, 'a>(evidence: &'e Evidence<'a>) -> Vec<(&'a str, Vec<&'e Sighting<'a>>)> {
    let (sample, mut starts) = (evidence.sample(), Vec::new());
    let mut group: Vec<&Sighting> = sample.iter().collect();
    for length in 1..=LONGEST {
        group.retain(|sighting| sighting.key.len() > length);
        let mut counts = [0; 256];
        group.iter().for_each(|sighting| counts[usize::from(sighting.key[length - 1])] += 1);
        let commonest = (0..=u8::MAX).max_by_key(|&byte| counts[usize::from(byte)]);
        group.retain(|sighting| Some(sighting.key[length - 1]) == commonest);
        let Some(first) = group.first().filter(|_| 4 * group.len() >= sample.len()) else { break };
        if let Ok(start) = str::from_utf8(&first.key[..length]) {
            let enough = 200 + 2 * evidence.servers.len();
            starts.push((start, group.iter().copied().take(enough).collect()));
        }
    }
    starts
}

/// Each program's ring under each spelling, and with rough weights if the servers seem unequal.
/// The clients of our own schemes hash their prefix.
fn guesses(schemes: &[&'static Scheme], evidence: &Evidence) -> impl Iterator<Item = Guess> {
    let weights = evidence.suggested_weights(3);
    let seem_unequal = weights.iter().any(|&weight| weight != weights[0]);
    let plain = Guess::every_plain(schemes, evidence).filter(|plain| !plain.scheme.for_new_systems);
    plain.flat_map(|plain| plain.respelled(evidence)).flat_map(move |guess| {
        let is_worth_it = seem_unequal && guess.has_gradual_weights();
        is_worth_it.then(|| guess.with_weights(weights.clone())).into_iter().chain([guess])
    })
}

/// The starts without which some scheme groups the keys as they were seen, the likeliest first.
pub(super) fn likely<'a>(schemes: &[&'static Scheme], evidence: &Evidence<'a>) -> Vec<&'a str> {
    let starts = common_starts(evidence);
    if starts.is_empty() {
        return Vec::new();
    }
    let (mut pairs, mut best) =
        (Pairs::new(evidence, evidence.servers.len()), vec![0.0; starts.len()]);
    for ring in guesses(schemes, evidence).filter_map(|guess| guess.ring(evidence)) {
        for ((start, sightings), best) in starts.iter().zip(&mut best) {
            let grouped = sightings
                .iter()
                .filter_map(|&seen| Some((ring.get(&seen.key[start.len()..])?, seen)));
            *best = pairs.odds(grouped).max(*best);
        }
    }
    let mut ranked: Vec<_> =
        starts.iter().zip(best).filter(|&(_, odds)| odds >= PROMISING).collect();
    ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
    ranked.into_iter().take(SEARCHED).map(|((start, _), _)| *start).collect()
}
