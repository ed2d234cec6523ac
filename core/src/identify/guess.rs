//! One hypothesis, and how well it fits.

use super::evidence::{Evidence, Sighting, predict};
use super::hints::{count_option, option_sets, url_forms};
use crate::node::{Field, Node};
use crate::options::{Options, Value};
use crate::ring::Ring;
use crate::scheme::{Order, Scheme};
use crate::weights::Weights;

#[derive(Clone)]
pub(super) struct Guess {
    pub scheme: &'static Scheme,
    pub options: Options,
    /// Which of the evidence's spellings the names have.
    pub spelling: usize,
    /// The servers in list order.
    pub order: Vec<usize>,
    /// By server.
    pub weights: Vec<f64>,
    /// Whether the servers that hold no key are taken to be down.
    pub unseen_are_down: bool,
    /// Whether the observations left part of the guess open.
    pub unsure: bool,
}

/// A guess, built and scored.
#[derive(Clone)]
pub(super) struct Fit {
    pub guess: Guess,
    pub ring: Ring,
    pub matches: usize,
    /// How many keys it was scored on.
    tried: usize,
    /// How unlikely chance is to do as well, in bits.
    pub surprise: f64,
}

impl Fit {
    pub fn agreement(&self) -> f64 {
        self.matches as f64 / self.tried as f64
    }

    pub fn is_perfect(&self) -> bool {
        self.matches == self.tried
    }
}

impl Guess {
    /// The pool as it was given, under each scheme and set of options.
    pub fn every_plain(
        schemes: &[&'static Scheme],
        evidence: &Evidence,
    ) -> impl Iterator<Item = Self> {
        schemes.iter().flat_map(move |&scheme| {
            let sets = option_sets(scheme, evidence).into_iter();
            sets.map(move |options| Self::new(evidence, scheme, options))
        })
    }

    /// The pool as it was given, under a scheme.
    pub fn new(evidence: &Evidence, scheme: &'static Scheme, options: Options) -> Self {
        let weight = |server: &Node| {
            if matches!(scheme.weights, Weights::Equal) { 1.0 } else { server.weight }
        };
        let (order, weights) =
            ((0..evidence.servers.len()).collect(), evidence.servers.iter().map(weight).collect());
        Self { scheme, options, spelling: 0, order, weights, unseen_are_down: false, unsure: false }
    }

    pub fn with_weights(&self, weights: Vec<f64>) -> Self {
        Self { weights, ..self.clone() }
    }

    pub fn with_weight(&self, server: usize, weight: f64) -> Self {
        let mut guess = self.clone();
        guess.weights[server] = weight;
        guess
    }

    pub fn heaviest(&self) -> usize {
        self.weights.iter().copied().fold(0.0, f64::max) as usize
    }

    /// Whether a small change of weight makes a small change of placement.
    pub fn has_gradual_weights(&self) -> bool {
        !matches!(self.scheme.weights, Weights::Equal | Weights::Ignored | Weights::Fraction)
            && !matches!(self.scheme.order, Order::WeightedPlaces)
    }

    /// The value of the option that sets how many points the nodes have.
    pub fn count(&self) -> Option<i64> {
        self.count_among(self.options.iter())
    }

    /// That value, unless it is the default.
    pub fn inferred_count(&self) -> Option<i64> {
        self.count_among(self.options.changed(self.scheme.options))
    }

    fn count_among<'a>(
        &self,
        options: impl IntoIterator<Item = (&'static str, &'a Value)>,
    ) -> Option<i64> {
        let wanted = count_option(self.scheme)?;
        options.into_iter().find_map(|option| match option {
            (name, &Value::Number(count)) if name == wanted => Some(count),
            _ => None,
        })
    }

    /// `None` if the scheme has no such option, or refuses the value.
    pub fn with_count(&self, count: i64) -> Option<Self> {
        self.with_option(count_option(self.scheme)?, Value::Number(count))
    }

    pub fn with_option(&self, name: &'static str, value: Value) -> Option<Self> {
        let others = self.options.iter().filter(|&(other, _)| other != name);
        let options = others.map(|(name, value)| (name, value.clone())).chain([(name, value)]);
        Some(Self { options: self.scheme.resolve(options).ok()?, ..self.clone() })
    }

    /// The guess under each spelling of the names that its scheme could tell apart.
    pub fn respelled(&self, evidence: &Evidence) -> Vec<Self> {
        let reads_names = matches!(self.scheme.order, Order::Free | Order::Ties);
        let forms =
            evidence.url_forms.iter().enumerate().take(if reads_names { usize::MAX } else { 1 });
        let spellings = forms
            .filter(|(_, form)| form.is_none_or(|form| url_forms(self.scheme).contains(&form)));
        spellings.map(|(spelling, _)| Self { spelling, ..self.clone() }).collect()
    }

    /// Whether the weights or the count of points came from the observations.
    pub fn is_inferred(&self, evidence: &Evidence) -> bool {
        self.inferred_count().is_some() || self.has_inferred_weights(evidence)
    }

    /// Whether the weights came from the observations, and not from the user.
    pub fn has_inferred_weights(&self, evidence: &Evidence) -> bool {
        self.weights != Self::new(evidence, self.scheme, self.options.clone()).weights
    }

    /// `None` if the scheme refuses this pool.
    pub fn ring(&self, evidence: &Evidence) -> Option<Ring> {
        let names = &evidence.spellings[self.spelling];
        let nodes = self.order.iter().map(|&server| {
            let (given, reads) =
                (&evidence.servers[server], |field| self.scheme.fields.contains(&field));
            Node {
                name: names[server].clone(),
                weight: self.weights[server],
                alias: given.alias.clone().filter(|_| reads(Field::Alias)),
                zone: given.zone.clone().filter(|_| reads(Field::Zone)),
                tokens: given.tokens.clone().filter(|_| reads(Field::Tokens)),
                slots: given.slots.clone().filter(|_| reads(Field::Slots)),
                backup: given.backup && reads(Field::Backup),
            }
        });
        let ring = Ring::build(self.scheme, nodes.collect(), self.options.clone()).ok()?;
        let unseen = names
            .iter()
            .zip(&evidence.counts)
            .filter(|&(_, &count)| self.unseen_are_down && count == 0);
        ring.with_down(unseen.map(|(name, _)| name)).ok()
    }

    pub fn fit(self, evidence: &Evidence, sightings: &[Sighting]) -> Option<Fit> {
        let ring = self.ring(evidence)?;
        let (mut matches, mut by_chance) = (0, 0);
        for (index, sighting) in predict(&ring, sightings).zip(sightings) {
            if let Some(server) = index.map(|index| self.order[index]) {
                matches += usize::from(sighting.servers.contains(&server));
                by_chance += evidence.counts[server];
            }
        }
        let tried = sightings.len() as f64;
        let surprise = surprise(
            tried,
            matches as f64 / tried,
            by_chance as f64 / tried / evidence.sightings.len() as f64,
        );
        Some(Fit { guess: self, ring, matches, tried: sightings.len(), surprise })
    }

    /// How much of the guess was chosen to suit the observations, in bits.
    pub fn freedom(&self, evidence: &Evidence) -> f64 {
        let plain = Self::new(evidence, self.scheme, self.options.clone());
        let order: f64 = if self.order == plain.order {
            0.0
        } else {
            (1..=self.order.len()).map(|choices| (choices as f64).log2()).sum()
        };
        let weights: f64 = match &self.weights[..] {
            weights if weights == plain.weights => 0.0,
            [first, rest @ ..] if rest.iter().all(|weight| weight == first) => 1.0 + first.log2(),
            weights => weights.iter().map(|weight| 1.0 + weight.max(1.0).log2()).sum(),
        };
        let choices = self.options.changed(self.scheme.options).len()
            + 2 * usize::from(self.spelling > 0)
            + 2 * usize::from(self.unseen_are_down);
        order + weights + self.inferred_count().map_or(0.0, bits_of_count) + choices as f64
    }
}

/// What it takes to name a count of points. Round ones are likelier, so they take less.
fn bits_of_count(count: i64) -> f64 {
    let unit = [1000, 100, 50, 10, 5].into_iter().find(|unit| count % unit == 0).unwrap_or(1);
    if count.count_ones() == 1 { 2.0 } else { ((count / unit).max(1) as f64).log2() + 1.0 }
}

/// The Chernoff bound on `tried` guesses reaching `agreement` when each succeeds by `chance`.
pub(super) fn surprise(tried: f64, agreement: f64, chance: f64) -> f64 {
    let term = |observed: f64, expected: f64| {
        if observed > 0.0 { observed * (observed / expected).log2() } else { 0.0 }
    };
    if agreement > chance {
        tried * (term(agreement, chance) + term(1.0 - agreement, 1.0 - chance))
    } else {
        0.0
    }
}
