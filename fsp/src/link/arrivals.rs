//! Which of the peer's packets on a path have arrived, and whether they came in order.

use crate::time::{MS, Nanos};
use crate::wire::frame::Receipt;

/// So many packets missing for so long, or very many at all, are an outage and not loss.
const OUTAGE_PACKETS: u64 = 4;
const OUTAGE_TIME: Nanos = 800 * MS;
const LONGEST_BURST: u64 = 128;
/// Nor is it loss if a queue this long overflows: copies would only add to it.
const FULL_QUEUE: Nanos = 1_000 * MS;
/// A path that has reordered is expected to do it again for this many packets.
const REORDERING_MEMORY: u16 = 1024;
/// On such a path, a packet is given up when this many later ones have been sent.
const REORDERING: u64 = 12;

/// A mean that learns fast at first, and then remembers about `MEMORY` samples.
#[derive(Debug)]
pub(super) struct Share<const MEMORY: u16> {
    mean: f32,
    weight: u16,
}

impl<const MEMORY: u16> Default for Share<MEMORY> {
    /// Starts as if some samples had been misses, so that the first hit does not swing it.
    fn default() -> Self {
        let (mean, weight) = (0.0, 32);
        Self { mean, weight }
    }
}

impl<const MEMORY: u16> Share<MEMORY> {
    pub(super) fn add(&mut self, hit: bool) {
        self.weight = MEMORY.min(self.weight + 1);
        if hit || self.mean > 0.0 {
            self.shift(f32::from(hit) - self.mean);
        }
    }

    fn shift(&mut self, samples: f32) {
        self.mean += samples / f32::from(self.weight);
        // Arithmetic on the subnormal numbers that it would decay to is slow.
        if self.mean < 1e-5 {
            self.mean = 0.0;
        }
    }

    pub(super) fn get(&self) -> f32 {
        self.mean
    }
}

#[derive(Debug, Default)]
pub(super) struct Arrivals {
    /// The highest sequence number that has arrived.
    highest: u64,
    /// A bit for each packet that has not, with `highest` in the lowest place.
    missing: u32,
    /// Counts down from the last packet that was overtaken.
    reorders_for: u16,
    lost: Share<512>,
}

impl Arrivals {
    pub(super) fn highest(&self) -> u64 {
        self.highest
    }

    /// Notes a packet that is no duplicate. It ended a silence of `gap`, and met a `queue`.
    pub(super) fn insert(&mut self, sequence: u64, gap: Nanos, queue: impl Fn() -> Nanos) {
        let Some(skipped) = sequence.checked_sub(self.highest + 1) else {
            let behind = (self.highest - sequence).min(32) as u32;
            let bit = 1u32.unbounded_shl(behind);
            if self.missing & bit != 0 {
                self.missing &= !bit;
                self.lost.shift(-1.0);
            }
            self.reorders_for = REORDERING_MEMORY;
            return;
        };
        self.highest = sequence;
        self.reorders_for = self.reorders_for.saturating_sub(1);
        let is_outage =
            skipped > LONGEST_BURST || (skipped >= OUTAGE_PACKETS && gap >= OUTAGE_TIME);
        if is_outage || (skipped > 0 && queue() >= FULL_QUEUE) {
            self.missing = 0;
            return;
        }
        for is_lost in (0..skipped).map(|_| true).chain([false]) {
            self.missing = self.missing << 1 | u32::from(is_lost);
            self.lost.add(is_lost);
        }
    }

    pub(super) fn loss(&self) -> f32 {
        self.lost.get()
    }

    /// The fates of the latest packets that are past doubt. The highest is left out, since it can
    /// only have arrived.
    pub(super) fn receipt(&self) -> Receipt {
        let reorders = self.reorders_for > 0;
        let behind = if reorders { REORDERING } else { 1 };
        Receipt {
            last: self.highest.saturating_sub(behind) as u8,
            missing: (self.missing >> behind) as u16,
            reorders,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_packet_that_was_overtaken_is_not_lost() {
        let mut arrivals = Arrivals::default();
        for sequence in (0..100).flat_map(|n| [8, 7, 6, 5, 4, 3, 2, 1].map(|k| 8 * n + k)) {
            arrivals.insert(sequence, 0, || 0);
        }
        let receipt = arrivals.receipt();
        assert!(receipt.reorders && receipt.missing == 0);
        assert!(arrivals.loss() < 0.005, "{}", arrivals.loss());
    }
}
