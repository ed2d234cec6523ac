//! `anyring diff`.

use std::path::PathBuf;

use anyring_core::{Diff, Flow, Ring, hide_password};
use clap::ValueHint;
use serde::Serialize;

use crate::balance::{Shift, shifts};
use crate::error::Result;
use crate::input::change::ChangeArguments;
use crate::input::files::Input;
use crate::input::keys::{self, KeyArguments, KeyType};
use crate::input::values;
use crate::net::EndpointAccess;
use crate::output::listing::Listing;
use crate::output::text::{counted, grouped, name_or_nobody, percent, scheme_title};
use crate::output::{Output, Status, json, note, progress};
use crate::plots;

const FLOWS_SHOWN: usize = 12;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    keys: KeyArguments,
    /// Also draw a picture
    #[arg(long, value_name = "FILE.svg", value_hint = ValueHint::FilePath, value_parser = values::svg_path)]
    plot: Option<PathBuf>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    change: ChangeArguments,
    #[command(flatten)]
    endpoint: EndpointAccess,
}

pub fn run(arguments: Arguments, out: &mut Output) -> Result<Status> {
    let KeyArguments { keys, key_type } = arguments.keys;
    let [old, new] = &arguments.change.rings(keys.as_ref(), &arguments.endpoint.access)?;
    if arguments.plot.is_some() || keys.is_none() {
        let compare = |_: &_| (old.diff(new), shifts(old, new));
        let (diff, nodes) = progress::during(|_| "comparing the rings".into(), compare);
        let summary = summary(old, new, &diff);
        if let Some(path) = arguments.plot {
            plots::diff(&summary, &diff, &nodes).save(&path)?;
        }
        match (&keys, arguments.json) {
            (Some(_), _) => {}
            (None, true) => print_json(&diff, &nodes, out)?,
            (None, false) => print_tables(&summary, &diff, &nodes, out)?,
        }
    }
    if let Some(file) = keys {
        list_moves([old, new], &file, key_type, Listing::new(out, arguments.json))?;
    }
    Ok(Status::Done)
}

fn summary(old: &Ring, new: &Ring, diff: &Diff) -> Vec<String> {
    let [from, to] = [old, new].map(scheme_title);
    let to = if from == to { String::new() } else { to + ", " };
    let [before, after] = [old, new].map(|ring| counted(ring.nodes().len(), "node"));
    let method = match diff.exact {
        true => "exact".into(),
        false => format!("sampled, give or take {}", percent(diff.error)),
    };
    let mut lines = vec![
        format!("{} of the keys move ({method})", percent(diff.moved)),
        format!("From {from}, {before}, to {to}{after}."),
    ];
    if diff.moved != 0.0 {
        lines.push(format!("The least that any scheme could move is {}.", percent(diff.least)));
    }
    if diff.needless != 0.0 {
        lines.push(format!("{} move between nodes that did not change.", percent(diff.needless)));
    }
    lines
}

fn print_json(diff: &Diff, nodes: &[Shift], out: &mut Output) -> Result {
    #[derive(Serialize)]
    struct Report<'a> {
        moved: f64,
        least: f64,
        needless: f64,
        exact: bool,
        error: f64,
        nodes: &'a [Shift],
        flows: Vec<Flow<'a>>,
    }

    let ends =
        |flow: &Flow| [flow.from, flow.to].map(|end| end.map(|name| hide_password(name).into()));
    let names: Vec<[Option<String>; 2]> = diff.flows.iter().map(ends).collect();
    let flows = diff.flows.iter().zip(&names);
    let flows = flows.map(|(flow, [from, to])| Flow {
        from: from.as_deref(),
        to: to.as_deref(),
        share: flow.share,
    });
    let &Diff { moved, least, needless, exact, error, .. } = diff;
    json::print(
        out,
        &Report { moved, least, needless, exact, error, nodes, flows: flows.collect() },
    )
}

fn print_tables(summary: &[String], diff: &Diff, nodes: &[Shift], out: &mut Output) -> Result {
    out.lines(summary)?;
    out.lines([""])?;
    let row = |node: &Shift| {
        [hide_password(&node.name).into(), percent(node.before), percent(node.after), node.remark()]
    };
    out.table(Some(["node", "before", "after", ""]), b"<>><", nodes.iter().map(row))?;
    let (shown, rest) = diff.flows.split_at(diff.flows.len().min(FLOWS_SHOWN));
    if !shown.is_empty() {
        let row =
            |flow: &Flow| [name_or_nobody(flow.from), name_or_nobody(flow.to), percent(flow.share)];
        out.lines([""])?;
        out.table(Some(["from", "to", "keys"]), b"<<>", shown.iter().map(row))?;
    }
    if !rest.is_empty() {
        let share = percent(rest.iter().map(|flow| flow.share).sum());
        let flows = counted(rest.len(), "smaller flow");
        out.lines([format!("and {share} in {flows}, which --json lists")])?;
    }
    Ok(())
}

fn list_moves(
    [old, new]: [&Ring; 2],
    file: &Input,
    key_type: Option<KeyType>,
    mut listing: Listing,
) -> Result {
    fn name(ring: &Ring, index: u32) -> Option<&str> {
        ring.nodes().get(index as usize).map(|node| node.name.as_str())
    }

    let (old_cells, new_cells, mut moved) = (listing.cells(old), listing.cells(new), 0);
    let total = progress::beside_answers(
        |done| format!("compared {}", counted(done, "key")),
        |progress| {
            let compared = keys::read_batches(file, |keys| {
                let [before, after] = [old, new].map(|ring| keys::place(ring, keys, key_type));
                for ((key, from), to) in keys.iter().zip(before?).zip(after?) {
                    if name(old, from) != name(new, to) {
                        moved += 1;
                        listing.row(
                            key,
                            &[("from", old_cells.get(from)), ("to", new_cells.get(to))],
                        )?;
                    }
                }
                progress.advance(keys.len());
                listing.end_batch()
            });
            compared.map(|()| progress.done())
        },
    )?;
    listing.finish()?;
    note(&format!("moved: {} of {}", grouped(moved), counted(total, "key")));
    Ok(())
}
