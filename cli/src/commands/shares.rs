//! `anyring shares`.

use std::path::PathBuf;

use anyring_core::{Options, hide_password};
use clap::ValueHint;
use serde::Serialize;

use crate::balance::{Load, loads};
use crate::error::Result;
use crate::input::files::Input;
use crate::input::source::Source;
use crate::input::values;
use crate::net::EndpointAccess;
use crate::output::text::{counted, percent, scheme_title, weight};
use crate::output::{Output, Status, json, progress};
use crate::plots;

#[derive(clap::Args)]
pub struct Arguments {
    /// Short for --file FILE
    #[arg(value_name = "FILE", value_hint = ValueHint::FilePath, conflicts_with_all = ["file", "nodes"])]
    operand: Option<Input>,
    /// Also draw a picture
    #[arg(long, value_name = "FILE.svg", value_hint = ValueHint::FilePath, value_parser = values::svg_path)]
    plot: Option<PathBuf>,
    /// Exit with 1 if there is a warning
    #[arg(long)]
    check: bool,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "The ring")]
    ring: Source,
    #[command(flatten)]
    endpoint: EndpointAccess,
}

#[derive(Serialize)]
struct Report<'a> {
    scheme: &'a str,
    options: &'a Options,
    nodes: &'a [Load<'a>],
    unplaced: f64,
    warnings: &'a [String],
}

pub fn run(arguments: Arguments, out: &mut Output) -> Result<Status> {
    let ring = &arguments.ring.or_file(arguments.operand).ring(&arguments.endpoint.access)?;
    let nodes = &progress::during(|_| "measuring the shares".into(), |_| loads(ring));
    let placed: f64 = nodes.iter().map(|node| node.share).sum();
    let unplaced = ((1.0 - placed).max(0.0) * 1e9).round() / 1e9;
    let warnings = &warnings(nodes, unplaced);
    let title = format!("{}, {}", scheme_title(ring), counted(nodes.len(), "node"));
    if let Some(path) = arguments.plot {
        plots::shares(&title, warnings, nodes).save(&path)?;
    }
    if arguments.json {
        let (scheme, options) = (ring.scheme().name(), ring.options());
        json::print(out, &Report { scheme, options, nodes, unplaced, warnings })?;
    } else {
        out.lines([&title, ""])?;
        out.table(Some(["node", "weight", "share", "fair", ""]), b"<>>><", nodes.iter().map(row))?;
        out.lines(warnings.first().map(|_| ""))?;
        out.lines(warnings)?;
    }
    Ok(Status::negative_if(arguments.check && !warnings.is_empty()))
}

fn row(node: &Load) -> [String; 5] {
    let name = hide_password(node.name).into();
    [name, weight(node.weight), percent(node.share), percent(node.fair), node.remark().into()]
}

fn warnings(nodes: &[Load], unplaced: f64) -> Vec<String> {
    let (idle, uneven): (Vec<_>, Vec<_>) =
        nodes.iter().filter(|node| node.flag.is_some()).partition(|node| node.share == 0.0);
    let distance = |node: &Load| (node.share - node.fair).abs();
    let worst = uneven.into_iter().min_by(|a, b| distance(b).total_cmp(&distance(a)));
    let lopsided = worst.map(|worst| {
        format!(
            "The pool is lopsided: {} gets {} of the keys for {} of the weight.",
            hide_password(worst.name),
            percent(worst.share),
            percent(worst.fair)
        )
    });
    let idle =
        (!idle.is_empty()).then(|| format!("No keys go to {}.", counted(idle.len(), "live node")));
    let lost = (unplaced > 0.0).then(|| format!("{} of the keys have no node.", percent(unplaced)));
    [lopsided, idle, lost].into_iter().flatten().collect()
}
