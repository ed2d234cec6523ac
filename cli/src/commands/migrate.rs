//! `anyring migrate`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::time::Duration;

use anyring_cache::{Protocol, Router, Settings};
use anyring_core::{Braces, Ring};
use clap::ArgGroup;
use serde::Serialize;

use crate::error::{Result, ensure};
use crate::input::change::ChangeArguments;
use crate::input::values;
use crate::migration::{Outcome, Servers, Survey, move_all};
use crate::net::Access;
use crate::output::text::{counted, excerpt, grouped};
use crate::output::{Output, Status, json, note, progress};

const FLOWS_SHOWN: usize = 24;
/// So many keys in neither ring's place are more than chance, if they are also a third of all.
const MANY_STRAYS: u64 = 200;
/// A lock lasts for this many of the router's timeouts.
const TIMEOUTS_PER_LOCK: u32 = 4;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("protocol").required(true))]
pub struct Arguments {
    /// The servers are Redis
    #[arg(long, group = "protocol")]
    redis: bool,
    /// The servers are memcached
    #[arg(long, group = "protocol")]
    memcached: bool,
    /// Move the keys. Without this, they are only counted
    #[arg(long)]
    apply: bool,
    /// Move at most N keys a second
    #[arg(long, value_name = "N", value_parser = values::count)]
    rate: Option<usize>,
    /// How long a key's lock lasts, for very large values or far servers
    #[arg(long, value_name = "SECONDS", default_value = "4", value_parser = values::seconds)]
    lock: Duration,
    /// Go on although many keys are where neither ring puts them
    #[arg(long)]
    allow_strays: bool,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    /// What they put before every key. Other keys are left alone
    #[arg(long, value_name = "TEXT", help_heading = "The clients' settings")]
    prefix: Option<OsString>,
    /// The two brackets of their hash tags, such as {}, or '' if they hash whole keys
    #[arg(long, value_name = "BRACKETS", help_heading = "The clients' settings")]
    hash_tag: Option<String>,
    #[command(flatten)]
    change: ChangeArguments,
    #[command(flatten, next_help_heading = "Reaching the servers")]
    access: Access,
}

#[derive(Serialize)]
struct Report {
    applied: bool,
    keys: u64,
    in_place: u64,
    left_alone: u64,
    to_move: u64,
    moved: u64,
    /// Deleted, expired, overwritten or moved by a client in the meantime.
    gone: u64,
    failed: u64,
    flows: Vec<FlowReport>,
}

#[derive(Serialize)]
struct FlowReport {
    from: String,
    to: String,
    keys: u64,
}

pub fn run(arguments: Arguments, out: &mut Output) -> Result<Status> {
    let Arguments { apply, rate, hash_tag, .. } = arguments;
    let settings = Settings {
        protocol: if arguments.redis { Protocol::Redis } else { Protocol::Memcached },
        prefix: arguments.prefix.unwrap_or_default().into_encoded_bytes(),
        hash_tag,
        timeout: Some((arguments.lock / TIMEOUTS_PER_LOCK).max(Duration::from_secs(1))),
        ..Settings::default()
    };
    let [old, new] = arguments.change.rings(None)?.map(|ring| settings.adapt(&ring));
    let (old, new) = (&old?, &new?);
    let are_tags_unsaid = arguments.redis
        && settings.hash_tag.is_none()
        && [old, new].into_iter().any(leaves_tags_open);
    let servers =
        Servers { router: Router::between(old, new, settings)?, access: arguments.access };

    let listing = |done| format!("listed {}", counted(done, "key"));
    let survey = progress::during(listing, |progress| Survey::take(&servers, old, progress))?;
    if let Some(key) = &survey.tagged {
        ensure!(
            !are_tags_unsaid,
            "the key {} has a hash tag. Say what the clients do: --hash-tag '{{}}' if they place \
             a key by its tag, or --hash-tag '' if they hash whole keys",
            excerpt(key)
        );
    }
    let doubt = doubt(&survey).filter(|_| !arguments.allow_strays);
    let mut outcomes = Vec::new();
    if apply {
        ensure!(doubt.is_none(), "{}. Nothing was moved", doubt.unwrap_or_default());
        survey.check_targets(&servers)?;
        outcomes = progress::during(
            |done| format!("moved {}", counted(done, "key")),
            |progress| {
                progress.expect(survey.to_move());
                move_all(&servers, &survey.flows, rate, progress)
            },
        )?;
    }

    let report = Report::new(&servers, &survey, apply.then_some(&outcomes));
    match arguments.json {
        true => json::print(out, &report)?,
        false => report.print(out)?,
    }
    out.flush()?;
    let busy = "keys stayed locked, or took too long to copy: see --lock";
    let failed = outcomes.iter().filter(|outcome| outcome.left > 0);
    let causes: BTreeSet<_> =
        failed.map(|outcome| outcome.cause.as_deref().unwrap_or(busy)).collect();
    doubt.as_deref().into_iter().chain(causes).for_each(|cause| note(&format!("anyring: {cause}")));
    Ok(Status::negative_if(report.failed > 0))
}

/// Whether Redis's clients may use hash tags under this ring or not, and it does not say which.
fn leaves_tags_open(ring: &Ring) -> bool {
    let is_set = ring.changed_options().iter().any(|&(name, _)| name == "hash_tag");
    ring.scheme().conventions().braces == Braces::Undecided && !is_set
}

/// Under the wrong rings, or among another program's keys, some keys seem by chance to be due for
/// a move, after which nobody would find them.
fn doubt(survey: &Survey) -> Option<String> {
    let placed = survey.in_place + survey.to_move() + survey.strays;
    (survey.strays >= MANY_STRAYS && 3 * survey.strays > placed).then(|| {
        format!(
            "{} of {} are where neither ring puts them. Check the old ring with `anyring identify`, \
             and give the clients' --prefix and --hash-tag. If those keys are only stale, add \
             --allow-strays",
            grouped(survey.strays),
            counted(placed, "key")
        )
    })
}

impl Report {
    fn new(servers: &Servers, survey: &Survey, outcomes: Option<&[Outcome]>) -> Self {
        let total = |count: fn(&Outcome) -> u64| outcomes.into_iter().flatten().map(count).sum();
        let (moved, failed): (u64, u64) = (total(|each| each.moved), total(|each| each.left));
        let (to_move, left_alone) = (survey.to_move(), survey.strays + survey.others);
        let flows = survey.flows.iter().map(|flow| FlowReport {
            from: servers.shown(flow.from),
            to: servers.shown(flow.to),
            keys: flow.keys.len() as u64,
        });
        let mut flows: Vec<_> = flows.collect();
        flows.sort_by_key(|flow| std::cmp::Reverse(flow.keys));
        Self {
            applied: outcomes.is_some(),
            keys: survey.in_place + to_move + left_alone,
            in_place: survey.in_place,
            left_alone,
            to_move,
            moved,
            gone: outcomes.map_or(0, |_| to_move.saturating_sub(moved + failed)),
            failed,
            flows,
        }
    }

    fn print(&self, out: &mut Output) -> Result {
        let (to_move, keys) = (grouped(self.to_move), counted(self.keys, "key"));
        out.lines([match (self.applied, self.to_move) {
            (true, _) => format!("Moved {} of {keys}.", grouped(self.moved)),
            (false, 0) => format!("0 of {keys} would move."),
            (false, _) => format!("{to_move} of {keys} would move. Add --apply to move them."),
        }])?;
        let remarks = [
            (self.gone, "Deleted, overwritten or moved by others meanwhile"),
            (self.left_alone, "Left alone, since they are not where the old ring puts its keys"),
            (self.failed, "Still to move, when you run it again"),
        ];
        let remarks = remarks.into_iter().filter(|&(count, _)| count > 0);
        out.lines(remarks.map(|(count, words)| format!("{words}: {}.", counted(count, "key"))))?;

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
