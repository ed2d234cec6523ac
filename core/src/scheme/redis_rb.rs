//! `Redis::Distributed` in Ruby's `redis` gem, whose points changed in version 5.

use super::common::label_counts::{Count, sources};
use super::common::url::Url;
use super::prelude::*;
use crate::key::{Mixed, TagRule, Tagged, find};
use crate::node::without_leading_zeros;

pub const CURRENT: Scheme = Scheme {
    weights: Weights::Equal,
    fields: &[Field::Alias],
    repeats: true,
    conventions: Conventions::TAGS_AND_URLS,
    ..Scheme::new(
        "redis-rb",
        "Ruby's Redis::Distributed, in the redis gem from version 5",
        |setup| {
            let (mix, last) = (u32::swap_bytes, u32::MAX.into());
            assemble(setup, current_id, Mixed { rule: Hash32::Md5, mix, name: "big-endian", last })
        },
    )
};

pub const FOURTH: Scheme = Scheme {
    name: "redis-rb-4",
    matches: "Ruby's Redis::Distributed, in the redis gem before version 5",
    build: |setup| assemble(setup, fourth_id, Hash32::Crc32),
    ..CURRENT
};

fn protocol(url: &Url) -> &'static str {
    if url.protocol.eq_ignore_ascii_case("rediss") { "rediss" } else { "redis" }
}

fn database_in_path<'a>(url: &Url<'a>) -> Option<&'a str> {
    url.path.get(1..).filter(|digits| !digits.is_empty() && !url.is_socket())
}

fn current_id(url: &Url) -> String {
    let Url { host, port, path, .. } = url;
    let (server, before_database) = match host.contains(':') {
        _ if url.is_socket() => (format!("unix://{path}"), "?db="),
        true => (format!("{}://[{host}]:{port}", protocol(url)), "/"),
        false => (format!("{}://{host}:{port}", protocol(url)), "/"),
    };
    match database_in_path(url).or(url.parameter("db").next()).map(without_leading_zeros) {
        None | Some("0") => server,
        Some(database) => server + before_database + database,
    }
}

fn fourth_id(url: &Url) -> String {
    let Url { host, port, path, .. } = url;
    if url.is_socket() {
        return format!("unix://{path}/0");
    }
    format!(
        "{}://{host}:{port}/{}",
        protocol(url),
        database_in_path(url).map_or("0", without_leading_zeros)
    )
}

fn assemble(setup: &Setup, id: fn(&Url) -> String, points: impl KeyRule<Position = u32>) -> Built {
    let stem = |span: &Span| {
        span.node.alias.clone().unwrap_or_else(|| id(&Url::parse(&span.node.name))) + ":"
    };
    let plan =
        CirclePlan::new(sources(&setup.members(), Count::Fixed(160)), Labels::new(stem, points));
    let circle = plan.search(Search::AtOrBelow).ties(Ties::LastOnly).build(setup)?;
    let key = Tagged { rule: Hash32::Crc32, tags: Some(AtStartOfLine) };
    Parts::new(setup, key, circle).failover(Failover::Nowhere).finish()
}

/// The pattern `/^\{(.+?)\}/`, in which `^` is the start of any line.
#[derive(Debug)]
struct AtStartOfLine;

impl TagRule for AtStartOfLine {
    #[inline]
    fn tag<'k>(&self, key: &'k [u8]) -> &'k [u8] {
        let tag_of = |line: &'k [u8]| {
            let rest = line.strip_prefix(b"{")?;
            Some(&rest[..1 + find(rest.get(1..)?, b'}')?])
        };
        find(key, b'{')
            .and_then(|_| key.split(|&byte| byte == b'\n').find_map(tag_of))
            .unwrap_or(key)
    }
}
