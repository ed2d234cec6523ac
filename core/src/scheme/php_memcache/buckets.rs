//! The consistent strategy's 1,024 buckets.
//!
//! Each belongs to the first point at or above its position, so only the lowest point between two
//! positions matters, and the rest are never stored.

use crate::hash::bytewise::Fnv;
use crate::hash::crc::Crc32;
use crate::limits;
use crate::node::{split_port, without_leading_zeros};
use crate::scheme::prelude::*;
use crate::setup::Previous;

const BUCKETS: usize = 1024;
const STEP: u32 = u32::MAX / BUCKETS as u32;
const POINTS_PER_WEIGHT: u64 = 160;

/// A point above its entry, so that of equal points the first entry's is lowest.
type Claim = u64;
const NO_CLAIM: Claim = Claim::MAX;

pub(super) struct Buckets {
    pub table: Arc<Modulo>,
    /// The lowest point from each bucket's position to the next.
    lowest: Vec<Claim>,
}

fn stem(name: &str) -> String {
    match split_port(name) {
        (host, Some(port)) => [host, ":", without_leading_zeros(port), "-"].concat(),
        (socket, None) if socket.starts_with("unix://") => format!("{socket}:0-"),
        (host, None) => format!("{host}:11211-"),
    }
}

impl Buckets {
    pub fn build(setup: &Setup, hash: Hash32) -> Result<Arc<Self>> {
        setup.shared(|| {
            let members = setup.members();
            limits::check_points(
                members.iter().map(|member| POINTS_PER_WEIGHT * member.weight as u64),
            )?;
            let carried =
                setup.previous::<Self>().find_map(|(old, ring)| old.carried_over(ring, &members));
            let (mut lowest, counted) =
                carried.unwrap_or_else(|| (vec![NO_CLAIM; BUCKETS + 1], vec![0.0; members.len()]));
            for (member, _) in
                members.iter().zip(counted).filter(|(member, counted)| member.weight > *counted)
            {
                let start = hash.hash(stem(&member.name).as_bytes());
                match hash {
                    Hash32::Fnv1a(char) => claim(
                        member,
                        start,
                        |hash, byte| Fnv::of_32_bits(char).append_1a(hash, byte),
                        &mut lowest,
                    ),
                    _ => claim(member, start, Crc32::append, &mut lowest),
                }
            }
            let mut next =
                lowest.iter().copied().find(|&claim| claim != NO_CLAIM).unwrap_or(NO_CLAIM);
            let mut nodes = vec![UNASSIGNED; BUCKETS + 1];
            for (node, &claim) in nodes.iter_mut().zip(&lowest).rev() {
                next = if claim == NO_CLAIM { next } else { claim };
                *node = setup
                    .list
                    .firsts
                    .get(usize::from(next as NodeIndex))
                    .copied()
                    .unwrap_or(UNASSIGNED);
            }
            nodes.truncate(BUCKETS);
            Ok(Self { table: Modulo::new(nodes).into(), lowest })
        })
    }

    /// These claims for a new list, and the weight that they count for each of its entries.
    /// `None` if an entry that holds one has left or is lighter, since no runner-up is known.
    fn carried_over(&self, old: &Previous, members: &[Member]) -> Option<(Vec<Claim>, Vec<f64>)> {
        let mut counted = vec![0.0; members.len()];
        for (node, entry) in old.nodes.iter().zip(0..UNASSIGNED) {
            if let Some(weight) = counted.get_mut(usize::from(old.place_of(entry))) {
                *weight = node.weight;
            }
        }
        let mut lowest = self.lowest.clone();
        for claim in lowest.iter_mut().filter(|claim| **claim != NO_CLAIM) {
            let place = usize::from(old.place_of(*claim as NodeIndex));
            members.get(place).filter(|member| member.weight >= counted[place])?;
            *claim = *claim >> 16 << 16 | place as Claim;
        }
        Some((lowest, counted))
    }
}

/// Both hashes take a byte at a time, so ten labels share all but the last step.
#[inline(always)]
fn claim(member: &Member, stem: u32, append: impl Fn(u32, u8) -> u32, lowest: &mut [Claim]) {
    let mut digits = itoa::Buffer::new();
    for tens in 0..POINTS_PER_WEIGHT * member.weight as u64 / 10 {
        let start = if tens == 0 { stem } else { digits.format(tens).bytes().fold(stem, &append) };
        for point in (b'0'..=b'9').map(|digit| append(start, digit)) {
            let lowest = &mut lowest[(point / STEP) as usize];
            *lowest = (*lowest).min(Claim::from(point) << 16 | Claim::from(member.entry));
        }
    }
}
