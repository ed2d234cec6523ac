//! The settings that sessions refuse, and replies that no real server gives.

use std::time::Duration;

use anyring_cache::engine::{Batch, Engine, Item, Options, Order, Status};
use anyring_cache::sessions::{Request, Sessions, Site};

#[test]
fn bad_settings_are_named() {
    let cases = [
        ("files", "/tmp", ("", ""), "it takes memcached, memcache, redis"),
        ("redis", " , ", ("", ""), "names no server"),
        ("memcached", "tcp://a:11211", ("", ""), "takes host:port"),
        ("memcached", "a:1,b:1", ("memcached.sess_prefix", "sf2s"), "Symfony"),
        ("redis", "unix:run/redis.sock", ("", ""), "absolute path"),
        ("memcache", "tcp://a", ("", ""), "no port"),
        ("redis", "tcp://a?weight=0&auth=sesame", ("", ""), "at least 1"),
        ("redis", "udp://me:sesame@a", ("", ""), "tcp, tls or unix"),
        ("redis", "redis://me:sesame/x@a", ("", ""), "neither host:port"),
        ("redis", "a", ("serialize_handler", "php"), "full name, session.serialize_handler"),
        ("redis", "a", ("session.serialize_handler", "wddx"), "session.serialize_handler cannot"),
        ("redis", "a", ("session.gc_maxlifetime", "day"), "a whole number"),
        ("memcached", "a", ("memcached.sess_locking", "maybe"), "On or Off"),
        ("memcached", "a", ("memcached.sess_prefix", "a b"), "white space"),
    ];
    for (handler, path, setting, cause) in cases {
        let error = Site::new(handler, path, None, &[setting]).err().unwrap().to_string();
        assert!(error.contains(cause) && !error.contains("sesame"), "{path}: {error}");
    }
    let error = Site::new("redis", "a", Some("udp://me:sesame@a"), &[]).err().unwrap().to_string();
    assert!(error.starts_with("the previous path") && !error.contains("sesame"), "{error}");
}

#[test]
fn settings_are_taken_as_php_ini_has_them() {
    let ini = [("Memcache.Hash_Strategy ", " 'Standard'\r"), ("date.timezone", "UTC")];
    let site = Site::new("Memcache", "\"tcp://a:1?weight=2, b:2\"\r", None, &ini).unwrap();
    let ring = site.ring();
    assert_eq!(ring.scheme().name(), "php-memcache-standard");
    let nodes = ring.nodes().iter().map(|node| (&*node.name, node.weight));
    assert_eq!(Vec::from_iter(nodes), [("a:1", 2.0), ("b:2", 1.0)]);
}

#[test]
fn a_stored_key_is_known_by_its_name_and_its_server() {
    let site = Site::new("memcached", "a:1,b:1,c:1", Some("a:1,b:1"), &[]).unwrap();
    let old = Site::new("memcached", "a:1,b:1", None, &[]).unwrap();
    assert_eq!(site.names(), ["a:1", "b:1", "c:1"]);
    for id in (0..100).map(|number| format!("id{number}")) {
        let [to, from] = [&site, &old].map(|it| it.ring().get(id.as_bytes()).unwrap() as u32);
        let found = site.belonging(from, format!("memc.sess.key.{id}").as_bytes()).unwrap();
        assert!(found.id == id.as_bytes() && found.is_in_previous_place && !found.is_lock);
        assert_eq!((found.is_in_place, found.places), (to == from, vec![to]));
        assert!(site.belonging(0, format!("memc.sess.key.lock.{id}").as_bytes()).unwrap().is_lock);
        assert_eq!(site.belonging(from, id.as_bytes()), None);
    }
}

/// How a read ends if the server always answers so, `chunk` bytes at a time, and then hangs up.
fn read(handler: &str, reply: &[u8], chunk: usize) -> Batch {
    let site = Site::new(handler, "a:1", None, &[]).unwrap();
    let sessions = Sessions::new(site, None, Options::default()).unwrap();
    let mut engine = Engine::new(sessions.cluster());
    engine.spawn(sessions.task(Request::Get, [Item::key(b"id")]), Duration::ZERO);
    loop {
        match engine.next(Duration::ZERO).expect("the call ends") {
            Order::Open { connection, .. } => engine.opened(connection),
            Order::Write { connection, .. } => {
                reply.chunks(chunk).for_each(|bytes| engine.received(connection, bytes));
                engine.received(connection, b"");
            }
            Order::Done { replies, .. } => return std::mem::take(replies),
            _ => {}
        }
    }
}

#[test]
fn a_reply_may_come_in_any_pieces() {
    let replies: [(_, &[u8]); 2] =
        [("memcache", b"VALUE id 0 5\r\nEND\r\n\r\nEND\r\n"), ("redis", b"$5\r\nEND\r\n\r\n")];
    for (handler, reply) in replies {
        for chunk in 1..=reply.len() {
            let end = read(handler, reply, chunk);
            assert_eq!((end.reply(0).status, end.reply(0).data), (Status::Done, &b"END\r\n"[..]));
        }
    }
}

#[test]
fn garbage_is_neither_a_session_nor_a_miss() {
    let replies: [(_, &[u8]); 6] = [
        ("memcache", b"VALUE other 0 1\r\nx\r\nEND\r\n"),
        ("memcache", b"VALUE id 0 -17\r\n"),
        ("memcache", b"VALUE id 0 9\r\nx\r\nEND\r\n"),
        ("memcache", b"HTTP/1.1 400 Bad Request\r\n"),
        ("redis", b"$99999999999\r\n"),
        ("redis", &[b'$'; 5000]),
    ];
    for (handler, reply) in replies {
        let end = read(handler, reply, reply.len());
        assert_eq!(end.reply(0).status, Status::Failed, "{}", reply.escape_ascii());
    }
}

#[test]
fn a_refusal_is_passed_on_without_the_id() {
    let refusals = [
        "-NOPERM no permissions to access the 'PHPREDIS_SESSION:sesame0123456789abcdef' key\r\n",
        "-ERR unknown command 'GET', with args beginning with: 'sesame'\r\n",
    ];
    for refusal in refusals {
        let why = read("redis", refusal.as_bytes(), 99).fault(0).unwrap().message.clone();
        assert!(why.contains(&refusal[1..20]) && !why.contains("sesame"), "{why}");
    }
}
