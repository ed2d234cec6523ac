//! Envoy's two consistent balancers. Like Envoy, both rebuild over the healthy hosts.

use xxhash_rust::xxh64::xxh64;

use super::prelude::*;
use crate::key::Xxh64;
use crate::math::relative_weights;
use crate::memory;

const TABLE_SIZE: Number =
    Number::new("table_size", 65_537, [2, 5_000_011], "Envoy's table_size: a prime");

pub const MAGLEV: Scheme = Scheme {
    options: &[TABLE_SIZE.spec()],
    fields: &[Field::Alias],
    ..Scheme::for_new_systems(
        "maglev",
        "Google's Maglev, as Envoy's MAGLEV policy builds it",
        |setup| Parts::new(setup, Xxh64, Modulo::new(table(setup)?)).finish(),
    )
};

const MIN_RING_SIZE: Number =
    Number::new("min_ring_size", 1024, [1, 1 << 23], "Envoy's minimum_ring_size");
const MAX_RING_SIZE: Number =
    Number::new("max_ring_size", 1 << 23, [1, 1 << 23], "Envoy's maximum_ring_size");
const HASH: Choice<PointHash> = Choice::new(
    "hash",
    &[("xx_hash", PointHash::Xxh64), ("murmur_hash_2", PointHash::Murmur2)],
    "Envoy's hash_function, for the points",
);

pub const RING: Scheme = Scheme {
    options: &[MIN_RING_SIZE.spec(), MAX_RING_SIZE.spec(), HASH.spec()],
    fields: &[Field::Alias],
    order: Order::Ties,
    ..Scheme::for_new_systems("envoy-ring", "Envoy's RING_HASH policy", |setup| {
        Parts::new(setup, Xxh64, circle(setup)?).finish()
    })
};

#[derive(Clone, Copy, Debug)]
enum PointHash {
    Xxh64,
    Murmur2,
}

impl crate::table::circle::LabelHash for PointHash {
    type Position = u64;

    fn append(&self, labels: &[&[u8]], positions: &mut Vec<u64>) {
        positions.extend(labels.iter().map(|label| match self {
            Self::Xxh64 => xxh64(label, 0),
            Self::Murmur2 => murmur2::murmur64a(label, 0xc70f_6907),
        }));
    }
}

/// Each weight over their sum.
fn normalized(hosts: &[Member]) -> Vec<f64> {
    let weights = relative_weights(hosts.iter().map(|host| host.weight));
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// A host's progress along its wish list of slots.
struct Claimant {
    node: NodeIndex,
    wish: usize,
    skip: usize,
    weight: f64,
    target: f64,
}

fn table(setup: &Setup) -> Result<Vec<NodeIndex>> {
    let size = setup.option(&TABLE_SIZE) as usize;
    let is_prime = (2..=size.isqrt()).all(|divisor| !size.is_multiple_of(divisor));
    ensure!(is_prime, "the option `table_size` cannot be {size}: it takes a prime, such as 65537");
    setup.ensure_distinct(Node::alias_or_name)?;
    let mut hosts = setup.live();
    hosts.sort_by_key(|host| host.node.alias_or_name());
    let claimants = hosts.iter().zip(normalized(&hosts)).map(|(host, weight)| {
        let hash = |seed, modulus: usize| {
            (xxh64(host.alias_or_name().as_bytes(), seed) % modulus as u64) as usize
        };
        Claimant {
            node: host.index,
            wish: hash(0, size),
            skip: hash(1, size - 1) + 1,
            weight,
            target: 0.0,
        }
    });
    take_turns(claimants.collect(), size)
}

/// In each round a host claims its next free wish, unless its weight has yet to earn it a turn.
fn take_turns(mut claimants: Vec<Claimant>, size: usize) -> Result<Vec<NodeIndex>> {
    let heaviest = claimants.iter().map(|claimant| claimant.weight).fold(0.0, f64::max);
    let (mut table, mut free, mut round) = (memory::filled(UNASSIGNED, size)?, size, 0.0);
    while free > 0 && !claimants.is_empty() {
        round += 1.0;
        for claimant in &mut claimants {
            if free == 0 || round * claimant.weight < claimant.target {
                continue;
            }
            while table[claimant.wish] != UNASSIGNED {
                claimant.wish += claimant.skip;
                claimant.wish -= if claimant.wish >= size { size } else { 0 };
            }
            table[claimant.wish] = claimant.node;
            claimant.target += heaviest;
            free -= 1;
        }
        // Hosts too light for another turn would only slow the remaining rounds.
        if round == 1.0 {
            claimants.retain(|claimant| size as f64 * claimant.weight >= claimant.target);
        }
    }
    Ok(table)
}

/// The hosts of a ring of `least` to `most` points, each bound lowered to `cap`. gRPC copies this.
pub(super) fn ring_sources(
    hosts: &[Member],
    [least, most]: [i64; 2],
    cap: i64,
) -> Result<Vec<Source>> {
    ensure!(
        least <= most,
        "the option `min_ring_size` ({least}) is above `max_ring_size` ({most})"
    );
    let [least, most] = [least, most].map(|size| size.min(cap) as f64);
    let weights = normalized(hosts);
    let lightest = weights.iter().copied().fold(1.0, f64::min);
    let scale = ((lightest * least).ceil() / lightest).min(most);
    let (mut target, mut made) = (0.0_f64, 0);
    let sources = hosts.iter().zip(weights).map(|(host, weight)| {
        target += scale * weight;
        let count = target.ceil() as u64 - made;
        made += count;
        Source::new(host, count)
    });
    Ok(sources.collect())
}

pub(super) fn stem(span: &Span) -> String {
    format!("{}_", span.node.alias_or_name())
}

fn circle(setup: &Setup) -> Result<Arc<Circle<u64>>> {
    let sizes = [MIN_RING_SIZE, MAX_RING_SIZE].map(|size| setup.option(&size));
    let sources = ring_sources(&setup.live(), sizes, i64::MAX)?;
    CirclePlan::new(sources, Labels::new(stem, setup.option(&HASH))).build(setup)
}

/// The expected values are from Table 1 of the Maglev paper (NSDI 2016), and from Envoy's
/// `maglev_lb_test.cc` and `ring_hash_lb_test.cc`.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::members::NodeList;
    use crate::options::Value;

    fn built<T>(
        scheme: &Scheme,
        nodes: impl IntoIterator<Item = impl Into<Node>>,
        options: &[(&str, &str)],
        build: fn(&Setup) -> Result<T>,
    ) -> Result<T> {
        let list = NodeList::default().extended(nodes.into_iter().map(Into::into).collect());
        let options =
            scheme.resolve(options.iter().map(|&(name, text)| (name, Value::Text(text.into()))))?;
        build(&Setup::new(&list, scheme.weights, &options, &Down::new(list.marking([]))))
    }

    fn points(setup: &Setup) -> Result<Vec<(u64, NodeIndex)>> {
        let circle = circle(setup)?;
        let (positions, nodes) = circle.lists();
        Ok(positions.iter().copied().zip(nodes.iter().copied()).collect())
    }

    fn hosts(ports: std::ops::RangeInclusive<u16>) -> impl Iterator<Item = String> {
        ports.map(|port| format!("127.0.0.1:{port}"))
    }

    #[test]
    fn maglevs_table_1() {
        let table = |backends: &[NodeIndex]| {
            let claimant = |&node: &NodeIndex| {
                let (wish, skip) = [(3, 4), (0, 2), (3, 1)][usize::from(node)];
                Claimant { node, wish, skip, weight: 1.0, target: 0.0 }
            };
            take_turns(backends.iter().map(claimant).collect(), 7).unwrap()
        };
        assert_eq!(table(&[0, 1, 2]), [1, 0, 1, 0, 2, 2, 0]);
        assert_eq!(table(&[0, 2]), [0, 0, 0, 0, 2, 2, 2]);
    }

    #[test]
    fn envoys_maglev_tables() -> Result<()> {
        let table_of =
            |nodes: Vec<Node>, size| built(&MAGLEV, nodes, &[("table_size", size)], table);
        assert_eq!(table_of(hosts(90..=95).map(Node::from).collect(), "7")?, [2, 4, 0, 1, 5, 0, 3]);
        let by_hostname =
            hosts(90..=95).map(|name| Node { alias: Some(name[10..].into()), ..name.into() });
        assert_eq!(table_of(by_hostname.collect(), "7")?, [2, 5, 0, 3, 4, 1, 0]);
        let weighted = hosts(90..=91).zip([1.0, 2.0]).map(Node::from);
        assert_eq!(
            table_of(weighted.collect(), "17")?,
            [1, 0, 0, 1, 0, 1, 1, 0, 1, 1, 1, 1, 1, 0, 1, 0, 1]
        );
        Ok(())
    }

    #[test]
    fn envoys_rings() -> Result<()> {
        let ring = built(&RING, hosts(90..=95), &[("min_ring_size", "12")], points)?;
        #[rustfmt::skip]
        assert_eq!(ring, [
            (833437586790550860, 4), (928266305478181108, 2), (1033482794131418490, 0),
            (3551244743356806947, 5), (3851675632748031481, 3), (5583722120771150861, 1),
            (6311230543546372928, 1), (7700377290971790572, 3), (13144177310400110813, 5),
            (13444792449719432967, 2), (15516499411664133160, 4), (16117243373044804889, 0),
        ]);
        let options = [("min_ring_size", "12"), ("hash", "murmur_hash_2")];
        let murmur = built(&RING, hosts(80..=85), &options, points)?;
        assert_eq!(murmur[..2], [(1358027074129602068, 5), (4361834613929391114, 3)]);
        assert_eq!(murmur[10..], [(16375050414328759093, 5), (17613279263364193813, 0)]);
        Ok(())
    }
}
