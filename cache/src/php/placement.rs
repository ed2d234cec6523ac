//! From the options of `Memcached` or `Memcache` to the ring that places keys as that class does.

use anyring_core::{Error, Node, Result, Ring};

/// By the values of `Memcached`'s `HASH_` constants. libmemcached is built without the gap, Hsieh.
const HASHES: [Option<&str>; 11] = [
    Some("default"),
    Some("md5"),
    Some("crc"),
    Some("fnv1_64"),
    Some("fnv1a_64"),
    Some("fnv1_32"),
    Some("fnv1a_32"),
    None,
    Some("murmur"),
    Some("jenkins"),
    Some("murmur3"),
];

/// The ring of a class with these servers and settings.
///
/// `Memcached` takes the flags `consistent` and `weighted`, and `hash` as a `HASH_` constant's value.
/// `Memcache` takes `hash_strategy` and `hash_function` as in php.ini. Any other setting is an
/// option of the scheme.
pub fn ring(class: &str, nodes: &[Node], settings: &[(String, String)]) -> Result<Ring> {
    let mut options = settings.to_vec();
    let mut take = |wanted: &str| {
        let found = options.extract_if(.., |(name, _)| name == wanted).last();
        found.map(|(_, value)| value.to_ascii_lowercase())
    };
    let (scheme, hash, has_weights) = match class {
        "Memcached" => {
            let [is_consistent, is_weighted] =
                ["consistent", "weighted"].map(|name| take(name).is_some_and(|it| it == "true"));
            let scheme = match (is_consistent, is_weighted) {
                (false, _) => "libmemcached-modula",
                (true, false) => "libmemcached-consistent",
                (true, true) => "libmemcached",
            };
            let hash = hash_name(take("hash").as_deref().unwrap_or("0"))?;
            (scheme, hash.into(), is_consistent && is_weighted)
        }
        "Memcache" => {
            let scheme = match take("hash_strategy").as_deref() {
                None | Some("consistent") => "php-memcache",
                Some("standard") => "php-memcache-standard",
                Some(other) => {
                    return Err(Error::invalid(format!(
                        "memcache.hash_strategy cannot be {other:?}: it is consistent or standard"
                    )));
                }
            };
            (scheme, take("hash_function").unwrap_or("crc32".into()), true)
        }
        _ => return Err(Error::invalid(format!("{class:?} is not Memcached or Memcache"))),
    };
    options.push(("hash".into(), hash));
    let weight = |node: &Node| if has_weights { node.weight } else { 1.0 };
    let nodes = nodes.iter().map(|node| Node { weight: weight(node), ..node.clone() });
    Ring::with_options(nodes, scheme, &options)
}

fn hash_name(constant: &str) -> Result<&'static str> {
    constant.parse().ok().and_then(|at: usize| *HASHES.get(at)?).ok_or_else(|| {
        Error::invalid(format!("OPT_HASH cannot be {constant}: libmemcached has no such hash"))
    })
}
