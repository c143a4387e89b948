//! A worker's match slots, by id and by deadline.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::time::Instant;

use fsp::ConnectionId;

use super::context::Context;
use super::mailbox::Mailbox;
use super::matches::Match;
use super::slot::MatchSlot;

#[derive(Default)]
pub(super) struct MatchTable {
    /// Each with the time of its entry among the timers; any other entry is stale.
    slots: Vec<Option<(MatchSlot, Option<Instant>)>>,
    /// Each slot's, kept apart so that they stay in the cache.
    mailboxes: Vec<Mailbox>,
    free: Vec<usize>,
    by_id: BTreeMap<String, usize>,
    timers: BinaryHeap<Reverse<(Instant, usize)>>,
}

impl MatchTable {
    pub(super) fn index_of(&self, match_id: &str) -> Option<usize> {
        self.by_id.get(match_id).copied()
    }

    pub(super) fn get(&self, match_id: &str) -> Option<&Match> {
        self.slots[self.index_of(match_id)?].as_ref()?.0.carried()
    }

    /// In the order of their ids.
    pub(super) fn matches(&self) -> impl Iterator<Item = &Match> {
        self.by_id.keys().filter_map(|id| self.get(id))
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        self.timers.peek().map(|timer| timer.0.0)
    }

    /// The index of the match's slot, which is made if there is none.
    pub(super) fn slot_for(&mut self, match_id: &str, now: Instant) -> usize {
        *self.by_id.entry(match_id.to_owned()).or_insert_with(|| {
            let index = self.free.pop().unwrap_or_else(|| {
                self.slots.push(None);
                self.mailboxes.push(Mailbox::default());
                self.slots.len() - 1
            });
            self.slots[index] = Some((MatchSlot::new(match_id.to_owned(), now), None));
            index
        })
    }

    /// Gives a slot a message of the main channel, now or at its next visit.
    pub(super) fn deliver(
        &mut self,
        cx: &mut Context,
        index: usize,
        id: ConnectionId,
        message: &[u8],
    ) {
        if !self.mailboxes[index].keep(id, message) {
            self.visit(cx, index, |slot, cx| slot.take(cx, id, message));
        }
    }

    /// Gives a slot its mail and lets it act; then sets its timer, or frees it if it is deserted.
    pub(super) fn visit<T>(
        &mut self,
        cx: &mut Context,
        index: usize,
        act: impl FnOnce(&mut MatchSlot, &mut Context) -> T,
    ) -> Option<T> {
        let (slot, scheduled) = self.slots[index].as_mut()?;
        self.mailboxes[index].empty(|id, message| slot.take(cx, id, message));
        let outcome = act(slot, cx);
        let deadline = slot.deadline();
        if slot.is_deserted() {
            self.by_id.remove(slot.match_id());
            self.slots[index] = None;
            self.free.push(index);
        } else if scheduled.is_none_or(|scheduled| deadline < scheduled) {
            *scheduled = Some(deadline);
            self.timers.push(Reverse((deadline, index)));
        }
        Some(outcome)
    }

    pub(super) fn visit_all(
        &mut self,
        cx: &mut Context,
        act: impl Fn(&mut MatchSlot, &mut Context),
    ) {
        for index in 0..self.slots.len() {
            self.visit(cx, index, &act);
        }
    }

    /// Runs the earliest timer that is due, and tells whether there was one.
    pub(super) fn run_timer(&mut self, cx: &mut Context) -> bool {
        let Some(&Reverse((due, index))) = self.timers.peek().filter(|t| t.0.0 <= cx.now) else {
            return false;
        };
        self.timers.pop();
        let slot = self.slots[index].as_mut();
        if slot
            .and_then(|(_, at)| at.take_if(|at| *at == due))
            .is_some()
        {
            self.visit(cx, index, MatchSlot::on_deadline);
        }
        true
    }
}
