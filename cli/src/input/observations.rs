//! A file of keys, each with the server on which it was seen.

use std::collections::HashSet;
use std::fmt;

use anyring_config::table::{Row, Table};
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::error::{Result, ensure, failure};
use crate::output::listing::NO_NODE_MARK;

/// A key, and the name of a server that holds it.
pub type Seen = (Vec<u8>, String);

const HEADINGS: [&[&str]; 2] =
    [&["key"], &["address", "backend", "host", "name", "node", "server"]];

/// Reads a table or JSON.
pub fn parse(text: &str) -> Result<Vec<Seen>> {
    let text = text.trim_start_matches('\u{feff}');
    let mut marks = text.chars().filter(|character| !character.is_whitespace());
    let observed = match (marks.next(), marks.next()) {
        (Some('{'), Some('"' | '}')) | (Some('['), Some('[' | '{' | ']')) => from_json(text)?,
        _ => from_table(text)?,
    };
    ensure!(
        distinct(observed.iter().map(|(_, server)| server.as_bytes()))
            <= distinct(observed.iter().map(|(key, _)| &key[..])),
        "it has more servers than keys: put the key first, or add a header"
    );
    Ok(observed)
}

fn distinct<'a>(items: impl Iterator<Item = &'a [u8]>) -> usize {
    items.collect::<HashSet<_>>().len()
}

fn from_json(text: &str) -> Result<Vec<Seen>> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let observed = reader.deserialize_any(Items).and_then(|items| reader.end().map(|()| items));
    observed.map_err(|error| match error.is_data() {
        true => failure!("{error}"),
        false => failure!("this is not valid JSON: {error}"),
    })
}

/// Converts each item as it is read, since a tree of the whole would be many times its size.
struct Items;

impl Items {
    fn collect<E: serde::de::Error>(
        items: impl Iterator<Item = std::result::Result<Value, E>>,
    ) -> std::result::Result<Vec<Seen>, E> {
        let mut observed = Vec::new();
        for (item, number) in items.zip(1..) {
            let wrong = || format!(r#"item {number} is neither [key, node] nor {{"key", "node"}}"#);
            observed.extend(from_item(&item?).ok_or_else(|| E::custom(wrong()))?);
        }
        Ok(observed)
    }
}

impl<'de> Visitor<'de> for Items {
    type Value = Vec<Seen>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list or an object")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> std::result::Result<Vec<Seen>, A::Error> {
        Self::collect(std::iter::from_fn(|| list.next_element().transpose()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Vec<Seen>, A::Error> {
        let entries = std::iter::from_fn(|| map.next_entry::<Value, Value>().transpose());
        Self::collect(entries.map(|entry| entry.map(|(key, node)| vec![key, node].into())))
    }
}

/// `Some(None)` is a key that has no node.
fn from_item(item: &Value) -> Option<Option<Seen>> {
    let (key, node) = match item {
        Value::Array(pair) if pair.len() == 2 => (&pair[0], &pair[1]),
        _ => (&item["key"], item.get("node")?),
    };
    if node.is_null() {
        return Some(None);
    }
    let key = match (item["key_hex"].as_str(), key) {
        (Some(hex), _) => (0..hex.len())
            .step_by(2)
            .map(|at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok())
            .collect::<Option<_>>()?,
        (_, Value::String(text)) => text.clone().into(),
        (_, Value::Number(number)) if !number.is_f64() => number.to_string().into(),
        _ => return None,
    };
    Some(Some((key, node.as_str()?.into())))
}

fn from_table(text: &str) -> Result<Vec<Seen>> {
    let table = Table::read_under(text, HEADINGS)?;
    let Some((at, columns)) = table.header(HEADINGS) else {
        return without_header(&table.rows, table.separator);
    };
    // Files that were joined have a header each.
    let rows = table.rows[at..].iter().filter(|row| row.cells != table.rows[at].cells);
    pairs(rows, columns, table.separator, usize::MAX)
}

/// The key is in the first column that is not empty, and the server in the second.
fn without_header(rows: &[Row], separator: char) -> Result<Vec<Seen>> {
    let widths = || rows.iter().map(|row| row.cells.len());
    let mut is_filled = vec![false; widths().max().unwrap_or_default()];
    for (column, cell) in rows.iter().flat_map(|row| row.cells.iter().enumerate()) {
        is_filled[column] |= !cell.is_empty();
    }
    let mut filled = (0..).filter(|&column| is_filled.get(column).is_none_or(|&filled| filled));
    let columns = [(); 2].map(|()| filled.next().unwrap_or_default());
    // A further cell on only some lines is more likely a separator inside a key.
    let has_more_columns = widths().min() == widths().max();
    let widest = if has_more_columns { usize::MAX } else { columns[1] + 1 };
    let observed = pairs(rows.iter(), columns, separator, widest)?;

    // A title or an unknown header would add a server to the pool.
    let servers = || observed.iter().map(|(_, server)| server.as_bytes());
    if let Some((_, first)) = observed.first() {
        ensure!(
            servers().skip(1).any(|server| server == first.as_bytes())
                || observed.len() <= 4 * distinct(servers())
                || first.contains(|character: char| character.is_ascii_digit()),
            "line {}: '{first}' is on no other line. If this is a header, \
             name the columns key and server; if not, move the line down",
            rows[0].line
        );
    }
    Ok(observed)
}

fn pairs<'a>(
    rows: impl Iterator<Item = &'a Row>,
    columns: [usize; 2],
    separator: char,
    widest: usize,
) -> Result<Vec<Seen>> {
    let mut observed = Vec::new();
    for Row { line, cells } in rows {
        let [key, server] = columns.map(|column| cells.get(column));
        let server = server.map(|server| server.trim()).filter(|server| !server.is_empty());
        let (key, server) = key.zip(server).filter(|_| cells.len() <= widest).ok_or_else(|| {
            failure!(
                "line {line}: expected a key and a server, with {separator:?} between them. \
                 A file with titles or other columns needs a header that names key and server"
            )
        })?;
        if server != NO_NODE_MARK {
            observed.push((key.clone().into(), server.into()));
        }
    }
    Ok(observed)
}
