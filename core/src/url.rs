//! The parts of a server's URL. Each program's own rules for them lie on top of this.

/// `protocol://credentials@server/path?query`, cut apart. Nothing is checked or decoded, and any
/// part may be missing.
///
/// ```
/// use anyring_core::UrlParts;
///
/// let url = UrlParts::split("redis://app:sesame@a.test:6379/2?timeout=1");
/// assert_eq!((url.protocol, url.server(), url.path()), (Some("redis"), "a.test:6379", "/2"));
/// assert_eq!(url.user_and_password(), ("app", "sesame"));
/// assert_eq!(UrlParts::split("a.test:6379").server(), "a.test:6379");
/// ```
// It has no `Debug`, since it may hold a password.
#[derive(Clone, Copy)]
pub struct UrlParts<'a> {
    /// What stands before `://`, in its own letter case.
    pub protocol: Option<&'a str>,
    /// What stands between that and the `@`.
    pub credentials: Option<&'a str>,
    /// The server and the path.
    pub place: &'a str,
    /// What follows the `?`.
    pub query: Option<&'a str>,
    /// All the text before that `?`.
    pub without_query: &'a str,
}

impl<'a> UrlParts<'a> {
    /// Splits as RFC 3986 does, where credentials hold no `/` and no `?`. A `#` is ordinary text.
    pub fn split(text: &'a str) -> Self {
        Self::split_with(text, |rest| rest.find(['/', '?']))
    }

    /// Splits a URL whose password may not have been escaped. `limit` is given what follows the
    /// protocol, and the credentials end at the last `@` before its answer, or at the very last.
    pub fn split_with(text: &'a str, limit: impl FnOnce(&str) -> Option<usize>) -> Self {
        let (protocol, rest) = match text.split_once("://") {
            Some((protocol, rest)) if !protocol.contains('?') => (Some(protocol), rest),
            _ => (None, text),
        };
        let (credentials, rest) = match rest[..limit(rest).unwrap_or(rest.len())].rfind('@') {
            Some(at) => (Some(&rest[..at]), &rest[at + 1..]),
            None => (None, rest),
        };
        let (place, query) = match rest.split_once('?') {
            Some((place, query)) => (place, Some(query)),
            None => (rest, None),
        };
        let without_query = &text[..text.len() - rest.len() + place.len()];
        Self { protocol, credentials, place, query, without_query }
    }

    /// The host and any port. It is empty before a socket's path.
    pub fn server(&self) -> &'a str {
        &self.place[..self.place.find('/').unwrap_or(self.place.len())]
    }

    /// The path from its first slash, or nothing.
    pub fn path(&self) -> &'a str {
        &self.place[self.server().len()..]
    }

    /// Either may be empty. A lone credential is the password, as Redis's clients have it.
    pub fn user_and_password(&self) -> (&'a str, &'a str) {
        let credentials = self.credentials.unwrap_or_default();
        credentials.split_once(':').unwrap_or(("", credentials))
    }

    /// Each `name=value` of the query, as it was written.
    pub fn parameters(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.query.into_iter().flat_map(|query| query.split('&'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parts(url: UrlParts<'_>) -> [Option<&str>; 5] {
        [url.protocol, url.credentials, Some(url.server()), Some(url.path()), url.query]
    }

    #[test]
    fn each_mark_counts_only_in_its_own_part() {
        for (text, expected) in [
            ("", [None, None, Some(""), Some(""), None]),
            ("u:p@[::1]:1", [None, Some("u:p"), Some("[::1]:1"), Some(""), None]),
            ("r://a@b@h/c@d?e@f", [Some("r"), Some("a@b"), Some("h"), Some("/c@d"), Some("e@f")]),
            ("h?via=r://i/0", [None, None, Some("h"), Some(""), Some("via=r://i/0")]),
            ("unix://:p@/r.sock?", [Some("unix"), Some(":p"), Some(""), Some("/r.sock"), Some("")]),
        ] {
            assert_eq!(parts(UrlParts::split(text)), expected, "{text}");
        }
    }

    #[test]
    fn a_later_limit_lets_a_password_hold_any_mark() {
        let url = UrlParts::split_with("r://u:a/b?c@d@h/0?e", |_| None);
        assert_eq!(parts(url), [Some("r"), Some("u:a/b?c@d"), Some("h"), Some("/0"), Some("e")]);
        assert_eq!(url.without_query, "r://u:a/b?c@d@h/0");
    }
}
