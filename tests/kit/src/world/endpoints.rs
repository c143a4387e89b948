//! Bare endpoints in a [`World`], through which a test speaks the protocol by hand.

use std::time::Instant;

use fsp::Endpoint;
use fsp::sim::{HostId, Link};

use super::World;
use super::host::Host;

impl World {
    /// Gives `endpoint` a host of its own. The world runs it, and leaves its events and messages.
    pub fn add_endpoint(&mut self, endpoint: Endpoint, link: Link) -> HostId {
        let address = ([198, 51, 100, self.endpoints.len() as u8], 50_000).into();
        let id = self.network.add_host(address, link);
        self.endpoints
            .insert(id.index(), Host::new(id, Some(endpoint)));
        id
    }

    /// Calls on the endpoint of `host`, with the time.
    #[track_caller]
    pub fn on_endpoint<R>(
        &mut self,
        host: HostId,
        call: impl FnOnce(&mut Endpoint, Instant) -> R,
    ) -> R {
        let host = self.endpoints.get_mut(&host.index());
        let host = host.expect("the host has no bare endpoint");
        let endpoint = host.node.as_mut().expect("nothing kills an endpoint");
        let answer = call(endpoint, self.network.now());
        host.flush(&mut self.network);
        answer
    }
}
