//! An endpoint's side that faces the network: which connection each datagram is for.

use std::time::Instant;

use log::trace;

use super::{Endpoint, Listener};
use crate::connection::Connection;
use crate::prefetch::Purpose;
use crate::time::{AT_ONCE, NEVER, Nanos};
use crate::wire::handshake::Hint;
use crate::wire::packet::{Described, Header, Packet};
use crate::{MAX_DATAGRAM, Node, Path, Transmit};

/// Connections go before replies to strangers, but on a server that always has more to send, not
/// so many that nobody could get in.
const MAX_AHEAD_OF_REPLY: u8 = 8;

impl Endpoint {
    fn has_reply(&self) -> bool {
        self.listener.as_ref().is_some_and(Listener::has_reply)
    }

    fn take_reply(&mut self, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.ahead_of_reply = 0;
        self.listener.as_mut()?.take_reply(buffer)
    }

    /// Returns whether a connection took the packet.
    fn on_sealed(&mut self, now: Nanos, path: Path, header: Header, packet: &[u8]) -> bool {
        let Self {
            slots, workspace, ..
        } = self;
        let index = usize::from(header.to);
        if slots.at(index).is_none() {
            let listener = self.listener.as_mut();
            let Some((id, arrival)) = listener.and_then(|l| l.on_sealed(header, packet, workspace))
            else {
                return false;
            };
            let mut connection =
                Connection::server(now, id, &self.config, arrival, path, &mut workspace.entropy);
            let has_room = slots.owned() < self.config.max_connections;
            if !has_room {
                connection.turn_away_as_full(now);
            }
            slots.fill(id, connection, has_room);
            slots.wake(index);
        }
        let Some(connection) = slots.at(index) else {
            return false;
        };
        let is_taken = connection.receive(now, path, header, packet, workspace);
        slots.settle(now, index);
        is_taken
    }
}

impl Node for Endpoint {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        let now = self.clock.advance(now);
        let packet = Packet::parse(datagram);
        if let Some(Packet::Sealed(header)) = packet {
            if !self.on_sealed(now, path, header, datagram) {
                trace!(
                    "< {} {}: replayed, forged or stale",
                    path.remote,
                    Described(datagram)
                );
            }
            return;
        }
        trace!("< {} {}", path.remote, Described(datagram));
        match (packet, &mut self.listener) {
            (Some(Packet::Welcome { to, noise }), _) => {
                if let Some(client) = self.slots.at(to.into()) {
                    let learned = client.on_welcome(now, path.remote, noise);
                    self.known_key = learned.or(self.known_key.take());
                    self.slots.settle(now, to.into());
                }
            }
            (Some(Packet::Hint(greeting, hint)), _) => {
                if let Some(client) = self.slots.at(greeting.client.into()) {
                    let entropy = &mut self.workspace.entropy;
                    client.on_hint(now, path.remote, greeting, hint, entropy);
                    self.slots.settle(now, greeting.client.into());
                }
            }
            (Some(Packet::Hello(hello)), Some(listener)) => {
                listener.on_hello(
                    now,
                    path,
                    hello,
                    &self.config,
                    &mut self.slots,
                    &mut self.workspace.entropy,
                );
            }
            (Some(Packet::ForeignHello(greeting)), Some(listener)) => {
                listener.hint(path, greeting, Hint::WrongVersion);
            }
            (Some(Packet::Probe), Some(listener)) => listener.on_probe(now, path, datagram),
            _ => {}
        }
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        let now = self.clock.advance(now);
        if self.has_reply() {
            if self.ahead_of_reply == MAX_AHEAD_OF_REPLY {
                return self.take_reply(buffer);
            }
            self.ahead_of_reply += 1;
        }
        let Self {
            slots,
            workspace,
            sheds_echoes,
            reminder_at,
            ..
        } = self;
        if *reminder_at == AT_ONCE {
            *reminder_at = now + 1;
        } else if *reminder_at <= now {
            *reminder_at = NEVER;
        }
        while let Some(index) = slots.next_due(now) {
            let Some(connection) = slots.at(index) else {
                continue;
            };
            let transmit = connection.poll_transmit(now, buffer, workspace, *sheds_echoes);
            let signalled = slots.signalled();
            slots.settle(now, index);
            if slots.signalled() > signalled {
                *reminder_at = now + 1;
            }
            if transmit.is_some() {
                return transmit;
            }
        }
        self.take_reply(buffer)
    }

    fn prefetch(&self, datagrams: &[&[u8]]) {
        self.slots.prefetch(
            Purpose::Receive,
            datagrams
                .iter()
                .filter_map(|datagram| Header::addressee(datagram)),
        );
    }

    fn undelivered(&self) -> usize {
        self.slots.connections().map(Connection::undelivered).sum()
    }

    fn next_deadline(&self) -> Option<Instant> {
        let now = self.clock.now();
        let deadline = if self.has_reply() {
            now
        } else {
            self.slots.deadline(now).min(self.reminder_at)
        };
        (deadline != NEVER).then(|| self.clock.instant(deadline))?
    }
}
