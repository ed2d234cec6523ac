//! The npm package `hashring`. Down means `remove()`.

use super::parts::md5_ring::{self, Count};
use super::prelude::*;

pub const SCHEME: Scheme = Scheme {
    options: &[
        OptionSpec::number(
            "vnodes",
            40,
            [0, 1 << 26],
            "'vnode count': digests for a node of average weight",
        ),
        OptionSpec::number(
            "points_per_digest",
            4,
            [i32::MIN as i64, 4],
            "what hashring calls replicas; below 1 counts as 1",
        ),
        OptionSpec::text(
            "compatibility",
            "hash_ring forces 3 points a digest, and any other text 4",
        ),
        OptionSpec::number(
            "default_port",
            0,
            [0, 65_535],
            "'default port': a port left out of the hash; 0 for none",
        ),
    ],
    searched: &[("default_port", &["0", "11211"]), ("points_per_digest", &["4", "3"])],
    // Only 0 counts as 1.
    weights: Weights::RealOrBelow(f64::from_bits(1)),
    ..Scheme::new(
        "node-hashring",
        "the npm package hashring; npm memcached, with default_port 11211",
        build,
    )
};

fn build(pool: &Pool) -> Built {
    let options = pool.options;
    let default_port = options.number("default_port");
    let stem = |member: &Member| {
        let mut pieces = member.name.split(':');
        match (pieces.next(), pieces.next().and_then(|port| port.parse::<i64>().ok())) {
            (Some(host), Some(port)) if default_port != 0 && default_port == port => {
                format!("{host}-")
            }
            _ => md5_ring::name_and_hyphen(member),
        }
    };
    let words = match options.text("compatibility") {
        "" => options.number("points_per_digest").max(1) as usize,
        "hash_ring" => 3,
        _ => 4,
    };
    let labels = md5_ring::labels(
        &pool.live(),
        Count::Double { average: options.number("vnodes") as u32 },
        stem,
    );
    Ok(md5_ring::route(md5_ring::points(&labels, words)?.at_or_above()))
}
