//! Checks the tokens that a caller made, and refuses what PHP would not get back.

use std::hash::{BuildHasher, Hasher};

use super::builder::Builder;
use super::error::{Error, Result, quoted};
use super::memory;
use super::sharing::TapeUse;
use super::tape::{Kind, MAX_TEXT, Tape, Token, mark};

/// Of the caller's counts and marks only a link's `REFERENCE` is used. The rest is worked out.
pub fn import(
    tokens: impl ExactSizeIterator<Item = Token>,
    text: &[u8],
    purpose: TapeUse,
) -> Result<Tape<'_>> {
    if text.len().max(tokens.len()) > MAX_TEXT {
        return Err(too_large());
    }
    let (mut tape, mut keys) = (Builder::new(text, tokens.len()), OpenKeys::new());
    let mut input = Input { tokens, text };
    loop {
        let token = input.next()?;
        match token.kind {
            Kind::Null | Kind::Int | Kind::Float => {
                tape.push(Token::new(token.kind, token.value))?
            }
            Kind::Bool => tape.push((token.value != 0).into())?,
            Kind::String => tape.push(input.string(token)?)?,
            Kind::Array => tape.open_array(0)?,
            Kind::Object => tape.open_object(input.identifier()?, token.value, 0)?,
            Kind::Enum | Kind::Custom => {
                let class = input.identifier()?;
                let content = match token.kind {
                    Kind::Enum => input.identifier()?,
                    _ => input.next().and_then(|data| input.string(data))?,
                };
                tape.record(Token::new(token.kind, token.value), class, content)?;
            }
            Kind::Link => {
                tape.link(token.value.try_into().unwrap_or(u32::MAX), token.is(mark::REFERENCE))?;
            }
            Kind::End => return Err(malformed("a value is missing")),
        }
        // Up to the next value.
        loop {
            let Some((_, entries)) = tape.innermost() else {
                return match input.tokens.next() {
                    None => tape.finish(purpose),
                    Some(_) => Err(malformed("tokens follow the value")),
                };
            };
            let token = input.next()?;
            let key = match token.kind {
                Kind::End => {
                    keys.require_distinct(entries as usize, &tape)?;
                    tape.close()?;
                    continue;
                }
                Kind::Int => token.int().into(),
                Kind::String => input.string(token)?,
                _ => return Err(Error::invalid("an array's key must be an integer or a string")),
            };
            let key = tape.key(key)?;
            keys.add(key, &tape)?;
            break;
        }
    }
}

pub fn too_large() -> Error {
    Error::limit(format_args!("it is larger than the limit of {} MiB", MAX_TEXT >> 20))
}

fn malformed(how: &str) -> Error {
    Error::invalid(format_args!("the tape is malformed: {how}"))
}

struct Input<'a, I> {
    tokens: I,
    text: &'a [u8],
}

impl<I: Iterator<Item = Token>> Input<'_, I> {
    #[inline(always)]
    fn next(&mut self) -> Result<Token> {
        self.tokens.next().ok_or_else(|| malformed("it ends too soon"))
    }

    #[inline(always)]
    fn string(&self, token: Token) -> Result<Token> {
        let end = token.offset() as u64 + u64::from(token.len);
        if token.kind != Kind::String || end > self.text.len() as u64 {
            return Err(malformed("a string is missing, or lies outside the text"));
        }
        Ok(Token { marks: 0, value: token.offset() as u64, ..token })
    }

    /// The name of a class or a case.
    fn identifier(&mut self) -> Result<Token> {
        let token = self.next().and_then(|token| self.string(token))?;
        let name = &self.text[token.offset()..][..token.len as usize];
        let is_allowed =
            |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'\\' | 128..);
        if name.is_empty() || !name.iter().all(is_allowed) {
            return Err(Error::invalid(format_args!("{} is not a name in PHP", quoted(name))));
        }
        Ok(token)
    }
}

/// The keys of every open array, each after its hash. An integer is its own hash.
struct OpenKeys {
    keys: Vec<(u64, Token)>,
    hasher: foldhash::fast::RandomState,
}

impl OpenKeys {
    fn new() -> Self {
        Self { keys: Vec::with_capacity(32), hasher: Default::default() }
    }

    #[inline(always)]
    fn add(&mut self, key: Token, tape: &Builder) -> Result<()> {
        let is_int = key.kind == Kind::Int;
        let mut hasher = self.hasher.build_hasher();
        if !is_int {
            hasher.write(tape.bytes(key));
        }
        memory::push(&mut self.keys, (if is_int { key.value } else { hasher.finish() }, key))
    }

    /// Takes the last `count` keys off. PHP would keep only one entry of two with the same key.
    #[inline]
    fn require_distinct(&mut self, count: usize, tape: &Builder) -> Result<()> {
        let start = self.keys.len() - count;
        let keys = &mut self.keys[start..];
        // A key is compared with the earlier ones only if one of them has set its bit.
        let mut bits = 0_u64;
        let earlier_has_hash = |at: usize| {
            let bit = 1 << (keys[at].0 % 64);
            let is_set = bits & bit != 0;
            bits |= bit;
            is_set && keys[..at].iter().any(|key| key.0 == keys[at].0)
        };
        if count > 16 || (0..count).any(earlier_has_hash) {
            let text = |key: Token| (key.kind == Kind::String).then(|| tape.bytes(key));
            keys.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| text(a.1).cmp(&text(b.1))));
            let mut pairs = keys.windows(2);
            if let Some(pair) = pairs.find(|k| k[0].0 == k[1].0 && text(k[0].1) == text(k[1].1)) {
                let key = text(pair[0].1).map_or_else(|| pair[0].1.int().to_string(), quoted);
                return Err(Error::invalid(format_args!(
                    "two of its keys are one key to PHP, {key}, and an entry would be lost"
                )));
            }
        }
        self.keys.truncate(start);
        Ok(())
    }
}
