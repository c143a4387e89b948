//! The queue from a server's threads to its owner.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender};

use crate::Event;

/// With this many unread, only results are still queued.
const CAPACITY: usize = 8192;
/// Anyone with an old ticket can cause refusals, so they leave room for the rest.
const REFUSAL_CAPACITY: usize = CAPACITY / 8;

pub(super) struct Events {
    sender: Sender<Event>,
    receiver: Receiver<Event>,
    results: AtomicUsize,
    pub(super) dropped: AtomicU64,
    pub(super) record_failures: AtomicU64,
}

impl Default for Events {
    fn default() -> Self {
        let (sender, receiver) = crossbeam_channel::unbounded();
        Self {
            sender,
            receiver,
            results: 0.into(),
            dropped: 0.into(),
            record_failures: 0.into(),
        }
    }
}

impl Events {
    pub(super) fn push(&self, event: Event) {
        let capacity = match event {
            Event::Result(_) => {
                self.results.fetch_add(1, Relaxed);
                usize::MAX
            }
            Event::RecordFailed { .. } => {
                self.record_failures.fetch_add(1, Relaxed);
                CAPACITY
            }
            Event::Refused { .. } => REFUSAL_CAPACITY,
            _ => CAPACITY,
        };
        if self.sender.len() >= capacity || self.sender.send(event).is_err() {
            self.dropped.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn pop(&self, timeout: Duration) -> Option<Event> {
        let event = match timeout {
            Duration::ZERO => self.receiver.try_recv().ok(),
            _ => self.receiver.recv_timeout(timeout).ok(),
        };
        if let Some(Event::Result(_)) = event {
            self.results.fetch_sub(1, Relaxed);
        }
        event
    }

    /// The results that are unread beyond the queue's capacity. Each takes the place of a match,
    /// which is what bounds them.
    pub(super) fn excess_results(&self) -> usize {
        self.results.load(Relaxed).saturating_sub(CAPACITY)
    }
}
