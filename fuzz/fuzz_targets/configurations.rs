//! Other programs' files, and tables. Form feeds divide the input into the pool's name, the main
//! text, and the files that it may include, whose paths are 0, 1, 2 and so on.
#![no_main]

use anyring_cache::discovery::Listing;
use anyring_config::table::Table;
use anyring_config::{ElastiCache, Included, Includes, NO_OPTIONS};
use anyring_core::Ring;
use anyring_fuzz::promises::{accepted, check_ring};

struct Files<'a>(&'a [&'a str]);

impl Includes for Files<'_> {
    fn files(&self, pattern: &str) -> Result<Vec<Included>, String> {
        let file =
            |(at, text): (usize, &&str)| Included { path: at.to_string(), text: (*text).into() };
        let all = self.0.iter().enumerate().map(file);
        Ok(all.filter(|file| pattern == "*" || pattern == file.path).collect())
    }
}

fn read(text: &str, pool: &str, files: &[&str]) -> Option<Ring> {
    let pool = Some(pool).filter(|name| !name.is_empty());
    let found = accepted(anyring_config::read(text, pool, Some(&Files(files))))?;
    accepted(found.ring(found.scheme().unwrap_or("rendezvous"), NO_OPTIONS))
}

/// Whether a number could be a weight or a count that makes a ring slow to build.
fn is_costly(input: &str) -> bool {
    let input = input.replace(['"', '\''], "");
    let is_large = |text: &str| {
        let digits = text.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default();
        digits.parse().is_ok_and(anyring_fuzz::cost::is_costly_weight)
    };
    let is_large_template = |line: &str| {
        let range = line.split_whitespace().nth(2).unwrap_or_default();
        line.contains("server-template") && range.split('-').any(is_large)
    };
    input.split("weight=").skip(1).any(is_large) || input.lines().any(is_large_template)
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let [pool, text, ref files @ ..] = input.split('\x0c').collect::<Vec<_>>()[..] else { return };
    // A ring's document has a fuzzer of its own.
    if is_costly(input) || text.contains("scheme") {
        return;
    }
    if let Some(table) = accepted(Table::read_under(text, [&["key"], &["server"]])) {
        assert!(table.rows.is_sorted_by(|above, below| above.line < below.line), "{table:?}");
    }

    // An endpoint's answer and a name's addresses come from the network.
    let endpoint = ElastiCache::new(Some(pool).filter(|name| !name.is_empty()));
    accepted(endpoint.and_then(|endpoint| endpoint.listing(text)));
    if let Some(listing) = accepted(Listing::of_addresses(text, 1)) {
        let backwards = Vec::from_iter(text.split_whitespace().rev()).join(" ");
        assert_eq!(Listing::of_addresses(&backwards, 1), Ok(listing));
    }

    let ring = read(text, pool, files);
    // However an editor saves the file, it means the same.
    if !text.contains('\r') {
        for text in [format!("\u{feff}{text}"), text.replace('\n', "\r\n")] {
            assert_eq!(read(&text, pool, files), ring, "{text:?}");
        }
    }
    ring.inspect(|ring| check_ring(ring, &[]));
});
