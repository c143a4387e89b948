//! What an endpoint tells its owner.

use std::fmt;

use crate::Disconnect;

/// An endpoint's handle for one connection. It is never reused, and means nothing to the peer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ConnectionId {
    pub(crate) slot: u32,
    pub(crate) generation: u32,
}

impl ConnectionId {
    /// A small number that no other open connection of the endpoint has, for indexing a table.
    /// It is given out again once the connection's [`Event::Closed`] has been handled.
    pub fn index(self) -> usize {
        self.slot as usize
    }

    /// The id by which the peer addresses its packets.
    pub(crate) fn wire(self) -> u16 {
        self.slot as u16
    }
}

impl fmt::Display for ConnectionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.slot, self.generation)
    }
}

/// Something that happened to a connection.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Event {
    /// A client has proved that it is live and holds its key. Accept or refuse it.
    Incoming(ConnectionId),
    /// The server has accepted.
    Connected(ConnectionId),
    /// Some channel has a message. Raised again for later arrivals, but never queued twice.
    Readable(ConnectionId),
    /// There is room again after [`SendError::Full`](crate::SendError::Full).
    Writable(ConnectionId),
    /// The connection has ended. This is its last event. Messages that arrived before it were
    /// offered by [`Readable`](Self::Readable), and can be read until the next event is polled.
    Closed(ConnectionId, Disconnect),
}
