//! This client's commands, from their sending until their confirmed step.

use std::collections::VecDeque;

use frame_sync_proto::internal::{Entry, Order, Put};
use frame_sync_proto::{Frame, Seat};

use crate::{CommandId, CommandOutcome};

/// Twice what may wait for an outcome, so this is met only by a game that sends and never updates.
const MAX_PENDING: usize = 8192;
/// Payload buffers kept for reuse.
const MAX_SPARE: usize = 256;

#[derive(Debug)]
struct Sent {
    id: CommandId,
    seat: Option<Seat>,
    held: bool,
    payload: Vec<u8>,
    /// Its frame in the log once it has `landed`, and a guess until then.
    frame: Frame,
    landed: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Pending {
    sent: VecDeque<Sent>,
    spare: Vec<Vec<u8>>,
    revision: u64,
}

impl Pending {
    /// A number that changes whenever a command is sent or gets its outcome.
    pub(super) fn revision(&self) -> u64 {
        self.revision
    }

    /// Notes a command that was sent, and is expected in the frame `guess` or later.
    pub(crate) fn push(
        &mut self,
        id: CommandId,
        seat: Option<Seat>,
        order: Order<'_>,
        guess: Frame,
    ) {
        if self.sent.len() >= MAX_PENDING {
            self.sent.pop_front();
        }
        let mut payload = self.spare.pop().unwrap_or_default();
        order.payload.clone_into(&mut payload);
        let before = self
            .sent
            .iter()
            .rfind(|sent| sent.seat == seat)
            .map(|sent| sent.frame);
        let frame = order
            .kind
            .target
            .max(before)
            .map_or(guess, |least| least.max(guess));
        self.sent.push_back(Sent {
            id,
            seat,
            held: order.kind.held,
            payload,
            frame,
            landed: false,
        });
        self.revision += 1;
    }

    /// Takes in an outcome, and tells whether it is that of a change of held input.
    pub(crate) fn settle(&mut self, id: CommandId, outcome: CommandOutcome) -> bool {
        let Ok(index) = self.sent.binary_search_by_key(&id, |sent| sent.id) else {
            return false;
        };
        let (seat, held) = (self.sent[index].seat, self.sent[index].held);
        if let CommandOutcome::Executed { frame } = outcome {
            (self.sent[index].frame, self.sent[index].landed) = (frame, true);
        }
        // Outcomes come in order, so any earlier command without one has had it crowded out.
        self.forget(|sent| sent.id <= id && sent.seat == seat && !sent.landed);
        self.revision += 1;
        held
    }

    /// The commands of `frame` have been given to the game.
    pub(crate) fn executed(&mut self, frame: Frame) {
        self.forget(|sent| sent.landed && sent.frame <= frame);
    }

    fn forget(&mut self, done: impl Fn(&Sent) -> bool) {
        self.sent.retain_mut(|sent| {
            let done = done(sent);
            if done && self.spare.len() < MAX_SPARE {
                self.spare.push(std::mem::take(&mut sent.payload));
            }
            !done
        });
    }

    pub(crate) fn commands(&self) -> impl Iterator<Item = (CommandId, &[u8])> {
        let commands = self.sent.iter().filter(|sent| !sent.held);
        commands.map(|sent| (sent.id, sent.payload.as_slice()))
    }

    /// The changes of held input that are on their way, newest first.
    pub(crate) fn held(&self, seat: Option<Seat>) -> impl Iterator<Item = &[u8]> {
        let changes = self
            .sent
            .iter()
            .rev()
            .filter(move |sent| sent.held && sent.seat == seat);
        changes.map(|sent| sent.payload.as_slice())
    }

    /// Guesses the body of `frame`. The frames before `unknown` have arrived, so a command that
    /// was expected in one of them and is not there comes next.
    pub(super) fn guess_frame(&self, frame: Frame, unknown: Frame, own: Seat, body: &mut Vec<u8>) {
        body.clear();
        for sent in &self.sent {
            let expected = if sent.landed {
                sent.frame
            } else {
                sent.frame.max(unknown)
            };
            if expected == frame {
                let (seat, payload) = (sent.seat.unwrap_or(own), sent.payload.as_slice());
                body.put(&if sent.held {
                    Entry::Held { seat, payload }
                } else {
                    Entry::Command { seat, payload }
                });
            }
        }
    }
}
