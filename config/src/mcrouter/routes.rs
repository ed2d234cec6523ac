//! mcrouter's tree of routes, searched for the ways in which each pool is used.

use std::collections::{HashMap, HashSet};

use anyring_core::{Result, excerpt};
use serde_json::{Map, Value};

use crate::error::{bail, ensure};

/// The routes that hand a request, with its key as it is, to some of the routes under them.
const KEEP_KEYS: &str = "
    AllAsyncRoute AllFastestRoute AllInitialRoute AllMajorityRoute AllSyncRoute BlackholeRoute
    FailoverRoute FailoverWithExptimeRoute HashRoute HostIdRoute L1L2CacheRoute
    LatencyInjectionRoute LatestRoute LoadBalancerRoute LoggingRoute MigrateRoute MissFailoverRoute
    ModifyExptimeRoute OperationSelectorRoute OriginalClientHashRoute PoolRoute PrefixPolicyRoute
    PrefixSelectorRoute RandomRoute RateLimitRoute ShadowRoute StagingRoute WarmUpRoute";
const MAX_DEPTH: usize = 200;

/// The known route that an unknown type differs from only in letter case, spaces or punctuation.
pub fn misspelled(kind: &str) -> Option<&'static str> {
    let letters = kind.replace(|c: char| !c.is_alphanumeric(), "");
    KEEP_KEYS.split_ascii_whitespace().find(|known| known.eq_ignore_ascii_case(&letters))
}

/// One place in the tree where a pool gets requests.
pub struct Use<'a> {
    pub pool: &'a str,
    pub route: Route<'a>,
}

#[derive(Clone, Copy)]
pub enum Route<'a> {
    /// With its fields, unless it is written as `PoolRoute|name`.
    Pool(Option<&'a Map<String, Value>>),
    /// One whose children are the pool's servers, and no more.
    Hash(Option<&'a Map<String, Value>>),
    /// The type of a route that gets the pool's servers and does not hash among them alone.
    Other(&'a str),
    /// The type of a route further up that may rewrite keys.
    Under(&'a str),
}

#[derive(Default)]
pub struct Tree<'a> {
    pub uses: Vec<Use<'a>>,
    /// Both those under `pools` and those that a route holds.
    pub pools: HashMap<&'a str, &'a Value>,
    named: HashMap<&'a str, &'a Value>,
    /// The named routes that have been searched, and whether that was under a rewriting one.
    searched: HashSet<(&'a str, bool)>,
}

/// What lies above a part of the tree.
#[derive(Clone, Copy, Default)]
struct Above<'a> {
    /// How the nearest route would use a pool's servers as its children.
    parent: Option<Route<'a>>,
    rewriter: Option<&'a str>,
    depth: usize,
}

impl<'a> Tree<'a> {
    pub fn of(file: &'a Value) -> Result<Self> {
        let mut tree = Self::default();
        let entries = |section| file.get(section).and_then(Value::as_object).into_iter().flatten();
        tree.pools.extend(entries("pools").map(|(name, pool)| (name.as_str(), pool)));
        tree.named.extend(entries("named_handles").map(|(name, route)| (name.as_str(), route)));
        tree.collect_names(file);
        for route in ["route", "routes"].into_iter().filter_map(|section| file.get(section)) {
            tree.search(route, Above::default())?;
        }
        Ok(tree)
    }

    /// Any route that has a name can be referred to by it.
    fn collect_names(&mut self, value: &'a Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.collect_names(item)),
            Value::Object(fields) => {
                if let (Some(name), Some(kind)) = (value["name"].as_str(), value["type"].as_str())
                    && kind != "Pool"
                {
                    self.named.entry(name).or_insert(value);
                }
                fields.values().for_each(|field| self.collect_names(field));
            }
            _ => {}
        }
    }

    /// Looks through any value, since each type of route keeps its children in fields of its own.
    fn search(&mut self, value: &'a Value, mut above: Above<'a>) -> Result<()> {
        above.depth += 1;
        ensure!(above.depth <= MAX_DEPTH, "the routes are more than {MAX_DEPTH} deep");
        match (value, value["type"].as_str()) {
            (Value::String(text), _) => self.search_text(text, above),
            (Value::Array(items), _) => {
                if let (Some(Route::Hash(_)), 2..) = (above.parent, items.len()) {
                    above.parent = Some(Route::Other("HashRoute"));
                }
                items.iter().try_for_each(|item| self.search(item, above))
            }
            (Value::Object(_), Some("Pool")) => {
                let pool = self.pool_in(value)?;
                self.add(pool, above.parent, above);
                Ok(())
            }
            (Value::Object(fields), Some(kind)) => {
                let above = above.under(kind, Some(fields));
                if let Some(pool) = fields.get("pool") {
                    let route = if kind == "PoolRoute" {
                        Route::Pool(Some(fields))
                    } else {
                        Route::Other(kind)
                    };
                    let pool = self.pool_in(pool)?;
                    self.add(pool, Some(route), above);
                }
                let mut others = fields.iter().filter(|(name, _)| {
                    !["type", "name", "pool", "hash", "salt"].contains(&name.as_str())
                });
                others.try_for_each(|(_, field)| self.search(field, above))
            }
            (Value::Object(fields), None) => {
                fields.values().try_for_each(|field| self.search(field, above))
            }
            _ => Ok(()),
        }
    }

    /// `Type|argument`, or a route's name.
    fn search_text(&mut self, mut text: &'a str, mut above: Above<'a>) -> Result<()> {
        while let Some((kind, rest)) = text.split_once('|') {
            let route = match kind {
                "PoolRoute" => Some(Route::Pool(None)),
                "Pool" => above.parent,
                _ => {
                    (text, above) = (rest, above.under(kind, None));
                    continue;
                }
            };
            self.add(rest, route, above);
            return Ok(());
        }
        match self.named.get(text) {
            Some(route) if self.searched.insert((text, above.rewriter.is_some())) => {
                self.search(route, above)
            }
            _ => Ok(()),
        }
    }

    /// The name of a pool that is given by that, or in full.
    fn pool_in(&mut self, value: &'a Value) -> Result<&'a str> {
        if let Some(name) = value.as_str() {
            return Ok(name);
        }
        let Some(name) = value["name"].as_str() else {
            bail!("a route's pool has no name: {}", excerpt(&value.to_string()));
        };
        self.pools.entry(name).or_insert(value);
        Ok(name)
    }

    fn add(&mut self, pool: &'a str, route: Option<Route<'a>>, above: Above<'a>) {
        let route = above.rewriter.map(Route::Under).or(route).unwrap_or(Route::Other("Pool"));
        self.uses.push(Use { pool, route });
    }
}

impl<'a> Above<'a> {
    fn under(self, kind: &'a str, fields: Option<&'a Map<String, Value>>) -> Self {
        // A routing prefix is not hashed.
        let is_harmless =
            |name: &String| ["type", "name", "target", "set_routing_prefix"].contains(&&**name);
        let keeps_keys = KEEP_KEYS.split_ascii_whitespace().any(|each| each == kind)
            || (kind == "ModifyKeyRoute" && fields.is_some_and(|all| all.keys().all(is_harmless)));
        let parent = if kind == "HashRoute" { Route::Hash(fields) } else { Route::Other(kind) };
        let rewriter = self.rewriter.or((!keeps_keys).then_some(kind));
        Self { parent: Some(parent), rewriter, ..self }
    }
}
