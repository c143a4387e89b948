//! How long the peer's packets stand in a queue: their one-way delay over its recent minimum.

use crate::time::{Nanos, SECOND};
use crate::wire::frame::STAMP_UNIT;

/// The minimum is forgotten after one or two of these, since clocks drift and routes change.
const PERIOD: Nanos = 10 * SECOND;
/// Over a longer silence, the peer's stamp may have wrapped unseen.
const LONGEST_GAP: u32 = (15 * SECOND / STAMP_UNIT) as u32;
/// A fall of this much over two reports is more than jitter.
const DRAINING: i32 = (SECOND / 12 / STAMP_UNIT) as i32;

/// Delays are differences of two unrelated clocks, in the reports' unit.
#[derive(Debug, Default)]
pub(super) struct QueueMeter {
    /// The peer's last stamp, and our clock when it came.
    last: Option<(u16, u32)>,
    /// A queue stands only if all of these met it; jitter spares one or another.
    latest: [i32; 3],
    /// The minima of this period and of the last.
    floors: [i32; 2],
    period_end: Nanos,
}

impl QueueMeter {
    /// Takes in the stamp of a packet that none has overtaken.
    pub(super) fn update(&mut self, now: Nanos, stamp: u16) {
        let clock = (now / STAMP_UNIT) as u32;
        let Some((last_stamp, last_clock)) = self.last.replace((stamp, clock)) else {
            return;
        };
        let (ours, theirs) = (
            clock.wrapping_sub(last_clock),
            stamp.wrapping_sub(last_stamp),
        );
        if ours > LONGEST_GAP {
            *self = Self::default();
            return;
        }
        let change = ours.wrapping_sub(theirs.into()).cast_signed();
        let delay = self.latest[0].saturating_add(change);
        if self.period_end <= now {
            (self.floors, self.period_end) = ([delay, self.floors[0]], now + PERIOD);
        }
        self.floors[0] = self.floors[0].min(delay);
        self.latest = [delay, self.latest[0], self.latest[1]];
    }

    /// Whether the delay is falling fast, as it does for what a stall has held back.
    pub(super) fn is_draining(&self) -> bool {
        self.latest[2].saturating_sub(self.latest[0]) > DRAINING
    }

    pub(super) fn standing(&self) -> Nanos {
        let ([a, b, c], [present, past]) = (self.latest, self.floors);
        let above = a.min(b).min(c).saturating_sub(present.min(past));
        Nanos::from(above.max(0).cast_unsigned()) * STAMP_UNIT
    }
}
