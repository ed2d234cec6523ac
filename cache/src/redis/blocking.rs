//! The Redis commands that wait by design.

use std::time::Duration;

/// How long a command may block by design, to add to the wait for its reply. None is for ever.
pub(super) fn block_time(command: &[&[u8]]) -> Option<Duration> {
    let is = |word: &[u8], name: &str| word.eq_ignore_ascii_case(name.as_bytes());
    let is_any = |names: &[&str]| names.iter().any(|name| is(command[0], name));
    let (argument, unit) = if command.is_empty() {
        (None, 0.0)
    } else if is_any(&["BLPOP", "BRPOP", "BRPOPLPUSH", "BLMOVE", "BZPOPMIN", "BZPOPMAX"]) {
        (command.last(), 1.0)
    } else if is_any(&["BLMPOP", "BZMPOP"]) {
        (command.get(1), 1.0)
    } else if is_any(&["XREAD", "XREADGROUP"]) {
        // The names of a group and a consumer may be any word.
        let names = if is(command[0], "XREADGROUP") { 3 } else { 0 };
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
