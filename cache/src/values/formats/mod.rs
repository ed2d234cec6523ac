//! The serializers. Each reads bytes into a tape, and writes a tape as bytes.

mod custom;
mod igbinary;
mod json;
mod known_keys;
mod msgpack;
mod serialize;
mod variables;

use super::builder::Builder;
use super::error::{Error, Result};
use super::import::too_large;
use super::memory;
use super::numbers::canonical_integer;
use super::sharing::TapeUse;
use super::tape::{Kind, MAX_TEXT, Tape, Token, mark};

/// More than writing any piece adds, apart from the bytes that it appends.
const SPARE: usize = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Serialize,
    Igbinary,
    Msgpack,
    /// JSON, whose objects are read as `stdClass`.
    Json,
    /// JSON, whose objects are read as arrays.
    JsonArray,
    /// A session's variables, each as `name|value`.
    Variables,
    /// The same, with a length before each name in place of the bar.
    BinaryVariables,
}

impl Format {
    #[inline]
    pub fn read(self, bytes: &[u8], max_entries: usize) -> Result<Tape<'_>> {
        let mut tape = Builder::for_reading(bytes, max_entries);
        match self {
            Self::Serialize => serialize::read(bytes, &mut tape),
            Self::Igbinary => igbinary::read(bytes, &mut tape),
            Self::Msgpack => msgpack::read(bytes, &mut tape),
            Self::Json | Self::JsonArray => json::read(bytes, &mut tape, self == Self::Json),
            Self::Variables | Self::BinaryVariables => {
                variables::read(bytes, &mut tape, self == Self::BinaryVariables)
            }
        }?;
        let mut tape = tape.finish(TapeUse::Read)?;
        if tape.has_customs {
            custom::note_places(&mut tape, self.first_number());
        }
        Ok(tape)
    }

    /// What `serialize()` numbers the whole value, in the formats whose count runs on through the
    /// bytes of a `Serializable`.
    fn first_number(self) -> Option<u32> {
        match self {
            Self::Serialize => Some(1),
            Self::Variables | Self::BinaryVariables => Some(0),
            _ => None,
        }
    }

    /// What a tape must be made for, to be written in this format.
    pub fn purpose(self) -> TapeUse {
        if matches!(self, Self::Json | Self::JsonArray) {
            TapeUse::WriteTree
        } else {
            TapeUse::Write
        }
    }

    pub fn write(self, tape: &Tape) -> Result<Vec<u8>> {
        if tape.has_customs && self.purpose() == TapeUse::Write {
            custom::check_places(tape, self.first_number())?;
        }
        let mut out = memory::reserved(tape.text.len() + 8 * tape.tokens.len() + 2 * SPARE)?;
        match self {
            Self::Serialize => serialize::write(tape, &mut out),
            Self::Igbinary => igbinary::write(tape, &mut out),
            Self::Msgpack => msgpack::write(tape, &mut out),
            Self::Json | Self::JsonArray => json::write(tape, &mut out),
            Self::Variables | Self::BinaryVariables => {
                variables::write(tape, &mut out, self == Self::BinaryVariables)
            }
        }?;
        if out.len() > MAX_TEXT { Err(too_large()) } else { Ok(out) }
    }
}

/// A format whose arrays say beforehand how many entries they have.
trait Counted {
    /// Reads a whole scalar, or the start of an array or object.
    fn value(&mut self, tape: &mut Builder) -> Result<()>;
    /// Reads a key and what `value` reads.
    fn entry(&mut self, tape: &mut Builder) -> Result<()>;
    /// Reads what follows the last entry.
    fn end(&mut self) -> Result<()>;

    /// Reads a whole value.
    #[inline]
    fn whole_value(&mut self, tape: &mut Builder) -> Result<()> {
        let depth = tape.depth();
        self.value(tape)?;
        while tape.depth() > depth {
            if tape.awaits_entry() {
                self.entry(tape)?;
            } else {
                self.end()?;
                tape.close()?;
            }
        }
        Ok(())
    }
}

/// The numbers that a format being written has given to its values.
struct Numbering {
    next: u32,
    /// For each shared value, its index and its number.
    shared: Vec<(usize, u32)>,
}

impl Numbering {
    fn starting_at(next: u32) -> Self {
        Self { next, shared: Vec::new() }
    }

    #[inline]
    fn count(&mut self, at: usize, value: Token) -> Result<()> {
        if value.is(mark::SHARED) {
            memory::push(&mut self.shared, (at, self.next))?;
        }
        self.next += 1;
        Ok(())
    }

    fn of(&self, link: Token) -> Result<u32> {
        let found = self.shared.binary_search_by_key(&link.target(), |&(at, _)| at);
        // Only the array of a session's variables goes without a number.
        let found = found.map_err(|_| Error::invalid("a session cannot contain itself"))?;
        Ok(self.shared[found].1)
    }
}

/// A member's name, as the key to write. `__unserialize` must get its list's keys as integers.
#[inline]
fn member_key(tape: &Tape, class: &[u8], name: Token) -> Token {
    let integer = canonical_integer(tape.bytes(name)).filter(|_| class != b"stdClass");
    integer.map_or(name, Token::from)
}

/// Appends a string's bytes. Copies share theirs on the tape, so this is where a value can swell.
#[inline]
fn append(out: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
    if out.len() + bytes.len() > MAX_TEXT {
        return Err(too_large());
    }
    out.try_reserve(bytes.len() + SPARE)?;
    out.extend_from_slice(bytes);
    Ok(())
}

/// One piece of a tape, as a writer is given it.
enum Piece<'t> {
    /// A value's first token, with its index. Its class, case or bytes make no piece of their own.
    Value(usize, Token),
    /// A key, with the first token of the array or object that has it, and the object's class.
    Key { key: Token, holder: Token, class: Option<&'t [u8]> },
    /// The end of the array or object that has this first token.
    End(Token),
}

/// Before each piece, the writer's bytes have room for `SPARE` more.
#[inline(always)]
fn walk<'t, W: AsMut<Vec<u8>>>(
    tape: &'t Tape,
    writer: &mut W,
    mut write: impl FnMut(&mut W, Piece<'t>) -> Result<()>,
) -> Result<()> {
    let (mut at, mut outer, mut innermost) = (0, Vec::new(), (Token::NULL, None));
    while let Some(&token) = tape.tokens.get(at) {
        let out = writer.as_mut();
        if out.capacity() - out.len() < SPARE {
            out.try_reserve(SPARE)?;
        }
        // With one call, `write` is inlined.
        write(
            writer,
            match token.kind {
                _ if token.is(mark::LABEL) => {
                    Piece::Key { key: token, holder: innermost.0, class: innermost.1 }
                }
                Kind::End => Piece::End(innermost.0),
                _ => Piece::Value(at, token),
            },
        )?;
        match token.kind {
            Kind::End => innermost = outer.pop().expect("the tape is well formed"),
            Kind::Array => outer.push(std::mem::replace(&mut innermost, (token, None))),
            Kind::Object => {
                at += 1;
                outer.push(std::mem::replace(&mut innermost, (token, Some(tape.bytes_at(at)))));
            }
            Kind::Enum | Kind::Custom => at += 2,
            _ => {}
        }
        at += 1;
    }
    Ok(())
}
