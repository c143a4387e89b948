//! A token bucket, one second deep.

use std::time::{Duration, Instant};

#[derive(Debug)]
pub(super) struct Allowance {
    paid_until: Instant,
}

impl Allowance {
    pub(super) fn new(now: Instant) -> Self {
        Self { paid_until: now }
    }

    pub(super) fn is_spent(&self, now: Instant) -> bool {
        self.paid_until > now + Duration::from_secs(1)
    }

    /// `cost` is the time in which the rate earns what was used.
    pub(super) fn spend(&mut self, now: Instant, cost: Duration) {
        self.paid_until = self.paid_until.max(now) + cost;
    }
}
