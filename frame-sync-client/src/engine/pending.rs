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
    target: Option<Frame>,
    payload: Vec<u8>,
    /// Its frame, once it is in the log.
    landed: Option<Frame>,
}

#[derive(Debug, Default)]
pub(crate) struct Pending {
    sent: VecDeque<Sent>,
    spare: Vec<Vec<u8>>,
    revision: u64,
}

impl Pending {
    /// A number that changes whenever a command is sent.
    pub(super) fn revision(&self) -> u64 {
        self.revision
    }

    /// Notes a command that was sent.
    pub(crate) fn push(&mut self, id: CommandId, seat: Option<Seat>, order: Order<'_>) {
        if self.sent.len() >= MAX_PENDING {
            self.sent.pop_front();
        }
        let mut payload = self.spare.pop().unwrap_or_default();
        order.payload.clone_into(&mut payload);
        self.sent.push_back(Sent {
            id,
            seat,
            held: order.kind.held,
            target: order.kind.target,
            payload,
            landed: None,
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
            self.sent[index].landed = Some(frame);
        }
        // Outcomes come in order, so an earlier command without one lost it to a full inbox.
        self.forget(|sent| sent.id <= id && sent.seat == seat && sent.landed.is_none());
        held
    }

    /// The commands of `frame` have been given to the game.
    pub(crate) fn executed(&mut self, frame: Frame) {
        self.forget(|sent| sent.landed.is_some_and(|landed| landed <= frame));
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

    /// How many changes of `seat`'s held input are on their way.
    pub(crate) fn held(&self, seat: Option<Seat>) -> usize {
        let own = self.sent.iter().filter(move |sent| sent.seat == seat);
        own.filter(|sent| sent.held).count()
    }

    /// Adds to `body` what is expected in `frame`, by the sequencer's rules. The frames before
    /// `unknown` have arrived, so a command that was meant for one of them and is not there comes next.
    pub(super) fn guess_frame(&self, frame: Frame, unknown: Frame, own: Seat, body: &mut Vec<u8>) {
        // A seat's commands run in order, and none before its target.
        let (mut next, mut stamp) = (unknown, None);
        for sent in &self.sent {
            let target = sent.target.unwrap_or_default();
            let is_stamped = sent.held && sent.target.is_some();
            if target > next || (is_stamped && stamp.is_some_and(|stamp| stamp < target)) {
                // Inputs that were given for different frames never share one.
                (next, stamp) = (target.max(next.next()), None);
            }
            if is_stamped && sent.landed.is_none_or(|landed| landed >= unknown) {
                stamp = Some(target);
            }
            if sent.landed.unwrap_or(next) == frame {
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

#[cfg(test)]
mod tests {
    use frame_sync_proto::internal::{OrderKind, entries};

    use super::*;

    fn with_commands(targets: &[Option<u32>]) -> Pending {
        let mut pending = Pending::default();
        for (id, target) in (0..).zip(targets) {
            let kind = OrderKind {
                target: target.map(Frame),
                ..OrderKind::default()
            };
            pending.push(
                CommandId(id),
                None,
                Order {
                    kind,
                    payload: b"go",
                },
            );
        }
        pending
    }

    #[test]
    fn a_command_is_guessed_after_its_predecessor_and_after_the_known_frames() {
        let pending = with_commands(&[None, Some(6), None]);
        let guessed = |unknown| {
            [3, 4, 6].map(|frame| {
                let mut body = Vec::new();
                pending.guess_frame(Frame(frame), Frame(unknown), Seat(0), &mut body);
                entries(&body).count()
            })
        };
        assert_eq!(guessed(3), [1, 0, 2]);
        assert_eq!(guessed(4), [0, 1, 2]);
    }

    #[test]
    fn late_inputs_are_guessed_one_to_a_frame() {
        let mut pending = with_commands(&[Some(3), Some(4), Some(4), Some(7)]);
        pending.sent.iter_mut().for_each(|sent| sent.held = true);
        let guessed = [5, 6, 7, 8].map(|frame| {
            let mut body = Vec::new();
            pending.guess_frame(Frame(frame), Frame(5), Seat(0), &mut body);
            entries(&body).count()
        });
        assert_eq!(guessed, [1, 2, 1, 0]);
    }

    #[test]
    fn a_command_stays_until_its_frame_has_run_or_it_is_discarded() {
        let mut pending = with_commands(&[None, None]);
        pending.settle(CommandId(0), CommandOutcome::Executed { frame: Frame(5) });
        pending.settle(CommandId(1), CommandOutcome::Discarded);
        pending.executed(Frame(4));
        assert!(pending.commands().map(|(id, _)| id.0).eq([0]));
        pending.executed(Frame(5));
        assert_eq!(pending.commands().count(), 0);
    }
}
