//! How to reach each server's data, by the arguments, the pool's file and the server's own name.
//! What a file says is used or refused, since another database would seem to be an empty one.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::time::Duration;

use anyring_cache::{Address, Protocol, RedisEndpoint};
use anyring_config::{Access as Said, Accesses};
use anyring_core::hide_password;

use super::connection::Connection;
use super::redis::Login;
use crate::error::{Result, ensure, failure, reason};
use crate::input::values;

// A password is no argument, since any user of the machine can read those.
#[derive(clap::Args, Clone)]
pub struct Access {
    /// For each exchange with a server
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = values::seconds)]
    pub timeout: Duration,
    /// The Redis database [default: 0]
    #[arg(long, value_name = "N")]
    db: Option<u32>,
    /// The Redis user. The password is taken from $REDISCLI_AUTH
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
}

pub struct Logins {
    pub protocol: Protocol,
    arguments: Access,
    /// By the server's name. The old pool's file and the new one's may both have it.
    said: HashMap<String, Vec<Said>>,
}

impl Logins {
    pub fn new(protocol: Protocol, arguments: Access) -> Self {
        Self { protocol, arguments, said: HashMap::new() }
    }

    /// Takes what a text says of these servers.
    pub fn learn<'a>(&mut self, names: impl Iterator<Item = &'a str>, text: &Accesses) -> Result {
        for name in names {
            let Some(said) = text.get(name)?.filter(|&said| *said != Said::default()) else {
                continue;
            };
            let is_refused = |why| failure!("cannot use {}: {why}", hide_password(name));
            self.check(name, said).map_err(is_refused)?;
            self.said.entry(name.into()).or_default().push(said.clone());
        }
        Ok(())
    }

    /// Servers that are added to a program's pool, with nothing said of them, are reached as its
    /// others are. A URL speaks only for its own server.
    pub fn inherit<'a>(&mut self, pool: &[&str], added: impl Iterator<Item = &'a str>) -> Result {
        let each = pool.iter().filter(|name| !name.contains("://"));
        let each: Vec<_> = each.filter_map(|&name| self.said.get(name)?.last().cloned()).collect();
        let Some(first) = each.first() else { return Ok(()) };
        for name in added.filter(|name| !pool.contains(name) && !name.contains("://")) {
            ensure!(
                self.said.contains_key(name)
                    || each.iter().all(|said| said.database == first.database),
                "the old servers use different databases, so give {} as a URL with its own",
                hide_password(name)
            );
            self.said.entry(name.into()).or_insert_with(|| vec![first.clone()]);
        }
        Ok(())
    }

    /// The ring in use spells a server's name in another way.
    pub fn respell(&mut self, given: &str, name: &str) {
        if let Some(said) = self.said.get(given).cloned() {
            self.said.entry(name.into()).or_insert(said);
        }
    }

    /// The prefixes that the texts give the keys.
    pub fn prefixes(&self) -> BTreeSet<&str> {
        self.said.values().flatten().filter_map(|said| said.prefix.as_deref()).collect()
    }

    pub fn holds_sessions(&self) -> bool {
        self.said.values().flatten().any(|said| said.holds_sessions)
    }

    /// Connects to the server that a node's name stands for.
    pub fn connect(&self, name: &str) -> io::Result<Connection> {
        let Access { timeout, db, user } = &self.arguments;
        if self.protocol != Protocol::Redis {
            let address = Address::parse(name, self.protocol.default_port());
            return Connection::open(address.map_err(io::Error::other)?, *timeout);
        }
        let endpoint = RedisEndpoint::parse(name).map_err(io::Error::other)?;
        if endpoint.has_tls {
            return Err(io::Error::other(NO_TLS));
        }
        let said = || self.said.get(name).into_iter().flatten().rev();
        let variable = std::env::var_os("REDISCLI_AUTH").filter(|secret| !secret.is_empty());
        // A name that has placed data keeps its password after that has been changed.
        let mut passwords = Vec::from_iter(endpoint.password.map(String::into_bytes));
        passwords.extend(said().filter_map(|said| Some(said.password.as_ref()?.reveal().into())));
        passwords.extend(variable.map(|secret| secret.into_encoded_bytes()));
        passwords.dedup();
        let user = endpoint.username.or(user.clone()).or(said().find_map(|said| said.user.clone()));
        let db = endpoint.database.or(said().find_map(|said| said.database)).or(*db);
        let mut connection = Connection::open(endpoint.address, *timeout)?;
        Login { user: user.map(String::into_bytes), passwords, db }.perform(&mut connection)?;
        Ok(connection)
    }

    /// Why an exchange failed, in words.
    pub fn explain(&self, error: &io::Error) -> String {
        match error.kind() {
            ErrorKind::TimedOut | ErrorKind::WouldBlock => {
                let seconds = self.arguments.timeout.as_secs_f64();
                format!("no full answer within the --timeout of {seconds} s")
            }
            ErrorKind::UnexpectedEof => {
                "it closed the connection: is it a proxy, or another kind of server?".into()
            }
            _ => reason(error),
        }
    }

    fn check(&self, name: &str, said: &Said) -> std::result::Result<(), String> {
        let is_redis = self.protocol == Protocol::Redis;
        let earlier = self.said.get(name).into_iter().flatten().find_map(|said| said.database);
        // A URL's own database comes before the argument.
        let is_in_name = RedisEndpoint::parse(name).is_ok_and(|url| url.database.is_some());
        let given = self.arguments.db.filter(|_| !is_in_name);
        Err(match (said.database, earlier, given) {
            _ if said
                .protocol
                .is_some_and(|protocol| (protocol == Protocol::Redis) != is_redis) =>
            {
                format!(
                    "its pool is {}",
                    if is_redis { "memcached, not Redis" } else { "Redis, not memcached" }
                )
            }
            _ if said.has_tls => NO_TLS.into(),
            _ if !is_redis && (said.user.is_some() || said.password.is_some()) => {
                "its pool logs in, and the command cannot do that on memcached".into()
            }
            (Some(own), Some(other), _) if own != other => format!(
                "the old pool has the database {other} and the new one {own}. Name them apart, as \
                 URLs that end in /{other} and /{own}"
            ),
            (Some(own), _, Some(given)) if own != given => {
                format!("its pool has the database {own}, and --db says {given}")
            }
            _ => return Ok(()),
        })
    }
}

const NO_TLS: &str = "the command has no TLS: reach the server through a tunnel";
