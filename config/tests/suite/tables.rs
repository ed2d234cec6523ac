//! The CSV reader, as the command uses it for keys and their servers.

use anyring_config::table::Table;

const HEADINGS: [&[&str]; 2] = [&["key"], &["server", "node"]];

fn rows(table: &Table) -> Vec<(usize, Vec<&str>)> {
    table
        .rows
        .iter()
        .map(|row| (row.line, row.cells.iter().map(String::as_str).collect()))
        .collect()
}

#[test]
fn the_separator_is_the_last_that_most_lines_have() {
    for separator in ["\t", ",", ";", "|", " ", ", ", "   "] {
        let text = format!(
            "\u{feff}# a note\r\n\r\nk1{separator}a:1,\r\n,,\r\n\"k\"\"2\"{separator}b:1\r\n"
        );
        let table = Table::read(&text).unwrap();
        assert_eq!(rows(&table), [(3, vec!["k1", "a:1"]), (5, vec!["k\"2", "b:1"])], "{text:?}");
    }
    assert_eq!(rows(&Table::read(" a,b \tc").unwrap()), [(1, vec![" a,b ", "c"])]);
}

#[test]
fn a_declared_separator_is_obeyed() {
    assert_eq!(rows(&Table::read("sep=;\na;b,c").unwrap()), [(2, vec!["a", "b,c"])]);
}

#[test]
fn a_header_is_found_below_a_title() {
    let text = "Key and server\nNode;Key;Note\na:1;k1;\"one\ntwo\"\nb:1;k2;seen on Monday";
    let table = Table::read_under(text, HEADINGS).unwrap();
    assert_eq!((table.separator, table.header(HEADINGS)), (';', Some((1, [1, 0]))));
    assert_eq!(table.rows[3].line, 5);
    assert_eq!(Table::read("key,a:1").unwrap().header(HEADINGS), None);
}
