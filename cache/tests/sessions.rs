//! The settings that sessions refuse, and replies that no real server gives.

use std::time::Duration;

use anyring_cache::sessions::{Call, Event, Failure, Request, Sessions, Step};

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
        ("memcached", "a", ("memcached.sess_sasl_username", "me"), "SASL"),
    ];
    for (handler, path, setting, cause) in cases {
        let error = Sessions::new(handler, path, &[setting], None).err().unwrap().to_string();
        assert!(error.contains(cause) && !error.contains("sesame"), "{path}: {error}");
    }
}

#[test]
fn settings_are_taken_as_php_ini_has_them() {
    let ini = [("Memcache.Hash_Strategy ", " 'Standard'\r"), ("date.timezone", "UTC")];
    let sessions = Sessions::new("Memcache", "\"tcp://a:1?weight=2, b:2\"\r", &ini, None).unwrap();
    let ring = sessions.ring();
    assert_eq!(ring.scheme().name(), "php-memcache-standard");
    let nodes = ring.nodes().iter().map(|node| (&*node.name, node.weight));
    assert_eq!(Vec::from_iter(nodes), [("a:1", 2.0), ("b:2", 1.0)]);
}

/// How a read ends if the server always answers so, `chunk` bytes at a time.
fn read(handler: &str, reply: &[u8], chunk: usize) -> Step {
    let sessions = Sessions::new(handler, "a:1", &[], None).unwrap();
    let mut call = Call::new(&sessions, Request::Get(b"id"), Duration::ZERO);
    let (mut event, mut chunks) = (Event::Ready, reply.chunks(chunk));
    loop {
        event = match call.resume(event, Duration::ZERO) {
            Step::Exchange(request) => {
                if !request.is_empty() {
                    chunks = reply.chunks(chunk);
                }
                Event::Received(chunks.next().unwrap_or_default().into())
            }
            end @ (Step::Done(_) | Step::Failed(_)) => return end,
            _ => Event::Ready,
        };
    }
}

#[test]
fn a_reply_may_come_in_any_pieces() {
    let replies: [(_, &[u8]); 2] =
        [("memcache", b"VALUE id 0 5\r\nEND\r\n\r\nEND\r\n"), ("redis", b"$5\r\nEND\r\n\r\n")];
    for (handler, reply) in replies {
        for chunk in 1..=reply.len() {
            let end = read(handler, reply, chunk);
            assert!(matches!(&end, Step::Done(Some(found)) if found.data == b"END\r\n"), "{end:?}");
        }
    }
}

#[test]
fn garbage_is_neither_a_session_nor_a_miss() {
    let replies: [(_, &[u8]); 9] = [
        ("memcache", b"VALUE other 0 1\r\nx\r\nEND\r\n"),
        ("memcache", b"VALUE id 0 -17\r\n"),
        ("memcache", b"VALUE id 0 9\r\nx\r\nEND\r\n"),
        ("memcache", b"END\r\nEND\r\n"),
        ("memcache", b"HTTP/1.1 400 Bad Request\r\n"),
        ("redis", b"$99999999999\r\n"),
        ("redis", b"+OK\r\n"),
        ("redis", b":0\r\n"),
        ("redis", &[b'$'; 5000]),
    ];
    for (handler, reply) in replies {
        let end = read(handler, reply, reply.len());
        assert!(matches!(end, Step::Failed(Failure::Other(_))), "{}", reply.escape_ascii());
    }
}

#[test]
fn a_refusal_is_passed_on_without_the_id() {
    let refusals = [
        "-NOPERM no permissions to access the 'PHPREDIS_SESSION:sesame0123456789abcdef' key\r\n",
        "-ERR unknown command 'GET', with args beginning with: 'sesame'\r\n",
    ];
    for refusal in refusals {
        let Step::Failed(Failure::Other(why)) = read("redis", refusal.as_bytes(), 99) else {
            panic!("{refusal} was not a failure");
        };
        assert!(why.contains(&refusal[1..20]) && !why.contains("sesame"), "{why}");
    }
}
