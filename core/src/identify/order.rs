//! Recovering the order of the node list, for schemes that depend on it.

use super::evidence::{Evidence, predict};
use super::guess::Guess;
use super::pairs::Pairs;
use crate::node::Node;
use crate::ring::Ring;
use crate::scheme::{Order, carp_scores_by_place};

/// How strongly the observations put a server at a place: the place, the server and the strength.
type Votes = Vec<((usize, usize), f64)>;

/// The longest list of slots that is tried, and so the most that the weights can add up to.
const MOST_SLOTS: usize = 1024;
/// The odds in bits from which a number of slots is worth a closer look.
const PROMISING: f64 = 12.0;

/// The guess with its servers in the order that the observations suggest.
pub(super) fn arranged(evidence: &Evidence, guess: &Guess) -> Option<Guess> {
    let mut strongest = match guess.scheme.order {
        Order::Free | Order::Ties => return None,
        Order::Places | Order::WeightedPlaces => {
            tally(evidence, guess, guess.order.iter().map(|&server| guess.weights[server]))?
        }
        Order::NamesAndPlaces => likelihoods(evidence, guess)?,
    };
    strongest.sort_by(|a, b| b.1.total_cmp(&a.1));
    let (mut order, mut placed) = (vec![None; guess.order.len()], vec![false; guess.order.len()]);
    for ((place, server), _) in strongest {
        if order[place].is_none() && !placed[server] {
            (order[place], placed[server]) = (Some(server), true);
        }
    }
    let mut rest = (0..placed.len()).filter(|&server| !placed[server]);
    let unsure = rest.clone().count() > 1;
    let order =
        order.into_iter().map(|server| server.or_else(|| rest.next())).collect::<Option<_>>()?;
    Some(Guess { order, unsure, ..guess.clone() })
}

/// Counts where keys were seen, by the place that a ring of nameless nodes gives them.
fn tally(evidence: &Evidence, guess: &Guess, weights: impl Iterator<Item = f64>) -> Option<Votes> {
    let nameless = weights.enumerate().map(|(place, weight)| Node::new(place.to_string(), weight));
    let ring = Ring::build(guess.scheme, nameless.collect(), guess.options.clone()).ok()?;
    let mut pairs = Vec::with_capacity(evidence.sample().len());
    for (place, sighting) in predict(&ring, evidence.sample()).zip(evidence.sample()) {
        // Both fit in half of the number, which sorts quicker than a pair.
        let pair = |&server: &usize| Some((place? << 16 | server) as u32);
        pairs.extend(sighting.servers.iter().filter_map(pair));
    }
    pairs.sort_unstable();
    let vote =
        |same: &[u32]| ((same[0] as usize >> 16, same[0] as usize & 0xffff), same.len() as f64);
    Some(pairs.chunk_by(u32::eq).map(vote).collect())
}

/// At its true place, a server's scores for the keys that it won are the highest of n.
fn likelihoods(evidence: &Evidence, guess: &Guess) -> Option<Votes> {
    const STALE: f64 = 0.05;
    let count = Some(evidence.servers.len()).filter(|&count| count <= 256)?;
    let pairs = (0..count * count).map(|pair| ((pair / count, pair % count), 0.0));
    let (mut votes, mut scores) = (pairs.collect::<Votes>(), vec![0.0; count]);
    for sighting in evidence.sample() {
        for &server in &sighting.servers {
            carp_scores_by_place(
                sighting.key,
                evidence.servers[server].alias_or_name(),
                &guess.options,
                &mut scores,
            );
            for (place, score) in scores.iter().enumerate() {
                votes[place * count + server].1 +=
                    (STALE + count as f64 * score.powi(count as i32 - 1)).ln();
            }
        }
    }
    votes.retain(|&(_, strength)| strength != 0.0);
    Some(votes)
}

/// For a scheme that takes a hash's remainder among runs of slots, one run for each server: the
/// orders and weights for the first few numbers of slots that group the keys as they were seen.
pub(super) fn in_slot_runs(evidence: &Evidence, plain: &Guess) -> Vec<Guess> {
    let (sample, servers) = (evidence.sample(), plain.order.len());
    let Some(ring) = plain.ring(evidence) else { return Vec::new() };
    let hashed =
        sample.iter().filter_map(|seen| Some((ring.placement().position(seen.key)? as u32, seen)));
    let (hashed, most) = (hashed.collect::<Vec<_>>(), MOST_SLOTS.min(sample.len() / 2));
    let mut pairs = Pairs::new(evidence, most);
    let fitting = (servers + 1..=most).filter(|&slots| {
        pairs.odds(hashed.iter().map(|&(hash, seen)| ((hash % slots as u32) as usize, seen)))
            >= PROMISING
    });
    fitting.take(8).filter_map(|slots| from_slot_runs(evidence, plain, slots)).collect()
}

/// The order and weights, if there are this many slots.
fn from_slot_runs(evidence: &Evidence, guess: &Guess, slots: usize) -> Option<Guess> {
    let mut leaders: Vec<Option<(usize, f64)>> = vec![None; slots];
    for ((slot, server), votes) in tally(evidence, guess, std::iter::repeat_n(1.0, slots))? {
        if leaders[slot].is_none_or(|(_, most)| votes > most) {
            leaders[slot] = Some((server, votes));
        }
    }
    // A server's run lies around the slot where it was seen most.
    let mut anchors: Vec<Option<(usize, f64)>> = vec![None; evidence.servers.len()];
    for (slot, &leader) in leaders.iter().enumerate() {
        if let Some((server, votes)) =
            leader.filter(|&(server, votes)| anchors[server].is_none_or(|(_, most)| votes > most))
        {
            anchors[server] = Some((slot, votes));
        }
    }
    let anchors: Vec<usize> =
        anchors.iter().map(|anchor| anchor.map(|(slot, _)| slot)).collect::<Option<_>>()?;
    let mut order = guess.order.clone();
    order.sort_by_key(|&server| anchors[server]);

    let leads = |slot: usize, server| leaders[slot].is_some_and(|(leader, _)| leader == server);
    let (mut weights, mut end, mut unsure) = (vec![0.0; order.len()], slots, false);
    for (place, &server) in order.iter().enumerate().rev() {
        let mut start = 0;
        if let Some(&previous) = order[..place].last() {
            start = (anchors[previous]..=anchors[server]).find(|&slot| leads(slot, server))?;
            unsure |= !leads(start - 1, previous);
        }
        weights[server] = (std::mem::replace(&mut end, start) - start) as f64;
    }
    Some(Guess { order, weights, unsure, ..guess.clone() })
}
