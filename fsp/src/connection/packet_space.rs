//! A connection's keys and packet numbers, which all its paths share: what seals a payload into a
//! packet, and opens each of the peer's once.

use super::replay::ReplayWindow;
use crate::crypto::{PacketCipher, Session, Workspace};
use crate::wire::frame::{HEARD_BITS, Number};
use crate::wire::packet::Header;
use crate::wire::{Violation, expand, expand_from};

/// Numbers are sent short while the peer is known to be less than this far behind.
const SHORT_SPAN: u64 = 1 << 11;

/// An authentic packet that is no replay.
pub(super) struct Opened {
    pub(super) number: u64,
    /// The length of its payload, which is at the start of the workspace's plaintext.
    pub(super) len: usize,
    /// How many packets have overtaken it, on any path.
    pub(super) late: u64,
}

#[derive(Default)]
pub(super) struct PacketSpace {
    /// A client has none until its welcome.
    session: Option<Session>,
    route: u16,
    peer_id: u16,
    received: ReplayWindow,
    /// Whether the peer's newest packet had a long number.
    peer_sends_long: bool,
    /// The first is 1.
    last_sent: u64,
    /// The highest of ours that the peer has heard.
    peer_heard: u64,
}

impl PacketSpace {
    pub(super) fn new(route: u16) -> Self {
        Self {
            route,
            ..Self::default()
        }
    }

    pub(super) fn establish(&mut self, session: Session, peer_id: u16) {
        (self.session, self.peer_id) = (Some(session), peer_id);
    }

    pub(super) fn has_keys(&self) -> bool {
        self.session.is_some()
    }

    pub(super) fn has_received(&self) -> bool {
        self.received.highest() > 0
    }

    pub(super) fn route(&self) -> u16 {
        self.route
    }

    pub(super) fn next_header(&self) -> Header {
        Header {
            route: self.route,
            to: self.peer_id,
            number: self.last_sent + 1,
            long: self.last_sent - self.peer_heard >= SHORT_SPAN,
        }
    }

    /// Writes the packet of the [next header](Self::next_header), and gives its length. The number
    /// is its nonce, and is used up here.
    pub(super) fn seal(
        &mut self,
        cipher: &mut PacketCipher,
        payload: &[u8],
        packet: &mut [u8],
    ) -> Option<usize> {
        let len = cipher.seal(self.session.as_ref()?, self.next_header(), payload, packet);
        self.last_sent += 1;
        Some(len)
    }

    /// Checks for replay, authenticates, and only then notes the number.
    pub(super) fn open(
        &mut self,
        header: Header,
        packet: &[u8],
        workspace: &mut Workspace,
    ) -> Option<Opened> {
        let highest = self.received.highest();
        let number = expand(header.number, header.bits(), highest + 1);
        if self.received.has_seen(number) {
            return None;
        }
        let len = workspace.open(self.session.as_ref()?, Header { number, ..header }, packet)?;
        self.received.insert(number);
        if number > highest {
            self.peer_sends_long = header.long;
        }
        let late = highest.saturating_sub(number);
        Some(Opened { number, len, late })
    }

    /// One of the peer's numbers, in the form in which to tell it that it was heard.
    pub(super) fn heard(&self, number: u64, has_several_paths: bool) -> Number {
        Number::new(number, self.peer_sends_long || has_several_paths)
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
