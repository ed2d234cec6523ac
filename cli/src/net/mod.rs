//! Talking to memcached and Redis servers, on blocking sockets.

mod connection;
pub mod memcached;
pub mod redis;
mod sample;

use std::io::{self, ErrorKind};
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

use anyring_cache::{Address, Protocol, RedisEndpoint};
pub use connection::{Connection, block, line};
pub use sample::sample;

use crate::error::{Result, reason};
use crate::input::values;

/// How many servers to ask at a time.
pub const AT_ONCE: usize = 32;

// A password is no argument, since any user of the machine can read those.
#[derive(clap::Args)]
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

impl Access {
    /// Connects to the server that a node's name stands for.
    pub fn connect(&self, protocol: Protocol, name: &str) -> io::Result<Connection> {
        if protocol != Protocol::Redis {
            let address =
                Address::parse(name, protocol.default_port()).map_err(io::Error::other)?;
            return Connection::open(address, self.timeout);
        }
        let endpoint = RedisEndpoint::parse(name).map_err(io::Error::other)?;
        if endpoint.has_tls {
            return Err(io::Error::other(
                "the command has no TLS: reach the server through a tunnel",
            ));
        }
        let secret = std::env::var_os("REDISCLI_AUTH").filter(|secret| !secret.is_empty());
        let secret = secret.map(|secret| secret.into_encoded_bytes());
        let login = redis::Login {
            user: endpoint.username.or(self.user.clone()).map(String::into_bytes),
            password: endpoint.password.map(String::into_bytes).or(secret),
            db: endpoint.database.or(self.db),
        };
        let mut connection = Connection::open(endpoint.address, self.timeout)?;
        login.perform(&mut connection)?;
        Ok(connection)
    }

    /// Why an exchange failed, in words.
    pub fn explain(&self, error: &io::Error) -> String {
        match error.kind() {
            ErrorKind::TimedOut | ErrorKind::WouldBlock => {
                format!("no full answer within the --timeout of {} s", self.timeout.as_secs_f64())
            }
            ErrorKind::UnexpectedEof => {
                "it closed the connection: is it a proxy, or another kind of server?".into()
            }
            _ => reason(error),
        }
    }
}

pub fn count_keys(protocol: Protocol, connection: &mut Connection) -> io::Result<u64> {
    match protocol {
        Protocol::Redis => redis::count_keys(connection),
        _ => memcached::count_keys(connection),
    }
}

/// The argument that names the protocol.
pub fn argument(protocol: Protocol) -> &'static str {
    if protocol == Protocol::Redis { "--redis" } else { "--memcached" }
}

/// Does the work for each item, several at a time. Gives the results in order, or the first failure.
pub fn for_all<I: Sync, T: Send>(
    items: &[I],
    at_once: usize,
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let mut results: Vec<_> = items.iter().map(|_| None).collect();
    let queue = Mutex::new(items.iter().zip(&mut results));
    let next = || queue.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..items.len().min(at_once) {
            scope.spawn(|| {
                std::iter::from_fn(next).for_each(|(item, slot)| *slot = Some(work(item)))
            });
        }
    });
    results.into_iter().flatten().collect()
}
