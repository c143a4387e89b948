//! Each connection's cursor into the one log, and the delay behind which spectators are kept.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Down, Entrance, Notice, Position, Put, Resume, Welcome, close_code,
};
use frame_sync_proto::{Frame, Outcome, Refusal, RefusalKind, Role};
use fsp::ConnectionId;

use super::sealed_log::SealedLog;
use crate::core::effect::Effect;

/// The frames that may wait in a connection's queue. The rest wait in the log, where they are
/// shared. A client that lacks more than this jumps ahead, and fetches them over a bulk channel.
pub(super) const AHEAD_BYTES: usize = 32 * 1024;
const AHEAD_FRAMES: u32 = 2048;
/// A client without a log is streamed a match this young from its start.
const YOUNG: Duration = Duration::from_secs(10);

/// For a spectator whose next frame was trimmed from the log while it was still withheld.
pub(super) fn delay_too_long(log: &SealedLog) -> Refusal {
    let message = format!(
        "the spectators' delay of {:?} holds more history than this relay keeps; shorten \
         `spectator_delay_ms`, or raise the limit `history_bytes`",
        log.params().spectator_delay()
    );
    Refusal::new(RefusalKind::Limit, message)
}

#[derive(Debug)]
struct Cursor {
    id: ConnectionId,
    role: Role,
    /// The next frame to send.
    next: Frame,
    /// The bytes of the records before that frame that have been sent.
    records: usize,
    /// Where a spectator says that its log ends, until it may know whether that is on the relay's;
    /// and the welcome to send again if it is not.
    unchecked: Option<Box<(Position, Welcome)>>,
    has_outcome: bool,
}

#[derive(Debug)]
pub(super) struct Broadcaster {
    cursors: Vec<Cursor>,
    /// The frame that was encoded last, which all cursors at the end of the log share, and whether
    /// it is empty.
    encoded: Option<(Frame, bool)>,
    message: Vec<u8>,
    /// When each of the newest frames may go to spectators.
    withheld: VecDeque<Instant>,
}

impl Broadcaster {
    pub(super) fn new(now: Instant, log: &SealedLog) -> Self {
        // A recovered log has no times, so its frames are taken to have closed as late as they can.
        let (params, delay) = (log.params(), log.params().spectator_delay());
        let top_speed = log.checkpoint.top_speed.max(100);
        let recent = params.frames_in(delay * top_speed / 100) + u32::from(!delay.is_zero());
        let ages = (0..recent.min(log.end().0)).rev();
        Self {
            cursors: Vec::new(),
            encoded: None,
            message: Vec::new(),
            withheld: ages
                .map(|age| now + delay.saturating_sub(params.tick() * age * 100 / top_speed))
                .collect(),
        }
    }

    /// The first frame that `role` may not see yet.
    pub(super) fn horizon(&self, log: &SealedLog, role: Role) -> Frame {
        match role {
            Role::Spectator => Frame(log.end().0 - self.withheld.len() as u32),
            _ => log.end(),
        }
    }

    /// Whether `role` may not know yet if the log passes through `position`. Anyone can compute
    /// the chain, so an answer would let a spectator test guesses at the frames withheld from it.
    pub(super) fn withholds(&self, log: &SealedLog, role: Role, position: Position) -> bool {
        self.horizon(log, role) < position.next && position.next <= log.end()
    }

    /// Whether it is not yet known if the connection's log is on the relay's.
    pub(super) fn is_unchecked(&self, id: ConnectionId) -> bool {
        self.cursors
            .iter()
            .any(|cursor| cursor.id == id && cursor.unchecked.is_some())
    }

    /// Gives a cursor to a client whose log ends at `theirs`, and returns its welcome, which
    /// `welcome` makes from where its frames begin.
    pub(super) fn add(
        &mut self,
        log: &SealedLog,
        (id, role): (ConnectionId, Role),
        theirs: Option<Position>,
        welcome: impl FnOnce(Resume) -> Welcome,
    ) -> Effect {
        let (resume, next) = self.resume_for(log, role, theirs);
        let welcome = welcome(resume);
        let unchecked = theirs.filter(|at| self.withholds(log, role, *at));
        self.cursors.push(Cursor {
            id,
            role,
            next,
            records: 0,
            unchecked: unchecked.map(|at| Box::new((at, welcome.clone()))),
            has_outcome: false,
        });
        Effect::Notify(id, Notice::Welcome(welcome))
    }

    pub(super) fn remove(&mut self, id: ConnectionId) {
        self.cursors.retain(|cursor| cursor.id != id);
    }

    pub(super) fn on_frame_closed(&mut self, now: Instant, log: &SealedLog) {
        if !log.params().spectator_delay().is_zero() {
            self.withheld
                .push_back(now + log.params().spectator_delay());
        }
    }

    /// Offers `send` each frame that a connection may have, with whether it is empty, until that
    /// gives false. One that has the match's last frame is then told the `outcome`.
    pub(super) fn flush(
        &mut self,
        now: Instant,
        log: &SealedLog,
        outcome: Option<&Outcome>,
        mut send: impl FnMut(ConnectionId, &[u8], bool) -> bool,
    ) -> Vec<Effect> {
        while self.withheld.pop_front_if(|until| *until <= now).is_some() {}
        let outcome = outcome.filter(|_| log.checkpoint.ended.is_some());
        let (mut cursors, mut effects) = (std::mem::take(&mut self.cursors), Vec::new());
        cursors.retain_mut(|cursor| {
            let horizon = self.horizon(log, cursor.role);
            if let Some(due) = cursor.unchecked.take_if(|claim| claim.0.next <= horizon)
                && let (claimed, mut welcome) = *due
                && !log.log.passes(claimed)
            {
                (welcome.resume, cursor.next) = self.resume_for(log, cursor.role, Some(claimed));
                welcome.epoch = welcome.epoch.max(log.checkpoint.epoch);
                effects.push(Effect::Notify(cursor.id, Notice::Welcome(welcome)));
                return true;
            }
            if cursor.unchecked.is_some() {
                return true;
            }
            if log.is_trimmed() && cursor.next < log.base() && horizon <= log.base() {
                effects.push(Effect::Refuse(cursor.id, delay_too_long(log)));
                return false;
            }
            while cursor.next < horizon {
                let Some((message, is_empty)) = self.message(log, cursor.next) else {
                    // It has read so slowly that its next frame is no longer kept.
                    effects.push(Effect::HangUp(cursor.id, close_code::RETRY));
                    return false;
                };
                if !send(cursor.id, message, is_empty) {
                    break;
                }
                (cursor.next, cursor.records) = (cursor.next.next(), 0);
            }
            // Spectators have no vote, and see the records in the next frame.
            if let Some(sealed) = log
                .sealed()
                .filter(|sealed| sealed.records.len() > cursor.records)
                && cursor.next == log.end()
                && cursor.role != Role::Spectator
            {
                let offset = std::mem::replace(&mut cursor.records, sealed.records.len());
                let notice = Notice::Records {
                    offset: offset as u32,
                    entries: sealed.records[offset..].to_vec(),
                    seal: sealed.seal,
                };
                effects.push(Effect::Notify(cursor.id, notice));
            }
            if let Some(outcome) = outcome.filter(|_| cursor.next == log.end())
                && !std::mem::replace(&mut cursor.has_outcome, true)
            {
                effects.push(Effect::Notify(cursor.id, Notice::Outcome(outcome.clone())));
            }
            true
        });
        self.cursors = cursors;
        effects
    }

    /// The frame's message and whether its body is empty, if the log still has it.
    fn message(&mut self, log: &SealedLog, frame: Frame) -> Option<(&[u8], bool)> {
        if self.encoded.is_none_or(|(encoded, _)| encoded != frame) {
            let (body, _) = log.log.get(frame)?;
            let seal = log.seal_of(frame);
            self.message.clear();
            self.message.put(&Down::Frame { seal, body });
            self.encoded = Some((frame, body.is_empty()));
        }
        self.encoded.map(|(_, is_empty)| (&*self.message, is_empty))
    }

    /// Where the frames of a client whose log ends at `theirs` begin.
    fn resume_for(&self, own: &SealedLog, role: Role, theirs: Option<Position>) -> (Resume, Frame) {
        let (log, horizon) = (&own.log, self.horizon(own, role));
        let (from, reach) = match theirs.filter(|position| position.next > Frame(0)) {
            Some(position) => (position, AHEAD_FRAMES),
            None => (Position::genesis(&own.setup), own.params().frames_in(YOUNG)),
        };
        let lacking = horizon.since(from.next);
        let bodies = log.frames(from.next).take(lacking as usize);
        let is_near = log.passes(from)
            && lacking <= reach
            && bodies.map(|(_, body)| body.len()).sum::<usize>() <= AHEAD_BYTES;
        let goes_on = is_near || self.withholds(own, role, from);
        let (next, entrance) = match own.sealed().filter(|_| role != Role::Spectator) {
            _ if goes_on => (from.next, Entrance::Continue(from)),
            Some(sealed) => (sealed.position.next, Entrance::Sealed(sealed.clone())),
            None => {
                let position = log.position(horizon).unwrap_or(log.base());
                (position.next, Entrance::Unsealed(position))
            }
        };
        let forked = !goes_on && from.next >= own.base() && !log.passes(from);
        (Resume { forked, entrance }, next)
    }
}
