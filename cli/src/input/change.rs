//! Two rings: an old one, and a new one that is the same but for what the arguments say.

use std::ffi::OsString;

use anyring_config::Accesses;
use anyring_core::{Node, Ring};
use clap::{Args, ValueHint};

use super::discovery::expanded;
use super::files::{Input, check_one_stdin};
use super::source::{List, Loaded, Source, listed};
use super::values::{self, Names};
use crate::error::{Blame, Result, ensure};
use crate::net::Access;

#[derive(Args)]
pub struct ChangeArguments {
    /// Short for --file OLD
    #[arg(value_name = "OLD", value_hint = ValueHint::FilePath, conflicts_with_all = ["file", "nodes"])]
    old_operand: Option<Input>,
    /// Short for --new-file NEW
    #[arg(value_name = "NEW", value_hint = ValueHint::FilePath, conflicts_with_all = ["new_file", "new_nodes"])]
    new_operand: Option<Input>,
    #[command(flatten, next_help_heading = "The old ring")]
    old: Source,
    #[command(flatten, next_help_heading = "The new ring, where it differs from the old")]
    new: Differences,
}

#[derive(Args)]
struct Differences {
    /// The servers, as in a:11211,b:11211=2
    #[arg(long, value_name = "LIST", conflicts_with = "new_file")]
    new_nodes: Vec<OsString>,
    /// A server list, a ring's JSON, or another program's configuration
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    new_file: Option<Input>,
    /// The pool, upstream or backend, if the file has several
    #[arg(long, value_name = "NAME")]
    new_pool: Option<String>,
    /// Another scheme, with its default options
    #[arg(long, value_name = "NAME")]
    new_scheme: Option<String>,
    /// An option of the scheme; repeat for more
    #[arg(long, value_name = "NAME=VALUE", value_parser = values::assignment)]
    new_option: Vec<(String, String)>,
    /// All the nodes that are down, separated by commas
    #[arg(long, value_name = "NAMES")]
    new_down: Vec<Names>,
    /// Nodes to take out
    #[arg(long, value_name = "NAMES")]
    remove: Vec<Names>,
    /// Servers to put at the end
    #[arg(long, value_name = "LIST")]
    add: Vec<String>,
    /// A new weight
    #[arg(long, value_name = "NAME=WEIGHT", value_parser = values::weight)]
    weight: Vec<(String, f64)>,
}

impl ChangeArguments {
    /// The old ring and the new. `other` is a further file that the command reads.
    pub fn rings(self, other: Option<&Input>, access: &Access) -> Result<[Ring; 2]> {
        Ok(self.pools(other, access)?.map(|pool| pool.ring))
    }

    /// The same, each with what its text says about reaching the servers' data.
    pub fn pools(self, other: Option<&Input>, access: &Access) -> Result<[Loaded; 2]> {
        let Differences { remove, add, weight, .. } = &self.new;
        let (before, mut after) =
            (self.old.or_file(self.old_operand), self.new.source().or_file(self.new_operand));
        if after.list.pool.is_some() && !after.list.is_given() {
            after.list = List { pool: after.list.pool, ..before.list.clone() };
        }
        check_one_stdin([before.list.file.as_ref(), after.list.file.as_ref(), other])?;
        let old = before.load(None, access)?;
        let has_settings = after.scheme.is_some() || !after.option.is_empty();
        let has_edits = after.down.len() + remove.len() + add.len() + weight.len() > 0;
        ensure!(
            after.list.is_given() || has_settings || has_edits,
            "say what changes: a second file, --add, --remove, --weight, or a --new- argument"
        );

        let mut new = old.clone();
        after.list.pool = after.list.pool.or(before.list.pool);
        if after.list.is_given() {
            new = after.load(Some(&old.ring), access)?;
            new.ring = handed_over(&old.ring, new.ring)?;
        } else if has_settings {
            new = with_settings(&old, &after)?;
        }
        if !remove.is_empty() {
            new.ring = new.ring.with_removed(Names::all(remove))?;
        }
        for text in add {
            let text = expanded(text.clone(), after.list.pool.as_deref(), access).blame("--add")?;
            let (nodes, access) = added(&text, &new.ring)?;
            new.ring = new.ring.with_added(nodes).blame("--add")?;
            new.access.extend(access);
        }
        for (name, weight) in weight {
            new.ring = new.ring.with_weight(name, *weight)?;
        }
        let ring = if after.down.is_empty() {
            new.with_down(
                Names::all(&before.down).filter(|name| new.ring.index_of(name).is_some()),
            )?
        } else {
            new.ring = new.ring.with_down([""; 0])?;
            new.with_down(Names::all(&after.down))?
        };
        Ok([
            Loaded { ring: old.with_down(Names::all(&before.down))?, ..old },
            Loaded { ring, ..new },
        ])
    }
}

impl Differences {
    fn source(&self) -> Source {
        let (nodes, file, pool) =
            (self.new_nodes.clone(), self.new_file.clone(), self.new_pool.clone());
        Source {
            list: List { nodes, file, pool },
            scheme: self.new_scheme.clone(),
            option: self.new_option.clone(),
            down: self.new_down.clone(),
        }
    }
}

/// The nodes of a list, with each URL spelled as the ring's scheme hashes it.
fn added(text: &str, ring: &Ring) -> Result<(Vec<Node>, Accesses)> {
    let pool = listed("--add", text)?;
    let (mut nodes, mut access) = (pool.nodes().to_vec(), pool.access());
    let options: Vec<_> =
        ring.options().iter().map(|(name, value)| (name, value.to_string())).collect();
    // They need not make a ring by themselves. If they cannot join this one, that is reported.
    if let Ok(alone) = pool.ring(ring.scheme().name(), &options) {
        nodes
            .iter_mut()
            .zip(alone.nodes())
            .for_each(|(node, spelled)| node.name.clone_from(&spelled.name));
        access = pool.access_in(&alone);
    }
    Ok((nodes, access))
}

fn without_slots(ring: &Ring) -> Vec<Node> {
    ring.nodes().iter().map(|node| Node { slots: None, ..Node::clone(node) }).collect()
}

/// Where nodes hold slots and the new list assigns none, it is reached from the old ring.
fn handed_over(old: &Ring, new: Ring) -> Result<Ring> {
    let scheme = old.scheme();
    if !scheme.has_field("slots")
        || (scheme.name(), old.options()) != (new.scheme().name(), new.options())
    {
        return Ok(new);
    }
    let nodes = without_slots(&new);
    let options = new.options().iter().map(|(name, value)| (name, value.clone()));
    if new != Ring::with_values(nodes.clone(), scheme.name(), options)? {
        return Ok(new);
    }
    let added = nodes.iter().filter(|node| old.index_of(&node.name).is_none()).cloned();
    let removed =
        old.nodes().iter().map(|node| &node.name).filter(|name| new.index_of(name).is_none());
    let mut ring = old.with_down([""; 0])?.with_added(added)?.with_removed(removed)?;
    for node in &nodes {
        if ring.index_of(&node.name).is_some_and(|index| ring.nodes()[index].weight != node.weight)
        {
            ring = ring.with_weight(&node.name, node.weight)?;
        }
    }
    Ok(ring)
}

/// The same servers under another scheme or other options.
fn with_settings(loaded: &Loaded, source: &Source) -> Result<Loaded> {
    let Loaded { ring: old, no_failover, .. } = loaded;
    let (scheme, options) = source.settings(Some(old))?;
    let empty = Ring::with_options([""; 0], scheme, &options)?;
    let is_same_scheme = scheme == old.scheme().name();
    let partitions = |ring: &Ring| {
        ring.options()
            .iter()
            .find_map(|(name, value)| (name == "partitions").then(|| value.clone()))
    };
    let nodes = if !is_same_scheme {
        // Aliases, tokens and slots mean something else under each scheme.
        let has_zones = empty.scheme().has_field("zone");
        let plain = |node: &Node| Node {
            zone: node.zone.clone().filter(|_| has_zones),
            ..Node::new(&node.name, node.weight)
        };
        old.nodes().iter().map(|node| plain(node)).collect()
    } else if partitions(&empty) != partitions(old) {
        without_slots(old)
    } else {
        old.nodes().iter().map(|node| Node::clone(node)).collect()
    };
    let ring = Ring::with_options(nodes, scheme, &options)?.with_down(old.down())?;
    Ok(Loaded { ring, no_failover: no_failover.filter(|_| is_same_scheme), ..loaded.clone() })
}
