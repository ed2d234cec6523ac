//! Values that stand in several places.
//!
//! To PHP, one array in two places is two arrays: changing one leaves the other. To Python and
//! JavaScript it would be one. So a link to an array becomes a copy, unless it is a reference or
//! closes a cycle. Copies of copies grow exponentially, so their size is worked out first.

use std::ops::Range;

use super::builder::too_deep;
use super::error::{Error, Result};
use super::memory;
use super::tape::{Kind, MAX_DEPTH, Token, mark};

/// The most tokens that copies may add to a value that is read. Past it, they become references.
const MAX_READ_COPIES: u64 = 1 << 21;
/// The most that they may add to one that is written. Past it, the value is refused.
const MAX_WRITTEN_COPIES: u64 = 1 << 24;

/// What a tape is for.
#[derive(Clone, Copy, PartialEq)]
pub enum TapeUse {
    Read,
    Write,
    /// To be written in a format that has no links, where objects are copied too.
    WriteTree,
}

pub fn settle(mut tokens: Vec<Token>, purpose: TapeUse) -> Result<Vec<Token>> {
    let ends = ends(&tokens)?;
    for at in 0..tokens.len() {
        let link = tokens[at];
        if link.kind == Kind::Link {
            let is_cycle = at < ends[link.target()] as usize;
            if is_cycle && purpose == TapeUse::WriteTree {
                return Err(Error::invalid("it contains itself, which JSON cannot hold"));
            }
            if link.is(mark::REFERENCE) || (is_cycle && tokens[link.target()].kind == Kind::Array) {
                tokens[link.target()].marks |= mark::REFERENCE;
            }
        }
    }

    let has_identity = |token: Token| {
        purpose != TapeUse::WriteTree && (token.kind.is_object() || token.is(mark::REFERENCE))
    };
    let limit = if purpose == TapeUse::Read { MAX_READ_COPIES } else { MAX_WRITTEN_COPIES };
    let fits = copies_fit(&tokens, &ends, limit, |target| !has_identity(target))?;
    if !fits && purpose != TapeUse::Read {
        return Err(Error::limit("it repeats its arrays too often to be written out"));
    }
    let is_copied = |target: Token| !has_identity(target) && (fits || target.len == 0);
    let mut tokens = copy(&tokens, &ends, is_copied, has_identity)?;
    mark_links(&mut tokens);
    Ok(tokens)
}

/// For each value, the index after its last token.
fn ends(tokens: &[Token]) -> Result<Vec<u32>> {
    let (mut ends, mut open) = (memory::reserved(tokens.len())?, Vec::new());
    for (at, token) in (0..).zip(tokens) {
        ends.push(at + if matches!(token.kind, Kind::Enum | Kind::Custom) { 3 } else { 1 });
        match token.kind {
            Kind::Array | Kind::Object => open.push(at as usize),
            Kind::End => ends[open.pop().expect("the tape is well formed")] = at + 1,
            _ => {}
        }
    }
    Ok(ends)
}

fn copies_fit(
    tokens: &[Token],
    ends: &[u32],
    limit: u64,
    is_copied: impl Fn(Token) -> bool,
) -> Result<bool> {
    // The size of all that comes before each token, with its copies made.
    let mut before = memory::reserved(tokens.len() + 1)?;
    before.push(0);
    let mut added = 0;
    for (at, token) in tokens.iter().enumerate() {
        let size = match token.kind {
            Kind::Link if is_copied(tokens[token.target()]) => {
                let size = before[ends[token.target()] as usize] - before[token.target()];
                added += size;
                size
            }
            Kind::String if token.number() == 0 => 1 + u64::from(token.len) / 16,
            _ => 1,
        };
        if added > limit + tokens.len() as u64 {
            return Ok(false);
        }
        before.push(before[at] + size);
    }
    Ok(true)
}

fn copy(
    tokens: &[Token],
    ends: &[u32],
    is_copied: impl Fn(Token) -> bool,
    has_identity: impl Fn(Token) -> bool,
) -> Result<Vec<Token>> {
    let (mut out, mut moved_to, mut depth) = (Vec::new(), memory::filled(0, tokens.len())?, 0);
    // The whole tape, and above it each copy that is under way.
    let mut ranges: Vec<Range<usize>> = Vec::from([Range { start: 0, end: tokens.len() }]);
    loop {
        let in_copy = ranges.len() > 1;
        let Some(range) = ranges.last_mut() else { return Ok(out) };
        let Some(at) = range.next() else {
            ranges.pop();
            continue;
        };
        let mut token = tokens[at];
        if token.kind == Kind::Link {
            if is_copied(tokens[token.target()]) {
                ranges.push(token.target()..ends[token.target()] as usize);
                continue;
            }
            token.value = moved_to[token.target()];
        } else if !in_copy {
            moved_to[at] = out.len() as u64;
        } else if has_identity(token) {
            range.start = ends[at] as usize;
            let marks = token.marks & mark::REFERENCE;
            token = Token { marks, ..Token::new(Kind::Link, moved_to[at]) };
        }
        match token.kind {
            Kind::Array | Kind::Object if depth >= MAX_DEPTH && token.len > 0 => {
                return Err(too_deep());
            }
            Kind::Array | Kind::Object => depth += 1,
            Kind::End => depth -= 1,
            _ => {}
        }
        memory::push(&mut out, token)?;
    }
}

fn mark_links(tokens: &mut [Token]) {
    for at in 0..tokens.len() {
        let link = tokens[at];
        if link.kind == Kind::Link {
            let is_reference = link.is(mark::REFERENCE) || !tokens[link.target()].kind.is_object();
            let reference = if is_reference { mark::REFERENCE } else { 0 };
            tokens[at].marks |= reference;
            tokens[link.target()].marks |= reference | mark::SHARED;
        }
    }
    let mut open: Vec<usize> = Vec::new();
    for at in 0..tokens.len() {
        if let Some(&holder) = open.last().filter(|_| tokens[at].is(mark::REFERENCE)) {
            tokens[holder].marks |= mark::HOLDS_REFERENCE;
        }
        match tokens[at].kind {
            Kind::Array | Kind::Object => open.push(at),
            Kind::End => drop(open.pop()),
            _ => {}
        }
    }
}
