//! The round trip, smoothed as in RFC 6298.

use crate::time::{MS, Nanos, SECOND};

#[derive(Debug)]
pub(crate) struct Rtt {
    smoothed: Nanos,
    deviation: Nanos,
    lowest: Nanos,
    latest: Nanos,
    is_measured: bool,
}

impl Rtt {
    /// A value to work with until the first sample replaces it.
    pub(super) fn guess(rtt: Nanos) -> Self {
        let smoothed = rtt.min(SECOND);
        Self {
            smoothed,
            deviation: smoothed / 4,
            lowest: smoothed,
            latest: smoothed,
            is_measured: false,
        }
    }

    pub(super) fn update(&mut self, sample: Nanos) {
        if !self.is_measured {
            *self = Self {
                is_measured: true,
                ..Self::guess(sample)
            };
            return;
        }
        // A packet that waited for a suspended process says nothing of the path. A real rise still
        // gets through, in a few steps.
        let sample = sample.min(2 * self.smoothed + 100 * MS);
        // It creeps up, so that a longer route is not a queue for ever.
        self.lowest = sample.min(self.lowest + MS / 4);
        self.latest = sample;
        self.deviation = (3 * self.deviation + self.smoothed.abs_diff(sample)) / 4;
        self.smoothed = (7 * self.smoothed + sample) / 8;
    }

    pub(crate) fn smoothed(&self) -> Nanos {
        self.smoothed
    }

    /// The round trip with no queue.
    pub(super) fn lowest(&self) -> Nanos {
        self.lowest
    }

    /// How much of the round trip is spent in queues that are still there.
    pub(super) fn queue(&self) -> Nanos {
        self.smoothed.min(self.latest).saturating_sub(self.lowest)
    }

    pub(crate) fn deviation(&self) -> Nanos {
        self.deviation
    }

    /// Few round trips take longer than this.
    pub(crate) fn upper_bound(&self) -> Nanos {
        self.smoothed + 4 * self.deviation
    }

    /// A packet that others have overtaken is taken for lost at this age.
    pub(crate) fn reordering_limit(&self) -> Nanos {
        self.smoothed + (self.smoothed / 8).max(self.deviation)
    }
}
