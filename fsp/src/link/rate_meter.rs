//! How long a byte of the peer's takes at the path's narrowest point.
//!
//! Two packets that leave together arrive as far apart as the second takes to pass there. Other
//! people's queues and stalls delay both alike, and jitter spreads as many pairs as it squeezes.

use crate::time::{Nanos, SECOND};
use crate::wire::frame::Report;

/// Fewer samples say nothing.
const MIN_SAMPLES: usize = 6;
/// How long what was measured in a queue holds.
const MEMORY: Nanos = 300 * SECOND;

/// A low estimate of the median of the last `COUNT` samples, so that jitter does not make a fast
/// path look slow. It is `ERRORS` standard errors below it.
#[derive(Debug, Default)]
struct LowMedian<const COUNT: usize, const ERRORS: usize> {
    /// The oldest first.
    samples: Vec<u8>,
    value: u8,
}

impl<const COUNT: usize, const ERRORS: usize> LowMedian<COUNT, ERRORS> {
    fn add(&mut self, sample: u8) {
        if self.samples.len() == COUNT {
            self.samples.remove(0);
        }
        self.samples.reserve_exact(COUNT - self.samples.len());
        self.samples.push(sample);
        let (mut all, count) = ([0; COUNT], self.samples.len());
        if count >= MIN_SAMPLES {
            all[..count].copy_from_slice(&self.samples);
            let rank = (count - ERRORS * count.isqrt()) / 2;
            self.value = *all[..count].select_nth_unstable(rank).1;
        }
    }
}

/// Times are in the reports' unit.
#[derive(Debug, Default)]
pub(super) struct RateMeter {
    /// The sequence number and stamp of the last packet with a report, and when it came.
    last: (u64, u16, Nanos),
    usual: LowMedian<160, 1>,
    /// Of the pairs that met a queue. They are the first to show that the path has become slower,
    /// and the only ones to show the rate of a shaper, which lets bursts pass.
    in_queue: LowMedian<36, 2>,
    last_queue: Nanos,
}

impl RateMeter {
    /// Takes in a packet that has a report. Two in a row with one stamp are a pair.
    pub(super) fn update(
        &mut self,
        now: Nanos,
        sequence: u64,
        stamp: u16,
        bytes: usize,
        has_queue: bool,
    ) {
        let (before, its_stamp, at) = std::mem::replace(&mut self.last, (sequence, stamp, now));
        if its_stamp != stamp || before.abs_diff(sequence) != 1 {
            return;
        }
        let gap = if before < sequence { now - at } else { 0 };
        let sample = (gap / bytes as Nanos / Report::BYTE_TIME_UNIT).min(255) as u8;
        self.usual.add(sample);
        if has_queue {
            self.in_queue.add(sample);
            self.last_queue = now;
        } else if self.last_queue + MEMORY <= now {
            self.in_queue.samples.clear();
            self.in_queue.value = 0;
        }
    }

    pub(super) fn byte_time(&self) -> Nanos {
        Nanos::from(self.usual.value.max(self.in_queue.value)) * Report::BYTE_TIME_UNIT
    }
}
