//! A row for each node: its old share on the left, its new on the right, and ribbons between.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyring_core::{Diff, hide_password};

use super::svg::{CHARACTER, Canvas, FLUSH_RIGHT, GREY, INK, PAGE, Style};
use super::{ALL_FLOWS_UP_TO, BLUE, GAP, LINE, MARGIN, ORANGE, PALE, columns, scale};
use crate::balance::{Change, Shift};
use crate::output::text::{NOBODY, grouped, percent};

/// How many nodes of a larger pool have flows of their own drawn.
const BUSIEST: usize = 10;
/// The thickness of all the moving keys together.
const ALL_RIBBONS: f64 = 130.0;
/// The room for a percentage.
const FIGURE: f64 = 7.0 * CHARACTER;
/// The sides of the page, as indices of pairs.
const BEFORE: usize = 0;
const AFTER: usize = 1;

pub struct Flows {
    rows: Vec<Shift>,
    /// How many of the rows are single nodes. The rest stand for many, or for none.
    named: usize,
    /// Shares of the keys, by their row on each side and their colour.
    ribbons: BTreeMap<([usize; 2], &'static str), f64>,
    /// That of a ribbon of all the keys.
    thickness: f64,
}

impl Flows {
    pub fn new(diff: &Diff, nodes: &[Shift]) -> Self {
        let mut traffic: HashMap<Option<&str>, f64> = HashMap::new();
        for flow in &diff.flows {
            for name in [flow.from, flow.to] {
                *traffic.entry(name).or_default() += flow.share;
            }
        }
        let mut ranked: Vec<usize> = (0..nodes.len()).collect();
        let busy = |&at: &usize| traffic.get(&Some(&nodes[at].name)).copied().unwrap_or_default();
        ranked.sort_by(|a, b| busy(b).total_cmp(&busy(a)));
        let named = if nodes.len() > ALL_FLOWS_UP_TO { BUSIEST } else { nodes.len() };
        let (drawn, others) = ranked.split_at_mut(named);
        drawn.sort_unstable();

        let mut row_of: HashMap<_, _> =
            drawn.iter().map(|&at| Some(nodes[at].name.as_str())).zip(0..).collect();
        let shown = |node: &Shift| Shift { name: hide_password(&node.name).into(), ..*node };
        let mut rows: Vec<_> = drawn.iter().map(|&at| shown(&nodes[at])).collect();
        let row = |name, [before, after]: [f64; 2]| Shift { name, before, after, change: None };
        if !others.is_empty() {
            let name = format!("{} other nodes", grouped(others.len() as u64));
            rows.push(row(name, totals(others.iter().map(|&at| &nodes[at]))));
        }
        if traffic.contains_key(&None) {
            row_of.insert(None, rows.len());
            let unplaced = |placed: f64| ((1.0 - placed).abs() * 1e9).round() / 1e9;
            rows.push(row(NOBODY.into(), totals(nodes.iter()).map(unplaced)));
        }

        let unchanged = nodes.iter().filter(|node| node.change.is_none());
        let unchanged: HashSet<_> = unchanged.map(|node| Some(node.name.as_str())).collect();
        let mut ribbons = BTreeMap::new();
        for flow in &diff.flows {
            let ends = [flow.from, flow.to];
            let colour = if ends.iter().all(|end| unchanged.contains(end)) { ORANGE } else { BLUE };
            let rows = ends.map(|name| row_of.get(&name).copied().unwrap_or(named));
            *ribbons.entry((rows, colour)).or_default() += flow.share;
        }
        Self { rows, named, ribbons, thickness: scale(ALL_RIBBONS, [diff.moved].into_iter()) }
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let name_columns =
            columns(self.rows.iter().flat_map(|row| [row.name.clone(), row.remark()]));
        let labels = name_columns as f64 * CHARACTER + GAP + FIGURE + GAP;
        let room = (PAGE - 2.0 * MARGIN - 2.0 * labels) * 0.25;
        let edges = [MARGIN + labels + room, PAGE - MARGIN - labels - room];
        let scale = scale(room, self.rows[..self.named].iter().flat_map(shares));
        let mut top = canvas.bottom + GAP;
        canvas.text(MARGIN, top, "Before", Style::of(INK).with(r#" font-weight="bold""#));
        let heading = Style::of(INK).with(r#" font-weight="bold" text-anchor="end""#);
        canvas.text(PAGE - MARGIN, top, "After", heading);
        top += LINE - 4.0;

        // For each row and side, where the next ribbon starts.
        let mut ports = Vec::new();
        for (index, row) in self.rows.iter().enumerate() {
            let moving = [BEFORE, AFTER].map(|side| self.moving(index, side));
            let spans = moving.map(|[blue, orange]| (blue + orange) * self.thickness);
            let least: f64 = if row.change.is_some() { 48.0 } else { 24.0 };
            let height = least.max(spans[BEFORE].max(spans[AFTER]) + GAP);
            let y = top + height / 2.0;
            top += height;
            canvas.bar(MARGIN, top, PAGE - 2.0 * MARGIN, 1.0, "#eef0f2");
            ports.push(spans.map(|span| y - span / 2.0));
            for (side, absent, outwards) in
                [(BEFORE, Change::Added, -1.0), (AFTER, Change::Removed, 1.0)]
            {
                if row.change == Some(absent) {
                    continue;
                }
                label(canvas, side, y, row, name_columns);
                // The rows that stand for many nodes, or none, would dwarf the others.
                if index < self.named {
                    let ([blue, orange], mut x) = (moving[side], edges[side]);
                    let staying = (shares(row)[side] - (blue + orange)).max(0.0);
                    for (colour, part) in [(BLUE, blue), (ORANGE, orange), (PALE, staying)] {
                        canvas.bar(x, y, outwards * part * scale, 14.0, colour);
                        x += outwards * part * scale;
                    }
                }
            }
        }

        for (&([old, new], colour), &share) in &self.ribbons {
            let thickness = share * self.thickness;
            let tip =
                format!("{} → {}: {}", self.rows[old].name, self.rows[new].name, percent(share));
            let ends = [
                (edges[BEFORE] + 3.0, ports[old][BEFORE]),
                (edges[AFTER] - 3.0, ports[new][AFTER]),
            ];
            canvas.ribbon(ends, thickness.max(0.4), colour, &tip);
            ports[old][BEFORE] += thickness;
            ports[new][AFTER] += thickness;
        }
        canvas.bottom = top + MARGIN;
    }

    /// What leaves a row or comes to it, in blue and in orange.
    fn moving(&self, row: usize, side: usize) -> [f64; 2] {
        [BLUE, ORANGE].map(|wanted| {
            let own = self
                .ribbons
                .iter()
                .filter(|((rows, colour), _)| (rows[side], *colour) == (row, wanted));
            own.map(|(_, share)| share).sum()
        })
    }
}

fn shares(row: &Shift) -> [f64; 2] {
    [row.before, row.after]
}

fn totals<'a>(rows: impl Iterator<Item = &'a Shift>) -> [f64; 2] {
    rows.fold([0.0; 2], |[before, after], row| [before + row.before, after + row.after])
}

/// A row's name and share, at one edge of the page.
fn label(canvas: &mut Canvas, side: usize, y: f64, row: &Shift, columns: usize) {
    let names = columns as f64 * CHARACTER + GAP;
    let (x, figure_end, anchor) = match side {
        BEFORE => (MARGIN, MARGIN + names + FIGURE, r#" text-anchor="start""#),
        _ => (PAGE - MARGIN, PAGE - MARGIN - names, FLUSH_RIGHT),
    };
    canvas.text(figure_end, y, &percent(shares(row)[side]), Style::of(GREY).with(FLUSH_RIGHT));
    canvas.text(x, y, &row.name, Style::of(INK).within(columns).with(anchor));
    if let Some(change) = row.change.filter(|&change| side == AFTER || change == Change::Removed) {
        canvas.text(x, y + 14.0, &change.words(), Style::of(BLUE).within(columns).with(anchor));
    }
}
