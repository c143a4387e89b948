//! The ways in which a connection ends.

use std::time::Duration;

use super::{Connection, Signal};
use crate::crypto::Side;
use crate::disconnect::Record;
use crate::time::{AT_ONCE, Clock, MS, NEVER, Nanos};
use crate::wire::frame::{Close, CloseKind};
use crate::wire::payload::Payload;
use crate::{Cause, Disconnect};

/// Longer reasons are cut, so that a close fits in one packet.
const MAX_REASON: usize = 800;
const CLOSE_TRIES: u8 = 10;
const MIN_CLOSE_INTERVAL: Nanos = 30 * MS;
/// Nothing answers the confirmation of a close, so it is simply sent twice.
const CONFIRMATIONS: u8 = 2;
/// The code with which the library itself ends a connection.
pub(crate) const LIBRARY_CODE: u16 = u16::MAX;

/// What the peer is told.
#[derive(Debug)]
pub(super) struct Farewell {
    kind: CloseKind,
    code: u16,
    reason: String,
}

impl Farewell {
    fn new(kind: CloseKind, code: u16, reason: &str) -> Box<Self> {
        let reason = reason[..reason.floor_char_boundary(MAX_REASON)].to_owned();
        Box::new(Self { kind, code, reason })
    }

    fn cause(&self) -> Cause {
        match self.kind {
            CloseKind::Violation => Cause::Protocol {
                reason: self.reason.clone(),
            },
            _ => Cause::Local,
        }
    }
}

#[derive(Debug)]
pub(super) enum Phase {
    Open,
    /// Delivering what was accepted, for as long as the peer keeps taking it.
    Flushing {
        farewell: Box<Farewell>,
        acked_bytes: u64,
        give_up_at: Nanos,
    },
    /// Repeating the close until the peer confirms it.
    Telling {
        farewell: Box<Farewell>,
        tries_left: u8,
        next_at: Nanos,
    },
    /// Over, but for confirming the peer's close.
    Ended {
        cause: Box<Cause>,
        at: Nanos,
        confirmations_left: u8,
    },
}

impl Connection {
    pub(crate) fn is_open(&self) -> bool {
        matches!(self.phase, Phase::Open)
    }

    /// Whether channel data still flows.
    pub(super) fn is_live(&self) -> bool {
        matches!(self.phase, Phase::Open | Phase::Flushing { .. })
    }

    /// The bytes that it has accepted and is still trying to deliver.
    pub(crate) fn undelivered(&self) -> usize {
        if self.is_live() {
            self.lanes.queued_in_all()
        } else {
            0
        }
    }

    /// Whether it has ended and has nothing more to send.
    pub(crate) fn is_spent(&self) -> bool {
        matches!(self.phase, Phase::Ended { .. }) && self.deadline() == NEVER
    }

    pub(crate) fn close(&mut self, now: Nanos, code: u16, reason: &str) {
        let has_nothing_to_deliver = self.lanes.is_delivered() && self.lanes.is_sent();
        if !self.is_open() {
            return;
        }
        if !self.accepted && (self.side == Side::Server || has_nothing_to_deliver) {
            self.abort(now, code, reason);
        } else {
            self.lanes.ask_for_all(now, &self.link);
            self.owes_ping = !self.lanes.is_delivered();
            self.phase = Phase::Flushing {
                farewell: Farewell::new(CloseKind::Closed, code, reason),
                acked_bytes: self.lanes.acked_bytes(),
                give_up_at: now + self.timeout,
            };
        }
    }

    /// A server that has not accepted refuses.
    pub(crate) fn abort(&mut self, now: Nanos, code: u16, reason: &str) {
        let refuses = self.side == Side::Server && !self.accepted;
        let kind = if refuses {
            CloseKind::Refused
        } else {
            CloseKind::Closed
        };
        self.tell(now, Farewell::new(kind, code, reason));
    }

    pub(crate) fn turn_away_as_full(&mut self, now: Nanos) {
        self.tell(now, Farewell::new(CloseKind::Full, 0, ""));
    }

    pub(super) fn fail(&mut self, now: Nanos, reason: &str) {
        self.tell(now, Farewell::new(CloseKind::Violation, 0, reason));
    }

    fn tell(&mut self, now: Nanos, farewell: Box<Farewell>) {
        if !self.is_live() {
            return;
        }
        if self.session.is_none() {
            self.end(now, farewell.cause(), 0);
        } else {
            self.dialer = None;
            self.phase = Phase::Telling {
                farewell,
                tries_left: CLOSE_TRIES,
                next_at: AT_ONCE,
            };
        }
    }

    /// A close that this side has begun keeps its own cause.
    pub(super) fn end(&mut self, now: Nanos, cause: Cause, confirmations_left: u8) {
        let cause = match &self.phase {
            Phase::Ended { .. } => return,
            Phase::Telling { farewell, .. } => farewell.cause(),
            Phase::Open | Phase::Flushing { .. } => cause,
        };
        self.phase = Phase::Ended {
            cause: Box::new(cause),
            at: now,
            confirmations_left,
        };
        self.dialer = None;
        self.signal_if_readable();
        self.signals.raise(Signal::Closed);
    }

    pub(super) fn on_close(&mut self, now: Nanos, close: Close<'_>) {
        let (code, reason) = (
            close.code,
            String::from_utf8_lossy(close.reason).into_owned(),
        );
        let cause = match close.kind {
            CloseKind::Closed => Cause::Peer { code, reason },
            CloseKind::Refused => Cause::Refused { code, reason },
            CloseKind::Full => Cause::Full,
            CloseKind::Violation => Cause::Protocol { reason },
        };
        self.end(now, cause, CONFIRMATIONS);
    }

    pub(super) fn on_closed(&mut self, now: Nanos) {
        if matches!(self.phase, Phase::Telling { .. }) {
            self.end(now, Cause::Local, 0);
        }
    }

    /// When [`advance_close`](Self::advance_close) has work.
    pub(super) fn close_deadline(&self) -> Nanos {
        match self.phase {
            Phase::Open | Phase::Ended { .. } => NEVER,
            Phase::Flushing { .. } if self.is_flushed() => AT_ONCE,
            Phase::Flushing { acked_bytes, .. } if acked_bytes < self.lanes.acked_bytes() => {
                AT_ONCE
            }
            Phase::Flushing { give_up_at, .. } => give_up_at,
            Phase::Telling {
                tries_left: 0,
                next_at,
                ..
            } => next_at,
            Phase::Telling { .. } => NEVER,
        }
    }

    fn is_flushed(&self) -> bool {
        self.accepted && self.lanes.is_delivered() && self.lanes.is_sent()
    }

    pub(super) fn advance_close(&mut self, now: Nanos) {
        let (is_flushed, acked_now) = (self.is_flushed(), self.lanes.acked_bytes());
        match &mut self.phase {
            Phase::Flushing {
                acked_bytes,
                give_up_at,
                ..
            } if !is_flushed && *acked_bytes < acked_now => {
                (*acked_bytes, *give_up_at) = (acked_now, now + self.timeout);
            }
            // The peer must not take what it has for all that was sent.
            Phase::Flushing { farewell, .. } if !self.lanes.is_delivered() => {
                let Farewell { code, reason, .. } = &**farewell;
                let reason = format!(
                    "messages were left undelivered, since none was taken for the whole timeout; \
                     the close was to be code {code}: {reason}"
                );
                self.abort(now, LIBRARY_CODE, &reason);
            }
            Phase::Flushing { .. } => {
                if let Phase::Flushing { farewell, .. } =
                    std::mem::replace(&mut self.phase, Phase::Open)
                {
                    self.tell(now, farewell);
                }
            }
            _ => self.end(now, Cause::Local, 0),
        }
    }

    /// When a connection that is no longer live next sends.
    pub(super) fn farewell_at(&self) -> Nanos {
        match self.phase {
            Phase::Telling {
                tries_left: 1..,
                next_at,
                ..
            } => next_at,
            Phase::Ended {
                confirmations_left: 1..,
                ..
            } => AT_ONCE,
            _ => NEVER,
        }
    }

    /// The last acks go first, so that the peer knows what was delivered when it reads the close.
    pub(super) fn write_farewell(&mut self, now: Nanos, payload: &mut Payload<'_>) {
        match &mut self.phase {
            Phase::Telling {
                farewell,
                tries_left,
                next_at,
            } => {
                self.lanes.write_last_acks(payload);
                let Farewell { kind, code, reason } = &**farewell;
                payload.close(Close {
                    kind: *kind,
                    code: *code,
                    reason: reason.as_bytes(),
                });
                *tries_left = tries_left.saturating_sub(1);
                *next_at = now + MIN_CLOSE_INTERVAL + self.link.rtt.smoothed() / 2;
            }
            Phase::Ended {
                confirmations_left, ..
            } => {
                payload.closed();
                *confirmations_left = confirmations_left.saturating_sub(1);
            }
            Phase::Open | Phase::Flushing { .. } => {}
        }
    }

    /// The record of a connection that has ended.
    pub(crate) fn disconnect(&self, clock: &Clock) -> Option<Disconnect> {
        let Phase::Ended { cause, at, .. } = &self.phase else {
            return None;
        };
        // A server acknowledges early messages before it decides whether to read them.
        let was_read = self.accepted || self.lanes.acked_bytes() == 0;
        Some(Disconnect(Box::new(Record {
            cause: Cause::clone(cause),
            delivered: self.lanes.is_delivered() && was_read,
            stats: self.stats(clock)?,
            age: Duration::from_nanos(at - self.began),
            silence: Duration::from_nanos(at.saturating_sub(self.last_heard)),
            history: self.history.clone(),
        })))
    }
}
