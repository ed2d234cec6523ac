//! `anyring schemes`.

use std::io;

use anyring_core::{Scheme, Value};
use serde::{Deserialize, Serialize, Serializer};

use crate::error::Result;
use crate::output::{Output, Status, json};

#[derive(clap::Args)]
pub struct Arguments {
    /// The scheme to show in full
    #[arg(value_name = "NAME")]
    scheme: Option<String>,
    /// Print JSON, for scripts
    #[arg(long)]
    json: bool,
}

/// A scheme, as it describes itself.
#[derive(Serialize, Deserialize)]
struct Description {
    name: String,
    matches: String,
    #[serde(serialize_with = "by_name")]
    options: Vec<Setting>,
    /// The optional node fields that it reads.
    fields: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Setting {
    name: String,
    default: Option<Value>,
    allowed: String,
    about: String,
}

impl Description {
    fn of(scheme: &Scheme) -> Result<Self> {
        Ok(serde_json::to_value(scheme).and_then(Self::deserialize).map_err(io::Error::from)?)
    }
}

fn by_name<S: Serializer>(options: &[Setting], to: S) -> std::result::Result<S::Ok, S::Error> {
    to.collect_map(options.iter().map(|option| (&option.name, option)))
}

pub fn run(arguments: Arguments, out: &mut Output) -> Result<Status> {
    let schemes = match &arguments.scheme {
        Some(name) => vec![anyring_core::find_scheme(name)?],
        None => anyring_core::schemes().to_vec(),
    };
    let schemes = schemes.into_iter().map(Description::of).collect::<Result<Vec<_>>>()?;
    if arguments.json {
        json::print(out, &schemes)?;
    } else if arguments.scheme.is_some() {
        schemes.iter().try_for_each(|scheme| print_in_full(scheme, out))?;
    } else {
        let rows = schemes.into_iter().map(|scheme| [scheme.name, scheme.matches]);
        out.table(Some(["scheme", "matches"]), b"<<", rows)?;
    }
    Ok(Status::Done)
}

fn print_in_full(scheme: &Description, out: &mut Output) -> Result {
    let fields =
        scheme.fields.iter().fold("name, weight".to_owned(), |all, field| all + ", " + field);
    out.lines([format!("{}: {}", scheme.name, scheme.matches), format!("A node has: {fields}")])?;
    for Setting { name, default, allowed, about } in &scheme.options {
        let default = match default {
            Some(value) => format!("by default {}", json::line(value)),
            None => "it must be given".into(),
        };
        let usage = format!("--option {name}=VALUE");
        out.lines(["", &usage, &format!("  {about}"), &format!("  {allowed}; {default}")])?;
    }
    Ok(())
}
