//! One hypothesis, and how well it fits.

use super::evidence::{Evidence, Sighting, predict};
use crate::node::{Field, Node};
use crate::options::Options;
use crate::ring::Ring;
use crate::scheme::Scheme;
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
    /// How unlikely chance is to do as well, in bits.
    pub surprise: f64,
}

impl Guess {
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

    /// Whether the weights came from the observations, and not from the user.
    pub fn has_inferred_weights(&self, evidence: &Evidence) -> bool {
        self.weights != Self::new(evidence, self.scheme, self.options.clone()).weights
    }

    /// `None` if the scheme refuses this pool.
    pub fn fit(self, evidence: &Evidence, sightings: &[Sighting]) -> Option<Fit> {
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
            }
        });
        let ring = Ring::build(self.scheme, nodes.collect(), self.options.clone()).ok()?;
        let unseen = names
            .iter()
            .zip(&evidence.counts)
            .filter(|&(_, &count)| self.unseen_are_down && count == 0);
        let ring = ring.with_down(unseen.map(|(name, _)| name)).ok()?;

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
        Some(Fit { guess: self, ring, matches, surprise })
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
        order + weights + choices as f64
    }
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
