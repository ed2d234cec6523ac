//! Telling a setting's name from a server's, in a list that was copied from a program's settings.
//! Only a name with no port can be in doubt.

use anyring_core::{Result, excerpt};

use super::Entry;
use super::words::is_plain;
use crate::error::{at, ensure};
use crate::table::is_address;

/// The last words of the names of settings that list servers.
const LIST_ENDINGS: &str = "
    address addresses addr addrs backends dsn endpoint endpoints host hosts list location locations
    nodes path peers server servers uri uris url urls";
/// The same for the settings that usually stand beside those.
const OTHER_ENDINGS: &str = "
    age alive attempts binary compression conns connections count database db delay distribution
    enabled expiration expire expiry failover failures hash idle interval keepalive lifetime limit
    max min mode ms namespace password persistent points port prefix protocol replicas retries retry
    seconds size ssl threshold timeout tls ttl user username version weight";

fn may_be_setting(entry: &Entry) -> bool {
    let name = &entry.node.name;
    entry.url.is_none() && !is_address(name) && !name.starts_with(['/', '[']) && !name.contains(':')
}

/// Whether the last word of `cache.servers`, `CACHE_SERVERS` or `cacheServers` is one of these.
fn ends_in(endings: &str, name: &str) -> bool {
    let word = name.rsplit(['.', '_', '-', '/']).next().unwrap_or(name);
    let has_lower = word.contains(|c: char| c.is_ascii_lowercase());
    let start = word.rfind(|c: char| has_lower && c.is_ascii_uppercase()).unwrap_or(0);
    endings.split_ascii_whitespace().any(|ending| ending.eq_ignore_ascii_case(&word[start..]))
}

fn refuse_if(is_doubtful: bool, name: &str) -> Result<()> {
    ensure!(
        !is_doubtful,
        "{:?} could be a setting's name or a node: keep only the servers, and give a node its port or a JSON list",
        excerpt(name)
    );
    Ok(())
}

/// Refuses a line's first name if a space sets it apart from what looks like its value: servers
/// with ports, or a list with commas.
pub fn check_line(line: &str, entries: &[Entry]) -> Result<()> {
    let [first, values @ ..] = entries else { return Ok(()) };
    let Some((start, rest)) = line.split_once(char::is_whitespace) else { return Ok(()) };
    let is_apart = start.trim_matches(['"', '\'']) == first.node.name
        && !rest.trim_start().starts_with([',', ';'])
        && !rest.split_whitespace().next().is_some_and(is_field);
    let is_value = values.iter().any(|value| !may_be_setting(value))
        || (values.len() > 1 && rest.contains(','));
    refuse_if(may_be_setting(first) && is_apart && is_value, &first.node.name)
}

/// Whether a word is a weight or another field of the name before it.
fn is_field(word: &str) -> bool {
    let word = word.split([',', ';']).next().unwrap_or(word);
    super::words::is_number(word) || word.split_once('=').is_some_and(|(name, _)| is_plain(name))
}

/// Refuses a name that ends as a setting's does, beside others that are plainly servers.
pub fn check_names(entries: &[Entry]) -> Result<()> {
    let is_list = |entry: &Entry| may_be_setting(entry) && ends_in(LIST_ENDINGS, &entry.node.name);
    let has_addresses = entries.iter().any(|entry| !may_be_setting(entry));
    let has_hosts = entries.iter().any(|entry| !is_plain(&entry.node.name) && !is_list(entry));
    let nexts = entries.iter().skip(1).map(Some).chain([None]);
    for (entry, next) in entries.iter().zip(nexts) {
        let name = &entry.node.name;
        let is_followed = next.is_some_and(|next| next.line == entry.line);
        let is_doubtful = if is_list(entry) {
            (has_addresses || has_hosts) && (is_followed || name.ends_with(['s', 'S']))
        } else if may_be_setting(entry) {
            has_addresses
                && (entry.has_weight || is_followed && !is_plain(name))
                && ends_in(OTHER_ENDINGS, name)
        } else {
            // As in `cache.servers:a:11211`.
            let parts = name.split_once(':').filter(|_| entry.url.is_none());
            parts.is_some_and(|(start, rest)| rest.contains(':') && ends_in(LIST_ENDINGS, start))
        };
        at(entry.line.unwrap_or(1), || refuse_if(is_doubtful, name))?;
    }
    Ok(())
}
