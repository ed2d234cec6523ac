//! Prometheus's text format, version 0.0.4.

use std::fmt::{self, Write};

use anyring_core::{Error, Result};

use super::Metrics;

/// A metric's name, its help, and how to read it.
type Family = (&'static str, &'static str, fn(&Metrics) -> u64);

const COUNTERS: [Family; 7] = [
    ("anyring_calls_total", "Round trips for the program's commands.", |it| it.calls),
    ("anyring_errors_total", "Calls that failed, or got an error.", |it| it.counts.errors),
    ("anyring_hits_total", "Keys that were read, and had a value.", |it| it.counts.hits),
    ("anyring_misses_total", "Keys that were read, and had no value.", |it| it.counts.misses),
    ("anyring_previous_hits_total", "Hits that needed the previous ring.", |it| {
        it.counts.previous_hits
    }),
    ("anyring_sent_bytes_total", "Size of the keys and values sent.", |it| it.counts.sent_bytes),
    ("anyring_received_bytes_total", "Size of the values read.", |it| it.counts.received_bytes),
];
const GAUGES: [Family; 3] = [
    ("anyring_server_up", "1 if the server is in use.", |it| it.up.into()),
    ("anyring_hints", "Keys that the server has yet to be told to delete.", |it| it.hints as u64),
    ("anyring_server_in_previous_ring", "1 if a previous ring has the server.", |it| {
        it.in_previous_ring.into()
    }),
];
const LATENCY: &str = "anyring_call_duration_seconds";

/// The servers' metrics, as Prometheus scrapes them. Each sample has the label `server`, after
/// any `labels`, which tell clients or processes apart.
pub fn prometheus(servers: &[Metrics], labels: &[(&str, &str)]) -> Result<String> {
    let mut common = String::new();
    for (at, &(name, value)) in labels.iter().enumerate() {
        check_label(name, &labels[..at])?;
        common += &format!("{name}=\"{}\",", escaped(value));
    }
    let labelled = |it: &Metrics| format!("{common}server=\"{}\"", escaped(&it.name));
    let mut text = String::new();
    write_all(&mut text, &Vec::from_iter(servers.iter().map(|it| (labelled(it), it))))
        .expect("a string takes any text");
    Ok(text)
}

fn write_all(text: &mut String, servers: &[(String, &Metrics)]) -> fmt::Result {
    for (kind, families) in [("counter", &COUNTERS[..]), ("gauge", &GAUGES)] {
        for (name, help, read) in families {
            writeln!(text, "# HELP {name} {help}\n# TYPE {name} {kind}")?;
            for (labels, server) in servers {
                writeln!(text, "{name}{{{labels}}} {}", read(server))?;
            }
        }
    }
    writeln!(text, "# HELP {LATENCY} How long calls took.\n# TYPE {LATENCY} histogram")?;
    for (labels, Metrics { latency, .. }) in servers {
        for (bound, count) in latency.buckets() {
            writeln!(text, "{LATENCY}_bucket{{{labels},le=\"{}\"}} {count}", bound.as_secs_f64())?;
        }
        writeln!(text, "{LATENCY}_bucket{{{labels},le=\"+Inf\"}} {}", latency.count())?;
        writeln!(text, "{LATENCY}_sum{{{labels}}} {}", latency.sum().as_secs_f64())?;
        writeln!(text, "{LATENCY}_count{{{labels}}} {}", latency.count())?;
    }
    Ok(())
}

fn check_label(name: &str, earlier: &[(&str, &str)]) -> Result<()> {
    let is_word = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let objection = if !is_word || name.starts_with("__") {
        "a name has ASCII letters, digits and `_`, and starts with no digit or `__`"
    } else if ["server", "le"].contains(&name) || earlier.iter().any(|&(other, _)| other == name) {
        "the metrics have that label already"
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("a label cannot be named {name:?}: {objection}")))
}

fn escaped(value: &str) -> String {
    value.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")
}
