//! Makes a tape, and applies the rules of PHP's arrays that every format shares.

use std::borrow::Cow;

use super::error::{Error, Result};
use super::memory;
use super::numbers::canonical_integer;
use super::sharing::{self, TapeUse};
use super::tape::{Kind, MAX_DEPTH, Tape, Token, mark};

const RECENT_LABELS: usize = 256;
const LEAST_SHARING: usize = 512;

/// An array or object whose end has not come.
struct Open {
    at: u32,
    is_array: bool,
    marks: u16,
    entries: u32,
    /// How many more entries the format announced.
    awaited: u32,
}

pub struct Builder<'a> {
    source: &'a [u8],
    /// Strings that are not in the source as they are. Their offsets run on from its end.
    extra: Vec<u8>,
    tokens: Vec<Token>,
    open: Vec<Open>,
    /// By a weak hash, the index of the last label. A collision only costs a string made twice.
    /// Empty if labels are not shared.
    recent: Vec<u32>,
    last_number: u32,
    /// Of all its arrays and objects together.
    entries: usize,
    max_entries: usize,
    has_links: bool,
    has_customs: bool,
    /// Whether all of the source is known to be.
    is_ascii: bool,
}

impl<'a> Builder<'a> {
    /// `source` has at most `MAX_TEXT` bytes, so that offsets and indices fit in 32 bits.
    #[inline]
    pub fn new(source: &'a [u8], expected_tokens: usize) -> Self {
        Self {
            source,
            extra: Vec::new(),
            tokens: memory::reserved(expected_tokens.min(1 << 20)).unwrap_or_default(),
            open: Vec::new(),
            recent: Vec::new(),
            last_number: 0,
            entries: 0,
            max_entries: usize::MAX,
            has_links: false,
            has_customs: false,
            is_ascii: false,
        }
    }

    /// For a serialized value. Equal keys and classes get one number, if there are enough of them
    /// to repay that.
    #[inline]
    pub fn for_reading(source: &'a [u8], max_entries: usize) -> Self {
        let recent =
            if source.len() >= LEAST_SHARING { vec![0; RECENT_LABELS] } else { Vec::new() };
        Self {
            recent,
            max_entries,
            is_ascii: source.is_ascii(),
            ..Self::new(source, 4 + source.len() / 6)
        }
    }

    /// The index that the next token gets.
    #[inline]
    pub fn position(&self) -> u32 {
        self.tokens.len() as u32
    }

    #[inline]
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Whether the innermost open value is an array, and how many entries it has so far.
    #[inline]
    pub fn innermost(&self) -> Option<(bool, u32)> {
        self.open.last().map(|open| (open.is_array, open.entries))
    }

    #[inline(always)]
    pub fn bytes(&self, string: Token) -> &[u8] {
        let (offset, len) = (string.offset(), string.len as usize);
        match offset.checked_sub(self.source.len()) {
            None => &self.source[offset..][..len],
            Some(offset) => &self.extra[offset..][..len],
        }
    }

    /// A token for a part of the source.
    #[inline(always)]
    pub fn string(&self, part: &[u8]) -> Token {
        string_at(part.as_ptr().addr() - self.source.as_ptr().addr(), part, self.is_ascii)
    }

    /// A token for bytes that the source does not hold.
    pub fn new_string(&mut self, bytes: &[u8]) -> Result<Token> {
        self.extra.try_reserve(bytes.len())?;
        let token = string_at(self.source.len() + self.extra.len(), bytes, false);
        self.extra.extend_from_slice(bytes);
        Ok(token)
    }

    /// The string with a number of its own, which its copies then share.
    pub fn numbered(&mut self, string: Token) -> Token {
        self.last_number += 1;
        Token { value: string.value | u64::from(self.last_number) << 32, ..string }
    }

    #[inline(always)]
    pub fn push(&mut self, token: Token) -> Result<()> {
        memory::push(&mut self.tokens, token)
    }

    /// The tokens so far. An array or object that is still open has no count or marks yet.
    pub fn tokens(&mut self) -> &mut [Token] {
        &mut self.tokens
    }

    #[inline(always)]
    pub fn open_array(&mut self, awaited: u32) -> Result<()> {
        self.open(Token::new(Kind::Array, 0), awaited)
    }

    pub fn open_object(&mut self, class: Token, form: u64, awaited: u32) -> Result<()> {
        self.open(Token::new(Kind::Object, form), awaited)?;
        self.label(class).map(drop)
    }

    /// An enum and its case, or a `Serializable` and its bytes.
    pub fn record(&mut self, head: Token, class: Token, content: Token) -> Result<()> {
        self.has_customs |= head.kind == Kind::Custom;
        self.push(head)?;
        self.label(class)?;
        self.push(Token { marks: content.marks | mark::LABEL, ..content })
    }

    /// Starts an entry with an integer or a string, and gives the key as PHP would hold it: in an
    /// array "7" is 7, and in an object 7 is "7".
    #[inline(always)]
    pub fn key(&mut self, mut key: Token) -> Result<Token> {
        self.count_entry()?;
        let is_array = self.open.last().is_some_and(|open| open.is_array);
        if is_array && key.kind == Kind::String {
            key = canonical_integer(self.bytes(key)).map_or(key, Token::from);
        } else if !is_array && key.kind == Kind::Int {
            key = self.new_string(itoa::Buffer::new().format(key.int()).as_bytes())?;
        }
        let open = self.open.last_mut().expect("a key is inside an array or an object");
        if key.kind == Kind::Int {
            open.marks &= if key.value == u64::from(open.entries) { mark::LIST } else { 0 };
            open.entries += 1;
            self.push(Token { marks: mark::LABEL, ..key })?;
        } else {
            open.marks &= if key.is(mark::BINARY) { 0 } else { mark::TEXT_KEYS };
            open.entries += 1;
            key = self.label(key)?;
        }
        Ok(key)
    }

    /// Starts an entry with a key that `key` gave: text, and no integer's digits.
    #[inline(always)]
    pub fn repeat_key(&mut self, key: &Token) -> Result<()> {
        self.count_entry()?;
        let open = self.open.last_mut().expect("a key is inside an array or an object");
        open.marks &= mark::TEXT_KEYS;
        open.entries += 1;
        // With room made first, the token is copied whole, which is quicker.
        memory::make_room(&mut self.tokens)?;
        self.push(*key)
    }

    #[inline(always)]
    fn count_entry(&mut self) -> Result<()> {
        self.entries += 1;
        if self.entries > self.max_entries { Err(too_many(self.max_entries)) } else { Ok(()) }
    }

    /// Starts an entry whose key is its position.
    #[inline]
    pub fn next_index(&mut self) -> Result<()> {
        let index = self.open.last().map_or(0, |open| open.entries);
        self.key(i64::from(index).into()).map(drop)
    }

    /// Counts off one of the entries that were announced, if any is left.
    #[inline]
    pub fn awaits_entry(&mut self) -> bool {
        let Some(open) = self.open.last_mut().filter(|open| open.awaited > 0) else { return false };
        open.awaited -= 1;
        true
    }

    #[inline]
    pub fn close(&mut self) -> Result<()> {
        let open = self.open.pop().expect("only what is open is closed");
        // PHP does not count an empty array as a level.
        if open.entries > 0 && self.open.len() >= MAX_DEPTH {
            return Err(too_deep());
        }
        let head = &mut self.tokens[open.at as usize];
        (head.len, head.marks) = (open.entries, open.marks);
        self.push(Token::new(Kind::End, 0))
    }

    /// The value at `target` again.
    pub fn link(&mut self, target: u32, is_reference: bool) -> Result<()> {
        let value = self.tokens.get(target as usize);
        let value = value.filter(|value| value.kind != Kind::End && !value.is(mark::LABEL));
        let value = value.ok_or_else(|| Error::invalid("a link names no earlier value"))?;
        let target = if value.kind == Kind::Link { value.value } else { target.into() };
        self.has_links = true;
        let marks = if is_reference { mark::REFERENCE } else { 0 };
        self.push(Token { marks, ..Token::new(Kind::Link, target) })
    }

    #[inline]
    pub fn finish(mut self, purpose: TapeUse) -> Result<Tape<'a>> {
        if self.has_links {
            self.tokens = sharing::settle(self.tokens, purpose)?;
            // Its copies count too.
            let heads =
                self.tokens.iter().filter(|token| matches!(token.kind, Kind::Array | Kind::Object));
            if heads.map(|head| head.len as usize).sum::<usize>() > self.max_entries {
                return Err(too_many(self.max_entries));
            }
        }
        let text = match self.extra.is_empty() {
            true => Cow::Borrowed(self.source),
            false => Cow::Owned(memory::joined(&[self.source, &self.extra])?),
        };
        Ok(Tape { tokens: self.tokens, text, has_customs: self.has_customs })
    }

    #[inline(always)]
    fn open(&mut self, head: Token, awaited: u32) -> Result<()> {
        if self.open.len() > MAX_DEPTH {
            return Err(too_deep());
        }
        let is_array = head.kind == Kind::Array;
        let marks = if is_array { mark::LIST | mark::TEXT_KEYS } else { 0 };
        let at = self.position();
        memory::push(&mut self.open, Open { at, is_array, marks, entries: 0, awaited })?;
        self.push(head)
    }

    /// Rows repeat their keys and classes, so equal ones are given one number.
    #[inline(always)]
    fn label(&mut self, mut label: Token) -> Result<Token> {
        label.marks |= mark::LABEL;
        if label.number() == 0 && !self.recent.is_empty() {
            let bytes = self.bytes(label);
            let slot = weak_hash(bytes) % RECENT_LABELS;
            // The first token is never a label, so 0 stands for none.
            let at = self.recent[slot] as usize;
            if at != 0 && self.bytes(self.tokens[at]) == bytes {
                if self.tokens[at].number() == 0 {
                    self.tokens[at] = self.numbered(self.tokens[at]);
                }
                label = self.tokens[at];
            } else {
                self.recent[slot] = self.position();
            }
        }
        self.push(label).map(|()| label)
    }
}

#[cold]
fn too_many(limit: usize) -> Error {
    Error::limit(format_args!("it has more entries than max_entries, {limit}"))
}

pub fn too_deep() -> Error {
    Error::limit(format_args!("it is nested deeper than PHP's limit of {MAX_DEPTH} levels"))
}

#[inline(always)]
fn string_at(offset: usize, bytes: &[u8], is_ascii: bool) -> Token {
    let marks = if is_ascii || bytes.is_ascii() {
        mark::ASCII
    } else {
        simdutf8::basic::from_utf8(bytes).map_or(mark::BINARY, |_| 0)
    };
    Token { kind: Kind::String, marks, len: bytes.len() as u32, value: offset as u64 }
}

#[inline]
fn weak_hash(bytes: &[u8]) -> usize {
    let (Some(&first), Some(&last)) = (bytes.first(), bytes.last()) else { return 0 };
    let word = u32::from_le_bytes([first, bytes[bytes.len() / 2], last, bytes.len() as u8]);
    (word.wrapping_mul(0x9E37_79B1) >> 24) as usize
}
