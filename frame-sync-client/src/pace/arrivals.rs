//! When frames arrive, against the relay's steady tick.
//!
//! A frame's *offset* is its arrival time less its time in the schedule: the time at which frame 0 would
//! have come by the same delay. It is constant on a perfect link, whatever the two clocks read,
//! and its spread is the jitter that a buffer must hide.

use std::collections::VecDeque;

use super::drift::Drift;

/// The seconds of offsets that stand for the link as it is now.
const PRESENT: f64 = 6.0;
/// The fewest offsets that do, for matches with a long tick.
const LEAST_PRESENT: usize = 24;
/// This many times as many are kept, since a few seconds say little of rare delays.
const KEPT: usize = 5;
/// One kept offset in this many may lie past [`Offsets::late`].
const TOLERATED: usize = 50;
/// The same for the present ones, which is how a link that worsens is followed at once.
const TOLERATED_AT_PRESENT: usize = 16;
/// The link's least delay is taken from this many offsets.
const LATEST: usize = 8;
/// A frame later than that by this many seconds met an outage, which no playable buffer would hide.
const OUTAGE: f64 = 0.3;
/// For this many seconds after an outage, frames are late because its backlog is draining.
const DRAINING: f64 = 0.5;

/// What the offsets come to, in seconds on the caller's clock.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offsets {
    /// The median.
    pub(crate) typical: f64,
    /// The offset by which nearly all frames come.
    pub(crate) late: f64,
}

#[derive(Debug)]
pub(crate) struct Arrivals {
    tick: f64,
    present: usize,
    drift: Drift,
    /// Newest first, and as they would be by a clock that lost no time. So is the summary.
    offsets: VecDeque<f64>,
    scratch: Vec<f64>,
    previous: Option<f64>,
    draining_until: f64,
    summary: Option<Offsets>,
}

impl Arrivals {
    pub(crate) fn new(tick: f64) -> Self {
        let present = ((PRESENT / tick) as usize).max(LEAST_PRESENT);
        Self {
            tick,
            present,
            drift: Drift::default(),
            offsets: VecDeque::with_capacity(present * KEPT),
            scratch: Vec::with_capacity(present * KEPT),
            previous: None,
            draining_until: f64::NEG_INFINITY,
            summary: None,
        }
    }

    /// Frames now come this many seconds apart.
    pub(crate) fn set_tick(&mut self, tick: f64) {
        self.tick = tick;
    }

    /// A frame that is `scheduled` so many seconds after frame 0 has arrived.
    pub(crate) fn note(&mut self, scheduled: f64, at: f64) {
        self.drift.note(at - scheduled, at);
        let offset = at - scheduled + self.drift.lost();
        let gained = self
            .previous
            .replace(offset)
            .map_or(0.0, |previous| previous - offset);
        let lateness = self.summary.map_or(0.0, |known| offset - known.late);
        if lateness > OUTAGE {
            self.draining_until = at + DRAINING;
        }
        // Frames that queued behind a late one are one hiccup, not many. If they are the first,
        // only the last of them says anything of the link.
        let queued = gained > self.tick / 8.0 || (at < self.draining_until && lateness <= OUTAGE);
        if self.offsets.len() == 1 && gained > self.tick / 2.0 {
            self.offsets.clear();
        } else if queued && lateness > 0.0 {
            return;
        }
        self.offsets.truncate(self.present * KEPT - 1);
        self.offsets.push_front(offset);
        self.summarise();
    }

    /// Starts afresh, for when the relay's tick has stopped and begun again.
    pub(crate) fn forget(&mut self) {
        self.offsets.clear();
        self.drift.rebase();
        self.previous = None;
        self.summary = None;
    }

    pub(crate) fn offsets(&self) -> Option<Offsets> {
        let (Offsets { typical, late }, lost) = (self.summary?, self.drift.lost());
        Some(Offsets {
            typical: typical - lost,
            late: late - lost,
        })
    }

    /// The share by which frames come faster than the schedule says, because the clock is slow.
    pub(crate) fn haste(&self) -> f64 {
        self.drift.rate()
    }

    fn summarise(&mut self) {
        self.gather(self.present);
        let typical = self.passed_by_one_in(2);
        let (least, most) = (
            self.passed_by_one_in(TOLERATED_AT_PRESENT),
            self.passed_by_one_in(usize::MAX),
        );
        self.gather(usize::MAX);
        let late = self.passed_by_one_in(TOLERATED).clamp(least, most);
        self.summary = Some(Offsets { typical, late });
    }

    /// Takes the newest `count` offsets, less those of outages. At least one is left.
    fn gather(&mut self, count: usize) {
        let latest = self.offsets.iter().take(LATEST);
        let limit = latest.copied().fold(f64::INFINITY, f64::min) + OUTAGE;
        self.scratch.clear();
        self.scratch.extend(
            self.offsets
                .iter()
                .take(count)
                .filter(|&&offset| offset <= limit),
        );
    }

    /// The gathered offset that one in `many` lies past.
    fn passed_by_one_in(&mut self, many: usize) -> f64 {
        let index = self.scratch.len() - 1 - self.scratch.len() / many;
        *self.scratch.select_nth_unstable_by(index, f64::total_cmp).1
    }
}
