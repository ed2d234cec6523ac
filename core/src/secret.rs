//! Keeping the passwords in node names out of messages.

use std::borrow::Cow;

use crate::url::UrlParts;

const MASK: &str = "***";
/// The starts of the query parameters in which Redis clients take a password.
const SECRET_PARAMETERS: [&str; 3] = ["pass", "auth", "secret"];

/// A node's name as it may be shown, with `***` in place of any password.
///
/// ```
/// use anyring_core::hide_password;
///
/// assert_eq!(hide_password("redis://app:sesame@a.test/0"), "redis://app:***@a.test/0");
/// assert_eq!(hide_password("tcp://a.test:6379?auth=sesame"), "tcp://a.test:6379?auth=***");
/// assert_eq!(hide_password("a.test:11211"), "a.test:11211");
/// ```
pub fn hide_password(name: &str) -> Cow<'_, str> {
    let name = hide_parameters(name);
    // The last `@` ends the credentials, since people leave one in a password unescaped.
    let Some(end) = name.rfind('@') else { return name };
    let url = UrlParts::split_with(&name[..=end], |_| None);
    let (_, password) = url.user_and_password();
    // With no protocol, a lone credential is part of a name, as in `rabbit@host`.
    if password.is_empty() || url.protocol.is_none() && url.credentials == Some(password) {
        return name;
    }
    format!("{}{MASK}{}", &name[..end - password.len()], &name[end..]).into()
}

fn hide_parameters(name: &str) -> Cow<'_, str> {
    let url = UrlParts::split(name);
    if url.query.is_none() {
        return name.into();
    }
    let is_secret = |parameter: &str| {
        SECRET_PARAMETERS.iter().any(|secret| parameter.to_ascii_lowercase().starts_with(secret))
    };
    let parameters = url.parameters().map(|pair| match pair.split_once('=') {
        Some((parameter, _)) if is_secret(parameter) => format!("{parameter}={MASK}"),
        _ => pair.into(),
    });
    format!("{}?{}", url.without_query, parameters.collect::<Vec<_>>().join("&")).into()
}

/// Hides the passwords of all the names that a message quotes.
pub(crate) fn hide_quoted_passwords(mut text: &str) -> String {
    let mut shown = String::new();
    while let Some(open) = text.find(['"', '`']) {
        let (before, quoted) = text.split_at(open + 1);
        let (quote, mut escaped) = (before.as_bytes()[open], false);
        let close = quoted.bytes().position(|byte| {
            let closes = byte == quote && !escaped;
            escaped = byte == b'\\' && !escaped;
            closes
        });
        let (inside, rest) = quoted.split_at(close.unwrap_or(quoted.len()));
        let (quote, rest) = rest.split_at(rest.len().min(1));
        shown.extend([before, &hide_password(inside), quote]);
        text = rest;
    }
    shown + text
}

/// The start of a user's text that may be too long for a message, without its password.
pub fn excerpt(text: &str) -> String {
    hide_password(text).chars().take(80).collect()
}

/// Implements `Debug` for a type that holds names, from what to show for each field.
macro_rules! debug_with {
    ($type:ident $(<$lifetime:lifetime>)?, |$self:ident| $($field:ident: $shown:expr),*) => {
        impl std::fmt::Debug for $type $(<$lifetime>)? {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let $self = self;
                formatter.debug_struct(stringify!($type))$(.field(stringify!($field), &$shown))*.finish()
            }
        }
    };
}
pub(crate) use debug_with;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_password_is_hidden_and_nothing_else() {
        for (name, shown) in [
            ("redis://:sesame@h:6379/0", "redis://:***@h:6379/0"),
            ("redis://sesame@h", "redis://***@h"),
            ("rediss://u:se@s:a/m?e@h", "rediss://u:***@h"),
            ("u:sesame@h:11211", "u:***@h:11211"),
            ("unix:///a.sock?db=1&Password=se@same", "unix:///a.sock?db=1&Password=***"),
            (
                "tcp://h:1?auth[]=u&auth[]=sesame&weight=2",
                "tcp://h:1?auth[]=***&auth[]=***&weight=2",
            ),
        ] {
            assert_eq!(hide_password(name), shown);
        }
        for name in ["h:11211", "[::1]:6379", "rabbit@h:5672", "redis://h:6379/0?db=2", ""] {
            assert_eq!(hide_password(name), name);
        }
    }

    #[test]
    fn each_quoted_name_is_hidden_on_its_own() {
        let text = format!("{:?}, {:?} and `r://u:p@h` at \"", "r://u:a\"b@h", "r://v:c@i");
        assert_eq!(
            hide_quoted_passwords(&text),
            r#""r://u:***@h", "r://v:***@i" and `r://u:***@h` at ""#
        );
    }
}
