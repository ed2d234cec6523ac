//! A site's settings, a cookie, and what its servers answer. The input's parts end with a `~`: the
//! handler, the path (a `|` parts it from a previous one), the ini lines, the id, and then
//! each reply.
#![no_main]

use std::time::Duration;

use anyring_cache::engine::{Engine, Item, Options, Order};
use anyring_cache::sessions::{Request, Sessions, Site};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let parts: Vec<_> = input.split('~').collect();
    let [handler, path, ini, id, replies @ ..] = &parts[..] else { return };
    // A great weight is allowed, but makes a large ring.
    let mut numbers = path.split(|c: char| !c.is_ascii_digit());
    if numbers.any(|digits| digits.len() > 2) || path.contains('%') && *handler != "redis" {
        return;
    }
    let ini: Vec<_> = ini.lines().filter_map(|line| line.split_once('=')).collect();
    let (path, previous) = path.split_once('|').unwrap_or((path, ""));
    let Ok(site) = Site::new(handler, path, Some(previous), &ini) else { return };
    site.belonging(0, id.as_bytes());
    let Ok(sessions) = Sessions::new(site, None, Options::default()) else { return };

    let (id, mut replies) = (id.as_bytes(), replies.iter());
    let is_hostile = id.is_empty() || id.iter().any(|byte| b"\r\n ".contains(byte));
    let (mut engine, mut now, mut tick) = (Engine::new(sessions.cluster()), Duration::ZERO, None);
    for request in Request::ALL.into_iter().filter(|&request| request != Request::Create) {
        engine.spawn(sessions.task(request, [Item::key(id)]), now);
        // Once the replies run out every connection is closed, so each call must end.
        loop {
            match engine.next(now) {
                Some(Order::Done { .. }) => break,
                Some(Order::Open { .. }) if is_hostile => panic!("a malformed id reached a server"),
                Some(Order::Open { connection, .. }) => engine.opened(connection),
                Some(Order::Write { connection, .. }) => {
                    engine.received(connection, replies.next().map_or(b"", |it| it.as_bytes()));
                }
                Some(Order::Wake { delay }) => tick = Some(now + delay),
                Some(_) => {}
                None => {
                    now = tick.take().expect("a call that waits has asked for a tick");
                    engine.tick(now);
                }
            }
        }
    }
});
