//! Refusing a ring under which a new password would move keys.

use anyring_core::{Error, Node, Result, Ring, Urls, hide_password};

/// A scheme that hashes a name moves a share of the keys with it, so a few thousand will show that.
const SAMPLE: usize = 4096;

pub(super) fn check(ring: &Ring) -> Result<()> {
    let has_password = |node: &Node| hide_password(&node.name) != node.name;
    let Some(node) = ring.nodes().iter().find(|node| has_password(node)) else { return Ok(()) };
    // Such a scheme does with a URL what its program does, which is the point of using it.
    if ring.scheme().conventions().urls == Urls::AsWritten || !depends_on_passwords(ring) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the name {:?} holds a password, which {} would hash, so a new password would hide the \
         keys. Name the server without it, and give a client `username` and `password`, or the \
         command --user and $ANYRING_PASSWORD. If such names have placed data, keep them as the ring \
         that is being left: see \"Names with passwords\" in docs/resharding.md",
        hide_password(&node.name),
        ring.scheme().name(),
    )))
}

fn depends_on_passwords(ring: &Ring) -> bool {
    let rotate = |node: &Node| Node { name: hide_password(&node.name).into(), ..node.clone() };
    let nodes = ring.nodes().iter().map(|node| rotate(node));
    let options = ring.options().iter().map(|(name, value)| (name, value.clone()));
    // It fails if nothing but their passwords tells two names apart.
    let Ok(rotated) = Ring::with_values(nodes, ring.scheme().name(), options) else { return true };
    let ring = ring.with_all_up();
    (0..SAMPLE).map(|number| number.to_string()).any(|key| ring.get(&key) != rotated.get(&key))
}
