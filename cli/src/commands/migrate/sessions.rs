//! `anyring migrate` between two files of PHP's settings.

use std::io::Write;

use anyring_cache::Protocol;
use anyring_cache::sessions::{Pass, Site};
use serde::Serialize;

use super::{Place, Plan, names};
use crate::error::{Result, ensure};
use crate::input::source::Loaded;
use crate::migration::checks;
use crate::migration::site::{SiteMover, Tally};
use crate::net::{self, Access};
use crate::output::text::counted;
use crate::output::{Output, Status, json, note, progress};

/// It counts sessions, and names none, since an id lets anyone log in.
#[derive(Default, Serialize)]
struct Report {
    applied: bool,
    to_move: u64,
    moved: u64,
    conflicts: u64,
    failed: u64,
    left_alone: u64,
    leftovers: u64,
    cleared: u64,
    kept: u64,
}

pub struct Migration<'a> {
    pub plan: &'a Plan,
    pub pools: &'a [Loaded; 2],
    pub excluded: &'a [Vec<u8>],
    pub protocol: Option<Protocol>,
    pub prints_json: bool,
}

/// The site that is between the two pools, if both are PHP's sessions.
pub fn site([old, new]: &[Loaded; 2]) -> Result<Option<Site>> {
    let (Some(before), Some(after)) = (old.site.clone(), new.site.clone()) else { return Ok(None) };
    let (before, after) = (before?, after?);
    let site = after.after(&before)?;
    ensure!(
        *site.ring() == new.ring && *before.after(&after)?.ring() == old.ring,
        "to move PHP's sessions, give its old settings and its new ones as two files, with no \
         argument that changes a ring"
    );
    Ok(Some(site))
}

impl Migration<'_> {
    pub fn run(&self, site: Site, access: &Access, out: &mut Output) -> Result<Status> {
        let plan = self.plan;
        ensure!(
            !matches!(plan.keep, Some(Place::New)),
            "sessions have no --keep new: give --keep old, or destroy those that are in conflict"
        );
        let said = self.pools.iter().flat_map(|Loaded { ring, access, .. }| {
            names(ring).filter_map(|name| access.get(name).ok().flatten())
        });
        let (sessions, network) = access.reach_site(site, &Vec::from_iter(said))?;
        let own = if network.is_redis() { Protocol::Redis } else { Protocol::Memcached };
        ensure!(
            self.protocol.is_none_or(|given| given == own),
            "the handler of these sessions needs {}",
            net::argument(own)
        );
        let mut vitals = checks::examine(&network)?;
        let mover = SiteMover { sessions, network, rate: plan.rate };
        let clears = plan.prepare || plan.keep.is_some();
        let found = progress::during(
            |done| format!("listed {}", counted(done, "key")),
            |progress| mover.find(self.excluded, clears, progress),
        )?;
        if !plan.allow_evictions {
            mover.check_room(&found, &mut vitals)?;
        }
        let targets = Some(found.targets(vitals)).filter(|_| !plan.allow_evictions);

        let (mut report, mut faults) =
            (Report { applied: plan.apply, ..Report::default() }, vec![]);
        let mut run = |pass, ids, verb: &str| -> Result<Tally> {
            let vitals = targets.as_ref().filter(|_| pass == Pass::Move);
            let mut tally = progress::during(
                |done| format!("{verb} {}", counted(done, "session")),
                |progress| mover.run(pass, ids, vitals, progress),
            )?;
            faults.extend(std::mem::take(&mut tally.causes));
            Ok(tally)
        };
        if clears {
            let pass = Pass::Clear { is_sure: plan.not_begun, acts: plan.apply };
            let tally = run(pass, found.arrived.into_iter().collect(), "cleared")?;
            (report.leftovers, report.failed) = (tally.done, tally.failed);
            report.cleared = if plan.apply { tally.done } else { 0 };
            report.kept = if plan.prepare { tally.disputed } else { 0 };
        }
        let moves = plan.apply && !plan.prepare;
        let (pass, verb) = if moves { (Pass::Move, "moved") } else { (Pass::Inspect, "checked") };
        let tally = run(pass, found.leaving.into_keys().collect(), verb)?;
        report.to_move = tally.done + tally.disputed + tally.failed;
        report.moved = if moves { tally.done } else { 0 };
        // A dry run has left the leftovers that it would clear.
        report.conflicts = if clears && !plan.apply { 0 } else { tally.disputed };
        report.failed += tally.failed + report.conflicts;
        report.left_alone = tally.foreign;

        faults.extend(report.advice());
        match self.prints_json {
            true => json::print(out, &report)?,
            false => report.print(plan, out)?,
        }
        out.flush()?;
        faults.dedup();
        faults.iter().for_each(|fault| note(&format!("anyring: {fault}")));
        Ok(Status::negative_if(!faults.is_empty()))
    }
}

impl Report {
    fn advice(&self) -> impl Iterator<Item = String> {
        let conflicts = format!(
            "{} in conflict: the old path and the new hold different ones, and both were kept. If \
             the new places hold leftovers, as after a failover, run `migrate --apply --keep old`",
            counted(self.conflicts, "session")
        );
        let kept = format!(
            "{} in their new places may be current, since the old path has no other copy. If \
             nothing uses the new path, add --not-begun to clear them",
            counted(self.kept, "session")
        );
        let advice = [(self.conflicts, conflicts), (self.kept, kept)];
        advice.into_iter().filter(|&(count, _)| count > 0).map(|(_, words)| words)
    }

    fn print(&self, plan: &Plan, out: &mut Output) -> Result {
        let (to_move, leftovers) =
            (counted(self.to_move, "session"), counted(self.leftovers, "leftover"));
        out.lines([match (plan.prepare, plan.apply) {
            (true, true) => format!("Cleared {leftovers}. {to_move} will move."),
            (true, false) => format!("{leftovers} would be cleared. {to_move} will move."),
            (false, true) => format!("Moved {}.", counted(self.moved, "session")),
            (false, false) if self.to_move == 0 => format!("{to_move} would move."),
            (false, false) => format!("{to_move} would move. Add --apply to move them."),
        }])?;
        let remarks = [
            (self.left_alone, "Left alone, since they hold no session", "key"),
            (self.kept, "Kept in their new places, where they may be current", "session"),
            (self.conflicts, "In conflict", "session"),
            (self.failed - self.conflicts, "Not dealt with, until you run it again", "session"),
        ];
        let remarks = remarks.into_iter().filter(|&(count, ..)| count > 0);
        out.lines(remarks.map(|(count, words, noun)| format!("{words}: {}.", counted(count, noun))))
    }
}
