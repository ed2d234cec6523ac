//! Each node's share beside what its weight deserves, and what a change does to each node.

use std::collections::HashMap;

use anyring_core::Ring;
use serde::{Serialize, Serializer};

use crate::output::{json, text};

// A sound ring of 160 points a node stays well inside these multiples of a fair share.
const OVERLOADED: f64 = 1.5;
const UNDERLOADED: f64 = 0.5;

#[derive(Serialize)]
pub struct Load<'a> {
    #[serde(serialize_with = "json::name")]
    pub name: &'a str,
    #[serde(serialize_with = "json::weight")]
    pub weight: f64,
    pub down: bool,
    pub share: f64,
    /// The node's part of the weight that is up.
    pub fair: f64,
    pub flag: Option<&'static str>,
}

impl Load<'_> {
    pub fn remark(&self) -> &'static str {
        if self.down { "down" } else { self.flag.unwrap_or_default() }
    }
}

/// One for each name. A name that is listed twice has both weights.
pub fn loads(ring: &Ring) -> Vec<Load<'_>> {
    let mut loads: Vec<Load> = Vec::new();
    let mut places = HashMap::new();
    for (index, (node, share)) in ring.nodes().iter().zip(ring.shares()).enumerate() {
        let (name, down) = (node.name.as_str(), !ring.is_live(index));
        let place = *places.entry(name).or_insert_with(|| {
            loads.push(Load { name, weight: 0.0, down, share, fair: 0.0, flag: None });
            loads.len() - 1
        });
        loads[place].weight += node.weight;
    }
    // As parts of the heaviest, no weights can add up to infinity.
    let heaviest = loads.iter().map(|load| load.weight).fold(f64::MIN_POSITIVE, f64::max);
    let live = |load: &Load| if load.down { 0.0 } else { load.weight / heaviest };
    let total = loads.iter().map(live).sum::<f64>().max(f64::MIN_POSITIVE);
    for load in loads.iter_mut().filter(|load| !load.down) {
        load.fair = live(load) / total;
        load.flag = match load.share {
            0.0 => Some("no keys"),
            share if share > OVERLOADED * load.fair => Some("overloaded"),
            share if share < UNDERLOADED * load.fair => Some("underloaded"),
            _ => None,
        };
    }
    loads
}

/// What was done to a node itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Change {
    Added,
    Removed,
    GoesDown,
    ComesUp,
    Weight(f64, f64),
}

impl Change {
    pub fn words(self) -> String {
        match self {
            Self::Added => "added".into(),
            Self::Removed => "removed".into(),
            Self::GoesDown => "goes down".into(),
            Self::ComesUp => "comes up".into(),
            Self::Weight(old, new) => {
                format!("weight {} to {}", text::weight(old), text::weight(new))
            }
        }
    }
}

impl Serialize for Change {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.words().serialize(serializer)
    }
}

#[derive(Clone, Serialize)]
pub struct Shift {
    #[serde(serialize_with = "json::name")]
    pub name: String,
    pub before: f64,
    pub after: f64,
    pub change: Option<Change>,
}

impl Shift {
    pub fn remark(&self) -> String {
        self.change.map(Change::words).unwrap_or_default()
    }
}

/// The old ring's nodes, then those that the new one adds.
pub fn shifts(old: &Ring, new: &Ring) -> Vec<Shift> {
    let (before, after) = (loads(old), loads(new));
    let by_name: HashMap<_, _> = after.iter().map(|load| (load.name, load)).collect();
    let shift =
        |name: &str, before, after, change| Shift { name: name.into(), before, after, change };
    let kept = before.iter().map(|old| {
        let Some(new) = by_name.get(old.name) else {
            return shift(old.name, old.share, 0.0, Some(Change::Removed));
        };
        let change = match (old.down, new.down) {
            (false, true) => Some(Change::GoesDown),
            (true, false) => Some(Change::ComesUp),
            _ => (old.weight != new.weight).then_some(Change::Weight(old.weight, new.weight)),
        };
        shift(old.name, old.share, new.share, change)
    });
    let added = after.iter().filter(|load| old.index_of(load.name).is_none());
    kept.chain(added.map(|new| shift(new.name, 0.0, new.share, Some(Change::Added)))).collect()
}
