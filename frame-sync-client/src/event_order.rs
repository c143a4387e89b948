//! Checks that frames have their events in an order that a real match can have. Replays and
//! snapshots need that, since they come from players.

use frame_sync_proto::internal::{Entry, entries};
use frame_sync_proto::{Frame, Replay, SeatSet};

/// Follows a match from frame 0. A relay's frames always pass.
#[derive(Debug, Default)]
pub(crate) struct EventOrder {
    joined: SeatSet,
    gone: SeatSet,
    ended: bool,
}

impl EventOrder {
    /// The first frame of `replay` that no match can have.
    pub(crate) fn first_breach(replay: &Replay) -> Option<Frame> {
        let mut order = Self::default();
        let breach = replay.bodies().find(|(_, body)| !order.admits(body));
        breach.map(|(frame, _)| frame)
    }

    /// Whether `body` can be the next frame: the match has a player, a seat joins once and acts
    /// only until it goes, and nothing follows the end.
    pub(crate) fn admits(&mut self, body: &[u8]) -> bool {
        let in_order = !self.ended && entries(body).flatten().all(|entry| self.take(entry));
        in_order && !self.joined.is_empty()
    }

    fn take(&mut self, entry: Entry<'_>) -> bool {
        match entry {
            Entry::Joined { seat, .. } if self.joined.contains(seat) => return false,
            Entry::Joined { seat, .. } => self.joined.insert(seat),
            Entry::Command { seat, .. }
            | Entry::Held { seat, .. }
            | Entry::Returned { seat, .. } => {
                return self.joined.contains(seat) && !self.gone.contains(seat);
            }
            Entry::Left { seat } | Entry::Removed { seat, .. } => self.gone.insert(seat),
            Entry::End { .. } => self.ended = true,
            _ => {}
        }
        true
    }
}
