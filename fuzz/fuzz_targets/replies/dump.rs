//! The reply to memcached's `lru_crawler metadump`. Its keys do not depend on how the bytes were
//! split, and any keys that are listed as memcached lists them are read back whole.

use std::sync::mpsc;
use std::time::Duration;

use anyring_cache::engine::{Batch, Order, Port, Work};

/// memcached takes no longer key.
const LONGEST_KEY: usize = 250;

pub fn check(data: &[u8]) {
    assert_eq!(read(data, usize::MAX), read(data, 1));

    let keys =
        data.split(|&byte| byte == b'|').filter(|key| (1..=LONGEST_KEY).contains(&key.len()));
    let keys: Vec<_> = keys.map(Vec::from).collect();
    let list = keys.iter().map(|key| format!("key={} exp=-1 la=1 cls=1\n", escaped(key)));
    let list = list.collect::<String>() + "END\r\n";
    assert_eq!(read(list.as_bytes(), 1 + data.len()), Some((keys, b"END".into())));
}

fn escaped(key: &[u8]) -> String {
    let escape = |&byte: &u8| match byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        true => char::from(byte).into(),
        false => format!("%{byte:02X}"),
    };
    key.iter().map(escape).collect()
}

/// The keys and the line that ends their list, unless the server hangs up first or is not understood.
fn read(reply: &[u8], piece: usize) -> Option<(Vec<Vec<u8>>, Vec<u8>)> {
    let (listed, keys) = mpsc::channel();
    let dump = Batch::dump("all", move |some| listed.send(some).is_ok()).unwrap();
    let task = |port: Port| -> Work<Batch> {
        Box::pin(async move {
            let replies = port.exchange(port.router().members()[0], vec![dump]).await;
            replies.map_or_else(|_| Batch::default(), |mut replies| replies.remove(0))
        })
    };
    let mut engine = crate::engine::engine(0);
    engine.spawn(Box::new(task), Duration::ZERO);
    loop {
        match engine.next(Duration::ZERO).expect("the dump ends when its server has hung up") {
            Order::Open { connection, .. } => engine.opened(connection),
            Order::Write { connection, .. } => {
                reply.chunks(piece).for_each(|bytes| engine.received(connection, bytes));
                engine.received(connection, b"");
            }
            Order::Done { replies, .. } => {
                let last_line = replies.replies().next()?.data.into();
                return Some((keys.try_iter().flatten().collect(), last_line));
            }
            _ => {}
        }
    }
}
