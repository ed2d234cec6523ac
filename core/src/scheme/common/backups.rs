//! Backup servers, which proxies keep out of the hash until no other server can take a request.

use crate::options::Flag;
use crate::setup::{Member, Setup};

pub(crate) const ALL_BACKUPS: Flag = Flag::new("all_backups", false, "option allbackups");

/// The entries that keys are spread over, in order. They are the ordinary ones, down or not, while
/// any of those works. After that they are the first working backup, or all with [`ALL_BACKUPS`].
pub(crate) fn serving<'a>(setup: &Setup<'a>) -> Vec<Member<'a>> {
    let works = |member: &Member| !member.down && member.weight > 0.0;
    let mut members = setup.members();
    let any_works = |backup| members.iter().any(|member| member.backup == backup && works(member));
    if any_works(true) && !any_works(false) {
        members.retain(works);
        members.truncate(if setup.option(&ALL_BACKUPS) { usize::MAX } else { 1 });
    } else {
        members.retain(|member| !member.backup);
    }
    members
}
