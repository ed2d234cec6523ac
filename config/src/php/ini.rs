//! PHP's ini syntax, which php-fpm's pools share.

use std::collections::{HashMap, HashSet};

use anyring_core::Result;

use super::scopes::{Flaw, Scopes, Setting, places_sessions, reaches_sessions};
use super::{HANDLER, PATH};
use crate::error::{at, bail};
use crate::includes::Follower;

/// What a line sets.
struct Name {
    /// In lower case.
    setting: String,
    /// Whether it is one of a pool's `php_value[...]` and their like.
    is_pool_value: bool,
    is_admin: bool,
}

impl Name {
    fn of(written: &str) -> Self {
        let written = written.trim().to_ascii_lowercase();
        let (kind, inside) =
            written.trim_end_matches(']').split_once('[').unwrap_or(("", &written));
        let inside = inside.trim().trim_matches(['"', '\'']);
        // `php -d`, and the variables from which containers fill in the settings.
        let spelled_as = |name: &&str| {
            inside.rsplit(' ').next() == Some(name) || inside.ends_with(&name.replace('.', "_"))
        };
        let usual =
            [HANDLER, PATH].into_iter().find(spelled_as).filter(|_| !places_sessions(inside));
        Self {
            setting: usual.unwrap_or(inside).into(),
            is_pool_value: kind.starts_with("php_"),
            is_admin: kind.starts_with("php_admin_"),
        }
    }
}

/// `#` is not a comment to PHP, but what it starts is no setting either.
fn is_comment(line: &str) -> bool {
    line.starts_with([';', '#']) || line.starts_with("//")
}

pub fn recognizes(text: &str) -> bool {
    text.lines().map(str::trim).filter(|line| !is_comment(line)).any(|line| {
        let name = line.split_once('=').map(|(name, _)| Name::of(name));
        matches!(line, "[PHP]" | "[global]")
            || name
                .is_some_and(|name| name.is_pool_value || [HANDLER, PATH].contains(&&*name.setting))
    })
}

pub fn read(text: &str, follower: &mut Follower, scopes: &mut Scopes) -> Result<()> {
    let (indices, seen) = Default::default();
    Reader { scopes, indices, seen, section: String::new(), special: None }.file(text, follower)
}

struct Reader<'a> {
    scopes: &'a mut Scopes,
    /// Of the scopes, by their sections' names.
    indices: HashMap<String, usize>,
    /// The values that each pool has set.
    seen: HashSet<(usize, String, bool)>,
    section: String,
    /// The last `[PATH=...]` or `[HOST=...]`, which an ordinary section does not end.
    special: Option<String>,
}

impl Reader<'_> {
    fn file(&mut self, text: &str, follower: &mut Follower) -> Result<()> {
        let (mut rest, mut number) = (text, 1);
        while !rest.is_empty() {
            let (place, start) = (follower.place(number), rest);
            let line;
            (line, rest) = start.split_once('\n').unwrap_or((start, ""));
            if let Some(section) = line.trim_start().strip_prefix('[') {
                self.enter(section.split(']').next().unwrap_or_default());
            } else if let Some((name, _)) =
                line.split_once('=').filter(|_| !is_comment(line.trim_start()))
            {
                let (text, flaw);
                (text, flaw, rest) = at(place.clone(), || value(&start[name.len() + 1..]))?;
                let name = Name::of(name);
                if name.setting == "include" {
                    follower.follow(&place, &text, |follower, text| self.file(text, follower))?;
                } else if places_sessions(&name.setting) || reaches_sessions(&name.setting) {
                    let Name { setting: name, is_pool_value, is_admin } = name;
                    self.set(Setting { place, name, text, flaw, is_admin }, is_pool_value);
                }
            }
            number += start[..start.len() - rest.len()].matches('\n').count();
        }
        Ok(())
    }

    fn enter(&mut self, section: &str) {
        self.section = section.trim().into();
        if let Some((kind, name)) = self.section.split_once('=')
            && ["path", "host"].contains(&&*kind.trim().to_ascii_lowercase())
        {
            self.special = Some(name.trim().trim_matches('"').into());
        }
    }

    fn set(&mut self, setting: Setting, is_pool_value: bool) {
        let section = if is_pool_value { Some(&self.section) } else { self.special.as_ref() };
        let scope = section.filter(|name| !name.is_empty()).map_or(0, |name| {
            *self.indices.entry(name.clone()).or_insert_with(|| self.scopes.open(name, 0))
        });
        // php-fpm applies a pool's values from the last to the first, so the first stays.
        if !is_pool_value || self.seen.insert((scope, setting.name.clone(), setting.is_admin)) {
            self.scopes.set(scope, setting);
        }
    }
}

/// The value at the start of a text, and the text after its last line.
///
/// It is bare and quoted pieces, joined. A quoted one can span lines.
fn value(mut rest: &str) -> Result<(String, Option<Flaw>, &str)> {
    let (mut value, mut flaw, mut is_bare) = (String::new(), None, true);
    loop {
        let end = rest.find(['"', '\'', ';', '\n']).unwrap_or(rest.len());
        let bare = rest[..end].trim();
        if bare.contains("${") {
            flaw = Some(Flaw::Variable);
        }
        flaw = flaw.or(bare.chars().find(|c| "=&|^~!()".contains(*c)).map(Flaw::Unquoted));
        value += bare;
        rest = &rest[end..];
        let Some(quote) = rest.chars().next().filter(|first| matches!(first, '"' | '\'')) else {
            break;
        };
        let piece;
        (piece, rest) = quoted(&rest[1..], quote)?;
        if quote == '"' && piece.contains("${") {
            flaw = Some(Flaw::Variable);
        }
        value += &piece;
        is_bare = false;
    }
    if is_bare {
        match &*value.to_ascii_lowercase() {
            "on" | "yes" | "true" => value = "1".into(),
            "off" | "no" | "false" | "none" | "null" => value.clear(),
            _ => {}
        }
    }
    Ok((value, flaw, rest.split_once('\n').map_or("", |(_, after)| after)))
}

/// The text up to the closing quote, and that after it.
fn quoted(text: &str, quote: char) -> Result<(String, &str)> {
    let (mut characters, mut piece) = (text.chars(), String::new());
    let ends_line = |rest: &str| {
        matches!(rest.trim_start_matches([' ', '\t']).chars().next(), None | Some('\n'))
    };
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        if character == quote {
            return Ok((piece, rest));
        }
        // A backslash before the quote that ends a line is a Windows path's.
        let escapes = quote == '"'
            && character == '\\'
            && rest.starts_with(['"', '\\', '$'])
            && !rest.strip_prefix('"').is_some_and(ends_line);
        piece.extend(if escapes { characters.next() } else { Some(character) });
    }
    bail!("a quote is not closed")
}
