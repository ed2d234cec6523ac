//! A quick test that needs no order of the servers: if a rule is right, keys that it puts in one
//! group were seen on one server.

use super::evidence::{Evidence, Sighting};

/// How often a right rule's pairs agree, allowing for stale keys and rough weights.
const IF_RIGHT: f64 = 0.6;
/// The odds against the rule, in bits, at which the test gives up.
const HOPELESS: f64 = -8.0;

pub(super) struct Pairs {
    /// The bits that a pair adds if it disagrees, and if it agrees.
    bits: [f64; 2],
    /// For each group, the test that last used it, and the server of its last key.
    last: Vec<(u32, usize)>,
    test: u32,
}

impl Pairs {
    pub fn new(evidence: &Evidence, groups: usize) -> Self {
        let chance = evidence.chance().min(0.99);
        let right = chance + IF_RIGHT * (1.0 - chance);
        let bits = [((1.0 - right) / (1.0 - chance)).log2(), (right / chance).log2()];
        Self { bits, last: vec![(0, 0); groups], test: 0 }
    }

    /// The odds in bits that keys in these groups are together by more than chance.
    pub fn odds<'a>(&mut self, grouped: impl Iterator<Item = (usize, &'a Sighting<'a>)>) -> f64 {
        self.test += 1;
        let mut odds = 0.0;
        for (group, sighting) in grouped {
            let Some(&server) = sighting.servers.first() else { continue };
            let (test, earlier) = std::mem::replace(&mut self.last[group], (self.test, server));
            if test == self.test {
                odds += self.bits[usize::from(sighting.servers.contains(&earlier))];
                if odds < HOPELESS {
                    break;
                }
            }
        }
        odds
    }
}
