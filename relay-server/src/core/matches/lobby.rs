//! When a match starts.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::Sequencer;
use frame_sync_proto::{Params, Seat, SeatSet};

/// How long each offer of a log puts the load timeout off.
const HOLD: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LobbyEnd {
    Start,
    TimedOut,
}

#[derive(Debug)]
pub(super) struct Lobby {
    deadline: Instant,
    /// No hold puts the deadline off beyond this.
    last_deadline: Instant,
    /// The fewest ready seats that may start.
    quorum: usize,
    /// The seats that have asked for the start.
    begun: SeatSet,
}

impl Lobby {
    pub(super) fn new(
        now: Instant,
        params: &Params,
        several_relays: bool,
        longest_hold: Duration,
    ) -> Self {
        // Two lobbies on different relays must not both be able to start.
        let majority = if several_relays {
            params.seats() / 2 + 1
        } else {
            1
        };
        Self {
            deadline: now + params.load_timeout(),
            last_deadline: now + params.load_timeout() + longest_hold,
            quorum: params.min_seats().max(majority),
            begun: SeatSet::EMPTY,
        }
    }

    pub(super) fn set_begun(&mut self, seat: Seat, begun: bool) {
        match begun {
            true => self.begun.insert(seat),
            false => self.begun.remove(seat),
        }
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
        let ready = sequencer.ready_seats();
        let timed_out = !params.host_starts() && self.deadline <= now;
        let is_time = if params.host_starts() {
            ready
                .iter()
                .next()
                .is_some_and(|host| self.begun.contains(host))
        } else {
            let mut seats = (0..params.seats() as u8).map(Seat);
            timed_out || seats.all(|seat| ready.contains(seat) || sequencer.gone(seat).is_some())
        };
        if is_time && ready.len() >= self.quorum {
            Some(LobbyEnd::Start)
        } else {
            timed_out.then_some(LobbyEnd::TimedOut)
        }
    }
}
