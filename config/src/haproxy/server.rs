//! The parameters of HAProxy's `server` and `default-server` lines.

use anyring_core::{Result, excerpt};

use super::syntax::VARIABLE;
use crate::error::{bail, ensure};
use crate::text::is_digits;

/// Parameters whose value is the user's own word, which may well be `backup` or `disabled`.
const TAKE_A_NAME: [&str; 20] = [
    "addr",
    "agent-addr",
    "agent-send",
    "ca-file",
    "check-pool-conn-name",
    "check-sni",
    "cookie",
    "crl-file",
    "crt",
    "guid",
    "interface",
    "namespace",
    "pool-conn-name",
    "redir",
    "resolvers",
    "sni",
    "socks4",
    "source",
    "track",
    "verifyhost",
];
/// Those whose value is a number or a time, and is often given by a variable.
const TAKE_A_NUMBER: [&str; 12] = [
    "agent-inter",
    "agent-port",
    "downinter",
    "error-limit",
    "fall",
    "fastinter",
    "inter",
    "maxconn",
    "maxqueue",
    "minconn",
    "port",
    "rise",
];

#[derive(Clone, PartialEq)]
pub struct Parameters {
    pub weight: u16,
    pub id: Option<u32>,
    pub hash_key: &'static str,
    pub is_backup: bool,
    pub is_disabled: bool,
    pub has_cookie: bool,
    pub has_resolvers: bool,
    pub has_tls: bool,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            weight: 1,
            id: None,
            hash_key: "id",
            is_backup: false,
            is_disabled: false,
            has_cookie: false,
            has_resolvers: false,
            has_tls: false,
        }
    }
}

impl Parameters {
    /// These, with the parameters of a line on top.
    pub fn with(&self, words: &[&str]) -> Result<Self> {
        let (mut new, mut words) = (self.clone(), words.iter().copied());
        while let Some(word) = words.next() {
            let mut value = || known(words.next().unwrap_or_default());
            match known(word)? {
                "weight" => new.weight = number(word, value()?, 0, 256)? as u16,
                "id" => new.id = Some(number(word, value()?, 1, i32::MAX as u32)?),
                "hash-key" => {
                    let given = value()?;
                    let Some(key) =
                        ["id", "addr", "addr-port"].into_iter().find(|&key| key == given)
                    else {
                        bail!(
                            "cannot honour `hash-key {}`, only id, addr and addr-port",
                            excerpt(given)
                        );
                    };
                    new.hash_key = key;
                }
                "backup" | "no-backup" => new.is_backup = word == "backup",
                "ssl" | "no-ssl" => new.has_tls = word == "ssl",
                "disabled" | "enabled" => new.is_disabled = word == "disabled",
                _ if TAKE_A_NAME.contains(&word) || TAKE_A_NUMBER.contains(&word) => {
                    new.has_cookie |= word == "cookie";
                    new.has_resolvers |= word == "resolvers";
                    words.next();
                }
                _ => {}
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
