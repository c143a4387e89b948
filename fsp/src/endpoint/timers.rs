//! The next deadline of every connection, earliest first.

use crate::prefetch;
use crate::time::{NEVER, Nanos};

const ABSENT: u32 = u32::MAX;
/// The children of a node share a cache line.
const ARITY: usize = 4;

/// A heap that knows where each slot is in it, so that a deadline moves without leaving a stale
/// entry behind.
#[derive(Debug, Default)]
pub(super) struct Timers {
    heap: Vec<(Nanos, u32)>,
    positions: Vec<u32>,
}

impl Timers {
    pub(super) fn first(&self) -> Option<(Nanos, usize)> {
        self.heap
            .first()
            .map(|&(deadline, slot)| (deadline, slot as usize))
    }

    pub(super) fn prefetch_position(&self, slot: usize) {
        self.positions
            .get(slot)
            .into_iter()
            .for_each(prefetch::value);
    }

    pub(super) fn prefetch_entry(&self, slot: usize) {
        let entry = self
            .positions
            .get(slot)
            .and_then(|position| self.heap.get(*position as usize));
        entry.into_iter().for_each(prefetch::value);
    }

    /// `NEVER` removes the slot's deadline.
    pub(super) fn set(&mut self, slot: usize, deadline: Nanos) {
        if self.positions.len() <= slot {
            self.positions.resize(slot + 1, ABSENT);
        }
        let entry = (deadline, slot as u32);
        match (self.positions[slot], deadline) {
            (ABSENT, NEVER) => {}
            (ABSENT, _) => {
                self.heap.push(entry);
                self.sift(self.heap.len() - 1, entry);
            }
            (position, NEVER) => {
                self.positions[slot] = ABSENT;
                if let Some(last) = self.heap.pop().filter(|last| last.1 != entry.1) {
                    self.sift(position as usize, last);
                }
            }
            (position, _) if self.heap[position as usize] == entry => {}
            (position, _) => self.sift(position as usize, entry),
        }
    }

    /// Puts `entry` where it belongs, starting from a hole at `position`.
    fn sift(&mut self, mut position: usize, entry: (Nanos, u32)) {
        while position > 0 && entry.0 < self.heap[(position - 1) / ARITY].0 {
            let parent = (position - 1) / ARITY;
            self.place(position, self.heap[parent]);
            position = parent;
        }
        while let Some(child) = self
            .earliest_child(position)
            .filter(|&c| self.heap[c].0 < entry.0)
        {
            self.place(position, self.heap[child]);
            position = child;
        }
        self.place(position, entry);
    }

    fn earliest_child(&self, position: usize) -> Option<usize> {
        let first = position * ARITY + 1;
        (first..self.heap.len().min(first + ARITY)).min_by_key(|&child| self.heap[child].0)
    }

    fn place(&mut self, position: usize, entry: (Nanos, u32)) {
        self.heap[position] = entry;
        self.positions[entry.1 as usize] = position as u32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crypto::Entropy;

    #[test]
    fn the_first_timer_is_always_the_earliest() {
        let mut random = Entropy::new(&[1; 32]);
        let (mut timers, mut model) = (Timers::default(), [NEVER; 100]);
        for _ in 0..10_000 {
            let slot = random.below(100) as usize;
            model[slot] = if random.below(3) == 0 {
                NEVER
            } else {
                random.below(1_000)
            };
            timers.set(slot, model[slot]);
            let first = timers
                .first()
                .map(|(deadline, slot)| (deadline, model[slot]));
            let earliest = model
                .into_iter()
                .min()
                .filter(|&deadline| deadline != NEVER);
            assert_eq!(first, earliest.zip(earliest));
        }
    }
}
