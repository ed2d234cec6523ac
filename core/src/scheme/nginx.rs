//! nginx's `hash KEY consistent`.
//!
//! nginx falls back on round robin for the empty key and after 21 points of down nodes. We keep
//! to the ring there: the empty key hashes to 0, and the walk goes on to the first live point.

use super::prelude::*;
use crate::hash::crc::Crc32;

pub const SCHEME: Scheme = Scheme {
    repeats: true,
    ..Scheme::new(
        "nginx",
        "nginx upstreams with hash KEY consistent; Perl's Cache::Memcached::Fast",
        build,
    )
};

fn host_and_port(name: &str) -> (&str, &str) {
    if let Some((_, path)) =
        name.split_at_checked(5).filter(|(start, _)| start.eq_ignore_ascii_case("unix:"))
    {
        return (path, "");
    }
    name.rsplit_once(':')
        .filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()))
        .unwrap_or((name, ""))
}

/// Each point is the CRC of the address and the point before it.
fn points(span: &Span, points: &mut Vec<u32>) {
    let (host, port) = host_and_port(&span.node.name);
    let (address, mut point) = (Hash32::Crc32.hash([host, "\0", port].concat().as_bytes()), 0);
    for number in 0..span.numbers.end {
        point = Crc32::append_word(address, point);
        if number >= span.numbers.start {
            points.push(point);
        }
    }
}

fn build(setup: &Setup) -> Built {
    let sources = Source::each(&setup.members(), |member| 160 * member.weight as u64);
    let plan = CirclePlan::new(sources, Computed::new(points)).ties(Ties::FirstOnly);
    Parts::new(setup, Hash32::Crc32, plan.skipping_down(setup).or_any_live(setup).build(setup)?)
        .finish()
}
