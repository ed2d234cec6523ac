//! PHP's own `serialize()`.
//!
//! Values are numbered from 1 as they begin, except for `R:`. The values in the bytes of a
//! `Serializable` take numbers from the same count, as `custom.rs` explains.

use super::custom::{Form, LinkScan, Uncounted, uncertain};
use super::known_keys::KnownKeys;
use super::{Counted, Numbering, Piece, append, member_key, walk};
use crate::values::builder::Builder;
use crate::values::cursor::Cursor;
use crate::values::error::{Error, Result};
use crate::values::memory;
use crate::values::numbers::{self, write_float, write_integer};
use crate::values::tape::{Kind, Tape, Token, mark};

/// In place of an index: the value is inside a `Serializable`'s bytes.
const HIDDEN: u32 = u32::MAX;
const SHORT: usize = 32;

pub fn read(bytes: &[u8], tape: &mut Builder) -> Result<()> {
    let mut reader = Reader::new(bytes);
    reader.whole_value(tape)?;
    reader.input.finish()
}

pub fn write(tape: &Tape, out: &mut Vec<u8>) -> Result<()> {
    let mut writer = Writer::new(tape);
    walk(tape, out, |out, piece| writer.write(piece, out))
}

pub struct Reader<'a> {
    pub input: Cursor<'a>,
    /// The index of each value, by its number less 1.
    values: Vec<u32>,
    known_keys: KnownKeys,
    /// How many `Serializable`s these bytes are inside. In one, links are noted and not followed.
    nesting: u8,
    /// What is known of these bytes, if they are inside one.
    survey: LinkScan,
    doubt: Option<Doubt<'a>>,
}

/// The first `Serializable` that may have taken more numbers than were counted.
#[derive(Clone, Copy)]
struct Doubt<'a> {
    class: &'a [u8],
    data: &'a [u8],
    at: u32,
    /// Its own number, which is the last that is certain.
    number: usize,
    /// For it and all later ones together.
    uncounted: Uncounted,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self::inside(bytes, 0)
    }

    pub fn inside(bytes: &'a [u8], nesting: u8) -> Self {
        let values = memory::reserved((bytes.len() / 12).min(1 << 16)).unwrap_or_default();
        let input = Cursor::new("serialize()", bytes);
        Self {
            input,
            values,
            known_keys: KnownKeys::new(bytes),
            nesting,
            survey: LinkScan::default(),
            doubt: None,
        }
    }

    pub fn survey(&self) -> LinkScan {
        LinkScan { count: self.values.len() as u32, ..self.survey }
    }

    /// Digits, and then the byte `end`.
    #[inline(always)]
    fn unsigned(&mut self, end: u8) -> Result<u64> {
        let mut number = 0;
        // Nineteen digits cannot overflow.
        for (at, &byte) in self.input.rest.iter().take(20).enumerate() {
            if byte == end && at > 0 {
                self.input.rest = &self.input.rest[at + 1..];
                return Ok(number);
            }
            if !byte.is_ascii_digit() || at == 19 {
                return Err(self.input.corrupt("expected a number"));
            }
            number = number * 10 + u64::from(byte - b'0');
        }
        Err(self.input.cut_short())
    }

    #[inline(always)]
    fn integer(&mut self) -> Result<Token> {
        let is_negative = self.input.skip(b"-");
        let _ = is_negative || self.input.skip(b"+");
        let size = i128::from(self.unsigned(b';')?);
        let integer = i64::try_from(if is_negative { -size } else { size });
        integer.map(Token::from).map_err(|_| self.input.corrupt("an integer has over 64 bits"))
    }

    /// A length or a count, which cannot be more than the bytes that are left.
    #[inline(always)]
    fn count(&mut self) -> Result<u32> {
        let count = self.unsigned(b':')?;
        if count > self.input.rest.len() as u64 {
            Err(self.input.cut_short())
        } else {
            Ok(count as u32)
        }
    }

    /// A length, and that many bytes between `before` and `after`.
    #[inline(always)]
    fn sized<const N: usize>(&mut self, before: &[u8; 1], after: &[u8; N]) -> Result<&'a [u8]> {
        let len = self.count()?;
        self.input.expect(before)?;
        let bytes = self.input.take(len as usize)?;
        self.input.expect(after)?;
        Ok(bytes)
    }

    fn link(&mut self, tape: &mut Builder, is_reference: bool) -> Result<()> {
        let number = usize::try_from(self.unsigned(b';')?).unwrap_or(usize::MAX);
        if self.nesting > 0 {
            self.survey.has_links = true;
            return tape.push(Token::NULL);
        }
        if let Some(doubt) = self.doubt.filter(|doubt| number > doubt.number) {
            let uncounted = self.only_count(doubt, number, tape).filter(|_| !is_reference);
            let uncounted = uncounted.ok_or_else(|| uncertain(doubt.class))?;
            self.hide(doubt.number, uncounted)?;
            let custom = &mut tape.tokens()[doubt.at as usize];
            custom.value = Form::counted(doubt.data, uncounted).bits();
            self.doubt = None;
        }
        match number.checked_sub(1).and_then(|at| self.values.get(at)) {
            Some(&HIDDEN) => Err(Error::limit(
                "it refers to a value inside a Serializable's own bytes: give that class \
                 __serialize() in PHP",
            )),
            Some(&target) if target < tape.position() => tape.link(target, is_reference),
            _ => Err(self.input.corrupt("a back-reference names no earlier value")),
        }
    }

    /// `r:` names an object. This is the count of uncounted values under which `number` does, if
    /// there is just one.
    fn only_count(&self, doubt: Doubt, number: usize, tape: &mut Builder) -> Option<u32> {
        let Uncounted::Few(most) = doubt.uncounted else { return None };
        let tokens = tape.tokens();
        let may_be_object = |&index: &u32| {
            index == HIDDEN
                || tokens.get(index as usize).is_some_and(|token| token.kind.is_object())
        };
        let mut counts = (0..=most).filter(|&count| {
            let counted = number.saturating_sub(count as usize);
            counted > doubt.number && self.values.get(counted - 1).is_some_and(may_be_object)
        });
        counts.next().filter(|_| counts.next().is_none())
    }

    /// Gives `count` numbers after this one to values that are not on the tape.
    fn hide(&mut self, number: usize, count: u32) -> Result<()> {
        self.values.try_reserve(count as usize)?;
        self.values.splice(number..number, std::iter::repeat_n(HIDDEN, count as usize));
        Ok(())
    }

    fn custom(&mut self, tape: &mut Builder) -> Result<()> {
        let (class, data) = (self.sized(b"\"", b"\":")?, self.sized(b"{", b"}")?);
        let (survey, number) = (LinkScan::of(class, data, self.nesting), self.values.len());
        self.survey.include(survey);
        self.hide(number, survey.count)?;
        match (&mut self.doubt, survey.uncounted) {
            (_, Uncounted::None) => {}
            (Some(doubt), _) => doubt.uncounted = Uncounted::Any,
            (None, uncounted) => {
                self.doubt = Some(Doubt { class, data, at: tape.position(), number, uncounted })
            }
        }
        tape.record(Token::new(Kind::Custom, 0), tape.string(class), tape.string(data))
    }
}

impl Counted for Reader<'_> {
    #[inline(always)]
    fn value(&mut self, tape: &mut Builder) -> Result<()> {
        let tag = self.input.array()?;
        if tag != *b"R:" {
            memory::push(&mut self.values, tape.position())?;
        }
        let scalar = match &tag {
            b"s:" => tape.string(self.sized(b"\"", b"\";")?),
            b"i:" => self.integer()?,
            b"N;" => Token::NULL,
            b"b:" => match &self.input.array()? {
                b"0;" => false.into(),
                b"1;" => true.into(),
                _ => return Err(self.input.corrupt("expected a boolean")),
            },
            b"d:" => {
                let float = numbers::parse_float(self.input.until(b';')?);
                float.ok_or_else(|| self.input.corrupt("expected a float"))?.into()
            }
            b"a:" => {
                let count = self.count()?;
                self.input.expect(b"{")?;
                return tape.open_array(count);
            }
            b"O:" => {
                let (class, count) = (self.sized(b"\"", b"\":")?, self.count()?);
                self.input.expect(b"{")?;
                return tape.open_object(tape.string(class), 0, count);
            }
            b"E:" => {
                let name = self.sized(b"\"", b"\";")?;
                let colon = name.iter().position(|&byte| byte == b':');
                let colon = colon.ok_or_else(|| self.input.corrupt("an enum has no case"))?;
                let (class, case) = (tape.string(&name[..colon]), tape.string(&name[colon + 1..]));
                return tape.record(Token::new(Kind::Enum, 0), class, case);
            }
            b"C:" => return self.custom(tape),
            b"r:" | b"R:" => return self.link(tape, tag[0] == b'R'),
            _ => return Err(self.input.corrupt("expected a value")),
        };
        tape.push(scalar)
    }

    #[inline(always)]
    fn entry(&mut self, tape: &mut Builder) -> Result<()> {
        let rest = self.input.rest;
        if let Some((key, len)) = self.known_keys.get(rest) {
            self.input.rest = &rest[len..];
            tape.repeat_key(key)?;
        } else {
            match &self.input.array()? {
                b"s:" => {
                    let name = self.sized(b"\"", b"\";")?;
                    let key = tape.key(tape.string(name))?;
                    self.known_keys.add(rest, rest.len() - self.input.rest.len(), key, name);
                }
                b"i:" => drop(tape.key(self.integer()?)?),
                _ => return Err(self.input.corrupt("expected a key")),
            }
        }
        self.value(tape)
    }

    #[inline]
    fn end(&mut self) -> Result<()> {
        self.input.expect(b"}")
    }
}

pub struct Writer<'t> {
    tape: &'t Tape<'t>,
    numbering: Numbering,
    /// The index of the first `Serializable` after which numbers are not certain.
    doubt: Option<usize>,
}

impl<'t> Writer<'t> {
    pub fn new(tape: &'t Tape) -> Self {
        Self { tape, numbering: Numbering::starting_at(1), doubt: None }
    }

    #[inline(always)]
    pub(super) fn write(&mut self, piece: Piece, out: &mut Vec<u8>) -> Result<()> {
        match piece {
            Piece::Key { key, class, .. } => {
                self.scalar(class.map_or(key, |class| member_key(self.tape, class, key)), out)
            }
            Piece::Value(at, value) => self.value(at, value, out),
            Piece::End(_) => {
                out.push(b'}');
                Ok(())
            }
        }
    }

    #[inline(always)]
    fn scalar(&self, scalar: Token, out: &mut Vec<u8>) -> Result<()> {
        match scalar.kind {
            Kind::String => match self.tape.text[scalar.offset()..].first_chunk() {
                Some(padded) if scalar.len as usize <= SHORT => {
                    write_short(out, padded, scalar.len as u8)
                }
                _ => write_quoted(out, b"s:", self.tape.bytes(scalar))?,
            },
            Kind::Int if scalar.value < 10 => {
                out.extend_from_slice(&[b'i', b':', b'0' + scalar.value as u8])
            }
            Kind::Int => {
                out.extend_from_slice(b"i:");
                write_integer(out, scalar.int());
            }
            Kind::Float => {
                out.extend_from_slice(b"d:");
                write_float(out, scalar.float(), numbers::PHP);
            }
            Kind::Bool => out.extend_from_slice(if scalar.value == 0 { b"b:0" } else { b"b:1" }),
            _ => out.push(b'N'),
        }
        out.push(b';');
        Ok(())
    }

    #[inline(always)]
    fn value(&mut self, at: usize, value: Token, out: &mut Vec<u8>) -> Result<()> {
        let is_reference = value.kind == Kind::Link && value.is(mark::REFERENCE);
        if !is_reference {
            self.numbering.count(at, value)?;
        }
        let part = |offset| self.tape.bytes_at(at + offset);
        match value.kind {
            Kind::Array => {
                out.push(b'a');
                write_opening(out, value.len);
            }
            Kind::Object => {
                write_quoted(out, b"O:", part(1))?;
                write_opening(out, value.len);
            }
            Kind::Enum => {
                write_quoted(out, b"E:", &memory::joined(&[part(1), b":", part(2)])?)?;
                out.push(b';');
            }
            Kind::Custom => {
                let survey = LinkScan::of(part(1), part(2), 0);
                self.numbering.next += survey.count;
                match (survey.uncounted, Form::of(value).uncounted_in(part(2))) {
                    (Uncounted::None, _) => {}
                    (Uncounted::Few(_), Some(count)) => self.numbering.next += count,
                    _ => self.doubt = self.doubt.or(Some(at)),
                }
                write_quoted(out, b"C:", part(1))?;
                write_opening(out, part(2).len() as u32);
                append(out, part(2))?;
                out.push(b'}');
            }
            Kind::Link => {
                if let Some(doubt) = self.doubt.filter(|&doubt| value.target() > doubt) {
                    return Err(uncertain(self.tape.bytes_at(doubt + 1)));
                }
                out.extend_from_slice(if is_reference { b"R:" } else { b"r:" });
                write_integer(out, self.numbering.of(value)?);
                out.push(b';');
            }
            _ => self.scalar(value, out)?,
        }
        Ok(())
    }
}

/// Copies of a fixed size need no call. What is copied past the string's end is then cut off.
#[inline(always)]
fn write_short(out: &mut Vec<u8>, padded: &[u8; SHORT], len: u8) {
    match len {
        ..10 => out.extend_from_slice(&[b's', b':', b'0' + len, b':', b'"']),
        _ => out.extend_from_slice(&[b's', b':', b'0' + len / 10, b'0' + len % 10, b':', b'"']),
    }
    let end = out.len() + usize::from(len);
    out.extend_from_slice(padded);
    out.truncate(end);
    out.push(b'"');
}

#[inline(always)]
fn write_quoted(out: &mut Vec<u8>, tag: &[u8; 2], bytes: &[u8]) -> Result<()> {
    out.extend_from_slice(tag);
    write_integer(out, bytes.len() as u32);
    out.extend_from_slice(b":\"");
    append(out, bytes)?;
    out.push(b'"');
    Ok(())
}

#[inline]
fn write_opening(out: &mut Vec<u8>, count: u32) {
    if count < 10 {
        return out.extend_from_slice(&[b':', b'0' + count as u8, b':', b'{']);
    }
    out.push(b':');
    write_integer(out, count);
    out.extend_from_slice(b":{");
}
