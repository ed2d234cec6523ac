//! What the bytes of a `Serializable` mean for the values around it.
//!
//! PHP numbers the values of every `serialize()` that such a class calls, from the same count as
//! those outside, and the class may then encode the result as it likes. So its bytes may take
//! numbers that cannot be counted, and may hold back-references that cannot be seen.

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Counted;
use super::serialize::Reader;
use crate::values::DEFAULT_MAX_ENTRIES;
use crate::values::builder::Builder;
use crate::values::error::{Error, Result, quoted};
use crate::values::tape::{Kind, Tape, Token, mark};

/// `O:1:"A":0:{}`. Fewer bytes hide no object.
const SHORTEST_OBJECT: usize = 12;
/// `r:1;`
const SHORTEST_LINK: usize = 4;
/// How deep one `Serializable` in another is looked into. This is the one recursion.
const MAX_NESTING: u8 = 32;
/// So many of base64's digits in a row are taken for an encoding, and not for a word.
const ENCODED_RUN: usize = 16;
/// How base64 and hex start for `N;`, `b:`, `i:`, `d:`, `s:` and `a:`.
const ENCODED_TAGS: [&[u8]; 12] = [
    b"Tjs", b"Yjo", b"aTo", b"ZDo", b"czo", b"YTo", b"4e3b", b"623a", b"693a", b"643a", b"733a",
    b"613a",
];
/// PHP's own classes put no call's result in a string. `ArrayObject`, `ArrayIterator` and
/// `SplObjectStorage` are known by how their bytes start.
const OWN_CLASSES: [&[u8]; 4] = [b"SplDoublyLinkedList", b"SplQueue", b"SplStack", b"GMP"];
const OWN_START: &[u8] = b"x:i:";

/// How many numbers the bytes take beyond those that can be counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Uncounted {
    #[default]
    None,
    /// Up to so many, and none is an object's.
    Few(u32),
    Any,
}

/// What can be told of some bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct LinkScan {
    pub count: u32,
    pub uncounted: Uncounted,
    /// They hold a back-reference.
    pub has_links: bool,
    /// They are encoded in a way that could hide one.
    pub may_have_links: bool,
}

impl LinkScan {
    /// `nesting` is how many other `Serializable`s this one is inside.
    pub fn of(class: &[u8], data: &[u8], nesting: u8) -> Self {
        Self::of_serialized(class, data, nesting).unwrap_or_else(|| Self {
            uncounted: match data.len() {
                ..2 => Uncounted::None,
                // No value is shorter than `N;`.
                len @ ..SHORTEST_OBJECT => Uncounted::Few(len as u32 / 2),
                _ => Uncounted::Any,
            },
            may_have_links: may_hide_link(data),
            ..Self::default()
        })
    }

    /// Takes in what is known of a part.
    pub fn include(&mut self, part: Self) {
        if part.uncounted != Uncounted::None {
            self.uncounted = Uncounted::Any;
        }
        self.has_links |= part.has_links;
        self.may_have_links |= part.may_have_links;
    }

    /// For bytes that are what `serialize()` gives, once or several times over, with no more than
    /// the punctuation that PHP's own classes put between.
    fn of_serialized(class: &[u8], data: &[u8], nesting: u8) -> Option<Self> {
        if nesting >= MAX_NESTING {
            return None;
        }
        let mut reader = Reader::inside(data, nesting + 1);
        let mut tape = Builder::for_reading(data, DEFAULT_MAX_ENTRIES);
        while !reader.input.rest.is_empty() {
            let input = &mut reader.input;
            let _ = input.skip(b";") || input.skip(b",") || input.skip(b":");
            let _ = input.skip(b"x:") || input.skip(b"m:");
            reader.whole_value(&mut tape).ok()?;
        }
        let mut survey = reader.survey();
        if !data.starts_with(OWN_START) && !OWN_CLASSES.contains(&class) {
            // As in `serialize([$name, parent::serialize()])`.
            let is_text = |token: &&Token| token.kind == Kind::String && !token.is(mark::LABEL);
            for string in tape.tokens().iter().filter(is_text) {
                let bytes = &data[string.offset()..][..string.len as usize];
                if may_hide_value(bytes) {
                    survey.uncounted = Uncounted::Any;
                    survey.may_have_links |= may_hide_link(bytes);
                }
            }
        }
        Some(survey)
    }
}

/// Whether the bytes are not plain text: compressed, encrypted, or in base64, hex or `%` escapes.
fn is_encoded(bytes: &[u8]) -> bool {
    bytes.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
        || simdutf8::basic::from_utf8(bytes).is_err()
        || runs(bytes).any(|run| run.len() >= ENCODED_RUN)
        || bytes.windows(3).any(|part| matches!(part, b"%3B" | b"%3b" | b"%25"))
}

fn runs(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| !byte.is_ascii_alphanumeric() && !matches!(byte, b'+' | b'/'))
}

fn may_hide_value(bytes: &[u8]) -> bool {
    // All that `serialize()` gives has one of these.
    bytes.iter().any(|byte| matches!(byte, b';' | b'{'))
        || bytes.ends_with(b"=")
        || is_encoded(bytes)
        || runs(bytes).any(|run| ENCODED_TAGS.iter().any(|tag| run.starts_with(tag)))
}

fn may_hide_link(bytes: &[u8]) -> bool {
    // `r:1`, `R:1`, or `C:1` with bytes of its own, also reversed or under ROT13.
    let is_link = |part: &[u8]| match *part {
        [tag, b':', b'0'..=b'9'] | [b'0'..=b'9', b':', tag] => b"rRCeEP".contains(&tag),
        _ => false,
    };
    // A link alone is short even in base64 or hex.
    let is_encoded_link = |run: &[u8]| run.starts_with(b"cjo") || run.starts_with(b"723a");
    bytes.len() >= SHORTEST_LINK
        && (is_encoded(bytes)
            || bytes.ends_with(b"=")
            || bytes.iter().any(|byte| matches!(byte, b';' | b'{'))
                && bytes.windows(3).any(is_link)
            || runs(bytes).any(is_encoded_link))
}

/// What a `Serializable` that was read must remember to be written back. It has 53 bits, as a number
/// does in JavaScript, and is 0 for one that the user made.
#[derive(Clone, Copy)]
pub struct Form {
    /// How many of its [`Uncounted::Few`] a later back-reference showed it to take, plus 1, in three
    /// bits. Eighteen bits of its bytes' hash follow. It is 0 if none did.
    counted: u64,
    /// A hash of where it was read, which is never 0.
    place: u64,
}

impl Form {
    const PLACE_BITS: u32 = 32;

    pub fn of(custom: Token) -> Self {
        Self {
            counted: custom.value >> Self::PLACE_BITS,
            place: custom.value % (1 << Self::PLACE_BITS),
        }
    }

    pub fn counted(data: &[u8], uncounted: u32) -> Self {
        Self {
            counted: (xxh3_64_with_seed(data, 0) % (1 << 18)) << 3 | u64::from(uncounted + 1),
            place: 0,
        }
    }

    /// The count that was shown, unless the bytes have changed.
    pub fn uncounted_in(self, data: &[u8]) -> Option<u32> {
        let count = (self.counted as u32 % 8).checked_sub(1)?;
        (Self::counted(data, count).counted == self.counted).then_some(count)
    }

    pub fn bits(self) -> u64 {
        self.counted << Self::PLACE_BITS | self.place
    }
}

/// Follows a tape, and hashes all that gives a back-reference its meaning: the keys, what takes a
/// number, and which object stands where. Strings and numbers may change.
struct LayoutHash {
    /// `None` if each `Serializable` has a count of its own, so that its place is always the same.
    hash: Option<u64>,
}

impl LayoutHash {
    fn pass(&mut self, tape: &Tape, at: usize) {
        let (Some(hash), token) = (&mut self.hash, tape.tokens[at]) else { return };
        let (kind, word, bytes) = match token.kind {
            Kind::String if token.is(mark::LABEL) => (Kind::String, 0, tape.bytes(token)),
            Kind::Int if token.is(mark::LABEL) => (Kind::Int, token.value, &[][..]),
            Kind::Link => {
                (Kind::Link, token.value << 1 | u64::from(token.is(mark::REFERENCE)), &[][..])
            }
            Kind::Object => (Kind::Object, token.value, &[][..]),
            Kind::Array | Kind::End | Kind::Enum | Kind::Custom => (token.kind, 0, &[][..]),
            _ => (Kind::Null, 0, &[][..]),
        };
        *hash = xxh3_64_with_seed(&(word << 4 | kind as u64).to_le_bytes(), *hash);
        *hash = xxh3_64_with_seed(bytes, *hash);
    }

    fn here(&self) -> u64 {
        self.hash.map_or(1, |hash| 2 + hash % ((1 << Form::PLACE_BITS) - 2))
    }
}

fn survey_at(tape: &Tape, at: usize) -> LinkScan {
    LinkScan::of(tape.bytes_at(at + 1), tape.bytes_at(at + 2), 0)
}

/// Gives each `Serializable` that was read its place, and each object before one its index as its
/// form, by which to tell it from another of its class.
pub fn note_places(tape: &mut Tape, first_number: Option<u32>) {
    let mut places = LayoutHash { hash: first_number.map(u64::from) };
    let last = tape.tokens.iter().rposition(|token| token.kind == Kind::Custom).unwrap_or(0);
    for at in 0..=last {
        let token = &mut tape.tokens[at];
        match token.kind {
            // The lowest bit is msgpack's.
            Kind::Object if first_number.is_some() => token.value = (at as u64 + 1) << 1,
            Kind::Custom => token.value = Form { place: places.here(), ..Form::of(*token) }.bits(),
            _ => {}
        }
        places.pass(tape, at);
    }
}

/// Refuses to write bytes where their back-references would name other values.
pub fn check_places(tape: &Tape, first_number: Option<u32>) -> Result<()> {
    let mut places = LayoutHash { hash: first_number.map(u64::from) };
    for (at, &token) in tape.tokens.iter().enumerate() {
        if token.kind == Kind::Custom && Form::of(token).place != places.here() {
            let (survey, was_read) = (survey_at(tape, at), Form::of(token).place != 0);
            // The user's own bytes are taken as they are, but for links that cannot be right.
            if was_read && survey.may_have_links
                || survey.has_links && (was_read || first_number.is_some())
            {
                return Err(Error::invalid(format_args!(
                    "the bytes of a Serializable {} may refer to other values by their position, \
                     which has changed: add or remove nothing before it and write it with the \
                     serializer that it was read in, or give that class __serialize() in PHP",
                    quoted(tape.bytes_at(at + 1))
                )));
            }
        }
        places.pass(tape, at);
    }
    Ok(())
}

/// The error for a back-reference to a value whose number depends on uncounted ones.
pub fn uncertain(class: &[u8]) -> Error {
    Error::limit(format_args!(
        "it refers to a value after a Serializable {}, whose bytes may hide any count of values, \
         so there is no telling which is meant: give that class __serialize() in PHP",
        quoted(class)
    ))
}
