//! What a server says of its release, its settings and its memory.

use std::iter::successors;

use anyring_cache::Protocol;

use crate::net::Fields;

const OLDEST_MEMCACHED: [u64; 3] = [1, 6, 10];
const OLDEST_REDIS: [u64; 3] = [5, 0, 0];
/// memcached hands its memory to its classes of items in such pages.
const PAGE: u64 = 1 << 20;
/// About the memory of a lock, and of a placeholder beside its key.
const LOCK_SIZE: u64 = 110;
const PLACEHOLDER_SIZE: u64 = 63;
/// While Redis restores a batch it also holds the request, and copies of its words.
const COPIES_IN_REDIS: u64 = 3;
/// Redis keeps this part of its limit for its tables and its clients' buffers, up to a most.
const RESERVE: (u64, u64) = (16, 64 << 20);

pub struct Vitals {
    /// Such as "Valkey 9.1.0".
    pub release: String,
    /// Why no key can move to or from it.
    pub flaw: Option<String>,
    /// None if its memory has no limit.
    pub room: Option<Room>,
    /// Whether it evicts when it is full, or refuses writes.
    pub evicts: bool,
    /// Whether it evicts only keys that expire, so that our locks there do not.
    pub evicts_expiring_keys: bool,
    /// How many keys it has evicted since it started.
    pub evictions: u64,
    /// The most memory that one key may take.
    pub largest_item: u64,
    pub used_bytes: u64,
}

impl Vitals {
    pub fn new(protocol: Protocol, fields: &Fields) -> Self {
        if protocol == Protocol::Redis {
            Self::of_redis(fields)
        } else {
            Self::of_memcached(fields)
        }
    }

    fn of_redis(fields: &Fields) -> Self {
        let release = match fields.text("valkey_version") {
            "" => format!("Redis {}", fields.text("redis_version")),
            version => format!("Valkey {version}"),
        };
        let flaw = if fields.release("redis_version")[..] < OLDEST_REDIS[..] {
            Some(format!("it is {release}, and Redis 5 or later is needed"))
        } else {
            let words = "it is a node of a Redis Cluster, which moves its keys itself";
            (fields.text("cluster_enabled") == "1").then(|| words.into())
        };
        let (limit, policy) = (fields.number("maxmemory"), fields.text("maxmemory_policy"));
        let used =
            fields.number("used_memory").saturating_sub(fields.number("mem_not_counted_for_evict"));
        let bytes = limit.saturating_sub(used.saturating_add((limit / RESERVE.0).min(RESERVE.1)));
        Self {
            release,
            flaw,
            room: (limit > 0).then_some(Room { bytes, classes: Vec::new() }),
            evicts: policy != "noeviction",
            evicts_expiring_keys: limit > 0 && policy.starts_with("volatile"),
            evictions: fields.number("evicted_keys"),
            largest_item: u64::MAX,
            used_bytes: fields.number("used_memory_dataset"),
        }
    }

    fn of_memcached(fields: &Fields) -> Self {
        let release = format!("memcached {}", fields.text("version"));
        let flaw = if fields.release("version")[..] < OLDEST_MEMCACHED[..] {
            Some(format!("it is {release}, and 1.6.10 or later is needed"))
        } else {
            let words = "it was started with -C, and without CAS tokens a copy could overwrite a \
                         newer value";
            (fields.text("cas_enabled") == "no").then(|| words.into())
        };
        let unused =
            fields.number("limit_maxbytes").saturating_sub(fields.number("total_malloced"));
        let bytes =
            unused.saturating_add(PAGE.saturating_mul(fields.number("slab_global_page_pool")));
        Self {
            release,
            flaw,
            room: Some(Room { bytes, classes: classes(fields) }),
            evicts: fields.text("settings evictions") != "off",
            evicts_expiring_keys: false,
            evictions: fields.number("evictions"),
            largest_item: fields.number("item_size_max"),
            used_bytes: fields.number("bytes"),
        }
    }
}

/// memcached's classes of items, as it derives them from its settings. It lists only those in use.
fn classes(fields: &Fields) -> Vec<Class> {
    const HEADER: u64 = 48;
    let growth = fields.text("growth_factor").parse().unwrap_or(1.25_f64);
    let largest = fields.number("slab_chunk_max").clamp(1, PAGE);
    let first = HEADER.saturating_add(fields.number("chunk_size")).min(PAGE).next_multiple_of(8);
    let next = |&chunk: &u64| Some(((chunk as f64 * growth) as u64).min(PAGE).next_multiple_of(8));
    let chunks = successors(Some(first), next).take(62);
    let chunks = chunks.take_while(|&chunk| (chunk as f64) < largest as f64 / growth);
    let class = |(chunk, id): (u64, u32)| Class {
        chunk,
        free: fields.number(&format!("{id}:free_chunks")),
    };
    chunks.chain([largest]).zip(1..).map(class).collect()
}

/// The memory that a server can still fill without evicting.
pub struct Room {
    bytes: u64,
    /// memcached's, from the smallest. A page that one has taken serves no other.
    classes: Vec<Class>,
}

struct Class {
    chunk: u64,
    free: u64,
}

impl Room {
    pub const ENDLESS: Self = Self { bytes: u64::MAX, classes: Vec::new() };

    /// Takes room for a key of this size, if there is any.
    pub fn take(&mut self, size: u64) -> bool {
        let (needed, free) = match self.class(size) {
            None => (size, None),
            Some((class, chunks)) => {
                let per_page = PAGE / class.chunk.clamp(1, PAGE);
                let pages = chunks.saturating_sub(class.free).div_ceil(per_page);
                (pages.saturating_mul(PAGE), Some(class.free + pages * per_page - chunks))
            }
        };
        let Some(left) = self.bytes.checked_sub(needed) else { return false };
        self.bytes = left;
        if let Some(((class, _), free)) = self.class(size).zip(free) {
            class.free = free;
        }
        true
    }

    /// Takes what a key needs beside its own room, while it is being moved.
    pub fn take_for_passage(&mut self, key: &[u8], size: u64) -> bool {
        match self.classes.is_empty() {
            true => self.take(LOCK_SIZE + COPIES_IN_REDIS * size),
            false => self.take(LOCK_SIZE) && self.take(PLACEHOLDER_SIZE + key.len() as u64),
        }
    }

    /// Gives back the room of a key that leaves.
    pub fn give(&mut self, size: u64) {
        match self.class(size) {
            Some((class, chunks)) => class.free = class.free.saturating_add(chunks),
            None => self.bytes = self.bytes.saturating_add(size),
        }
    }

    /// The class of an item, and how many of its chunks it takes. None on Redis.
    fn class(&mut self, size: u64) -> Option<(&mut Class, u64)> {
        let last = self.classes.len().checked_sub(1)?;
        let at = self.classes.partition_point(|class| class.chunk < size).min(last);
        let class = &mut self.classes[at];
        let chunks = size.div_ceil(class.chunk.max(1));
        Some((class, chunks))
    }
}
