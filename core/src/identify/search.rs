//! The search: try every scheme, option and spelling once, then tune the weights of those that
//! beat chance. Wrong weights still leave most keys in place, so they can be climbed out of.

use std::cell::Cell;

use super::evidence::Evidence;
use super::guess::{Fit, Guess};
use super::option_sets::option_sets;
use super::order;
use crate::scheme::{Order, Scheme, schemes};
use crate::weights::Weights;

/// The surprise, in bits, from which a guess is worth tuning.
const PROMISING: f64 = 12.0;
/// The work that tuning may do, in ring points built: under a second's worth.
const BUDGET: f64 = 5e7;
/// The heaviest weight that is tried against a lightest of 1.
const HEAVIEST: usize = 6;

struct Search<'a> {
    evidence: &'a Evidence<'a>,
    spent: Cell<f64>,
}

/// The best fit of each scheme and set of options that does better than chance.
pub(super) fn run(evidence: &Evidence) -> Vec<Fit> {
    if evidence.sightings.is_empty() {
        return Vec::new();
    }
    let search = Search { evidence, spent: Cell::new(0.0) };
    let plain = schemes().iter().flat_map(|&scheme| {
        option_sets(scheme).map(move |options| Guess::new(evidence, scheme, options))
    });
    let mut fits: Vec<Fit> = plain
        .filter_map(|guess| search.first_look(&guess))
        .filter(|fit| fit.surprise >= PROMISING)
        .collect();
    let mut by_promise: Vec<usize> = (0..fits.len()).collect();
    by_promise.sort_by_key(|&index| std::cmp::Reverse(fits[index].matches));

    search.spent.set(0.0);
    let Some(mut leader) = by_promise.first().map(|&index| fits[index].clone()) else {
        return fits;
    };
    for &index in &by_promise {
        if has_weights(fits[index].guess.scheme) && leader.matches < evidence.sample().len() {
            fits[index] = search.tuned(fits[index].clone());
            leader = search.better(leader, Some(fits[index].clone()));
        }
    }
    // Relatives of the best scheme deserve its weights.
    let with_leaders_weights = |fit: Fit| {
        let guess = fit.guess.with_weights(leader.guess.weights.clone());
        search.better(fit, search.fit(guess))
    };
    let mut fits: Vec<Fit> = fits.into_iter().map(with_leaders_weights).collect();
    let best = fits.iter().map(|fit| fit.matches).max();
    for fit in fits.iter_mut().filter(|fit| Some(fit.matches) == best) {
        fit.guess.unsure |= search.has_rival_weights(fit);
    }
    fits
}

/// Whether a small change of weight makes a small change of placement.
fn has_weights(scheme: &Scheme) -> bool {
    !matches!(scheme.weights, Weights::Equal | Weights::Ignored)
        && !matches!(scheme.order, Order::WeightedPlaces)
}

/// The guess with one server's weight raised or lowered by one.
fn nudged(guess: &Guess, server: usize) -> impl Iterator<Item = Guess> + use<> {
    let guesses = [1.0, -1.0].map(|step| {
        let mut guess = guess.clone();
        guess.weights[server] += step;
        guess
    });
    guesses.into_iter().filter(move |guess| guess.weights[server] >= 1.0)
}

/// The guess with its weights' common factor taken out, which many schemes do not notice.
fn in_lowest_terms(guess: &Guess) -> Option<Guess> {
    let factor = guess.weights.iter().map(|&weight| weight as u64).fold(0, crate::math::gcd);
    let reduced = guess.weights.iter().map(|weight| weight / factor as f64);
    (factor > 1).then(|| guess.with_weights(reduced.collect()))
}

impl Search<'_> {
    fn fit(&self, guess: Guess) -> Option<Fit> {
        let fit = guess.fit(self.evidence, self.evidence.sample())?;
        let points =
            160.0 * fit.guess.weights.iter().sum::<f64>() + fit.ring.heap_bytes() as f64 / 4.0;
        let lookups =
            self.evidence.sample().len() * (4 + fit.ring.placement().distribution().cost());
        self.spent.set(self.spent.get() + points + lookups as f64);
        Some(fit)
    }

    fn has_budget(&self) -> bool {
        self.spent.get() < BUDGET
    }

    /// The one with more matches, or with as many and less chosen to suit them.
    fn better(&self, held: Fit, other: Option<Fit>) -> Fit {
        let merit = |fit: &Fit| (fit.matches, -fit.guess.freedom(self.evidence));
        other.filter(|other| merit(other) > merit(&held)).unwrap_or(held)
    }

    fn best_of(&self, guesses: impl IntoIterator<Item = Guess>) -> Option<Fit> {
        guesses
            .into_iter()
            .filter_map(|guess| self.fit(guess))
            .reduce(|held, other| self.better(held, Some(other)))
    }

    /// Whole weights in proportion to the keys seen, with this one for the fullest server.
    fn suggested(&self, heaviest: usize) -> Vec<f64> {
        let counts = &self.evidence.counts;
        let fullest = counts.iter().copied().max().unwrap_or(1) as f64;
        counts.iter().map(|&count| ((count * heaviest) as f64 / fullest).round().max(1.0)).collect()
    }

    fn first_look(&self, plain: &Guess) -> Option<Fit> {
        let (evidence, servers) = (self.evidence, plain.order.len());
        let reads_names = matches!(plain.scheme.order, Order::Free | Order::Ties);
        let spellings = if reads_names { evidence.spellings.len() } else { 1 };
        let mut guesses: Vec<Guess> =
            (0..spellings).map(|spelling| Guess { spelling, ..plain.clone() }).collect();
        if evidence.counts.contains(&0) {
            guesses.extend(
                guesses.clone().into_iter().map(|guess| Guess { unseen_are_down: true, ..guess }),
            );
        }
        guesses.extend(order::arranged(evidence, plain));
        if matches!(plain.scheme.order, Order::WeightedPlaces) {
            let slots =
                servers + 1..=(HEAVIEST * servers).min(512).min(evidence.sample().len() / 2);
            guesses.extend(slots.filter_map(|slots| order::from_slot_runs(evidence, plain, slots)));
        }
        // A compatible scheme may change its whole ring once any weight is above 1.
        if has_weights(plain.scheme) && !plain.scheme.for_new_systems {
            guesses
                .extend(guesses.clone().iter().map(|guess| guess.with_weights(self.suggested(3))));
        }
        self.best_of(guesses)
    }

    fn tuned(&self, start: Fit) -> Fit {
        let servers = start.guess.order.len();
        let uniform = [1.0, 2.0, 3.0, 4.0, 5.0, 10.0, 100.0].map(|weight| vec![weight; servers]);
        let starts =
            uniform.into_iter().chain((2..=HEAVIEST).map(|heaviest| self.suggested(heaviest)));
        let starts = starts
            .take_while(|_| self.has_budget())
            .map(|weights| start.guess.with_weights(weights));
        let mut starts: Vec<Fit> = starts
            .filter_map(|guess| {
                self.best_of(order::arranged(self.evidence, &guess).into_iter().chain([guess]))
            })
            .collect();
        starts.sort_by_key(|fit| std::cmp::Reverse(fit.matches));
        let mut best = starts.iter().fold(start, |best, fit| self.better(best, Some(fit.clone())));
        for fit in starts
            .into_iter()
            .filter(|fit| fit.guess.weights.iter().all(|&weight| weight <= HEAVIEST as f64))
        {
            if best.matches == self.evidence.sample().len() {
                break;
            }
            best = self.better(best, Some(self.climbed(fit)));
        }
        let reduced = in_lowest_terms(&best.guess).and_then(|guess| self.fit(guess));
        self.better(best, reduced)
    }

    fn climbed(&self, mut fit: Fit) -> Fit {
        loop {
            let before = fit.matches;
            for server in (0..fit.guess.order.len()).take_while(|_| self.has_budget()) {
                let neighbour = self.best_of(nudged(&fit.guess, server));
                fit = self.better(fit, neighbour);
            }
            if self.has_budget() {
                let rearranged = self.best_of(order::arranged(self.evidence, &fit.guess));
                fit = self.better(fit, rearranged);
            }
            if fit.matches == before {
                return fit;
            }
        }
    }

    /// Whether other weights fit as well and place keys differently. Weights that the user gave
    /// and equal ones need no such proof.
    fn has_rival_weights(&self, fit: &Fit) -> bool {
        let guess = &fit.guess;
        if !has_weights(guess.scheme) || !guess.has_inferred_weights(self.evidence) {
            return false;
        }
        self.spent.set(BUDGET * 0.9);
        let neighbours = (0..guess.order.len())
            .take_while(|_| self.has_budget())
            .flat_map(|server| nudged(guess, server));
        let mut rivals = neighbours.filter_map(|guess| self.fit(guess));
        rivals.any(|rival| {
            rival.matches >= fit.matches && super::verdict::disagreement(&rival, fit) > 0.0
        })
    }
}
