//! The npm package `hashring`. Down means `remove()`.

use super::common::label_counts::{Count, name_and_hyphen, sources};
use super::prelude::*;
use crate::setup::total_weight;

const DIGESTS: Number =
    Number::new("vnodes", 40, [0, 1 << 26], "'vnode count': digests for a node of average weight");
const WORDS: Number = Number::new(
    "points_per_digest",
    4,
    [i32::MIN as i64, 4],
    "what hashring calls replicas; below 1 counts as 1",
);
const COMPATIBILITY: Text =
    Text::new("compatibility", "hash_ring forces 3 points a digest, and any other text 4");
const DEFAULT_PORT: Number = Number::new(
    "default_port",
    0,
    [0, 65_535],
    "'default port': a port left out of the hash; 0 for none",
);

pub const SCHEME: Scheme = Scheme {
    options: &[DIGESTS.spec(), WORDS.spec(), COMPATIBILITY.spec(), DEFAULT_PORT.spec()],
    repeats: true,
    // Only 0 counts as 1.
    weights: Weights::RealOrBelow(f64::from_bits(1)),
    ..Scheme::new(
        "node-hashring",
        "the npm package hashring; npm memcached, with default_port 11211",
        build,
    )
};

fn build(setup: &Setup) -> Built {
    // An array of names keeps repeats. Weights can only be given in an object, which does not.
    let is_array = setup.list.nodes.iter().all(|node| node.weight == 1.0);
    let live = if is_array { setup.live() } else { setup.live_in_a_dictionary() };
    ensure!(
        total_weight(&live).is_finite(),
        "the weights add up to more than {:e}, and hashring would place no key: scale them down",
        f64::MAX
    );
    let default_port = setup.option(&DEFAULT_PORT);
    let stem = |span: &Span| {
        let mut pieces = span.node.name.split(':');
        match (pieces.next(), pieces.next().and_then(|port| port.parse::<i64>().ok())) {
            (Some(host), Some(port)) if default_port != 0 && default_port == port => {
                format!("{host}-")
            }
            _ => name_and_hyphen(span),
        }
    };
    let words = match setup.option(&COMPATIBILITY) {
        "" => setup.option(&WORDS).max(1) as usize,
        "hash_ring" => 3,
        _ => 4,
    };
    let sources = sources(&live, Count::Double { average: setup.option(&DIGESTS) as u32 });
    let circle = CirclePlan::new(sources, Labels::new(stem, Md5Words(words))).build(setup)?;
    Parts::new(setup, Hash32::Md5, circle).finish()
}
