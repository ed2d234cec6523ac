//! Which keys on the servers are the ring's own, and which of those change place. It changes nothing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, PoisonError};

use anyring_cache::{Answer, Found, Opcode, Protocol, ServerId};
use anyring_core::{Census, Family, Owner, Shape, hash_tag};

use super::flow::{self, Entry, Flow, KeyList};
use super::servers::Servers;
use super::sessions;
use crate::error::Result;
use crate::net::{self, for_all};
use crate::output::progress::Progress;
use crate::output::text::printable;

/// How many made-up keys measure the share of each server.
const SAMPLE: usize = 4096;
/// Keys that the user has claimed are not in the census.
const CLAIMED: Shape = Shape::MAX;

/// What the user says of the keys' owners.
pub struct Claims {
    pub excluded: Vec<Vec<u8>>,
    pub included: Vec<Vec<u8>>,
    /// Whether a family with many strays counts as the ring's.
    pub allows_strays: bool,
}

/// Why some keys stay where they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ground {
    Excluded,
    Sessions,
    AnotherOwner,
    Unsure,
}

#[derive(serde::Serialize)]
pub struct Spared {
    pub pattern: String,
    pub keys: u64,
    #[serde(rename = "reason")]
    pub ground: Ground,
}

/// Some of the ring's keys, by where they are.
#[derive(Clone, Copy, Default)]
pub struct Counts {
    /// Both rings put them there.
    pub staying: u64,
    /// Only the old ring does.
    pub leaving: u64,
    /// Only the new ring does.
    pub arrived: u64,
}

/// A family that is taken for the ring's.
pub struct Own {
    pub shapes: Vec<Shape>,
    pub counts: Counts,
    pub is_proven: bool,
}

#[derive(Default)]
pub struct Survey {
    /// The ring's keys that are in their old places, and must move.
    pub leaving: Vec<Flow>,
    /// Its moving keys that are in their new places, if those were asked for.
    pub arrived: Vec<Flow>,
    pub own: Vec<Own>,
    pub spared: Vec<Spared>,
    /// How many keys were listed.
    pub keys: u64,
    /// How many of them lack the prefix, or have no place.
    pub unplaced: u64,
    /// One of the keys that have a `{tag}`.
    pub tagged: Option<Vec<u8>>,
}

type Shapes = HashMap<Shape, Counts>;

/// What the servers' lists are sorted into.
#[derive(Default)]
struct Sorter {
    census: Census,
    counts: Shapes,
    leaving: BTreeMap<[ServerId; 2], KeyList>,
    arrived: Option<BTreeMap<[ServerId; 2], KeyList>>,
    prefixed: BTreeMap<(Ground, Vec<u8>), u64>,
    survey: Survey,
}

impl Survey {
    /// Lists the keys of these servers. With `keeps_arrived` it keeps those in their new places too.
    ///
    /// All are listed before any moves, as memcached holds up other work while its list is unread.
    pub fn take(
        servers: &Servers,
        listed: &[ServerId],
        claims: &Claims,
        keeps_arrived: bool,
        progress: &Progress,
    ) -> Result<Self> {
        let shares = shares(servers);
        let sorter = Sorter { arrived: keeps_arrived.then(BTreeMap::new), ..Sorter::default() };
        let sorter = Mutex::new(sorter);
        for_all(listed, net::AT_ONCE, |&id| {
            let share = shares.get(&id).copied().unwrap_or_default();
            let sort = |keys: &[Vec<u8>]| {
                let mut sorter = sorter.lock().unwrap_or_else(PoisonError::into_inner);
                keys.iter().for_each(|key| sorter.sort(key, id, share, servers, claims));
                progress.advance(keys.len());
            };
            let network = &servers.network;
            progress.expect(network.count_keys(id).map_err(|cause| network.blame(id, &cause))?);
            network.list_keys(id, sort)
        })?;
        sorter.into_inner().unwrap_or_else(PoisonError::into_inner).finish(servers, claims)
    }

    /// Of all the ring's keys.
    pub fn counts(&self) -> Counts {
        self.own.iter().map(|own| own.counts).fold(Counts::default(), Counts::plus)
    }

    pub fn spared_as(&self, ground: Ground) -> u64 {
        self.spared.iter().filter(|spared| spared.ground == ground).map(|it| it.keys).sum()
    }
}

impl Counts {
    fn plus(self, other: Self) -> Self {
        Self {
            staying: self.staying + other.staying,
            leaving: self.leaving + other.leaving,
            arrived: self.arrived + other.arrived,
        }
    }
}

impl Sorter {
    fn sort(&mut self, key: &[u8], at: ServerId, share: f64, servers: &Servers, claims: &Claims) {
        let Found::Value(key) = Found::of(key) else { return };
        self.survey.keys += 1;
        let is_claimed = claims.included.iter().any(|prefix| key.starts_with(prefix));
        let excluded = claims.excluded.iter().map(|prefix| (Ground::Excluded, &prefix[..]));
        let sessions = sessions::PREFIXES.map(|prefix| (Ground::Sessions, prefix.as_bytes()));
        let mut spared = excluded.chain(sessions.into_iter().filter(|_| !is_claimed));
        if let Some((ground, prefix)) = spared.find(|(_, prefix)| key.starts_with(prefix)) {
            *self.prefixed.entry((ground, prefix.into())).or_default() += 1;
            return;
        }
        let Some(places @ [old, new]) = servers.places(key) else {
            self.survey.unplaced += 1;
            return;
        };
        if self.survey.tagged.is_none() && hash_tag(key, *b"{}").len() != key.len() {
            self.survey.tagged = Some(key.into());
        }
        let is_placed = places.contains(&at);
        let shape = if is_claimed { CLAIMED } else { self.census.count(key, is_placed, share) };
        let (entry, counts) =
            (Entry { key, shape, size: 0 }, self.counts.entry(shape).or_default());
        match (old == at, new == at) {
            (true, true) => counts.staying += 1,
            (true, false) => {
                counts.leaving += 1;
                self.leaving.entry(places).or_default().push(entry);
            }
            (false, true) => {
                counts.arrived += 1;
                self.arrived.iter_mut().for_each(|all| all.entry(places).or_default().push(entry));
            }
            (false, false) => {}
        }
    }

    fn finish(self, servers: &Servers, claims: &Claims) -> Result<Survey> {
        let Self { census, mut counts, leaving, arrived, prefixed, mut survey } = self;
        let flow = |([from, to], keys): ([ServerId; 2], _)| Flow { from, to, keys };
        survey.leaving = leaving.into_iter().map(flow).collect();
        survey.arrived = arrived.into_iter().flatten().map(flow).collect();
        for ((ground, prefix), keys) in prefixed {
            survey.spared.push(Spared { pattern: printable(prefix) + "*", keys, ground });
        }
        let families = census.families();
        let shapes_of = |owner| {
            let families = families.iter().filter(move |family| family.owner == owner);
            families.flat_map(|family| family.shapes.iter().copied()).collect::<HashSet<_>>()
        };
        let foreign = shapes_of(Owner::Another);
        survey.spare(&mut counts, |entry| foreign.contains(&entry.shape));
        survey.spare_bare_sessions(&mut counts, servers)?;
        let unsure = if claims.allows_strays { HashSet::new() } else { shapes_of(Owner::Unsure) };
        let touched = survey.spare(&mut counts, |entry| unsure.contains(&entry.shape));
        let touched: HashSet<_> = touched.into_iter().collect();

        let own = |shapes: Vec<Shape>, is_proven| {
            let each = shapes.iter().filter_map(|shape| counts.get(shape)).copied();
            Own { counts: each.fold(Counts::default(), Counts::plus), shapes, is_proven }
        };
        survey.own.push(own(vec![CLAIMED], true));
        for Family { pattern, owner, keys, shapes, .. } in families {
            let spared = |ground| Spared { pattern: printable(pattern), keys, ground };
            match owner {
                Owner::Another => survey.spared.push(spared(Ground::AnotherOwner)),
                // Where none of its keys would be touched, it does not matter whose it is.
                Owner::Unsure if !claims.allows_strays => {
                    let is_touched = shapes.iter().any(|shape| touched.contains(shape));
                    survey.spared.extend(is_touched.then(|| spared(Ground::Unsure)));
                }
                owner => survey.own.push(own(shapes, owner == Owner::Ring)),
            }
        }
        Ok(survey)
    }
}

impl Survey {
    /// Takes some keys off the lists and out of the counts. Gives the shape of each.
    fn spare(&mut self, counts: &mut Shapes, is_spared: impl Fn(Entry) -> bool) -> Vec<Shape> {
        let [leaving, arrived] = [&mut self.leaving, &mut self.arrived].map(|flows| {
            let spared = flow::extract(flows, &is_spared);
            spared.iter().flat_map(|flow| flow.keys.iter()).map(|it| it.shape).collect::<Vec<_>>()
        });
        leaving.iter().for_each(|&shape| counts.entry(shape).or_default().leaving -= 1);
        arrived.iter().for_each(|&shape| counts.entry(shape).or_default().arrived -= 1);
        [leaving, arrived].concat()
    }

    fn spare_bare_sessions(&mut self, counts: &mut Shapes, servers: &Servers) -> Result {
        if servers.protocol() == Protocol::Redis {
            return Ok(());
        }
        let leaving = self.leaving.iter().map(|flow| (flow.from, &flow.keys));
        let lists: Vec<_> =
            leaving.chain(self.arrived.iter().map(|it| (it.to, &it.keys))).collect();
        let found = for_all(&lists, net::AT_ONCE, |&(id, keys)| {
            let suspects =
                keys.iter().filter(|it| it.shape != CLAIMED && sessions::is_bare_id(it.key));
            let mut found = Vec::new();
            servers.network.ask_each(
                id,
                Opcode::Dump,
                suspects.map(|it| it.key),
                |key, answer| {
                    let is_session =
                        matches!(answer, Answer::Dump(it) if sessions::is_session(key, &it));
                    found.extend(is_session.then(|| key.to_vec()));
                },
            )?;
            Ok(found)
        })?;
        let found: HashSet<_> = found.into_iter().flatten().collect();
        let keys = self.spare(counts, |entry| found.contains(entry.key)).len() as u64;
        let spared = Spared { pattern: "*".into(), keys, ground: Ground::Sessions };
        self.spared.extend((keys > 0).then_some(spared));
        Ok(())
    }
}

/// For each server, the chance that one of the rings puts a key there.
fn shares(servers: &Servers) -> HashMap<ServerId, f64> {
    let mut shares = HashMap::new();
    let key = |number| {
        [&servers.router.settings().prefix, format!("{number}:sample").as_bytes()].concat()
    };
    for [old, new] in (0..SAMPLE).filter_map(|number| servers.places(&key(number))) {
        for id in [Some(old), (new != old).then_some(new)].into_iter().flatten() {
            *shares.entry(id).or_default() += 1.0 / SAMPLE as f64;
        }
    }
    shares
}
