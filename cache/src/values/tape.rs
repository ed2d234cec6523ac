//! A value as a flat list of tokens.

use std::borrow::Cow;

use super::error::Result;
use super::memory;

/// The deepest nesting, which is PHP's default `unserialize_max_depth`.
pub const MAX_DEPTH: usize = 4096;
/// The most bytes in a value before compression, which is the longest string that Redis takes.
pub const MAX_TEXT: usize = 512 << 20;

/// What a token is.
#[repr(u16)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Null.
    Null,
    /// `value` is 0 or 1.
    Bool,
    /// `value` is a signed integer.
    Int,
    /// `value` is the bits of a float.
    Float,
    /// `len` bytes of the text. See [`Token::offset`] and [`Token::number`].
    String,
    /// `len` keys follow, each with its value, and then an `End`.
    Array,
    /// The class's name follows, then `len` members' names, each with its value, and an `End`.
    /// `value` is the object's form: what its format needs to know to write it back.
    Object,
    /// The class's name and the case's follow.
    Enum,
    /// A `Serializable`: the class's name and its own bytes follow. `value` is its form.
    Custom,
    /// The same value as the earlier token whose index is `value`. That may still be open.
    Link,
    /// Closes an array or an object.
    End,
}

impl Kind {
    /// The kind with this discriminant.
    pub fn from_number(number: u16) -> Option<Self> {
        use Kind::*;
        let all = [Null, Bool, Int, Float, String, Array, Object, Enum, Custom, Link, End];
        all.get(usize::from(number)).copied()
    }

    /// Whether PHP shares such a value between the places that hold it, with no `&`.
    pub(crate) fn is_object(self) -> bool {
        matches!(self, Self::Object | Self::Enum | Self::Custom)
    }
}

/// The bits of [`Token::marks`].
pub mod mark {
    /// It is a key, or a part of the object, enum or `Serializable` before it, and so not a value.
    pub const LABEL: u16 = 1;
    /// The array's keys are 0, 1, 2, ... in that order.
    pub const LIST: u16 = 2;
    /// The array's keys are all strings of UTF-8.
    pub const TEXT_KEYS: u16 = 4;
    /// A later link names this token.
    pub const SHARED: u16 = 8;
    /// This place is a PHP reference, as made by `&`.
    pub const REFERENCE: u16 = 16;
    /// One of this array's or object's own places is a reference.
    pub const HOLDS_REFERENCE: u16 = 32;
    /// The string is ASCII.
    pub const ASCII: u16 = 64;
    /// The string is not UTF-8.
    pub const BINARY: u16 = 128;
}

/// One step through a value.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// What it is, which gives `len` and `value` their meaning.
    pub kind: Kind,
    /// Bits from [`mark`].
    pub marks: u16,
    /// A count of bytes or of entries.
    pub len: u32,
    /// The content.
    pub value: u64,
}

impl Token {
    pub(crate) const NULL: Self = Self::new(Kind::Null, 0);

    pub(crate) const fn new(kind: Kind, value: u64) -> Self {
        Self { kind, marks: 0, len: 0, value }
    }

    /// Whether it has this mark.
    pub fn is(self, mark: u16) -> bool {
        self.marks & mark != 0
    }

    /// An integer's value.
    pub fn int(self) -> i64 {
        self.value as i64
    }

    /// A float's value.
    pub fn float(self) -> f64 {
        f64::from_bits(self.value)
    }

    /// Where a string starts in the text.
    pub fn offset(self) -> usize {
        self.value as u32 as usize
    }

    /// Strings with the same number, if it is not 0, are equal and need be made only once.
    pub fn number(self) -> u32 {
        (self.value >> 32) as u32
    }

    /// The index that a link names.
    pub fn target(self) -> usize {
        self.value as usize
    }
}

impl From<bool> for Token {
    fn from(value: bool) -> Self {
        Self::new(Kind::Bool, value.into())
    }
}

impl From<i64> for Token {
    fn from(value: i64) -> Self {
        Self::new(Kind::Int, value as u64)
    }
}

impl From<f64> for Token {
    fn from(value: f64) -> Self {
        Self::new(Kind::Float, value.to_bits())
    }
}

/// One well-formed value. A link on it names an object, or else is a reference.
#[derive(Clone, Debug)]
pub struct Tape<'a> {
    pub(crate) tokens: Vec<Token>,
    pub(crate) text: Cow<'a, [u8]>,
    pub(crate) has_customs: bool,
}

impl Tape<'_> {
    /// The tokens, in order.
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    /// The bytes that strings point into.
    pub fn text(&self) -> &[u8] {
        &self.text
    }

    /// The bytes of one of this tape's strings.
    #[inline]
    pub fn bytes(&self, string: Token) -> &[u8] {
        &self.text[string.offset()..][..string.len as usize]
    }

    /// A tape that no longer borrows what it was read from.
    pub fn into_owned(self) -> Result<Tape<'static>> {
        let text = match self.text {
            Cow::Borrowed(text) => memory::joined(&[text])?,
            Cow::Owned(text) => text,
        };
        Ok(Tape { tokens: self.tokens, text: text.into(), has_customs: self.has_customs })
    }

    /// The bytes of the string at this index.
    #[inline]
    pub(crate) fn bytes_at(&self, index: usize) -> &[u8] {
        self.bytes(self.tokens[index])
    }
}
