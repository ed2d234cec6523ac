//! CSV as spreadsheets save it: any usual separator, quoted cells, and a title above the header.

use std::io::Read;
use std::net::IpAddr;

use anyring_core::{Result, split_port};

use crate::error::{at, ensure, invalid};
use crate::text;

/// A space is the last resort.
const SEPARATORS: [char; 5] = ['\t', ',', ';', '|', ' '];
/// The rows in which a header is looked for.
const TOP_ROWS: usize = 10;

/// Rows of cells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    /// What stands between cells.
    pub separator: char,
    /// Those that hold anything.
    pub rows: Vec<Row>,
}

/// One row of a [`Table`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    /// The number of the line on which it starts, from 1.
    pub line: usize,
    /// Without quotes, and without the empty ones at the end. Spaces after a separator are
    /// dropped, unless it is a tab.
    pub cells: Vec<String>,
}

impl Table {
    /// Reads a table without its blank rows, and the lines that start with `#` and a space.
    ///
    /// The separator is that of a first line such as `sep=;`, or else the one that most lines
    /// have last: a first cell can hold any, as a key does, but the server after it holds none.
    pub fn read(text: &str) -> Result<Self> {
        let text = text::cleaned(text)?;
        Self::split(&text, declared_separator(&text).unwrap_or_else(|| usual_separator(&text)))
    }

    /// As [`Self::read`], but the separator of a [header](Self::header) with these headings
    /// comes before that of most lines.
    pub fn read_under<const N: usize>(text: &str, headings: [&[&str]; N]) -> Result<Self> {
        let cleaned = text::cleaned(text)?;
        match header_separator(&cleaned, headings) {
            Some(separator) => Self::split(&cleaned, separator),
            None => Self::read(&cleaned),
        }
    }

    /// The header's index in `rows`, and the column of each group of lower-case headings.
    ///
    /// It is among the top ten rows, has exactly one heading of each group, and holds no number
    /// or address. Of several the last counts, since a title can have the same words.
    pub fn header<const N: usize>(&self, headings: [&[&str]; N]) -> Option<(usize, [usize; N])> {
        self.rows.iter().take(TOP_ROWS).enumerate().rev().find_map(|(index, row)| {
            let mut columns = [0; N];
            for (column, group) in columns.iter_mut().zip(headings) {
                [*column] = row.columns(group).try_into().ok()?;
            }
            (!row.cells.iter().any(|cell| is_data(cell.trim()))).then_some((index, columns))
        })
    }

    pub(crate) fn split(text: &str, separator: char) -> Result<Self> {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(separator as u8)
            // With a last line end, a quote that is never closed always takes one in.
            .from_reader(text.as_bytes().chain(&b"\n"[..]));
        let (mut record, mut rows) = (csv::StringRecord::new(), Vec::new());
        let (mut start, mut line) = (0, 1);
        while reader
            .read_record(&mut record)
            .map_err(|error| invalid!("this is not CSV: {error}"))?
        {
            let end = text.len().min(reader.position().byte() as usize);
            let read = &text[start..end];
            let written = read.trim_start_matches('\n');
            line += read.len() - written.len();
            let is_declaration = rows.is_empty() && declared_separator(written).is_some();
            at(line, || {
                let is_open =
                    record.as_slice().contains('\n') && written.matches('"').count() % 2 == 1;
                ensure!(!is_open, "a quote is not closed");
                Ok(())
            })?;
            if has_content(written) && !is_declaration {
                rows.push(Row { line, cells: cells(&record, separator) });
            }
            (start, line) = (end, line + written.matches('\n').count());
        }
        Ok(Self { separator, rows })
    }
}

impl Row {
    /// The columns in which this row has one of the headings.
    pub(crate) fn columns(&self, headings: &[&str]) -> Vec<usize> {
        let is_heading = |cell: &str| {
            let cell = cell.trim().trim_end_matches(':').to_ascii_lowercase();
            headings
                .iter()
                .any(|&heading| cell == heading || cell.strip_suffix('s') == Some(heading))
        };
        (0..self.cells.len()).filter(|&column| is_heading(&self.cells[column])).collect()
    }
}

fn cells(record: &csv::StringRecord, separator: char) -> Vec<String> {
    let written = record.iter().filter(|cell| separator != ' ' || !cell.is_empty());
    let mut cells: Vec<&str> = written
        .map(|cell| match cell.strip_prefix(' ').filter(|_| separator != '\t') {
            // CSV has no quotes after a space, but people type them.
            Some(rest) => {
                let rest = rest.trim_start_matches(' ');
                rest.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(rest)
            }
            None => cell,
        })
        .collect();
    while let Some(last) = cells.pop() {
        let last = last.trim_end_matches(SEPARATORS);
        if !last.is_empty() {
            cells.push(last);
            break;
        }
    }
    cells.into_iter().map(String::from).collect()
}

fn has_content(line: &str) -> bool {
    !line.starts_with("# ") && line.contains(|c| c != '\n' && !SEPARATORS.contains(&c))
}

fn is_data(cell: &str) -> bool {
    cell.parse::<f64>().is_ok() || is_address(cell)
}

pub(crate) fn is_address(word: &str) -> bool {
    split_port(word).1.is_some() || word.contains("://") || word.parse::<IpAddr>().is_ok()
}

/// Excel's `sep=;`.
fn declared_separator(text: &str) -> Option<char> {
    let line = text.trim_start().lines().next()?.trim_end_matches(' ').trim_matches('"');
    let (start, rest) = line.split_at_checked(4)?;
    rest.parse()
        .ok()
        .filter(|c: &char| start.eq_ignore_ascii_case("sep=") && c.is_ascii() && *c != '"')
}

fn usual_separator(text: &str) -> char {
    let mut counts = [0_usize; SEPARATORS.len()];
    for line in text.lines().filter(|line| has_content(line)) {
        let line = line.trim_end_matches(SEPARATORS);
        let (before, last_word) = line.rsplit_once(' ').unwrap_or(("", line));
        let ending =
            last_word.chars().rev().chain(before.trim_end_matches(' ').chars().next_back());
        let found = ending.into_iter().find_map(|c| SEPARATORS.iter().position(|&each| each == c));
        counts[found.unwrap_or(SEPARATORS.len() - 1)] += 1;
    }
    let counted = SEPARATORS.into_iter().zip(counts).rev();
    counted.max_by_key(|&(_, count)| count).map_or(' ', |(separator, _)| separator)
}

/// The separator under which the top of the text has a header, found without reading the rest.
pub(crate) fn header_separator<const N: usize>(text: &str, headings: [&[&str]; N]) -> Option<char> {
    const LONGEST_HEADER: usize = 4096;
    let top = text.lines().filter(|line| has_content(line)).take(TOP_ROWS + 1);
    let top: Vec<&str> = top.filter(|line| line.len() <= LONGEST_HEADER).collect();
    let declared = declared_separator(text).map(|separator| [separator]);
    let separators = declared.as_ref().map_or(&SEPARATORS[..], |only| only);
    // Making a CSV reader takes longer than reading a short list, so it is done only for a likely line.
    let is_likely = |line: &str| {
        let line = line.to_ascii_lowercase();
        headings.iter().all(|group| group.iter().any(|heading| line.contains(heading)))
    };
    top.into_iter().rev().filter(|line| is_likely(line)).find_map(|line| {
        let found = separators.iter().filter_map(|&separator| {
            let table = Table::split(line, separator).ok()?;
            table.header(headings).map(|_| (separator, table.rows[0].cells.len()))
        });
        // A lone heading has no separator, and must not be split at a space in a cell below.
        let rank = |&(separator, cells): &(char, usize)| {
            (separator != ' ', cells > 1, line.contains(separator))
        };
        let found: Vec<_> = found.collect();
        found.into_iter().rev().max_by_key(rank).map(|(separator, _)| separator)
    })
}
