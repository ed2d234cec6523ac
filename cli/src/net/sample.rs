//! A sample of the keys on some servers. No value is read.

use std::io;

use anyring_cache::Protocol;
use anyring_core::hide_password;

use super::{AT_ONCE, Connection, Logins, argument, count_keys, for_all, memcached, redis};
use crate::error::{Result, failure};
use crate::input::observations::Seen;
use crate::output::text::counted;
use crate::output::{note, progress};

struct Taken {
    keys: Vec<Vec<u8>>,
    is_fair: bool,
}

/// About `size` keys, each with its server. A server gives keys in proportion to those that it
/// holds, since that suggests its weight. All must answer, or the pool would look smaller than it is.
pub fn sample(logins: &Logins, names: &[&str], size: usize) -> Result<Vec<Seen>> {
    let protocol = logins.protocol;
    let blame = |name: &str, error: io::Error| {
        let (name, reason) = (hide_password(name), logins.explain(&error));
        match error.raw_os_error().is_some() && error.kind() != io::ErrorKind::WouldBlock {
            true => failure!(
                "cannot sample {name}: {reason}. If it is down, name it in --nodes but not in {}",
                argument(protocol)
            ),
            false => failure!("cannot sample {name}: {reason}"),
        }
    };
    let taken = progress::during(
        |_| format!("sampling {}", counted(names.len(), "server")),
        |_| {
            let held = for_all(names, AT_ONCE, |name| {
                let counted = logins.connect(name).and_then(|mut to| count_keys(protocol, &mut to));
                counted.map_err(|error| blame(name, error))
            })?;
            let total = held.iter().map(|&count| u128::from(count)).sum::<u128>().max(size as u128);
            let quota = |count| (size as u128 * u128::from(count)).div_ceil(total) as usize;
            let quotas = names.iter().copied().zip(held.into_iter().map(quota));
            for_all(
                &quotas.filter(|&(_, quota)| quota > 0).collect::<Vec<_>>(),
                AT_ONCE,
                |&(name, quota)| {
                    let taken =
                        logins.connect(name).and_then(|mut to| take(protocol, &mut to, quota));
                    Ok((name, taken.map_err(|error| blame(name, error))?))
                },
            )
        },
    )?;
    let mut seen = Vec::new();
    for (name, Taken { keys, is_fair }) in taken {
        if !is_fair {
            let name = hide_password(name);
            note(&format!(
                "{name} can only list its oldest keys first: they may be from an earlier pool"
            ));
        }
        seen.extend(keys.into_iter().map(|key| (key, name.into())));
    }
    Ok(seen)
}

fn take(protocol: Protocol, connection: &mut Connection, quota: usize) -> io::Result<Taken> {
    if protocol != Protocol::Redis {
        let mut dump = memcached::Dump::start(connection)?;
        let keys = std::iter::from_fn(|| dump.next_key().transpose()).take(quota);
        return Ok(Taken {
            keys: keys.collect::<io::Result<_>>()?,
            is_fair: dump.is_in_hash_order,
        });
    }
    let (mut scan, mut keys) = (redis::Scan::new(), Vec::new());
    while keys.len() < quota
        && let Some(more) = scan.next_keys(connection, quota.clamp(100, redis::SCAN_COUNT))?
    {
        keys.extend(more);
    }
    keys.truncate(quota);
    Ok(Taken { keys, is_fair: true })
}
