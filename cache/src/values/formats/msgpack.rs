//! MessagePack, as PHP's extension bends it: a map whose first key is nil is an object or a link.
//!
//! Arrays and maps are numbered from 1 as they begin.

use rmp::{Marker, decode, encode};

use super::{Counted, Numbering, Piece, append, member_key, walk};
use crate::values::builder::Builder;
use crate::values::cursor::Cursor;
use crate::values::error::Result;
use crate::values::memory;
use crate::values::tape::{Kind, Tape, Token, mark};

const NIL: &[u8; 1] = b"\xC0";

// What follows a first key of nil, if not a class.
const REFERENCE: u8 = 1;
const ARRAY_REFERENCE: u8 = 2;
const CUSTOM: u8 = 3;
const LINK: u8 = 4;
const OBJECT_REFERENCE: u8 = 5;
const ENUM: u8 = 6;

/// The form of an object whose members go to `__unserialize`, in an array of their own.
const WRAPPED: u64 = 1;

pub fn read(bytes: &[u8], tape: &mut Builder) -> Result<()> {
    let input = Cursor::new("msgpack", bytes);
    let mut reader = Reader { input, numbered: Vec::new(), has_keys: Vec::new() };
    reader.whole_value(tape)?;
    reader.input.finish()
}

struct Reader<'a> {
    input: Cursor<'a>,
    /// By its number less 1, each value's index and whether it is a reference.
    numbered: Vec<Option<(u32, bool)>>,
    /// For each open value, whether it is a map.
    has_keys: Vec<bool>,
}

impl<'a> Reader<'a> {
    #[inline]
    fn peek(&self) -> Result<Marker> {
        self.input.rest.first().map(|&byte| byte.into()).ok_or_else(|| self.input.cut_short())
    }

    #[inline]
    fn decode<T, E>(&mut self, read: fn(&mut &'a [u8]) -> std::result::Result<T, E>) -> Result<T> {
        read(&mut self.input.rest).map_err(|_| self.input.corrupt("expected another type, or more"))
    }

    #[inline]
    fn is_string(&self) -> Result<bool> {
        use Marker::*;
        Ok(matches!(self.peek()?, FixStr(_) | Str8 | Str16 | Str32 | Bin8 | Bin16 | Bin32))
    }

    #[inline]
    fn string(&mut self, tape: &Builder) -> Result<Token> {
        let len = match self.peek()? {
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => self.decode(decode::read_bin_len)?,
            _ => self.decode(decode::read_str_len)?,
        };
        Ok(tape.string(self.input.take(len as usize)?))
    }

    /// An integer or a string.
    #[inline]
    fn key(&mut self, tape: &Builder) -> Result<Token> {
        if self.is_string()? {
            self.string(tape)
        } else {
            Ok(self.decode::<i64, _>(decode::read_int)?.into())
        }
    }

    /// The count of an array or a map, which is from then on the innermost.
    fn open(&mut self) -> Result<u32> {
        let is_map = matches!(self.peek()?, Marker::FixMap(_) | Marker::Map16 | Marker::Map32);
        self.has_keys.push(is_map);
        self.decode(if is_map { decode::read_map_len } else { decode::read_array_len })
    }

    fn map(&mut self, tape: &mut Builder) -> Result<()> {
        let (mut count, at) = (self.decode(decode::read_map_len)?, tape.position());
        if count == 0 {
            memory::push(&mut self.numbered, Some((at, false)))?;
            self.has_keys.push(true);
            let class = tape.new_string(b"stdClass")?;
            return tape.open_object(class, 0, 0);
        }
        let is_reference = self.input.skip(&[NIL[0], REFERENCE]);
        count -= u32::from(is_reference);
        if count == 0 || !self.input.skip(NIL) {
            memory::push(&mut self.numbered, Some((at, is_reference)))?;
            self.has_keys.push(true);
            return tape.open_array(count);
        }
        if !self.is_string()? {
            return if count == 2 {
                self.special(tape)
            } else {
                Err(self.input.corrupt("expected a class"))
            };
        }
        let class = self.string(tape)?;
        memory::push(&mut self.numbered, Some((at, is_reference)))?;
        if count == 2 && self.input.skip(NIL) {
            memory::push(&mut self.numbered, None)?;
            return tape.open_object(class, WRAPPED, self.open()?);
        }
        self.has_keys.push(true);
        tape.open_object(class, 0, count - 1)
    }

    /// A map of two entries, from the value of its first.
    fn special(&mut self, tape: &mut Builder) -> Result<()> {
        match self.input.byte()? {
            kind @ (CUSTOM | ENUM) => {
                memory::push(&mut self.numbered, Some((tape.position(), false)))?;
                let head = Token::new(if kind == ENUM { Kind::Enum } else { Kind::Custom }, 0);
                tape.record(head, self.string(tape)?, self.string(tape)?)
            }
            kind @ (LINK | ARRAY_REFERENCE | OBJECT_REFERENCE) => {
                self.input.expect(b"\0")?;
                let number: usize = self.decode(decode::read_int)?;
                let target = number.checked_sub(1).and_then(|at| *self.numbered.get(at)?);
                let (target, is_reference) = target
                    .ok_or_else(|| self.input.corrupt("a back-reference names no earlier value"))?;
                if kind == LINK {
                    memory::push(&mut self.numbered, Some((target, is_reference)))?;
                }
                tape.link(target, is_reference || kind != LINK)
            }
            _ => Err(self.input.corrupt("expected a class")),
        }
    }
}

impl Counted for Reader<'_> {
    #[inline]
    fn value(&mut self, tape: &mut Builder) -> Result<()> {
        let scalar = match self.peek()? {
            Marker::Null => self.decode(decode::read_nil).map(|()| Token::NULL)?,
            Marker::True | Marker::False => self.decode(decode::read_bool)?.into(),
            Marker::F32 => f64::from(self.decode(decode::read_f32)?).into(),
            Marker::F64 => self.decode(decode::read_f64)?.into(),
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => return self.map(tape),
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                memory::push(&mut self.numbered, Some((tape.position(), false)))?;
                return tape.open_array(self.open()?);
            }
            _ => self.key(tape)?,
        };
        tape.push(scalar)
    }

    #[inline]
    fn entry(&mut self, tape: &mut Builder) -> Result<()> {
        if self.has_keys.last() == Some(&true) {
            tape.key(self.key(tape)?)?;
        } else {
            tape.next_index()?;
        }
        self.value(tape)
    }

    fn end(&mut self) -> Result<()> {
        self.has_keys.pop();
        Ok(())
    }
}

pub fn write(tape: &Tape, out: &mut Vec<u8>) -> Result<()> {
    let mut writer = Writer { tape, out, numbering: Numbering::starting_at(1) };
    walk(tape, &mut writer, |writer, piece| match piece {
        Piece::Key { holder, .. } if is_list(holder) => Ok(()),
        Piece::Key { key, holder, class: Some(class) } if holder.value == WRAPPED => {
            writer.scalar(member_key(tape, class, key))
        }
        Piece::Key { key, .. } => writer.scalar(key),
        Piece::Value(at, value) => writer.value(at, value),
        Piece::End(_) => Ok(()),
    })
}

/// Whether it is written with no keys. A reference needs a map, but to PHP that cannot be empty.
fn is_list(value: Token) -> bool {
    value.is(mark::LIST) && (value.len == 0 || !value.is(mark::REFERENCE))
}

/// Writing to a `Vec` cannot fail.
fn written<T, E>(result: std::result::Result<T, E>) {
    debug_assert!(result.is_ok());
}

struct Writer<'t> {
    tape: &'t Tape<'t>,
    out: &'t mut Vec<u8>,
    numbering: Numbering,
}

impl AsMut<Vec<u8>> for Writer<'_> {
    fn as_mut(&mut self) -> &mut Vec<u8> {
        self.out
    }
}

impl Writer<'_> {
    fn scalar(&mut self, scalar: Token) -> Result<()> {
        match scalar.kind {
            Kind::String => {
                written(encode::write_str_len(self.out, scalar.len));
                append(self.out, self.tape.bytes(scalar))?;
            }
            Kind::Int => written(encode::write_sint(self.out, scalar.int())),
            Kind::Float => written(encode::write_f64(self.out, scalar.float())),
            Kind::Bool => written(encode::write_bool(self.out, scalar.value != 0)),
            _ => self.out.extend_from_slice(NIL),
        }
        Ok(())
    }

    fn map(&mut self, count: u32, is_reference: bool) {
        written(encode::write_map_len(self.out, count + u32::from(is_reference)));
        if is_reference {
            self.out.extend_from_slice(&[NIL[0], REFERENCE]);
        }
    }

    fn special(&mut self, kind: u8, key: Token, value: Token) -> Result<()> {
        self.map(2, false);
        self.out.extend_from_slice(&[NIL[0], kind]);
        self.scalar(key)?;
        self.scalar(value)
    }

    fn value(&mut self, at: usize, value: Token) -> Result<()> {
        let tokens = self.tape.tokens();
        // The format has no reference to a scalar.
        let named = if value.kind == Kind::Link { tokens[value.target()] } else { value };
        if named.kind != Kind::Array && !named.kind.is_object() {
            return self.scalar(named);
        }
        self.numbering.count(at, value)?;
        match value.kind {
            Kind::Array if is_list(value) => written(encode::write_array_len(self.out, value.len)),
            Kind::Array => self.map(value.len, value.is(mark::REFERENCE)),
            Kind::Object if value.value == WRAPPED => {
                self.map(2, false);
                [Token::NULL, tokens[at + 1], Token::NULL]
                    .into_iter()
                    .try_for_each(|t| self.scalar(t))?;
                self.numbering.next += 1;
                match value.len {
                    0 => written(encode::write_array_len(self.out, 0)),
                    count => self.map(count, false),
                }
            }
            Kind::Object => {
                self.map(value.len + 1, value.is(mark::REFERENCE));
                self.scalar(Token::NULL)?;
                self.scalar(tokens[at + 1])?;
            }
            Kind::Enum => self.special(ENUM, tokens[at + 1], tokens[at + 2])?,
            Kind::Custom => self.special(CUSTOM, tokens[at + 1], tokens[at + 2])?,
            // PHP's reader miscounts after the other kinds, and shares a reference through this one.
            _ => self.special(LINK, 0_i64.into(), i64::from(self.numbering.of(value)?).into())?,
        }
        Ok(())
    }
}
