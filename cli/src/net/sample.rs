//! A sample of the keys on some servers. No value is read.

use anyring_cache::engine::{Cause, CauseKind};
use anyring_cache::{Router, ServerId, Settings};
use anyring_core::{Ring, hide_password};

use super::network::has_hung_up;
use super::{AT_ONCE, Asked, Logins, Network, argument, for_all, memcached, redis};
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
    // The router only numbers the servers, in this order, so any scheme would do.
    let ring = Ring::new(names.iter().copied(), "libmemcached-modula")?;
    let network =
        logins.reach(Router::new(&ring, Settings { protocol, ..Settings::default() })?)?;
    let ids = network.router().members();
    let blame = |id, cause: Cause| {
        let (name, reason) = (network.shown(id), network.explain(&cause));
        match cause.kind == CauseKind::System && cause.code != 0 && !has_hung_up(&cause) {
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
            let held =
                for_all(&ids, AT_ONCE, |&id| network.count_keys(id).map_err(|why| blame(id, why)))?;
            let total = held.iter().map(|&count| u128::from(count)).sum::<u128>().max(size as u128);
            let quota = |count| (size as u128 * u128::from(count)).div_ceil(total) as usize;
            let quotas = ids.iter().copied().zip(held.into_iter().map(quota));
            let quotas = Vec::from_iter(quotas.filter(|&(_, quota)| quota > 0));
            for_all(&quotas, AT_ONCE, |&(id, quota)| {
                Ok((names[id as usize], take(&network, id, quota).map_err(|why| blame(id, why))?))
            })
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

fn take(network: &Network, id: ServerId, quota: usize) -> Asked<Taken> {
    let mut keys = Vec::new();
    let keep = |more| {
        keys.extend(more);
        keys.len() < quota
    };
    let is_fair = if network.is_redis() {
        redis::list_keys(network, id, quota.clamp(100, redis::SCAN_COUNT), keep)?;
        true
    } else {
        memcached::list_keys(network, id, keep)?
    };
    keys.truncate(quota);
    Ok(Taken { keys, is_fair })
}
