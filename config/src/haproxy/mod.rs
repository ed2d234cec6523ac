//! `haproxy.cfg`: its sections, and the defaults from which each backend starts.

mod backend;
mod keywords;
mod server;
mod syntax;
mod tracking;

use anyring_core::{Result, excerpt};

use crate::error::bail;
use crate::pool::{Pool, choose};
use backend::Backend;
use syntax::Line;
use tracking::Tracker;

const PROXIES: [&str; 4] = ["defaults", "frontend", "backend", "listen"];
/// Some of these have `server` lines too, which are no backend's.
const OTHER_SECTIONS: [&str; 17] = [
    "acme",
    "cache",
    "crt-list",
    "crt-store",
    "fcgi-app",
    "global",
    "healthcheck",
    "http-errors",
    "log-forward",
    "log-profile",
    "mailers",
    "peers",
    "program",
    "resolvers",
    "ring",
    "traces",
    "userlist",
];
const USUAL_KEYWORDS: [&str; 9] = [
    "balance",
    "bind",
    "hash-type",
    "log",
    "mode",
    "option",
    "server",
    "server-template",
    "timeout",
];

/// A section with a keyword after it. Either alone could be a node in a plain list.
pub fn recognizes(text: &str) -> bool {
    if !PROXIES.iter().chain(&["global"]).any(|section| text.contains(section)) {
        return false;
    }
    let code = crate::text::lines(text).map(|(_, line)| line.split('#').next().unwrap_or_default());
    // nginx has `listen` and `server` too, but only once a block has opened.
    let mut starts = code.take_while(|line| !line.trim_end().ends_with([';', '{'])).map(|line| {
        let mut words = line.split_whitespace();
        (words.next().unwrap_or_default(), words.next())
    });
    let is_section = |(first, second): (&str, Option<&str>)| {
        matches!(first, "global" | "defaults") || (PROXIES.contains(&first) && second.is_some())
    };
    starts.any(is_section)
        && starts.any(|(first, second)| {
            USUAL_KEYWORDS.contains(&first)
                && second.is_some_and(|word| !word.contains('=') && word.parse::<f64>().is_err())
        })
}

pub struct Section {
    header: Line,
    /// The index of the `defaults` that it starts from.
    defaults: Option<usize>,
    lines: Vec<Line>,
}

pub fn read(text: &str, wanted: Option<&str>) -> Result<Pool> {
    let sections = sections(text)?;
    let is_server = |line: &Line| matches!(&*line.words[0], "server" | "server-template");
    let backends = (sections.iter().zip(0..))
        .filter(|(section, _)| section.is_backend() && section.lines.iter().any(is_server))
        .map(|(section, index)| (section.name().to_owned(), index));
    let backends: Vec<_> = backends.collect();
    if backends.is_empty() {
        bail!("it has no backend with a server");
    }
    let chosen = choose(backends, wanted, "backend")?;
    let mut tracker = Tracker::new(&sections);
    let backend = Backend::read(&sections, chosen, |_| true)?;
    backend.finish(sections[chosen].header.number, |server| tracker.is_down(chosen, server))
}

impl Section {
    fn is_backend(&self) -> bool {
        matches!(&*self.header.words[0], "backend" | "listen")
    }

    fn name(&self) -> &str {
        self.header.words.get(1).map_or("", String::as_str)
    }
}

fn sections(text: &str) -> Result<Vec<Section>> {
    let (mut sections, mut in_proxy) = (Vec::<Section>::new(), false);
    let (mut last_defaults, mut named_defaults) = (None, std::collections::HashMap::new());
    syntax::each_line(text, |line| {
        let keyword = &*line.words[0];
        if PROXIES.contains(&keyword) {
            let is_defaults = keyword == "defaults";
            let defaults = match &line.words[1..] {
                [.., from, name] if from == "from" => match named_defaults.get(name) {
                    Some(&index) => Some(index),
                    None => bail!("no `defaults` section above is named {:?}", excerpt(name)),
                },
                _ if is_defaults => None,
                _ => last_defaults,
            };
            if is_defaults {
                last_defaults = Some(sections.len());
                named_defaults.extend(line.words.get(1).map(|name| (name.clone(), sections.len())));
            }
            sections.push(Section { header: line, defaults, lines: Vec::new() });
            in_proxy = true;
        } else if OTHER_SECTIONS.contains(&keyword) {
            in_proxy = false;
        } else if let Some(section) = sections.last_mut().filter(|_| in_proxy) {
            section.lines.push(line);
        }
        Ok(())
    })?;
    Ok(sections)
}
