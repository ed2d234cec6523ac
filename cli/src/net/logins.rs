//! How to reach each server's data, by the arguments, the pool's file and the server's own name.
//! What a file says is used or refused, since another database would seem to be an empty one.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::Duration;

use anyring_cache::engine::{self, CauseKind, Cluster, Login};
use anyring_cache::sessions::{Sessions, Site};
use anyring_cache::{Protocol, RedisEndpoint, Router, Settings};
use anyring_config::{Access as Said, Accesses};
use anyring_core::{Ring, hide_password};
use anyring_net::{Options, Tls};
use clap::ValueHint;

use super::{AT_ONCE, Network, for_all};
use crate::error::{Result, ensure, failure};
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
    /// The user to log in as. The password is taken from $ANYRING_PASSWORD
    #[arg(long, value_name = "NAME")]
    user: Option<String>,
    /// Use TLS with every server
    #[arg(long)]
    tls: bool,
    /// The authorities to trust [default: the system's]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    cacert: Option<PathBuf>,
    /// The command's own certificate, for servers that ask for one
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    cert: Option<PathBuf>,
    /// Its private key, if that is not in the same file
    #[arg(id = "key_file", long = "key", value_name = "FILE", value_hint = ValueHint::FilePath, requires = "cert")]
    key: Option<PathBuf>,
}

/// For a command that connects to nothing but an endpoint that lists its servers.
#[derive(clap::Args)]
#[command(mut_arg("db", |argument| argument.hide(true)))]
pub struct EndpointAccess {
    #[command(flatten, next_help_heading = "Reaching an elasticache:// endpoint")]
    pub access: Access,
}

impl Access {
    /// The way to an ElastiCache endpoint, which is no member of any ring.
    pub fn reach_endpoint(&self, name: &str) -> Result<Network> {
        let login = Logins::new(Protocol::Memcached, self.clone()).way(name)?.logins.pop();
        let settings = Settings { timeout: Some(self.timeout), ..Settings::default() };
        let router = Router::new(&Ring::new([""; 0], "ketama")?, settings)?;
        let cluster = Cluster::new(router, engine::Options { login, ..self.engine_options() })?;
        Network::new(cluster, self.tls_options(false, &[])?, self.timeout)
    }

    /// The way to a site's servers, of which its pools' files say this.
    pub fn reach_site(&self, site: Site, said: &[&Said]) -> Result<(Sessions, Network)> {
        ensure!(self.db.is_none(), "session.save_path says which database it is: leave out --db");
        let is_redis = said.iter().any(|said| said.protocol == Some(Protocol::Redis));
        let username = self.user.clone().unwrap_or_default().into_bytes();
        let login = password(is_redis).map(|password| Login { username, password });
        let (options, asking) = (self.engine_options(), said.iter().filter(|said| said.has_tls));
        let tls = self.tls_options(site.has_tls(), &Vec::from_iter(asking.copied()))?;
        let options = engine::Options { login, ..options };
        let sessions = Sessions::new(site, Some(self.timeout), options)?;
        let network = Network::new(sessions.cluster().clone(), tls, self.timeout)?;
        Ok((sessions, network))
    }

    fn engine_options(&self) -> engine::Options {
        let reply_timeout = Some(self.timeout);
        engine::Options { reply_timeout, quotes_garbage: true, ..engine::Options::default() }
    }

    /// `asking` is what files say of the servers for which they ask for TLS.
    fn tls_options(&self, is_asked: bool, asking: &[&Said]) -> Result<Options> {
        let file = |given: &Option<PathBuf>, argument, field: fn(&Said) -> &Option<String>| {
            let mut named = BTreeSet::from_iter(asking.iter().flat_map(|said| field(said)));
            ensure!(
                given.is_some() || named.len() <= 1,
                "the servers' settings name different files for TLS: give one as {argument}"
            );
            Ok(given.clone().or(named.pop_first().map(PathBuf::from)))
        };
        let tls = Tls {
            cacert: file(&self.cacert, "--cacert", |said| &said.ca_file)?,
            cert: file(&self.cert, "--cert", |said| &said.cert_file)?,
            key: match self.cert {
                Some(_) => self.key.clone(),
                None => file(&None, "--key", |said| &said.key_file)?,
            },
        };
        // Whoever names a certificate does not expect clear text.
        let is_wanted = self.tls || is_asked || self.cacert.is_some() || self.cert.is_some();
        let tls_only_where_asked = is_asked && !self.tls;
        Ok(Options { tls: is_wanted.then_some(tls), tls_only_where_asked, ..Options::default() })
    }
}

/// The one that the environment gives.
fn password(is_redis: bool) -> Option<Vec<u8>> {
    let variable = |name| std::env::var_os(name).filter(|secret| !secret.is_empty());
    let of_redis_cli = || variable("REDISCLI_AUTH").filter(|_| is_redis);
    variable("ANYRING_PASSWORD").or_else(of_redis_cli).map(|secret| secret.into_encoded_bytes())
}

/// How one server is reached.
struct Way {
    has_tls: bool,
    /// The first that it accepts is used.
    logins: Vec<Login>,
    database: Option<u32>,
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

    /// The way to all of a router's servers.
    pub fn reach(&self, router: Router) -> Result<Network> {
        let way =
            |id| Ok((id, self.way(&router.health(id).map(|it| it.name).unwrap_or_default())?));
        let ways = router.members().into_iter().map(way).collect::<Result<Vec<_>>>()?;
        let asking = Vec::from_iter(self.said.values().flatten().filter(|said| said.has_tls));
        let tls = self.arguments.tls_options(ways.iter().any(|(_, way)| way.has_tls), &asking)?;
        let cluster = Cluster::new(router, self.arguments.engine_options())?;
        let network = Network::new(cluster.clone(), tls, self.arguments.timeout)?;
        for_all(&ways, AT_ONCE, |&(id, ref way)| {
            let set = |login| cluster.set_access(id, way.has_tls, login, way.database);
            let Some((last, others)) = way.logins.split_last() else { return Ok(set(None)?) };
            for login in others {
                set(Some(login.clone()))?;
                let is_refused = |why: engine::Cause| {
                    why.kind == CauseKind::Refusal && why.text.contains("did not accept")
                };
                if !network.count_keys(id).is_err_and(is_refused) {
                    return Ok(());
                }
            }
            Ok(set(Some(last.clone()))?)
        })?;
        Ok(network)
    }

    fn way(&self, name: &str) -> Result<Way> {
        let is_redis = self.protocol == Protocol::Redis;
        let url = is_redis.then(|| RedisEndpoint::parse(name)).transpose()?;
        let (has_tls, user, in_name, database) = url.map_or_else(Default::default, |url| {
            (url.has_tls, url.username, url.password, url.database)
        });
        let said = || self.said.get(name).into_iter().flatten().rev();
        // A name that has placed data keeps its password after that has been changed.
        let mut passwords = Vec::from_iter(in_name.map(String::into_bytes));
        passwords.extend(said().filter_map(|said| Some(said.password.as_ref()?.reveal().into())));
        passwords.extend(password(is_redis));
        passwords.dedup();
        let user = user.or(self.arguments.user.clone());
        let user = user.or(said().find_map(|said| said.user.clone()));
        ensure!(
            is_redis || user.is_some() != passwords.is_empty(),
            "memcached's login needs both --user and the variable ANYRING_PASSWORD"
        );
        let username = user.unwrap_or_default().into_bytes();
        let login = |password| Login { username: username.clone(), password };
        let database = database.or(said().find_map(|said| said.database)).or(self.arguments.db);
        Ok(Way {
            has_tls: has_tls || said().any(|said| said.has_tls),
            logins: passwords.into_iter().map(login).collect(),
            database: database.filter(|&database| is_redis && database != 0),
        })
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
