//! The Redis commands that wait by design.

use std::time::Duration;

use super::table::is_any;

/// Where a blocking pop has its time in seconds. Only a pop can be sent again after it has timed
/// out: an `XREAD` from `$` would miss what came in between.
pub(super) fn wait_position(name: &[u8], command: &[&[u8]]) -> Option<usize> {
    match name {
        b"BLPOP" | b"BRPOP" | b"BRPOPLPUSH" | b"BZPOPMIN" | b"BZPOPMAX" => Some(command.len() - 1),
        b"BLMPOP" | b"BZMPOP" => Some(1),
        b"BZMOVE" => Some(4),
        b"BLMOVE" | b"BLMOVEM" => Some(5),
        _ => None,
    }
}

/// How long a command may block by design, to add to the wait for its reply. None is for ever.
pub(super) fn block_time(name: &[u8], command: &[&[u8]]) -> Option<Duration> {
    let is = |word: &[u8], name: &str| is_any(word, &[name]);
    let (argument, unit) = if let Some(at) = wait_position(name, command) {
        (command.get(at), 1.0)
    } else if matches!(name, b"XREAD" | b"XREADGROUP") {
        // The names of a group and a consumer may be any word.
        let names = if name == b"XREADGROUP" { 3 } else { 0 };
        let options = command.iter().skip(1 + names).take_while(|word| !is(word, "STREAMS"));
        (options.skip_while(|word| !is(word, "BLOCK")).nth(1), 0.001)
    } else {
        (None, 0.0)
    };
    // Redis refuses at once a time that is not a number from 0 up.
    match argument.and_then(|time| str::from_utf8(time).ok()?.parse::<f64>().ok()) {
        Some(0.0) => None,
        Some(time) if time > 0.0 => Duration::try_from_secs_f64(time * unit).ok(),
        _ => Some(Duration::ZERO),
    }
}
