//! What a text says about reaching a server's data. None of it bears on placement, so a setting
//! that cannot be read is no error until someone wants to connect.

use std::collections::HashMap;
use std::fmt;

use anyring_cache::Protocol;
use anyring_core::{Error, Result, excerpt};

use crate::error::invalid;

/// How the program that a text configures reaches one server's data. `None` is what the text
/// leaves unsaid.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    /// [`Protocol::Memcached`] or [`Protocol::Redis`].
    pub protocol: Option<Protocol>,
    /// The Redis database.
    pub database: Option<u32>,
    /// The user to log in as.
    pub user: Option<String>,
    /// The password to log in with.
    pub password: Option<Password>,
    /// Whether the text asks for TLS.
    pub has_tls: bool,
    /// The file of the certificates to trust.
    pub ca_file: Option<String>,
    /// The file of the client's certificate.
    pub cert_file: Option<String>,
    /// The file of the client's private key.
    pub key_file: Option<String>,
    /// What is put before every key.
    pub prefix: Option<String>,
    /// Whether the keys are PHP's sessions. The ring then places their ids, not the stored keys.
    pub holds_sessions: bool,
}

/// A text that `Debug` hides.
#[derive(Clone, PartialEq, Eq)]
pub struct Password(String);

impl Password {
    /// The password itself, to be sent to its server and nowhere else.
    pub fn reveal(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Password {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("***")
    }
}

impl Access {
    pub(crate) fn speaking(protocol: Protocol) -> Self {
        Self { protocol: Some(protocol), ..Self::default() }
    }

    /// Whether [`Self::set`] knows this name.
    pub(crate) fn has_setting(name: &str) -> bool {
        Self::default().set(name, "").is_ok_and(|is_known| is_known)
    }

    /// Takes a setting by the name that some client's URLs give it, and says whether it is one.
    pub(crate) fn set(&mut self, name: &str, value: &str) -> Result<bool> {
        let text = (!value.is_empty()).then(|| value.to_owned());
        match &*name.to_ascii_lowercase() {
            // phpredis takes -1 for no database.
            "db" | "database" if matches!(value, "" | "-1") => {}
            "db" | "database" => {
                let bad = |_| invalid!("the database {:?} is not a number", excerpt(value));
                self.database = Some(value.parse().map_err(bad)?);
            }
            "user" | "username" | "auth[user]" => self.user = text,
            "password" | "auth" | "auth[pass]" => self.password = text.map(Password),
            // phpredis's list is a password, or a user and a password.
            "auth[]" | "auth[0]" | "auth[1]" => {
                let earlier = std::mem::replace(&mut self.password, text.map(Password));
                self.user = earlier.map(|Password(user)| user).or(self.user.take());
            }
            "tls" | "ssl" => match &*value.to_ascii_lowercase() {
                "true" | "yes" | "on" | "1" => self.has_tls = true,
                "false" | "no" | "off" | "0" | "" => {}
                _ => return Err(invalid!("`{name}` is {:?}, not true or false", excerpt(value))),
            },
            "ssl_ca_certs" | "ssl[cafile]" | "stream[cafile]" => self.ca_file = text,
            "ssl_certfile" | "ssl[local_cert]" | "stream[local_cert]" => self.cert_file = text,
            "ssl_keyfile" | "ssl[local_pk]" | "stream[local_pk]" => self.key_file = text,
            "prefix" => self.prefix = Some(value.into()),
            _ => return Ok(false),
        }
        Ok(true)
    }
}

/// The [`Access`] of each server, by its node's name.
#[derive(Clone, Debug, Default)]
pub struct Accesses(HashMap<Name, Result<Access>>);

/// A name may be a URL with a password.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Name(String);

impl fmt::Debug for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        excerpt(&self.0).fmt(formatter)
    }
}

impl Accesses {
    pub(crate) fn new<'a>(servers: impl Iterator<Item = (&'a str, &'a Result<Access>)>) -> Self {
        let mut by_name = HashMap::new();
        for (name, access) in servers {
            let held = by_name.entry(Name(name.into())).or_insert_with(|| access.clone());
            if held != access {
                *held = Err(invalid!("it is listed twice, with different databases or settings"));
            }
        }
        Self(by_name)
    }

    /// `None` for a node that the text does not list.
    ///
    /// An error says why the server cannot be reached as its program reaches it: a setting that
    /// cannot be read, or one name that stands for two databases.
    pub fn get(&self, name: &str) -> Result<Option<&Access>> {
        let blame = |error: &Error| error.clone().at(format!("the server {:?}", excerpt(name)));
        self.0.get(&Name(name.into())).map(|access| access.as_ref().map_err(blame)).transpose()
    }

    /// Adds the nodes of another text. Where both have a name, the other's counts.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }
}
