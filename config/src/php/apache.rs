//! mod_php's directives in an Apache configuration or `.htaccess`.

use anyring_core::Result;

use super::scopes::{Flaw, Scopes, Setting, places_sessions, reaches_sessions};
use crate::error::{Place, at, ensure, invalid};
use crate::includes::Follower;

const DIRECTIVES: [&str; 4] = ["php_value", "php_flag", "php_admin_value", "php_admin_flag"];
const MAX_DEPTH: usize = 100;

pub fn recognizes(text: &str) -> bool {
    crate::text::lines(text).any(|(_, line)| {
        let mut words = line.split_whitespace().map(str::to_ascii_lowercase);
        let first = words.next().unwrap_or_default();
        (DIRECTIVES.contains(&&*first) || matches!(&*first, "<virtualhost" | "serverroot"))
            && words.next().is_some_and(|second| !second.starts_with('['))
    })
}

pub fn read(text: &str, follower: &mut Follower, scopes: &mut Scopes) -> Result<()> {
    Reader { scopes, open: Vec::new() }.file(text, follower)
}

struct Reader<'a> {
    scopes: &'a mut Scopes,
    /// The sections not yet closed, outermost first.
    open: Vec<Section>,
}

#[derive(Clone, Default)]
struct Section {
    scope: usize,
    /// Whether it applies only where PHP's module is not loaded.
    is_off: bool,
    /// The start of a condition that only the server can decide, if it is in one.
    condition: Option<Place>,
}

impl Reader<'_> {
    fn file(&mut self, text: &str, follower: &mut Follower) -> Result<()> {
        let mut lines = (1..).zip(text.lines().map(str::trim));
        while let Some((number, first)) = lines.next() {
            let mut line = first.to_owned();
            while line.ends_with('\\') {
                line.pop();
                line += lines.next().map_or("", |(_, next)| next);
            }
            if !line.starts_with('#') {
                self.line(follower.place(number), &line, follower)?;
            }
        }
        Ok(())
    }

    fn line(&mut self, place: Place, line: &str, follower: &mut Follower) -> Result<()> {
        let words = words(if line.starts_with('<') { line.trim_end_matches('>') } else { line });
        let Some((keyword, arguments)) = words.split_first() else { return Ok(()) };
        let (keyword, mut here) =
            (keyword.to_ascii_lowercase(), self.open.last().cloned().unwrap_or_default());
        match (&*keyword, arguments) {
            _ if keyword.starts_with("</") => _ = self.open.pop(),
            _ if keyword.starts_with('<') => {
                let argument = arguments.join(" ");
                match &*keyword {
                    // A file has one of these for each release of PHP, and one is loaded.
                    "<ifmodule" => {
                        here.is_off |= argument.starts_with('!') && argument.contains("php")
                    }
                    _ if keyword.starts_with("<if") || keyword.starts_with("<else") => {
                        here.condition = Some(place.clone())
                    }
                    _ => here.scope = self.scopes.open(&argument, here.scope),
                }
                self.open.push(here);
                at(place, || {
                    ensure!(
                        self.open.len() <= MAX_DEPTH,
                        "the sections are more than {MAX_DEPTH} deep"
                    );
                    Ok(())
                })?;
            }
            _ if here.is_off => {}
            ("servername", [name, ..]) if here.scope > 0 => {
                self.scopes.0[here.scope].name.clone_from(name)
            }
            ("include" | "includeoptional", [pattern]) => {
                follower.follow(&place, pattern, |follower, text| self.file(text, follower))?;
            }
            (_, [name, values @ ..]) if DIRECTIVES.contains(&&*keyword) => {
                let name = name.to_ascii_lowercase();
                if places_sessions(&name) {
                    if let Some(condition) = here.condition {
                        return Err(condition.blame(invalid!(
                            "{name} is under this condition, which only Apache can decide"
                        )));
                    }
                    if values.len() != 1 {
                        return Err(
                            place.blame(invalid!("{name} takes one value: put it in quotes"))
                        );
                    }
                } else if !reaches_sessions(&name) {
                    return Ok(());
                }
                let value = values.concat();
                let text = match keyword.ends_with("flag") {
                    true => u8::from(value.eq_ignore_ascii_case("on") || value == "1").to_string(),
                    false if value.eq_ignore_ascii_case("none") => String::new(),
                    false => value.clone(),
                };
                let is_undecided = here.condition.is_some() || values.len() != 1;
                let flaw = value.contains("${").then_some(Flaw::Variable);
                let flaw = flaw.or(is_undecided.then_some(Flaw::Undecided));
                let is_admin = keyword.contains("admin");
                self.scopes.set(here.scope, Setting { place, name, text, flaw, is_admin });
            }
            _ => {}
        }
        Ok(())
    }
}

/// A word that starts with a quote runs to the next without a backslash before it.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut characters) = (Vec::new(), line.chars().peekable());
    while let Some(first) = characters.find(|character| !character.is_whitespace()) {
        let quote = Some(first).filter(|first| matches!(first, '"' | '\''));
        let mut word = String::from_iter(quote.is_none().then_some(first));
        while let Some(character) = characters.next() {
            if quote.map_or(character.is_whitespace(), |quote| character == quote) {
                break;
            }
            let escaped = characters
                .next_if(|&next| character == '\\' && (next == '\\' || Some(next) == quote));
            word.push(escaped.unwrap_or(character));
        }
        words.push(word);
    }
    words
}
