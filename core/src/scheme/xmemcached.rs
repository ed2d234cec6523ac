//! The Java client xmemcached: its default locator, and `KetamaMemcachedSessionLocator`.

use super::common::weighted_slots;
use super::prelude::*;
use crate::key::JavaHashCode;

const FAILURE_MODE: Flag =
    Flag::new("failure_mode", false, "setFailureMode: a down node's keys fail, and none moves");

pub const ARRAY: Scheme = Scheme {
    options: &[FAILURE_MODE.spec()],
    order: Order::WeightedPlaces,
    conventions: Conventions::FAILS_OVER,
    ..Scheme::new("xmemcached", "xmemcached for Java, with its default locator", array)
};

pub const KETAMA: Scheme = Scheme {
    name: "xmemcached-ketama",
    matches: "xmemcached for Java, with KetamaMemcachedSessionLocator",
    build: ketama,
    fields: &[Field::Alias],
    order: Order::Ties,
    ..ARRAY
};

/// The members that the locator is given.
fn sessions<'a>(setup: &Setup<'a>) -> Vec<Member<'a>> {
    if setup.option(&FAILURE_MODE) { setup.members() } else { setup.live() }
}

fn array(setup: &Setup) -> Built {
    let table = Modulo::new(weighted_slots::all(&sessions(setup))?);
    Parts::new(setup, JavaHashCode, table).failover(Failover::Nowhere).finish()
}

/// The socket's address as Java prints it.
fn stem(node: &Node) -> String {
    node.alias.clone().unwrap_or_else(|| ["/", &node.name].concat())
}

fn ketama(setup: &Setup) -> Built {
    let mut sessions = sessions(setup);
    sessions.sort_by_cached_key(|member| stem(member));
    let sources = Source::each(&sessions, |member| 40 * member.weight as u64);
    let plan = CirclePlan::new(sources, Labels::new(|span| stem(span.node) + "-", Md5Words(4)));
    let circle = plan.ties(Ties::ByRemainder).build(setup)?;
    Parts::new(setup, Hash32::Md5, circle).failover(Failover::Nowhere).finish()
}
