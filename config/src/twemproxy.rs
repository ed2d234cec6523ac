//! A pool of a twemproxy configuration. Every value is text to twemproxy, even `010` or `no`.

use std::collections::HashSet;

use anyring_cache::Protocol;
use anyring_core::{Error, Node, Result, Ring, excerpt, find_scheme, limits, split_port};
use saphyr_parser::{Event, Parser};

use crate::access::Access;
use crate::error::{Place, at, bail, ensure, invalid};
use crate::pool::{Pool, choose, is_build_option};

const OPTIONS: [&str; 2] = ["hash", "hash_tag"];
const NO_PART_IN_PLACEMENT: [&str; 13] = [
    "backlog",
    "client_connections",
    "listen",
    "preconnect",
    "redis",
    "redis_auth",
    "redis_db",
    "reuseport",
    "server_connections",
    "server_failure_limit",
    "server_retry_timeout",
    "tcpkeepalive",
    "timeout",
];
/// A file's own nesting is three deep.
const MAX_DEPTH: usize = 8;

pub fn recognizes(text: &str) -> bool {
    let is_setting = |line: &str| {
        let Some((name, value)) = line.split_once(':') else { return false };
        line.starts_with([' ', '\t'])
            && matches!(name.trim().trim_matches(['"', '\'']), "servers" | "listen")
            && value.chars().next().is_none_or(char::is_whitespace)
    };
    (text.contains("servers") || text.contains("listen")) && text.lines().any(is_setting)
}

pub fn read(text: &str, wanted: Option<&str>) -> Result<Pool> {
    let pool = choose(document(text)?.into_mapping()?, wanted, "pool")?;
    let (line, mut scheme, mut options) = (pool.line, "twemproxy", Vec::new());
    let (mut servers, mut ejects) = (None, false);
    let settings = pool.into_mapping()?;
    let access = access(&settings);
    for (name, value) in settings {
        match &*name {
            "servers" => servers = Some(value),
            "distribution" => {
                scheme = match value.text()? {
                    "ketama" => "twemproxy",
                    "modula" => "twemproxy-modula",
                    other => {
                        return Err(value.fault(format!(
                            "the distribution {:?} is neither ketama nor modula",
                            excerpt(other)
                        )));
                    }
                }
            }
            "auto_eject_hosts" => ejects = value.flag()?,
            name if OPTIONS.contains(&name) => {
                let option = [(name.to_owned(), value.text()?.to_owned())];
                at(value.line, || Ring::with_options([""; 0], scheme, &option))?;
                options.extend(option);
            }
            name if NO_PART_IN_PLACEMENT.contains(&name) => {}
            name => {
                return Err(value.fault(format!(
                    "twemproxy has no setting {:?}, and a fork's may move keys",
                    excerpt(name)
                )));
            }
        }
    }
    let Some(Yaml { kind: Kind::List(servers), .. }) = servers else {
        return Err(Place::from(line).blame(invalid!("the pool has no list of servers")));
    };
    let nodes = servers.iter().map(|entry| {
        let text = entry.text()?;
        at(entry.line, || server(text, scheme))
    });
    let ring = Ring::with_options(nodes.collect::<Result<Vec<_>>>()?, scheme, &options)?;
    let no_failover = (!ejects).then_some("the pool does not set auto_eject_hosts: true");
    Ok(Pool::configuration(ring, is_build_option)
        .without_failover(no_failover)
        .all_reached_by(access))
}

fn access(settings: &[(String, Yaml)]) -> Result<Access> {
    let find = |name| settings.iter().find(|(each, _)| each == name).map(|(_, value)| value);
    if !find("redis").map_or(Ok(false), Yaml::flag)? {
        return Ok(Access::speaking(Protocol::Memcached));
    }
    let mut access = Access { database: Some(0), ..Access::speaking(Protocol::Redis) };
    for (name, meaning) in [("redis_db", "database"), ("redis_auth", "password")] {
        if let Some(value) = find(name) {
            let text = value.text()?;
            at(value.line, || access.set(meaning, text))?;
        }
    }
    Ok(access)
}

fn server(text: &str, scheme: &str) -> Result<Node> {
    let (address, alias) = text.split_once(' ').map_or((text, None), |(a, b)| (a, Some(b)));
    let is_word = |text: &str| !text.is_empty() && !text.contains(char::is_whitespace);
    let (name, weight) = split_port(address);
    let is_whole = is_word(name)
        && (name.starts_with('/') || split_port(name).1.is_some())
        && alias.is_none_or(is_word);
    let Some(weight) = weight.and_then(|weight| weight.parse().ok()).filter(|_| is_whole) else {
        bail!(
            "the server {:?} is not host:port:weight or /socket:weight, then perhaps one space and a name",
            excerpt(text)
        );
    };
    let node = Node { alias: alias.map(String::from), ..Node::new(name, weight) };
    find_scheme(scheme)?.check_node(&node)?;
    Ok(node)
}

struct Yaml {
    line: usize,
    kind: Kind,
}

enum Kind {
    Text(String),
    List(Vec<Yaml>),
    /// Keys and values in turn.
    Mapping(Vec<Yaml>),
}

impl Yaml {
    fn fault(&self, message: impl std::fmt::Display) -> Error {
        Place::from(self.line).blame(invalid!("{message}"))
    }

    fn text(&self) -> Result<&str> {
        match &self.kind {
            Kind::Text(text) => Ok(text),
            _ => Err(self.fault(r#"expected plain text: put a value such as "{}" in quotes"#)),
        }
    }

    fn flag(&self) -> Result<bool> {
        let text = self.text()?;
        text.parse()
            .map_err(|_| self.fault(format!("'{}' is neither true nor false", excerpt(text))))
    }

    fn into_mapping(self) -> Result<Vec<(String, Self)>> {
        let Kind::Mapping(items) = self.kind else {
            return Err(self.fault("expected a pool's name, with its settings indented under it"));
        };
        let (mut items, mut entries, mut names) = (items.into_iter(), Vec::new(), HashSet::new());
        while let Some((key, value)) = items.next().zip(items.next()) {
            let name = key.text()?.to_owned();
            if !names.insert(name.clone()) {
                return Err(key.fault(format!("{:?} is given twice", excerpt(&name))));
            }
            entries.push((name, Self { line: key.line, ..value }));
        }
        Ok(entries)
    }
}

fn document(text: &str) -> Result<Yaml> {
    // The first holds the documents, and the others are the lists and mappings not yet closed.
    let mut open = vec![Yaml { line: 1, kind: Kind::List(Vec::new()) }];
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            let cause = invalid!("this is not valid YAML: {}", error.info());
            Place::from(error.marker().line()).blame(cause)
        })?;
        let line = span.start.line();
        at(line, || {
            let closed = match event {
                Event::Scalar(text, ..) => Some(Yaml { line, kind: Kind::Text(text.into()) }),
                Event::SequenceStart(..) | Event::MappingStart(..) => {
                    ensure!(open.len() <= MAX_DEPTH, "this is nested deeper than a pool is");
                    let is_list = matches!(event, Event::SequenceStart(..));
                    let kind = if is_list { Kind::List } else { Kind::Mapping };
                    open.push(Yaml { line, kind: kind(Vec::new()) });
                    None
                }
                Event::SequenceEnd | Event::MappingEnd => open.pop(),
                Event::Alias(_) => bail!("twemproxy takes no YAML alias: write the value out"),
                _ => None,
            };
            match (closed, open.last_mut().map(|parent| &mut parent.kind)) {
                (Some(item), Some(Kind::List(items) | Kind::Mapping(items))) => {
                    items.push(item);
                    limits::check_nodes(items.len())
                }
                _ => Ok(()),
            }
        })?;
    }
    let Some(Kind::List(mut documents)) = open.pop().map(|all| all.kind) else {
        bail!("it has no pool")
    };
    if let Some(second) = documents.get(1) {
        return Err(second.fault("twemproxy takes only one YAML document"));
    }
    documents.pop().ok_or_else(|| invalid!("it has no pool"))
}
