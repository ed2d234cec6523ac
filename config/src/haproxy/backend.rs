//! What the lines of a HAProxy backend, and of its defaults, mean.

use std::collections::HashSet;

use anyring_core::{Error, Node, Result, Ring, Value, excerpt, find_scheme, limits};

use super::Section;
use super::keywords::{OVERRIDES, is_harmless};
use super::server::{Parameters, Server, known, number};
use super::syntax::Line;
use crate::access::Access;
use crate::error::{Place, at, bail, ensure, invalid};
use crate::pool::{Assumption, Pool};

/// The `balance` algorithms that hash a key, up to any bracket.
const HASH_A_KEY: [&str; 6] = ["hash", "hdr", "rdp-cookie", "source", "uri", "url_param"];
const RELEASE: Assumption = Assumption {
    message: "assuming a HAProxy before 3.0, or from 3.3. For 3.0 to 3.2, which number servers' \
              points differently, give the option hash_key=id-mixed; hash_key=id confirms this one",
    option: Some("hash_key"),
};

/// A line that matters, and its words.
type Setting = Option<(usize, Vec<String>)>;

#[derive(Default)]
pub struct Backend {
    balance: Setting,
    hash_type: Setting,
    balance_factor: Setting,
    affinity: Setting,
    cookie: Setting,
    state_file: Setting,
    disabled: Setting,
    all_backups: bool,
    default_server: Parameters,
    servers: Vec<Server>,
}

fn fault(line: usize, words: &[String], cause: &str) -> Error {
    Place::from(line).blame(invalid!("cannot honour `{}`: {cause}", excerpt(&words.join(" "))))
}

impl Backend {
    /// The section at `index`, from those of its lines and of its defaults' that `matter`.
    pub fn read(sections: &[Section], index: usize, matter: fn(&Line) -> bool) -> Result<Self> {
        let chain: Vec<usize> =
            std::iter::successors(Some(index), |&at| sections[at].defaults).collect();
        let mut backend = Self::default();
        for Section { header, lines, .. } in chain.into_iter().rev().map(|at| &sections[at]) {
            if header.is_conditional {
                let error = invalid!("this section is under an `.if` that only HAProxy can decide");
                return Err(Place::from(header.number).blame(error));
            }
            lines.iter().filter(|line| matter(line)).try_for_each(|line| backend.line(line))?;
        }
        Ok(backend)
    }

    pub fn bears_on_states(line: &Line) -> bool {
        let keyword = &*line.words[0];
        keyword.contains("server") && keyword != "use-server"
            || matches!(keyword, "disabled" | "enabled")
    }

    fn line(&mut self, line: &Line) -> Result<()> {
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
            ["hash-preserve-affinity", "always"] => self.affinity = None,
            ["hash-preserve-affinity", ..] => self.affinity = setting(),
            ["load-server-state-from-file", "none"] => self.state_file = None,
            ["load-server-state-from-file", ..] => self.state_file = setting(),
            ["enabled"] => self.disabled = None,
            ["disabled"] => self.disabled = setting(),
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
            ["server", name, address, parameters @ ..] => {
                self.add(line.number, name, address, self.default_server.with(parameters)?)?;
            }
            ["server-template", prefix, range, address, parameters @ ..] => {
                let parameters = self.default_server.with(parameters)?;
                ensure!(
                    !parameters.has_resolvers,
                    "cannot honour `server-template` with `resolvers`: DNS decides which server has which id"
                );
                let (first, last) = known(range)?.split_once('-').unwrap_or(("1", range));
                let [first, last] = [first, last].map(|end| number("count", end, 0, u32::MAX));
                (first?..=last?).try_for_each(|count| {
                    self.add(line.number, &format!("{prefix}{count}"), address, parameters.clone())
                })?;
            }
            ["server" | "server-template", ..] => bail!("the server needs a name and an address"),
            _ if is_harmless(words) => return Ok(false),
            _ => {
                // What follows the keyword may be a password.
                let keyword =
                    words[..words.len().min(1 + usize::from(words[0] == "option"))].join(" ");
                bail!(
                    "cannot honour `{}`, which may change where keys go",
                    excerpt(known(&keyword)?)
                )
            }
        }
        Ok(true)
    }

    fn add(
        &mut self,
        line: usize,
        name: &str,
        address: &str,
        parameters: Parameters,
    ) -> Result<()> {
        let address = known(address)?;
        ensure!(
            !["check", "weight", "backup", "disabled", "id"].contains(&address),
            "the server needs a name before its address"
        );
        ensure!(
            !(address.starts_with('_') && parameters.has_resolvers),
            "cannot honour an SRV record: DNS decides the server's address and weight"
        );
        let address = ["ipv4@", "ipv6@"]
            .iter()
            .find_map(|family| address.strip_prefix(family))
            .unwrap_or(address);
        self.servers.push(Server { line, name: name.into(), address: address.into(), parameters });
        limits::check_nodes(self.servers.len())
    }

    /// The servers, if their states are as their lines say.
    pub fn into_servers(self) -> Result<Vec<Server>> {
        if let Some((line, words)) = &self.state_file {
            let cause = "that file overrules the servers' weights and states. Write those in, and delete the line";
            return Err(fault(*line, words, cause));
        }
        match &self.disabled {
            Some((line, words)) => Err(fault(*line, words, "the backend takes no requests")),
            None => Ok(self.servers),
        }
    }

    /// `header` is the line on which the backend starts.
    pub fn finish(
        self,
        header: usize,
        is_down: impl FnMut(&Server) -> Result<bool>,
    ) -> Result<Pool> {
        let mut options = self.hashing(header)?;
        options.push(("all_backups", self.all_backups.to_string()));
        let servers = self.into_servers()?;
        let hash_key = servers.first().and_then(|first| first.parameters.hash_key).unwrap_or("id");
        options.push(("hash_key", hash_key.into()));

        let are_down = servers.iter().map(is_down).collect::<Result<Vec<_>>>()?;
        let live = servers.iter().zip(&are_down).filter(|&(_, is_down)| !is_down);
        let live: HashSet<&str> = live.map(|(server, _)| &*server.address).collect();
        let (mut nodes, mut aliases) = (Vec::new(), HashSet::new());
        for (server, is_down) in servers.iter().zip(are_down) {
            let mut node = at(server.line, || node(server, hash_key, &mut aliases))?;
            // Nodes are down by name. Weight 0 does the same to one of two at the same address.
            if is_down && live.contains(&*server.address) {
                node.weight = 0.0;
            }
            nodes.push(node);
        }
        let down =
            servers.iter().map(|server| &*server.address).filter(|name| !live.contains(name));
        let ring =
            at(header, || Ring::with_options(nodes, "haproxy", &options))?.with_down(down)?;
        let is_release =
            |name: &str, value: &Value| name == "hash_key" && value.to_string() == "id-mixed";
        let pool = match hash_key {
            "id" => Pool::configuration(ring, is_release).assuming(RELEASE),
            _ => Pool::configuration(ring, |_, _| false),
        };
        let access = |server: &Server| {
            Ok(Access { has_tls: server.parameters.has_tls, ..Access::default() })
        };
        Ok(pool.reached_by(servers.iter().map(access).collect()))
    }

    /// The options of the `hash-type` line, if keys are placed by consistent hashing alone.
    fn hashing(&self, header: usize) -> Result<Vec<(&'static str, String)>> {
        let missing = |cause: &str| Place::from(header).blame(invalid!("{cause}"));
        let Some((balance_line, balance)) = &self.balance else {
            return Err(missing("without a `balance` line that hashes, HAProxy ignores the key"));
        };
        let algorithm = balance.get(1).and_then(|word| word.split('(').next()).unwrap_or_default();
        if !HASH_A_KEY.contains(&at(*balance_line, || known(algorithm))?) {
            return Err(fault(*balance_line, balance, "it ignores the key"));
        }
        if let Some((line, words)) = &self.affinity {
            let cause = "it moves keys with the load. Delete the line for the ring";
            return Err(fault(*line, words, cause));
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
        let mut options = match words[1..].iter().map(String::as_str).collect::<Vec<_>>()[..] {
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
        options.push(("source", (algorithm == "source").to_string()));
        at(*line, || Ring::with_options([""; 0], "haproxy", &options))?;
        Ok(options)
    }
}

/// `aliases` holds those of the servers before this one.
fn node(server: &Server, hash_key: &str, aliases: &mut HashSet<String>) -> Result<Node> {
    let Server { address, parameters, .. } = server;
    ensure!(
        parameters.hash_key.unwrap_or("id") == hash_key,
        "cannot honour servers that differ in `hash-key`"
    );
    let (noun, alias) = match (hash_key, &parameters.guid) {
        ("guid", Some(guid)) => ("guid", Some(known(guid)?.to_owned())),
        ("guid", None) => bail!("the server has `hash-key guid`, but no `guid`"),
        _ => ("id", parameters.id.map(|id| id.to_string())),
    };
    ensure!(
        alias.clone().is_none_or(|alias| aliases.insert(alias)),
        "an earlier server has the same {noun}"
    );
    let weight = parameters.weight.unwrap_or(1).into();
    let node = Node { alias, backup: parameters.is_backup, ..Node::new(address, weight) };
    find_scheme("haproxy")?.check_node(&node)?;
    Ok(node)
}
