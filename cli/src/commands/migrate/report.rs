//! What `anyring migrate` says that it found and did.

use serde::Serialize;

use crate::error::Result;
use crate::migration::flow::{self, Flow};
use crate::migration::{Ground, Outcome, Servers, Spared, Survey};
use crate::output::Output;
use crate::output::text::{counted, grouped, printable};

const FLOWS_SHOWN: usize = 24;
const FAMILIES_SHOWN: usize = 12;
const CONFLICTS_SHOWN: usize = 5;

#[derive(Serialize)]
pub struct Report<'a> {
    applied: bool,
    keys: u64,
    in_place: u64,
    left_alone: u64,
    to_move: u64,
    moved: u64,
    /// Deleted, expired, overwritten or moved by a client in the meantime.
    gone: u64,
    pub failed: u64,
    pub conflicts: u64,
    conflicting_keys: Vec<String>,
    #[serde(flatten)]
    preparation: Option<Preparation>,
    families: &'a [Spared],
    flows: Vec<FlowReport>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Preparation {
    pub leftovers: u64,
    pub cleared: u64,
    /// Keys in their new places that may be current.
    pub kept: u64,
}

#[derive(Serialize)]
struct FlowReport {
    from: String,
    to: String,
    keys: u64,
}

impl<'a> Report<'a> {
    pub fn new(
        servers: &Servers,
        survey: &'a Survey,
        applied: bool,
        outcomes: &[Outcome],
        preparation: Option<Preparation>,
    ) -> Self {
        let total = |count: fn(&Outcome) -> u64| outcomes.iter().map(count).sum::<u64>();
        let has_moved = applied && preparation.is_none();
        let moved = if has_moved { total(|each| each.moved) } else { 0 };
        let (failed, counts) = (total(|each| each.left), survey.counts());
        let (to_move, in_place) = (flow::count(&survey.leaving), counts.staying + counts.arrived);
        let shown = |flow: &Flow| FlowReport {
            from: servers.shown(flow.from),
            to: servers.shown(flow.to),
            keys: flow.keys.len() as u64,
        };
        let mut flows: Vec<_> = survey.leaving.iter().map(shown).collect();
        flows.sort_by_key(|flow| std::cmp::Reverse(flow.keys));
        Self {
            applied,
            keys: survey.keys,
            in_place,
            left_alone: survey.keys.saturating_sub(in_place + to_move),
            to_move,
            moved,
            gone: if has_moved { to_move.saturating_sub(moved + failed) } else { 0 },
            failed,
            conflicts: total(|each| each.conflicts),
            conflicting_keys: outcomes
                .iter()
                .flat_map(|it| &it.conflicting)
                .map(printable)
                .collect(),
            preparation,
            families: &survey.spared,
            flows,
        }
    }

    /// What to do about the keys in conflict.
    pub fn conflict_advice(&self) -> String {
        let first = &self.conflicting_keys[..self.conflicting_keys.len().min(CONFLICTS_SHOWN)];
        format!(
            "{} in conflict, such as {}: the old place and the new hold different values, and both \
             were kept. If the new places hold leftovers, as after a failover or an earlier \
             cut-over, run `migrate --apply --keep old`. If a program wrote there with the new \
             ring alone, give --keep new. Overwriting a key settles it too",
            counted(self.conflicts, "key"),
            first.iter().map(|key| format!("{key:.80}")).collect::<Vec<_>>().join(", ")
        )
    }

    pub fn print(&self, out: &mut Output) -> Result {
        let (to_move, keys) = (grouped(self.to_move), counted(self.keys, "key"));
        out.lines([match (self.preparation, self.applied, self.to_move) {
            (Some(it), true, _) => {
                format!(
                    "Cleared {}. {to_move} of {keys} will move.",
                    counted(it.cleared, "leftover")
                )
            }
            (Some(it), false, _) => format!(
                "{} would be cleared{}. {to_move} of {keys} will move.",
                counted(it.leftovers, "leftover"),
                if it.leftovers > 0 { " with --apply" } else { "" }
            ),
            (None, true, _) => format!("Moved {} of {keys}.", grouped(self.moved)),
            (None, false, 0) => format!("0 of {keys} would move."),
            (None, false, _) => {
                format!("{to_move} of {keys} would move. Add --apply to move them.")
            }
        }])?;
        let again = match self.preparation.is_none() && self.applied {
            true => "Still to move, when you run it again",
            false => "Not dealt with, until you run it again",
        };
        let remarks = [
            (self.gone, "Deleted, overwritten or moved by others meanwhile"),
            (self.left_alone, "Left alone, as stale or another owner's"),
            (
                self.preparation.map_or(0, |it| it.kept),
                "Kept in their new places, where they may be current",
            ),
            (self.conflicts, "In conflict"),
            (self.failed - self.conflicts, again),
        ];
        let remarks = remarks.into_iter().filter(|&(count, _)| count > 0);
        out.lines(remarks.map(|(count, words)| format!("{words}: {}.", counted(count, "key"))))?;
        self.print_families(out)?;
        self.print_flows(out)
    }

    fn print_families(&self, out: &mut Output) -> Result {
        let (shown, rest) = self.families.split_at(self.families.len().min(FAMILIES_SHOWN));
        let row = |Spared { pattern, keys, ground }: &Spared| {
            let why = match ground {
                Ground::Excluded => "--exclude-prefix",
                Ground::Sessions => "PHP's sessions",
                Ground::AnotherOwner => "another owner's: the old ring places them only by chance",
                Ground::Unsure => "unsure: many are where neither ring puts them",
            };
            [pattern.clone(), grouped(*keys), why.into()]
        };
        if !shown.is_empty() {
            out.lines([""])?;
            out.table(Some(["left alone", "keys", ""]), b"<><", shown.iter().map(row))?;
        }
        out.lines(rest.first().map(|_| format!("and {} more, which --json lists", rest.len())))
    }

    fn print_flows(&self, out: &mut Output) -> Result {
        let (shown, rest) = self.flows.split_at(self.flows.len().min(FLOWS_SHOWN));
        if !shown.is_empty() {
            let row = |flow: &FlowReport| [flow.from.clone(), flow.to.clone(), grouped(flow.keys)];
            out.lines([""])?;
            out.table(Some(["from", "to", "keys"]), b"<<>", shown.iter().map(row))?;
        }
        out.lines(rest.first().map(|_| {
            let keys = grouped(rest.iter().map(|flow| flow.keys).sum());
            format!("and {keys} in {}, which --json lists", counted(rest.len(), "smaller flow"))
        }))
    }
}
