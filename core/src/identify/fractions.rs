//! Recovering mcrouter's weights, which are fractions. A key stays where its first try puts it if
//! its draw is below that server's weight, so the weight lies between the draws that stay and those
//! that leave.

use super::evidence::{Evidence, Sighting};
use super::guess::{Guess, surprise};
use crate::scheme::mcrouter_first_tries;
use crate::weights::Weights;

/// The surprise, in bits, from which keys stay too often for an order that was chosen to suit them.
const PROMISING: f64 = 64.0;
/// The most sightings on which the weights are settled.
const CLOSE_LOOK: usize = 20_000;
const RARELY: f64 = 0.01;
const MOST_DECIMALS: i32 = 9;

/// A draw from 0 to 1, and whether its key was seen where its first try put it.
type Try = (f64, bool);

/// From a guess at plain `Ch3`, the one with the weights that the observations suggest.
pub(super) fn weighted(evidence: &Evidence, guess: &Guess) -> Option<Guess> {
    let is_plain = guess.options.changed(guess.scheme.options).is_empty();
    if !matches!(guess.scheme.weights, Weights::Fraction) || !is_plain {
        return None;
    }
    let sample = evidence.sample();
    let stayed = tries_by_server(guess, sample).iter().flatten().filter(|each| each.1).count();
    let keys = sample.len() as f64;
    if surprise(keys, stayed as f64 / keys, 1.0 / guess.order.len() as f64) < PROMISING {
        return None;
    }
    let sightings = &evidence.sightings[..evidence.sightings.len().min(CLOSE_LOOK)];
    let shares =
        evidence.counts.iter().map(|&count| count as f64 / evidence.sightings.len() as f64);
    let tries = tries_by_server(guess, sightings).into_iter().zip(shares);
    let found: Vec<_> = tries.map(|(tries, share)| weight(tries, share)).collect();
    let weights: Vec<f64> = found.iter().map(|&(weight, _)| weight).collect();
    let unsure = guess.unsure || found.iter().any(|&(_, has_rival)| has_rival);
    let weighted = guess.with_option("hash", "weighted_ch3".into())?;
    weights.iter().any(|&weight| weight < 1.0).then_some(Guess { weights, unsure, ..weighted })
}

fn tries_by_server(guess: &Guess, sightings: &[Sighting]) -> Vec<Vec<Try>> {
    let mut tries = vec![Vec::new(); guess.order.len()];
    let keys = sightings.iter().map(|seen| seen.key);
    for (seen, (place, draw)) in sightings.iter().zip(mcrouter_first_tries(keys, tries.len())) {
        let server = guess.order[place];
        tries[server].push((draw, seen.servers.contains(&server)));
    }
    tries
}

/// The roundest weight that best parts the tries, and whether another as round would too.
/// `share` is the server's part of all keys.
fn weight(mut tries: Vec<Try>, share: f64) -> (f64, bool) {
    tries.sort_by(|a, b| a.0.total_cmp(&b.0));
    // A refused key comes back by a later try as often as any key comes, so this many in a row may.
    // An accepted one leaves only if it is stale.
    let lucky = RARELY.log(share.min(0.99)).ceil() as usize;
    let scores = tries.iter().scan(0, |score, &(_, stayed)| {
        *score += if stayed { 1 } else { -2 - lucky as isize };
        Some(*score)
    });
    let (_, accepted) = scores.zip(1..).fold((0, 0), Ord::max);
    let above = tries.get(accepted).map_or(1.0, |first_refused| first_refused.0);
    let below =
        |doubted: usize| accepted.checked_sub(1 + doubted).map_or(-1.0, |last| tries[last].0);
    for decimals in 0..=MOST_DECIMALS {
        let scale = 10_f64.powi(decimals);
        let steps = (above * scale).floor();
        // A round weight is worth taking the last few that stayed for lucky.
        if steps / scale > below(if decimals < 2 { lucky } else { 0 }) {
            return (steps / scale, steps > 0.0 && (steps - 1.0) / scale > below(0));
        }
    }
    (above, true)
}
