//! The option `hash_tag`: keys that share the text between two brackets share a node.

use crate::error::{Result, ensure};
use crate::key::{Brackets, Tagged};
use crate::options::Text;
use crate::setup::Setup;

pub(crate) const HASH_TAG: Text =
    Text::new("hash_tag", "two bytes, such as {}: only the text between them is hashed");

/// Applies `rule` to a key's tag if [`HASH_TAG`] is set, and otherwise to the whole key.
pub(crate) fn tagged<R>(setup: &Setup, rule: R) -> Result<Tagged<R>> {
    Ok(Tagged { rule, tags: brackets(setup)?.map(Brackets) })
}

pub(crate) fn brackets(setup: &Setup) -> Result<Option<[u8; 2]>> {
    let brackets = setup.option(&HASH_TAG);
    ensure!(
        matches!(brackets.len(), 0 | 2),
        "the option `hash_tag` cannot be {brackets:?}: it takes exactly two bytes, such as \"{{}}\""
    );
    Ok(brackets.as_bytes().try_into().ok())
}
