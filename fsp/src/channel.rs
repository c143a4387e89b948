//! The names of a connection's channels.

use std::fmt;

/// The most channels that one lane can have.
pub(crate) const MAX_CHANNELS: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Lane {
    Urgent,
    Bulk,
    Datagram,
}

/// One of a connection's independent sequences of messages. A stalled channel holds up no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Channel {
    pub(crate) lane: Lane,
    pub(crate) index: u8,
}

impl Channel {
    /// The first urgent channel.
    pub const URGENT: Self = Self::urgent(0);
    /// The first bulk channel.
    pub const BULK: Self = Self::bulk(0);
    /// Messages that are sent once, and may be lost or reordered. Each has at most
    /// [`MAX_DATAGRAM_MESSAGE`](crate::MAX_DATAGRAM_MESSAGE) bytes.
    pub const DATAGRAM: Self = Self {
        lane: Lane::Datagram,
        index: 0,
    };

    /// Reliable and ordered, with as many copies as it takes to arrive on time. For small messages.
    pub const fn urgent(index: u8) -> Self {
        Self {
            lane: Lane::Urgent,
            index,
        }
    }

    /// Reliable and ordered, sent once and congestion-controlled. For files and snapshots.
    pub const fn bulk(index: u8) -> Self {
        Self {
            lane: Lane::Bulk,
            index,
        }
    }

    /// A reliable channel's four bits in a frame.
    pub(crate) fn to_wire(self) -> u8 {
        self.index + u8::from(self.lane == Lane::Bulk) * MAX_CHANNELS
    }

    pub(crate) fn from_wire(bits: u8) -> Self {
        bits.checked_sub(MAX_CHANNELS)
            .map_or(Self::urgent(bits), Self::bulk)
    }
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lane {
            Lane::Urgent => write!(f, "urgent {}", self.index),
            Lane::Bulk => write!(f, "bulk {}", self.index),
            Lane::Datagram => f.write_str("datagram"),
        }
    }
}
