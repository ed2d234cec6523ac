//! A small SVG canvas. All text goes through `escaped`, so it stays text.

use std::path::Path;

use unicode_width::UnicodeWidthStr;

use crate::error::{Blame, Result};
use crate::output::text::printable;

pub const INK: &str = "#1f2328";
pub const GREY: &str = "#59636e";
pub const PAGE: f64 = 920.0;
const FONT_SIZE: f64 = 12.0;
/// The font is fixed-width, so the room that a text takes is known without measuring it.
pub const CHARACTER: f64 = 0.61 * FONT_SIZE;
const FONTS: &str = "ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace";

#[derive(Clone, Copy)]
pub struct Style {
    pub fill: &'static str,
    /// Longer text is shortened, and is whole in a tooltip.
    pub columns: usize,
    pub attributes: &'static str,
}

impl Style {
    pub const fn of(fill: &'static str) -> Self {
        Self { fill, columns: 200, attributes: "" }
    }

    pub const fn within(self, columns: usize) -> Self {
        Self { columns, ..self }
    }

    pub const fn with(self, attributes: &'static str) -> Self {
        Self { attributes, ..self }
    }
}

/// Attributes for text that ends at its `x`.
pub const FLUSH_RIGHT: &str = r#" text-anchor="end""#;

/// A page that grows downwards.
pub struct Canvas {
    /// Where the next part starts.
    pub bottom: f64,
    elements: Vec<String>,
}

impl Canvas {
    pub fn new(title: &str) -> Self {
        let background = r#"<rect width="100%" height="100%" fill="white" />"#;
        Self { bottom: 0.0, elements: vec![tooltip(title), background.into()] }
    }

    /// `y` is the middle of the line.
    pub fn text(&mut self, x: f64, y: f64, text: &str, Style { fill, columns, attributes }: Style) {
        let (whole, y) = (printable(text), y + 0.35 * FONT_SIZE);
        let shown = shortened(&whole, columns);
        let tip = if shown == whole { String::new() } else { tooltip(text) };
        self.elements.push(format!(
            r#"<text x="{x:.1}" y="{y:.1}" fill="{fill}"{attributes}>{}{tip}</text>"#,
            escaped(&shown)
        ));
    }

    /// Runs right from `x`, or left if its length is negative. `y` is its middle.
    pub fn bar(&mut self, x: f64, y: f64, length: f64, height: f64, fill: &str) {
        let (x, y, width) = (x.min(x + length), y - height / 2.0, length.abs());
        self.elements.extend((length != 0.0).then(|| format!(
            r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}" fill="{fill}" />"#
        )));
    }

    /// A curved band between two upright edges, each given by its top.
    pub fn ribbon(&mut self, ends: [(f64, f64); 2], thickness: f64, fill: &str, tip: &str) {
        let [(x0, y0), (x1, y1)] = ends;
        let (middle, z0, z1) = ((x0 + x1) / 2.0, y0 + thickness, y1 + thickness);
        let outline = format!(
            "M{x0:.1} {y0:.1}C{middle:.1} {y0:.1} {middle:.1} {y1:.1} {x1:.1} {y1:.1}\
             V{z1:.1}C{middle:.1} {z1:.1} {middle:.1} {z0:.1} {x0:.1} {z0:.1}Z"
        );
        let tip = tooltip(tip);
        self.elements.push(format!(
            "<path d=\"{outline}\" fill=\"{fill}\" fill-opacity=\"0.5\">\n{tip}\n</path>"
        ));
    }

    pub fn save(&self, path: &Path) -> Result {
        let (height, elements) = (self.bottom, self.elements.join("\n"));
        let page = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" font-family=\"{FONTS}\" \
             font-size=\"{FONT_SIZE}\" width=\"{PAGE}\" height=\"{height:.0}\" \
             viewBox=\"0 0 {PAGE} {height:.0}\">\n{elements}\n</svg>\n"
        );
        std::fs::write(path, page).blame(path.display())
    }
}

fn tooltip(text: &str) -> String {
    format!("<title>{}</title>", escaped(&printable(text)))
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Keeps both ends, since that is where names differ.
fn shortened(text: &str, columns: usize) -> String {
    let characters: Vec<char> = text.chars().collect();
    let (mut shown, mut kept) = (text.to_owned(), characters.len().min(columns));
    while shown.width() > columns && kept > 0 {
        kept -= 1;
        let (start, end) =
            (&characters[..kept / 2], &characters[characters.len() - kept.div_ceil(2)..]);
        shown = start.iter().chain(&['…']).chain(end).collect();
    }
    shown
}
