//! What all the matches of one relay share: the endpoint, the time, the limits and the counters.

use std::collections::VecDeque;
use std::time::{Duration, Instant, SystemTime};

pub(super) use frame_sync_proto::internal::transport::{HISTORY, MAIN, SIDE, SNAPSHOTS};
use frame_sync_proto::internal::{Dice, Notice, SealKey, Wire};
use frame_sync_proto::{Refusal, RefusalKind, Secret};
use fsp::{Channel, ConnectionId, Endpoint};

use super::config::Limits;
use super::event::Event;
use super::stats::{Load, Stats};
use super::tombstones::Tombstones;

/// The phases of ticks are multiples of this, so that matches of one period share wake-ups. Each
/// costs as much as ten packets.
const TICK_GRID_MS: u64 = 3;
/// An owner that never polls loses the events beyond these, but for results.
const MAX_EVENTS: usize = 65_536;
/// Refusals are only counted while this many events wait, so that they crowd out no result.
const MAX_EVENTS_FOR_REFUSALS: usize = 1024;

pub(super) struct Context {
    pub(super) endpoint: Endpoint,
    pub(super) now: Instant,
    /// The wall clock at one instant.
    pub(super) wall: (Instant, SystemTime),
    pub(super) limits: Limits,
    pub(super) record: bool,
    pub(super) confirm_results: bool,
    pub(super) ack_empty_frames: bool,
    /// While the worker is busy, no frame asks for an ack.
    pub(super) sheds_acks: bool,
    pub(super) secrets: Vec<Secret>,
    pub(super) audience: Option<String>,
    pub(super) seal_keys: Vec<SealKey>,
    pub(super) dice: Dice,
    pub(super) tombstones: Tombstones,
    pub(super) events: VecDeque<Event>,
    pub(super) stats: Stats,
    pub(super) load: Load,
    pub(super) load_elsewhere: Load,
    /// Where the grid of ticks begins.
    pub(super) origin: Instant,
    pub(super) phases_given: u32,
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

    /// Frames leave most of the main channel free, so only a client that has long stopped reading
    /// can fill it. That one must start over, since it would miss something.
    pub(super) fn notify(&mut self, id: ConnectionId, notice: &Notice<'_>) {
        if !self.send(id, MAIN, notice) {
            self.hang_up(id, frame_sync_proto::internal::close_code::RETRY);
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

    /// The load of the whole relay, its other workers included.
    pub(super) fn total_load(&self) -> Load {
        Load {
            // Each result that waits beyond the limit takes a match's place, which bounds them.
            matches: self.load.matches
                + self.load_elsewhere.matches
                + self.events.len().saturating_sub(MAX_EVENTS),
            connections: self.load.connections + self.load_elsewhere.connections,
            memory_bytes: self.load.memory_bytes + self.load_elsewhere.memory_bytes,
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

    /// The first tick of a new match, within one period from now.
    pub(super) fn first_tick(&mut self, period: Duration) -> Instant {
        self.phases_given = self.phases_given.wrapping_add(1);
        let period = period.as_millis() as u64;
        let phase = phase(self.phases_given, period);
        let soonest = (self.now - self.origin).as_millis() as u64 + 1;
        let wait = (phase + period - soonest % period) % period;
        self.origin + Duration::from_millis(soonest + wait)
    }
}

/// Multiples of the golden ratio spread any number of matches evenly over the period.
fn phase(number: u32, period_ms: u64) -> u64 {
    let phase = (u64::from(number.wrapping_mul(0x9e37_79b9)) * period_ms) >> 32;
    phase - phase % TICK_GRID_MS
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_ticks_of_matches_are_spread_evenly_over_the_grid() {
        let mut ticking = [0_u32; 66];
        for number in 0..440 {
            ticking[super::phase(number, 66) as usize] += 1;
        }
        for step in ticking.chunks(3) {
            assert!(matches!(step, [18..=22, 0, 0]), "{ticking:?}");
        }
    }
}
