//! A site's settings, a cookie, and what its servers answer. The input's parts end with a `~`: the
//! handler, the path, the ini lines, the id, and then each reply.
#![no_main]

use std::time::Duration;

use anyring_cache::sessions::{Call, Event, Request, Sessions, Step};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let parts: Vec<_> = input.split('~').collect();
    let [handler, path, ini, id, replies @ ..] = &parts[..] else { return };
    // A great weight is allowed, but makes a large ring.
    let mut numbers = path.split(|c: char| !c.is_ascii_digit());
    if numbers.any(|digits| digits.len() > 2) || path.contains('%') && *handler != "redis" {
        return;
    }
    let ini: Vec<_> = ini.lines().filter_map(|line| line.split_once('=')).collect();
    let Ok(sessions) = Sessions::new(handler, path, &ini, None) else { return };
    assert!((0..sessions.server_count()).all(|server| sessions.endpoint(server).is_some()));

    let (id, mut replies) = (id.as_bytes(), replies.iter());
    let is_hostile = id.is_empty() || id.iter().any(|byte| b"\r\n ".contains(byte));
    for request in [Request::Renew(id), Request::Edit(id), Request::Destroy(id)] {
        let (mut call, mut event) = (Call::new(&sessions, request, Duration::ZERO), Event::Ready);
        // Once the replies run out every connection is closed, so each call must end.
        for tick in 0.. {
            event = match call.resume(event, Duration::from_millis(tick)) {
                Step::Done(_) | Step::Failed(_) => break,
                _ if is_hostile => panic!("a malformed id reached a server"),
                Step::Connect { .. } => Event::Opened,
                Step::Exchange(_) => Event::Received(replies.next().map_or("", |r| r).into()),
                Step::Edit(stored) => Event::Save(stored),
                _ => Event::Ready,
            };
        }
    }
});
