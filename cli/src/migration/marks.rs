//! Whether a change has begun. Before that, a key in its new place is a leftover. After that, it
//! may be the only current copy.

use std::collections::HashSet;

use anyring_cache::{Answer, Found, Opcode};

use super::checks::AllVitals;
use super::flow::{self, Flow};
use super::servers::Servers;
use super::survey::{Counts, Own, Survey};
use crate::error::Result;
use crate::net::{self, for_all};

/// With so many times more keys in their new places than in their old, the new ring seems in use.
const LOPSIDED: u64 = 10;
/// Fewer keys of a family in their new places do not show that.
const ENOUGH: u64 = 20;

/// Whether a client or a migration has left its mark on some server.
pub fn has_begun(servers: &Servers) -> Result<bool> {
    let Some([mark, _]) = servers.router.marks() else { return Ok(false) };
    Ok(ask_all(servers, Opcode::Look, &mark)?.iter().any(|answer| *answer != Answer::No))
}

/// Takes away the mark of this change.
pub fn forget(servers: &Servers) -> Result {
    let Some([mark, _]) = servers.router.marks() else { return Ok(()) };
    ask_all(servers, Opcode::Delete(None), &mark).map(drop)
}

/// All keys have moved, so a change back has not begun, though clients in the first step said so.
/// This change's own mark is needed only if `is_partial`: else the empty old places say the same.
pub fn finish(servers: &Servers, is_partial: bool) -> Result {
    let Some([mark, back]) = servers.router.marks() else { return Ok(()) };
    if back != mark {
        ask_all(servers, Opcode::Delete(None), &back)?;
    }
    if is_partial { Ok(()) } else { forget(servers) }
}

/// Takes out the keys in their new places that may be current although there is no mark. A program
/// that knows nothing of marks may have put them there.
pub fn doubtful(survey: &mut Survey) -> Vec<Flow> {
    let is_lopsided = |counts: Counts| counts.arrived > LOPSIDED * counts.leaving;
    let is_whole_lopsided = is_lopsided(survey.counts());
    let is_doubtful = |Own { counts, is_proven, .. }: &&Own| {
        let is_in_use = counts.staying + counts.leaving > 0;
        let seems_moved = counts.staying > 0 && counts.arrived >= ENOUGH && is_lopsided(*counts);
        is_whole_lopsided || seems_moved || !is_proven && !is_in_use
    };
    let shapes: HashSet<_> =
        survey.own.iter().filter(is_doubtful).flat_map(|own| &own.shapes).collect();
    flow::extract(&mut survey.arrived, |entry| shapes.contains(&entry.shape))
}

/// Ends the locks that a killed process left on servers where locks cannot be given an expiry.
pub fn sweep_locks(servers: &Servers, vitals: &AllVitals) -> Result {
    let mut at_risk = servers.distinct();
    at_risk.retain(|id| vitals[id].evicts_expiring_keys);
    let swept = for_all(&at_risk, net::AT_ONCE, |&id| {
        let mut locks = Vec::new();
        let keep_locks = |keys: &[Vec<u8>]| {
            locks.extend(keys.iter().filter(|key| Found::of(key) == Found::Lock).cloned());
        };
        servers.network.list_keys(id, keep_locks)?;
        // Taking one succeeds only once its time is over, and this one does expire.
        let lock = Opcode::Lock { seconds: 1, expires: true };
        servers.network.ask_each(id, lock, locks.iter().map(Vec::as_slice), |_, _| {})
    });
    swept.map(drop)
}

fn ask_all(servers: &Servers, opcode: Opcode, key: &[u8]) -> Result<Vec<Answer>> {
    let answers = for_all(&servers.distinct(), net::AT_ONCE, |&id| {
        let answers = servers.network.ask(id, opcode.clone(), &[key]);
        answers.map_err(|error| servers.network.blame(id, &error))
    });
    Ok(answers?.into_iter().flatten().collect())
}
