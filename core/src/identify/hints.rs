//! What the search knows of particular schemes. A new scheme needs no entry here, unless it has a
//! number or a text worth trying, hashes URLs, or has absolute weights.

use super::evidence::Evidence;
use crate::options::{OptionSpec, Options, Value};
use crate::scheme::Scheme;

/// Flags and choices that move no key while every node is up, and there is no prefix or seed.
const NOT_TRIED: [&str; 8] = [
    "all_backups",
    "allow_failover",
    "failover",
    "failure_mode",
    "hash_with_prefix",
    "healthy",
    "seeded",
    "strategy",
];

/// Every form of URL that some scheme makes of an address: the texts before and after it.
pub(super) const URL_FORMS: [[&str; 2]; 5] = [
    ["redis://", ""],
    ["redis://", "/0"],
    ["redis://", "/1"],
    ["http://", ""],
    ["Unspecified/", ""],
];

/// The forms in which the scheme's program may know a server that was observed by its address.
pub(super) fn url_forms(scheme: &Scheme) -> &'static [[&'static str; 2]] {
    match scheme.name {
        "django-redis" => &URL_FORMS[..3],
        "redis-rb" | "redis-rb-4" => &URL_FORMS[2..3],
        "groupcache" => &URL_FORMS[3..4],
        // So .NET prints an end point that it was given as text.
        "enyim" => &URL_FORMS[4..],
        _ => &[],
    }
}

/// The option that sets how many points the nodes have.
pub(super) fn count_option(scheme: &Scheme) -> Option<&'static str> {
    ["vnodes", "points", "min_ring_size"].into_iter().find(|name| scheme.has_option(name))
}

/// Whether a node's points grow with its weight, whatever the other nodes weigh.
pub(super) fn has_absolute_weights(scheme: &Scheme) -> bool {
    [
        "php-memcache",
        "nginx",
        "haproxy",
        "varnish",
        "uhashring",
        "jedis",
        "serialx",
        "ring",
        "xmemcached-ketama",
    ]
    .contains(&scheme.name)
}

/// The usual values of a number or a text, and every value of a flag or a choice, except those
/// that these keys and servers could not tell from another.
fn values_to_try(scheme: &Scheme, option: &OptionSpec, evidence: &Evidence) -> Vec<Value> {
    let numbers = |numbers: &[i64]| numbers.iter().copied().map(Value::Number).collect();
    let text = |text: &str| Value::Text(text.into());
    match (scheme.name, option.name) {
        (_, name) if NOT_TRIED.contains(&name) => Vec::new(),
        (_, "hash_tag" | "key_tags") if !evidence.has_braces => Vec::new(),
        (_, "hash_tag") => ["", "{}"].map(text).into(),
        (_, "unsigned_char") if evidence.is_ascii => Vec::new(),
        (_, "weight_in_label") if evidence.servers.iter().all(|node| node.alias.is_none()) => {
            Vec::new()
        }
        (_, "points_per_digest") => numbers(&[4, 3]),
        // With every weight at 1, `weighted_ch3` is `ch3`.
        ("mcrouter", "hash") if evidence.servers.iter().all(|node| node.weight == 1.0) => {
            ["ch3", "crc32"].map(text).into()
        }
        (_, "hash_stop") if evidence.sample().iter().any(|seen| seen.key.contains(&b'|')) => {
            ["", "|#|"].map(text).into()
        }
        ("haproxy", "source") if !evidence.sample().iter().any(|seen| is_ip_address(seen.key)) => {
            Vec::new()
        }
        ("librdkafka", "partitioner") => ["consistent_random", "murmur2", "fnv1a"].map(text).into(),
        ("node-hashring", "default_port") => numbers(&[0, 11211]),
        ("vedhavyas-hashring", "vnodes") => numbers(&[100]),
        _ => option.values(),
    }
}

fn is_ip_address(key: &[u8]) -> bool {
    str::from_utf8(key).is_ok_and(|text| text.parse::<std::net::IpAddr>().is_ok())
}

/// Every combination of those values.
pub(super) fn option_sets(scheme: &'static Scheme, evidence: &Evidence) -> Vec<Options> {
    let mut sets = vec![Vec::new()];
    for option in scheme.options {
        let values = values_to_try(scheme, option, evidence);
        if !values.is_empty() {
            let extended =
                |set: &Vec<_>, value: &Value| [&set[..], &[(option.name, value.clone())]].concat();
            sets = sets
                .iter()
                .flat_map(|set| values.iter().map(|value| extended(set, value)))
                .collect();
        }
    }
    sets.into_iter().filter_map(|set| scheme.resolve(set).ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::identify::Observation;

    #[test]
    fn every_scheme_accepts_all_that_is_tried() {
        let seen = Observation { key: "{é}".as_bytes(), is_integer: false, node: "a" };
        let evidence = Evidence::new(&[seen], &[], &[]).unwrap();
        for &scheme in crate::scheme::schemes() {
            let count = |option| values_to_try(scheme, option, &evidence).len().max(1);
            let combinations: usize = scheme.options.iter().map(count).product();
            assert_eq!(option_sets(scheme, &evidence).len(), combinations, "{}", scheme.name);
        }
    }
}
