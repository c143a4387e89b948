//! Guesses the frames that have not come: the player's own commands and input, the other seats'
//! input where the relay has told of it, and otherwise what each held last.

use std::collections::VecDeque;
use std::ops::Range;

use frame_sync_proto::internal::{Entry, Put, entries};
use frame_sync_proto::{Frame, Seat};

use super::pending::Pending;
use super::timeline::Timeline;
use crate::StepEvent;
use crate::seats::Seats;

/// Several times what a relay sends while the longest round trip lasts.
const MAX_PREVIEWS: usize = 1024;

#[derive(Debug)]
struct Preview {
    seat: Seat,
    frame: Frame,
    input: Vec<u8>,
}

#[derive(Debug, Default)]
pub(super) struct Guesser {
    previews: VecDeque<Preview>,
    /// Buffers of earlier previews, kept for reuse.
    spare: Vec<Vec<u8>>,
    /// The frame that was guessed last, and the seats as its steps show them.
    body: Vec<u8>,
    seats: Seats,
}

impl Guesser {
    pub(super) fn preview(&mut self, seat: Seat, frame: Frame, input: &[u8]) {
        if self.previews.len() < MAX_PREVIEWS {
            let mut buffer = self.spare.pop().unwrap_or_default();
            input.clone_into(&mut buffer);
            let input = buffer;
            self.previews.push_back(Preview { seat, frame, input });
        }
    }

    /// Drops the previews of all but these frames.
    pub(super) fn keep_previews(&mut self, frames: Range<Frame>) {
        self.previews.retain_mut(|preview| {
            if !frames.contains(&preview.frame) {
                self.spare.push(std::mem::take(&mut preview.input));
            }
            frames.contains(&preview.frame)
        });
    }

    /// Goes back to the confirmed state, whose `seats` these are.
    pub(super) fn rewind(&mut self, seats: &Seats, timeline: &Timeline) {
        self.seats.copy_from(seats);
        let queue = timeline.queue();
        let begun = queue.body(queue.front()).unwrap_or_default();
        begun.clone_into(&mut self.body);
    }

    /// Goes on to the next frame, which is `frame`.
    pub(super) fn guess(&mut self, frame: Frame, timeline: &Timeline, pending: &Pending) {
        let (queue, present) = (timeline.queue(), self.seats.present());
        self.body.clear();
        if let Some(known) = queue.body(frame) {
            self.body.extend_from_slice(known);
        } else {
            // A seat that is loading or dropped has its commands held back.
            if let Some(own) = timeline.status().seat.filter(|own| present.contains(*own)) {
                pending.guess_frame(frame, queue.end(), own, &mut self.body);
            }
            for Preview { seat, input, .. } in self.previews.iter().filter(|it| it.frame == frame) {
                if present.contains(*seat) {
                    let (seat, payload) = (*seat, input.as_slice());
                    self.body.put(&Entry::Held { seat, payload });
                }
            }
        }
        self.seats.apply(&self.body);
    }

    pub(super) fn body(&self) -> &[u8] {
        &self.body
    }

    pub(super) fn seats(&self) -> &Seats {
        &self.seats
    }

    /// Writes all that the steps of the guessed frame show a game. Frames with equal views change a
    /// state alike, whatever else they hold.
    pub(super) fn write_view(&self, view: &mut Vec<u8>) {
        view.clear();
        self.seats.write(view);
        for entry in entries(&self.body).flatten() {
            if matches!(entry, Entry::Command { .. }) || StepEvent::of(entry).is_some() {
                view.put(&entry);
            }
        }
    }
}
