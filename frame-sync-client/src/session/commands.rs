//! The seat's commands, from the game's call until well after the log has them.

use std::collections::VecDeque;

use frame_sync_proto::internal::{Entry, Log, Malformed, Order, OrderKind, Rates, entries};
use frame_sync_proto::{Frame, Seat};

use crate::error::SendError;
use crate::event::{CommandId, CommandOutcome, Event};
use crate::inbox::Inbox;

/// Commands without an outcome: over a minute of a gamepad, or 16 s at a seat's full rate.
const MAX_WAITING: usize = 4096;
const MAX_WAITING_BYTES: usize = 256 * 1024;
/// Commands with an outcome are kept too, in case the match goes on from before them.
const MAX_KEPT: usize = 16 * 1024;
const MAX_KEPT_BYTES: usize = 512 * 1024;

#[derive(Clone, Copy, Debug)]
struct Stored {
    kind: OrderKind,
    /// Where its payload begins, counted over all payloads ever stored.
    start: u64,
}

/// Commands are counted by their ids, which are the relay's numbers too, in every run of the match.
#[derive(Debug, Default)]
pub(super) struct Commands {
    stored: VecDeque<Stored>,
    payloads: VecDeque<u8>,
    /// The id of the oldest stored command, and the start of its payload.
    first: u64,
    first_byte: u64,

    /// The first id without an outcome.
    reported: u64,
    /// The first id not sent on this connection.
    sent: u64,
    scratch: Vec<u8>,
}

impl Commands {
    fn next_id(&self) -> u64 {
        self.first + self.stored.len() as u64
    }

    fn start_of(&self, id: u64) -> u64 {
        let stored = self.stored.get(id.saturating_sub(self.first) as usize);
        stored.map_or(self.first_byte + self.payloads.len() as u64, |stored| {
            stored.start
        })
    }

    fn bytes_between(&self, from: u64, to: u64) -> usize {
        self.start_of(to).saturating_sub(self.start_of(from)) as usize
    }

    pub(super) fn push(&mut self, order: Order<'_>) -> Result<CommandId, SendError> {
        let id = self.next_id();
        let bytes = self.bytes_between(self.reported, id) + order.payload.len();
        if (id - self.reported) as usize >= MAX_WAITING || bytes > MAX_WAITING_BYTES {
            return Err(SendError::Full);
        }
        while self.first < self.reported
            && (self.stored.len() >= MAX_KEPT
                || self.payloads.len() + order.payload.len() > MAX_KEPT_BYTES)
        {
            let len = self.bytes_between(self.first, self.first + 1);
            self.payloads.drain(..len);
            self.stored.pop_front();
            (self.first, self.first_byte) = (self.first + 1, self.first_byte + len as u64);
        }
        self.stored.push_back(Stored {
            kind: order.kind,
            start: self.start_of(id),
        });
        self.payloads.extend(order.payload);
        Ok(CommandId(id))
    }

    pub(super) fn resume_at(&mut self, number: u32) -> Result<(), Malformed> {
        let id = u64::from(number);
        if id > self.next_id() {
            return Err(Malformed(
                "a command number that this client has not reached",
            ));
        }
        self.sent = id;
        Ok(())
    }

    /// Whether the log has lost commands that already have their outcomes.
    pub(super) fn is_sending_again(&self) -> bool {
        self.sent < self.reported
    }

    pub(super) fn is_all_sent(&self) -> bool {
        self.sent == self.next_id()
    }

    /// The next command to send, if the relay has room for it while the log has `logged`.
    pub(super) fn peek(&mut self, logged: u32, rates: &Rates) -> Option<Order<'_>> {
        let (oldest, id) = (u64::from(logged), self.sent);
        let in_flight = (id + 1).saturating_sub(oldest) as usize;
        if self.is_all_sent() || !rates.window_holds(in_flight, self.bytes_between(oldest, id + 1))
        {
            return None;
        }
        let len = self.bytes_between(id, id + 1);
        // One that is no longer stored, or that this relay would not take, still has its number.
        let stored = id
            .checked_sub(self.first)
            .map(|index| self.stored[index as usize]);
        let Some(stored) = stored.filter(|_| len <= rates.command_bytes as usize) else {
            return Some(Order {
                kind: OrderKind::VOID,
                payload: &[],
            });
        };
        let start = (stored.start - self.first_byte) as usize;
        self.scratch.clear();
        self.scratch.extend(self.payloads.range(start..start + len));
        Some(Order {
            kind: stored.kind,
            payload: &self.scratch,
        })
    }

    pub(super) fn mark_sent(&mut self) {
        self.sent += 1;
    }

    /// How many commands are not among the `logged` ones.
    pub(super) fn unlogged(&self, logged: u32) -> usize {
        self.next_id().saturating_sub(logged.into()) as usize
    }

    /// How many of the `logged` commands have no outcome yet.
    pub(super) fn unreported(&self, logged: u32) -> usize {
        u64::from(logged)
            .min(self.next_id())
            .saturating_sub(self.reported) as usize
    }

    /// Reports the outcome of each of the `logged` commands of `seat` that has none yet. Those from
    /// before the `log` begins wait for its history, unless that `is_exhausted`.
    pub(super) fn settle(
        &mut self,
        (seat, logged): (Seat, u32),
        log: &Log,
        is_exhausted: bool,
        events: &mut Inbox,
    ) {
        let missing = self.unreported(logged);
        let own = |(frame, body)| {
            entries(body)
                .flatten()
                .filter_map(move |entry| match entry {
                    _ if !entry.is_command() || entry.seat() != Some(seat) => None,
                    Entry::Discarded { .. } => Some(CommandOutcome::Discarded),
                    _ => Some(CommandOutcome::Executed { frame }),
                })
        };
        let (mut first, mut found) = (log.end().next, 0);
        let mut frames = log.frames(Frame(0)).rev();
        while found < missing
            && let Some(frame) = frames.next()
        {
            (first, found) = (frame.0, found + own(frame).count());
        }
        if found >= missing || is_exhausted {
            let lost = std::iter::repeat_n(CommandOutcome::Unknown, missing.saturating_sub(found));
            let logged = log
                .frames(first)
                .flat_map(own)
                .skip(found.saturating_sub(missing));
            for outcome in lost.chain(logged) {
                self.report(outcome, events);
            }
        }
    }

    /// Gives every command without an outcome this one.
    pub(super) fn abandon(&mut self, outcome: CommandOutcome, events: &mut Inbox) {
        while self.reported < self.next_id() {
            self.report(outcome, events);
        }
    }

    /// Gives the oldest command without an outcome this one. If it must be sent again after a
    /// rewind, it keeps that outcome.
    fn report(&mut self, outcome: CommandOutcome, events: &mut Inbox) {
        let Some(stored) = self.stored.get_mut((self.reported - self.first) as usize) else {
            return;
        };
        match outcome {
            CommandOutcome::Executed { .. } => stored.kind.discard_late = false,
            CommandOutcome::Discarded => stored.kind = OrderKind::VOID,
            CommandOutcome::Unknown => {}
        }
        events.push(Event::Command {
            id: CommandId(self.reported),
            outcome,
        });
        self.reported += 1;
    }
}
