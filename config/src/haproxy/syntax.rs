//! HAProxy's lines, words and conditional blocks.

use anyring_core::Result;

use crate::error::{at, bail, ensure};

/// Stands in a word for an environment variable, whose value only HAProxy's process has.
pub const VARIABLE: char = '\0';

pub struct Line {
    pub number: usize,
    /// At least one.
    pub words: Vec<String>,
    /// Whether it is under an `.if` whose outcome the text does not tell.
    pub is_conditional: bool,
}

/// An `.if` that is not yet closed. `None` is an outcome that the text does not tell.
struct Condition {
    line: usize,
    in_force: Option<bool>,
    /// Whether this branch or an earlier one is in force.
    is_taken: Option<bool>,
}

const MAX_DEPTH: usize = 100;

/// Hands `read` each line that has words and may be in force.
pub fn each_line(text: &str, mut read: impl FnMut(Line) -> Result<()>) -> Result<()> {
    let mut open: Vec<Condition> = Vec::new();
    for (number, line) in crate::text::lines(text) {
        at(number, || {
            let words = words(line)?;
            let Some((keyword, arguments)) = words.split_first() else { return Ok(()) };
            match (&**keyword, open.last_mut()) {
                (".if", _) => {
                    ensure!(
                        open.len() < MAX_DEPTH,
                        "the `.if` blocks are more than {MAX_DEPTH} deep"
                    );
                    let in_force = outcome(arguments);
                    open.push(Condition { line: number, in_force, is_taken: in_force });
                }
                (".elif", Some(condition)) => condition.branch(outcome(arguments)),
                (".else", Some(condition)) => condition.branch(Some(true)),
                (".endif", Some(_)) => _ = open.pop(),
                (".elif" | ".else" | ".endif", None) => bail!("`{keyword}` has no `.if`"),
                _ => {
                    let is_under = |outcome| open.iter().any(|each| each.in_force == outcome);
                    if !is_under(Some(false)) {
                        read(Line { number, words, is_conditional: is_under(None) })?;
                    }
                }
            }
            Ok(())
        })?;
    }
    open.pop().map_or(Ok(()), |condition| at(condition.line, || bail!("`.if` has no `.endif`")))
}

impl Condition {
    fn branch(&mut self, holds: Option<bool>) {
        (self.in_force, self.is_taken) = match (self.is_taken, holds) {
            (Some(true), _) | (_, Some(false)) => (Some(false), self.is_taken),
            (Some(false), _) => (holds, holds),
            (None, _) => (None, holds),
        };
    }
}

/// Only a number's is known: the predicates ask about the build and the environment.
fn outcome(expression: &[String]) -> Option<bool> {
    match expression {
        [] => Some(false),
        [word] => word.parse::<i64>().ok().map(|number| number != 0),
        _ => None,
    }
}

fn words(line: &str) -> Result<Vec<String>> {
    let (mut words, mut word, mut quote) = (Vec::new(), None::<String>, None);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        let meant = match (character, quote) {
            ('#', None) => break,
            (' ' | '\t', None) => {
                words.extend(word.take());
                continue;
            }
            ('"' | '\'', None) => {
                quote = Some(character);
                None
            }
            _ if quote == Some(character) => {
                quote = None;
                None
            }
            ('\\', None | Some('"')) => {
                match characters.next_if(|next| " #\\'\"$x".contains(*next)) {
                    Some('x') => {
                        let digits: String = characters.by_ref().take(2).collect();
                        let Ok(byte) = u8::from_str_radix(&digits, 16) else {
                            bail!("\\x must have two hex digits after it");
                        };
                        Some(byte.into())
                    }
                    escaped => escaped.or(Some('\\')),
                }
            }
            ('$', Some('"')) => Some(VARIABLE),
            _ => Some(character),
        };
        word.get_or_insert_default().extend(meant);
    }
    ensure!(quote.is_none(), "a quote is not closed");
    words.extend(word);
    Ok(words)
}
