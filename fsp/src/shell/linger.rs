//! How long a drop waits for what was sent to be delivered.

use std::time::{Duration, Instant};

/// A peer that takes nothing for this long is not waited for.
pub(super) const STALL: Duration = Duration::from_secs(5);

/// A wait that lasts for as long as the undelivered bytes keep getting fewer.
pub(super) struct Linger {
    least: usize,
    progress_at: Instant,
}

impl Linger {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            least: usize::MAX,
            progress_at: now,
        }
    }

    /// When to give up unless more is delivered, or `None` if that time has come.
    pub(super) fn deadline(&mut self, now: Instant, undelivered: usize) -> Option<Instant> {
        if undelivered < self.least {
            (self.least, self.progress_at) = (undelivered, now);
        }
        Some(self.progress_at + STALL).filter(|&deadline| now < deadline)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_lasts_through_any_length_of_progress_and_ends_after_a_stall() {
        let mut now = Instant::now();
        let mut linger = Linger::new(now);
        for undelivered in (10..100).rev() {
            now += STALL * 9 / 10;
            assert_eq!(linger.deadline(now, undelivered), Some(now + STALL));
        }
        assert_eq!(linger.deadline(now + STALL / 2, 50), Some(now + STALL));
        assert_eq!(linger.deadline(now + STALL, 10), None);
    }
}
