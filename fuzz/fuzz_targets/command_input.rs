//! What the command reads besides server lists: a file of observations.
#![no_main]

use anyring_cli::readers::observations;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let Ok(observed) = observations(text) else { return };
    if !text.contains('\r') {
        let from_windows = observations(&format!("\u{feff}{}", text.replace('\n', "\r\n")));
        assert_eq!(from_windows.ok(), Some(observed));
    }
});
