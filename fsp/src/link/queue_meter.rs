//! How long the peer's packets stand in a queue: their one-way delay over its recent minimum.
//!
//! Delays are differences of two unrelated clocks, in the reports' unit, and wrap.

use crate::time::{Nanos, SECOND};

/// The minimum is forgotten after one or two of these, since clocks drift and routes change.
const PERIOD: Nanos = 10 * SECOND;

fn lower(a: u16, b: u16) -> u16 {
    if a.wrapping_sub(b).cast_signed() < 0 {
        a
    } else {
        b
    }
}

#[derive(Debug, Default)]
pub(super) struct QueueMeter {
    /// A queue stands only if all of these met it; jitter spares one or another.
    latest: [u16; 3],
    /// The minima of this period and of the last.
    floors: [u16; 2],
    period_end: Option<Nanos>,
}

impl QueueMeter {
    pub(super) fn update(&mut self, now: Nanos, delay: u16) {
        let Some(period_end) = self.period_end else {
            *self = Self {
                latest: [delay; 3],
                floors: [delay; 2],
                period_end: Some(now + PERIOD),
            };
            return;
        };
        if period_end <= now {
            self.floors = [delay, self.floors[0]];
            self.period_end = Some(now + PERIOD);
        }
        self.floors[0] = lower(self.floors[0], delay);
        self.latest = [delay, self.latest[0], self.latest[1]];
    }

    pub(super) fn standing(&self) -> u16 {
        let floor = lower(self.floors[0], self.floors[1]);
        let above = self
            .latest
            .map(|delay| delay.wrapping_sub(floor).cast_signed());
        above.into_iter().min().unwrap_or(0).max(0).cast_unsigned()
    }
}
