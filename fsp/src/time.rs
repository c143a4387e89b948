//! The core's time: nanoseconds in one word, since a deadline is computed for every packet.

use web_time::Instant;

use std::time::Duration;

/// A length of time, or a moment on an endpoint's [`Clock`].
pub(crate) type Nanos = u64;

pub(crate) const MS: Nanos = 1_000_000;
pub(crate) const SECOND: Nanos = 1_000 * MS;
/// The deadline of a timer that is due whatever the time.
pub(crate) const AT_ONCE: Nanos = 0;
/// The deadline of a timer that is not running.
pub(crate) const NEVER: Nanos = Nanos::MAX;

pub(crate) fn nanos(duration: Duration) -> Nanos {
    // Centuries, but with room left to add to it.
    duration.as_nanos().min(u128::from(NEVER / 4)) as Nanos
}

/// Counts from the first `Instant` that it is shown, and never runs backwards.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Clock {
    epoch: Option<Instant>,
    /// A whole batch of packets shows the same one.
    last_shown: Option<Instant>,
    now: Nanos,
}

impl Clock {
    pub(crate) fn advance(&mut self, now: Instant) -> Nanos {
        if self.last_shown.replace(now) != Some(now) {
            let epoch = *self.epoch.get_or_insert(now);
            self.now = self.now.max(nanos(now.saturating_duration_since(epoch)));
        }
        self.now
    }

    pub(crate) fn now(&self) -> Nanos {
        self.now
    }

    pub(crate) fn instant(&self, time: Nanos) -> Option<Instant> {
        self.epoch?.checked_add(Duration::from_nanos(time))
    }
}

/// A token bucket that holds time: each use costs some, and idleness saves up to `depth`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Bucket {
    full_at: Nanos,
    depth: Nanos,
}

impl Bucket {
    pub(crate) fn new(depth: Nanos) -> Self {
        Self { full_at: 0, depth }
    }

    /// When the bucket is next out of debt.
    pub(crate) fn ready_at(&self) -> Nanos {
        self.full_at.saturating_sub(self.depth)
    }

    /// How far it is from full.
    pub(crate) fn spent(&self, now: Nanos) -> Nanos {
        self.full_at.saturating_sub(now)
    }

    pub(crate) fn spend(&mut self, now: Nanos, cost: Nanos) {
        self.full_at = self.full_at.max(now) + cost;
    }

    pub(crate) fn try_spend(&mut self, now: Nanos, cost: Nanos) -> bool {
        let ready = self.ready_at() <= now;
        if ready {
            self.spend(now, cost);
        }
        ready
    }
}
