//! The PECL `memcache` extension, under both of its hash strategies.

mod buckets;
mod key;

use super::common::unsigned_char::{self, UNSIGNED_CHAR};
use super::common::weighted_slots::{self, FIFTEEN_BITS};
use super::prelude::*;
use crate::key::NonEmpty;
use crate::placement::{NodeSet, Replicas};
use buckets::Buckets;
use key::PhpKey;

const HASH: Choice<Hash32> = Choice::new(
    "hash",
    &[("crc32", Hash32::Crc32), ("fnv", Hash32::Fnv1a(Char::Signed))],
    "memcache.hash_function",
);
const PREFIX: Text = Text::new("prefix", "memcache.prefix_static_key");
const ALLOW_FAILOVER: Flag = Flag::new("allow_failover", true, "memcache.allow_failover");
const ATTEMPTS: Number =
    Number::new("max_failover_attempts", 20, [1, 10_000], "memcache.max_failover_attempts");
const SESSION: Flag =
    Flag::new("session", false, "keys are session ids, stored by the session handler");

pub const CONSISTENT: Scheme = Scheme {
    options: &[
        HASH.spec(),
        PREFIX.spec(),
        ALLOW_FAILOVER.spec(),
        ATTEMPTS.spec(),
        SESSION.spec(),
        UNSIGNED_CHAR,
    ],
    repeats: true,
    conventions: Conventions {
        mends_keys: true,
        socket_mark: "unix://",
        ..Conventions::FAILS_OVER
    },
    ..Scheme::new(
        "php-memcache",
        "PHP's Memcache class (no d), with memcache.hash_strategy=consistent",
        |setup| {
            assemble(
                setup,
                Buckets::build(setup, unsigned_char::hash(setup, &HASH))?.table.clone(),
                false,
            )
        },
    )
};

pub const STANDARD: Scheme = Scheme {
    name: "php-memcache-standard",
    matches: "PHP's Memcache class (no d), with memcache.hash_strategy=standard",
    build: |setup| assemble(setup, setup.shared(|| slots(setup))?, true),
    order: Order::WeightedPlaces,
    ..CONSISTENT
};

/// The extension would draw for ever for a session copy that it cannot reach.
const MOST_SESSION_DRAWS: u32 = 1 << 16;

/// The node for every value of the 15-bit hash, of which 0 counts as 1.
fn slots(setup: &Setup) -> Result<Modulo> {
    let slots = weighted_slots::up_to(FIFTEEN_BITS, &setup.members())?;
    let mut nodes = slots.repeat(FIFTEEN_BITS.div_ceil(slots.len().max(1)));
    nodes.truncate(FIFTEEN_BITS);
    if let [zero, one, ..] = &mut nodes[..] {
        *zero = *one;
    }
    Ok(Modulo::new(nodes))
}

type PhpRoute = Route<NonEmpty<PhpKey>, Arc<Modulo>>;

fn draw(route: &PhpRoute, key: &[u8], number: u32) -> NodeIndex {
    route.table.node(route.key.0.position_of_draw(key, Some(number)))
}

fn assemble(setup: &Setup, table: Arc<Modulo>, fifteen_bits: bool) -> Built {
    let (session, attempts) = (setup.option(&SESSION), setup.option(&ATTEMPTS) as u32);
    let key = PhpKey::new(
        unsigned_char::hash(setup, &HASH),
        setup.option(&PREFIX),
        session,
        fifteen_bits,
    );
    let retry = move |route: &PhpRoute, key: &[u8], down: &Down| {
        (0..attempts).map(|number| draw(route, key, number)).find(|&node| down.is_live(node))
    };
    let failover =
        Failover::retry_if(setup.option(&ALLOW_FAILOVER) && !session && !setup.down.all(), retry);
    let replicas = if session {
        let mut met = NodeSet::new();
        let reachable = table.slots().iter().filter(|&&node| met.insert(node)).count();
        ReplicaRule::custom(move |parts, key, replicas| {
            session_copies(&parts.locator, key, reachable, replicas)
        })
    } else {
        ReplicaRule::custom(move |parts, key, replicas| {
            copies(&parts.locator, key, parts.get(key), attempts, replicas)
        })
    };
    Parts::new(setup, NonEmpty(key), table).failover(failover).replicas(replicas).finish()
}

/// `memcache.redundancy`: each further copy gets one draw, and more while attempts remain.
fn copies(
    route: &PhpRoute,
    key: &[u8],
    first: NodeIndex,
    attempts: u32,
    replicas: &mut Replicas,
) -> Walk {
    if first == UNASSIGNED {
        return Walk::Break(());
    }
    replicas.spend_place_on(first)?;
    let mut draws = 0;
    for _ in 1..replicas.wanted() {
        let node = loop {
            let node = draw(route, key, draws);
            draws += 1;
            if !replicas.contains(node) || draws >= attempts {
                break node;
            }
        };
        replicas.spend_place_on(node)?;
    }
    Walk::Continue(())
}

/// `memcache.session_redundancy`: the first distinct nodes drawn, down ones included.
fn session_copies(route: &PhpRoute, key: &[u8], reachable: usize, replicas: &mut Replicas) -> Walk {
    let mut unmet = if route.key.accepts(key) { reachable } else { 0 };
    for number in 0..MOST_SESSION_DRAWS {
        if unmet == 0 {
            break;
        }
        let node = draw(route, key, number);
        unmet -= usize::from(!replicas.contains(node));
        replicas.spend_place_on(node)?;
    }
    Walk::Continue(())
}
