//! A pool of an mcrouter configuration, under the hash of the routes that use it.

mod routes;
mod syntax;

use std::collections::BTreeMap;

use anyring_cache::Protocol;
use anyring_core::{Node, Result, Ring, excerpt, limits, split_port};
use serde_json::{Map, Value};

pub use syntax::after_comments;

use crate::access::Access;
use crate::error::{bail, ensure, invalid};
use crate::pool::{Pool, choose};
use routes::{Route, Tree};

/// What mcrouter gives a server that its list of weights does not reach.
const MISSING_WEIGHT: f64 = 0.5;
const MOST_ANCESTORS: usize = 32;
/// The fields of a route, a hash or a pool that send keys elsewhere unless they are off.
const NOT_HONOURED: [&str; 5] =
    ["additional_fanout", "bucketize", "client_fanout", "shard_splits", "useBucketHashSelector"];

type Fields<'a> = BTreeMap<&'a str, &'a Value>;

pub fn recognizes(text: &str) -> bool {
    let sections = ["\"pools\"", "\"route\"", "\"routes\"", "\"macros\""];
    syntax::after_comments(text).starts_with('{')
        && sections.iter().any(|section| text.contains(section))
        && !text.contains("\"scheme\"")
}

pub fn read(text: &str, wanted: Option<&str>) -> Result<Pool> {
    let file = syntax::parse(text)?;
    let tree = Tree::of(&file)?;
    // A pool that is hashed in several ways is asked for as `pool:hash` or `pool:hash:salt`.
    let (wanted, way) = match wanted.filter(|name| !tree.pools.contains_key(name)) {
        Some(name) => name.split_once(':').map_or((wanted, None), |(pool, _)| (Some(pool), wanted)),
        None => (wanted, None),
    };
    let mut used = BTreeMap::<&str, Vec<Route>>::new();
    tree.uses.iter().for_each(|each| used.entry(each.pool).or_default().push(each.route));
    ensure!(!used.is_empty(), "no route uses a pool, so nothing says how keys are hashed");
    if let Some(idle) =
        wanted.filter(|name| tree.pools.contains_key(name) && !used.contains_key(name))
    {
        bail!(
            "no route uses the pool {:?}, so nothing says how its keys are hashed",
            excerpt(idle)
        );
    }
    let used = used.into_iter().map(|entry| (entry.0.to_owned(), entry));
    let (name, routes) = choose(used.collect(), wanted, "pool")?;
    pool(&tree, name, &routes, way)
        .map_err(|error| error.at(format!("the pool {:?}", excerpt(name))))
}

fn pool(tree: &Tree, name: &str, routes: &[Route], way: Option<&str>) -> Result<Pool> {
    let fields = inherited(tree, name)?;
    check_honoured(&fields)?;
    let Some(servers) = fields.get("servers").and_then(|servers| servers.as_array()) else {
        bail!("it has no list of `servers`");
    };
    limits::check_nodes(servers.len())?;
    let mut hashings = BTreeMap::new();
    for &route in routes {
        let hashing = Hashing::of(route, &fields)?;
        let label =
            [name, hashing.function, hashing.salt].join(":").trim_end_matches(':').to_owned();
        let weights = hashing.weights;
        let first = hashings.entry(label).or_insert(hashing).weights;
        // Many routes may share the pool's own long list.
        let is_shared = first.map(std::ptr::from_ref) == weights.map(std::ptr::from_ref);
        ensure!(is_shared || first == weights, "its routes give it different `weights`");
    }
    let hashing = choose(hashings.into_iter().collect(), way, "hashing")?;
    let (mut nodes, mut access) = (Vec::new(), Vec::new());
    for (place, entry) in servers.iter().enumerate() {
        let (address, has_tls) = server(entry, &fields)?;
        nodes.push(Node::new(address, hashing.weight(place)?));
        access.push(Ok(Access { has_tls, ..Access::speaking(Protocol::Memcached) }));
    }
    let options = [("hash", hashing.function), ("salt", hashing.salt)];
    Ok(Pool::configuration(Ring::with_options(nodes, "mcrouter", &options)?, |_, _| false)
        .reached_by(access))
}

fn by_name(fields: Option<&Map<String, Value>>) -> Fields<'_> {
    fields.into_iter().flatten().map(|(name, value)| (name.as_str(), value)).collect()
}

/// A pool's fields, with those that it lacks from the pools that it inherits from.
fn inherited<'a>(tree: &Tree<'a>, name: &'a str) -> Result<Fields<'a>> {
    let (mut fields, mut name) = (Fields::new(), name);
    for _ in 0..MOST_ANCESTORS {
        let Some(own) = tree.pools.get(name).and_then(|pool| pool.as_object()) else {
            bail!("{:?} is not defined in this file", excerpt(name));
        };
        for (field, value) in own {
            fields.entry(field).or_insert(value);
        }
        let Some(parent) = own.get("inherit") else { return Ok(fields) };
        name = text("inherit", parent)?;
    }
    bail!("its `inherit` leads round in a circle, or through more than {MOST_ANCESTORS} pools")
}

fn check_honoured(fields: &Fields) -> Result<()> {
    let is_on = |name: &&str| fields.get(name).is_some_and(|&value| *value != false && *value != 0);
    match NOT_HONOURED.into_iter().find(is_on) {
        Some(name) => bail!("cannot honour `{name}`, which places keys by another rule"),
        None => Ok(()),
    }
}

fn text<'a>(name: &str, value: &'a Value) -> Result<&'a str> {
    value.as_str().ok_or_else(|| invalid!("`{name}` is not a string"))
}

struct Hashing<'a> {
    /// As the scheme's option `hash` has it.
    function: &'static str,
    salt: &'a str,
    weights: Option<&'a Vec<Value>>,
}

impl<'a> Hashing<'a> {
    fn of(route: Route<'a>, pool: &Fields<'a>) -> Result<Self> {
        let (mut default, mut hash) = ("Ch3", Fields::new());
        match route {
            Route::Under(kind) => {
                if let Some(meant) = routes::misspelled(kind) {
                    bail!("mcrouter has no route {:?}: write {meant}", excerpt(kind));
                }
                bail!("cannot honour `{}`, which may change keys on their way to it", excerpt(kind))
            }
            Route::Other(kind) => {
                bail!(
                    "cannot honour `{}`, which does not hash keys among its servers alone",
                    excerpt(kind)
                )
            }
            Route::Hash(fields) => hash = by_name(fields),
            Route::Pool(fields) => {
                let fields = by_name(fields);
                check_honoured(&fields)?;
                if let Some(weights) = pool.get("weights") {
                    default = "WeightedCh3";
                    hash.insert("weights", weights);
                }
                match fields.get("hash") {
                    Some(Value::Object(own)) => hash.extend(by_name(Some(own))),
                    Some(function) => default = text("hash", function)?,
                    None => {}
                }
            }
        }
        check_honoured(&hash)?;
        let get = |name, default| hash.get(name).map_or(Ok(default), |value| text(name, value));
        let (function, weights) = match get("hash_func", default)? {
            "Ch3" => ("ch3", None),
            "Crc32" => ("crc32", None),
            "WeightedCh3" => match hash.get("weights").and_then(|weights| weights.as_array()) {
                None => bail!("WeightedCh3 has no list of `weights`"),
                weights => ("weighted_ch3", weights),
            },
            other => bail!(
                "cannot honour the hash {:?}, only Ch3, WeightedCh3 and Crc32",
                excerpt(other)
            ),
        };
        Ok(Self { function, salt: get("salt", "")?, weights })
    }

    fn weight(&self, place: usize) -> Result<f64> {
        let Some(weights) = self.weights else { return Ok(1.0) };
        let weight = weights.get(place).map_or(Some(MISSING_WEIGHT), Value::as_f64);
        weight.ok_or_else(|| invalid!("weight number {} is not a number", place + 1))
    }
}

/// The address in `host:port:protocol:security`, whose last parts may be left out, and whether it
/// speaks TLS.
fn server(entry: &Value, pool: &Fields) -> Result<(String, bool)> {
    let Some(written) = entry.as_str() else {
        bail!("cannot honour a route among its `servers`: {}", excerpt(&entry.to_string()));
    };
    let host_end = written.rfind(']').unwrap_or(0);
    let end = written[host_end..].match_indices(':').nth(1).map(|(at, _)| host_end + at);
    let (address, rest) = written.split_at(end.unwrap_or(written.len()));
    let address = match (split_port(address), pool.get("port_override")) {
        _ if address.starts_with("unix:") => address.into(),
        ((host, _), Some(Value::Number(port))) => format!("{host}:{port}"),
        ((host, Some(_)), _) if !host.is_empty() => address.into(),
        _ => bail!("the server {:?} is not host:port", excerpt(written)),
    };
    let in_pool = pool.get("security_mech").and_then(|mechanism| mechanism.as_str());
    let has_tls = rest.split(':').nth(2).into_iter().chain(in_pool).any(|word| word != "plain")
        || pool.get("use_ssl").is_some_and(|&flag| *flag == true);
    Ok((address, has_tls))
}
