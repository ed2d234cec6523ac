//! PHP's session settings, in `php.ini`, a php-fpm pool or an Apache file.

mod apache;
mod ini;
mod scopes;

use anyring_core::{Result, excerpt};

use crate::error::{at, bail};
use crate::includes::Follower;
use crate::list;
use crate::pool::{Pool, choose};
use scopes::{Scopes, Setting};

const HANDLER: &str = "session.save_handler";
const PATH: &str = "session.save_path";

pub fn recognizes(text: &str) -> bool {
    let may_be =
        ["save_", "SAVE_", "Save_", "[PHP]", "[global]", "php_", "<VirtualHost", "ServerRoot"];
    if !may_be.iter().any(|word| text.contains(word)) {
        return false;
    }
    apache::recognizes(text) || ini::recognizes(text)
}

pub fn read(text: &str, wanted: Option<&str>, mut follower: Follower) -> Result<Pool> {
    let mut scopes = Scopes::default();
    if apache::recognizes(text) {
        apache::read(text, &mut follower, &mut scopes)?;
    } else {
        ini::read(text, &mut follower, &mut scopes)?;
    }
    let pools = scopes.with_sessions();
    if pools.is_empty() {
        bail!("it sets neither {HANDLER} nor {PATH}: give the file that does");
    }
    let settings = scopes.in_force(choose(pools, wanted, "section")?);
    let find = |name| settings.iter().copied().find(|setting| setting.name == name);
    match (find(HANDLER), find(PATH)) {
        (None, Some(path)) => path_alone(path),
        (Some(handler), path) => at(handler.place.clone(), || match path {
            Some(path) => path_alone(path),
            None => bail!("{HANDLER} is {:?}, and {PATH} is not set", excerpt(handler.value()?)),
        }),
        (None, None) => bail!("it sets neither {HANDLER} nor {PATH}"),
    }
}

/// Without the handler the scheme is not known, so the path is a list like any other.
fn path_alone(path: &Setting) -> Result<Pool> {
    let value = at(path.place.clone(), || path.as_written())?;
    list::read_lines(value.lines().map(|line| (path.place.line, line))).map(Pool::list)
}
