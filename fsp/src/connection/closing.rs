//! Whether a connection is open, closing or closed, and what it tells the peer meanwhile.

use crate::Cause;
use crate::lane::Lanes;
use crate::time::{AT_ONCE, MS, NEVER, Nanos};
use crate::wire::frame::{Close, CloseKind};
use crate::wire::payload::Payload;

/// Longer reasons are cut, so that a close fits in one packet.
const MAX_REASON: usize = 800;
const CLOSE_TRIES: u8 = 10;
const MIN_CLOSE_INTERVAL: Nanos = 30 * MS;
/// Nothing answers the confirmation of a close, so it is simply sent twice.
pub(super) const CONFIRMATIONS: u8 = 2;
/// The code with which the library itself ends a connection.
pub(crate) const LIBRARY_CODE: u16 = u16::MAX;

/// The contents of this side's close frame.
#[derive(Clone, Debug)]
pub(super) struct CloseReason {
    kind: CloseKind,
    code: u16,
    text: String,
}

impl CloseReason {
    pub(super) fn new(kind: CloseKind, code: u16, text: &str) -> Box<Self> {
        let text = text[..text.floor_char_boundary(MAX_REASON)].to_owned();
        Box::new(Self { kind, code, text })
    }

    /// Why the peer gets [`LIBRARY_CODE`] instead: it must not take what it has for all that was sent.
    pub(super) fn undelivered(&self) -> String {
        format!(
            "messages were left undelivered, since none was taken for the whole timeout; \
             the close was to be code {}: {}",
            self.code, self.text
        )
    }

    pub(super) fn cause(&self) -> Cause {
        let reason = self.text.clone();
        match self.kind {
            CloseKind::Violation => Cause::Protocol { reason },
            _ => Cause::Local,
        }
    }
}

/// What the peer's close frame means.
pub(super) fn cause_of(Close { kind, code, reason }: Close<'_>) -> Cause {
    let reason = String::from_utf8_lossy(reason).into_owned();
    match kind {
        CloseKind::Closed => Cause::Peer { code, reason },
        CloseKind::Refused => Cause::Refused { code, reason },
        CloseKind::Full => Cause::Full,
        CloseKind::Violation => Cause::Protocol { reason },
    }
}

/// How many more times a frame is sent, and when next.
#[derive(Clone, Copy, Debug)]
pub(super) struct Repeats {
    left: u8,
    at: Nanos,
}

/// The acknowledged bytes when a flush last got further, and when it gives up if it gets no further.
#[derive(Clone, Copy, Debug)]
pub(super) struct Progress {
    pub(super) acked: u64,
    pub(super) give_up_at: Nanos,
}

#[derive(Debug)]
pub(super) enum Phase {
    Open,
    /// Delivering what was accepted, for as long as the peer keeps taking it.
    Flushing(Box<CloseReason>, Progress),
    /// Repeating the close until the peer confirms it.
    Closing(Box<CloseReason>, Repeats),
    /// Over since that time, but for confirming the peer's close.
    Closed(Box<(Cause, Nanos)>, Repeats),
}

impl Phase {
    pub(super) fn closing(reason: Box<CloseReason>) -> Self {
        let (left, at) = (CLOSE_TRIES, AT_ONCE);
        Self::Closing(reason, Repeats { left, at })
    }

    /// Says whether it was not closed yet. A close that this side has begun keeps its own cause.
    pub(super) fn end(&mut self, now: Nanos, cause: Cause, confirmations: u8) -> bool {
        let cause = match self {
            Self::Closed(..) => return false,
            Self::Closing(reason, _) => reason.cause(),
            Self::Open | Self::Flushing(..) => cause,
        };
        let (left, at) = (confirmations, AT_ONCE);
        *self = Self::Closed(Box::new((cause, now)), Repeats { left, at });
        true
    }

    /// Whether channel data still flows.
    pub(super) fn is_live(&self) -> bool {
        matches!(self, Self::Open | Self::Flushing(..))
    }

    pub(super) fn is_closed(&self) -> bool {
        matches!(self, Self::Closed(..))
    }

    /// When it is time for the next phase, or to note a flush's progress.
    pub(super) fn deadline(&self, lanes: &Lanes, is_accepted: bool) -> Nanos {
        match self {
            Self::Flushing(..) if is_accepted && lanes.is_flushed() => AT_ONCE,
            Self::Flushing(_, progress) if progress.acked < lanes.acked_bytes() => AT_ONCE,
            Self::Flushing(_, progress) => progress.give_up_at,
            Self::Closing(_, Repeats { left: 0, at }) => *at,
            _ => NEVER,
        }
    }

    /// When a close or its confirmation next leaves.
    pub(super) fn send_at(&self) -> Nanos {
        match self {
            Self::Closing(_, repeats) | Self::Closed(_, repeats) if repeats.left > 0 => repeats.at,
            _ => NEVER,
        }
    }

    /// The last acks go first, so that the peer knows what was delivered when it reads the close.
    pub(super) fn write(&mut self, now: Nanos, rtt: Nanos, lanes: &Lanes, out: &mut Payload<'_>) {
        match self {
            Self::Closing(reason, repeats) => {
                lanes.write_last_acks(out);
                let (kind, code, reason) = (reason.kind, reason.code, reason.text.as_bytes());
                out.close(Close { kind, code, reason });
                repeats.left = repeats.left.saturating_sub(1);
                repeats.at = now + MIN_CLOSE_INTERVAL + rtt / 2;
            }
            Self::Closed(_, repeats) => {
                out.closed();
                repeats.left = repeats.left.saturating_sub(1);
            }
            Self::Open | Self::Flushing(..) => {}
        }
    }
}
