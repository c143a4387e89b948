//! When each result is next posted. None is ever given up.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::endpoint::Failure;
use crate::serve::spool::Entry;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(300);
/// The most that a backend can ask for, so that a mistake of its does not stop results for good.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(3600);

pub(super) struct Attempt {
    pub(super) entry: Arc<Entry>,
    /// How long to wait if this one fails.
    backoff: Duration,
    /// The time before which the backend does not want it.
    not_before: Instant,
}

pub(super) struct Schedule {
    /// The results that are not in flight, by when they are due and then by name.
    waiting: BTreeMap<(Instant, String), Attempt>,
    /// No request is made before this.
    throttled_until: Instant,
    longest_backoff: Duration,
    jitter: fastrand::Rng,
}

impl Schedule {
    pub(super) fn new(now: Instant, jitter: fastrand::Rng) -> Self {
        Self {
            waiting: BTreeMap::new(),
            throttled_until: now,
            longest_backoff: LONGEST_RETRY,
            jitter,
        }
    }

    pub(super) fn add(&mut self, now: Instant, entry: Arc<Entry>) {
        self.insert(
            now,
            Attempt {
                entry,
                backoff: FIRST_RETRY,
                not_before: now,
            },
        );
    }

    /// The next attempt, or else how long to wait for one.
    pub(super) fn take(&mut self, now: Instant) -> Result<Attempt, Duration> {
        let first = self.waiting.first_entry().ok_or(LONGEST_RETRY)?;
        match first
            .key()
            .0
            .max(self.throttled_until)
            .saturating_duration_since(now)
        {
            Duration::ZERO => Ok(first.remove()),
            wait => Err(wait),
        }
    }

    pub(super) fn retry(&mut self, now: Instant, mut attempt: Attempt, failure: &Failure) {
        let asked = failure
            .retry_after
            .map(|wait| wait.min(LONGEST_RETRY_AFTER));
        // These answers speak of the backend's load, and not of one result.
        let throttle = match failure.status.map(|status| status.as_u16()) {
            Some(429 | 502 | 504) => asked.or(Some(FIRST_RETRY)),
            Some(503) => asked,
            _ => None,
        };
        if let Some(wait) = throttle {
            self.throttled_until = self.throttled_until.max(now + wait);
        }
        let backoff = attempt.backoff.min(self.longest_backoff);
        attempt.backoff = backoff * 2;
        attempt.not_before = now + asked.unwrap_or_default();
        let wait = backoff.mul_f64(1.0 - self.jitter.f64() / 2.0);
        self.insert(attempt.not_before + wait, attempt);
    }

    /// Makes everything due as soon as the backend allows, and keeps later waits short.
    pub(super) fn hurry(&mut self) {
        self.longest_backoff = FIRST_RETRY;
        for attempt in std::mem::take(&mut self.waiting).into_values() {
            self.insert(attempt.not_before, attempt);
        }
    }

    fn insert(&mut self, due: Instant, attempt: Attempt) {
        self.waiting
            .insert((due, attempt.entry.name.clone()), attempt);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn with_results(count: usize) -> (Schedule, Instant) {
        let now = Instant::now();
        let mut schedule = Schedule::new(now, fastrand::Rng::with_seed(1));
        for name in (0..count).map(|n| n.to_string()) {
            schedule.add(
                now,
                Arc::new(Entry {
                    name,
                    ..Entry::default()
                }),
            );
        }
        (schedule, now)
    }

    #[test]
    fn a_result_is_tried_for_a_month_at_uneven_and_bounded_intervals() {
        let (mut schedule, start) = with_results(1);
        let (mut now, mut waits) = (start, BTreeSet::new());
        while now < start + Duration::from_secs(30 * 24 * 3600) {
            let attempt = schedule.take(now).unwrap();
            schedule.retry(now, attempt, &Failure::default());
            let wait = schedule.take(now).err().unwrap();
            waits.insert(wait);
            now += wait;
        }
        assert!(waits.len() > 1000);
        assert!(waits.first() >= Some(&(FIRST_RETRY / 2)) && waits.last() <= Some(&LONGEST_RETRY));
    }

    #[test]
    fn retry_after_is_heeded_even_in_a_hurry_and_a_429_holds_every_result() {
        let asked = Duration::from_secs(120);
        for (status, others_go_on) in [(429, false), (503, false), (500, true)] {
            let (mut schedule, now) = with_results(2);
            let failure = Failure {
                status: status.try_into().ok(),
                retry_after: Some(asked),
                ..Failure::default()
            };
            let attempt = schedule.take(now).unwrap();
            schedule.retry(now, attempt, &failure);
            schedule.hurry();
            assert_eq!(schedule.take(now).is_ok(), others_go_on);
            assert_eq!(schedule.take(now).err(), Some(asked));
            assert!(schedule.take(now + asked).is_ok());
        }
    }
}
