//! The parameters of HAProxy's `server` and `default-server` lines.

use std::net::IpAddr;

use anyring_core::{Result, excerpt, split_port};

use super::keywords::harmless_parameter;
use super::syntax::VARIABLE;
use crate::error::{bail, ensure};
use crate::text::is_digits;

const HASH_KEYS: [&str; 5] = ["id", "id32", "guid", "addr", "addr-port"];

#[derive(Clone)]
pub struct Server {
    pub line: usize,
    pub name: String,
    pub address: String,
    pub parameters: Parameters,
}

impl Server {
    /// Whether it is down from the start, whatever its health.
    pub fn starts_down(&self) -> bool {
        let host = split_port(&self.address).0.trim_matches(['[', ']']);
        let needs_resolving = host.parse::<IpAddr>().is_err() && !host.contains(['/', '@', '*']);
        let Parameters { is_disabled, starts_unresolved, has_resolvers, .. } = self.parameters;
        is_disabled || (needs_resolving && starts_unresolved && !has_resolvers)
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct Parameters {
    pub weight: Option<u16>,
    pub id: Option<u32>,
    pub guid: Option<String>,
    pub hash_key: Option<&'static str>,
    /// The server whose state it has, as `backend/name` or `name`.
    pub tracks: Option<String>,
    pub is_backup: bool,
    pub is_disabled: bool,
    /// Whether `init-addr` comes to `none` before any way to find an address.
    pub starts_unresolved: bool,
    pub has_cookie: bool,
    pub has_resolvers: bool,
    pub has_tls: bool,
}

impl Parameters {
    /// These, with the parameters of a line on top.
    pub fn with(&self, words: &[&str]) -> Result<Self> {
        let (mut new, mut words) = (self.clone(), words.iter().copied());
        while let Some(word) = words.next() {
            let mut value = || words.next().unwrap_or_default();
            match known(word)? {
                "weight" => new.weight = Some(number(word, known(value())?, 0, 256)? as u16),
                "id" => new.id = Some(number(word, known(value())?, 1, i32::MAX as u32)?),
                "guid" => new.guid = Some(value().into()),
                "hash-key" => {
                    let given = known(value())?;
                    new.hash_key = HASH_KEYS.into_iter().find(|&key| key == given);
                    ensure!(
                        new.hash_key.is_some(),
                        "cannot honour `hash-key {}`, only {}",
                        excerpt(given),
                        HASH_KEYS.join(", ")
                    );
                }
                "track" => new.tracks = Some(known(value())?.into()),
                "init-addr" => {
                    // `last` needs a state file.
                    let first = value().split(',').find(|&method| method != "last");
                    new.starts_unresolved = first == Some("none");
                }
                "backup" | "no-backup" => new.is_backup = word == "backup",
                "ssl" | "no-ssl" => new.has_tls = word == "ssl",
                "disabled" | "enabled" => new.is_disabled = word == "disabled",
                "cookie" => new.has_cookie = !value().is_empty(),
                "resolvers" => new.has_resolvers = !value().is_empty(),
                _ => match harmless_parameter(word) {
                    Some(values) => words.by_ref().take(values).for_each(drop),
                    None => bail!(
                        "cannot honour the server parameter `{}`, which may change where keys go",
                        excerpt(word)
                    ),
                },
            }
        }
        Ok(new)
    }
}

/// The word, unless it depends on HAProxy's environment.
pub fn known(word: &str) -> Result<&str> {
    ensure!(
        !word.contains(VARIABLE),
        "{:?} has an environment variable, whose value only HAProxy knows: write the value out",
        excerpt(&word.replace(VARIABLE, "$"))
    );
    Ok(word)
}

pub fn number(what: &str, text: &str, least: u32, most: u32) -> Result<u32> {
    match text.parse() {
        Ok(number) if is_digits(text) && (least..=most).contains(&number) => Ok(number),
        _ => bail!("the {what} {:?} is not a whole number from {least} to {most}", excerpt(text)),
    }
}
