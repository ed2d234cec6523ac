//! The session encodings `php` and `php_binary`: names, each followed by what `serialize()` writes.
//! The values share one count of numbers.

use super::serialize::{Reader, Writer};
use super::{Counted, Piece, append, walk};
use crate::values::builder::Builder;
use crate::values::error::{Error, Result, quoted};
use crate::values::tape::{Kind, Tape, Token};

/// The top bit of a length once marked a variable as unset, and PHP still masks it.
const MAX_BINARY_NAME: u8 = 127;

pub fn read(bytes: &[u8], tape: &mut Builder, is_binary: bool) -> Result<()> {
    let mut reader = Reader::new(bytes);
    tape.open_array(0)?;
    while !reader.input.rest.is_empty() {
        let name = if is_binary {
            let len = reader.input.byte()? & MAX_BINARY_NAME;
            reader.input.take(len.into())?
        } else {
            reader.input.until(b'|')?
        };
        tape.key(tape.string(name))?;
        reader.whole_value(tape)?;
    }
    tape.close()
}

/// The tape is that of an array.
pub fn write(tape: &Tape, out: &mut Vec<u8>, is_binary: bool) -> Result<()> {
    let (mut writer, mut depth) = (Writer::new(tape), 0);
    walk(tape, out, |out, piece| {
        let outer_depth = depth;
        match piece {
            Piece::Value(_, Token { kind: Kind::Array | Kind::Object, .. }) => depth += 1,
            Piece::End(_) => depth -= 1,
            Piece::Key { key, .. } if depth == 1 => return write_name(tape, key, out, is_binary),
            _ => {}
        }
        if outer_depth == 0 || depth == 0 { Ok(()) } else { writer.write(piece, out) }
    })
}

/// PHP drops a variable whose name it cannot write, or the whole session.
fn write_name(tape: &Tape, key: Token, out: &mut Vec<u8>, is_binary: bool) -> Result<()> {
    let refusal = |name: String, why: &str| {
        Err(Error::invalid(format_args!(
            "a variable cannot be named {name} under this session.serialize_handler: {why}"
        )))
    };
    if key.kind == Kind::Int {
        return refusal(key.int().to_string(), "it is a number");
    }
    let name = tape.bytes(key);
    if is_binary {
        if name.len() > MAX_BINARY_NAME.into() {
            return refusal(quoted(name), "it has over 127 bytes");
        }
        out.push(name.len() as u8);
        return append(out, name);
    }
    if name.contains(&b'|') {
        return refusal(quoted(name), "it holds a |");
    }
    append(out, name)?;
    append(out, b"|")
}
