//! Recovering the order of the node list, for schemes that depend on it.

use std::collections::BTreeMap;

use super::evidence::{Evidence, predict};
use super::guess::Guess;
use crate::node::Node;
use crate::ring::Ring;
use crate::scheme::{Order, carp_scores_by_place};

/// How strongly the observations put a server at a place in the list.
type Votes = BTreeMap<(usize, usize), f64>;

/// The guess with its servers in the order that the observations suggest.
pub(super) fn arranged(evidence: &Evidence, guess: &Guess) -> Option<Guess> {
    let votes = match guess.scheme.order {
        Order::Free | Order::Ties => return None,
        Order::Places | Order::WeightedPlaces => {
            tally(evidence, guess, guess.order.iter().map(|&server| guess.weights[server]))?
        }
        Order::NamesAndPlaces => likelihoods(evidence)?,
    };
    let mut strongest: Vec<_> = votes.into_iter().collect();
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
    let mut votes = Votes::new();
    for (place, sighting) in predict(&ring, evidence.sample()).zip(evidence.sample()) {
        for pair in place
            .into_iter()
            .flat_map(|place| sighting.servers.iter().map(move |&server| (place, server)))
        {
            *votes.entry(pair).or_default() += 1.0;
        }
    }
    Some(votes)
}

/// At its true place, a server's scores for the keys that it won are the highest of n.
fn likelihoods(evidence: &Evidence) -> Option<Votes> {
    const STALE: f64 = 0.05;
    let count = Some(evidence.servers.len()).filter(|&count| count <= 256)?;
    let (mut votes, mut scores) = (Votes::new(), vec![0.0; count]);
    for sighting in evidence.sample() {
        for &server in &sighting.servers {
            carp_scores_by_place(
                sighting.key,
                evidence.servers[server].alias_or_name(),
                &mut scores,
            );
            for (place, score) in scores.iter().enumerate() {
                *votes.entry((place, server)).or_default() +=
                    (STALE + count as f64 * score.powi(count as i32 - 1)).ln();
            }
        }
    }
    Some(votes)
}

/// For a scheme that gives each server a run of slots: the order and weights, if it has `slots`.
pub(super) fn from_slot_runs(evidence: &Evidence, guess: &Guess, slots: usize) -> Option<Guess> {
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
