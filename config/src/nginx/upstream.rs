//! What the directives of an `upstream` block mean.

use std::collections::HashMap;

use anyring_core::{Node, Result, Ring, excerpt, limits};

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

#[derive(Default)]
pub struct Upstream {
    nodes: Vec<Node>,
    is_down: HashMap<String, bool>,
    /// The last one given, which replaces the others.
    method: Option<Method>,
}

struct Method {
    place: Place,
    written: String,
    /// `None` if the key plays no part.
    scheme: Option<&'static str>,
    takes_backups: bool,
}

impl Upstream {
    pub fn directive(&mut self, place: &Place, words: &[&str]) -> Result<()> {
        let written = excerpt(&words.join(" "));
        let (scheme, takes_backups) = match words {
            ["server", name, parameters @ ..] => return self.server(name, parameters),
            ["server"] => bail!("the server has no address"),
            ["hash", _, "consistent"] => (Some("nginx"), false),
            ["hash", _] => (Some("nginx-modula"), false),
            ["ip_hash"] => (Some("nginx-ip-hash"), false),
            ["random"] | ["random", "two"] | ["random", "two", _] => (None, false),
            ["least_conn"] | ["least_time", _] | ["least_time", _, "inflight"] => (None, true),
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
        self.method = Some(Method { place: place.clone(), written, scheme, takes_backups });
        Ok(())
    }

    fn server(&mut self, name: &str, parameters: &[&str]) -> Result<()> {
        ensure!(
            !name.contains(['$', '{', '}', '=']) && !name.contains("://"),
            "{:?} is not an address: nginx takes no variable, template or URL there",
            excerpt(name)
        );
        let (mut node, mut is_down) = (Node::from(name), false);
        for &parameter in parameters {
            let weight = parameter.strip_prefix("weight=").filter(|digits| is_digits(digits));
            match (parameter, weight.and_then(|digits| digits.parse().ok())) {
                (_, Some(weight @ 1.0..)) => node.weight = weight,
                ("down", _) => is_down = true,
                ("backup", _) => {
                    if let Some(method) =
                        self.method.as_ref().filter(|method| !method.takes_backups)
                    {
                        bail!(
                            "nginx refuses `backup` below `{}`, and takes it above",
                            method.written
                        );
                    }
                    node.backup = true;
                }
                _ if HEALTH_PARAMETERS.iter().any(|start| parameter.starts_with(start)) => {}
                _ => bail!(
                    "cannot honour the server parameter `{}`, only weight= (from 1), down, backup, {}",
                    excerpt(parameter),
                    HEALTH_PARAMETERS.join(", ")
                ),
            }
        }
        anyring_core::find_scheme("nginx")?.check_node(&node)?;
        ensure!(
            *self.is_down.entry(name.into()).or_insert(is_down) == is_down,
            "{:?} is listed both as down and as up",
            excerpt(name)
        );
        self.nodes.push(node);
        limits::check_nodes(self.nodes.len())
    }

    /// `place` is where the block starts.
    pub fn finish(self, place: &Place) -> Result<Pool> {
        const WANTED: &str = "`hash KEY consistent`, `hash KEY` or `ip_hash`";
        let scheme = match self.method {
            Some(Method { scheme: Some(scheme), .. }) => scheme,
            Some(Method { place, written, .. }) => {
                return Err(place.blame(invalid!(
                    "cannot honour `{written}`: keys have a fixed server only under {WANTED}"
                )));
            }
            None => return Err(place.blame(invalid!("without {WANTED} nginx ignores the key"))),
        };
        if self.nodes.is_empty() {
            return Err(place.blame(invalid!("the upstream has no server")));
        }
        let down = self.is_down.iter().filter(|&(_, &is_down)| is_down).map(|(name, _)| name);
        Ok(Pool::configuration(Ring::new(self.nodes, scheme)?.with_down(down)?, |_, _| false))
    }
}
