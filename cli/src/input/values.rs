//! The values of single arguments.

use std::path::PathBuf;
use std::time::Duration;

type Parsed<T> = Result<T, &'static str>;

/// Names between commas. There may be none.
#[derive(Clone)]
pub struct Names(Vec<String>);

impl From<String> for Names {
    fn from(text: String) -> Self {
        let names = text.split(',').map(str::trim).filter(|name| !name.is_empty());
        Self(names.map(String::from).collect())
    }
}

impl Names {
    /// Those of an argument that can be repeated.
    pub fn all(lists: &[Self]) -> impl Iterator<Item = &str> {
        lists.iter().flat_map(|names| &names.0).map(String::as_str)
    }
}

pub fn assignment(text: &str) -> Parsed<(String, String)> {
    let pair = text.split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.into(), value.into())).ok_or("it is not of the form NAME=VALUE")
}

pub fn weight(text: &str) -> Parsed<(String, f64)> {
    let read = |(name, weight): (&str, &str)| Some((name.into(), weight.trim().parse().ok()?));
    text.rsplit_once('=').and_then(read).ok_or("it is not of the form NAME=WEIGHT")
}

pub fn count(text: &str) -> Parsed<usize> {
    let count = text.parse().ok().filter(|count| (1..1_000_000_000).contains(count));
    count.ok_or("it is not a whole number from 1 to 999999999")
}

pub fn seconds(text: &str) -> Parsed<Duration> {
    let seconds = text.parse().ok().filter(|seconds| (1e-5..=86400.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("it is not a number of seconds, above 0, to 86400")
}

pub fn svg_path(text: &str) -> Parsed<PathBuf> {
    let is_svg = text.to_ascii_lowercase().ends_with(".svg");
    is_svg.then(|| text.into()).ok_or("the picture is SVG, so its name must end in .svg")
}
