//! A connection with a place in a game.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Digest, Fetch, Holder, Position, Standing};
use frame_sync_proto::{Epoch, Frame, Role, Seat};
use fsp::ConnectionId;

use super::repair::Need;

use crate::core::context::{Context, HISTORY, MAIN, SIDE, SNAPSHOTS};
use crate::core::guest::Guest;

/// About what an idle connection takes.
const CONNECTION_BYTES: usize = 16 * 1024;

/// How far a member has drawn on a rate, in a bucket 1 s deep.
#[derive(Debug)]
pub(super) struct Allowance {
    paid_until: Instant,
}

impl Allowance {
    pub(super) fn is_spent(&self, now: Instant) -> bool {
        self.paid_until > now + Duration::from_secs(1)
    }

    /// `cost` is the time in which the rate earns what was used.
    pub(super) fn spend(&mut self, now: Instant, cost: Duration) {
        self.paid_until = self.paid_until.max(now) + cost;
    }
}

#[derive(Debug)]
pub(super) struct Member {
    pub(super) id: ConnectionId,
    pub(super) role: Role,
    pub(super) holder: Holder,
    pub(super) pass: Option<Digest>,
    /// The epoch of a welcome that it has not answered yet.
    awaited: Option<Epoch>,
    /// The next frame to send it.
    pub(super) cursor: Frame,
    /// Where a spectator says that its log ends, until it may know whether that is on the relay's.
    pub(super) unchecked: Option<Position>,
    /// The next frame that it has not acknowledged as part of its vote.
    pub(super) received: Frame,
    pub(super) lag: u32,
    /// It waits for older frames.
    pub(super) fetch: Option<Fetch>,
    pub(super) history: Allowance,
    /// It has been asked for older frames, and has not answered.
    pub(super) owes_history: bool,
    /// The frame of its last checksum, if its game has snapshots.
    pub(super) can_donate_at: Option<Frame>,
    pub(super) need: Option<Box<Need>>,
    /// It may not ask for another snapshot before this.
    pub(super) next_need: Instant,
    pub(super) side: Allowance,
    /// Its side messages wait in the transport, whose credit holds it back.
    pub(super) throttled: bool,
    pub(super) has_outcome: bool,
    /// Its connection is closing, because the frames that it lacks are gone.
    pub(super) is_refused: bool,
    /// How its seat has gone. It is seen off once it has the frame that says so.
    pub(super) farewell: Option<Standing>,
}

impl Member {
    pub(super) fn new(guest: &Guest, holder: Holder, epoch: Epoch, now: Instant) -> Self {
        Self {
            id: guest.id,
            role: guest.claims.role(),
            pass: guest.pass,
            holder,
            awaited: Some(epoch),
            cursor: Frame(0),
            unchecked: None,
            received: Frame(0),
            lag: 0,
            fetch: None,
            history: Allowance { paid_until: now },
            owes_history: false,
            can_donate_at: None,
            need: None,
            next_need: now,
            side: Allowance { paid_until: now },
            throttled: false,
            has_outcome: false,
            is_refused: false,
            farewell: None,
        }
    }

    pub(super) fn seat(&self) -> Option<Seat> {
        self.role.seat()
    }

    pub(super) fn is_seated(&self) -> bool {
        self.awaited.is_none()
    }

    pub(super) fn take_seat(&mut self, epoch: Epoch) {
        self.awaited.take_if(|awaited| *awaited == epoch);
    }

    pub(super) fn memory(&self, cx: &Context) -> usize {
        let queued =
            [MAIN, SIDE, HISTORY, SNAPSHOTS].map(|channel| cx.endpoint.queued(self.id, channel));
        CONNECTION_BYTES
            + queued.iter().sum::<usize>()
            + self.need.as_deref().map_or(0, Need::memory)
    }
}
