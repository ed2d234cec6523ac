//! The search: try every scheme, option and spelling once, then tune those that beat chance.

use std::cmp::Reverse;

use super::evidence::Evidence;
use super::guess::{Fit, Guess};
use super::hints::has_absolute_weights;
use super::tuning::Tuner;
use super::verdict::FITS_WELL;
use super::{fractions, order};
use crate::scheme::{Order, Scheme};

/// The surprise, in bits, from which a guess is worth tuning.
const PROMISING: f64 = 12.0;
/// How many guesses are still tuned when one of them fits well. The rest borrow from the best.
const RIVALS: usize = 4;
/// The most sightings on which inferred weights and counts are settled.
const CLOSE_LOOK: usize = 20_000;

/// Ways to vary a scheme's plain guess.
pub(super) type Look = fn(&Evidence, &Guess) -> Vec<Guess>;

/// The best fit of each scheme and set of options that does better than chance.
pub(super) fn run(schemes: &[&'static Scheme], evidence: &Evidence, look: Look) -> Vec<Fit> {
    if evidence.sightings.is_empty() {
        return Vec::new();
    }
    let tuner = Tuner::new(evidence, evidence.sample());
    let mut fits: Vec<Fit> = Guess::every_plain(schemes, evidence)
        .filter_map(|plain| tuner.best_of(look(evidence, &plain)))
        .filter(|fit| fit.surprise >= PROMISING)
        .collect();
    let mut by_promise: Vec<usize> = (0..fits.len()).collect();
    by_promise.sort_by_key(|&index| Reverse(fits[index].matches));
    let Some(mut leader) = by_promise.first().copied() else { return fits };

    let mut tuner = Tuner::new(evidence, evidence.sample());
    for (rank, &index) in by_promise.iter().enumerate() {
        if fits[leader].is_perfect() || rank >= RIVALS && fits[leader].agreement() >= FITS_WELL {
            break;
        }
        fits[index] = tuner.tuned(fits[index].clone());
        if tuner.is_better(&fits[index], &fits[leader]) {
            leader = index;
        }
    }
    if fits[leader].guess.is_inferred(evidence) {
        // Near weights and counts differ on so few keys that the sample may hold none of them.
        tuner =
            Tuner::new(evidence, &evidence.sightings[..evidence.sightings.len().min(CLOSE_LOOK)]);
        fits = fits.into_iter().map(|fit| tuner.fit(fit.guess.clone()).unwrap_or(fit)).collect();
        fits[leader] = tuner.refined(fits[leader].clone());
    }
    // Relatives of the best scheme deserve its weights and its count of points.
    let leader = fits[leader].guess.clone();
    let borrowing = |fit: Fit| {
        let weighted = fit.guess.with_weights(leader.weights.clone());
        let counted = leader.count().and_then(|count| weighted.with_count(count));
        tuner.better(fit, tuner.best_of(counted.into_iter().chain([weighted])))
    };
    let mut fits: Vec<Fit> = fits.into_iter().map(borrowing).collect();
    let best = fits.iter().map(|fit| fit.matches).max();
    for fit in fits.iter_mut().filter(|fit| Some(fit.matches) == best) {
        fit.guess.unsure |= tuner.has_rival(fit);
    }
    fits
}

/// The pool as it was given, respelled, reordered, and with small weights.
pub(super) fn usual(evidence: &Evidence, plain: &Guess) -> Vec<Guess> {
    let mut guesses = plain.respelled(evidence);
    if evidence.counts.contains(&0) {
        guesses.extend(
            guesses.clone().into_iter().map(|guess| Guess { unseen_are_down: true, ..guess }),
        );
    }
    let arranged = order::arranged(evidence, plain);
    guesses.extend(arranged.as_ref().and_then(|guess| fractions::weighted(evidence, guess)));
    guesses.extend(arranged);
    if matches!(plain.scheme.order, Order::WeightedPlaces) {
        guesses.extend(order::in_slot_runs(evidence, plain));
    }
    // A compatible scheme may change its whole ring once any weight is above 1.
    if plain.has_gradual_weights() && !plain.scheme.for_new_systems {
        let weights = evidence.suggested_weights(3);
        guesses.extend(guesses.clone().iter().map(|guess| guess.with_weights(weights.clone())));
    }
    guesses
}

/// Far more points, or far fewer. Two rings resemble each other only while one has less than
/// about ten times the points of the other, and tuning needs a resemblance to start from.
pub(super) fn unusual(evidence: &Evidence, plain: &Guess) -> Vec<Guess> {
    let scaled: Vec<Guess> = match plain.count() {
        Some(count) => [count / 16, count * 8]
            .into_iter()
            .filter_map(|count| plain.with_count(count.max(1)))
            .collect(),
        None if has_absolute_weights(plain.scheme) => {
            vec![plain.with_weights(evidence.suggested_weights(24))]
        }
        None => Vec::new(),
    };
    let variants = |guess: &Guess| {
        guess.respelled(evidence).into_iter().chain(order::arranged(evidence, guess))
    };
    scaled.iter().flat_map(variants).collect()
}
