//! The ring's JSON document.
#![no_main]

use anyring_core::Ring;
use anyring_fuzz::cost::is_costly_document;
use anyring_fuzz::promises::{accepted, check_ring};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if is_costly_document(text) {
        return;
    }
    let Some(ring) = accepted(Ring::from_json(text)) else { return };
    check_ring(&ring, &[text.as_bytes()]);
    let parsed = anyring_config::parse(text, "", anyring_config::NO_OPTIONS, None);
    assert_eq!(parsed, Ok(ring), "a document is a server list too");
});
