//! PHP's values: stored bytes and flags to a flat tape of tokens, and back.

use std::ffi::{c_char, c_void};
use std::ptr::null;

use anyring_cache::values::redis::{self, Stride};
use anyring_cache::values::{self, Codec, Kind, Reader, Stored, Tape, Token, mark};
use anyring_core::ErrorKind;

use crate::anyring_status::{ANYRING_ERROR_INVALID, ANYRING_ERROR_LIMIT};
use crate::boundary::{Failure, Outcome, RANGE, bytes, free, give, needed, slice, text, value_or};
use crate::{anyring_error, anyring_key, anyring_status};

/// A token's kind: null.
pub const ANYRING_TOKEN_NULL: u16 = 0;
/// `value` is 0 or 1.
pub const ANYRING_TOKEN_BOOL: u16 = 1;
/// `value` is an int64_t.
pub const ANYRING_TOKEN_INT: u16 = 2;
/// `value` is the bits of a double.
pub const ANYRING_TOKEN_FLOAT: u16 = 3;
/// `len` bytes of the text, from the offset in the low half of `value`. Strings with the same
/// high half, unless that is 0, are equal and need be made only once.
pub const ANYRING_TOKEN_STRING: u16 = 4;
/// `len` keys follow, each an integer or a string and each with its value, and then an END.
pub const ANYRING_TOKEN_ARRAY: u16 = 5;
/// The class's name follows, then `len` members' names, each with its value, and an END.
/// `value` is the object's form: write it back as it was read, or 0 for a new object.
pub const ANYRING_TOKEN_OBJECT: u16 = 6;
/// The class's name and the case's follow.
pub const ANYRING_TOKEN_ENUM: u16 = 7;
/// A Serializable: the class's name and its own bytes follow. `value` is a form, as for an object.
pub const ANYRING_TOKEN_CUSTOM: u16 = 8;
/// The same value as the earlier token whose index is `value`. That may still be open.
pub const ANYRING_TOKEN_LINK: u16 = 9;
/// Closes an array or an object.
pub const ANYRING_TOKEN_END: u16 = 10;

/// A token's mark: it is a key, or the class, case or bytes of the token before, and not a value.
pub const ANYRING_MARK_LABEL: u16 = 1;
/// The array's keys are 0, 1, 2, ... in that order.
pub const ANYRING_MARK_LIST: u16 = 2;
/// The array's keys are all strings of UTF-8.
pub const ANYRING_MARK_TEXT_KEYS: u16 = 4;
/// A later link names this token.
pub const ANYRING_MARK_SHARED: u16 = 8;
/// This place is a PHP reference, as made by `&`.
pub const ANYRING_MARK_REFERENCE: u16 = 16;
/// One of this array's or object's own places is a reference.
pub const ANYRING_MARK_HOLDS_REFERENCE: u16 = 32;
/// The string is ASCII.
pub const ANYRING_MARK_ASCII: u16 = 64;
/// The string is not UTF-8.
pub const ANYRING_MARK_BINARY: u16 = 128;

/// One step through a value.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct anyring_token {
    /// An ANYRING_TOKEN_*, which gives `len` and `value` their meaning.
    pub kind: u16,
    /// Any ANYRING_MARK_*.
    pub marks: u16,
    /// A count of bytes or of entries.
    pub len: u32,
    /// The content.
    pub value: u64,
}

// A tape's own tokens are handed out as these, so the two must agree.
const _: () = {
    use std::mem::offset_of;
    assert!(size_of::<Token>() == size_of::<anyring_token>());
    assert!(offset_of!(Token, marks) == offset_of!(anyring_token, marks));
    assert!(offset_of!(Token, len) == offset_of!(anyring_token, len));
    assert!(offset_of!(Token, value) == offset_of!(anyring_token, value));
    let pairs = [
        (ANYRING_TOKEN_NULL, Kind::Null as u16),
        (ANYRING_TOKEN_BOOL, Kind::Bool as u16),
        (ANYRING_TOKEN_INT, Kind::Int as u16),
        (ANYRING_TOKEN_FLOAT, Kind::Float as u16),
        (ANYRING_TOKEN_STRING, Kind::String as u16),
        (ANYRING_TOKEN_ARRAY, Kind::Array as u16),
        (ANYRING_TOKEN_OBJECT, Kind::Object as u16),
        (ANYRING_TOKEN_ENUM, Kind::Enum as u16),
        (ANYRING_TOKEN_CUSTOM, Kind::Custom as u16),
        (ANYRING_TOKEN_LINK, Kind::Link as u16),
        (ANYRING_TOKEN_END, Kind::End as u16),
        (ANYRING_MARK_LABEL, mark::LABEL),
        (ANYRING_MARK_LIST, mark::LIST),
        (ANYRING_MARK_TEXT_KEYS, mark::TEXT_KEYS),
        (ANYRING_MARK_SHARED, mark::SHARED),
        (ANYRING_MARK_REFERENCE, mark::REFERENCE),
        (ANYRING_MARK_HOLDS_REFERENCE, mark::HOLDS_REFERENCE),
        (ANYRING_MARK_ASCII, mark::ASCII),
        (ANYRING_MARK_BINARY, mark::BINARY),
    ];
    let mut at = 0;
    while at < pairs.len() {
        assert!(pairs[at].0 == pairs[at].1);
        at += 1;
    }
    assert!(ANYRING_MAX_VALUE_BYTES == values::MAX_TEXT);
};

/// The most bytes in a value before compression.
pub const ANYRING_MAX_VALUE_BYTES: usize = 536870912;

/// One value, as its tokens in order and the bytes that their strings point into.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_tape {
    /// The tokens.
    pub tokens: *const anyring_token,
    /// How many.
    pub count: usize,
    /// The strings' bytes, with no NULs to end them.
    pub text: *const c_char,
    /// How many.
    pub text_len: usize,
}

/// Bytes, and the flags that memcached keeps beside them. For Redis those are 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct anyring_item {
    /// The bytes.
    pub data: *const c_void,
    /// How many.
    pub len: usize,
    /// The flags.
    pub flags: u32,
}

/// A setting by its name.
#[repr(C)]
pub struct anyring_setting {
    /// The name.
    pub name: *const c_char,
    /// The value, as text.
    pub value: *const c_char,
}

/// Reads and writes values as one of PHP's extensions does.
pub struct anyring_codec(pub(crate) Codec);
/// A value that was read.
pub struct anyring_value(Tape<'static>);
/// Bytes and flags that the library made.
pub struct anyring_stored(Stored);

impl From<values::Error> for Failure {
    fn from(error: values::Error) -> Self {
        let is_limit = error.kind() == ErrorKind::Limit;
        Self(
            if is_limit { ANYRING_ERROR_LIMIT } else { ANYRING_ERROR_INVALID },
            error.to_string().into(),
        )
    }
}

pub(crate) unsafe fn settings<'a>(
    list: *const anyring_setting,
    count: usize,
) -> Outcome<Vec<(&'a str, &'a str)>> {
    unsafe {
        slice(list, count)?.iter().map(|each| Ok((text(each.name)?, text(each.value)?))).collect()
    }
}

/// A codec for the writer "php-memcache", "php-memcached", "phpredis" or "session". The options
/// are "serializer", "compression", "compress_threshold", "max_size" and "max_entries".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_codec_new(
    writer: *const c_char,
    options: *const anyring_setting,
    count: usize,
    out: *mut *mut anyring_codec,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            Ok(anyring_codec(Codec::new(text(writer)?, &settings(options, count)?)?))
        })
    }
}

/// Reads a stored item. The value keeps no pointer into it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_codec_decode(
    codec: Option<&anyring_codec>,
    item: anyring_item,
    out: *mut *mut anyring_value,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let tape = needed(codec)?.0.decode(bytes(item.data, item.len)?, item.flags)?;
            Ok(anyring_value(tape.into_owned()?))
        })
    }
}

/// Writes a value. The tape is checked. It needs no `len` but those of its strings, and no mark
/// but REFERENCE on a link. Any other link to an array is written as a copy, if it is no cycle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_codec_encode(
    codec: Option<&anyring_codec>,
    tape: anyring_tape,
    out: *mut *mut anyring_stored,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let tokens = slice(tape.tokens, tape.count)?;
            if tokens.iter().any(|token| Kind::from_number(token.kind).is_none()) {
                return Err(Failure(ANYRING_ERROR_INVALID, "a token is of no known kind".into()));
            }
            // Only its kind could keep a token from being one of the tape's own.
            let tokens = slice(tape.tokens.cast::<Token>(), tape.count)?.iter().copied();
            Ok(anyring_stored(
                needed(codec)?.0.encode(tokens, bytes(tape.text.cast(), tape.text_len)?)?,
            ))
        })
    }
}

/// Frees a codec.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_codec_free(codec: Option<Box<anyring_codec>>) {
    free(codec);
}

/// The value's tape, which lives as long as the value.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_value_tape(value: Option<&anyring_value>) -> anyring_tape {
    value_or(anyring_tape { tokens: null(), count: 0, text: null(), text_len: 0 }, || {
        let (tokens, text) = needed(value).map(|value| (value.0.tokens(), value.0.text()))?;
        let (count, text_len) = (tokens.len(), text.len());
        Ok(anyring_tape {
            tokens: tokens.as_ptr().cast(),
            count,
            text: text.as_ptr().cast(),
            text_len,
        })
    })
}

/// Frees a value.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_value_free(value: Option<Box<anyring_value>>) {
    free(value);
}

/// The bytes and flags, which live as long as `stored`.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_stored_item(stored: Option<&anyring_stored>) -> anyring_item {
    value_or(anyring_item { data: null(), len: 0, flags: 0 }, || {
        let Stored { data, flags } = &needed(stored)?.0;
        Ok(anyring_item { data: data.as_ptr().cast(), len: data.len(), flags: *flags })
    })
}

/// Frees bytes that the library made.
#[unsafe(no_mangle)]
pub extern "C" fn anyring_stored_free(stored: Option<Box<anyring_stored>>) {
    free(stored);
}

/// Expands a zlib stream, such as another client's own, to at most the default "max_size".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_inflate(
    data: *const c_void,
    len: usize,
    out: *mut *mut anyring_stored,
    error: *mut *mut anyring_error,
) -> anyring_status {
    unsafe {
        give(out, error, || {
            let data = values::inflate(bytes(data, len)?, values::DEFAULT_MAX_SIZE)?;
            Ok(anyring_stored(Stored { data, flags: 0 }))
        })
    }
}

/// A client that returns the stored bytes.
pub const ANYRING_READER_BYTES: u32 = 0;
/// A client that unpickles, as python-memcached does.
pub const ANYRING_READER_PICKLE: u32 = 1;
/// npm memcached.
pub const ANYRING_READER_NPM_MEMCACHED: u32 = 2;

/// Why an ANYRING_READER_* would misread this item, as static text, or NULL if it would not.
/// A bad argument is a reason too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_item_obstacle(item: anyring_item, reader: u32) -> *const c_char {
    value_or(c"the arguments are wrong".as_ptr(), || {
        let reader = match reader {
            ANYRING_READER_BYTES => Reader::Bytes,
            ANYRING_READER_PICKLE => Reader::Pickle,
            ANYRING_READER_NPM_MEMCACHED => Reader::NpmMemcached,
            _ => return Err(RANGE),
        };
        let obstacle = reader.obstacle(unsafe { bytes(item.data, item.len) }?, item.flags);
        Ok(obstacle.map_or(null(), |reason| reason.as_ptr()))
    })
}

/// The positions `first`, `first + step` and so on, that are below `end`.
#[repr(C)]
pub struct anyring_stride {
    /// Counted from 0.
    pub first: u32,
    /// UINT32_MAX for no end.
    pub end: u32,
    /// From 1 up.
    pub step: u32,
}

/// Which words of a Redis command phpredis takes for values, its name being word 0. With
/// `in_reply`, which items of its reply, counted in order through any nesting, a map's keys among
/// them. A word that has no text yet may be given as empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn anyring_redis_values(
    words: *const anyring_key,
    count: usize,
    in_reply: bool,
) -> anyring_stride {
    let Stride { first, step, end } = value_or(Stride::NONE, || {
        let words = unsafe { slice(words, count)?.iter().map(|word| bytes(word.data, word.len)) };
        let words = words.collect::<Outcome<Vec<_>>>()?;
        Ok(if in_reply { redis::in_reply(&words) } else { redis::in_command(&words) })
    });
    anyring_stride { first, end, step }
}
