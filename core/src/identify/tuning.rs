//! Tuning a guess's weights and its count of points. Wrong ones still leave many keys in place,
//! and nearer ones leave more, so the truth can be climbed to.

use std::cell::Cell;
use std::cmp::Reverse;

use super::evidence::{Evidence, Sighting};
use super::guess::{Fit, Guess};
use super::hints::has_absolute_weights;
use super::order;
use super::verdict::disagreement;
use crate::math::gcd;

/// The work that tuning may do, in ring points built: under a second's worth.
const BUDGET: f64 = 5e7;
/// About how much likelier a match is than a miss, under the right guess.
const BITS_PER_MATCH: f64 = 4.0;
/// Up to this, each value of the heaviest weight is a start of its own.
const SMALL_WEIGHTS: usize = 6;
/// The heaviest weights from which larger absolute ones are sought.
const LARGE_WEIGHTS: [usize; 6] = [10, 16, 25, 50, 100, 256];
/// The heaviest weight from which larger relative ones are sought.
const FINE_SCALE: usize = 100;

pub(super) struct Tuner<'a> {
    evidence: &'a Evidence<'a>,
    sightings: &'a [Sighting<'a>],
    spent: Cell<f64>,
}

impl<'a> Tuner<'a> {
    pub fn new(evidence: &'a Evidence<'a>, sightings: &'a [Sighting<'a>]) -> Self {
        Self { evidence, sightings, spent: Cell::new(0.0) }
    }

    pub fn fit(&self, guess: Guess) -> Option<Fit> {
        let fit = guess.fit(self.evidence, self.sightings)?;
        // Some schemes make many more points than their table keeps.
        let made = if has_absolute_weights(fit.guess.scheme) {
            fit.guess.weights.iter().sum()
        } else {
            0.0
        };
        let points = f64::max(40.0 * made, fit.ring.heap_bytes() as f64 / 4.0);
        let lookups = self.sightings.len() * (4 + fit.ring.placement().distribution().cost());
        self.spent.set(self.spent.get() + points + lookups as f64);
        Some(fit)
    }

    fn has_budget(&self) -> bool {
        self.spent.get() < BUDGET
    }

    /// Whether it has more matches, or as many with less chosen to suit them.
    pub fn is_better(&self, fit: &Fit, held: &Fit) -> bool {
        let freedom = |fit: &Fit| fit.guess.freedom(self.evidence);
        fit.matches > held.matches || fit.matches == held.matches && freedom(fit) < freedom(held)
    }

    pub fn better(&self, held: Fit, other: Option<Fit>) -> Fit {
        other.filter(|other| self.is_better(other, &held)).unwrap_or(held)
    }

    /// As [`Self::better`], but a finer guess must gain enough to pay for what it chose. Otherwise
    /// it may only suit a stale key by luck.
    fn if_worthwhile(&self, held: Fit, finer: Option<Fit>) -> Fit {
        let merit =
            |fit: &Fit| BITS_PER_MATCH * fit.matches as f64 - fit.guess.freedom(self.evidence);
        let finer = finer.filter(|finer| finer.is_perfect() || merit(finer) > merit(&held));
        self.better(held, finer)
    }

    pub fn best_of(&self, guesses: impl IntoIterator<Item = Guess>) -> Option<Fit> {
        guesses
            .into_iter()
            .filter_map(|guess| self.fit(guess))
            .reduce(|held, other| self.better(held, Some(other)))
    }

    /// The best of this fit and as many of the guesses as the budget allows.
    fn best_with(&self, held: Fit, guesses: impl IntoIterator<Item = Guess>) -> Fit {
        self.better(held, self.best_of(guesses.into_iter().take_while(|_| self.has_budget())))
    }

    pub fn tuned(&self, start: Fit) -> Fit {
        // Under a wrong count, other weights or absent servers can seem better than the true pool.
        let given = Guess::new(self.evidence, start.guess.scheme, start.guess.options.clone());
        let given = Guess { spelling: start.guess.spelling, ..given };
        let is_other = given.weights != start.guess.weights || start.guess.unseen_are_down;
        let given = (is_other && given.count().is_some()).then(|| self.fit(given)).flatten();
        match given.map(|fit| self.counted(fit)) {
            Some(given) if given.is_perfect() => given,
            Some(given) => self.if_worthwhile(given, Some(self.tuned_from(start))),
            None => self.tuned_from(start),
        }
    }

    fn tuned_from(&self, start: Fit) -> Fit {
        let counted = self.if_worthwhile(start.clone(), Some(self.counted(start.clone())));
        if counted.is_perfect() || !start.guess.has_gradual_weights() {
            return counted;
        }
        let mut best = self.better(counted.clone(), Some(self.with_small_weights(start.clone())));
        // A wrong count hides the weights, and wrong weights mislead about the count.
        if !best.is_perfect() && counted.guess.count() != start.guess.count() {
            best = self.better(best, Some(self.refined(self.with_small_weights(counted))));
        }
        if !best.is_perfect() {
            best = self.if_worthwhile(best, self.with_large_weights(&start.guess));
        }
        self.simplified(best)
    }

    /// Climbs from a fit that is near the truth already.
    pub fn refined(&self, mut fit: Fit) -> Fit {
        while !fit.is_perfect() {
            let before = fit.matches;
            fit = self.if_worthwhile(fit.clone(), Some(self.climbed(self.counted(fit))));
            if fit.matches == before {
                break;
            }
        }
        self.simplified(fit)
    }

    /// With these weights, in the list's order or the one that they suggest.
    fn starting_from(&self, guess: &Guess, weights: Vec<f64>) -> Option<Fit> {
        let guess = self.has_budget().then(|| guess.with_weights(weights))?;
        self.best_of(order::arranged(self.evidence, &guess).into_iter().chain([guess]))
    }

    fn with_small_weights(&self, start: Fit) -> Fit {
        let servers = start.guess.order.len();
        let uniform = [1.0, 2.0, 3.0, 4.0, 5.0, 10.0, 100.0].map(|weight| vec![weight; servers]);
        let suggested =
            (2..=SMALL_WEIGHTS).map(|heaviest| self.evidence.suggested_weights(heaviest));
        let mut starts: Vec<Fit> = (uniform.into_iter().chain(suggested))
            .filter_map(|weights| self.starting_from(&start.guess, weights))
            .collect();
        starts.sort_by_key(|fit| Reverse(fit.matches));
        let mut best = starts.iter().fold(start, |best, fit| self.better(best, Some(fit.clone())));
        for fit in starts.into_iter().filter(|fit| fit.guess.heaviest() <= SMALL_WEIGHTS) {
            if best.is_perfect() {
                break;
            }
            best = self.better(best, Some(self.climbed(fit)));
        }
        best
    }

    fn with_large_weights(&self, guess: &Guess) -> Option<Fit> {
        let start = |heaviest| self.starting_from(guess, self.evidence.suggested_weights(heaviest));
        if !has_absolute_weights(guess.scheme) {
            return Some(self.climbed(self.simplified(self.climbed(start(FINE_SCALE)?))));
        }
        let mut best = start(LARGE_WEIGHTS[0])?;
        // Past the true scale, each start is dearer and fits worse.
        for fit in LARGE_WEIGHTS[1..].iter().map_while(|&heaviest| start(heaviest)) {
            if fit.matches < best.matches {
                break;
            }
            best = fit;
        }
        Some(self.climbed(best))
    }

    /// Moves one number, which `read` gives and `write` sets, by steps that halve when they fail.
    fn slid(
        &self,
        mut fit: Fit,
        read: impl Fn(&Guess) -> i64,
        write: impl Fn(&Guess, i64) -> Option<Guess>,
    ) -> Fit {
        let mut step = (read(&fit.guess) / 4).max(1);
        while step > 0 && !fit.is_perfect() {
            let (value, before) = (read(&fit.guess), fit.matches);
            let nearby = [value + step, value - step].into_iter().filter(|&value| value >= 1);
            let guesses: Vec<_> = nearby.filter_map(|value| write(&fit.guess, value)).collect();
            fit = self.best_with(fit, guesses);
            step = if fit.matches > before {
                step.max((read(&fit.guess) - value).abs())
            } else {
                step / 2
            };
        }
        fit
    }

    fn counted(&self, fit: Fit) -> Fit {
        let Some(count) = fit.guess.count().filter(|_| !fit.is_perfect()) else { return fit };
        let far = [count / 16, count / 4, count / 2, count * 2, count * 4]
            .map(|count| fit.guess.with_count(count.max(1)));
        let fit = self.best_with(fit, far.into_iter().flatten());
        let fit = self.slid(fit, |guess| guess.count().unwrap_or(1), Guess::with_count);
        // Of the counts that fit equally well, people choose a round one.
        let count = fit.guess.count().unwrap_or(1);
        let power_of_two = 1 << (count as f64).log2().round() as u32;
        let round = [5, 10, 50, 100, 1000].map(|unit| (count + unit / 2) / unit * unit);
        let round =
            round.into_iter().chain([power_of_two]).filter(|&round| round > 0 && round != count);
        let guesses: Vec<_> = round.filter_map(|count| fit.guess.with_count(count)).collect();
        self.best_with(fit, guesses)
    }

    fn climbed(&self, mut fit: Fit) -> Fit {
        while fit.guess.has_gradual_weights() && !fit.is_perfect() {
            let before = fit.matches;
            for server in (0..fit.guess.order.len()).take_while(|_| self.has_budget()) {
                let read = |guess: &Guess| guess.weights[server].min(u32::MAX.into()) as i64;
                fit = self.slid(fit, read, |guess, weight| {
                    Some(guess.with_weight(server, weight as f64))
                });
            }
            let rearranged = self.has_budget().then(|| order::arranged(self.evidence, &fit.guess));
            fit = self.best_with(fit, rearranged.flatten());
            if fit.matches == before {
                break;
            }
        }
        fit
    }

    /// Where only the weights' ratios count, the smallest whole numbers that do as well.
    fn simplified(&self, fit: Fit) -> Fit {
        if has_absolute_weights(fit.guess.scheme) || !fit.guess.has_inferred_weights(self.evidence)
        {
            return fit;
        }
        let (guess, heaviest) = (fit.guess.clone(), fit.guess.heaviest());
        let scaled = (1..heaviest.min(FINE_SCALE + 1)).map(|lower| {
            let scale = |weight: &f64| (weight * lower as f64 / heaviest as f64).round().max(1.0);
            guess.with_weights(guess.weights.iter().map(scale).collect())
        });
        // The weights' common factor comes out even when the budget is spent.
        let factor = guess.weights.iter().map(|&weight| weight as u64).fold(0, gcd) as f64;
        let lowest =
            guess.with_weights(guess.weights.iter().map(|weight| weight / factor).collect());
        self.best_with(self.better(fit, self.fit(lowest)), scaled)
    }

    /// Whether other weights or another count fit as well and place keys differently. What the user
    /// gave and what is the default need no such proof.
    pub fn has_rival(&self, fit: &Fit) -> bool {
        let guess = &fit.guess;
        self.spent.set(BUDGET * 0.9);
        let has_free_weights =
            guess.has_gradual_weights() && guess.has_inferred_weights(self.evidence);
        let servers = (0..guess.order.len()).filter(|_| has_free_weights);
        let reweighted = servers.flat_map(|server| {
            let weights = [1.0, -1.0].map(|step| guess.weights[server] + step);
            weights
                .into_iter()
                .filter(|&weight| weight >= 1.0)
                .map(move |weight| guess.with_weight(server, weight))
        });
        let recounted = (guess.inferred_count().into_iter())
            .flat_map(|count| [count + 1, count - 1])
            .filter_map(|count| guess.with_count(count));
        let neighbours = recounted.chain(reweighted).take_while(|_| self.has_budget());
        let mut rivals = neighbours.filter_map(|guess| self.fit(guess));
        rivals.any(|rival| rival.matches >= fit.matches && disagreement(&rival, fit) > 0.0)
    }
}
