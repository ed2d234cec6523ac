//! The settings in a node's URL, beyond how to reach it.

use anyring_core::UrlParts;
use serde_json::{Map, Value};

/// These say where the server is and who logs in, or how keys are placed.
const READ_ELSEWHERE: [&str; 7] =
    ["db", "database", "username", "password", "auth", "alias", "weight"];

/// The parameters that a client must honour or refuse, as a JSON object of texts. Predis's and
/// phpredis's timeouts get redis-py's names.
pub fn url_settings_json(name: &str) -> String {
    let query = UrlParts::split(name).query.unwrap_or_default();
    let settings = form_urlencoded::parse(query.as_bytes()).filter_map(|(name, value)| {
        let name = match &*name {
            // A client's connections always last.
            "persistent" => return None,
            name if READ_ELSEWHERE.contains(&name) => return None,
            "timeout" | "connect_timeout" => "socket_connect_timeout",
            "read_timeout" | "read_write_timeout" => "socket_timeout",
            name => name,
        };
        Some((name.to_owned(), Value::from(value)))
    });
    Value::from(settings.collect::<Map<_, _>>()).to_string()
}
