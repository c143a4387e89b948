//! The transports that are measured, each behind the same small interface.

#[cfg(feature = "peers")]
pub(crate) mod enet;
pub(crate) mod fsp;
mod interface;
#[cfg(feature = "peers")]
pub(crate) mod kcp;
#[cfg(feature = "peers")]
mod quinn;
#[cfg(feature = "peers")]
mod renet;

use clap::builder::{PossibleValuesParser, TypedValueParser};

pub(crate) use self::interface::{CLIENT, End, Ends, Lane, Peer, SERVER};
use crate::report::Report;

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
