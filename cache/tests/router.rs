//! Single decisions of a router. The simulation has their interplay.

use std::time::Duration;

use anyring_cache::memcached::{Line, PLACEHOLDER_FLAGS, reply_line};
use anyring_cache::{
    Action, Address, Call, Effect, Outcome, Protocol, Reason, Router, ServerId, Settings, redis,
};
use anyring_core::Ring;

const START: Duration = Duration::ZERO;

fn router(scheme: &str, settings: Settings) -> Router {
    Router::new(&Ring::new(["a", "b", "c"], scheme).unwrap(), settings).unwrap()
}

/// Runs a call on servers of which one may be dead. Gives its steps and why it failed.
fn run(
    mut call: Call,
    dead: Option<ServerId>,
    now: Duration,
) -> (Vec<(Action, ServerId)>, Option<Reason>) {
    let mut steps = Vec::new();
    while let Some(step) = call.next(now) {
        steps.push((step.action, step.server));
        let outcome = if Some(step.server) == dead { Outcome::Unsent } else { Outcome::Done };
        call.report(step.server, outcome, now);
    }
    (steps, call.failure(0).map(|failure| failure.reason))
}

fn write(router: &Router, key: &[u8]) -> Call {
    let mut call = Call::new(router, false);
    call.add(Effect::Overwrite, [key]).unwrap();
    call
}

#[test]
fn failover_is_on_only_where_the_program_has_it() {
    let on = [
        "php-memcache",
        "php-memcache-standard",
        "pymemcache",
        "python-memcached",
        "dalli",
        "spymemcached",
        "enyim",
        "xmemcached",
        "xmemcached-ketama",
        "caddy",
    ];
    for scheme in anyring_core::schemes().iter().map(|scheme| scheme.name()) {
        for protocol in [Protocol::Memcached, Protocol::Redis] {
            let Ok(ring) = Ring::new(["127.0.0.1:1", "127.0.0.1:2"], scheme) else { continue };
            let router = Router::new(&ring, Settings { protocol, ..Settings::default() }).unwrap();
            router.mark_down(0, Duration::ZERO, START);
            let expected = on.contains(&scheme) && protocol == Protocol::Memcached;
            assert_eq!(router.ring().down().count() == 1, expected, "{scheme} on {protocol:?}");
        }
    }
}

#[test]
fn a_stand_in_is_invalidated_while_other_programs_may_read_it() {
    let router = router("php-memcache", Settings::default());
    let home = router.route(b"key").unwrap();
    let (steps, _) = run(write(&router, b"key"), Some(home), START);
    let &(_, stand_in) = steps.last().unwrap();
    assert_ne!(stand_in, home);
    run(Call::repair(&router, home), None, START);
    run(Call::repair(&router, stand_in), None, START);

    let steps_after = |seconds| run(write(&router, b"key"), None, Duration::from_secs(seconds)).0;
    assert_eq!(steps_after(119), [(Action::Send, home), (Action::Invalidate, stand_in)]);
    assert_eq!(steps_after(121), [(Action::Send, home)]);
}

#[test]
fn a_wait_is_honoured_but_holds_back_no_hint() {
    let dead_time = Duration::from_secs(30);
    let router = router("php-memcache", Settings { dead_time, ..Settings::default() });
    let home = router.route(b"key").unwrap();
    run(write(&router, b"key"), Some(home), START);
    for (now, is_up) in [(dead_time / 2, false), (dead_time, true)] {
        run(Call::repair(&router, home), None, now);
        let health = router.health(home).unwrap();
        assert_eq!((health.up, health.hints, health.failures), (is_up, 0, 1));
    }
}

#[test]
fn writes_fail_when_the_hints_are_full() {
    let router = router("php-memcache", Settings { max_hints: Some(10), ..Settings::default() });
    let homed = |key: &Vec<u8>| router.route(key) == Some(0);
    let keys: Vec<_> = (0..200).map(|n| format!("k{n}").into_bytes()).filter(homed).collect();
    let failures = keys.iter().map(|key| run(write(&router, key), Some(0), START).1);
    let mut expected = vec![Some(Reason::HintsFull); keys.len()];
    expected[..10].fill(None);
    assert_eq!(failures.collect::<Vec<_>>(), expected);
    assert_eq!(router.health(0).unwrap().hints, 10);
    assert_eq!(run(write(&router, &keys[0]), Some(0), START).1, None);
}

#[test]
fn nothing_is_deleted_from_a_redis_that_is_not_a_cache() {
    let router = router("ketama", Settings { protocol: Protocol::Redis, ..Settings::default() });
    let home = router.route(b"key").unwrap();
    assert_eq!(run(write(&router, b"key"), Some(home), START).1, Some(Reason::Down));
    let name = router.health(home).unwrap().name;
    router.set_servers(&router.ring().with_removed([&name]).unwrap(), None, START).unwrap();
    assert_eq!(run(write(&router, b"key"), None, START).0.len(), 1);
    assert_eq!(router.health(home).unwrap().hints, 0);
}

#[test]
fn our_own_marks_do_not_outlast_an_outage() {
    let router = router("php-memcache", Settings::default());
    router.mark_down(1, Duration::ZERO, START);
    router.set_servers(&router.ring().with_added(["d"]).unwrap(), None, START).unwrap();
    run(Call::repair(&router, 1), None, START);
    assert_eq!(router.ring(), Ring::new(["a", "b", "c", "d"], "php-memcache").unwrap());
}

#[test]
fn addresses() {
    for (name, expected) in [
        ("cache", Address::Tcp("cache", 11211)),
        ("inet:11311", Address::Tcp("inet", 11311)),
        ("inet6:[::1]:7", Address::Tcp("::1", 7)),
        ("tcp://cache:1", Address::Tcp("cache", 1)),
        ("cache:1:0", Address::Tcp("cache", 1)),
        ("[::1]", Address::Tcp("::1", 11211)),
        ("unix:///run/mc.sock", Address::Socket("/run/mc.sock")),
        ("/run/mc.sock:11211", Address::Socket("/run/mc.sock")),
    ] {
        assert_eq!(Address::parse(name, 11211).unwrap(), expected);
    }
    for name in ["", "a b", "a:port", "a:65536", "::1", "unix:", "redis://me:sesame@a:1"] {
        assert!(!Address::parse(name, 1).unwrap_err().to_string().contains("sesame"));
    }
}

#[test]
fn lines_that_no_memcached_sends_are_garbage() {
    let judge = |command: &str, line: &str| reply_line(command.as_bytes(), line.as_bytes());
    assert_eq!(judge("get", "VALUE k 0 17"), Line::Value(17));
    assert_eq!(judge("gets", "VALUE k 4294967295 0 9"), Line::Value(0));
    assert_eq!(judge("decr", "9 "), Line::Last);
    assert_eq!(judge("set", "SERVER_ERROR object too large for cache"), Line::Refusal);
    assert_eq!(judge("get", &format!("VALUE k {PLACEHOLDER_FLAGS} 0")), Line::Placeholder);
    for line in ["VALUE k 0 -17", "VALUE k 0 +1", "VALUE k 0", "VALUE k 0 1 2", "STORED", "7", ""] {
        assert_eq!(judge("get", line), Line::Garbage, "{line}");
    }
    for (command, line) in [("incr", "-1"), ("set", "END"), ("delete", "STORED"), ("flush_all", "")]
    {
        assert_eq!(judge(command, line), Line::Garbage, "{line}");
    }
}

#[test]
fn blocking_redis_commands_keep_their_own_time() {
    let time = |command: &str| {
        let words: Vec<_> = command.split(' ').map(str::as_bytes).collect();
        redis::plan(&words, false, &[]).unwrap().block_time.map(|time| time.as_secs_f64())
    };
    assert_eq!(time("GET 5"), Some(0.0));
    assert_eq!(time("blpop a b 2.5"), Some(2.5));
    assert_eq!(time("BLMPOP 3 1 a LEFT"), Some(3.0));
    assert_eq!(time("BRPOP a 0"), None);
    assert_eq!(time("XREADGROUP GROUP block 1 BLOCK 1500 STREAMS a >"), Some(1.5));
    assert_eq!(time("XREAD STREAMS block 0"), Some(0.0));
}
