//! Predis's two distributors, `HashRing` and `KetamaRing`.

use super::common::label_counts::{Count, sources};
use super::common::url::Url;
use super::prelude::*;
use crate::hash::crc::Crc32;
use crate::hash::md5;
use crate::key::{Joined, PrefixRule, Prefixed};
use crate::table::circle::PointRule;

const PREFIX: Text = Text::new("prefix", "Predis's prefix");

pub const HASH_RING: Scheme = Scheme {
    options: &[PREFIX.spec()],
    weights: Weights::whole_from(0),
    repeats: true,
    conventions: Conventions::TAGS_AND_URLS,
    ..Scheme::new("predis", "the PHP client Predis with 'cluster' => 'predis'", hash_ring)
};

pub const KETAMA: Scheme = Scheme {
    name: "predis-ketama",
    matches: "the PHP client Predis with its KetamaRing",
    build: ketama,
    ..HASH_RING
};

const DEFAULT_WEIGHT: f64 = 100.0;

/// How Predis knows a connection. A query's parameters replace the other parts of a URL.
fn identifier(node: &Node) -> String {
    let url = Url::parse(&node.name);
    let part = |name, own| url.parameter(name).last().unwrap_or(own);
    match url.is_socket() {
        true => part("path", url.path).into(),
        false => format!("{}:{}", part("host", url.host), part("port", url.port)),
    }
}

/// Every entry with the weight that Predis gives it. Where names hold `?weight=`, a node of
/// weight 1 whose name holds none is one that was given none.
fn members<'a>(setup: &Setup<'a>) -> Result<Vec<Member<'a>>> {
    let in_name = |node: &'a Node| Url::parse(&node.name).parameter("weight").last();
    let mut members = setup.members();
    let names_have_weights = members.iter().any(|member| in_name(member.node).is_some());
    for Member { node, weight, .. } in &mut members {
        if let Some(text) = in_name(node) {
            let written = text.parse::<u32>().ok().map(f64::from);
            *weight = written.filter(|written| [1.0, *written].contains(weight)).ok_or_else(|| {
                invalid!("node {:?} has the weight {weight}, and {text:?} in its name: give one whole number", node.name)
            })?;
        } else if names_have_weights && *weight == 1.0 {
            *weight = 0.0;
        }
        *weight = if *weight == 0.0 { DEFAULT_WEIGHT } else { *weight };
    }
    Ok(members)
}

fn hash_ring(setup: &Setup) -> Built {
    let labels = Labels::new(|span| identifier(span.node) + ":", Hash32::Crc32);
    let plan = CirclePlan::new(sources(&members(setup)?, Count::Nearest { average: 128 }), labels);
    assemble(setup, Hash32::Crc32, plan.search(Search::AtOrBelow))
}

fn ketama(setup: &Setup) -> Built {
    let labels = Labels::new(|span| identifier(span.node) + "-", Md5Words(4));
    assemble(
        setup,
        Hash32::Md5,
        CirclePlan::new(sources(&members(setup)?, Count::DoubleNodesFirst), labels),
    )
}

fn assemble(
    setup: &Setup,
    hash: Hash32,
    plan: CirclePlan<impl PointRule<Position = u32>>,
) -> Built {
    let key = Prefixed { rule: PredisKey(hash), prefix: setup.option(&PREFIX).into() };
    Parts::new(setup, key, plan.ties(Ties::LastOnly).build(setup)?)
        .failover(Failover::Nowhere)
        .finish()
}

/// The hash is CRC-32 or MD5.
#[derive(Debug)]
struct PredisKey(Hash32);

impl PrefixRule for PredisKey {
    type Hash = Hash32;

    fn hash(&self) -> &Hash32 {
        &self.0
    }

    /// Redis Cluster's rule.
    #[inline(always)]
    fn tag(text: Joined) -> Option<Joined> {
        Some(text.split_once(b'{')?.1.split_once(b'}')?.0).filter(|tag| tag.len() > 0)
    }

    fn position_of_joined(&self, Joined(head, tail): Joined) -> u32 {
        match self.0 {
            Hash32::Crc32 => Crc32::resume(Crc32::resume(0, head), tail),
            _ => md5::first_word_of_pair(head, tail),
        }
    }
}
