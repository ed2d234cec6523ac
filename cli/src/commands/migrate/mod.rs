//! `anyring migrate`.

mod report;
mod sessions;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::time::Duration;

use anyring_cache::{Protocol, Purpose, Router, Settings, Side};
use anyring_core::{Braces, Ring};
use clap::{ArgGroup, ValueEnum};
use report::{Preparation, Report};

use crate::error::{Result, ensure, failure};
use crate::input::change::ChangeArguments;
use crate::input::values;
use crate::migration::checks::{self, AllVitals};
use crate::migration::flow::{self, Flow};
use crate::migration::{Claims, Ground, Job, Outcome, SESSION_PREFIXES, Servers, Survey, marks};
use crate::net::{Access, Logins};
use crate::output::text::{counted, excerpt, grouped};
use crate::output::{Output, Status, json, note, progress};

/// With so many times more keys of other owners than of its own, the old ring is taken to be wrong.
const OUTNUMBERED: u64 = 20;
/// A lock lasts for this many of the router's timeouts.
const TIMEOUTS_PER_LOCK: u32 = 4;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("protocol"))]
pub struct Arguments {
    /// The servers are Redis
    #[arg(long, group = "protocol")]
    redis: bool,
    /// The servers are memcached
    #[arg(long, group = "protocol")]
    memcached: bool,
    #[command(flatten)]
    plan: Plan,
    /// How long a key's lock lasts, for very large values or far servers
    #[arg(long, value_name = "SECONDS", default_value = "4", value_parser = values::seconds)]
    lock: Duration,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    /// Leave alone the keys that start with this; repeat for more
    #[arg(long, value_name = "TEXT", help_heading = "Whose keys they are")]
    exclude_prefix: Vec<OsString>,
    /// Take the keys that start with this for the ring's own; repeat for more
    #[arg(long, value_name = "TEXT", help_heading = "Whose keys they are")]
    include_prefix: Vec<OsString>,
    /// Go on although many keys are where neither ring puts them
    #[arg(long, help_heading = "Whose keys they are")]
    allow_strays: bool,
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

/// What to do with the keys, once they are found.
#[derive(clap::Args)]
struct Plan {
    /// Act. Without this, the servers are only checked and the keys counted
    #[arg(long)]
    apply: bool,
    /// Before the clients change: clear leftovers from the places that keys will move to
    #[arg(long)]
    prepare: bool,
    /// With --prepare: nothing has used the new ring yet, whatever the servers suggest
    #[arg(long, requires = "prepare")]
    not_begun: bool,
    /// Where a key's two places hold different values, the one to keep
    #[arg(long, value_name = "PLACE", conflicts_with = "prepare")]
    keep: Option<Place>,
    /// Move at most N keys a second
    #[arg(long, value_name = "N", value_parser = values::count)]
    rate: Option<usize>,
    /// Go on although a server must evict keys to make room
    #[arg(long)]
    allow_evictions: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Place {
    Old,
    New,
}

pub fn run(arguments: Arguments, out: &mut Output) -> Result<Status> {
    let Arguments { plan, hash_tag, .. } = arguments;
    let protocol = arguments.redis.then_some(Protocol::Redis);
    let protocol = protocol.or(arguments.memcached.then_some(Protocol::Memcached));
    let bytes = |texts: Vec<OsString>| -> Vec<_> {
        texts.into_iter().map(OsString::into_encoded_bytes).collect()
    };
    let (pools, excluded) =
        (arguments.change.pools(None, &arguments.access)?, bytes(arguments.exclude_prefix));
    if arguments.prefix.is_none()
        && let Some(site) = sessions::site(&pools)?
    {
        let (plan, pools, excluded, prints_json) = (&plan, &pools, &excluded[..], arguments.json);
        let migration = sessions::Migration { plan, pools, excluded, protocol, prints_json };
        return migration.run(site, &arguments.access, out);
    }
    let protocol =
        protocol.ok_or_else(|| failure!("say what the servers are: --redis or --memcached"))?;
    let pools = pools.map(|pool| (pool.ring, pool.access));
    let mut settings = Settings {
        protocol,
        hash_tag,
        timeout: Some((arguments.lock / TIMEOUTS_PER_LOCK).max(Duration::from_secs(1))),
        ..Settings::default()
    };
    let mut logins = Logins::new(protocol, arguments.access);
    for (ring, said) in &pools {
        logins.learn(names(ring), said)?;
    }
    logins.inherit(&Vec::from_iter(names(&pools[0].0)), names(&pools[1].0))?;
    settings.prefix = prefix(arguments.prefix, &logins)?;
    let [old, new] = [&pools[0].0, &pools[1].0].map(|ring| settings.adapt(ring));
    let (old, new) = (&old?, &new?);
    for ((given, _), adapted) in pools.iter().zip([old, new]) {
        names(given).zip(names(adapted)).for_each(|(given, name)| logins.respell(given, name));
    }
    let are_tags_unsaid = arguments.redis
        && settings.hash_tag.is_none()
        && [old, new].into_iter().any(leaves_tags_open);
    let mut claims = Claims {
        excluded,
        included: bytes(arguments.include_prefix),
        allows_strays: arguments.allow_strays,
    };
    let sessions = SESSION_PREFIXES.iter().map(|prefix| prefix.as_bytes());
    claims.included.extend(sessions.filter(|it| settings.prefix.starts_with(it)).map(Vec::from));

    let mut servers = Servers::new(logins.reach(Router::between(old, new, settings)?)?);
    let mut vitals = checks::introduce(&mut servers)?;
    let mut survey = survey(&servers, old, &claims, plan.prepare)?;
    if let Some(key) = survey.tagged.as_ref().filter(|_| are_tags_unsaid) {
        return Err(failure!(
            "the key {} has a hash tag. Say what the clients do: --hash-tag '{{}}' if they place \
             a key by its tag, or --hash-tag '' if they hash whole keys",
            excerpt(key)
        ));
    }
    let wrong_ring = wrong_ring(&survey).filter(|_| !claims.allows_strays);
    if let Some(doubt) = wrong_ring.as_ref().filter(|_| plan.apply) {
        return Err(failure!("{doubt}. Nothing was changed"));
    }
    checks::check_flows(&servers, &mut vitals, &mut survey.leaving, !plan.allow_evictions)?;

    let mut faults = BTreeSet::from_iter(wrong_ring.or_else(|| unsure(&survey)));
    let (outcomes, preparation) = match plan.prepare {
        true => plan.prepare(&servers, &mut survey, &mut faults)?,
        false => (plan.migrate(&servers, &survey, &vitals)?, None),
    };
    let report = Report::new(&servers, &survey, plan.apply, &outcomes, preparation);
    let busy = "keys stayed locked, or took too long to copy: see --lock";
    let failed = outcomes.into_iter().filter(|it| it.left > it.conflicts || it.may_have_lost);
    faults.extend(failed.map(|outcome| outcome.cause.unwrap_or(busy.into())));
    faults.extend((report.conflicts > 0).then(|| report.conflict_advice()));
    if plan.apply && !plan.prepare && faults.is_empty() {
        marks::finish(&servers, survey.unplaced + survey.spared_as(Ground::Excluded) > 0)?;
        marks::sweep_locks(&servers, &vitals)?;
    }

    match arguments.json {
        true => json::print(out, &report)?,
        false => report.print(out)?,
    }
    out.flush()?;
    for (&other, &first) in &servers.first_names {
        let [first, other] = [first, other].map(|id| servers.shown(id));
        note(&format!("{first} and {other} are one server, so no key moves between them"));
    }
    faults.iter().for_each(|fault| note(&format!("anyring: {fault}")));
    Ok(Status::negative_if(!faults.is_empty()))
}

impl Plan {
    fn migrate(
        &self,
        servers: &Servers,
        survey: &Survey,
        vitals: &AllVitals,
    ) -> Result<Vec<Outcome>> {
        let keep =
            self.keep.map(|place| if let Place::Old = place { Side::Old } else { Side::New });
        match (self.apply, keep) {
            (true, _) => {
                let vitals = Some(vitals).filter(|_| !self.allow_evictions);
                let job = Job { servers, purpose: Purpose::Move { keep }, rate: self.rate, vitals };
                work(&job, &survey.leaving, "moved")
            }
            (false, None) => inspect(servers, &survey.leaving),
            (false, Some(_)) => Ok(Vec::new()),
        }
    }

    fn prepare(
        &self,
        servers: &Servers,
        survey: &mut Survey,
        faults: &mut BTreeSet<String>,
    ) -> Result<(Vec<Outcome>, Option<Preparation>)> {
        let advice = "If nothing uses the new ring, add --not-begun to clear them";
        let mut kept = Vec::new();
        if self.not_begun && self.apply {
            marks::forget(servers)?;
        } else if !self.not_begun && marks::has_begun(servers)? {
            kept = std::mem::take(&mut survey.arrived);
            note(&format!(
                "The change has begun, so keys in their new places may be current. {advice}"
            ));
        } else if !self.not_begun {
            kept = marks::doubtful(survey);
            faults.extend(kept.first().and_then(|flow| flow.keys.iter().next()).map(|entry| {
                format!(
                    "{} in their new places, such as {}, may be current: few or none like them are \
                     in their old places. {advice}",
                    counted(flow::count(&kept), "key"),
                    excerpt(entry.key)
                )
            }));
        }
        let mut outcomes = inspect(servers, &kept)?;
        if self.apply {
            let job = Job { servers, purpose: Purpose::Prepare, rate: self.rate, vitals: None };
            outcomes.extend(work(&job, &survey.arrived, "cleared")?);
        }
        let (leftovers, kept) = (flow::count(&survey.arrived), flow::count(&kept));
        let cleared = outcomes.iter().map(|outcome| outcome.moved).sum();
        Ok((outcomes, Some(Preparation { leftovers, cleared, kept })))
    }
}

fn inspect(servers: &Servers, flows: &[Flow]) -> Result<Vec<Outcome>> {
    work(&Job { servers, purpose: Purpose::Inspect, rate: None, vitals: None }, flows, "checked")
}

fn work(job: &Job, flows: &[Flow], verb: &str) -> Result<Vec<Outcome>> {
    progress::during(
        |done| format!("{verb} {}", counted(done, "key")),
        |progress| {
            progress.expect(flow::count(flows));
            job.run(flows, progress)
        },
    )
}

/// Lists the old ring's live servers, and for a preparation the new ring's too.
fn survey(servers: &Servers, old: &Ring, claims: &Claims, prepares: bool) -> Result<Survey> {
    let mut listed = servers.router.members();
    listed.retain(|&id| {
        prepares || old.index_of(&servers.name(id)).is_some_and(|at| old.is_live(at))
    });
    let listed =
        Vec::from_iter(BTreeSet::from_iter(listed.into_iter().map(|id| servers.first_name(id))));
    progress::during(
        |done| format!("listed {}", counted(done, "key")),
        |progress| Survey::take(servers, &listed, claims, prepares, progress),
    )
}

fn names(ring: &Ring) -> impl Iterator<Item = &str> {
    ring.nodes().iter().map(|node| node.name.as_str())
}

/// The clients' prefix, by the argument and by the pools' files.
fn prefix(given: Option<OsString>, logins: &Logins) -> Result<Vec<u8>> {
    ensure!(
        given.is_some() || !logins.holds_sessions(),
        "this pool holds PHP's sessions. To move them, give the old settings and the new ones as \
         two files, each with its session.save_handler"
    );
    let mut prefixes: BTreeSet<Vec<u8>> = logins.prefixes().into_iter().map(Vec::from).collect();
    prefixes.extend(given.map(OsString::into_encoded_bytes));
    let shown: Vec<_> = prefixes.iter().map(|prefix| excerpt(prefix)).collect();
    ensure!(
        shown.len() <= 1,
        "the keys must have one prefix, but {} are given",
        shown.join(" and ")
    );
    Ok(prefixes.pop_first().unwrap_or_default())
}

/// Whether Redis's clients may use hash tags under this ring or not, and it does not say which.
fn leaves_tags_open(ring: &Ring) -> bool {
    let is_set = ring.changed_options().iter().any(|&(name, _)| name == "hash_tag");
    ring.scheme().conventions().braces == Braces::Undecided && !is_set
}

/// Under the wrong ring every family seems to be another owner's.
fn wrong_ring(survey: &Survey) -> Option<String> {
    let (counts, others) = (survey.counts(), survey.spared_as(Ground::AnotherOwner));
    let own = counts.staying + counts.leaving + counts.arrived;
    let has_family =
        survey.own.iter().any(|it| it.is_proven && it.counts.staying + it.counts.leaving > 0);
    (!has_family && others > OUTNUMBERED * own).then(|| {
        format!(
            "the old ring places {} of {} only by chance, and many are where neither ring puts \
             them. Check it with `anyring identify`, and give the clients' --prefix and --hash-tag. \
             If it has no keys here, add --allow-strays",
            grouped(others),
            counted(survey.keys, "key")
        )
    })
}

fn unsure(survey: &Survey) -> Option<String> {
    let family = survey.spared.iter().find(|spared| spared.ground == Ground::Unsure)?;
    Some(format!(
        "{}, such as those like {}, were left alone: so many are where neither ring puts them that \
         they may be another program's. If so, add --exclude-prefix. If those are only stale, add \
         --allow-strays",
        counted(survey.spared_as(Ground::Unsure), "key"),
        family.pattern
    ))
}
