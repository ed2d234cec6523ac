//! nginx's words, directives and blocks.

use anyring_core::Result;

use crate::error::{bail, ensure};

/// What comes next in a file.
pub enum Item {
    /// Words that end in `;`.
    Directive(Vec<String>),
    /// Words that end in `{`.
    Open(Vec<String>),
    Close,
}

pub struct Scanner<'a> {
    rest: &'a str,
    /// That of `rest`.
    line: usize,
    /// The line on which the last item started.
    pub item_line: usize,
    depth: usize,
}

fn is_space(character: char) -> bool {
    matches!(character, ' ' | '\t' | '\n')
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1, item_line: 1, depth: 0 }
    }

    pub fn next(&mut self) -> Result<Option<Item>> {
        let mut words: Vec<String> = Vec::new();
        loop {
            self.skip_blanks();
            if words.is_empty() {
                self.item_line = self.line;
            }
            let Some(next) = self.rest.chars().next() else {
                ensure!(words.is_empty(), "the last directive has no semicolon");
                ensure!(self.depth == 0, r#"unexpected end of file, expecting "}}""#);
                return Ok(None);
            };
            if !matches!(next, ';' | '{' | '}') {
                words.push(self.word()?);
                continue;
            }
            self.take(1);
            return Ok(Some(match (next, words.first()) {
                (';', Some(_)) => Item::Directive(words),
                ('{', Some(name)) if name.ends_with("_by_lua_block") => {
                    self.skip_lua()?;
                    Item::Directive(words)
                }
                ('{', Some(_)) => {
                    self.depth += 1;
                    Item::Open(words)
                }
                ('}', None) if self.depth > 0 => {
                    self.depth -= 1;
                    Item::Close
                }
                ('}', Some(_)) => bail!(r#"this directive has no semicolon before "}}""#),
                _ => bail!(r#"unexpected "{next}""#),
            }));
        }
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(bytes);
        self.line += taken.matches('\n').count();
        taken
    }

    fn take_through(&mut self, end: &str) {
        self.take(self.rest.find(end).map_or(self.rest.len(), |at| at + end.len()));
    }

    /// A `#` starts a comment only where a word could start.
    fn skip_blanks(&mut self) {
        loop {
            self.take(self.rest.len() - self.rest.trim_start_matches(is_space).len());
            if !self.rest.starts_with('#') {
                return;
            }
            self.take_through("\n");
        }
    }

    /// The length up to the first character that `ends`, given the one before it, and has no
    /// backslash before it.
    fn length_until(&self, ends: impl Fn(char, char) -> bool) -> Option<usize> {
        let (mut characters, mut before) = (self.rest.char_indices(), ' ');
        while let Some((at, character)) = characters.next() {
            if character == '\\' {
                characters.next();
            } else if ends(before, character) {
                return Some(at);
            }
            before = character;
        }
        None
    }

    fn quoted(&mut self, quote: char) -> Result<&'a str> {
        self.take(1);
        let Some(length) = self.length_until(|_, next| next == quote) else {
            bail!("a quote is not closed");
        };
        let inside = self.take(length);
        self.take(1);
        Ok(inside)
    }

    fn word(&mut self) -> Result<String> {
        let Some(quote) = self.rest.chars().next().filter(|first| matches!(first, '"' | '\''))
        else {
            // A brace after a dollar sign opens a variable's name.
            let ends =
                |before, next| is_space(next) || next == ';' || (next == '{' && before != '$');
            return Ok(unescaped(self.take(self.length_until(ends).unwrap_or(self.rest.len()))));
        };
        let inside = self.quoted(quote)?;
        let is_apart = |next| is_space(next) || matches!(next, ';' | '{' | ')');
        ensure!(
            self.rest.chars().next().is_none_or(is_apart),
            "a closing quote has no space after it"
        );
        Ok(unescaped(inside))
    }

    /// OpenResty's blocks hold Lua, whose braces count only outside its strings and comments.
    fn skip_lua(&mut self) -> Result<()> {
        let mut depth = 1_usize;
        while depth > 0 {
            let Some(next) = self.rest.chars().next() else {
                bail!(r#"unexpected end of file in Lua code, expecting "}}""#);
            };
            let comment = self.rest.strip_prefix("--");
            if let Some(end) = long_bracket_end(comment.unwrap_or(self.rest)) {
                self.take_through(&end);
            } else if comment.is_some() {
                self.take_through("\n");
            } else if matches!(next, '"' | '\'') {
                self.quoted(next)?;
            } else {
                self.take(next.len_utf8());
                depth = depth + usize::from(next == '{') - usize::from(next == '}');
            }
        }
        Ok(())
    }
}

/// `]==]` for a text that starts with `[==[`.
fn long_bracket_end(text: &str) -> Option<String> {
    let inside = text.strip_prefix('[')?;
    let rest = inside.trim_start_matches('=');
    rest.starts_with('[').then(|| format!("]{}]", &inside[..inside.len() - rest.len()]))
}

fn unescaped(word: &str) -> String {
    let (mut characters, mut plain) = (word.chars(), String::new());
    while let Some(character) = characters.next() {
        let escaped = match characters.clone().next().filter(|_| character == '\\') {
            Some(same @ ('"' | '\'' | '\\')) => Some(same),
            Some('t') => Some('\t'),
            Some('r') => Some('\r'),
            Some('n') => Some('\n'),
            _ => None,
        };
        plain.push(escaped.inspect(|_| _ = characters.next()).unwrap_or(character));
    }
    plain
}
