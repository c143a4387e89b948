//! What a client tries when a path stops answering. A router may have dropped that one flow for
//! good, and a path that has never answered may lack a route to the address that another reached.

use std::net::SocketAddr;

use crate::Path;
use crate::time::{MS, Nanos};

/// The time between two tries, and between an overdue answer and the first.
const INTERVAL: Nanos = 400 * MS;
/// How many tries a new socket gets.
const TRIES: u32 = 5;

#[derive(Debug)]
pub(super) struct Redial {
    /// The server's addresses that are worth a try.
    addresses: Box<[SocketAddr]>,
    tries: u32,
    last_try: Nanos,
    /// The flow that was tried last.
    flow: u8,
}

impl Redial {
    pub(super) fn new(path: Path, addresses: &[SocketAddr]) -> Box<Self> {
        Box::new(Self {
            addresses: addresses.into(),
            tries: 0,
            last_try: 0,
            flow: path.flow,
        })
    }

    pub(super) fn due_at(&self, overdue_at: Nanos) -> Nanos {
        overdue_at.max(self.last_try).saturating_add(INTERVAL)
    }

    /// Where to send a packet in place of `current`.
    pub(super) fn next(&mut self, now: Nanos, current: Path) -> Path {
        if self.tries.is_multiple_of(TRIES) {
            self.flow = self.flow.wrapping_add(1);
            self.flow = self.flow.wrapping_add((self.flow == current.flow).into());
        }
        (self.tries, self.last_try) = (self.tries.wrapping_add(1), now);
        let remote = self.addresses[self.tries as usize % self.addresses.len()];
        let flow = self.flow;
        Path {
            remote,
            flow,
            ..current
        }
    }

    /// Where to go on, if a packet that came by `path` answers a try. Its source can be forged, so
    /// it only chooses among the addresses that were dialled.
    pub(super) fn answered_by(&self, path: Path, current: Path) -> Option<Path> {
        let is_dialled = self.addresses.contains(&path.remote);
        let remote = if is_dialled {
            path.remote
        } else {
            current.remote
        };
        let flow = if path.flow == self.flow {
            path.flow
        } else {
            current.flow
        };
        (self.tries > 0).then_some(Path {
            remote,
            flow,
            ..current
        })
    }

    pub(super) fn on_answer(&mut self) {
        self.tries = 0;
    }
}
