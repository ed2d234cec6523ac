//! The Node client memjs. A down node's keys go to the next live one, as with its `failover: true`.

use super::prelude::*;
use crate::key::{JavaHashCode, Mixed};

pub const SCHEME: Scheme = Scheme {
    weights: Weights::Equal,
    repeats: true,
    order: Order::Places,
    conventions: Conventions::ADDRESSES,
    ..Scheme::new("memjs", "the Node client memjs", build)
};

fn build(setup: &Setup) -> Built {
    let mut next_live = setup.live().first().map_or(UNASSIGNED, |member| member.index);
    let mut slots = vec![UNASSIGNED; setup.len()];
    for (slot, member) in slots.iter_mut().zip(setup.members()).rev() {
        if !member.down {
            next_live = member.index;
        }
        *slot = next_live;
    }
    let mix = |hash: u32| hash.cast_signed().unsigned_abs();
    let key = Mixed { rule: JavaHashCode, mix, name: "absolute value", last: 1 << 31 };
    Parts::new(setup, key, Modulo::new(slots)).finish()
}
