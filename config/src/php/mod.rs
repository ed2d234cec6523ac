//! PHP's session settings, in `php.ini`, a php-fpm pool or an Apache file.

mod access;
mod apache;
mod ini;
mod scopes;

use anyring_cache::sessions::{RING_SETTINGS, Site};
use anyring_core::{Result, excerpt};

use crate::error::{at, bail, ensure};
use crate::includes::Follower;
use crate::list;
use crate::pool::{Pool, choose, is_build_option};
use scopes::{Scopes, Setting};

const HANDLER: &str = "session.save_handler";
const PATH: &str = "session.save_path";

pub fn recognizes(text: &str) -> bool {
    let may_be =
        ["save_", "SAVE_", "Save_", "[PHP]", "[global]", "php_", "<VirtualHost", "ServerRoot"];
    if !may_be.iter().any(|word| text.contains(word)) {
        return false;
    }
    apache::recognizes(text) || ini::recognizes(text)
}

pub fn read(text: &str, wanted: Option<&str>, mut follower: Follower) -> Result<Pool> {
    let mut scopes = Scopes::default();
    if apache::recognizes(text) {
        apache::read(text, &mut follower, &mut scopes)?;
    } else {
        ini::read(text, &mut follower, &mut scopes)?;
    }
    let pools = scopes.with_sessions();
    ensure!(!pools.is_empty(), "it sets neither {HANDLER} nor {PATH}: give the file that does");
    let settings = scopes.in_force(choose(pools, wanted, "section")?);
    let find = |name| settings.iter().copied().find(|setting| setting.name == name);
    match (find(HANDLER), find(PATH)) {
        (Some(handler), path) => sessions(handler, path, &settings),
        (None, Some(path)) => path_alone(path),
        (None, None) => bail!("it sets neither {HANDLER} nor {PATH}"),
    }
}

fn sessions(handler: &Setting, path: Option<&Setting>, all: &[&Setting]) -> Result<Pool> {
    let name = handler.value()?;
    at(handler.place.clone(), || {
        ensure!(
            !name.eq_ignore_ascii_case("files"),
            "{HANDLER} is {:?}, which keeps sessions on no server",
            excerpt(name)
        );
        Ok(())
    })?;
    let settings = all.iter().copied().filter(|setting| RING_SETTINGS.contains(&&*setting.name));
    let ini = settings.clone().map(|setting| Ok((&*setting.name, setting.value()?)));
    let ini = ini.collect::<Result<Vec<_>>>()?;
    let servers = path.map_or(Ok(""), Setting::value)?;
    let found = Site::new(name, servers, None, &ini);
    let sessions = found.map_err(|error| {
        // A refusal starts with the name of the setting at fault.
        let is_named =
            |setting: &&Setting| error.to_string().split(' ').next() == Some(&setting.name);
        let at_fault = settings.chain([handler]).find(is_named).or(path).unwrap_or(handler);
        at_fault.place.blame(error)
    })?;
    let no_failover =
        sessions.never_ejects().then_some("memcached.sess_remove_failed_servers is not on");
    let ring = sessions.ring().clone();
    let access = access::of_servers(name, servers, ring.nodes().len(), all);
    Ok(Pool::configuration(ring, is_build_option).without_failover(no_failover).reached_by(access))
}

/// Without its handler the path names no scheme, and is a list much like any other.
fn path_alone(path: &Setting) -> Result<Pool> {
    let value = path.as_written()?;
    at(path.place.clone(), || {
        ensure!(
            !value.starts_with('/') || value.contains("sock"),
            "{PATH} is {:?}, which looks like a folder: if it is a socket, add {HANDLER}",
            excerpt(value)
        );
        Ok(())
    })?;
    let list = list::read_lines(value.lines().map(|line| (path.place.line, line)))?;
    // The handler `memcached` has a rule of its own for weights.
    let handlers_own = Site::new("memcached", value, None, &[]).ok();
    let list = list.or_under_its_scheme(handlers_own.map(|sessions| sessions.ring().clone()));
    Ok(Pool::list(list).holding_sessions())
}
