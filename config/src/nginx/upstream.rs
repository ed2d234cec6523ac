//! What the directives of an `upstream` block mean.

use std::collections::HashMap;

use anyring_core::{Node, Result, Ring, excerpt, limits};

use super::consistent_hash;
use crate::error::{Place, bail, ensure, invalid};
use crate::pool::Pool;
use crate::text::is_digits;

/// Each with its most arguments: with more, a missing semicolon has swallowed the next line.
/// Those that start with `check` are the health checks of Tengine and its module for nginx.
const NO_PART_IN_PLACEMENT: [(&str, usize); 13] = [
    ("check", 7),
    ("check_http_expect_alive", 4),
    ("check_http_send", 1),
    ("check_keepalive_requests", 1),
    ("keepalive", 2),
    ("keepalive_requests", 1),
    ("keepalive_time", 1),
    ("keepalive_timeout", 1),
    ("ntlm", 0),
    ("queue", 2),
    ("resolver", usize::MAX),
    ("resolver_timeout", 1),
    ("zone", 2),
];
const HEALTH_PARAMETERS: [&str; 3] = ["fail_timeout=", "max_conns=", "max_fails="];
/// What names a server to `sticky`, in nginx and in Angie.
const STICKY_PARAMETERS: [&str; 2] = ["route=", "sid="];

#[derive(Default)]
pub struct Upstream {
    servers: Vec<Server>,
    /// The last one given, which replaces the others.
    method: Option<Method>,
}

pub struct Server {
    pub place: Place,
    pub node: Node,
    is_down: bool,
}

struct Method {
    place: Place,
    written: String,
    rule: Rule,
    /// The starts of the parameters that nginx refuses on the servers below it.
    refuses: &'static [&'static str],
}

enum Rule {
    Scheme(&'static str),
    /// The third-party module's `consistent_hash`.
    Module,
    IgnoresKeys,
}

impl Upstream {
    pub fn directive(&mut self, place: &Place, words: &[&str]) -> Result<()> {
        let written = excerpt(&words.join(" "));
        let (rule, refuses): (_, &[_]) = match words {
            ["server", name, parameters @ ..] => return self.server(place, name, parameters),
            ["server"] => bail!("the server has no address"),
            ["hash", _, "consistent"] => (Rule::Scheme("nginx"), &["backup"]),
            ["hash", _] => (Rule::Scheme("nginx-modula"), &["backup"]),
            ["ip_hash"] => (Rule::Scheme("nginx-ip-hash"), &["backup"]),
            ["consistent_hash", _] => (Rule::Module, &consistent_hash::REFUSED_PARAMETERS),
            ["random"] | ["random", "two"] | ["random", "two", _] => {
                (Rule::IgnoresKeys, &["backup"])
            }
            ["least_conn"] | ["least_time", _] | ["least_time", _, "inflight"] => {
                (Rule::IgnoresKeys, &[])
            }
            [name, arguments @ ..] => {
                let harmless = NO_PART_IN_PLACEMENT.iter().find(|(each, _)| each == name);
                ensure!(
                    !arguments.contains(&"server") || *name == "zone" && arguments[0] == "server",
                    "`{written}` has too many arguments: is a semicolon missing?"
                );
                let Some(&(_, most)) = harmless else {
                    bail!("cannot honour `{written}`, which may change where keys go");
                };
                ensure!(
                    arguments.len() <= most,
                    "`{written}` has too many arguments: is a semicolon missing?"
                );
                return Ok(());
            }
            [] => return Ok(()),
        };
        self.method = Some(Method { place: place.clone(), written, rule, refuses });
        Ok(())
    }

    fn server(&mut self, place: &Place, name: &str, parameters: &[&str]) -> Result<()> {
        ensure!(
            !name.contains(['$', '{', '}', '=']) && !name.contains("://"),
            "{:?} is not an address: nginx takes no variable, template or URL there",
            excerpt(name)
        );
        let (mut node, mut is_down) = (Node::from(name), false);
        for &parameter in parameters {
            let is_among =
                |starts: &[&str]| starts.iter().any(|start| parameter.starts_with(start));
            if let Some(method) = self.method.as_ref().filter(|method| is_among(method.refuses)) {
                bail!(
                    "nginx refuses `{}` below `{}`, and takes it above",
                    excerpt(parameter),
                    method.written
                );
            }
            let weight = parameter.strip_prefix("weight=").filter(|digits| is_digits(digits));
            match (parameter, weight.and_then(|digits| digits.parse().ok())) {
                (_, Some(weight @ 1.0..)) => node.weight = weight,
                // A draining server gets only what `sticky` sends it.
                ("down" | "drain", _) => is_down = true,
                ("backup", _) => node.backup = true,
                _ if is_among(&HEALTH_PARAMETERS) || is_among(&STICKY_PARAMETERS) => {}
                _ => bail!(
                    "cannot honour the server parameter `{}`, only weight= (from 1), down, drain, backup, route=, {}",
                    excerpt(parameter),
                    HEALTH_PARAMETERS.join(", ")
                ),
            }
        }
        anyring_core::find_scheme("nginx")?.check_node(&node)?;
        self.servers.push(Server { place: place.clone(), node, is_down });
        limits::check_nodes(self.servers.len())
    }

    /// `place` is where the block starts.
    pub fn finish(self, place: &Place) -> Result<Pool> {
        const WANTED: &str =
            "`hash KEY consistent`, `hash KEY`, `ip_hash` or `consistent_hash KEY`";
        let Some(method) = self.method else {
            return Err(place.blame(invalid!("without {WANTED} nginx ignores the key")));
        };
        match method.rule {
            Rule::IgnoresKeys => Err(method.place.blame(invalid!(
                "cannot honour `{}`: keys have a fixed server only under {WANTED}",
                method.written
            ))),
            _ if self.servers.is_empty() => {
                Err(place.blame(invalid!("the upstream has no server")))
            }
            Rule::Scheme(scheme) => built_in(&self.servers, scheme),
            Rule::Module => consistent_hash::pool(&self.servers),
        }
    }
}

fn built_in(servers: &[Server], scheme: &str) -> Result<Pool> {
    let mut are_down = HashMap::new();
    for Server { place, node, is_down } in servers {
        if *are_down.entry(&node.name).or_insert(is_down) != is_down {
            let name = excerpt(&node.name);
            return Err(place.blame(invalid!("{name:?} is listed both as down and as up")));
        }
    }
    let ring = Ring::new(servers.iter().map(|server| server.node.clone()), scheme)?;
    let down = servers.iter().filter(|server| server.is_down).map(|server| &server.node.name);
    Ok(Pool::configuration(ring.with_down(down)?, |_, _| false))
}
