//! When frames arrive, against the relay's steady tick.
//!
//! A frame's *offset* is its arrival time less `frame × tick`: the time at which frame 0 would
//! have come by the same delay. It is constant on a perfect link, whatever the two clocks read,
//! and its spread is the jitter that a buffer must hide.

use std::collections::VecDeque;

/// How long a late frame is remembered, in seconds.
const MEMORY: f64 = 6.0;
/// The fewest offsets kept, for matches with a long tick.
const LEAST_KEPT: usize = 24;
/// One offset in this many may lie past [`Offsets::late`].
const TOLERATED: usize = 50;
/// The link's present delay is the least of this many offsets.
const RECENT: usize = 8;
/// A frame later than this, in seconds, met an outage, which no playable buffer would hide.
const OUTAGE: f64 = 0.3;

/// What the recent offsets come to, in seconds on the caller's clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offsets {
    /// The median.
    pub(crate) typical: f64,
    /// The offset by which nearly all frames have come.
    pub(crate) late: f64,
}

#[derive(Debug)]
pub(crate) struct Arrivals {
    tick: f64,
    kept: usize,
    offsets: VecDeque<f64>,
    scratch: Vec<f64>,
    previous: Option<f64>,
    summary: Option<Offsets>,
}

impl Arrivals {
    pub(crate) fn new(tick: f64) -> Self {
        let kept = ((MEMORY / tick) as usize).max(LEAST_KEPT);
        Self {
            tick,
            kept,
            offsets: VecDeque::with_capacity(kept),
            scratch: Vec::with_capacity(kept),
            previous: None,
            summary: None,
        }
    }

    pub(crate) fn note(&mut self, frame: u32, at: f64) {
        let offset = at - f64::from(frame) * self.tick;
        let bunched = self
            .previous
            .is_some_and(|previous| at - previous < self.tick / 2.0);
        self.previous = Some(at);
        if bunched {
            // Frames that queued behind a late one are one hiccup, not many. Only the end of the
            // bunch is news, and only if it shows the link to be faster than was known.
            match self.offsets.len() {
                0 => {}
                1 => self.offsets.clear(),
                _ if self.summary.is_some_and(|known| offset >= known.typical) => return,
                _ => {}
            }
        }
        if self.offsets.len() == self.kept {
            self.offsets.pop_front();
        }
        self.offsets.push_back(offset);
        self.summarise();
    }

    /// Starts afresh, for when the relay's tick has stopped and begun again.
    pub(crate) fn forget(&mut self) {
        self.offsets.clear();
        self.previous = None;
        self.summary = None;
    }

    pub(crate) fn offsets(&self) -> Option<Offsets> {
        self.summary
    }

    fn summarise(&mut self) {
        let recent = self.offsets.iter().rev().take(RECENT);
        let limit = recent.copied().fold(f64::INFINITY, f64::min) + OUTAGE;
        self.scratch.clear();
        self.scratch
            .extend(self.offsets.iter().filter(|&&offset| offset <= limit));
        let count = self.scratch.len();
        let mut nth = |index| *self.scratch.select_nth_unstable_by(index, f64::total_cmp).1;
        self.summary = Some(Offsets {
            typical: nth(count / 2),
            late: nth(count - 1 - count / TOLERATED),
        });
    }
}
