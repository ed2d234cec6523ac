//! `anyring where`.

use std::ffi::OsString;
use std::io::{self, IsTerminal};

use anyring_core::{NO_NODE, Ring};

use crate::error::{Result, ensure};
use crate::input::files::{Input, check_one_stdin};
use crate::input::keys::{self, KeyArguments};
use crate::input::source::Source;
use crate::input::values;
use crate::net::EndpointAccess;
use crate::output::listing::{Cells, Listing};
use crate::output::text::{counted, grouped};
use crate::output::{Output, Status, note, progress};

#[derive(clap::Args)]
pub struct Arguments {
    /// With none, keys come from standard input
    #[arg(allow_negative_numbers = true)]
    key: Vec<OsString>,
    #[command(flatten)]
    keys: KeyArguments,
    /// Name up to N nodes, best first
    #[arg(long, value_name = "N", value_parser = values::count)]
    replicas: Option<usize>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "The ring")]
    ring: Source,
    #[command(flatten)]
    endpoint: EndpointAccess,
}

pub fn run(arguments: Arguments, out: &mut Output) -> Result<Status> {
    let file = arguments.key_file()?;
    let ring = arguments.ring.ring(&arguments.endpoint.access)?;
    let listing = Listing::new(out, arguments.json);
    let cells = listing.cells(&ring);
    let mut answers = Answers { arguments: &arguments, ring, listing, cells, unplaced: 0 };
    let total = progress::beside_answers(
        |done| format!("placed {}", counted(done, "key")),
        |progress| -> Result<u64> {
            if let Some(file) = file {
                keys::read_batches(&file, |keys| {
                    progress.advance(keys.len());
                    answers.write(keys, keys)
                })?;
            } else {
                let keys: Vec<_> = arguments.key.iter().map(|key| key.as_encoded_bytes()).collect();
                let shown: Vec<_> = keys.iter().map(|key| answers.listing.unbroken(key)).collect();
                progress.advance(keys.len());
                answers.write(&keys, &shown)?;
            }
            Ok(progress.done())
        },
    )?;
    answers.listing.finish()?;
    if answers.unplaced > 0 {
        let unplaced = grouped(answers.unplaced);
        note(&format!("anyring: no node for {unplaced} of {}", counted(total, "key")));
    }
    Ok(Status::negative_if(answers.unplaced > 0))
}

impl Arguments {
    /// Where the keys are, unless they are arguments.
    fn key_file(&self) -> Result<Option<Input>> {
        let (has_keys, file) = (!self.key.is_empty(), self.keys.keys.clone());
        ensure!(!has_keys || file.is_none(), "give the keys as arguments or with --keys, not both");
        if has_keys && self.key != ["-"] {
            return Ok(None);
        }
        ensure!(
            has_keys || file.is_some() || !io::stdin().is_terminal(),
            "give the keys as arguments, with --keys FILE, or on standard input"
        );
        let file = file.unwrap_or_else(Input::stdin);
        check_one_stdin([Some(&file), self.ring.list.file.as_ref()])?;
        Ok(Some(file))
    }
}

struct Answers<'a> {
    arguments: &'a Arguments,
    ring: Ring,
    listing: Listing<'a>,
    cells: Cells,
    unplaced: u64,
}

impl Answers<'_> {
    /// `shown` has each key as it is to be printed.
    fn write(&mut self, keys: &[&[u8]], shown: &[impl AsRef<[u8]>]) -> Result {
        let (ring, key_type) = (&self.ring, self.arguments.keys.key_type);
        if let Some(wanted) = self.arguments.replicas {
            let mut room = vec![NO_NODE; wanted.min(ring.nodes().len())];
            keys::typed(ring, keys, key_type, |keys| {
                keys.iter().zip(shown).try_for_each(|(key, shown)| {
                    let indices = ring.replicas(key, &mut room);
                    self.unplaced += u64::from(indices.is_empty());
                    self.listing.replicas(shown.as_ref(), &self.cells, indices)
                })
            })??;
        } else {
            for (shown, index) in shown.iter().zip(keys::place(ring, keys, key_type)?) {
                self.unplaced += u64::from(index == NO_NODE);
                self.listing.row(shown.as_ref(), &[("node", self.cells.get(index))])?;
            }
        }
        self.listing.end_batch()
    }
}
