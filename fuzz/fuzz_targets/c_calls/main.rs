//! Any sequence of C calls that keeps the one rule: a pointer is NULL or valid.
//!
//! Buffers have exactly the room that the header asks for, and handles are freed in any order, so
//! the sanitizer sees an overrun, a use after free or a leak.
#![no_main]

mod arguments;
mod lookups;
mod rings;
mod routing;

use arbitrary::Arbitrary;

#[derive(Arbitrary, Debug)]
enum Call {
    Ring(rings::Call),
    Lookup(arguments::Pick, lookups::Call),
    Routing(arguments::Pick, routing::Call),
}

libfuzzer_sys::fuzz_target!(|calls: Vec<Call>| {
    let (mut rings, mut routing) = (rings::Handles::default(), routing::Handles::default());
    for call in calls.into_iter().take(32) {
        // SAFETY: every pointer that the calls pass is NULL, or valid for its length.
        unsafe {
            match call {
                Call::Ring(call) => call.run(&mut rings),
                Call::Lookup(ring, call) => call.run(rings.rings.get(ring)),
                Call::Routing(ring, call) => call.run(rings.rings.get(ring), &mut routing),
            }
        }
    }
});
