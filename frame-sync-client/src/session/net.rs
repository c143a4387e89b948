//! The session's FSP endpoint, speaking in messages.

use std::net::SocketAddr;

use frame_sync_proto::Ticket;
pub(crate) use frame_sync_proto::internal::transport::{HISTORY, MAIN, SIDE, SNAPSHOTS};
use frame_sync_proto::internal::{Request, VERSION, Wire, transport};
use fsp::{
    Channel, ConnectError, ConnectionId, Credentials, Endpoint, MAX_DATAGRAM, MAX_PATHS, Node,
    Path, PathStats, Stats, Transmit,
};
use web_time::Instant;

use super::options::Options;
use crate::error::Error;

pub(crate) struct Net {
    pub(crate) endpoint: Endpoint,
    /// The game's own, which every relay is told.
    pub(crate) build: Option<String>,
    outgoing: Vec<u8>,
    /// Only the counters, which take in every datagram of every connection: all of it costs data.
    traffic: [PathStats; MAX_PATHS],
    paths: u8,
}

impl Net {
    pub(crate) fn new(options: &Options, seed: [u8; 32]) -> Result<Self, Error> {
        let config = transport::config()
            .ack_profile(options.ack_profile)
            .paths(options.paths)
            .path_mode(options.path_mode);
        let carriers = (0..).zip(options.carriers);
        let config = carriers.fold(config, |it, (index, carrier)| it.carrier(index, carrier));
        let mut traffic = [PathStats::default(); MAX_PATHS];
        (traffic.iter_mut().zip(options.carriers)).for_each(|(it, carrier)| it.carrier = carrier);
        let endpoint = Endpoint::client(config, seed).map_err(|e| Error::Config(e.to_string()))?;
        Ok(Self {
            endpoint,
            build: None,
            outgoing: Vec::new(),
            traffic,
            paths: options.paths,
        })
    }

    pub(crate) fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        if let Some(traffic) = self.traffic.get_mut(usize::from(path.index)) {
            traffic.bytes_received += datagram.len() as u64;
            traffic.packets_received += 1;
        }
        self.endpoint.receive(now, path, datagram);
    }

    pub(crate) fn poll_transmit(
        &mut self,
        now: Instant,
        buffer: &mut [u8; MAX_DATAGRAM],
    ) -> Option<Transmit> {
        let transmit = self.endpoint.poll_transmit(now, buffer)?;
        let traffic = &mut self.traffic[usize::from(transmit.path.index)];
        traffic.bytes_sent += transmit.len as u64;
        traffic.packets_sent += 1;
        Some(transmit)
    }

    /// How a path does on the connection `id`, with all that it has ever carried.
    pub(crate) fn path_stats(&self, id: Option<ConnectionId>, index: u8) -> Option<PathStats> {
        let mut stats = *self.traffic[..self.paths.into()].get(usize::from(index))?;
        if let Some(now) = id.and_then(|id| self.endpoint.path_stats(id, index)) {
            (stats.state, stats.rtt) = (now.state, now.rtt);
            (stats.loss_in, stats.loss_out) = (now.loss_in, now.loss_out);
        }
        Some(stats)
    }

    /// Connects with the ticket, or without a key for a room.
    pub(crate) fn dial(
        &mut self,
        now: Instant,
        addresses: &[SocketAddr],
        ticket: Option<&Ticket>,
    ) -> Result<ConnectionId, ConnectError> {
        let credentials = ticket.map_or_else(Credentials::keyless, transport::credentials);
        let id = self.endpoint.connect(now, addresses, &credentials)?;
        self.request(now, id, &Request::Hello { version: VERSION });
        if let Some(build) = ticket.and(self.build.clone()) {
            self.request(now, id, &Request::Build { build: &build });
        }
        Ok(id)
    }

    /// The main channel holds far more than a client may have in flight, so this fails only on a
    /// connection that has ended, and then the session hears of that.
    pub(crate) fn request(&mut self, now: Instant, id: ConnectionId, request: &Request<'_>) {
        self.send(now, id, MAIN, request);
    }

    pub(crate) fn send<'a>(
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

    pub(crate) fn hang_up(&mut self, id: ConnectionId, code: u16) {
        self.endpoint.abort(id, code, "");
    }

    pub(crate) fn stats(&self, id: ConnectionId) -> Option<Stats> {
        self.endpoint.stats(id)
    }
}

/// `current`, with the counters of `past` added.
pub(crate) fn add_counters(mut current: Stats, past: &Stats) -> Stats {
    current.bytes_sent += past.bytes_sent;
    current.bytes_received += past.bytes_received;
    current.packets_sent += past.packets_sent;
    current.packets_received += past.packets_received;
    current.bare_acks_sent += past.bare_acks_sent;
    current.bare_acks_received += past.bare_acks_received;
    current
}
