//! What the command line says of one ring.

use std::ffi::OsString;
use std::path::Path;

use anyring_config::{Accesses, Included, Includes, Pool, SiteSettings};
use anyring_core::Ring;
use clap::{Args, ValueHint};

use super::discovery::expanded;
use super::files::Input;
use super::values::{self, Names};
use crate::error::{Blame, Failure, Result, ensure, failure, reason};
use crate::net::Access;
use crate::output::note;
use crate::output::text::needed_options;

/// The arguments that name the servers.
#[derive(Args, Clone, Default)]
pub struct List {
    /// The servers, as in a:11211,b:11211=2, elasticache://ENDPOINT or dns://NAME:PORT
    #[arg(long, value_name = "LIST", conflicts_with = "file")]
    pub nodes: Vec<OsString>,
    /// A server list, a ring's JSON, or another program's configuration
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    pub file: Option<Input>,
    /// The pool, upstream or backend, if the file has several
    #[arg(long, value_name = "NAME")]
    pub pool: Option<String>,
}

#[derive(Args, Clone)]
pub struct Source {
    #[command(flatten)]
    pub list: List,
    /// The placement rule: see `anyring schemes`
    #[arg(long, value_name = "NAME")]
    pub scheme: Option<String>,
    /// An option of the scheme; repeat for more
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::assignment)]
    pub option: Vec<(String, String)>,
    /// The nodes that are down, separated by commas
    #[arg(long, value_name = "NAMES")]
    pub down: Vec<Names>,
}

impl List {
    pub fn is_given(&self) -> bool {
        !self.nodes.is_empty() || self.file.is_some()
    }

    fn place(&self) -> String {
        self.file.as_ref().map_or("the list of nodes".into(), Input::to_string)
    }

    pub fn read(&self, access: &Access) -> Result<Pool> {
        ensure!(self.is_given(), "name the servers with --nodes LIST or --file FILE");
        let main = self.file.as_ref().and_then(|file| file.path().parent());
        let folder = Folder(main.unwrap_or(Path::new("")));
        let read = |text: String| read_pool(&text, self.pool.as_deref(), Some(&folder));
        self.text(access).and_then(read).blame(self.place())
    }

    /// The servers of another argument, which may be an endpoint of this pool.
    pub fn read_other(&self, argument: &str, text: &str, access: &Access) -> Result<Pool> {
        listed(argument, &expanded(text.into(), self.pool.as_deref(), access).blame(argument)?)
    }

    fn text(&self, access: &Access) -> Result<String> {
        if let Some(file) = &self.file {
            return file.text();
        }
        let text = self.nodes.join("\n".as_ref());
        ensure!(
            !Path::new(&text).is_file(),
            "{} is a file: read it with --file, or add a comma if it names a node",
            text.display()
        );
        let text = String::from_utf8(text.into_encoded_bytes());
        expanded(text.map_err(|error| failure!("{error}"))?, self.pool.as_deref(), access)
    }
}

fn read_pool(text: &str, pool: Option<&str>, includes: Option<&dyn Includes>) -> Result<Pool> {
    ensure!(!text.trim().is_empty(), "it is empty");
    let pool = anyring_config::read(text, pool, includes)?;
    ensure!(!pool.nodes().is_empty(), "it lists no server");
    Ok(pool)
}

/// The servers that one argument lists.
pub fn listed(argument: &str, text: &str) -> Result<Pool> {
    read_pool(text, None, None).blame(argument)
}

/// Where a configuration's relative includes start.
struct Folder<'a>(&'a Path);

impl Includes for Folder<'_> {
    fn files(&self, pattern: &str) -> std::result::Result<Vec<Included>, String> {
        let folder = glob::Pattern::escape(&self.0.to_string_lossy());
        let pattern = Path::new(&folder).join(pattern);
        // As in glob(3), a wildcard does not match a hidden file, such as an editor's copy.
        let rules =
            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let paths =
            glob::glob_with(&pattern.to_string_lossy(), rules).map_err(|error| error.msg)?;
        let read = |path: glob::GlobResult| {
            let path = path.map_err(|error| {
                format!("{}: {}", error.path().display(), reason(error.error()))
            })?;
            // An absolute path is never `-`.
            let file = Input::from(std::path::absolute(&path).unwrap_or(path).into_os_string());
            match file.text().blame(&file) {
                Ok(text) => Ok(Included { path: file.to_string(), text }),
                Err(Failure::Message(message)) => Err(message),
                Err(Failure::ClosedPipe) => Err(format!("{file} is a closed pipe")),
            }
        };
        paths.map(read).collect()
    }
}

/// A ring as its file describes it.
#[derive(Clone)]
pub struct Loaded {
    pub ring: Ring,
    /// The setting, if any, under which the program leaves a dead node's keys where they are.
    pub no_failover: Option<&'static str>,
    /// What the file says about reaching each node's data.
    pub access: Accesses,
    /// If the file is PHP's, all that it says of sessions.
    pub site: Option<anyring_core::Result<SiteSettings>>,
}

impl Loaded {
    /// The ring with these down, as well as those that its file marks.
    pub fn with_down<'a>(&'a self, names: impl Iterator<Item = &'a str>) -> Result<Ring> {
        let mut names = names.peekable();
        if let Some(setting) = self.no_failover.filter(|_| names.peek().is_some()) {
            return Err(failure!("{setting}, so a dead node's keys fail and none moves"));
        }
        Ok(self.ring.with_down(self.ring.down().chain(names))?)
    }
}

impl Source {
    /// With the file that stood alone on the command line, if one did.
    pub fn or_file(mut self, file: Option<Input>) -> Self {
        self.list.file = self.list.file.or(file);
        self
    }

    pub fn ring(&self, access: &Access) -> Result<Ring> {
        self.load(None, access)?.with_down(Names::all(&self.down))
    }

    /// The ring, before `down`. A plain list takes what is left unsaid from `like`.
    pub fn load(&self, like: Option<&Ring>, access: &Access) -> Result<Loaded> {
        let pool = self.list.read(access)?;
        let (scheme, options) = match pool.scheme() {
            Some(_) => (self.scheme.as_deref().unwrap_or_default(), self.options()?),
            None => self.settings(like)?,
        };
        let ring = pool.ring(scheme, &options).blame(self.list.place())?;
        let is_given = |option| options.iter().any(|&(name, _)| name == option);
        if let Some(assumed) = pool.assumption().filter(|each| !each.option.is_some_and(is_given)) {
            note(&format!("{}: {}", self.list.place(), assumed.message));
        }
        let (access, site) = (pool.access_in(&ring), pool.site().cloned());
        Ok(Loaded { access, site, no_failover: pool.no_failover(), ring })
    }

    /// The scheme and its options, checked. Those that are left unsaid are `like`'s.
    pub fn settings(&self, like: Option<&Ring>) -> Result<(&str, Vec<(&str, String)>)> {
        let scheme = self.scheme.as_deref().or(like.map(|ring| ring.scheme().name()));
        let scheme = scheme.filter(|scheme| !scheme.is_empty()).ok_or_else(|| {
            failure!(
                "{} names no scheme, so give --scheme: `anyring schemes` lists them, \
                 and `anyring identify` finds the one that a cluster uses",
                self.list.place()
            )
        })?;
        let mut options = self.options()?;
        for (name, value) in like
            .filter(|ring| ring.scheme().name() == scheme)
            .map(needed_options)
            .unwrap_or_default()
        {
            if options.iter().all(|&(given, _)| given != name) {
                options.push((name, value.to_string()));
            }
        }
        Ring::with_options([""; 0], scheme, &options)?;
        Ok((scheme, options))
    }

    /// An option may be repeated with the same value.
    fn options(&self) -> Result<Vec<(&str, String)>> {
        let mut options = std::collections::BTreeMap::new();
        for (name, value) in &self.option {
            let first = *options.entry(name.as_str()).or_insert(value);
            ensure!(first == value, "the option `{name}` is given twice");
        }
        Ok(options.into_iter().map(|(name, value)| (name, value.clone())).collect())
    }
}
