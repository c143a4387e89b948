//! Prediction: running ahead of the confirmed state, with the player's own commands.
//!
//! The predicted state shows the frame that a command sent now would land in, so a command can be
//! shown at once and is seldom moved when its frame arrives.

use std::time::Duration;

use frame_sync_proto::Frame;

use super::pending::Pending;
use super::timeline::Timeline;
use super::update::Update;
use crate::Step;
use crate::pace::bent_pace;
use crate::seats::Seats;

/// The longest round trip that is made up for, and so how long play goes on into an outage.
const MAX_LEAD: Duration = Duration::from_millis(600);
/// A clock that is further off than this many seconds jumps instead of bending.
const SNAP: f64 = 0.15;

/// What the game must do to reach the predicted state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Load the confirmed state, since the guess is out of date.
    Undo,
    /// Run one more predicted step.
    Step,
}

#[derive(Debug, Default)]
pub(super) struct Prediction {
    /// The predicted clock, in steps run; `None` while nothing is predicted.
    position: Option<f64>,
    /// The first step that the game has not run, if its state is a predicted one.
    next: Option<u64>,
    /// The revisions of the timeline and of the pending commands that the guess was made from.
    basis: (u64, u64),
    seats: Seats,
    /// The frame being predicted.
    body: Vec<u8>,
}

impl Prediction {
    /// Moves the clock on, once an update's confirmed steps are done.
    pub(super) fn turn(&mut self, timeline: &Timeline, update: &Update) {
        let status = timeline.status();
        if status.seat.is_none() || status.restoring.is_some() || timeline.relay_backlog() > 0 {
            return self.stop();
        }
        let (queue, step) = (timeline.queue(), timeline.step().as_secs_f64());
        let (confirmed, multiple) = (queue.next_step() as f64, f64::from(queue.multiple()));
        let reach = confirmed + MAX_LEAD.as_secs_f64() / step + 2.0 * multiple;
        // Commands can only show in a frame that has yet to arrive.
        let lock = queue.lock() as f64;
        let (least, most) = if timeline.is_halted() {
            (confirmed, lock.min(reach))
        } else {
            (lock + 1.0, reach)
        };
        if least > most || most <= confirmed {
            return self.stop();
        }
        let aim = match timeline.relay_clock(update.now, 1) {
            Some(frame) => (frame + 1.0) * multiple + 1.0,
            None => confirmed + f64::from(timeline.buffer().alpha()) + multiple,
        };
        let steps = update.elapsed.as_secs_f64() / step;
        let position =
            self.position
                .map_or(aim, |position| match (aim - position - steps) * step {
                    // A halted match has all its frames, so the clock just runs on to their end.
                    _ if timeline.is_halted() => position + steps,
                    behind if behind.abs() > SNAP => aim,
                    behind => position + steps * bent_pace(behind),
                });
        self.position = Some(position.clamp(least, most));
    }

    /// The next thing to do; `None` once the game shows the predicted state.
    pub(super) fn plan(&mut self, timeline: &Timeline, pending: &Pending) -> Option<Action> {
        let confirmed = timeline.queue().next_step();
        let head = self.head().unwrap_or(confirmed);
        let basis = (timeline.revision(), pending.revision());
        let outdated = std::mem::replace(&mut self.basis, basis) != basis;
        match self.next {
            Some(next) if outdated || next > head => Some(Action::Undo),
            next => (next.unwrap_or(confirmed) < head).then_some(Action::Step),
        }
    }

    /// Stops, with the game's state replaced by one that is no guess.
    pub(super) fn reset(&mut self) {
        (self.position, self.next) = (None, None);
    }

    pub(super) fn stop(&mut self) {
        self.position = None;
    }

    /// The first step that the predicted state should not have run.
    pub(super) fn head(&self) -> Option<u64> {
        self.position.map(|position| position as u64)
    }

    pub(super) fn alpha(&self) -> Option<f32> {
        self.position.map(|position| position.fract() as f32)
    }

    pub(super) fn next_step(&self) -> Option<u64> {
        self.next
    }

    /// The game's state is not a predicted one any more.
    pub(super) fn undone(&mut self) {
        self.next = None;
    }

    /// Sets up the next predicted step.
    pub(super) fn prepare(&mut self, timeline: &Timeline, confirmed: &Seats, pending: &Pending) {
        let queue = timeline.queue();
        let fresh = self.next.is_none();
        let next = *self.next.get_or_insert(queue.next_step());
        if fresh {
            self.seats.copy_from(confirmed);
        }
        if fresh || queue.begins_frame(next) {
            self.guess(timeline, pending, queue.frame_of(next));
        }
        if queue.begins_frame(next) {
            self.seats.apply(&self.body);
        }
    }

    fn guess(&mut self, timeline: &Timeline, pending: &Pending, frame: Frame) {
        // A seat that is loading or dropped has its commands held back.
        let seat = timeline.status().seat;
        let own = seat.filter(|seat| self.seats.present().contains(*seat));
        match (timeline.queue().body(frame), own) {
            (Some(known), _) => known.clone_into(&mut self.body),
            (None, Some(own)) => {
                pending.guess_frame(frame, timeline.queue().end(), own, &mut self.body)
            }
            (None, None) => self.body.clear(),
        }
    }

    pub(super) fn step(&self, multiple: u32) -> Option<Step<'_>> {
        Some(Step {
            number: self.next?,
            multiple,
            body: &self.body,
            seats: &self.seats,
            predicted: true,
        })
    }

    pub(super) fn advance(&mut self) {
        self.next = self.next.map(|next| next + 1);
    }
}
