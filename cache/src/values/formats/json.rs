//! JSON, as PHP reads it. The structure is read here, since a tape needs no recursion and PHP
//! tells `-0` from `-0.0`. Escapes are left to serde_json.

use super::{Piece, append, walk};
use crate::values::builder::Builder;
use crate::values::cursor::Cursor;
use crate::values::error::{Error, Result, quoted};
use crate::values::memory;
use crate::values::numbers::{parse, write_integer};
use crate::values::tape::{Kind, Tape, Token, mark};

/// PHP's `json_decode` refuses more.
const MAX_DEPTH: usize = 512;
const LONG: usize = 4096;

/// With `has_objects`, braces make a `stdClass`. Otherwise they make an array.
pub fn read(bytes: &[u8], tape: &mut Builder, has_objects: bool) -> Result<()> {
    let mut input = Cursor::new("JSON", bytes);
    let class = has_objects.then(|| tape.new_string(b"stdClass")).transpose()?;
    let mut closers = Vec::new();
    loop {
        if skip(&mut input, b'[') {
            closers.push(b']');
            tape.open_array(0)?;
        } else if skip(&mut input, b'{') {
            closers.push(b'}');
            match class {
                Some(class) => tape.open_object(class, 0, 0)?,
                None => tape.open_array(0)?,
            }
        } else {
            let scalar = scalar(&mut input, tape)?;
            tape.push(scalar)?;
        }
        while closers.pop_if(|closer| skip(&mut input, *closer)).is_some() {
            tape.close()?;
        }
        let Some((_, entries)) = tape.innermost() else {
            input.rest = input.rest.trim_ascii_start();
            return input.finish();
        };
        if entries > 0 {
            input.expect(b",")?;
        }
        if closers.last() == Some(&b']') {
            tape.next_index()?;
        } else {
            input.rest = input.rest.trim_ascii_start();
            let key = string(&mut input, tape)?;
            tape.key(key)?;
            input.rest = input.rest.trim_ascii_start();
            input.expect(b":")?;
        }
    }
}

/// Steps over white space, and then over this byte if it is next.
#[inline]
fn skip(input: &mut Cursor, byte: u8) -> bool {
    input.rest = input.rest.trim_ascii_start();
    input.skip(&[byte])
}

#[inline]
fn scalar(input: &mut Cursor, tape: &mut Builder) -> Result<Token> {
    Ok(match input.rest.first() {
        Some(b'"') => string(input, tape)?,
        Some(b'-' | b'0'..=b'9') => number(input)?,
        _ if input.skip(b"null") => Token::NULL,
        _ if input.skip(b"true") => true.into(),
        _ if input.skip(b"false") => false.into(),
        Some(_) => return Err(input.corrupt("expected a value")),
        None => return Err(input.cut_short()),
    })
}

fn number(input: &mut Cursor) -> Result<Token> {
    let in_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
    let text = input.take(input.rest.iter().take_while(in_number).count())?;
    // An integer past 64 bits is a float to PHP too.
    let number =
        parse::<i64>(text).map(Token::from).or_else(|| parse::<f64>(text).map(Token::from));
    number.ok_or_else(|| input.corrupt("expected a number"))
}

fn string(input: &mut Cursor, tape: &mut Builder) -> Result<Token> {
    let start = input.rest;
    input.expect(b"\"")?;
    let mut has_escapes = false;
    loop {
        let plain = input.rest.iter().take_while(|byte| !matches!(byte, b'"' | b'\\')).count();
        input.take(plain)?;
        if input.byte()? == b'"' {
            break;
        }
        has_escapes = true;
        input.byte()?;
    }
    let literal = &start[..start.len() - input.rest.len()];
    let string = if has_escapes {
        // serde_json has a buffer that doubles, and copies the string out of that.
        if literal.len() > LONG {
            memory::require(4 * literal.len())?;
        }
        let text = serde_json::from_slice::<String>(literal).ok();
        text.map(|text| tape.new_string(text.as_bytes())).transpose()?
    } else {
        Some(tape.string(&literal[1..literal.len() - 1])).filter(|string| !string.is(mark::BINARY))
    };
    string.ok_or_else(|| input.corrupt("a string has a bad escape, or is not UTF-8"))
}

/// Refuses what JSON would lose, where PHP's own writer drops it in silence.
pub fn write(tape: &Tape, out: &mut Vec<u8>) -> Result<()> {
    let mut depth = 0;
    walk(tape, out, |out, piece| {
        match piece {
            Piece::Key { key, holder, .. } => {
                if !matches!(out.last(), Some(b'[' | b'{')) {
                    out.push(b',');
                }
                if !holder.is(mark::LIST) {
                    match key.kind {
                        Kind::Int => append(out, format!("\"{}\"", key.int()).as_bytes())?,
                        _ => write_string(out, tape.bytes(key))?,
                    }
                    out.push(b':');
                }
            }
            Piece::End(head) => {
                depth -= 1;
                out.push(if head.is(mark::LIST) { b']' } else { b'}' });
            }
            Piece::Value(at, value)
                if value.kind.is_object() && tape.bytes_at(at + 1) != b"stdClass" =>
            {
                return Err(unwritable(format_args!(
                    "the class {}",
                    quoted(tape.bytes_at(at + 1))
                )));
            }
            Piece::Value(_, value) if matches!(value.kind, Kind::Array | Kind::Object) => {
                depth += 1;
                if depth > MAX_DEPTH {
                    return Err(unwritable(format_args!("over {MAX_DEPTH} levels for PHP")));
                }
                out.push(if value.is(mark::LIST) { b'[' } else { b'{' });
            }
            Piece::Value(_, scalar) => write_scalar(tape, scalar, out)?,
        }
        Ok(())
    })
}

fn write_scalar(tape: &Tape, scalar: Token, out: &mut Vec<u8>) -> Result<()> {
    match scalar.kind {
        Kind::Null => append(out, b"null"),
        Kind::Bool => append(out, if scalar.value == 0 { b"false" } else { b"true" }),
        Kind::Int => {
            write_integer(out, scalar.int());
            Ok(())
        }
        Kind::Float if scalar.float().is_finite() => {
            append(out, ryu::Buffer::new().format_finite(scalar.float()).as_bytes())
        }
        Kind::Float => Err(unwritable(format_args!("the float {}", scalar.float()))),
        Kind::String => write_string(out, tape.bytes(scalar)),
        _ => Err(unwritable("an enum or a Serializable")),
    }
}

fn write_string(out: &mut Vec<u8>, bytes: &[u8]) -> Result<()> {
    let text = str::from_utf8(bytes).map_err(|_| unwritable("a string that is not UTF-8"))?;
    // An escape takes up to six bytes.
    let escapes = bytes.iter().filter(|byte| matches!(byte, ..b' ' | b'"' | b'\\')).count();
    out.try_reserve(bytes.len() + 5 * escapes + 2)?;
    serde_json::to_writer(&mut *out, text).map_err(Error::invalid)?;
    append(out, b"")
}

fn unwritable(what: impl std::fmt::Display) -> Error {
    Error::invalid(format_args!("JSON cannot hold {what}"))
}
