//! What a benchmark asks of any transport.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Instant;

pub(crate) const CLIENT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 1);
pub(crate) const SERVER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 2)), 2);

/// The kind of traffic. FSP carries both at once; a peer is tuned for one and carries only that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    Urgent,
    Bulk,
}

/// One end of a reliable, ordered connection. Unlike an `fsp::Node`, it may use a larger datagram.
pub(crate) trait End {
    fn receive(&mut self, now: Instant, from: SocketAddr, datagram: &mut [u8]);
    /// Runs the timers, and gives `out` each datagram to send.
    fn transmit(&mut self, now: Instant, out: &mut dyn FnMut(&[u8]));
    fn next_deadline(&mut self) -> Option<Instant>;
    fn is_open(&self) -> bool;
    /// Whether there was room for the message.
    fn send(&mut self, now: Instant, lane: Lane, message: &[u8]) -> bool;
    /// Replaces `message` with the next one, if one has arrived.
    fn recv(&mut self, lane: Lane, message: &mut Vec<u8>) -> bool;

    /// As [`receive`](Self::receive), for a transport that can use several paths.
    fn receive_on(&mut self, now: Instant, from: fsp::Path, datagram: &mut [u8]) {
        self.receive(now, from.remote, datagram);
    }

    /// As [`transmit`](Self::transmit), with the index of each datagram's path.
    fn transmit_on(&mut self, now: Instant, out: &mut dyn FnMut(u8, &[u8])) {
        self.transmit(now, &mut |datagram| out(0, datagram));
    }
}

/// The client, then the server.
pub(crate) type Ends = [Box<dyn End>; 2];

pub(crate) struct Peer {
    pub(crate) name: &'static str,
    pub(super) settings: fn(Lane) -> String,
    pub(crate) ends: fn(Lane, Instant, u64) -> Ends,
}

impl Peer {
    pub(crate) fn is_fsp(&self) -> bool {
        self.name == "fsp"
    }
}
