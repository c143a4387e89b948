//! Messages that pass between clients outside the frames, such as chat.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{MAX_NOTE, Notice, Reader, Request};
use frame_sync_proto::{Params, Role};
use fsp::ConnectionId;

use super::allowance::Allowance;

/// What each message costs on top of its length.
const OVERHEAD: usize = 64;

#[derive(Debug)]
struct Client {
    id: ConnectionId,
    role: Role,
    allowance: Allowance,
    /// Its messages wait in the transport, whose credit holds it back.
    throttled: bool,
}

#[derive(Debug)]
pub(super) struct SideMessages {
    clients: Vec<Client>,
    bytes_per_second: usize,
    /// Spectators hear nothing that would give away a delayed match.
    reach_spectators: bool,
}

impl SideMessages {
    pub(super) fn new(params: &Params, bytes_per_second: usize) -> Self {
        Self {
            clients: Vec::new(),
            bytes_per_second,
            reach_spectators: params.spectator_delay().is_zero(),
        }
    }

    pub(super) fn add(&mut self, now: Instant, id: ConnectionId, role: Role) {
        self.clients.push(Client {
            id,
            role,
            allowance: Allowance::new(now),
            throttled: false,
        });
    }

    pub(super) fn remove(&mut self, id: ConnectionId) {
        self.clients.retain(|client| client.id != id);
    }

    /// Whether the connection's next message may be read now. If not, it counts as throttled.
    pub(super) fn may_read(&mut self, now: Instant, id: ConnectionId) -> bool {
        let client = self.clients.iter_mut().find(|client| client.id == id);
        client.is_some_and(|client| {
            client.throttled = client.allowance.is_spent(now);
            !client.throttled
        })
    }

    pub(super) fn throttled(&self) -> Vec<ConnectionId> {
        let throttled = self.clients.iter().filter(|client| client.throttled);
        throttled.map(|client| client.id).collect()
    }

    /// Charges `sender` for a message, and gives what to send to whom. Spectators reach nobody.
    pub(super) fn route<'a>(
        &mut self,
        now: Instant,
        sender: ConnectionId,
        message: &'a [u8],
    ) -> Option<(Notice<'a>, impl Iterator<Item = ConnectionId>)> {
        let client = self.clients.iter_mut().find(|client| client.id == sender)?;
        let share = (message.len() + OVERHEAD) as f64 / self.bytes_per_second as f64;
        client.allowance.spend(now, Duration::from_secs_f64(share));
        let Ok(Request::Side { to, bytes }) = Reader::new(message).get() else {
            return None;
        };
        let (role, reach_spectators) = (client.role, self.reach_spectators);
        let others = self.clients.iter().filter(move |other| other.id != sender);
        let addressed = others.filter(move |other| match to {
            Some(seats) => other.role.seat().is_some_and(|seat| seats.contains(seat)),
            None => other.role != Role::Spectator || reach_spectators,
        });
        let from = role.seat();
        (role != Role::Spectator && bytes.len() <= MAX_NOTE).then(|| {
            (
                Notice::Side { from, bytes },
                addressed.map(|other| other.id),
            )
        })
    }
}
