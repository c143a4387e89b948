//! The contract between a core and whatever carries its datagrams.

use std::net::{IpAddr, SocketAddr};

use web_time::Instant;

use crate::{Carrier, MAX_DATAGRAM};

/// How many paths a connection can have.
pub const MAX_PATHS: usize = 4;

/// The two ends of a datagram's journey, seen from this side.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Path {
    /// The peer's address.
    pub remote: SocketAddr,
    /// The address that the peer dialled, where the socket can tell. Replies leave from it.
    pub local: Option<IpAddr>,
    /// Which of this side's [paths](crate::Config::paths) it takes: 0 where there is only one.
    pub index: u8,
    /// Which socket of that path. A client that gets no answer tries a new number, to be given a
    /// new port. Whoever has only one socket may ignore this.
    pub flow: u8,
    /// What carries the datagram.
    pub carrier: Carrier,
}

impl Path {
    /// A path to `remote`, from the address `local` if that is known.
    pub fn new(remote: SocketAddr, local: Option<IpAddr>) -> Self {
        let (index, flow) = (0, 0);
        Self {
            remote,
            local,
            index,
            flow,
            carrier: Carrier::Udp,
        }
    }

    /// The same addresses, on the path of that index.
    pub fn on(self, index: u8) -> Self {
        Self { index, ..self }
    }

    /// The same path, by that carrier.
    pub fn by(self, carrier: Carrier) -> Self {
        Self { carrier, ..self }
    }
}

impl From<SocketAddr> for Path {
    fn from(remote: SocketAddr) -> Self {
        Self::new(remote, None)
    }
}

/// A datagram that a [`Node`] wrote into the caller's buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transmit {
    /// Where it goes.
    pub path: Path,
    /// How many bytes of the buffer it fills.
    pub len: usize,
}

impl Transmit {
    /// A datagram of `len` bytes for `path`.
    pub fn new(path: Path, len: usize) -> Self {
        Self { path, len }
    }
}

/// A state machine with no socket, thread or clock: time and datagrams go in, datagrams and one
/// deadline come out.
///
/// Whoever runs a node feeds it what arrives, calls [`poll_transmit`](Self::poll_transmit) until
/// that gives `None`, and sleeps until the next datagram or the
/// [`next_deadline`](Self::next_deadline).
pub trait Node {
    /// Takes in a datagram. It may be decrypted in place.
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]);

    /// Runs the timers that are due and writes the next datagram to send, if there is one.
    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit>;

    /// When [`poll_transmit`](Self::poll_transmit) next has work if nothing arrives. Once that has
    /// given `None` at some time, the deadline lies after that time.
    fn next_deadline(&self) -> Option<Instant>;

    /// Says that these few datagrams are about to be received, so that a node with many
    /// connections can bring theirs into the processor's cache together. It changes nothing, and
    /// need not be called.
    #[doc(hidden)]
    fn prefetch(&self, _datagrams: &[&[u8]]) {}

    /// The bytes that the node has accepted for sending and still has to deliver. Dropping a
    /// [`Handle`](crate::Handle) waits while this shrinks.
    fn undelivered(&self) -> usize {
        0
    }
}
