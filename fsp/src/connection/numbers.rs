//! A connection's packet numbers, which all its paths share.

use super::replay::ReplayWindow;
use crate::wire::frame::{HEARD_BITS, Number};
use crate::wire::{Violation, expand_from};

/// Numbers are sent short while the peer is known to be less than this far behind.
const SHORT_SPAN: u64 = 1 << 11;

#[derive(Debug, Default)]
pub(super) struct Numbers {
    pub(super) received: ReplayWindow,
    /// Whether the peer's newest packet had a long number.
    pub(super) peer_sends_long: bool,
    /// The first is 1.
    last_sent: u64,
    /// The highest of ours that the peer has heard.
    peer_heard: u64,
}

impl Numbers {
    /// The next packet's number, and whether it must be sent long.
    pub(super) fn next(&self) -> (u64, bool) {
        let is_long = self.last_sent - self.peer_heard >= SHORT_SPAN;
        (self.last_sent + 1, is_long)
    }

    pub(super) fn on_sent(&mut self) {
        self.last_sent += 1;
    }

    /// Gives the whole number.
    pub(super) fn on_heard(&mut self, heard: Number) -> Result<u64, Violation> {
        let heard = match heard {
            Number::Low(low) => expand_from(low, HEARD_BITS, self.peer_heard),
            Number::Whole(heard) => heard,
        };
        if heard > self.last_sent {
            return Err(Violation(
                "the peer claims to have heard a packet that was never sent",
            ));
        }
        self.peer_heard = self.peer_heard.max(heard);
        Ok(heard)
    }
}
