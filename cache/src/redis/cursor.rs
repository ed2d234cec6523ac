//! One `SCAN` cursor over all servers: a server's own cursor, with its id in the low bits.
//!
//! Servers are scanned in the order of their ids. An id is never used again and a new server gets
//! a higher one, so a scan outlives a change of members.

use super::table::parse;
use crate::ServerId;

const ID_BITS: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ScanCursor {
    /// None once no server is left.
    pub server: Option<ServerId>,
    pub own: u64,
    next: Option<ServerId>,
}

impl ScanCursor {
    /// None if the text is no cursor.
    pub fn read(text: &[u8], members: &[ServerId]) -> Option<Self> {
        let number: u128 = parse(text)?;
        let (id, own) =
            ((number % (1 << ID_BITS)) as ServerId, (number >> ID_BITS).try_into().ok()?);
        let first_from = |least| members.iter().copied().filter(|&id| id >= least).min();
        let server = first_from(id);
        let next = server.and_then(|server| first_from(server + 1));
        Some(Self { server, own: if server == Some(id) { own } else { 0 }, next })
    }

    /// What the caller goes on from, once the server has given this cursor.
    pub fn after(self, own: u64) -> String {
        let server = if own == 0 { self.next } else { self.server };
        (u128::from(own) << ID_BITS | u128::from(server.unwrap_or(0))).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_visits_each_server_and_passes_one_that_has_left() {
        let read =
            |text: &str, members: &[u32]| ScanCursor::read(text.as_bytes(), members).unwrap();
        let within = read("0", &[5, 2, 9]).after(u64::MAX);
        assert_eq!(
            (read(&within, &[2, 5]).server, read(&within, &[2, 5]).own),
            (Some(2), u64::MAX)
        );
        assert_eq!((read(&within, &[5, 9]).server, read(&within, &[5, 9]).own), (Some(5), 0));
        assert_eq!(read(&within, &[2, 5]).after(0), "5");
        assert_eq!(read("5", &[2, 5]).after(0), "0");
        assert_eq!(ScanCursor::read(b"-1", &[2]), None);
    }
}
