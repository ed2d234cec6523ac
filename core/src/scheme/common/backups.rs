//! Backup servers, which proxies keep out of the hash until no other server can take a request.

use crate::setup::{Member, Setup};

/// The entries that keys are spread over, in order. They are the ordinary ones, down or not, while
/// any of those works. After that they are `all` the working backups, or only the first.
pub(crate) fn serving<'a>(setup: &Setup<'a>, all: bool) -> Vec<Member<'a>> {
    let works = |member: &Member| !member.down && member.weight > 0.0;
    let mut members = setup.members();
    if members.iter().any(|member| !member.backup && works(member)) {
        members.retain(|member| !member.backup);
    } else {
        members.retain(works);
        members.truncate(if all { usize::MAX } else { 1 });
    }
    members
}
