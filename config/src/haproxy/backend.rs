//! What the lines of a HAProxy backend, and of its defaults, mean.

use std::collections::HashSet;

use anyring_core::{Error, Node, Result, Ring, Value, excerpt, find_scheme, limits};

use super::server::{Parameters, known, number};
use super::syntax::Line;
use crate::access::Access;
use crate::error::{Place, at, bail, ensure, invalid};
use crate::pool::Pool;

/// The `balance` algorithms that hash a text, up to any bracket.
const HASH_A_KEY: [&str; 5] = ["hash", "hdr", "rdp-cookie", "uri", "url_param"];
/// What sends a request to a server before the hash is consulted.
const OVERRIDES: [&[&str]; 8] = [
    &["dispatch"],
    &["option", "http_proxy"],
    &["option", "transparent"],
    &["persist"],
    &["stick", "match"],
    &["stick", "on"],
    &["transparent"],
    &["use-server"],
];

/// A line that matters, and its words.
type Setting = Option<(usize, Vec<String>)>;

#[derive(Default)]
pub struct Backend {
    balance: Setting,
    hash_type: Setting,
    balance_factor: Setting,
    cookie: Setting,
    all_backups: bool,
    default_server: Parameters,
    servers: Vec<Server>,
}

struct Server {
    line: usize,
    address: String,
    parameters: Parameters,
}

fn fault(line: usize, words: &[String], cause: &str) -> Error {
    Place::from(line).blame(invalid!("cannot honour `{}`: {cause}", excerpt(&words.join(" "))))
}

impl Backend {
    pub fn line(&mut self, line: &Line) -> Result<()> {
        let words: Vec<&str> = line.words.iter().map(String::as_str).collect();
        if OVERRIDES.iter().any(|start| words.starts_with(start)) {
            return Err(fault(line.number, &line.words, "it sends requests past the hash"));
        }
        at(line.number, || {
            ensure!(
                !self.apply(line, &words)? || !line.is_conditional,
                "`{}` is under an `.if` that only HAProxy can decide",
                words[0]
            );
            Ok(())
        })
    }

    /// Whether the line bears on placement.
    fn apply(&mut self, line: &Line, words: &[&str]) -> Result<bool> {
        let setting = || Some((line.number, line.words.clone()));
        match words {
            ["balance", ..] => self.balance = setting(),
            ["hash-type", ..] => self.hash_type = setting(),
            ["hash-balance-factor", "0"] => self.balance_factor = None,
            ["hash-balance-factor", ..] => self.balance_factor = setting(),
            ["cookie", ..] => self.cookie = setting(),
            ["option", "allbackups"] => self.all_backups = true,
            ["no" | "default", "option", "allbackups"] => self.all_backups = false,
            ["default-server", parameters @ ..] => {
                let new = self.default_server.with(parameters)?;
                ensure!(new.id.is_none(), "`default-server` takes no id");
                let old = std::mem::replace(&mut self.default_server, new.clone());
                // TLS moves no key.
                return Ok(Parameters { has_tls: new.has_tls, ..old } != new);
            }
            ["server", _, address, parameters @ ..] => {
                self.add(line.number, address, self.default_server.with(parameters)?)?;
            }
            ["server-template", _, range, address, parameters @ ..] => {
                let parameters = self.default_server.with(parameters)?;
                ensure!(
                    !parameters.has_resolvers,
                    "cannot honour `server-template` with `resolvers`: DNS decides which server has which id"
                );
                let (first, last) = known(range)?.split_once('-').unwrap_or(("1", range));
                let [first, last] = [first, last].map(|end| number("count", end, 0, u32::MAX));
                (first?..=last?)
                    .try_for_each(|_| self.add(line.number, address, parameters.clone()))?;
            }
            ["server" | "server-template", ..] => bail!("the server needs a name and an address"),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn add(&mut self, line: usize, address: &str, parameters: Parameters) -> Result<()> {
        let address = known(address)?;
        ensure!(
            !["check", "weight", "backup", "disabled", "id"].contains(&address),
            "the server needs a name before its address"
        );
        let address = ["ipv4@", "ipv6@"]
            .iter()
            .find_map(|family| address.strip_prefix(family))
            .unwrap_or(address);
        self.servers.push(Server { line, address: address.into(), parameters });
        limits::check_nodes(self.servers.len())
    }

    /// `header` is the line on which the backend starts.
    pub fn finish(self, header: usize) -> Result<Pool> {
        let mut options = self.hashing(header)?;
        let hash_key = self.servers.first().map_or("id", |server| server.parameters.hash_key);
        options
            .extend([("hash_key", hash_key.into()), ("all_backups", self.all_backups.to_string())]);

        let live = self.servers.iter().filter(|server| !server.parameters.is_disabled);
        let live: HashSet<&str> = live.map(|server| &*server.address).collect();
        let (mut nodes, mut ids) = (Vec::new(), HashSet::new());
        for Server { line, address, parameters } in &self.servers {
            // Nodes are down by name. Weight 0 does the same to one of two at the same address.
            let is_shadowed = parameters.is_disabled && live.contains(&**address);
            let weight = if is_shadowed { 0.0 } else { parameters.weight.into() };
            let node = Node {
                alias: parameters.id.map(|id| id.to_string()),
                backup: parameters.is_backup,
                ..Node::new(address, weight)
            };
            at(*line, || {
                ensure!(
                    parameters.hash_key == hash_key,
                    "cannot honour servers that differ in `hash-key`"
                );
                ensure!(
                    parameters.id.is_none_or(|id| ids.insert(id)),
                    "an earlier server has the same id"
                );
                find_scheme("haproxy")?.check_node(&node)
            })?;
            nodes.push(node);
        }
        let down =
            self.servers.iter().map(|server| &*server.address).filter(|name| !live.contains(name));
        let ring =
            at(header, || Ring::with_options(nodes, "haproxy", &options))?.with_down(down)?;
        // The file does not tell the release, and some releases mix the ids.
        let is_release =
            |name: &str, value: &Value| name == "hash_key" && value.to_string() == "id-mixed";
        let access = self
            .servers
            .iter()
            .map(|server| Ok(Access { has_tls: server.parameters.has_tls, ..Access::default() }));
        let pool =
            Pool::configuration(ring, if hash_key == "id" { is_release } else { |_, _| false });
        Ok(pool.reached_by(access.collect()))
    }

    /// The options of the `hash-type` line, if keys are placed by consistent hashing alone.
    fn hashing(&self, header: usize) -> Result<Vec<(&'static str, String)>> {
        let missing = |cause: &str| Place::from(header).blame(invalid!("{cause}"));
        let Some((balance_line, balance)) = &self.balance else {
            return Err(missing("without a `balance` line that hashes, HAProxy ignores the key"));
        };
        let algorithm = balance.get(1).and_then(|word| word.split('(').next()).unwrap_or_default();
        if !HASH_A_KEY.contains(&at(*balance_line, || known(algorithm))?) {
            let cause = match algorithm {
                "source" => "it takes the client's address as a number, and the scheme hashes text",
                _ => "it ignores the key",
            };
            return Err(fault(*balance_line, balance, cause));
        }
        if let Some((line, words)) = &self.balance_factor {
            let cause = "it moves keys with the load. Delete the line for the ring, and give the factor to a `Balancer`";
            return Err(fault(*line, words, cause));
        }
        if let Some((line, words)) = &self.cookie
            && (words.iter().any(|word| word == "dynamic")
                || self.servers.iter().any(|server| server.parameters.has_cookie))
        {
            return Err(fault(*line, words, "it sends requests past the hash"));
        }
        let Some((line, words)) = &self.hash_type else {
            return Err(missing(
                "without `hash-type consistent` HAProxy uses map-based hashing, which no scheme matches",
            ));
        };
        let options = match words[1..].iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["consistent"] => vec![],
            ["consistent", function] => vec![("hash", function.into())],
            ["consistent", function, "avalanche"] => {
                vec![("hash", function.into()), ("avalanche", "true".into())]
            }
            _ => {
                return Err(fault(
                    *line,
                    words,
                    "the scheme is `hash-type consistent [FUNCTION [avalanche]]`",
                ));
            }
        };
        at(*line, || Ring::with_options([""; 0], "haproxy", &options))?;
        Ok(options)
    }
}
