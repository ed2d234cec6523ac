//! Names separated by commas, semicolons, spaces or lines, each perhaps with a weight.
//!
//! A misread list misplaces keys in silence, so what could be read two ways is refused.

use std::collections::HashSet;

use anyring_core::{Result, excerpt, limits};

use super::words::{self, NAME_HEADINGS, WEIGHT_HEADINGS, is_number, is_plain};
use super::{Entry, settings, url};
use crate::error::{at, bail, ensure, invalid};
use crate::table::is_address;

pub fn read<'a>(lines: impl Iterator<Item = (usize, &'a str)> + Clone) -> Result<Vec<Entry>> {
    let lines = || {
        let lines = lines.clone().map(|(number, line)| (number, content(line)));
        // Each line has a node, so more than these are refused whatever they hold.
        lines.filter(|&(_, line)| words(line).next().is_some()).take(limits::MAX_NODES + 2)
    };
    let all_words = || lines().flat_map(|(_, line)| words(line));
    let mut reader = Reader {
        entries: Vec::new(),
        several_lines: lines().nth(1).is_some(),
        numbers_are_names: all_words().all(is_number),
        has_addresses_or_weights: all_words().any(|word| !is_plain(word)),
        has_weight_column: lines().any(|(_, line)| {
            words(line).nth(1).is_some_and(is_number) && words(line).nth(2).is_none()
        }),
    };
    for (index, (number, line)) in lines().enumerate() {
        at(number, || {
            if index == 0 && reader.is_header(line)? { Ok(()) } else { reader.line(number, line) }
        })?;
    }
    check_title(&reader.entries)?;
    settings::check_names(&reader.entries)?;
    Ok(reader.entries)
}

/// Refuses one capitalized word above a list of addresses.
fn check_title(entries: &[Entry]) -> Result<()> {
    let [Entry { line: Some(line), node, .. }, rest @ ..] = entries else { return Ok(()) };
    let is_title = node.name.starts_with(char::is_uppercase)
        && node.name.chars().all(char::is_alphabetic)
        && node.weight == 1.0
        && rest.first().is_some_and(|next| next.line != Some(*line))
        && rest.iter().all(|entry| is_address(&entry.node.name));
    at(*line, || {
        ensure!(
            !is_title,
            "{:?} could be a title or a node: start a title with #, and give a node its port or a JSON list",
            excerpt(&node.name)
        );
        Ok(())
    })
}

/// A line without its comment.
fn content(line: &str) -> &str {
    let line = line.trim();
    if line.starts_with(';') || line.starts_with("//") || matches!(line, "sep=;" | "sep=,") {
        return "";
    }
    let mut hashes = line
        .match_indices('#')
        .filter(|&(at, _)| words::starts_comment(&line[at..]))
        .map(|(at, _)| &line[..at]);
    hashes.find(|before| before.is_empty() || before.ends_with(is_separator)).unwrap_or(line)
}

fn is_separator(character: char) -> bool {
    // Files that were joined have a BOM at the start of each.
    character.is_whitespace() || matches!(character, ',' | ';' | '\u{feff}')
}

fn words(line: &str) -> impl Iterator<Item = &str> + Clone {
    let is_list = |part: &str| {
        part.split_once('=').is_some_and(|(field, _)| {
            ["tokens", "slots"].iter().any(|list| list.eq_ignore_ascii_case(field))
        })
    };
    line.split(|character| is_separator(character) && character != ',')
        .flat_map(move |part| part.splitn(if is_list(part) { 1 } else { usize::MAX }, ','))
        .map(|word| word.trim_matches(['"', '\'']))
        .filter(|word| !word.is_empty())
}

struct Reader {
    entries: Vec<Entry>,
    several_lines: bool,
    /// Numbered buckets, as `jump` has.
    numbers_are_names: bool,
    has_addresses_or_weights: bool,
    /// Whether some line is a name and a number, as the rows of a table are.
    has_weight_column: bool,
}

impl Reader {
    fn is_header(&self, line: &str) -> Result<bool> {
        let is_among = |headings: &[&str], word: &str| {
            headings.iter().any(|heading| {
                heading.eq_ignore_ascii_case(word.trim_end_matches(['s', 'S', ':']))
                    || heading.eq_ignore_ascii_case(word)
            })
        };
        let is_name = |word: &str| is_among(&NAME_HEADINGS, word);
        match words(line).take(3).collect::<Vec<_>>()[..] {
            [name, weight] if is_name(name) && is_among(&WEIGHT_HEADINGS, weight) => Ok(true),
            _ if !self.several_lines => Ok(false),
            [name] if is_name(name) => {
                ensure!(
                    self.has_addresses_or_weights,
                    "{name:?} could be a header or a node: delete it, or give it a weight"
                );
                Ok(true)
            }
            ref columns
                if columns.iter().all(|word| is_plain(word))
                    && columns.iter().any(|word| is_name(word)) =>
            {
                Err(invalid!(
                    "this looks like a header, which needs exactly one column of servers, headed name, and beside it one headed weight or port"
                ))
            }
            _ => Ok(false),
        }
    }

    fn line(&mut self, number: usize, line: &str) -> Result<()> {
        url::check_credentials(line)?;
        let mut start = line.split_whitespace();
        ensure!(
            !(start.next() == Some("server")
                && !line.contains(',')
                && start.any(|word| !is_plain(word) && !is_number(word) && !word.contains('='))),
            "this is a line of an nginx upstream or a HAProxy backend: give the whole block, which says how keys are placed"
        );
        let first = self.entries.len();
        let several_words = words(line).nth(1).is_some();
        ensure!(
            !(self.numbers_are_names && self.several_lines && several_words),
            "these numbers could be names or weights: put one name on each line, or write name=weight"
        );
        for word in words(line) {
            let (field, value) = match word.split_once('=') {
                _ if is_number(word) && !self.numbers_are_names => ("weight".into(), word),
                Some((field, value)) if self.entries.len() > first => {
                    (field.to_ascii_lowercase(), value)
                }
                _ => (String::new(), word),
            };
            match (field.as_str(), self.entries[first..].last_mut()) {
                ("weight", Some(Entry { node, has_weight: has_weight @ false, .. })) => {
                    node.weight = words::weight(&node.name, value)?;
                    if value == word {
                        words::check_column(node, word)?;
                    }
                    *has_weight = true;
                }
                ("weight", _) => {
                    bail!("the weight {:?} has no name of its own before it", excerpt(value));
                }
                ("alias" | "zone" | "tokens" | "slots" | "backup", Some(Entry { node, .. })) => {
                    node.set_field(&field, value)?
                }
                _ => {
                    self.entries.push(words::entry(number, word)?);
                    limits::check_nodes(self.entries.len())?;
                }
            }
        }
        let entries = &self.entries[first..];
        if let [Entry { node: first, .. }, Entry { node: second, has_weight: false, .. }] = entries
        {
            ensure!(
                line.contains([',', ';'])
                    || !line.contains(&format!("{}:{} ", first.name, first.weight)),
                "{:?} could be twemproxy's alias or another node: put alias= or a comma before it",
                excerpt(&second.name)
            );
            ensure!(
                !self.has_weight_column || second.name.contains(['.', ':']),
                "{:?} stands where other lines have a weight",
                excerpt(&second.name)
            );
        }
        entries.iter().try_for_each(words::check_name)?;
        self.check_strays(line, entries)?;
        settings::check_line(line, entries)
    }

    /// Refuses a title, or a mistyped weight, that would pass for a name beside other names.
    fn check_strays(&self, line: &str, entries: &[Entry]) -> Result<()> {
        if entries.len() < 2 {
            return Ok(());
        }
        let words: HashSet<&str> = words(line).collect();
        let is_stray = |name: &str| is_plain(name) && words.contains(name);
        let names = entries.iter().map(|entry| &*entry.node.name);
        let bare = names.clone().filter(|name| is_plain(name)).count();
        let ambiguous = if self.several_lines {
            self.has_addresses_or_weights
        } else {
            bare < entries.len() && !line.contains(',')
        };
        if let Some(stray) = names.rev().find(|name| ambiguous && is_stray(name)) {
            bail!(
                "{:?} is neither an address nor a weight: if it names a node, give it a line of its own; start a comment with #",
                excerpt(stray)
            );
        }
        Ok(())
    }
}
