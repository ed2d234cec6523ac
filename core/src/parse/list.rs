//! Names separated by commas, semicolons, spaces or lines, each perhaps with a weight.
//!
//! A misread list misplaces keys in silence, so what could be read two ways is refused.

use std::collections::HashSet;

use super::save_path;
use super::words::{check_column, check_name, named, weight};
use crate::error::{Result, ensure, invalid};
use crate::limits;
use crate::node::Node;
use crate::secret::excerpt;

const NAME_HEADINGS: [&str; 8] =
    ["name", "node", "server", "host", "hostname", "address", "addr", "ip"];
const WEIGHT_HEADINGS: [&str; 3] = ["weight", "mem", "memory"];

/// The nodes, each with the number of its line.
pub(super) fn read(text: &str) -> Result<Vec<(usize, Node)>> {
    let lines = || {
        let lines =
            text.lines().flat_map(|line| line.trim_end_matches('\r').split('\r')).map(content);
        (1..).zip(lines).filter(|&(_, line)| words(line).next().is_some())
    };
    let all_words = || lines().flat_map(|(_, line)| words(line));
    let mut reader = Reader {
        nodes: Vec::new(),
        several_lines: lines().nth(1).is_some(),
        numbers_are_names: all_words().all(is_number),
        has_addresses_or_weights: all_words().any(|word| !is_plain(word)),
        has_weight_column: lines().any(|(_, line)| {
            words(line).nth(1).is_some_and(is_number) && words(line).nth(2).is_none()
        }),
    };
    for (index, (number, line)) in lines().enumerate() {
        let mut read = || {
            if index == 0 && reader.is_header(line)? { Ok(()) } else { reader.line(number, line) }
        };
        read().map_err(|error| error.at(format_args!("line {number}")))?;
    }
    Ok(reader.nodes)
}

/// A line without its comment, and without the name of a PHP setting.
fn content(line: &str) -> &str {
    let line = line.trim_start_matches('\u{feff}').trim();
    if line.starts_with(';') || line.starts_with("//") {
        return "";
    }
    let mut hashes = line.match_indices('#').map(|(at, _)| &line[..at]);
    let line =
        hashes.find(|before| before.is_empty() || before.ends_with(is_separator)).unwrap_or(line);
    save_path::setting(line).unwrap_or(line)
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

fn is_number(word: &str) -> bool {
    word.parse::<f64>().is_ok()
}

/// Whether a word could as well be prose, or a mistyped weight, as a name.
fn is_plain(word: &str) -> bool {
    !is_number(word) && !word.trim_end_matches([':', '.']).contains([':', '.', '/', '='])
}

struct Reader {
    nodes: Vec<(usize, Node)>,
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
                    "a header must have the columns name and weight, in that order, and a name must include its port"
                ))
            }
            _ => Ok(false),
        }
    }

    fn line(&mut self, number: usize, line: &str) -> Result<()> {
        let first = self.nodes.len();
        let several_words = words(line).nth(1).is_some();
        ensure!(
            !(self.numbers_are_names && self.several_lines && several_words),
            "these numbers could be names or weights: put one name on each line, or write name=weight"
        );
        let mut weighed = false;
        for word in words(line) {
            let (field, value) = match word.split_once('=') {
                _ if is_number(word) && !self.numbers_are_names => ("weight".into(), word),
                Some((field, value)) if self.nodes.len() > first => {
                    (field.to_ascii_lowercase(), value)
                }
                _ => (String::new(), word),
            };
            match (field.as_str(), self.nodes[first..].last_mut()) {
                ("weight", Some((_, node))) if !weighed => {
                    node.weight = weight(&node.name, value)?;
                    if value == word {
                        check_column(node, word)?;
                    }
                    weighed = true;
                }
                ("weight", _) => {
                    return Err(invalid!(
                        "the weight {:?} has no name of its own before it",
                        excerpt(value)
                    ));
                }
                ("alias" | "zone" | "tokens" | "slots", Some((_, node))) => {
                    node.set_field(&field, value)?
                }
                _ => {
                    let node;
                    (node, weighed) = named(word)?;
                    self.nodes.push((number, node));
                    limits::check_nodes(self.nodes.len())?;
                }
            }
        }
        let nodes = &self.nodes[first..];
        if let ([(_, first), (_, second)], false) = (nodes, weighed) {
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
        nodes.iter().try_for_each(|(_, node)| check_name(&node.name))?;
        self.check_strays(line, nodes)
    }

    /// Refuses a title, or a mistyped weight, that would pass for a name beside other names.
    fn check_strays(&self, line: &str, nodes: &[(usize, Node)]) -> Result<()> {
        let words: HashSet<&str> = words(line).collect();
        let is_stray = |name: &str| is_plain(name) && words.contains(name);
        let bare = nodes.iter().filter(|(_, node)| is_plain(&node.name)).count();
        let ambiguous = if self.several_lines {
            self.has_addresses_or_weights
        } else {
            bare < nodes.len() && !line.contains(',')
        };
        if let Some((_, stray)) =
            nodes.iter().rfind(|(_, node)| ambiguous && nodes.len() > 1 && is_stray(&node.name))
        {
            return Err(invalid!(
                "{:?} is neither an address nor a weight: if it names a node, give it a line of its own; start a comment with #",
                excerpt(&stray.name)
            ));
        }
        Ok(())
    }
}
