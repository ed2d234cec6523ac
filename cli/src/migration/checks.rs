//! All that can be known of the servers before a key is touched. A dry run checks it too.

use std::collections::BTreeMap;

use anyring_cache::{Answer, Call, Opcode, Protocol, Reason, ServerId, lock_key};

use super::flow::Flow;
use super::servers::Servers;
use super::vitals::Vitals;
use crate::error::{Failure, Result, ensure, failure};
use crate::net::{self, Network, for_all};
use crate::output::text::{counted, excerpt, grouped};

/// A server may answer too slowly, or evict the key by which it is told from the others.
const MOST_TRIES: usize = 10;
const RIGHTS: &str = "Its user needs the rights that docs/cli.md lists under `migrate`, such as \
                      EVAL, and the keys that start with anyring-lock:";

/// Each distinct server's.
pub type AllVitals = BTreeMap<ServerId, Vitals>;

/// Refuses a server that cannot take part.
pub fn examine(network: &Network) -> Result<AllVitals> {
    let each = for_all(&network.router().members(), net::AT_ONCE, |&id| {
        Ok(Vitals::of(network, id).and_then(|vitals| match &vitals.flaw {
            Some(flaw) => Err(failure!("cannot use {}: {flaw}", network.shown(id))),
            None => Ok((id, vitals)),
        }))
    })?;
    Ok(all(each)?.into_iter().collect())
}

/// The same, and it finds those that have several names.
pub fn introduce(servers: &mut Servers) -> Result<AllVitals> {
    let (members, vitals) = (servers.router.members(), examine(&servers.network)?);
    let mut tries = 0..MOST_TRIES;
    let ended = loop {
        let ended = servers.network.run(Call::introduction(&servers.router));
        let is_busy = |part| ended.call.failure(part).is_some_and(|it| it.reason == Reason::Busy);
        if !(0..members.len()).any(is_busy) || tries.next().is_none() {
            break ended;
        }
    };
    let verdict =
        |part| ended.call.failure(part).map_or(Ok(()), |it| Err(with_rights(ended.explain(it))));
    all((0..members.len()).map(verdict))?;
    for (at, &id) in members.iter().enumerate() {
        let first = members[..at].iter().find(|&&other| servers.router.is_one_server(other, id));
        servers.first_names.extend(first.map(|&first| (id, first)));
    }
    Ok(vitals)
}

/// Checks that each flow's keys can be copied. With `needs_room`, also that they will fit.
pub fn check_flows(
    servers: &Servers,
    vitals: &mut AllVitals,
    flows: &mut [Flow],
    needs_room: bool,
) -> Result {
    let mut faults = Vec::new();
    if servers.protocol() == Protocol::Redis {
        faults = for_all(flows, net::AT_ONCE, |flow| Ok(rehearse(servers, vitals, flow)))?;
    }
    let is_limited = flows.iter().any(|flow| vitals[&flow.to].room.is_some());
    if is_limited {
        let sizes = for_all(flows, net::AT_ONCE, |flow| weigh(servers, vitals, flow))?;
        flows.iter_mut().zip(sizes).for_each(|(flow, sizes)| flow.keys.set_sizes(sizes));
        faults.extend(flows.iter().map(|flow| check_sizes(servers, vitals, flow)));
    }
    if is_limited && needs_room {
        faults
            .extend(vitals.iter_mut().map(|(&id, vitals)| check_room(servers, id, vitals, flows)));
    }
    all(faults).map(drop)
}

/// Copies a key of our own, as the flow's will be.
fn rehearse(servers: &Servers, vitals: &AllVitals, flow: &Flow) -> Result {
    let Flow { from, to, keys } = flow;
    let ask = |id, opcode, keys: &[&[u8]]| match servers.network.ask(id, opcode, keys) {
        Ok(mut answers) => Ok(answers.swap_remove(0)),
        Err(error) => {
            let words = servers.network.explain(&error);
            Err(with_rights(format!("cannot use {}: {words}", servers.shown(id))))
        }
    };
    // To name a key to a script, the user needs the right to change it.
    if let Some(entry) = keys.iter().next() {
        ask(*from, Opcode::Holds(0), &[entry.key])?;
        ask(*to, Opcode::Holds(0), &[entry.key])?;
    }
    let name = format!("{from} {to} {} {:?}", std::process::id(), std::time::SystemTime::now());
    let key = [&*lock_key(name.as_bytes())];
    ask(*from, Opcode::Lock { seconds: 60, expires: !vitals[from].evicts_expiring_keys }, &key)?;
    let dumped = ask(*from, Opcode::Dump, &key);
    ask(*from, Opcode::Delete(None), &key)?;
    let Answer::Dump(item) = dumped? else { return Ok(()) };
    let restored = ask(*to, Opcode::Restore(u64::MAX, item), &key)?;
    ask(*to, Opcode::Delete(None), &key)?;

    let [source, target] =
        [from, to].map(|id| format!("{} ({})", servers.shown(*id), vitals[id].release));
    match restored {
        Answer::Refusal(words) if words.contains("DUMP payload") => Err(failure!(
            "{target} cannot read the DUMP of {source}, so no key can be copied there. Give it the \
             same release"
        )),
        // Whether its own keys will leave room enough is for the check of its memory to say.
        Answer::Refusal(words) if !words.contains("OOM") => {
            Err(with_rights(format!("{target} refuses RESTORE: {}", excerpt(words.as_bytes()))))
        }
        _ => Ok(()),
    }
}

/// The memory that each key takes. Where a hosted Redis will not say, each counts as the mean.
fn weigh(servers: &Servers, vitals: &AllVitals, flow: &Flow) -> Result<Vec<u32>> {
    let (mut sizes, keys) = (Vec::new(), flow.keys.iter().map(|entry| entry.key));
    let clamped = |size: u64| size.try_into().unwrap_or(u32::MAX);
    let weighed = servers.network.ask_each(flow.from, Opcode::Weigh, keys, |_, answer| {
        sizes.push(if let Answer::Size(size) = answer { clamped(size) } else { 0 });
    });
    if weighed.is_err() {
        let count = servers.network.count_keys(flow.from);
        let count = count.map_err(|cause| servers.network.blame(flow.from, &cause))?;
        sizes = vec![clamped(vitals[&flow.from].used_bytes / count.max(1)); flow.keys.len()];
    }
    Ok(sizes)
}

fn check_sizes(servers: &Servers, vitals: &AllVitals, flow: &Flow) -> Result {
    let limit = vitals[&flow.to].largest_item;
    flow.keys.iter().find(|entry| u64::from(entry.size) > limit).map_or(Ok(()), |entry| {
        Err(failure!(
            "the key {} is too large for {}, whose items have up to {} bytes: raise its -I",
            excerpt(entry.key),
            servers.shown(flow.to),
            grouped(limit)
        ))
    })
}

fn check_room(servers: &Servers, id: ServerId, vitals: &mut Vitals, flows: &[Flow]) -> Result {
    let Some(room) = &mut vitals.room else { return Ok(()) };
    let sizes = |is_chosen: fn(&Flow, ServerId) -> bool| {
        let chosen = flows.iter().filter(move |flow| is_chosen(flow, id));
        chosen.flat_map(|flow| flow.keys.iter().map(|entry| u64::from(entry.size)))
    };
    sizes(|flow, id| flow.from == id).for_each(|size| room.give(size));
    let arriving = flows.iter().filter(|flow| flow.to == id).flat_map(|flow| flow.keys.iter());
    if let Some(largest) = arriving.max_by_key(|entry| entry.size) {
        room.take_for_passage(largest.key, largest.size.into());
    }
    let excess = sizes(|flow, id| flow.to == id).filter(|&size| !room.take(size)).count();
    ensure!(
        excess == 0,
        "{} has too little free memory for {} of the {} that it would get, so it would {}",
        servers.shown(id),
        grouped(excess as u64),
        counted(sizes(|flow, id| flow.to == id).count(), "key"),
        match vitals.evicts {
            true => "evict keys. Give it more, or add --allow-evictions",
            false => "refuse them as out of memory (OOM). Give it more",
        }
    );
    Ok(())
}

fn with_rights(words: String) -> Failure {
    let is_forbidden = ["NOPERM", "unknown command", "permission", "can't run"];
    match is_forbidden.iter().any(|sign| words.contains(sign)) {
        true => failure!("{words}. {RIGHTS}"),
        false => Failure::Message(words),
    }
}

/// The values, or every different cause of failure.
fn all<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut causes) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(Failure::Message(cause)) if causes.contains(&cause) => {}
            Err(Failure::Message(cause)) => causes.push(cause),
            Err(other) => return Err(other),
        }
    }
    ensure!(causes.is_empty(), "{}. Nothing was changed", causes.join(". Also: "));
    Ok(values)
}
