//! How many labels each node has, in the ketama family and its like.

use crate::setup::{Member, total_weight};
use crate::table::circle::{Source, Span};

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
    /// As `Double` with 40, but times the nodes before the average.
    DoubleNodesFirst,
    Exact {
        average: u32,
    },
    /// Exact, and rounded to the nearest instead of down.
    Nearest {
        average: u32,
    },
    /// The same for every node.
    Fixed(u32),
}

/// The members in their order, each with its number of labels.
pub(crate) fn sources(members: &[Member], count: Count) -> Vec<Source> {
    let whole_total: u128 = members.iter().map(|member| u128::from(member.weight as u64)).sum();
    let single_total = whole_total as f32;
    let (total, nodes) = (total_weight(members), members.len());
    let exact = |average: u32, weight: f64| {
        (u128::from(average) * nodes as u128 * u128::from(weight as u64) / whole_total.max(1))
            as u64
    };
    let labels_for = |weight: f64| match count {
        Count::Libketama => {
            (f64::from(weight as f32 / single_total) * 40.0 * nodes as f64) as f32 as u64
        }
        Count::Single => (weight as f32 / single_total * 40.0 * nodes as f32) as u64,
        Count::Double { average } => (weight / total * f64::from(average) * nodes as f64) as u64,
        Count::DoubleNodesFirst => (weight / total * nodes as f64 * 40.0) as u64,
        Count::Exact { average } => exact(average, weight),
        Count::Nearest { average } => exact(2 * average, weight).div_ceil(2),
        Count::Fixed(count) => count.into(),
    };
    Source::each(members, |member| labels_for(member.weight))
}

/// The start of most programs' labels: the name as written, and a hyphen.
pub(crate) fn name_and_hyphen(span: &Span) -> String {
    [&span.node.name, "-"].concat()
}

pub(crate) fn name_and_colon(span: &Span) -> String {
    [&span.node.name, ":"].concat()
}
