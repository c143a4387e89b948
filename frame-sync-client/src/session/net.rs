//! The session's FSP endpoint, speaking in messages.

use std::net::SocketAddr;
use std::time::Instant;

use frame_sync_proto::Ticket;
use frame_sync_proto::internal::{MAX_MESSAGE, Request, VERSION, Wire, route};
use fsp::{AckProfile, Channel, ConnectError, ConnectionId, Credentials, Endpoint, Key, Stats};

use crate::error::Error;

/// Frames, commands, and whatever must keep its order with them.
pub(super) const MAIN: Channel = Channel::urgent(0);
pub(super) const SIDE: Channel = Channel::urgent(1);
pub(super) const HISTORY: Channel = Channel::bulk(0);
pub(super) const SNAPSHOTS: Channel = Channel::bulk(1);

pub(super) struct Net {
    pub(super) endpoint: Endpoint,

    outgoing: Vec<u8>,
}

impl Net {
    pub(super) fn new(ack_profile: AckProfile, seed: [u8; 32]) -> Result<Self, Error> {
        let config = fsp::Config::default()
            .ack_profile(ack_profile)
            .urgent_channels(2)
            .bulk_channels(2)
            .max_message(MAX_MESSAGE);
        let endpoint = Endpoint::client(config, seed).map_err(|e| Error::Config(e.to_string()))?;
        Ok(Self {
            endpoint,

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
        let credentials = ticket.map_or_else(Credentials::keyless, |ticket| {
            let (identity, key) = ticket.credentials();
            let match_id = ticket.claims().params().match_id();
            Credentials::new(identity, Key::from(key)).route(route(match_id))
        });
        let id = self.endpoint.connect(now, addresses, &credentials)?;

        self.request(now, id, &Request::Hello { version: VERSION });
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
