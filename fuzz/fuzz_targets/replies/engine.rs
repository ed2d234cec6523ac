//! Whatever servers send, in any protocol and during any login, every call of an engine ends, and
//! its replies do not depend on how the bytes were split.

use std::sync::LazyLock;
use std::time::Duration;

use anyring_cache::engine::{
    Cause, CauseKind, Cluster, Command, Engine, Item, Login, Options, Order, Status, Verb,
};
use anyring_cache::{Protocol, Router, Settings};
use anyring_core::Ring;

static RINGS: LazyLock<[Ring; 2]> =
    LazyLock::new(|| ["a", "b"].map(|name| Ring::new([name], "rendezvous").unwrap()));

/// The input is a byte of settings, one for each call, and after each `|` what comes next to the
/// connection that was written to longest ago.
pub fn check(data: &[u8]) {
    let pieces: Vec<_> = data.split(|&byte| byte == b'|').collect();
    let [[settings, calls @ ..], answers @ ..] = &pieces[..] else { return };
    let calls = &calls[..calls.len().min(6)];
    assert_eq!(run(*settings, calls, answers, usize::MAX), run(*settings, calls, answers, 1));
}

pub fn engine(bits: u8) -> Engine {
    let protocols = [Protocol::Memcached, Protocol::MemcachedBinary, Protocol::Redis];
    let protocol = protocols[usize::from(bits & 3) % 3];
    let router = Router::new(&RINGS[0], Settings { protocol, ..Settings::default() }).unwrap();
    if bits & 4 != 0 {
        router.set_servers(&RINGS[0], Some(&RINGS[1]), Duration::ZERO).unwrap();
    }
    let login = (bits & 8 != 0).then(|| Login { username: b"u".into(), password: b"p".into() });
    let options = Options { login, database: Some(u32::from(bits >> 4 & 1)), ..Options::default() };
    Engine::new(&Cluster::new(router, options).unwrap())
}

/// Each reply's call, status, data, flags and number.
type Replies = Vec<(u32, Status, Vec<u8>, u32, u64)>;

fn run(settings: u8, calls: &[u8], answers: &[&[u8]], piece: usize) -> Replies {
    let (mut engine, mut now, mut open) = (engine(settings), Duration::ZERO, 0);
    for &call in calls {
        let verb = Verb::ALL[usize::from(call & 31) % Verb::ALL.len()];
        let (no_reply, initial) = (call & 128 != 0, (call & 64 == 0).then_some(1));
        let keys = &[b"k", b"l", b"k"][..if call & 32 == 0 { 1 } else { 3 }];
        let items = keys.iter().map(|key| Item { value: b"v", ..Item::key(*key) });
        let command = Command { no_reply, initial, ..verb.into() };
        open += usize::from(engine.submit(command, items, now).is_ok());
    }

    let (mut replies, mut written, mut answers) = (Replies::new(), Vec::new(), answers.iter());
    while now < Duration::from_secs(600) {
        while let Some(order) = engine.next(now) {
            match order {
                Order::Open { connection, .. } if answers.len() > 0 => engine.opened(connection),
                Order::Open { connection, .. } => {
                    engine.failed(connection, Cause::new(CauseKind::System, "refused"));
                }
                Order::Write { connection, .. } if !written.contains(&connection) => {
                    written.push(connection);
                }
                Order::Close { connection } => written.retain(|&each| each != connection),
                Order::Done { call, replies: batch } => {
                    open -= 1;
                    for (part, it) in batch.replies().enumerate() {
                        assert_eq!(batch.fault(part).is_some(), it.status == Status::Failed);
                        replies.push((call, it.status, it.data.into(), it.flags, it.number));
                    }
                }
                _ => {}
            }
        }
        if !engine.is_busy() {
            assert_eq!(open, 0);
            return replies;
        }
        if !written.is_empty()
            && let Some(answer) = answers.next()
        {
            let connection = written[0];
            written.rotate_left(1);
            match answer {
                [] => engine.received(connection, b""),
                _ => answer.chunks(piece).for_each(|bytes| engine.received(connection, bytes)),
            }
        } else {
            now += Duration::from_millis(150);
            engine.tick(now);
        }
    }
    panic!("a call does not end");
}
