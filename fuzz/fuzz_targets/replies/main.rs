//! What a client reads: its servers' replies, addresses, and Redis commands.
#![no_main]

mod engine;

use anyring_cache::memcached::{Fetched, Line, fetched, reply_line};
use anyring_cache::{Address, Chore, Item, Protocol, StoredKey, redis, wire};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    engine::check(data);
    if let Ok(Address::Tcp(host, _)) = Address::parse(&String::from_utf8_lossy(data), 1) {
        assert!(!host.is_empty() && !host.contains(['@', ' ']));
    }
    if let Ok(endpoint) = anyring_cache::RedisEndpoint::parse(&String::from_utf8_lossy(data)) {
        assert!(endpoint.to_json().starts_with('{'));
    }
    let pieces: Vec<_> = data.split(|&byte| byte == b'|').collect();
    if let [command, line, ..] = pieces[..]
        && let Line::Value(_) | Line::Placeholder = reply_line(command, line)
    {
        assert!(command.starts_with(b"get") && line.starts_with(b"VALUE "));
    }

    if let Fetched::Hit(_, value) = fetched(b"k", data) {
        assert_eq!(&data[value.end..], b"\r\nEND\r\n");
    }

    let (words, info) =
        pieces.split_at(pieces.iter().position(|piece| piece == b"?").unwrap_or(pieces.len()));
    if let Ok(plan) = redis::plan(words, false, info.get(1..).unwrap_or_default()) {
        assert!(plan.keys.is_sorted_by(|first, next| first < next));
        assert!(plan.keys.iter().all(|&at| (1..words.len()).contains(&(at as usize))));
    }

    let key: StoredKey = data.into();
    let chore = |kind: &u8| match kind % 7 {
        0 => Chore::Lock(key.clone(), 4),
        1 => Chore::Unlock(key.clone()),
        2 => Chore::Look(key.clone()),
        3 => Chore::Reserve(key.clone(), 2),
        4 => Chore::Dump(key.clone()),
        5 => Chore::Restore(key.clone(), 9, Item { data: key.clone(), flags: 0, expiry: 0 }),
        _ => Chore::Delete(key.clone()),
    };
    let chores: Vec<_> = pieces[0].iter().take(8).map(chore).collect();
    for protocol in [Protocol::Memcached, Protocol::MemcachedBinary, Protocol::Redis] {
        if let Some(answers) = wire::answers(protocol, &chores, &pieces[1..], u64::MAX) {
            assert_eq!(answers.len(), chores.len());
            assert_eq!(wire::commands(protocol, &chores).len(), pieces.len() - 1);
        }
    }
});
