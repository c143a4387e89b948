//! When a match starts, and who is out of it before that.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Sequencer, Withdrawals};
use frame_sync_proto::{Params, RemovalReason, Seat, SeatSet};

use super::sealed_log::SealedLog;

/// How long each offer of a log puts the load timeout off.
const HOLD: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LobbyEnd {
    Start,
    /// Too few seats were ready in time, or too few are left.
    TimedOut,
}

#[derive(Debug)]
pub(super) struct Lobby {
    deadline: Instant,
    /// No hold puts the deadline off beyond this.
    last_deadline: Instant,
    /// The seats that the start waits for. Any others can only join them.
    starters: SeatSet,
    several_relays: bool,
    /// The seats that have asked for the start.
    begun: SeatSet,
    left: SeatSet,
    kicked: SeatSet,
    /// How many seats can reach this relay.
    reach: u8,
}

impl Lobby {
    pub(super) fn new(
        now: Instant,
        params: &Params,
        several_relays: bool,
        longest_hold: Duration,
    ) -> Self {
        Self {
            deadline: now + params.load_timeout(),
            last_deadline: now + params.load_timeout() + longest_hold,
            starters: (0..params.seats() as u8).map(Seat).collect(),
            several_relays,
            begun: SeatSet::EMPTY,
            left: SeatSet::EMPTY,
            kicked: SeatSet::EMPTY,
            reach: 0,
        }
    }

    /// Takes the word of a room's ticket for who was in the room.
    pub(super) fn wait_only_for(&mut self, starters: Option<SeatSet>) {
        self.starters = starters.unwrap_or(self.starters);
    }

    /// The fewest ready starters that may start.
    fn quorum(&self, params: &Params) -> usize {
        // Two lobbies on different relays must not both be able to start.
        match self.several_relays {
            true => params.min_seats().max(self.starters.len() / 2 + 1),
            false => params.min_seats(),
        }
    }

    pub(super) fn set_begun(&mut self, seat: Seat, begun: bool) {
        self.begun.set(seat, begun);
    }

    pub(super) fn reach(&self) -> u8 {
        self.reach
    }

    pub(super) fn set_reach(&mut self, reach: u8) {
        self.reach = reach;
    }

    /// Takes seats out, and gives those that were not out yet.
    pub(super) fn withdraw(
        &mut self,
        left: SeatSet,
        kicked: SeatSet,
        sequencer: &mut Sequencer,
    ) -> SeatSet {
        let new = left.union(kicked).difference(self.left.union(self.kicked));
        (self.left, self.kicked) = (self.left.union(left), self.kicked.union(kicked));
        kicked
            .intersection(new)
            .iter()
            .for_each(|seat| sequencer.remove(seat, RemovalReason::Kicked));
        left.intersection(new)
            .iter()
            .for_each(|seat| sequencer.leave(seat));
        new
    }

    /// What the players must hold for any later lobby, if there is anything.
    pub(super) fn withdrawals(&self, log: &SealedLog) -> Option<Withdrawals> {
        let any = !self.left.union(self.kicked).is_empty() && !log.has_started();
        any.then(|| log.key().withdrawals(log.params(), self.left, self.kicked))
    }

    /// A log of this match is on offer, so those in the lobby are probably its own players,
    /// restarted. They should neither start another run of it nor be sent away, for a while.
    pub(super) fn hold(&mut self, now: Instant) {
        self.deadline = self.deadline.max(now + HOLD).min(self.last_deadline);
    }

    pub(super) fn review(
        &self,
        now: Instant,
        params: &Params,
        sequencer: &Sequencer,
    ) -> Option<LobbyEnd> {
        let ready = sequencer.ready_seats().intersection(self.starters);
        let (out, quorum) = (self.left.union(self.kicked), self.quorum(params));
        let is_hopeless = self.starters.difference(out).len() < quorum;
        let timed_out = is_hopeless || (!params.host_starts() && self.deadline <= now);
        let is_time = if params.host_starts() {
            ready
                .iter()
                .next()
                .is_some_and(|host| self.begun.contains(host))
        } else {
            let mut seats = self.starters.iter();
            timed_out || seats.all(|seat| ready.contains(seat) || sequencer.gone(seat).is_some())
        };
        if is_time && ready.len() >= quorum {
            Some(LobbyEnd::Start)
        } else {
            timed_out.then_some(LobbyEnd::TimedOut)
        }
    }
}
