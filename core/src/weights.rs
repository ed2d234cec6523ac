//! The weights that a scheme takes, and what its program makes of them.

use crate::error::{Result, invalid};
use crate::node::Node;

/// The weights that a scheme takes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Weights {
    /// The program has no way to give any, so all must be the same.
    Equal,
    /// The program takes whole weights and ignores them.
    Ignored,
    Whole {
        least: u64,
        most: u64,
    },
    /// Whole, and 0 counts as 1.
    WholeOrZero,
    /// Zero or more, and a weight below this bound counts as 1.
    RealOrBelow(f64),
    Positive,
    /// From 0 to 1, both included, and not relative to the others.
    Fraction,
}

impl Weights {
    pub const fn whole_from(least: u64) -> Self {
        Self::Whole { least, most: u32::MAX as u64 }
    }

    /// The weight as the program counts it.
    #[inline]
    pub fn effective(self, weight: f64) -> f64 {
        match self {
            Self::Equal | Self::Ignored => 1.0,
            Self::WholeOrZero => weight.max(1.0),
            Self::RealOrBelow(bound) if weight < bound => 1.0,
            _ => weight,
        }
    }

    pub fn check(self, node: &Node, scheme: &str) -> Result<()> {
        let Some(allowed) = self.objection(node.weight) else { return Ok(()) };
        let weight = format!("{:?}", node.weight);
        Err(invalid!(
            "node {:?} has the weight {}: {scheme} takes {allowed}",
            node.name,
            weight.trim_end_matches(".0")
        ))
    }

    /// What is allowed, if this weight is not.
    fn objection(self, weight: f64) -> Option<String> {
        match self {
            Self::Ignored | Self::WholeOrZero => Self::whole_from(0).objection(weight),
            Self::Whole { least, most } => (weight.fract() != 0.0
                || !(least as f64..=most as f64).contains(&weight))
            .then(|| format!("a whole number from {least} up to the limit of {most}")),
            Self::RealOrBelow(_) => {
                (!(0.0..=f64::MAX).contains(&weight)).then(|| "a finite number, 0 or more".into())
            }
            Self::Fraction => {
                (!(0.0..=1.0).contains(&weight)).then(|| "a number from 0 to 1".into())
            }
            Self::Equal | Self::Positive => {
                (!weight.is_finite() || weight <= 0.0).then(|| "a finite number above 0".into())
            }
        }
    }
}
