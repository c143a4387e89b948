//! The steps that the game has run ahead of the confirmed state, and the way back.
//!
//! Each predicted step is remembered with what it showed the game. When that turns out wrong, the
//! steps from there on are undone, and the game goes back to the latest state that it kept.

use std::collections::VecDeque;

use super::guesser::Guesser;
use super::kept::{Kept, Slot};
use super::pending::Pending;
use super::timeline::Timeline;
use crate::Step;
use crate::seats::Seats;

/// A game that must run every step as a confirmed one saves its predicted state, and so skips back
/// to it, when that spares at least this many steps.
const WORTH_SAVING: u64 = 2;

/// What the game must do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Keep(Slot),
    Restore(Slot),
    /// Run the predicted step of this number.
    Step(u64),
}

#[derive(Debug, Default)]
struct Guess {
    /// The view of its frame, as the step showed it.
    view: Vec<u8>,
    /// The game's checksum after it, if one was taken.
    checksum: Option<u64>,
}

/// The state from which guesses are made.
#[derive(Clone, Copy)]
pub(super) struct Basis<'a> {
    pub(super) timeline: &'a Timeline,
    /// Those of the confirmed state.
    pub(super) seats: &'a Seats,
    pub(super) pending: &'a Pending,
}

/// It must be [`reset`](Self::reset) before it is used.
#[derive(Debug, Default)]
pub(super) struct Prediction {
    /// The first step that is not confirmed, and the guesses from there on that still stand.
    confirmed: u64,
    guesses: VecDeque<Guess>,
    /// The step that the game's own state is before; `None` if that state is a wrong guess.
    at: Option<u64>,
    kept: Kept,
    /// Whether the game keeps copies, and so a state for every step.
    clones: bool,
    /// The first step that has been undone without the game being told.
    untold: Option<u64>,
    undone_steps: u32,
    guesser: Guesser,
    /// The step that the guesser is before, if nothing has changed under it.
    guessed_to: Option<u64>,
    spare: Vec<Guess>,
    view: Vec<u8>,
}

impl Prediction {
    /// Forgets all, since the game's state is replaced by the one before `step`.
    pub(super) fn reset(&mut self, step: u64) {
        self.undo_from(self.confirmed);
        self.kept.retain(|_| false);
        (self.confirmed, self.at) = (step, Some(step));
    }

    pub(super) fn set_clones(&mut self, clones: bool) {
        if std::mem::replace(&mut self.clones, clones) != clones {
            self.undo_from(self.confirmed);
        }
    }

    pub(super) fn guesser(&mut self) -> &mut Guesser {
        &mut self.guesser
    }

    pub(super) fn bytes(&mut self, slot: usize) -> &mut Vec<u8> {
        self.kept.bytes(slot)
    }

    /// How many steps are guesses.
    pub(super) fn depth(&self) -> u64 {
        self.guesses.len() as u64
    }

    pub(super) fn take_untold(&mut self) -> Option<u64> {
        self.untold.take()
    }

    pub(super) fn take_undone_steps(&mut self) -> u32 {
        std::mem::take(&mut self.undone_steps)
    }

    /// Drops the guesses from `step` on, and the states that came of them.
    pub(super) fn undo_from(&mut self, step: u64) {
        let standing = (step - self.confirmed) as usize;
        if standing < self.guesses.len() {
            self.undone_steps += (self.guesses.len() - standing) as u32;
            self.spare.extend(self.guesses.drain(standing..));
            self.untold = Some(self.untold.map_or(step, |untold| untold.min(step)));
            self.kept.retain(|kept| kept <= step);
            self.at.take_if(|at| *at > step);
        }
        self.guessed_to = None;
    }

    /// Guesses the steps before `end` anew, and undoes those from the first that differs.
    pub(super) fn review(&mut self, basis: Basis<'_>, end: u64) {
        self.guessed_to = None;
        for step in self.confirmed..end.min(self.confirmed + self.depth()) {
            self.guess(basis, step);
            if self.view != self.guesses[(step - self.confirmed) as usize].view {
                return self.undo_from(step);
            }
        }
    }

    /// Has the guesser make `step`, and leaves its view in `self.view`.
    fn guess(&mut self, basis: Basis<'_>, step: u64) {
        let (timeline, queue) = (basis.timeline, basis.timeline.queue());
        let from = self
            .guessed_to
            .filter(|from| *from <= step)
            .unwrap_or_else(|| {
                self.guesser.rewind(basis.seats, timeline);
                self.confirmed
            });
        for first in (from..=step).filter(|step| queue.begins_frame(*step)) {
            self.guesser
                .guess(queue.frame_of(first), timeline, basis.pending);
        }
        self.guesser.write_view(&mut self.view);
        self.guessed_to = Some(step + 1);
    }

    /// What brings the game back to the confirmed state, if it is not there.
    pub(super) fn way_back(&mut self) -> Option<Action> {
        let confirmed = self.confirmed;
        if self.clones {
            self.undo_from(confirmed);
        }
        match self.at {
            Some(at) if at == confirmed => None,
            Some(at) if at > confirmed + WORTH_SAVING && !self.kept.has(at) => {
                self.kept.retain(|kept| kept == confirmed);
                Some(Action::Keep(self.kept.add(at, false)))
            }
            _ => self.restore(confirmed),
        }
    }

    fn restore(&mut self, step: u64) -> Option<Action> {
        let (at, slot) = self.kept.latest(step)?;
        self.at = Some(at);
        Some(Action::Restore(slot))
    }

    /// Whether the next step need not be run, because its guess stands and the game can be told so.
    pub(super) fn can_confirm(&self) -> bool {
        self.clones && !self.guesses.is_empty()
    }

    /// The next step is confirmed. Gives the checksum that was taken after its guess.
    pub(super) fn confirm(&mut self) -> Option<u64> {
        if self.at == Some(self.confirmed) {
            self.at = Some(self.confirmed + 1);
        }
        let confirmed = self.confirmed + 1;
        // A game that has run the step as a confirmed one goes on from that state, and from no guess.
        let oldest = confirmed + u64::from(!self.clones);
        self.kept.retain(|kept| kept >= oldest);
        (self.confirmed, self.guessed_to) = (confirmed, None);
        let guess = self.guesses.pop_front()?;
        let checksum = guess.checksum;
        self.spare.push(guess);
        checksum
    }

    /// The next thing to do on the way to the state before `head`; `None` once the game is there.
    pub(super) fn plan(&mut self, basis: Basis<'_>, head: u64) -> Option<Action> {
        if head < self.confirmed + self.depth() {
            self.undo_from(head);
        }
        if self.at == Some(head) {
            return None;
        } else if let Some(at) = self.at
            && (self.clones || at == self.confirmed)
            && !self.kept.has(at)
        {
            return Some(Action::Keep(self.kept.add(at, self.clones)));
        }
        // `load` may leave out what is only drawn, so a saved guess is never the last thing done.
        let last = match self.clones {
            true => head,
            false => head.saturating_sub(1).max(self.confirmed),
        };
        let best = self.kept.latest(last).map(|(step, _)| step);
        let Some(step) = self.at.filter(|at| Some(*at) >= best) else {
            return self.restore(last);
        };
        self.guess(basis, step);
        if step == self.confirmed + self.depth() {
            let mut guess = self.spare.pop().unwrap_or_default();
            guess.view.clone_from(&self.view);
            guess.checksum = None;
            self.guesses.push_back(guess);
        }
        self.at = Some(step + 1);
        Some(Action::Step(step))
    }

    /// The step that [`plan`](Self::plan) gave last.
    pub(super) fn step(&self, number: u64, multiple: u32) -> Step<'_> {
        let (body, seats) = (self.guesser.body(), self.guesser.seats());
        Step {
            predicted: true,
            ..Step::confirmed(number, multiple, body, seats)
        }
    }

    /// Notes the game's checksum after the latest guess, to be reported if that is confirmed.
    pub(super) fn note_checksum(&mut self, checksum: Option<u64>) {
        if let Some(guess) = self.guesses.back_mut() {
            guess.checksum = checksum;
        }
    }
}
