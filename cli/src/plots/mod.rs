//! The pictures of `shares` and `diff`.

mod flows;
mod svg;

use anyring_core::{Diff, hide_password};
use unicode_width::UnicodeWidthStr;

use crate::balance::{Load, Shift};
use crate::output::text::{grouped, percent, printable};
use flows::Flows;
use svg::{CHARACTER, Canvas, FLUSH_RIGHT, GREY, INK, PAGE, Style};

const PALE: &str = "#c3cad2";
const BLUE: &str = "#1f6fc5";
const ORANGE: &str = "#d9600f";
const MARGIN: f64 = 24.0;
const GAP: f64 = 8.0;
const LINE: f64 = 18.0;
const LONGEST_NAME: usize = 28;
const ONE_COLUMN_UP_TO: usize = 30;
const MOST_BARS: usize = 300;
const ALL_FLOWS_UP_TO: usize = 24;

struct Bar {
    name: String,
    value: f64,
    /// What the value is compared with.
    mark: f64,
    figures: String,
    colour: &'static str,
    remark: &'static str,
}

pub fn shares(title: &str, warnings: &[String], nodes: &[Load]) -> Canvas {
    let mut canvas = page(&format!("Share of the keys: {title}"), warnings);
    let mut entries = vec![(BLUE, "share of the keys"), (INK, "fair share, by weight")];
    entries.extend(nodes.iter().find_map(|node| node.flag).map(|_| (ORANGE, "far from it")));
    legend(&mut canvas, &entries);
    let bar = |node: &Load| Bar {
        name: hide_password(node.name).into(),
        value: node.share,
        mark: node.fair,
        figures: percent(node.share),
        colour: if node.flag.is_some() { ORANGE } else { BLUE },
        remark: node.remark(),
    };
    bars(&mut canvas, nodes.iter().map(bar).collect());
    canvas
}

/// The summary's first line is the title.
pub fn diff(summary: &[String], diff: &Diff, nodes: &[Shift]) -> Canvas {
    let mut canvas = page(&summary[0], &summary[1..]);
    let mut entries = vec![(PALE, "stay"), (BLUE, "move")];
    entries.extend((diff.needless != 0.0).then_some((ORANGE, "move between unchanged nodes")));
    legend(&mut canvas, &entries);
    Flows::new(diff, nodes).draw(&mut canvas);
    if nodes.len() > ALL_FLOWS_UP_TO {
        legend(
            &mut canvas,
            &[(PALE, "share after"), (INK, "share before"), (BLUE, "a changed node")],
        );
        let bar = |node: &Shift| Bar {
            name: hide_password(&node.name).into(),
            value: node.after,
            mark: node.before,
            figures: format!("{} → {}", percent(node.before), percent(node.after)),
            colour: if node.change.is_some() { BLUE } else { PALE },
            remark: "",
        };
        bars(&mut canvas, nodes.iter().map(bar).collect());
    }
    canvas
}

fn page(title: &str, lines: &[String]) -> Canvas {
    let (mut canvas, columns) = (Canvas::new(title), ((PAGE - 2.0 * MARGIN) / CHARACTER) as usize);
    let heading =
        Style::of(INK).within(columns * 2 / 3).with(r#" font-size="18" font-weight="bold""#);
    canvas.text(MARGIN, 32.0, title, heading);
    canvas.bottom = 58.0;
    for line in lines {
        canvas.text(MARGIN, canvas.bottom, line, Style::of(GREY).within(columns));
        canvas.bottom += LINE;
    }
    canvas
}

fn legend(canvas: &mut Canvas, entries: &[(&str, &str)]) {
    let (mut x, y) = (MARGIN, canvas.bottom + GAP);
    for &(colour, label) in entries {
        let swatch = if colour == INK { 2.0 } else { 12.0 };
        canvas.bar(x, y, swatch, 12.0, colour);
        canvas.text(x + swatch + 6.0, y, label, Style::of(GREY));
        x += swatch + 28.0 + label.len() as f64 * CHARACTER;
    }
    canvas.bottom = y + LINE;
}

/// How many characters to leave for any one of these.
fn columns(texts: impl Iterator<Item = impl AsRef<[u8]>>) -> usize {
    texts.map(|text| printable(text).width()).max().unwrap_or_default().min(LONGEST_NAME)
}

/// The length of a bar for all of the keys, if the longest of these is to fill the room.
fn scale(room: f64, shares: impl Iterator<Item = f64>) -> f64 {
    room / shares.filter(|&share| share > 0.0).reduce(f64::max).unwrap_or(1.0)
}

/// The most notable of the bars, in their order.
fn notable(bars: Vec<Bar>) -> Vec<Bar> {
    let mut ranked: Vec<_> = bars.into_iter().enumerate().collect();
    let distance = |bar: &Bar| (bar.value - bar.mark).abs();
    ranked.sort_by(|(_, a), (_, b)| {
        a.remark.is_empty().cmp(&b.remark.is_empty()).then(distance(b).total_cmp(&distance(a)))
    });
    ranked.truncate(MOST_BARS);
    ranked.sort_by_key(|&(place, _)| place);
    ranked.into_iter().map(|(_, bar)| bar).collect()
}

/// A bar for each node, in as many columns as the pool needs and the names allow.
fn bars(canvas: &mut Canvas, bars: Vec<Bar>) {
    let (left_out, bars) = (bars.len().saturating_sub(MOST_BARS), notable(bars));
    let name_columns = columns(bars.iter().map(|bar| &bar.name));
    let names = name_columns as f64 * CHARACTER + GAP;
    let figures = columns(bars.iter().map(|bar| &bar.figures)) as f64 * CHARACTER + GAP;
    let remarks = columns(bars.iter().map(|bar| bar.remark)) as f64 * CHARACTER + 3.0 * GAP;
    let page = PAGE - 2.0 * MARGIN + 2.0 * GAP;
    let fitting = (page / (names + figures + remarks + 30.0)) as usize;
    let across = fitting.min(bars.len().div_ceil(ONE_COLUMN_UP_TO)).max(1);
    let (down, pitch) = (bars.len().div_ceil(across), if across == 1 { 24.0 } else { 16.0 });
    let room = page / across as f64 - names - figures - remarks;
    let scale = scale(room, bars.iter().flat_map(|bar| [bar.value, bar.mark]));
    for (index, bar) in bars.iter().enumerate() {
        let x = MARGIN + (index / down) as f64 * page / across as f64;
        let y = canvas.bottom + ((index % down) as f64 + 0.5) * pitch;
        let start = x + names + figures;
        canvas.text(x, y, &bar.name, Style::of(INK).within(name_columns));
        canvas.text(start - GAP, y, &bar.figures, Style::of(GREY).with(FLUSH_RIGHT));
        canvas.bar(start, y, bar.value * scale, 0.6 * pitch, bar.colour);
        if bar.mark != 0.0 {
            canvas.bar(start + bar.mark * scale - 1.0, y, 2.0, 0.8 * pitch, INK);
        }
        if !bar.remark.is_empty() {
            canvas.text(start + room + GAP, y, bar.remark, Style::of(bar.colour));
        }
    }
    canvas.bottom += down as f64 * pitch + LINE;
    if left_out > 0 {
        let count = grouped(left_out as u64);
        let rest = format!("Not drawn: the {count} nodes that are nearest to their marks.");
        canvas.text(MARGIN, canvas.bottom, &rest, Style::of(GREY));
        canvas.bottom += MARGIN;
    }
}
