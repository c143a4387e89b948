//! An announced address, and whether a relay answers at it.
//!
//! It may belong to a network that we are not on, or to a subnet that we have no route to, and
//! either can change while the announcements go on.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

const QUICK_TRIES: u32 = 8;
const QUICK_INTERVAL: Duration = Duration::from_millis(500);
const SLOW_INTERVAL: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub(super) address: SocketAddr,
    /// When to probe it. `None`, which sorts first, is at once.
    pub(super) due: Option<Instant>,
    has_answered: bool,
    /// The probes since the last answer.
    tries: u32,
}

impl Candidate {
    pub(super) fn new(address: SocketAddr) -> Self {
        Self {
            address,
            due: None,
            has_answered: false,
            tries: 0,
        }
    }

    pub(super) fn is_offered(&self) -> bool {
        self.has_answered && !self.is_silent()
    }

    /// Whether all the quick tries have gone unanswered.
    pub(super) fn is_silent(&self) -> bool {
        self.tries > QUICK_TRIES
    }

    pub(super) fn on_probe(&mut self, now: Instant) {
        self.tries = self.tries.saturating_add(1);
        let interval = if self.is_silent() {
            SLOW_INTERVAL
        } else {
            QUICK_INTERVAL
        };
        self.due = Some(now + interval);
    }

    pub(super) fn on_answer(&mut self, now: Instant) {
        (self.has_answered, self.tries) = (true, 0);
        self.due = Some(now + SLOW_INTERVAL);
    }
}
