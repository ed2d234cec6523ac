//! The Rust runner: anyring-core, its key hashes alone, and other crates. See bench/measure.py.

mod job;

use std::hint::black_box;
use std::time::Duration;
use std::{env, fs};

use anyring_core::kernels::{BATCH, Backend, Hash32};
use anyring_core::{NO_NODE, Ring};
use job::{Job, time};
use maglev::ConsistentHasher;
use pingora_ketama::{Bucket, Continuum};
use xxhash_rust::xxh3::xxh3_64;

/// That of our `maglev`, and Envoy's.
const TABLE_SIZE: usize = 65_537;

fn main() {
    let arguments: Vec<String> = env::args().skip(1).collect();
    if arguments == ["vectors"] {
        return println!("{}", anyring_core::kernels::instructions());
    }
    let [mode, library, scheme, work, nodes, keys] = &arguments[..] else {
        panic!("usage: runner MODE LIBRARY SCHEME WORK NODES KEYS, or runner vectors");
    };
    let [nodes, keys] = [nodes, keys].map(|path| fs::read_to_string(path).unwrap());
    let job = Job {
        span: (mode != "answers").then(|| Duration::from_nanos(mode.parse().unwrap())),
        work,
        nodes: &nodes.lines().collect::<Vec<_>>(),
        keys: &keys.lines().map(str::as_bytes).collect::<Vec<_>>(),
    };
    match library.as_str() {
        "anyring" => anyring(&job, scheme),
        "MD5" if work == "batch" => md5_batch(&job),
        "MD5" => job.run(|| (), |(), key| Hash32::Md5.hash(key), unchecked),
        "CRC-32" => job.run(|| (), |(), key| crc32fast::hash(key), unchecked),
        "XXH3" => job.run(|| (), |(), key| xxh3_64(key), unchecked),
        peer => other_crate(&job, peer),
    }
}

fn anyring(job: &Job, scheme: &str) {
    let options: &[_] = if scheme == "vedhavyas-hashring" { &[("vnodes", "160")] } else { &[] };
    let build =
        |nodes: &[&str]| Ring::with_options(nodes.iter().copied(), scheme, options).unwrap();
    match job.work {
        "add" => {
            let (last, others) = job.nodes.split_last().unwrap();
            let ring = build(others);
            job.print_best(|| time(|| ring.with_added([*last]).unwrap()));
        }
        "batch" => {
            let (ring, mut indices) = (build(job.nodes), vec![NO_NODE; job.keys.len()]);
            let mut batch = || ring.get_many(job.keys.iter().copied(), black_box(&mut indices));
            if job.span.is_some() {
                return job.print_best(|| time(&mut batch));
            }
            batch();
            indices.iter().for_each(|&index| println!("{}", job.nodes[index as usize]));
        }
        _ => job.run(
            || build(job.nodes),
            |ring, key| ring.get(key),
            |index| job.nodes[index.unwrap()].into(),
        ),
    }
}

fn md5_batch(job: &Job) {
    let (backend, mut hashes) = (Backend::current(), [0; BATCH]);
    let mut digest = |keys| Hash32::Md5.hash_many(backend, keys, black_box(&mut hashes));
    job.print_best(|| time(|| job.keys.chunks(BATCH).for_each(&mut digest)));
}

fn other_crate(job: &Job, name: &str) {
    let nodes = || job.nodes.iter().copied();
    let count = || job.nodes.len() as u32;
    match name {
        "pingora-ketama" => {
            let buckets: Vec<_> =
                nodes().map(|node| Bucket::new(node.parse().unwrap(), 1)).collect();
            job.run(
                || Continuum::new(&buckets),
                |ring, key| ring.node(key),
                |address| address.unwrap().to_string(),
            );
        }
        // Given our key hash, which is quicker than its own, it must give our answers.
        "jumpconsistenthash" => job.run(
            count,
            |&count, key| jumpconsistenthash::jump_hash_from_u64(xxh3_64(key), count),
            |bucket| job.nodes[bucket as usize].into(),
        ),
        "jumphash" => job.run(
            || (jumphash::JumpHasher::new_with_keys(0, 0), count()),
            |(hasher, count), key| hasher.slot(&key, *count),
            unchecked,
        ),
        "maglev" => job.run(
            || maglev::Maglev::with_capacity(nodes(), TABLE_SIZE),
            |table, key| table.get(key).copied(),
            unchecked,
        ),
        "maglev-hash" => job.run(
            || maglev_hash::MaglevTable::with_capacity(nodes().collect(), TABLE_SIZE),
            |table, key| table.get(&key).copied(),
            unchecked,
        ),
        "hrw-hash" => job.run(
            || hrw_hash::HrwNodes::new(nodes()),
            |race, key| race.sorted(&key).next().copied(),
            unchecked,
        ),
        "rendezvous_hash" => job.run(
            || {
                let mut race = rendezvous_hash::RendezvousNodes::default();
                race.extend(nodes());
                race
            },
            |race, key| race.calc_candidates(&key).next().copied(),
            unchecked,
        ),
        other => panic!("unknown library {other:?}"),
    }
}

fn unchecked<Answer>(_: Answer) -> String {
    panic!("this library follows none of our schemes")
}
