//! Repeats a run over seeds, and sums up what the runs gave.

use std::num::NonZero;
use std::sync::Mutex;
use std::thread;
use std::time::Duration;

/// Runs seeds `1..=count` on all cores, and gives the results in the seeds' order.
pub(crate) fn for_seeds<T: Send>(count: u64, run: impl Fn(u64) -> T + Sync) -> Vec<T> {
    let mut results: Vec<Option<T>> = (0..count).map(|_| None).collect();
    let pending = Mutex::new((1..).zip(&mut results));
    let take = || pending.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get) {
            scope.spawn(|| {
                while let Some((seed, result)) = take() {
                    *result = Some(run(seed));
                }
            });
        }
    });
    results.into_iter().flatten().collect()
}

/// The nearest-rank percentile. Infinity stands for a run that never ended, and gives `None`.
pub(crate) fn percentile(values: impl IntoIterator<Item = f64>, percent: usize) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    let rank = (values.len() * percent).div_ceil(100).checked_sub(1)?;
    let (_, value, _) = values.select_nth_unstable_by(rank, f64::total_cmp);
    value.is_finite().then_some(*value)
}

pub(crate) fn millis(duration: Duration) -> f64 {
    duration.as_secs_f64() * 1000.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let values = || (1..=200).rev().map(f64::from);
        assert_eq!(percentile(values(), 50), Some(100.0));
        assert_eq!(percentile(values(), 99), Some(198.0));
        assert_eq!(percentile([1.0, f64::INFINITY], 100), None);
        assert_eq!(percentile([], 50), None);
    }
}
