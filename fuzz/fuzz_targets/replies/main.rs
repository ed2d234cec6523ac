//! What a client reads: its servers' replies, addresses, and Redis commands.
#![no_main]

mod dump;
mod engine;

use anyring_cache::memcached::{Line, reply_line};
use anyring_cache::{Address, Dialect, Dump, Opcode, Primitive, Protocol, StoredKey, redis, wire};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    engine::check(data);
    dump::check(data);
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

    let (words, info) =
        pieces.split_at(pieces.iter().position(|piece| piece == b"?").unwrap_or(pieces.len()));
    if let Ok(plan) = redis::plan(words, false, info.get(1..).unwrap_or_default()) {
        assert!(plan.keys.is_sorted_by(|first, next| first < next));
        assert!(plan.keys.iter().all(|&at| (1..words.len()).contains(&(at as usize))));
    }

    let key: StoredKey = data.into();
    let item = Dump { data: key.clone(), flags: 0, expiry: 0 };
    let opcodes = [
        Opcode::Version,
        Opcode::Describe,
        Opcode::Lock { seconds: 4, expires: true },
        Opcode::Unlock(Some(9)),
        Opcode::Holds(9),
        Opcode::Look,
        Opcode::Mark,
        Opcode::Digest,
        Opcode::Weigh,
        Opcode::Reserve(2),
        Opcode::Dump,
        Opcode::Restore(9, item.clone()),
        Opcode::Delete(None),
        Opcode::DeleteIfSame(9, item),
    ];
    let primitive = |&kind: &u8| Primitive {
        opcode: opcodes[usize::from(kind / 2) % opcodes.len()].clone(),
        key: key.clone(),
        dialect: if kind % 2 == 0 { Dialect::Basic } else { Dialect::Full },
    };
    let primitives: Vec<_> = pieces[0].iter().take(8).map(primitive).collect();
    for protocol in [Protocol::Memcached, Protocol::MemcachedBinary, Protocol::Redis] {
        if let Some(answers) = wire::answers(protocol, &primitives, &pieces[1..], u64::MAX) {
            assert_eq!(answers.len(), primitives.len());
            assert_eq!(wire::commands(protocol, &primitives).len(), pieces.len() - 1);
        }
    }
});
