//! As much of the crate `instant` as GGRS uses, on a clock that each thread sets for itself.

use std::cell::Cell;
use std::ops::Add;
pub use std::time::Duration;

thread_local! {
    static NOW: Cell<Duration> = const { Cell::new(Duration::ZERO) };
}

/// Sets this thread's clock.
pub fn set_now(now: Duration) {
    NOW.set(now);
}

/// A reading of that clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(Duration);

impl Instant {
    /// What it was last set to.
    pub fn now() -> Self {
        Self(NOW.get())
    }
}

impl Add<Duration> for Instant {
    type Output = Self;

    fn add(self, time: Duration) -> Self {
        Self(self.0 + time)
    }
}
