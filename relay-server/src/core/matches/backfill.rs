//! Old history: fetched from the clients after a recovery, and served to those that lack it.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Fetch, HISTORY_PIECE, Notice, Segment};
use frame_sync_proto::{Frame, Role};
use fsp::ConnectionId;

use super::allowance::Allowance;
use super::sealed_log::SealedLog;
use crate::core::effect::Effect;

/// How long a donor has before the next is asked as well. A late answer is still taken.
const DONOR_WAIT: Duration = Duration::from_secs(4);
/// How long a match that is over waits for history. Those who had it may all have gone.
const LAST_WAIT: Duration = Duration::from_secs(10);
/// The rest after a donor that had nothing.
const RETRY_WAIT: Duration = Duration::from_millis(200);
/// A client is served one piece in this time, so that it cannot keep the worker busy.
const PIECE_COST: Duration = Duration::from_millis(20);
/// A donor that gives fewer frames and fewer bytes than these has lost its turn.
const FAIR_PIECE: (u32, usize) = (1024, HISTORY_PIECE / 4);

#[derive(Debug)]
struct Client {
    id: ConnectionId,
    role: Role,
    /// It waits for older frames.
    fetch: Option<Fetch>,
    allowance: Allowance,
    /// It has been asked for older frames, and has not answered.
    owes: bool,
}

#[derive(Debug, Default)]
pub(super) struct Backfill {
    clients: Vec<Client>,
    donor: Option<ConnectionId>,
    ask_at: Option<Instant>,
    /// Where among the clients the search for a donor begins.
    turn: usize,
    /// Since when the match has been over with no history coming.
    starved_since: Option<Instant>,
}

impl Backfill {
    pub(super) fn add(&mut self, now: Instant, id: ConnectionId, role: Role) {
        self.clients.push(Client {
            id,
            role,
            fetch: None,
            allowance: Allowance::new(now),
            owes: false,
        });
    }

    pub(super) fn remove(&mut self, id: ConnectionId) {
        self.clients.retain(|client| client.id != id);
    }

    /// Asks the next donor for what the log lacks, if it is time.
    pub(super) fn ask(&mut self, now: Instant, log: &SealedLog) -> Option<Effect> {
        if log.has_all_history() || self.ask_at.is_some_and(|at| at > now) {
            return None;
        }
        self.turn += usize::from(self.donor.take().is_some());
        let count = self.clients.len();
        let mut order = (0..count).map(|offset| (self.turn + offset) % count);
        self.turn = order.find(|index| !self.clients[*index].owes)?;
        let donor = &mut self.clients[self.turn];
        (donor.owes, self.donor, self.ask_at) = (true, Some(donor.id), Some(now + DONOR_WAIT));
        let fetch = Fetch {
            before: log.log.base(),
            down_to: Frame(0),
        };
        Some(Effect::Notify(donor.id, Notice::Fetch(fetch)))
    }

    /// Takes a donor's answer into the log.
    pub(super) fn on_history(
        &mut self,
        now: Instant,
        id: ConnectionId,
        segment: Option<Segment<'_>>,
        log: &mut SealedLog,
    ) {
        let Some(index) = self.clients.iter().position(|client| client.id == id) else {
            return;
        };
        if !std::mem::take(&mut self.clients[index].owes) || log.is_trimmed() {
            return;
        }
        let before = log.base();
        if let Some(segment) = segment.filter(|segment| log.prepend(*segment)) {
            self.starved_since = None;
            let meagre = before.since(segment.from.next) < FAIR_PIECE.0
                && segment.bodies.len() < FAIR_PIECE.1;
            (self.donor, self.ask_at, self.turn) = (None, None, index + usize::from(meagre));
        } else if self.donor == Some(id) {
            self.ask_at = Some(now + RETRY_WAIT);
        }
    }

    pub(super) fn on_fetch(&mut self, id: ConnectionId, fetch: Fetch) {
        if let Some(client) = self.clients.iter_mut().find(|client| client.id == id) {
            client.fetch = Some(fetch);
        }
    }

    /// Offers `answer` each fetch that is due, which is none whose frames are still to come from a
    /// donor. One for which it gives false stays.
    pub(super) fn serve(
        &mut self,
        now: Instant,
        log: &SealedLog,
        mut answer: impl FnMut(ConnectionId, Role, Fetch) -> bool,
    ) {
        let is_all = log.has_all_history()
            || (log.checkpoint.concluded
                && *self.starved_since.get_or_insert(now) + LAST_WAIT <= now);
        for client in &mut self.clients {
            let is_served = |fetch: &mut Fetch| {
                (fetch.before.next > log.base() || is_all)
                    && !client.allowance.is_spent(now)
                    && answer(client.id, client.role, *fetch)
            };
            if client.fetch.take_if(is_served).is_some() {
                client.allowance.spend(now, PIECE_COST);
            }
        }
    }
}
