//! `anyring identify`.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs::OpenOptions;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyring_cache::Protocol;
use anyring_config::Pool;
use anyring_core::{
    Candidate, Identification, Node, Observation, Options, Ring, Verdict, hide_password,
};
use clap::{ArgGroup, ValueHint};
use serde::Serialize;

use crate::error::{Blame, Result};
use crate::input::files::{Input, check_one_stdin};
use crate::input::keys::{self, KeyType};
use crate::input::observations::{self, Seen};
use crate::input::source::List;
use crate::input::values;
use crate::net::{self, Access, Logins, sample};
use crate::output::text::{counted, percent, printable, scheme_title, weight};
use crate::output::{Output, Status, json, note, progress};
use crate::snippets;

const KEYS_PER_SERVER: usize = 400;

#[derive(clap::Args)]
#[command(group = ArgGroup::new("evidence").required(true))]
pub struct Arguments {
    /// Keys, each with the server that holds it; - is standard input
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath, group = "evidence")]
    observed: Option<Input>,
    /// Sample the keys of these memcached servers. No value is read
    #[arg(long, value_name = "LIST", group = "evidence")]
    memcached: Option<String>,
    /// The same for Redis servers
    #[arg(long, value_name = "LIST", group = "evidence")]
    redis: Option<String>,
    /// Keys to take from the servers in all [default: 400 for each]
    #[arg(long, value_name = "N", value_parser = values::count)]
    sample: Option<usize>,
    /// Use only the keys that start with this, and leave it out of the hash
    #[arg(long, value_name = "TEXT")]
    strip_prefix: Option<OsString>,
    /// Write the ring's JSON, if it is confirmed
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    save: Option<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "The pool, as far as it is known")]
    known: List,
    /// A name by which the clients may know a node; repeat for more
    #[arg(long, value_name = "NODE=NAME", value_parser = values::assignment)]
    other_name: Vec<(String, String)>,
    #[command(flatten, next_help_heading = "Reaching the servers")]
    access: Access,
}

pub fn run(arguments: Arguments, out: &mut Output) -> Result<Status> {
    let (seen, nodes) = arguments.evidence()?;
    let prefix = arguments.strip_prefix.as_ref().map_or(&b""[..], |text| text.as_encoded_bytes());
    let observed = seen.iter().filter_map(|(key, node)| {
        Some(Observation { key: key.strip_prefix(prefix)?, is_integer: false, node })
    });
    let observed: Vec<_> = observed.collect();
    let doing = format!("trying every scheme on {}", counted(observed.len(), "key"));
    let (found, key_type) =
        progress::during(|_| doing.clone(), |_| search(observed, &nodes, &arguments.other_name))?;

    let is_trusted =
        matches!(found.verdict, Verdict::Identified | Verdict::Indistinguishable | Verdict::Likely);
    let best = found.candidates.first();
    if let Some((path, best)) = arguments.save.as_ref().zip(best).filter(|_| is_trusted) {
        save(&best.ring, path).blame(path.display())?;
    }
    let verdict = match found.verdict {
        Verdict::NothingFits => {
            format!("{}. See --other-name, --strip-prefix and --nodes.", found.message)
        }
        _ => format!("{}.", found.message),
    };
    if arguments.json {
        let reports =
            found.candidates.iter().map(|each| Report::new(each, found.verdict, key_type));
        json::print(out, &reports.collect::<Vec<_>>())?;
        out.flush()?;
        note(&verdict);
    } else {
        let wrapping =
            textwrap::Options::new(100).word_splitter(textwrap::WordSplitter::NoHyphenation);
        out.lines(textwrap::wrap(&printable(verdict), wrapping))?;
        if let Some(best) = best {
            print_candidates(&found.candidates, best, out)?;
            let prefix = [prefix, best.unhashed_prefix.as_bytes()].concat();
            print_code(&best.ring, is_trusted, key_type, &prefix, out)?;
        }
    }
    Ok(Status::negative_if(!is_trusted))
}

impl Arguments {
    /// The keys that were seen, and the pool as far as it is known.
    fn evidence(&self) -> Result<(Vec<Seen>, Vec<Node>)> {
        check_one_stdin([self.observed.as_ref(), self.known.file.as_ref()])?;
        let pool = self.known.is_given().then(|| self.known.read(&self.access)).transpose()?;
        let known = pool.as_ref().map(|pool| pool.nodes().to_vec());
        if let Some(file) = &self.observed {
            let read = |_: &_| file.text().and_then(|text| observations::parse(&text));
            let seen = progress::during(|_| "reading the keys".into(), read);
            return Ok((seen.blame(file)?, known.unwrap_or_default()));
        }
        let protocol = if self.redis.is_some() { Protocol::Redis } else { Protocol::Memcached };
        let text = self.redis.as_ref().or(self.memcached.as_ref()).map_or("", String::as_str);
        let servers = self.known.read_other(net::argument(protocol), text, &self.access)?;
        let mut distinct = HashSet::new();
        let names = servers.nodes().iter().map(|node| node.name.as_str());
        let names: Vec<_> = names.filter(|&name| distinct.insert(name)).collect();
        let size = self.sample.unwrap_or(KEYS_PER_SERVER * names.len());
        let mut logins = Logins::new(protocol, self.access.clone());
        for said in pool.iter().chain([&servers]).map(Pool::access) {
            logins.learn(names.iter().copied(), &said)?;
        }
        let seen = sample(&logins, &names, size)?;
        Ok((seen, known.unwrap_or_else(|| servers.nodes().to_vec())))
    }
}

/// What fits, and what the keys were taken for: a file cannot tell 42 from "42".
fn search(
    mut observed: Vec<Observation>,
    nodes: &[Node],
    other_names: &[(String, String)],
) -> Result<(Identification, KeyType)> {
    let other_names: Vec<_> = other_names.iter().map(|(node, name)| (&**node, &**name)).collect();
    let found = anyring_core::identify(&observed, nodes, &other_names)?;
    let is_integer = |seen: &Observation| {
        keys::integer(seen.key).is_some_and(|number| number.to_string().as_bytes() == seen.key)
    };
    if !found.candidates.is_empty() || !observed.iter().all(is_integer) {
        return Ok((found, KeyType::Text));
    }
    observed.iter_mut().for_each(|seen| seen.is_integer = true);
    Ok((anyring_core::identify(&observed, nodes, &other_names)?, KeyType::Integer))
}

/// The document must have the names as they are hashed, so one with a password is kept private.
fn save(ring: &Ring, path: &Path) -> std::io::Result<()> {
    let mut file = OpenOptions::new().write(true).create(true).truncate(true).open(path)?;
    #[cfg(unix)]
    if snippets::has_passwords(ring) && file.metadata()?.is_file() {
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
    }
    writeln!(file, "{}", ring.to_json())
}

#[derive(Serialize)]
struct Report<'a> {
    scheme: &'a str,
    options: &'a Options,
    nodes: Vec<Node>,
    down: Vec<String>,
    agreement: f64,
    verdict: Verdict,
    observed_names: BTreeMap<String, String>,
    unhashed_prefix: &'a str,
    key_type: &'a str,
    python: String,
    javascript: String,
}

impl<'a> Report<'a> {
    fn new(candidate: &'a Candidate, verdict: Verdict, key_type: KeyType) -> Self {
        let Candidate { ring, agreement, observed_names, unhashed_prefix } = candidate;
        let hide = |(name, seen): (&String, &String)| {
            (hide_password(name).into(), hide_password(seen).into())
        };
        Self {
            scheme: ring.scheme().name(),
            options: ring.options(),
            nodes: snippets::nodes(ring),
            down: snippets::down(ring),
            agreement: *agreement,
            verdict,
            observed_names: observed_names.iter().map(hide).collect(),
            unhashed_prefix,
            key_type: if key_type == KeyType::Integer { "integer" } else { "text" },
            python: snippets::python(ring),
            javascript: snippets::javascript(ring),
        }
    }
}

fn print_candidates(candidates: &[Candidate], best: &Candidate, out: &mut Output) -> Result {
    let rows = candidates.iter().map(|each| [percent(each.agreement), scheme_title(&each.ring)]);
    out.lines([""])?;
    out.table(Some(["agreement", "scheme"]), b"><", rows)?;
    let rows = best.ring.nodes().iter().enumerate().map(|(index, node)| {
        let seen = best
            .observed_names
            .get(&node.name)
            .map(|name| format!("seen as {}", hide_password(name)));
        let down = (!best.ring.is_live(index)).then(|| "down".into());
        let remarks: Vec<_> = seen.into_iter().chain(down).collect();
        [hide_password(&node.name).into(), weight(node.weight), remarks.join(", ")]
    });
    out.lines([""])?;
    out.table(Some(["node", "weight", ""]), b"<><", rows)
}

fn print_code(
    ring: &Ring,
    is_trusted: bool,
    key_type: KeyType,
    prefix: &[u8],
    out: &mut Output,
) -> Result {
    let keys = if key_type == KeyType::Integer { "integers" } else { "text" };
    let advice = [
        (!is_trusted, "This is a guess. Confirm it with more keys before you rely on it.".into()),
        (ring.takes_integers(), format!("Give it the keys as {keys}.")),
        (!prefix.is_empty(), format!("Give it the keys without the prefix {}", printable(prefix))),
        (
            snippets::has_passwords(ring),
            "Put each password in place of its ***: it is hashed.".into(),
        ),
    ];
    out.lines([""])?;
    out.lines(advice.into_iter().filter_map(|(applies, line)| applies.then_some(line)))?;
    out.lines(["Python:", &snippets::python(ring), "JavaScript:", &snippets::javascript(ring)])
}
