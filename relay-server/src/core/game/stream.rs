//! Closes frames, and moves each connection's cursor through the one log.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Down, Entrance, Log, Notice, Position, Put, Replica, Resume, Seal, close_code,
};
use frame_sync_proto::{Frame, Refusal, RefusalKind, Role};

use super::Game;
use crate::core::context::{Context, MAIN};

/// The frames that may wait in a connection's queue. The rest wait in the log, where they are
/// shared. A client that lacks more than this jumps ahead, and fetches them over a bulk channel.
const AHEAD_BYTES: usize = 32 * 1024;
const AHEAD_FRAMES: u32 = 2048;
/// A client without a log is streamed a match this young from its start.
const YOUNG: Duration = Duration::from_secs(10);
/// A client needs only its latest seal, so a cursor that is further behind gets none.
const SEALS_KEPT: usize = 64;

#[derive(Debug)]
pub(super) struct Stream {
    seals: VecDeque<(Frame, Seal)>,
    /// The frame that was encoded last, which all cursors at the end of the log share, and whether
    /// it is empty.
    encoded: Option<(Frame, bool)>,
    message: Vec<u8>,
    /// When each of the newest frames may go to spectators.
    withheld: VecDeque<Instant>,
    /// Frames have been dropped from the front of the log.
    pub(super) trimmed: bool,
}

impl Stream {
    pub(super) fn new(replica: &Replica, now: Instant) -> Self {
        let params = replica.setup.params();
        let last_seal = replica
            .sealed()
            .map(|s| (Frame(s.position.next.0.saturating_sub(1)), s.seal));
        // A recovered log has no times, so its frames are taken to have closed as late as they can.
        let delay = params.spectator_delay();
        let recent = if delay.is_zero() {
            0
        } else {
            params.frames_in(delay) + 1
        };
        let ages = (0..recent.min(replica.log.end().next.0)).rev();
        Self {
            seals: last_seal.into_iter().collect(),
            encoded: None,
            message: Vec::new(),
            withheld: ages
                .map(|age| now + delay.saturating_sub(params.tick() * age))
                .collect(),
            trimmed: false,
        }
    }

    /// The frame's message and whether its body is empty, if the log still has it.
    fn message(&mut self, log: &Log, frame: Frame) -> Option<(&[u8], bool)> {
        if self.encoded.is_none_or(|(encoded, _)| encoded != frame) {
            let (body, _) = log.get(frame)?;
            let seal = self
                .seals
                .iter()
                .rev()
                .take_while(|(sealed, _)| *sealed >= frame)
                .last();
            let seal = seal
                .filter(|(sealed, _)| *sealed == frame)
                .map(|(_, seal)| *seal);
            self.message.clear();
            self.message.put(&Down::Frame { seal, body });
            self.encoded = Some((frame, body.is_empty()));
        }
        self.encoded.map(|(_, is_empty)| (&*self.message, is_empty))
    }
}

impl Game {
    /// The first frame that `role` may not see yet.
    pub(super) fn horizon(&self, role: Role) -> Frame {
        let withheld = if role == Role::Spectator {
            self.stream.withheld.len()
        } else {
            0
        };
        Frame(self.end().0 - withheld as u32)
    }

    /// Closes a frame if there is one to close, and sends everyone what they may have.
    pub(super) fn close_frame(&mut self, cx: &mut Context) {
        if let Some(frame) = self.sequencer.close(&mut self.scratch) {
            self.replica
                .push(&self.scratch)
                .expect("the sequencer writes well-formed frames");
            let overdue = self
                .replica
                .unsealed()
                .is_none_or(|count| count > Seal::interval(self.params()));
            if overdue || !self.scratch.is_empty() {
                self.seal(frame);
            }
            if !self.params().spectator_delay().is_zero() {
                self.stream
                    .withheld
                    .push_back(cx.now + self.params().spectator_delay());
            }
            self.trim_history(cx);
        }
        while self
            .stream
            .withheld
            .pop_front_if(|until| *until <= cx.now)
            .is_some()
        {}
        for index in 0..self.members.len() {
            self.send_frames(cx, index);
        }
    }

    /// Keeps the log within its allowance. What must go is recorded first.
    pub(super) fn trim_history(&mut self, cx: &mut Context) {
        let allowance = cx.history_allowance();
        if self.replica.log.size() > allowance {
            self.record(cx, usize::MAX);
            self.stream.trimmed |= self.replica.log.trim(allowance);
        }
    }

    /// For a spectator whose next frame was trimmed from the log while it was still withheld.
    pub(super) fn delay_too_long(&self, cx: &Context) -> Refusal {
        let (delay, kept) = (self.params().spectator_delay(), cx.history_allowance());
        let message = format!(
            "the spectators' delay of {delay:?} holds more than the {kept} bytes of history that \
             this relay keeps; shorten `spectator_delay_ms`, or raise the limit `history_bytes`"
        );
        Refusal::new(RefusalKind::Limit, message)
    }

    fn seal(&mut self, frame: Frame) {
        let Replica {
            setup,
            log,
            checkpoint,
            ..
        } = &self.replica;
        let seal = self.key.seal(setup, log.end(), checkpoint);
        self.replica.set_seal(seal);
        if self.stream.seals.len() == SEALS_KEPT {
            self.stream.seals.pop_front();
        }
        self.stream.seals.push_back((frame, seal));
    }

    pub(super) fn send_frames(&mut self, cx: &mut Context, index: usize) {
        let (horizon, end) = (self.horizon(self.members[index].role), self.end());
        if let Some(claimed) = self.members[index].unchecked {
            if claimed.next > horizon {
                return;
            }
            self.members[index].unchecked = None;
            if !self.replica.log.passes(claimed) {
                self.welcome(cx, index, 0, Some(claimed));
            }
        }
        let base = self.replica.log.base().next;
        if self.stream.trimmed && self.members[index].cursor < base && horizon <= base {
            if !std::mem::replace(&mut self.members[index].is_refused, true) {
                cx.refuse(self.members[index].id, self.delay_too_long(cx));
            }
            return;
        }
        let member = &mut self.members[index];
        while member.cursor < horizon && cx.endpoint.queued(member.id, MAIN) < AHEAD_BYTES {
            let Some((message, is_empty)) = self.stream.message(&self.replica.log, member.cursor)
            else {
                // It has read so slowly that its next frame is no longer kept.
                return cx.hang_up(member.id, close_code::RETRY);
            };
            let sent = if cx.sheds_acks || (is_empty && !cx.ack_empty_frames) {
                cx.endpoint.send_quiet(cx.now, member.id, MAIN, message)
            } else {
                cx.endpoint.send(cx.now, member.id, MAIN, message)
            };
            if sent.is_err() {
                return;
            }
            member.cursor = member.cursor.next();
        }
        if let Some(outcome) = self.ending.released_outcome()
            && member.cursor == end
            && self.replica.checkpoint.ended.is_some()
            && !std::mem::replace(&mut member.has_outcome, true)
        {
            cx.notify(member.id, &Notice::Outcome(outcome.clone()));
        }
    }

    /// Whether `role` may not know yet if the log passes through `position`. Anyone can compute
    /// the chain, so an answer would let a spectator test guesses at the frames withheld from it.
    pub(super) fn withholds(&self, role: Role, position: Position) -> bool {
        self.horizon(role) < position.next && position.next <= self.end()
    }

    /// Where the frames of a client whose log ends at `theirs` begin.
    pub(super) fn resume_for(&self, role: Role, theirs: Option<Position>) -> (Resume, Frame) {
        let (log, horizon) = (&self.replica.log, self.horizon(role));
        let (from, reach) = match theirs.filter(|position| position.next > Frame(0)) {
            Some(position) => (position, AHEAD_FRAMES),
            None => (
                Position::genesis(&self.replica.setup),
                self.params().frames_in(YOUNG),
            ),
        };
        let lacking = horizon.since(from.next);
        let bytes = || {
            log.frames(from.next)
                .take(lacking as usize)
                .map(|(_, body)| body.len())
                .sum::<usize>()
        };
        if self.withholds(role, from)
            || (log.passes(from) && lacking <= reach && bytes() <= AHEAD_BYTES)
        {
            return (
                Resume {
                    forked: false,
                    entrance: Entrance::Continue(from),
                },
                from.next,
            );
        }
        let forked = from.next >= log.base().next && !log.passes(from);
        let (cursor, entrance) = match self.replica.sealed().filter(|_| role != Role::Spectator) {
            Some(sealed) => (sealed.position.next, Entrance::Sealed(sealed.clone())),
            None => {
                let position = log.position(horizon).unwrap_or(log.base());
                (position.next, Entrance::Unsealed(position))
            }
        };
        (Resume { forked, entrance }, cursor)
    }
}
