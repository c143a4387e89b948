//! The transports that are measured, each behind the same small interface.

#[cfg(feature = "peers")]
pub(crate) mod enet;
mod fsp;
#[cfg(feature = "peers")]
pub(crate) mod kcp;
#[cfg(feature = "peers")]
mod quinn;
#[cfg(feature = "peers")]
mod renet;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Instant;

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::report::Report;

pub(crate) const CLIENT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 1);
pub(crate) const SERVER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 2)), 2);

pub(crate) const FSP: &Peer = &fsp::PEER;

pub(crate) const ALL: &[&Peer] = &[
    FSP,
    #[cfg(feature = "peers")]
    &kcp::TURBO,
    #[cfg(feature = "peers")]
    &kcp::TWICE,
    #[cfg(feature = "peers")]
    &enet::PEER,
    #[cfg(feature = "peers")]
    &renet::DEFAULT,
    #[cfg(feature = "peers")]
    &renet::QUICK,
    #[cfg(feature = "peers")]
    &quinn::PEER,
];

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
}

/// The client, then the server.
pub(crate) type Ends = [Box<dyn End>; 2];

pub(crate) struct Peer {
    pub(crate) name: &'static str,
    settings: fn(Lane) -> String,
    pub(crate) ends: fn(Lane, Instant, u64) -> Ends,
}

impl Peer {
    pub(crate) fn is_fsp(&self) -> bool {
        self.name == FSP.name
    }
}

/// The options that every comparison of transports takes.
#[derive(clap::Args)]
pub(crate) struct Choice {
    /// The transports to measure [default: all]
    #[arg(long = "peer", value_name = "PEER", value_delimiter = ',', value_parser = parser())]
    peers: Vec<&'static Peer>,
}

impl Choice {
    /// The chosen peers, whose settings are printed.
    pub(crate) fn announce(&self, lane: Lane, report: &Report) -> &[&'static Peer] {
        let peers = if self.peers.is_empty() {
            ALL
        } else {
            &self.peers
        };
        for peer in peers {
            report.note(format_args!("{}: {}", peer.name, (peer.settings)(lane)));
        }
        peers
    }
}

fn parser() -> impl TypedValueParser<Value = &'static Peer> {
    PossibleValuesParser::new(ALL.iter().map(|peer| peer.name)).try_map(|name| {
        ALL.iter()
            .copied()
            .find(|peer| peer.name == name)
            .ok_or("no such peer")
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use ::fsp::sim::Link;

    use super::*;
    use crate::flow::Flow;
    use crate::wire::Wire;

    #[test]
    fn every_peer_carries_a_transfer_over_a_lossy_link() {
        for peer in ALL {
            let mut wire = Wire::connect(peer, Lane::Bulk, 1, &Link::wifi(), 1).expect(peer.name);
            wire.flows.push(Flow::transfer(Duration::ZERO, 100_000));
            wire.run_until(|wire| wire.flows[0].is_done())
                .expect(peer.name);
            assert_eq!(wire.flows[0].bytes_arrived(), 100_000, "{}", peer.name);
        }
    }
}
