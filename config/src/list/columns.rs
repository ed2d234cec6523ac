//! A table of servers, whose header says what each column holds.

use anyring_core::{Result, excerpt, limits, split_port};

use super::Entry;
use super::words::{self, NAME_HEADINGS, WEIGHT_HEADINGS, is_number, is_plain};
use crate::access::Access;
use crate::error::{Place, at, bail, ensure, invalid};
use crate::table::{self, Row, Table};
use crate::text::{host_and_port, is_digits};

const FIELDS: [(&str, &[&str]); 4] = [
    ("alias", &["alias"]),
    ("zone", &["zone", "rack"]),
    ("tokens", &["token"]),
    ("slots", &["slot"]),
];

/// Where each thing stands in a row.
struct Columns {
    name: usize,
    port: Option<usize>,
    weight: Option<usize>,
    fields: Vec<(&'static str, usize)>,
    /// Those that say how to reach the server, with their headings.
    access: Vec<(String, usize)>,
    count: usize,
}

/// A table that lists servers.
pub struct Servers {
    titles: Vec<Row>,
    header: Row,
    rows: Vec<Row>,
    columns: Columns,
    /// Whether the first line is `name` or `name,weight`, or the same in other words.
    pub has_plain_header: bool,
}

/// `None` if the text has no header.
pub fn find(text: &str) -> Result<Option<Servers>> {
    let Some(separator) = table::header_separator(text, [&NAME_HEADINGS]) else { return Ok(None) };
    // A huge text is refused before it is split. Titles and notes can take lines too.
    limits::check_nodes(crate::text::lines(text).count() / 2)?;
    let table = Table::split(text, separator)?;
    let Some((index, [name])) = table.header([&NAME_HEADINGS]) else { return Ok(None) };
    let mut titles = table.rows;
    let mut rows = titles.split_off(index);
    let header = rows.remove(0);
    titles.retain(|row| !is_comment(row));
    rows.retain(|row| !is_rule(row) && !is_comment(row));
    let columns = at(header.line, || Columns::of(&header, name))?;

    // A node that happens to be named `host` must not pass for a header.
    let is_address = |row| !is_plain(cell(row, name)) && !is_number(cell(row, name));
    let says_name = columns.count > 1 && cell(&header, name).to_lowercase().contains("name");
    let is_header = columns.weight.or(columns.port).is_some()
        || (separator != ' ' && !rows.is_empty() && (says_name || rows.iter().all(is_address)));
    let has_plain_header = titles.is_empty()
        && name == 0
        && columns.count == 1 + usize::from(columns.weight == Some(1))
        && !cell(&header, 0).contains(' ');
    Ok(is_header.then_some(Servers { titles, header, rows, columns, has_plain_header }))
}

impl Servers {
    pub fn entries(&self) -> Result<Vec<Entry>> {
        for title in &self.titles {
            let mut words = title.cells.iter().flat_map(|cell| cell.split([' ', ',', ';', '=']));
            if let Some(word) = words.next().filter(|word| table::is_address(word)) {
                let error =
                    invalid!("{:?} is above the header, where a title would be", excerpt(word));
                return Err(Place::from(title.line).blame(error));
            }
        }
        at(self.header.line, || self.columns.check_unknown(&self.header, self.rows.iter()))?;
        limits::check_nodes(self.rows.len())?;
        self.rows.iter().map(|row| at(row.line, || self.columns.entry(row))).collect()
    }
}

fn cell(row: &Row, column: usize) -> &str {
    row.cells.get(column).map_or("", |cell| cell.trim())
}

/// The dashes under a header that is laid out as text.
fn is_rule(row: &Row) -> bool {
    row.cells.iter().all(|cell| cell.chars().all(|c| "-=+: ".contains(c)))
}

fn is_comment(row: &Row) -> bool {
    words::starts_comment(cell(row, 0)) || cell(row, 0).starts_with("//")
}

impl Columns {
    fn of(header: &Row, name: usize) -> Result<Self> {
        let only = |headings: &[&str]| match header.columns(headings)[..] {
            [] => Ok(None),
            [column] => Ok(Some(column)),
            _ => {
                Err(invalid!("several columns could hold the {}: rename all but one", headings[0]))
            }
        };
        let weight = match only(&WEIGHT_HEADINGS[..1])? {
            None => only(&WEIGHT_HEADINGS)?,
            named => named,
        };
        let mut fields = Vec::new();
        for (field, headings) in FIELDS {
            fields.extend(only(headings)?.map(|column| (field, column)));
        }
        let count = header.cells.len();
        let headings = (0..count).map(|column| (cell(header, column).to_owned(), column));
        let access = headings.filter(|(heading, _)| Access::has_setting(heading)).collect();
        Ok(Self { name, port: only(&["port"])?, weight, fields, access, count })
    }

    /// Refuses a column of numbers that may be the weights under another heading.
    fn check_unknown<'a>(
        &self,
        header: &Row,
        rows: impl Iterator<Item = &'a Row> + Clone,
    ) -> Result<()> {
        let is_known = |column| {
            column == self.name
                || Some(column) == self.port
                || self.fields.iter().any(|&(_, each)| each == column)
                || self.access.iter().any(|&(_, each)| each == column)
                || header.columns(&["id", "no", "no.", "#"]).contains(&column)
        };
        for column in (0..self.count).filter(|&column| self.weight.is_none() && !is_known(column)) {
            let mut filled = rows
                .clone()
                .map(|row| cell(row, column))
                .filter(|cell| !cell.is_empty())
                .peekable();
            ensure!(
                filled.peek().is_none() || !filled.all(is_number),
                "the column {:?} holds numbers: name it weight or port if it is that, or else delete it",
                excerpt(cell(header, column))
            );
        }
        Ok(())
    }

    fn entry(&self, row: &Row) -> Result<Entry> {
        let filled = |column: usize| Some(cell(row, column)).filter(|cell| !cell.is_empty());
        if let Some(extra) = (self.count..row.cells.len()).find_map(filled) {
            // It may be the end of a weight with a decimal comma, or a second server.
            let is_note = words::starts_comment(extra)
                || (is_plain(extra) && !extra.contains(char::is_numeric));
            ensure!(is_note, "{:?} is in a column that has no heading", excerpt(extra));
        }
        let Some(name) = filled(self.name) else { bail!("this row has no server") };
        ensure!(
            !name.contains(|c: char| c.is_whitespace() || ",;".contains(c)),
            "{:?} is not one server: start a comment with #",
            excerpt(name)
        );
        // A column of numbers that has a gap comes out of pandas as `11211.0`.
        let name = match self.port.and_then(filled).map(|port| port.trim_end_matches(".0")) {
            Some(port) if !is_digits(port) => bail!("the port {:?} is not a number", excerpt(port)),
            Some(port) if name.parse::<std::net::Ipv6Addr>().is_ok() => host_and_port(name, port),
            Some(port) => match split_port(name).1 {
                None => format!("{name}:{port}"),
                Some(own) if own == port => name.into(),
                Some(_) => bail!("{:?} has one port, and its row another", excerpt(name)),
            },
            None => name.into(),
        };
        let mut entry = words::entry(row.line, &name)?;
        words::check_name(&entry)?;
        if let Some(weight) = self.weight.and_then(filled) {
            ensure!(!entry.has_weight, "{:?} has a weight, and its row another", excerpt(&name));
            entry.node.weight = words::weight(&name, weight)?;
            words::check_thousands(&entry.node, weight)?;
        }
        for &(field, column) in &self.fields {
            filled(column).map_or(Ok(()), |value| entry.node.set_field(field, value))?;
        }
        entry.access = entry.access.and_then(|mut access| {
            for (heading, column) in &self.access {
                filled(*column).map(|value| access.set(heading, value)).transpose()?;
            }
            Ok(access)
        });
        Ok(entry)
    }
}
