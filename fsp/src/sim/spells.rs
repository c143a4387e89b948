//! Faults that come and go: spells and the pauses between them, each of exponential length.

use std::time::Duration;

use super::Rng;
use crate::time::{NEVER, Nanos, nanos};

/// How much of the time spells take, and how long one lasts on average.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spells {
    pub(super) share: f64,
    pub(super) mean: Duration,
}

impl Spells {
    pub(super) const NEVER: Self = Self::new(0.0, Duration::ZERO);

    pub(super) const fn new(share: f64, mean: Duration) -> Self {
        Self { share, mean }
    }
}

/// When the spells of one seed fall.
#[derive(Debug)]
pub(super) struct Schedule {
    spells: Spells,
    rng: Rng,
    is_on: bool,
    since: Nanos,
    until: Nanos,
}

impl Schedule {
    pub(super) fn new(seed: u64) -> Self {
        Self {
            spells: Spells::NEVER,
            rng: Rng::new(seed),
            is_on: false,
            since: 0,
            until: NEVER,
        }
    }

    pub(super) fn restart(&mut self, now: Nanos, spells: Spells) {
        (self.spells, self.since) = (spells, now);
        self.is_on = self.rng.chance(spells.share);
        self.until = if spells.share > 0.0 && spells.share < 1.0 {
            now.saturating_add(self.length())
        } else {
            NEVER
        };
    }

    /// The start and end of the spell that covers `time`, which never goes back.
    pub(super) fn covering(&mut self, time: Nanos) -> Option<(Nanos, Nanos)> {
        while self.until < time {
            (self.is_on, self.since) = (!self.is_on, self.until);
            self.until = self.until.saturating_add(self.length());
        }
        self.is_on.then_some((self.since, self.until))
    }

    fn length(&mut self) -> Nanos {
        // The floor bounds the work of skipping over a quiet stretch.
        let mut mean = nanos(self.spells.mean).max(100_000) as f64;
        if !self.is_on {
            mean *= (1.0 - self.spells.share) / self.spells.share;
        }
        (-mean * (1.0 - self.rng.unit()).ln()) as Nanos
    }
}
