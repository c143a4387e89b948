//! A browser's stand-in for the seat file: the tab's storage, so that a reload gets the ship back.

use std::io;
use std::path::PathBuf;

use frame_sync_client::Ticket;

use crate::page;

/// Only a reload leaves the ticket behind: dropping this removes it.
pub(crate) struct SeatFile {
    is_written: bool,
}

impl SeatFile {
    pub(crate) fn new(_: PathBuf) -> Self {
        Self { is_written: false }
    }

    /// The ticket that a reload left. It is given once, since its match may be over.
    pub(crate) fn take(&mut self) -> Option<Ticket> {
        let text = page::kept_ticket()?;
        page::keep_ticket(None);
        text.parse()
            .ok()
            .filter(|_| !std::mem::take(&mut self.is_written))
    }

    pub(crate) fn keep(&mut self, ticket: &Ticket) -> io::Result<()> {
        self.is_written = true;
        page::keep_ticket(Some(ticket.as_str()));
        Ok(())
    }
}

impl Drop for SeatFile {
    fn drop(&mut self) {
        page::keep_ticket(None);
    }
}
