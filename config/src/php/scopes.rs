//! Settings by where they hold: everywhere, or in one pool, host or directory.

use std::collections::HashMap;

use anyring_core::Result;

use super::{HANDLER, PATH};
use crate::error::{Place, bail};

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
    /// A character that an ini file allows only in quotes.
    Unquoted(char),
}

impl Setting {
    pub fn value(&self) -> Result<&str> {
        match self.flaw {
            Some(Flaw::Unquoted(character)) => {
                bail!("PHP stops reading {} at `{character}`: put the value in quotes", self.name)
            }
            _ => self.as_written(),
        }
    }

    /// The value, even if it lacks its quotes.
    pub fn as_written(&self) -> Result<&str> {
        if self.flaw == Some(Flaw::Variable) {
            bail!(
                "{} has a variable, whose value only the server knows: write the value out",
                self.name
            );
        }
        Ok(&self.text)
    }
}

#[derive(Default)]
pub struct Scope {
    pub name: String,
    pub parent: Option<usize>,
    pub settings: Vec<Setting>,
}

/// The first is the whole file's, and each other lies in an earlier one.
pub struct Scopes(pub Vec<Scope>);

impl Default for Scopes {
    fn default() -> Self {
        Self(vec![Scope { name: "global".into(), ..Scope::default() }])
    }
}

/// Whether a setting's name, in lower case, is one that a session handler may read.
pub fn is_about_sessions(name: &str) -> bool {
    ["session.", "memcache.", "memcached.", "redis."].iter().any(|start| name.starts_with(start))
}

impl Scopes {
    /// The index of a new scope.
    pub fn open(&mut self, name: &str, parent: usize) -> usize {
        self.0.push(Scope { name: name.into(), parent: Some(parent), settings: Vec::new() });
        self.0.len() - 1
    }

    /// The names and indices of the scopes that say where sessions go.
    pub fn with_sessions(&self) -> Vec<(String, usize)> {
        let sets = |scope: &Scope, name| scope.settings.iter().any(|setting| setting.name == name);
        let global_has_path = sets(&self.0[0], PATH);
        let differs = |scope: &Scope| {
            // A section may change only how the servers of the whole file are hashed.
            let hashes = scope.settings.iter().any(|setting| setting.name.contains("hash"));
            sets(scope, PATH) || (global_has_path && (hashes || sets(scope, HANDLER)))
        };
        let having = |test: &dyn Fn(&Scope) -> bool| {
            let scopes = self.0.iter().zip(0..).filter(|(scope, _)| test(scope));
            scopes.map(|(scope, index)| (scope.name.clone(), index)).collect::<Vec<_>>()
        };
        let found = having(&differs);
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
