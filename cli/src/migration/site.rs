//! Finding the sessions of a PHP site that change place, and taking them in batches. What is sent
//! for each is the cache crate's decision.

use std::collections::{BTreeMap, BTreeSet};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyring_cache::engine::Status;
use anyring_cache::sessions::{Pass, Sessions};
use anyring_cache::{Answer, Opcode, Reason, ServerId};

use super::checks::AllVitals;
use super::vitals::Vitals;
use crate::error::{Result, ensure};
use crate::net::{self, Network, for_all};
use crate::output::progress::Progress;
use crate::output::text::{counted, printable};

/// The engine takes a batch's sessions side by side.
const BATCH: usize = 200;
/// Each try waits for a lock as long as the site's own settings say.
const MOST_TRIES: usize = 3;

pub struct SiteMover {
    pub sessions: Sessions,
    pub network: Network,
    /// The most sessions a second.
    pub rate: Option<usize>,
}

/// A copy in a previous place, of a session whose places change.
pub struct Leaving {
    server: ServerId,
    key: Vec<u8>,
    /// The places that only the new path gives it.
    targets: Vec<ServerId>,
}

/// The sessions that are in a place which one path has for them, by their ids.
#[derive(Default)]
pub struct Found {
    pub leaving: BTreeMap<Vec<u8>, Leaving>,
    pub arrived: BTreeSet<Vec<u8>>,
}

/// How many sessions a pass ended for in each way.
#[derive(Default)]
pub struct Tally {
    pub done: u64,
    /// In conflict, or kept from being cleared.
    pub disputed: u64,
    /// Keys with no prefix that hold something else.
    pub foreign: u64,
    pub failed: u64,
    pub causes: BTreeSet<String>,
}

impl SiteMover {
    /// Lists every server of both paths. It keeps `arrived` only if that is asked for.
    pub fn find(
        &self,
        excluded: &[Vec<u8>],
        keeps_arrived: bool,
        progress: &Progress,
    ) -> Result<Found> {
        let each = for_all(&self.network.router().members(), net::AT_ONCE, |&server| {
            let mut found = Found::default();
            let mut sort = |key: &Vec<u8>| {
                let it = self.sessions.site().belonging(server, key).filter(|it| !it.is_lock)?;
                let is_alike = it.places == it.previous_places && it.is_in_place;
                if it.is_in_previous_place && !is_alike {
                    let mut targets = it.places;
                    targets.retain(|place| !it.previous_places.contains(place));
                    found.leaving.insert(it.id, Leaving { server, key: key.clone(), targets });
                } else if keeps_arrived && it.is_in_place && !it.is_in_previous_place {
                    found.arrived.insert(it.id);
                }
                Some(())
            };
            self.network.list_keys(server, |keys| {
                for key in keys.iter().filter(|key| !excluded.iter().any(|it| key.starts_with(it)))
                {
                    sort(key);
                }
                progress.advance(keys.len());
            })?;
            Ok(found)
        })?;
        let mut all = Found::default();
        for found in each {
            all.leaving.extend(found.leaving);
            all.arrived.extend(found.arrived);
        }
        Ok(all)
    }

    /// Refuses a server that would have to evict to take its sessions.
    pub fn check_room(&self, found: &Found, vitals: &mut AllVitals) -> Result {
        let is_limited = |id: &ServerId| vitals[id].room.is_some();
        let bound: Vec<_> =
            found.leaving.values().filter(|it| it.targets.iter().any(is_limited)).collect();
        let mut excess = BTreeMap::<ServerId, u64>::new();
        for server in self.network.router().members() {
            let (own, mut sizes) = (bound.iter().filter(|it| it.server == server), Vec::new());
            let keys = own.clone().map(|it| &it.key[..]);
            // A hosted Redis may not say. Evictions are still watched for, batch by batch.
            let _ = self.network.ask_each(server, Opcode::Weigh, keys, |_, answer| {
                sizes.push(if let Answer::Size(size) = answer { size } else { 0 });
            });
            for (leaving, size) in own.zip(sizes) {
                for target in &leaving.targets {
                    let room = vitals.get_mut(target).and_then(|it| it.room.as_mut());
                    if room.is_some_and(|room| !room.take(size)) {
                        *excess.entry(*target).or_default() += 1;
                    }
                }
            }
        }
        excess.into_iter().try_for_each(|(id, count)| {
            ensure!(
                count == 0,
                "{} has too little free memory for {}, so it would evict or refuse keys. Give it \
                 more, or add --allow-evictions. Nothing was changed",
                self.network.shown(id),
                counted(count, "session")
            );
            Ok(())
        })
    }

    /// Does the pass for each session. It stops if a server has evicted since `vitals`.
    pub fn run(
        &self,
        pass: Pass,
        mut ids: Vec<Vec<u8>>,
        vitals: Option<&AllVitals>,
        progress: &Progress,
    ) -> Result<Tally> {
        let mut tally = Tally { failed: ids.len() as u64, ..Tally::default() };
        progress.expect(tally.failed);
        let size = self.rate.map_or(BATCH, |rate| (rate / 10).clamp(1, BATCH));
        for tries in 1..=MOST_TRIES {
            for batch in std::mem::take(&mut ids).chunks(size) {
                let start = Instant::now();
                let replies = self.network.run_task(self.sessions.migrate(pass, batch.into()))?;
                for (part, id) in batch.iter().enumerate() {
                    match replies.fault(part) {
                        Some(it) if it.reason == Reason::Busy && tries < MOST_TRIES => {
                            ids.push(id.clone());
                        }
                        Some(fault) => drop(tally.causes.insert(printable(&fault.message))),
                        None => tally.count(replies.reply(part).status),
                    }
                }
                progress.advance(batch.len());
                if let Some(cause) = vitals.and_then(|vitals| self.eviction(vitals)) {
                    tally.causes.insert(cause);
                    return Ok(tally);
                }
                let share = self.rate.map_or(0.0, |rate| batch.len() as f64 / rate as f64);
                sleep(Duration::from_secs_f64(share).saturating_sub(start.elapsed()));
            }
        }
        Ok(tally)
    }

    /// Why some sessions that were moved may be lost.
    fn eviction(&self, before: &AllVitals) -> Option<String> {
        before.iter().filter(|(_, it)| it.room.is_some()).find_map(|(&id, before)| {
            let name = self.network.shown(id);
            match Vitals::of(&self.network, id) {
                Ok(now) if now.evictions <= before.evictions => None,
                Ok(_) => Some(format!(
                    "{name} has evicted keys meanwhile, so no more sessions were moved. Give it \
                     more memory, or add --allow-evictions"
                )),
                Err(_) => Some(format!("{name} stopped answering")),
            }
        })
    }
}

impl Found {
    /// Keeps the vitals of the servers that get sessions.
    pub fn targets(&self, mut vitals: AllVitals) -> AllVitals {
        let targets = BTreeSet::from_iter(self.leaving.values().flat_map(|it| &it.targets));
        vitals.retain(|id, _| targets.contains(id));
        vitals
    }
}

impl Tally {
    fn count(&mut self, status: Status) {
        self.failed -= 1;
        match status {
            Status::Done => self.done += 1,
            Status::Changed => self.disputed += 1,
            Status::NotStored => self.foreign += 1,
            _ => {}
        }
    }
}
