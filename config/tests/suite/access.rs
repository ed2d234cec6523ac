//! What each format says about reaching a server's data.

use anyring_cache::Protocol::{Memcached, Redis};
use anyring_config::{Access, NO_OPTIONS};
use anyring_core::Result;

const TWEMPROXY: &str = "a:\n  servers:\n    - a:1:1\n";
const MEMCACHED: &str = "session.save_handler = memcached\nsession.save_path = a:1\n";

/// That of the first node. No form of the pool may show a password.
fn first(text: &str, scheme: &str) -> Result<Access> {
    let pool = anyring_config::read(text, None, None).unwrap();
    let ring = pool.ring(scheme, NO_OPTIONS).unwrap();
    let all = pool.access_in(&ring);
    let access = all.get(&ring.nodes()[0].name).map(|access| access.unwrap().clone());
    assert!(!format!("{pool:?} {all:?} {access:?}").contains("sesame"), "{text}");
    access
}

fn login(access: &Access) -> (Option<&str>, Option<&str>) {
    (access.user.as_deref(), access.password.as_ref().map(|password| password.reveal()))
}

#[test]
fn twemproxy_names_its_protocol_database_and_password() {
    assert_eq!(first(TWEMPROXY, "").unwrap().protocol, Some(Memcached));
    assert_eq!(first(&format!("{TWEMPROXY}  redis: true"), "").unwrap().database, Some(0));
    let text = format!("{TWEMPROXY}  redis_auth: sesame\n  redis_db: 3\n  redis: true");
    let access = first(&text, "").unwrap();
    assert_eq!((access.protocol, access.database), (Some(Redis), Some(3)));
    assert_eq!((login(&access), access.holds_sessions), ((None, Some("sesame")), false));
}

#[test]
fn a_url_keeps_what_its_scheme_does_not_hash() {
    for (text, scheme) in [
        ("rediss://app:sesame%21@a:1/3", "twemproxy"),
        ("rediss://app:sesame%21@a:1/3", "balanced"),
        ("tls://a:1?auth[]=app&auth[]=sesame%21&database=3", "phpredis-session"),
        (r#"["rediss://a:1?db=3&username=app&password=sesame%21"]"#, "redis-rb"),
        ("Host,Port,DB,User,Password,TLS\na,1,3,app,sesame!,yes", "ketama"),
    ] {
        let access = first(text, scheme).unwrap();
        assert_eq!(login(&access), (Some("app"), Some("sesame!")), "{text}");
        assert_eq!((access.database, access.has_tls), (Some(3), true), "{text}");
    }
    let access = first("memcached://app:sesame@a", "dalli").unwrap();
    assert_eq!((access.protocol, login(&access)), (Some(Memcached), (Some("app"), Some("sesame"))));
    assert_eq!(first("a:1", "ketama"), Ok(Access::default()));
}

#[test]
fn each_session_handler_has_its_prefix_and_login() {
    let redis = |path: &str| {
        first(&format!("session.save_handler = redis\nsession.save_path = \"{path}\""), "").unwrap()
    };
    let access = redis("a:1");
    assert_eq!((access.protocol, access.database), (Some(Redis), Some(0)));
    assert_eq!(
        (access.prefix.as_deref(), access.holds_sessions),
        (Some("PHPREDIS_SESSION:"), true)
    );
    let access = redis("tls://a:1?auth=sesame&database=2&prefix=s:&stream[cafile]=/ca, b:1");
    assert_eq!(
        (access.database, access.has_tls, login(&access).1),
        (Some(2), true, Some("sesame"))
    );
    assert_eq!((access.prefix.as_deref(), access.ca_file.as_deref()), (Some("s:"), Some("/ca")));

    assert_eq!(first(MEMCACHED, "").unwrap().prefix.as_deref(), Some("memc.sess.key."));
    let sasl = "memcached.sess_sasl_username = app\nmemcached.sess_sasl_password = sesame";
    let access = first(&format!("{MEMCACHED}{sasl}"), "").unwrap();
    assert_eq!((access.protocol, login(&access)), (Some(Memcached), (Some("app"), Some("sesame"))));
    let memcache = first(&MEMCACHED.replace("memcached", "memcache"), "").unwrap();
    assert_eq!((memcache.prefix.as_deref(), memcache.holds_sessions), (Some(""), true));
    assert!(first("session.save_path = a:1", "ketama").unwrap().holds_sessions);
}

#[test]
fn what_cannot_be_used_leaves_the_ring_readable() {
    for (text, scheme, cause) in [
        (&*format!("{TWEMPROXY}  redis: true\n  redis_db: x"), "", "line 5"),
        (&format!("{MEMCACHED}memcached.sess_sasl_password = ${{sesame}}"), "", "variable"),
        ("redis://:sesame@a:1/x", "balanced", "not a number"),
        ("tcp://a:1?database=1,tcp://a:1?database=2", "phpredis-session", "twice"),
    ] {
        let message = first(text, scheme).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}
