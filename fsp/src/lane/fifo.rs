//! A queue that reads as one slice, so that each packet's walks and copies need not mind a wrap.

use std::ops::{Deref, DerefMut};

#[derive(Debug)]
pub(super) struct Fifo<T> {
    items: Vec<T>,
    /// How many at the front have been discarded and still take room.
    head: usize,
}

impl<T: Copy> Fifo<T> {
    pub(super) fn capacity(&self) -> usize {
        self.items.capacity()
    }

    pub(super) fn reserve(&mut self, more: usize) {
        self.items.reserve(more);
    }

    pub(super) fn push(&mut self, item: T) {
        self.items.push(item);
    }

    pub(super) fn extend(&mut self, items: &[T]) {
        self.items.extend_from_slice(items);
    }

    pub(super) fn insert(&mut self, index: usize, item: T) {
        self.items.insert(self.head + index, item);
    }

    pub(super) fn resize(&mut self, len: usize, filler: T) {
        self.items.resize(self.head + len, filler);
    }

    /// Drops the first `count`. The rest move up once the gap is half their length, so that at
    /// most two move for each one dropped.
    pub(super) fn discard(&mut self, count: usize) {
        self.head += count;
        if 2 * self.head >= self.len() {
            self.close_gap();
        }
    }

    pub(super) fn shrink_to(&mut self, capacity: usize) {
        self.close_gap();
        self.items.shrink_to(capacity);
    }

    fn close_gap(&mut self) {
        self.items.drain(..std::mem::take(&mut self.head));
    }
}

impl<T> Default for Fifo<T> {
    fn default() -> Self {
        Self {
            items: Vec::new(),
            head: 0,
        }
    }
}

impl<T> Deref for Fifo<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items[self.head..]
    }
}

impl<T> DerefMut for Fifo<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.items[self.head..]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::crypto::Entropy;

    #[test]
    fn a_steady_stream_keeps_its_order_in_bounded_room() {
        let mut fifo = Fifo::default();
        fifo.extend(&Vec::from_iter(0..100));
        for next in 100..10_000 {
            fifo.push(next);
            fifo.discard(1);
            assert!(fifo.iter().copied().eq(next - 99..=next));
            assert!(fifo.items.len() <= 150);
        }
    }

    #[test]
    fn what_was_discarded_never_shows() {
        let mut random = Entropy::new(&[1; 32]);
        let (mut fifo, mut model) = (Fifo::default(), Vec::new());
        for step in 0..2_000 {
            let place = random.below(model.len() as u64 + 1) as usize;
            match random.below(4) {
                0 => {
                    fifo.insert(place, step);
                    model.insert(place, step);
                }
                1 => {
                    fifo.resize(model.len() + 5, step);
                    model.extend([step; 5]);
                }
                2 => {
                    fifo.discard(place / 2);
                    model.drain(..place / 2);
                }
                _ => fifo.shrink_to(place),
            }
            assert_eq!(*fifo, model);
        }
    }
}
