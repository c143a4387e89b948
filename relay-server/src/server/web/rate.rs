//! A token bucket.

use std::time::{Duration, Instant};

#[derive(Clone, Copy)]
pub(super) struct Rate {
    pub(super) per_second: u32,
    pub(super) burst: u32,
}

/// The time at which it will be full again.
#[derive(Clone, Copy)]
pub(super) struct Bucket(Instant);

impl Bucket {
    pub(super) fn full(now: Instant) -> Self {
        Self(now)
    }

    pub(super) fn is_full(self, now: Instant) -> bool {
        self.0 <= now
    }

    /// Takes a token, or says how long it is until there is one.
    pub(super) fn take(&mut self, now: Instant, rate: Rate) -> Result<(), Duration> {
        let cost = Duration::from_secs(1) / rate.per_second;
        let full_at = self.0.max(now) + cost;
        match (full_at - now).saturating_sub(cost * rate.burst) {
            Duration::ZERO => {
                self.0 = full_at;
                Ok(())
            }
            wait => Err(wait),
        }
    }
}
