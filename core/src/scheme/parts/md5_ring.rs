//! The ketama family: MD5 digests of numbered labels, cut into 32-bit points.

use crate::hash::md5::Digests;
use crate::hash::{BATCH, Hash32};
use crate::lookup::{Continuum, Labels, Points};
use crate::placement::{Placement, Route};
use crate::pool::{Member, total_weight};
use crate::simd::Backend;
use crate::{Result, limits};

/// How a program turns a node's part of the weight into a number of labels. Each computes
/// weight / total × average × nodes, and they differ in where they round.
#[derive(Clone, Copy)]
pub(crate) enum Count {
    /// The share in single precision, the product in double and then single.
    Libketama,
    /// Every step in single precision.
    Single,
    /// Every step in double precision.
    Double {
        average: u32,
    },
    Exact {
        average: u32,
    },
    /// The same for every node.
    Fixed(u32),
}

/// Each member's labels, whose stems `stem` spells.
pub(crate) fn labels(
    members: &[Member],
    count: Count,
    stem: impl Fn(&Member) -> String,
) -> Vec<Labels> {
    let whole_total =
        members.iter().fold(0, |total: u128, member| total.saturating_add(member.weight as u128));
    let (total, nodes) = (total_weight(members), members.len());
    let labels_for = |weight: f64| match count {
        Count::Libketama => {
            (f64::from(weight as f32 / whole_total as f32) * 40.0 * nodes as f64) as f32 as u64
        }
        Count::Single => (weight as f32 / whole_total as f32 * 40.0 * nodes as f32) as u64,
        Count::Double { average } => (weight / total * f64::from(average) * nodes as f64) as u64,
        Count::Exact { average } => {
            (u128::from(average) * nodes as u128 * weight as u128 / whole_total.max(1)) as u64
        }
        Count::Fixed(count) => count.into(),
    };
    members
        .iter()
        .map(|member| Labels {
            owner: member.owner,
            stem: stem(member),
            count: labels_for(member.weight),
        })
        .collect()
}

/// The stem of most programs: the name as written, and a hyphen.
pub(crate) fn name_and_hyphen(member: &Member) -> String {
    format!("{}-", member.name)
}

/// The first `words` words of each label's digest.
pub(crate) fn points(labels: &[Labels], words: usize) -> Result<Points<u32>> {
    points_of_cut_labels(labels, words, usize::MAX)
}

/// As [`points`], hashing no more than `longest` bytes of a label.
pub(crate) fn points_of_cut_labels(
    labels: &[Labels],
    words: usize,
    longest: usize,
) -> Result<Points<u32>> {
    let total = limits::check_points(
        labels.iter().map(|labels| labels.count.saturating_mul(words as u64)),
    )?;
    let mut points = Vec::with_capacity(total);
    Labels::in_batches(labels, |labels, owners| {
        let mut texts: [&[u8]; BATCH] = [b""; BATCH];
        for (text, label) in texts.iter_mut().zip(labels) {
            *text = label.get(..longest).unwrap_or(label);
        }
        let digests = Digests::of(&texts[..labels.len()], Backend::best());
        for (index, &owner) in owners.iter().enumerate() {
            points.extend(digests.get(index)[..words].iter().map(|&point| (point, owner)));
        }
    });
    Ok(Points::sort(points))
}

/// Keys go by the first word of their own digest.
pub(crate) fn route(lookup: Continuum<u32>) -> Box<dyn Placement> {
    Box::new(Route { hash: Hash32::Md5, lookup })
}
