//! Settings by where they hold: everywhere, or in one pool, host or directory.

use std::collections::HashMap;

use anyring_cache::sessions::RING_SETTINGS;
use anyring_core::Result;

use super::access::MEMCACHED_SETTINGS;
use super::{HANDLER, PATH};
use crate::error::{Place, invalid};

pub struct Setting {
    pub place: Place,
    /// In lower case.
    pub name: String,
    pub text: String,
    pub flaw: Option<Flaw>,
    /// Whether it was set as `php_admin_value`, which `php_value` cannot change.
    pub is_admin: bool,
}

/// Why PHP would have another value than the text. It matters only if the setting is used.
#[derive(Clone, Copy, PartialEq)]
pub enum Flaw {
    Variable,
    /// It is under a condition that only Apache can decide, or has several values.
    Undecided,
    /// A character that an ini file allows only in quotes.
    Unquoted(char),
}

impl Setting {
    pub fn value(&self) -> Result<&str> {
        let cause = match self.flaw {
            None => return Ok(&self.text),
            Some(Flaw::Variable) => {
                "has a variable, whose value only the server knows: write the value out".into()
            }
            Some(Flaw::Undecided) => "is under a condition, or has several values".into(),
            Some(Flaw::Unquoted(_)) if self.name.ends_with("password") => "needs quotes".into(),
            Some(Flaw::Unquoted(character)) => {
                format!("has `{character}`, at which PHP stops reading: put the value in quotes")
            }
        };
        Err(self.place.blame(invalid!("{} {cause}", self.name)))
    }

    /// The value, even if it lacks its quotes.
    pub fn as_written(&self) -> Result<&str> {
        if self.flaw == Some(Flaw::Variable) { self.value() } else { Ok(&self.text) }
    }
}

#[derive(Default)]
pub struct Scope {
    pub name: String,
    pub parent: Option<usize>,
    settings: Vec<Setting>,
    has_path: bool,
}

/// The first is the whole file's, and each other lies in an earlier one.
pub struct Scopes(pub Vec<Scope>);

impl Default for Scopes {
    fn default() -> Self {
        Self(vec![Scope { name: "global".into(), ..Scope::default() }])
    }
}

/// Whether a setting, named in lower case, bears on where sessions go.
pub fn places_sessions(name: &str) -> bool {
    [HANDLER, PATH].contains(&name) || RING_SETTINGS.contains(&name)
}

/// Whether it bears only on how they are reached there.
pub fn reaches_sessions(name: &str) -> bool {
    !places_sessions(name) && MEMCACHED_SETTINGS.iter().any(|&(each, _)| each == name)
}

impl Scopes {
    /// The index of a new scope.
    pub fn open(&mut self, name: &str, parent: usize) -> usize {
        self.0.push(Scope { name: name.into(), parent: Some(parent), ..Scope::default() });
        self.0.len() - 1
    }

    pub fn set(&mut self, scope: usize, setting: Setting) {
        self.0[scope].has_path |= setting.name == PATH;
        self.0[scope].settings.push(setting);
    }

    /// The names and indices of the scopes that say where sessions go.
    pub fn with_sessions(&self) -> Vec<(String, usize)> {
        let sets = |scope: &Scope, name| scope.settings.iter().any(|setting| setting.name == name);
        let having = |test: &dyn Fn(&Scope) -> bool| {
            let scopes = self.0.iter().zip(0..).filter(|(scope, _)| test(scope));
            scopes.map(|(scope, index)| (scope.name.clone(), index)).collect::<Vec<_>>()
        };
        // A section may change only how it hashes the servers that it inherits.
        let has_path = |scope: &Scope| {
            let mut chain =
                std::iter::successors(Some(scope), |scope| Some(&self.0[scope.parent?]));
            scope.settings.iter().any(|setting| places_sessions(&setting.name))
                && chain.any(|scope| scope.has_path)
        };
        let found = having(&has_path);
        if found.is_empty() { having(&|scope| sets(scope, HANDLER)) } else { found }
    }

    /// One setting for each name: the last of the innermost scope, unless an admin's came before.
    pub fn in_force(&self, scope: usize) -> Vec<&Setting> {
        let chain: Vec<usize> =
            std::iter::successors(Some(scope), |&at| self.0[at].parent).collect();
        let mut by_name = HashMap::<&str, &Setting>::new();
        for setting in chain.into_iter().rev().flat_map(|at| &self.0[at].settings) {
            let held = by_name.entry(&setting.name).or_insert(setting);
            if setting.is_admin || !held.is_admin {
                *held = setting;
            }
        }
        let mut settings: Vec<_> = by_name.into_values().collect();
        settings.sort_by_key(|setting| &setting.name);
        settings
    }
}
