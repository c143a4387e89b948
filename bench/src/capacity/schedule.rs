//! The clock of the relays that ours is compared with: each match ticks in one of 66 slots of 1 ms.

use std::time::{Duration, Instant};

use super::sample::Lateness;
use crate::runs::{millis, percentile};
use crate::workload::TICK;

const SLOTS: usize = TICK.as_millis() as usize;
/// This many slots share one wake-up, as the ticks of our relay do.
const GRID: usize = 3;

pub(super) struct Schedule {
    rooms: usize,
    start: Instant,
    slot: usize,
    lateness_ms: Vec<f64>,
}

/// One millisecond of the schedule.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    number: usize,
    rooms: usize,
}

impl Slot {
    /// The matches whose turn it is, if each has one every `period_ms`.
    pub(super) fn every(self, period_ms: usize) -> impl Iterator<Item = usize> {
        (self.number % period_ms..self.rooms).step_by(period_ms)
    }

    pub(super) fn ticking(self) -> impl Iterator<Item = usize> {
        self.every(SLOTS)
    }
}

impl Schedule {
    pub(super) fn new(rooms: usize) -> Self {
        Self {
            rooms,
            start: Instant::now(),
            slot: 0,
            lateness_ms: Vec::new(),
        }
    }

    fn time_of(&self, slot: usize) -> Instant {
        self.start + Duration::from_millis(slot.next_multiple_of(GRID) as u64)
    }

    pub(super) fn next_time(&self) -> Instant {
        self.time_of(self.slot)
    }

    /// When the next slot that holds a match begins.
    pub(super) fn next_tick(&self) -> Instant {
        let empty = self.slot % SLOTS >= self.rooms;
        self.time_of(if empty {
            self.slot.next_multiple_of(SLOTS)
        } else {
            self.slot
        })
    }

    /// The next slot, if it has begun.
    pub(super) fn next_slot(&mut self, now: Instant) -> Option<Slot> {
        let late = now.checked_duration_since(self.next_time())?;
        let slot = Slot {
            number: self.slot,
            rooms: self.rooms,
        };
        self.slot += 1;
        self.lateness_ms
            .extend(slot.ticking().take(1).map(|_| millis(late)));
        Some(slot)
    }

    pub(super) fn take_lateness(&mut self) -> Lateness {
        let ticks = std::mem::take(&mut self.lateness_ms);
        let [p99_ms, max_ms] = [99, 100].map(|percent| percentile(ticks.iter().copied(), percent));
        Lateness { p99_ms, max_ms }
    }
}
