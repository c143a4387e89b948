//! Old history: fetched from the clients after a recovery, and served to those that lack it.

use std::time::{Duration, Instant};

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{Fetch, HISTORY_PIECE, Notice, Segment};
use fsp::ConnectionId;

use super::Game;
use crate::core::context::{Context, HISTORY};

/// How long a donor has before the next is asked as well. A late answer is still taken.
const DONOR_WAIT: Duration = Duration::from_secs(4);
/// The rest after a donor that had nothing.
const RETRY_WAIT: Duration = Duration::from_millis(200);

/// A member is served one piece in this time, so that it cannot keep the worker busy.
const PIECE_COST: Duration = Duration::from_millis(20);
/// A donor that gives fewer frames and fewer bytes than these has lost its turn.
const FAIR_PIECE: (u32, usize) = (1024, HISTORY_PIECE / 4);

#[derive(Debug, Default)]
pub(super) struct Backfill {
    donor: Option<ConnectionId>,
    ask_at: Option<Instant>,
    /// Counts the donors that have been passed over.
    turn: usize,
}

impl Game {
    /// Whether the log reaches back as far as it ever will.
    pub(super) fn has_all_history(&self) -> bool {
        self.replica.log.is_whole() || self.stream.trimmed
    }

    pub(super) fn review_backfill(&mut self, cx: &mut Context) {
        if !self.has_all_history() && self.backfill.ask_at.is_none_or(|at| at <= cx.now) {
            self.backfill.turn += usize::from(self.backfill.donor.take().is_some());
            self.ask_for_history(cx);
        }
        for index in 0..self.members.len() {
            self.serve_history(cx, index);
        }
    }

    fn ask_for_history(&mut self, cx: &mut Context) {
        let count = self.members.len();
        let mut order = (0..count).map(|offset| (self.backfill.turn + offset) % count);
        let Some(index) = order
            .find(|index| self.members[*index].is_seated() && !self.members[*index].owes_history)
        else {
            return;
        };
        let donor = &mut self.members[index];
        donor.owes_history = true;
        self.backfill = Backfill {
            donor: Some(donor.id),
            ask_at: Some(cx.now + DONOR_WAIT),
            turn: index,
        };
        cx.notify(
            donor.id,
            &Notice::Fetch(Fetch {
                before: self.replica.log.base(),
                down_to: Frame(0),
            }),
        );
    }

    /// Takes a piece only if it hashes to the log, so it need not matter who sent it.
    pub(super) fn on_history(
        &mut self,
        cx: &mut Context,
        index: usize,
        segment: Option<Segment<'_>>,
    ) {
        let member = &mut self.members[index];
        if !std::mem::take(&mut member.owes_history) || self.stream.trimmed {
            return;
        }
        let before = self.replica.log.base().next;
        if let Some(segment) = segment.filter(|segment| self.replica.log.prepend(*segment).is_ok())
        {
            let meagre = before.since(segment.from.next) < FAIR_PIECE.0
                && segment.bodies.len() < FAIR_PIECE.1;
            self.trim_history(cx);
            self.backfill = Backfill {
                donor: None,
                ask_at: None,
                turn: index + usize::from(meagre),
            };
        } else if self.backfill.donor == Some(member.id) {
            self.backfill.ask_at = Some(cx.now + RETRY_WAIT);
        }
    }

    /// Answers a member's fetch, unless the frames are still to come from a donor.
    pub(super) fn serve_history(&mut self, cx: &mut Context, index: usize) {
        let Some(Fetch { before, down_to }) = self.members[index].fetch else {
            return;
        };
        let (id, role, log) = (
            self.members[index].id,
            self.members[index].role,
            &self.replica.log,
        );
        // After a move, a spectator may already be further than this relay would have let it.
        let withheld = self.withholds(role, before);
        let to_come = before.next <= log.base().next && !self.has_all_history();
        let spent = self.members[index].history.is_spent(cx.now);
        if to_come || withheld || spent || cx.endpoint.queued(id, HISTORY) > HISTORY_PIECE / 4 {
            return;
        }
        let mut bodies = Vec::new();
        let segment = log.segment(before, down_to, HISTORY_PIECE, &mut bodies);

        if cx.send(id, HISTORY, &Notice::History { before, segment }) {
            self.members[index].fetch = None;
            self.members[index].history.spend(cx.now, PIECE_COST);
        }
    }
}
