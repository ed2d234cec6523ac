//! igbinary: tags with big-endian fields, a table of strings and a table of shared values.
//!
//! Strings are numbered from 0, the empty one apart. So are arrays, objects and references.

use foldhash::HashMap;

use super::{Counted, Numbering, Piece, append, member_key, walk};
use crate::values::builder::Builder;
use crate::values::cursor::Cursor;
use crate::values::error::Result;
use crate::values::memory;
use crate::values::tape::{Kind, Tape, Token, mark};

const HEADER: &[u8; 4] = b"\0\0\0\x02";
const OLD_HEADER: &[u8; 4] = b"\0\0\0\x01";

const NULL: u8 = 0x00;
const FALSE: u8 = 0x04;
const TRUE: u8 = 0x05;
const FLOAT: u8 = 0x0C;
const EMPTY_STRING: u8 = 0x0D;
const REFERENCE: u8 = 0x25;
const ENUM_CASE: u8 = 0x27;
/// For 1, 2, 4 and 8 bytes. The tag after each is its negative.
const INTEGERS: [u8; 4] = [0x06, 0x08, 0x0A, 0x20];

// Each of these is the first of three tags, whose field has 1, 2 or 4 bytes.
const LINK: u8 = 0x01;
const KNOWN_STRING: u8 = 0x0E;
const NEW_STRING: u8 = 0x11;
const ARRAY: u8 = 0x14;
const NEW_CLASS: u8 = 0x17;
const KNOWN_CLASS: u8 = 0x1A;
const CUSTOM: u8 = 0x1D;
const OBJECT_LINK: u8 = 0x22;

pub fn read(bytes: &[u8], tape: &mut Builder) -> Result<()> {
    let mut input = Cursor::new("igbinary", bytes);
    if !input.skip(HEADER) && !input.skip(OLD_HEADER) {
        return Err(input.corrupt("it lacks the header"));
    }
    let mut reader = Reader { input, strings: Vec::new(), shared: Vec::new() };
    reader.whole_value(tape)?;
    reader.input.finish()
}

struct Reader<'a> {
    input: Cursor<'a>,
    strings: Vec<Token>,
    shared: Vec<u32>,
}

impl Reader<'_> {
    /// A field of `1 << width` bytes.
    #[inline]
    fn unsigned(&mut self, width: u8) -> Result<u64> {
        Ok(match width {
            0 => self.input.byte()?.into(),
            1 => u16::from_be_bytes(self.input.array()?).into(),
            2 => u32::from_be_bytes(self.input.array()?).into(),
            _ => u64::from_be_bytes(self.input.array()?),
        })
    }

    /// The field, if `tag` is one of the three from `first`.
    #[inline]
    fn field(&mut self, tag: u8, first: u8) -> Result<Option<usize>> {
        let width = tag.wrapping_sub(first);
        (width < 3).then(|| Ok(self.unsigned(width)? as usize)).transpose()
    }

    #[inline]
    fn string(
        &mut self,
        tag: u8,
        [new, known]: [u8; 2],
        tape: &mut Builder,
    ) -> Result<Option<Token>> {
        if let Some(number) = self.field(tag, known)? {
            let string = self.strings.get(number).copied();
            return string
                .map(Some)
                .ok_or_else(|| self.input.corrupt("a string's number is unknown"));
        }
        let Some(len) = self.field(tag, new)? else { return Ok(None) };
        let string = tape.numbered(tape.string(self.input.take(len)?));
        memory::push(&mut self.strings, string)?;
        Ok(Some(string))
    }

    /// An integer or a string, which is what a key can be.
    #[inline]
    fn key(&mut self, tag: u8, tape: &mut Builder) -> Result<Option<Token>> {
        if let Some(width) = INTEGERS.iter().position(|&positive| positive == tag & !1) {
            let size = i128::from(self.unsigned(width as u8)?);
            let integer = i64::try_from(if tag & 1 == 0 { size } else { -size });
            let integer = integer.map_err(|_| self.input.corrupt("an integer has over 64 bits"))?;
            return Ok(Some(integer.into()));
        }
        if tag == EMPTY_STRING {
            return tape.new_string(b"").map(Some);
        }
        self.string(tag, [NEW_STRING, KNOWN_STRING], tape)
    }

    fn object(&mut self, class: Token, tape: &mut Builder) -> Result<()> {
        let tag = self.input.byte()?;
        if let Some(count) = self.field(tag, ARRAY)? {
            return tape.open_object(class, 0, count as u32);
        }
        if let Some(len) = self.field(tag, CUSTOM)? {
            let data = tape.string(self.input.take(len)?);
            return tape.record(Token::new(Kind::Custom, 0), class, data);
        }
        if tag == ENUM_CASE {
            let tag = self.input.byte()?;
            if let Some(case) = self.string(tag, [NEW_STRING, KNOWN_STRING], tape)? {
                return tape.record(Token::new(Kind::Enum, 0), class, case);
            }
        }
        Err(self.input.corrupt("expected an object's members"))
    }
}

impl Counted for Reader<'_> {
    #[inline]
    fn value(&mut self, tape: &mut Builder) -> Result<()> {
        let is_reference = self.input.skip(&[REFERENCE]);
        let (tag, at) = (self.input.byte()?, tape.position());
        if let Some(scalar) = match tag {
            NULL => Some(Token::NULL),
            FALSE | TRUE => Some((tag == TRUE).into()),
            FLOAT => Some(f64::from_be_bytes(self.input.array()?).into()),
            _ => self.key(tag, tape)?,
        } {
            if is_reference {
                memory::push(&mut self.shared, at)?;
            }
            return tape.push(scalar);
        }
        if let Some(count) = self.field(tag, ARRAY)? {
            memory::push(&mut self.shared, at)?;
            return tape.open_array(count as u32);
        }
        if let Some(class) = self.string(tag, [NEW_CLASS, KNOWN_CLASS], tape)? {
            memory::push(&mut self.shared, at)?;
            return self.object(class, tape);
        }
        let number = self.field(tag, if tag < OBJECT_LINK { LINK } else { OBJECT_LINK })?;
        match number.map(|number| self.shared.get(number)) {
            Some(Some(&target)) => tape.link(target, is_reference),
            Some(None) => Err(self.input.corrupt("a back-reference names no earlier value")),
            None => Err(self.input.corrupt("expected a value")),
        }
    }

    #[inline]
    fn entry(&mut self, tape: &mut Builder) -> Result<()> {
        let tag = self.input.byte()?;
        // It stands for a member that was counted and then left out, as by `__sleep`.
        if tag == NULL {
            return Ok(());
        }
        let key = self.key(tag, tape)?.ok_or_else(|| self.input.corrupt("expected a key"))?;
        tape.key(key)?;
        self.value(tape)
    }

    fn end(&mut self) -> Result<()> {
        Ok(())
    }
}

pub fn write(tape: &Tape, out: &mut Vec<u8>) -> Result<()> {
    out.extend_from_slice(HEADER);
    let numbering = Numbering::starting_at(0);
    let mut writer = Writer { tape, out, strings: HashMap::default(), numbering };
    walk(tape, &mut writer, |writer, piece| match piece {
        Piece::Key { key, class, .. } => {
            writer.scalar(class.map_or(key, |class| member_key(tape, class, key)))
        }
        Piece::Value(at, value) => writer.value(at, value),
        Piece::End(_) => Ok(()),
    })
}

struct Writer<'t> {
    tape: &'t Tape<'t>,
    out: &'t mut Vec<u8>,
    strings: HashMap<&'t [u8], u32>,
    numbering: Numbering,
}

impl AsMut<Vec<u8>> for Writer<'_> {
    fn as_mut(&mut self) -> &mut Vec<u8> {
        self.out
    }
}

impl<'t> Writer<'t> {
    /// The number in as few bytes as hold it, after the tag for that width.
    fn sized(&mut self, number: u64, tag: impl FnOnce(usize) -> u8) {
        let width = [8, 16, 32].iter().filter(|&&bits| number >> bits != 0).count();
        self.out.push(tag(width));
        self.out.extend_from_slice(&number.to_be_bytes()[8 - (1 << width)..]);
    }

    fn field(&mut self, first: u8, number: u32) {
        self.sized(number.into(), |width| first + width as u8);
    }

    fn string(&mut self, bytes: &'t [u8], [new, known]: [u8; 2]) -> Result<()> {
        self.strings.try_reserve(1)?;
        let next = self.strings.len() as u32;
        let number = *self.strings.entry(bytes).or_insert(next);
        if number < next {
            self.field(known, number);
            return Ok(());
        }
        self.field(new, bytes.len() as u32);
        append(self.out, bytes)
    }

    fn scalar(&mut self, scalar: Token) -> Result<()> {
        match scalar.kind {
            Kind::String if scalar.len == 0 => self.out.push(EMPTY_STRING),
            Kind::String => self.string(self.tape.bytes(scalar), [NEW_STRING, KNOWN_STRING])?,
            Kind::Int => {
                let sign = u8::from(scalar.int() < 0);
                self.sized(scalar.int().unsigned_abs(), |width| INTEGERS[width] + sign);
            }
            Kind::Float => {
                self.out.push(FLOAT);
                self.out.extend_from_slice(&scalar.value.to_be_bytes());
            }
            Kind::Bool => self.out.push(if scalar.value == 0 { FALSE } else { TRUE }),
            _ => self.out.push(NULL),
        }
        Ok(())
    }

    fn value(&mut self, at: usize, value: Token) -> Result<()> {
        let tape = self.tape;
        if value.is(mark::REFERENCE) {
            self.out.push(REFERENCE);
        }
        if value.kind == Kind::Link {
            let is_object = tape.tokens[value.target()].kind.is_object();
            self.field(if is_object { OBJECT_LINK } else { LINK }, self.numbering.of(value)?);
            return Ok(());
        }
        if value.is(mark::REFERENCE) || value.kind == Kind::Array || value.kind.is_object() {
            self.numbering.count(at, value)?;
        }
        if value.kind.is_object() {
            self.string(tape.bytes_at(at + 1), [NEW_CLASS, KNOWN_CLASS])?;
        }
        match value.kind {
            Kind::Array | Kind::Object => self.field(ARRAY, value.len),
            Kind::Enum => {
                self.out.push(ENUM_CASE);
                self.scalar(tape.tokens[at + 2])?;
            }
            Kind::Custom => {
                self.field(CUSTOM, tape.tokens[at + 2].len);
                append(self.out, tape.bytes_at(at + 2))?;
            }
            _ => self.scalar(value)?,
        }
        Ok(())
    }
}
