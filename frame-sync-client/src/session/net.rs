//! The session's FSP endpoint, speaking in messages.

use std::net::SocketAddr;
use std::time::Instant;

use frame_sync_proto::Ticket;
pub(super) use frame_sync_proto::internal::transport::{HISTORY, MAIN, SIDE, SNAPSHOTS};
use frame_sync_proto::internal::{Request, VERSION, Wire, transport};
use fsp::{AckProfile, Channel, ConnectError, ConnectionId, Credentials, Endpoint, Stats};

use crate::error::Error;

pub(super) struct Net {
    pub(super) endpoint: Endpoint,
    /// The game's own, which every relay is told.
    pub(super) build: Option<String>,
    outgoing: Vec<u8>,
}

impl Net {
    pub(super) fn new(ack_profile: AckProfile, seed: [u8; 32]) -> Result<Self, Error> {
        let config = transport::config().ack_profile(ack_profile);
        let endpoint = Endpoint::client(config, seed).map_err(|e| Error::Config(e.to_string()))?;
        Ok(Self {
            endpoint,
            build: None,
            outgoing: Vec::new(),
        })
    }

    /// Connects with the ticket, or without a key to ask an open relay for one.
    pub(super) fn dial(
        &mut self,
        now: Instant,
        addresses: &[SocketAddr],
        ticket: Option<&Ticket>,
    ) -> Result<ConnectionId, ConnectError> {
        let credentials = ticket.map_or_else(Credentials::keyless, transport::credentials);
        let id = self.endpoint.connect(now, addresses, &credentials)?;
        self.request(now, id, &Request::Hello { version: VERSION });
        if let Some(build) = self.build.clone() {
            self.request(now, id, &Request::Build { build: &build });
        }
        Ok(id)
    }

    /// The main channel holds far more than a client may have in flight, so this fails only on a
    /// connection that has ended, and then the session hears of that.
    pub(super) fn request(&mut self, now: Instant, id: ConnectionId, request: &Request<'_>) {
        self.send(now, id, MAIN, request);
    }

    pub(super) fn send<'a>(
        &mut self,
        now: Instant,
        id: ConnectionId,
        channel: Channel,
        message: &impl Wire<'a>,
    ) -> bool {
        self.outgoing.clear();
        message.write(&mut self.outgoing);
        self.endpoint.send(now, id, channel, &self.outgoing).is_ok()
    }

    pub(super) fn hang_up(&mut self, id: ConnectionId, code: u16) {
        self.endpoint.abort(id, code, "");
    }

    pub(super) fn stats(&self, id: ConnectionId) -> Option<Stats> {
        self.endpoint.stats(id)
    }
}

/// `current`, with the counters of `past` added.
pub(super) fn add_counters(mut current: Stats, past: &Stats) -> Stats {
    current.bytes_sent += past.bytes_sent;
    current.bytes_received += past.bytes_received;
    current.packets_sent += past.packets_sent;
    current.packets_received += past.packets_received;
    current.bare_acks_sent += past.bare_acks_sent;
    current.bare_acks_received += past.bare_acks_received;
    current
}
