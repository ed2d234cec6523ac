//! What a text says of a pool, and the ring that follows once the caller has had its say.

use anyring_core::{Node, Result, Ring, Value, excerpt, find_scheme};

use crate::access::{Access, Accesses};
use crate::error::{bail, ensure};
use crate::list::{self, List};

/// Whether a text leaves it to the caller to give an option this value.
pub type IsOpen = fn(&str, &Value) -> bool;

/// The servers that a text lists, with its scheme, options and down nodes if it names them.
#[derive(Clone, Debug)]
pub struct Pool {
    nodes: Vec<Node>,
    /// One for each node.
    access: Vec<Result<Access>>,
    source: Source,
    no_failover: Option<&'static str>,
    assumption: Option<Assumption>,
}

/// What was taken for granted about the program, since its file does not tell.
#[derive(Clone, Copy, Debug)]
pub struct Assumption {
    /// What was assumed, and what to do if it is not so.
    pub message: &'static str,
    /// The option by which the caller can settle it, if there is one.
    pub option: Option<&'static str>,
}

#[derive(Clone, Debug)]
enum Source {
    List(List),
    Ring { ring: Ring, noun: &'static str, is_open: IsOpen },
}

impl Pool {
    pub(crate) fn list(list: List) -> Self {
        let (nodes, access) = (list.nodes(), list.access());
        Self { nodes, access, source: Source::List(list), no_failover: None, assumption: None }
    }

    pub(crate) fn document(ring: Ring) -> Self {
        Self::described(ring, "document", |_, _| false)
    }

    /// A program's configuration, which decides every option but those that `is_open`.
    pub(crate) fn configuration(ring: Ring, is_open: IsOpen) -> Self {
        Self::described(ring, "configuration", is_open)
    }

    fn described(ring: Ring, noun: &'static str, is_open: IsOpen) -> Self {
        let nodes = ring.nodes().iter().map(|node| Node::clone(node)).collect();
        let access = ring.nodes().iter().map(|node| list::access_in(&node.name)).collect();
        Self {
            nodes,
            access,
            source: Source::Ring { ring, noun, is_open },
            no_failover: None,
            assumption: None,
        }
    }

    pub(crate) fn without_failover(self, no_failover: Option<&'static str>) -> Self {
        Self { no_failover, ..self }
    }

    pub(crate) fn assuming(self, assumption: Assumption) -> Self {
        Self { assumption: Some(assumption), ..self }
    }

    pub(crate) fn reached_by(self, access: Vec<Result<Access>>) -> Self {
        debug_assert_eq!(access.len(), self.nodes.len());
        Self { access, ..self }
    }

    pub(crate) fn all_reached_by(self, access: Result<Access>) -> Self {
        Self { access: vec![access; self.nodes.len()], ..self }
    }

    pub(crate) fn holding_sessions(mut self) -> Self {
        self.access.iter_mut().flatten().for_each(|access| access.holds_sessions = true);
        self
    }

    /// What the text says about reaching each server's data, by the names of [`Self::nodes`].
    pub fn access(&self) -> Accesses {
        Accesses::new(self.nodes.iter().map(|node| &*node.name).zip(&self.access))
    }

    /// The same by the names in a ring that [`Self::ring`] gave, whose scheme may respell URLs.
    pub fn access_in(&self, ring: &Ring) -> Accesses {
        Accesses::new(ring.nodes().iter().map(|node| &*node.name).zip(&self.access))
    }

    /// The nodes, under no scheme in particular.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The scheme, if the text names one.
    pub fn scheme(&self) -> Option<&'static str> {
        match &self.source {
            Source::List(_) => None,
            Source::Ring { ring, .. } => Some(ring.scheme().name()),
        }
    }

    /// The setting, if any, under which the program leaves a dead node's keys where they are.
    pub fn no_failover(&self) -> Option<&'static str> {
        self.no_failover
    }

    /// What the ring takes for granted, where the program's releases differ.
    pub fn assumption(&self) -> Option<Assumption> {
        self.assumption
    }

    /// The ring. `scheme` may be empty if the text names one. What contradicts the text is refused.
    pub fn ring(
        &self,
        scheme: &str,
        options: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<Ring> {
        let (ring, noun, is_open) = match &self.source {
            Source::List(list) => return list.ring(find_scheme(scheme)?, options),
            Source::Ring { ring, noun, is_open } => (ring, noun, is_open),
        };
        let own = ring.scheme();
        ensure!(
            scheme.is_empty() || scheme == own.name(),
            "the {noun} is a {:?} ring, but the scheme {:?} was named",
            own.name(),
            excerpt(scheme)
        );
        let given = options.iter().map(|(name, text)| (name.as_ref(), text.as_ref()));
        let kept = ring.options().iter().filter(|held| given.clone().all(|new| new.0 != held.0));
        let given = given.clone().map(|(name, text)| (name, Value::Text(text.into())));
        let merged = own.resolve(given.chain(kept.map(|(name, value)| (name, value.clone()))))?;
        for ((name, given), (_, held)) in merged.iter().zip(ring.options().iter()) {
            ensure!(
                given == held || is_open(name, given),
                "the {noun} has the option `{name}` as {:?}, but {:?} was given",
                held.to_string(),
                given.to_string()
            );
        }
        if merged == *ring.options() {
            return Ok(ring.clone());
        }
        let values = merged.iter().map(|(name, value)| (name, value.clone()));
        Ring::with_values(self.nodes.iter().cloned(), own.name(), values)?.with_down(ring.down())
    }
}

/// The pool of that name, or the only one. `noun` is the program's word for a pool.
pub fn choose<T>(pools: Vec<(String, T)>, wanted: Option<&str>, noun: &str) -> Result<T> {
    const SHOWN: usize = 40;
    let mut names: Vec<_> = pools.iter().take(SHOWN).map(|(name, _)| excerpt(name)).collect();
    names.extend((pools.len() > SHOWN).then(|| format!("{} more", pools.len() - SHOWN)));
    let names = names.join(", ");
    ensure!(!pools.is_empty(), "it has no {noun}");
    let found = pools.into_iter().filter(|(name, _)| wanted.is_none_or(|wanted| wanted == name));
    match (<[_; 1]>::try_from(found.collect::<Vec<_>>()), wanted.map(excerpt)) {
        (Ok([(_, pool)]), _) => Ok(pool),
        (Err(_), None) => bail!("it has several {noun}s: choose with `pool` from {names}"),
        (Err(found), Some(wanted)) => {
            let count = if found.is_empty() { "no".into() } else { found.len().to_string() };
            bail!("it has {count} {noun}s named '{wanted}', among {names}")
        }
    }
}

/// No file says whether its program was built with unsigned `char`.
pub fn is_build_option(name: &str, _: &Value) -> bool {
    name == "unsigned_char"
}
