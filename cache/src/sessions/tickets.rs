//! Keeps a locked session from the request that read it to the one that writes it.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::access::Opened;

/// A ticket that has no session yet belongs to a request that is still taking the lock.
#[derive(Default)]
pub struct Tickets(Mutex<BTreeMap<u64, Option<Opened>>>);

#[derive(Clone, Copy)]
pub struct TicketSlot<'a> {
    tickets: &'a Tickets,
    number: u64,
}

/// Gives the ticket up if its request ends, or is dropped, with no session to keep.
pub struct TicketGuard<'a>(TicketSlot<'a>);

impl Tickets {
    pub fn at(&self, number: u64) -> TicketSlot<'_> {
        TicketSlot { tickets: self, number }
    }

    fn table(&self) -> MutexGuard<'_, BTreeMap<u64, Option<Opened>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<'a> TicketSlot<'a> {
    /// Gives it up, and gives its session. A request that is taking the lock for it then stops.
    pub fn take(self) -> Option<Opened> {
        self.tickets.table().remove(&self.number)?
    }

    pub fn claim(self) -> TicketGuard<'a> {
        self.tickets.table().insert(self.number, None);
        TicketGuard(self)
    }
}

impl TicketGuard<'_> {
    pub fn is_wanted(&self) -> bool {
        self.0.tickets.table().contains_key(&self.0.number)
    }

    /// Gives the session back if the ticket has been given up.
    pub fn keep(self, opened: Opened) -> Option<Opened> {
        match self.0.tickets.table().get_mut(&self.0.number) {
            Some(slot) => slot.replace(opened),
            None => Some(opened),
        }
    }
}

impl Drop for TicketGuard<'_> {
    fn drop(&mut self) {
        let mut table = self.0.tickets.table();
        if let Some(None) = table.get(&self.0.number) {
            table.remove(&self.0.number);
        }
    }
}
