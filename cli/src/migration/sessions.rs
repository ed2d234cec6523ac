//! Knowing PHP's sessions by their looks. Where they lie cannot tell them from a ring's own keys if
//! there is one server, or if the cache's keys are hashes of the same length.

use anyring_cache::Dump;

/// Those of the `memcached` and `redis` handlers. The `memcache` handler has none.
pub const PREFIXES: [&str; 2] = ["memc.sess.key.", "PHPREDIS_SESSION:"];
/// What PHP allows for `session.sid_length`.
const ID_LENGTHS: std::ops::RangeInclusive<usize> = 22..=256;

/// Whether the `memcache` handler could have stored a session, or its lock, under this key.
pub fn is_bare_id(key: &[u8]) -> bool {
    let id = key.strip_suffix(b".lock").unwrap_or(key);
    ID_LENGTHS.contains(&id.len())
        && id.iter().all(|byte| byte.is_ascii_alphanumeric() || b",-".contains(byte))
}

/// Whether it did. It writes plain text with no flags, which always expires.
pub fn is_session(key: &[u8], Dump { data, flags, expiry }: &Dump) -> bool {
    if key.ends_with(b".lock") {
        return matches!(&data[..], [b'0'..=b'9']);
    }
    let name = data.iter().position(|&byte| byte == b'|').filter(|&length| length > 0);
    let has_variable = name.is_some_and(|length| starts_serialized(&data[length + 1..]));
    *flags == 0 && (has_variable || data.is_empty() && *expiry > 0)
}

fn starts_serialized(text: &[u8]) -> bool {
    match text {
        [kind, b':', b'0'..=b'9' | b'-', ..] => b"sibdaOCE".contains(kind),
        _ => text.starts_with(b"N;"),
    }
}
