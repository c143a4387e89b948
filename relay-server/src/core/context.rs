//! What all the matches of one relay share: the endpoint, the time, the limits and the counters.

use std::collections::VecDeque;
use std::time::{Instant, SystemTime};

pub(super) use frame_sync_proto::internal::transport::{HISTORY, MAIN, SIDE, SNAPSHOTS};
use frame_sync_proto::internal::{Fetch, HISTORY_PIECE, Log, Notice, SealKey, Wire, close_code};
use frame_sync_proto::{Refusal, RefusalKind, Secret};
use fsp::{Channel, ConnectionId, Endpoint, Entropy};

use super::config::Limits;
use super::effect::Effect;
use super::event::{Event, MatchResult};
use super::stats::{Load, Stats};
use super::ticker::TickGrid;
use super::tombstones::Tombstones;

/// About what an idle connection takes.
const CONNECTION_BYTES: usize = 16 * 1024;
/// An owner that never polls loses the events beyond these, but for results.
const MAX_EVENTS: usize = 65_536;
/// Refusals are only counted while this many events wait, so that they crowd out no result.
const MAX_EVENTS_FOR_REFUSALS: usize = 1024;

pub(crate) struct Context {
    pub(super) endpoint: Endpoint,
    pub(super) now: Instant,
    /// The wall clock at one instant.
    pub(super) wall: (Instant, SystemTime),
    pub(super) limits: Limits,
    pub(super) record: bool,
    pub(super) inspect: bool,
    pub(super) confirm_results: bool,
    pub(super) ack_every_frame: bool,
    /// While the worker is busy, no frame asks for an ack.
    pub(super) sheds_acks: bool,
    pub(super) secrets: Vec<Secret>,
    pub(super) audience: Option<String>,
    /// It lets anyone in, with tickets that the last of its secrets signs.
    pub(super) is_open: bool,
    /// The scheme and port of its web listener.
    pub(super) web_port: Option<(&'static str, u16)>,
    pub(super) seal_keys: Vec<SealKey>,
    pub(super) random: Entropy,
    pub(super) tombstones: Tombstones,
    pub(super) events: VecDeque<Event>,
    pub(super) stats: Stats,
    pub(super) load: Load,
    pub(super) load_elsewhere: Load,
    pub(super) grid: TickGrid,
    pub(super) outgoing: Vec<u8>,
}

impl Context {
    pub(super) fn wall_time(&self) -> SystemTime {
        self.wall.1 + self.now.saturating_duration_since(self.wall.0)
    }

    pub(super) fn send<'a>(
        &mut self,
        id: ConnectionId,
        channel: Channel,
        message: &impl Wire<'a>,
    ) -> bool {
        self.outgoing.clear();
        message.write(&mut self.outgoing);
        self.endpoint
            .send(self.now, id, channel, &self.outgoing)
            .is_ok()
    }

    /// Sends unless the connection has `limit` bytes waiting on the channel.
    pub(super) fn send_within(
        &mut self,
        id: ConnectionId,
        (channel, limit): (Channel, usize),
        notice: &Notice<'_>,
    ) -> bool {
        self.endpoint.queued(id, channel) < limit && self.send(id, channel, notice)
    }

    /// Sends an encoded frame unless the connection has `limit` bytes of them waiting.
    pub(super) fn send_frame(
        &mut self,
        id: ConnectionId,
        message: &[u8],
        is_quiet: bool,
        limit: usize,
    ) -> bool {
        // Acks would be half of all the datagrams that a relay receives.
        let send = match (self.sheds_acks, self.ack_every_frame, is_quiet) {
            (true, ..) | (_, false, true) => Endpoint::send_quiet,
            (_, false, false) => Endpoint::send_steady,
            (_, true, _) => Endpoint::send,
        };
        self.endpoint.queued(id, MAIN) < limit
            && send(&mut self.endpoint, self.now, id, MAIN, message).is_ok()
    }

    /// Answers a fetch, unless the last answer is still on its way.
    pub(super) fn send_history(&mut self, id: ConnectionId, log: &Log, fetch: Fetch) -> bool {
        let (Fetch { before, down_to }, mut bodies) = (fetch, Vec::new());
        self.endpoint.queued(id, HISTORY) <= HISTORY_PIECE / 4 && {
            let segment = log.segment(before, down_to, HISTORY_PIECE, &mut bodies);
            self.send(id, HISTORY, &Notice::History { before, segment })
        }
    }

    pub(super) fn memory_of(&self, id: ConnectionId) -> usize {
        let queued = [MAIN, SIDE, HISTORY, SNAPSHOTS].map(|c| self.endpoint.queued(id, c));
        CONNECTION_BYTES + queued.iter().sum::<usize>()
    }

    pub(super) fn apply(&mut self, effects: impl IntoIterator<Item = Effect>) {
        for effect in effects {
            match effect {
                Effect::Notify(id, notice) => self.notify(id, &notice),
                Effect::Refuse(id, refusal) => self.refuse(id, refusal),
                Effect::Evict(id, refusal) => {
                    self.count_refusal(id, refusal.clone());
                    self.endpoint
                        .abort(id, refusal.kind().code(), refusal.message());
                }
                Effect::HangUp(id, code) => self.hang_up(id, code),
            }
        }
    }

    /// Frames leave most of the main channel free, so only a client that has long stopped reading
    /// can fill it. That one must start over, since it would miss something.
    pub(super) fn notify(&mut self, id: ConnectionId, notice: &Notice<'_>) {
        if !self.send(id, MAIN, notice) {
            self.hang_up(id, close_code::RETRY);
        }
    }

    pub(super) fn hang_up(&mut self, id: ConnectionId, code: u16) {
        self.endpoint.abort(id, code, "");
    }

    /// Ends a connection with the reason, after what has been sent on it.
    pub(super) fn refuse(&mut self, id: ConnectionId, refusal: Refusal) {
        self.endpoint
            .close(id, refusal.kind().code(), refusal.message());
        self.count_refusal(id, refusal);
    }

    pub(super) fn count_refusal(&mut self, id: ConnectionId, refusal: Refusal) {
        // A seat that leaves is only being seen off.
        if refusal.kind() == RefusalKind::Left {
            return;
        }
        *self.stats.refusals.entry(refusal.kind()).or_default() += 1;
        if let Some(peer) = self.endpoint.peer(id)
            && self.events.len() < MAX_EVENTS_FOR_REFUSALS
        {
            self.events.push_back(Event::Refused {
                address: peer.address(),
                refusal,
            });
        }
    }

    pub(super) fn emit(&mut self, event: Event) {
        if self.events.len() < MAX_EVENTS || matches!(event, Event::Result(_)) {
            self.events.push_back(event);
        }
    }

    pub(super) fn emit_some(&mut self, event: Option<Event>) {
        event.into_iter().for_each(|event| self.emit(event));
    }

    /// The load of the whole relay, its other workers included.
    pub(super) fn total_load(&self) -> Load {
        Load {
            // Each result that waits beyond the limit takes a match's place, which bounds them.
            matches: self.load.matches
                + self.load_elsewhere.matches
                + self.events.len().saturating_sub(MAX_EVENTS),
            connections: self.load.connections + self.load_elsewhere.connections,
            memory_bytes: self.load.memory_bytes + self.load_elsewhere.memory_bytes,
            is_backed_up: self.load_elsewhere.is_backed_up,
        }
    }

    /// What one match may keep: less than the limit while the relay is short of memory.
    pub(super) fn history_allowance(&self) -> usize {
        let load = self.total_load();
        if load.memory_bytes <= self.limits.memory_bytes {
            return self.limits.history_bytes;
        }
        let share = self.limits.memory_bytes / load.matches.max(1) as u64;
        self.limits
            .history_bytes
            .min(share.try_into().unwrap_or(usize::MAX))
    }

    /// Publishes a match's result, and remembers that the match has ended.
    pub(super) fn publish(&mut self, result: MatchResult) {
        let (now, limit) = (self.wall_time(), self.limits.remembered_matches);
        self.tombstones.insert(result.tombstone(), now, limit);
        self.emit(Event::Result(result));
    }
}
