//! One relay's place on the network, and what has happened there.

use std::collections::BTreeMap;
use std::time::Duration;

use frame_sync_proto::{Epoch, Instance};
use fsp::sim::{Network, Wake};
use relay_server::{Event, Relay};

use super::host::Host;

/// A relay's machine. What its processes reported outlives them.
pub(super) struct Machine {
    pub(super) host: Host<Relay>,
    pub(super) events: Vec<(Duration, Event)>,
    pub(super) replays: BTreeMap<(String, Epoch, Instance), Vec<u8>>,
}

impl Machine {
    pub(super) fn deliver(&mut self, network: &mut Network, wake: Wake) {
        self.host.deliver(network, wake);
        self.take_events(network);
    }

    pub(super) fn flush(&mut self, network: &mut Network) {
        self.host.flush(network);
        self.take_events(network);
    }

    fn take_events(&mut self, network: &Network) {
        while let Some(event) = self.host.node.as_mut().and_then(Relay::poll_event) {
            match event {
                Event::Replay {
                    match_id,
                    epoch,
                    instance,
                    bytes,
                    ..
                } => {
                    self.replays
                        .entry((match_id, epoch, instance))
                        .or_default()
                        .extend(bytes);
                }
                event => self.events.push((network.elapsed(), event)),
            }
        }
    }
}
