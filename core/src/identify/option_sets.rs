//! Which options the search tries under each scheme. A new scheme needs no entry here, unless it
//! has a number or a text worth trying.

use crate::options::{OptionSpec, Options, Value};
use crate::scheme::Scheme;

/// Flags and choices that move no key while every node is up and there is no prefix.
const NOT_TRIED: [&str; 6] =
    ["allow_failover", "failover", "failure_mode", "hash_with_prefix", "healthy", "strategy"];

/// The usual values of a number or a text, and every value of a flag or a choice.
fn values_to_try(scheme: &Scheme, option: &OptionSpec) -> Vec<Value> {
    let numbers = |numbers: &[i64]| numbers.iter().copied().map(Value::Number).collect();
    match (scheme.name, option.name) {
        (_, name) if NOT_TRIED.contains(&name) => Vec::new(),
        (_, "points_per_digest") => numbers(&[4, 3]),
        ("node-hashring", "default_port") => numbers(&[0, 11211]),
        ("twemproxy", "hash_tag") => ["", "{}"].map(|tag| Value::Text(tag.into())).into(),
        ("uhashring", "vnodes") => numbers(&[160, 40, 100, 200]),
        _ => option.values(),
    }
}

/// Every combination of those values.
pub(super) fn option_sets(scheme: &'static Scheme) -> impl Iterator<Item = Options> {
    let mut sets = vec![Vec::new()];
    for option in scheme.options {
        let values = values_to_try(scheme, option);
        if !values.is_empty() {
            let extended =
                |set: &Vec<_>, value: &Value| [&set[..], &[(option.name, value.clone())]].concat();
            sets = sets
                .iter()
                .flat_map(|set| values.iter().map(|value| extended(set, value)))
                .collect();
        }
    }
    sets.into_iter().filter_map(|set| scheme.resolve(set).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_scheme_accepts_all_that_is_tried() {
        for &scheme in crate::scheme::schemes() {
            let counts =
                scheme.options.iter().map(|option| values_to_try(scheme, option).len().max(1));
            assert_eq!(option_sets(scheme).count(), counts.product::<usize>(), "{}", scheme.name);
        }
    }
}
