//! How many of the peer's packets are lost, and whether they are lost together.

use super::replay::ReplayWindow;
use crate::time::{MS, Nanos};

/// A packet counts as lost when this many later ones have arrived.
const REORDERING: u64 = 3;
/// So many packets missing for so long, or very many at all, are an outage and not loss.
const OUTAGE_PACKETS: u64 = 4;
const OUTAGE_TIME: Nanos = 500 * MS;
const LONGEST_BURST: u64 = 128;

/// A mean that learns fast at first, and then remembers about `MEMORY` samples.
#[derive(Debug)]
struct Share<const MEMORY: u16> {
    mean: f32,
    weight: u16,
}

impl<const MEMORY: u16> Share<MEMORY> {
    /// Starts as if `weight` samples had been misses, so that the first hit does not swing it.
    fn new(weight: u16) -> Self {
        Self { mean: 0.0, weight }
    }

    fn add(&mut self, hit: bool) {
        self.weight = MEMORY.min(self.weight + 1);
        self.mean += (f32::from(hit) - self.mean) / f32::from(self.weight);
        // Arithmetic on the subnormal numbers that it would decay to is slow.
        if self.mean < 1e-6 {
            self.mean = 0.0;
        }
    }
}

#[derive(Debug)]
pub(super) struct LossMeter {
    /// The last packet number that has been counted.
    judged: u64,
    last_was_lost: bool,
    lost: Share<512>,
    lost_after_loss: Share<64>,
}

impl Default for LossMeter {
    fn default() -> Self {
        Self {
            judged: 0,
            last_was_lost: false,
            lost: Share::new(32),
            lost_after_loss: Share::new(4),
        }
    }
}

impl LossMeter {
    /// Called for each packet, with the highest number before it and the time since the last.
    pub(super) fn update(&mut self, received: &ReplayWindow, previous: u64, gap: Nanos) {
        let missing = (received.highest() - previous).saturating_sub(1);
        if missing > LONGEST_BURST || (missing >= OUTAGE_PACKETS && gap >= OUTAGE_TIME) {
            self.judged = received.highest();
        }
        while self.judged + REORDERING < received.highest() {
            self.judged += 1;
            let is_lost = !received.has_seen(self.judged);
            self.lost.add(is_lost);
            if std::mem::replace(&mut self.last_was_lost, is_lost) {
                self.lost_after_loss.add(is_lost);
            }
        }
    }

    pub(super) fn rate(&self) -> f32 {
        self.lost.mean
    }

    /// The correlation between the fates of one packet and the next.
    pub(super) fn clustering(&self) -> f32 {
        ((self.lost_after_loss.mean - self.rate()) / (1.0 - self.rate()).max(0.01)).clamp(0.0, 1.0)
    }
}
