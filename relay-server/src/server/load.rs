//! What each worker uses of the limits, so that they hold for the relay as a whole.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use crate::Load;

/// Written by one worker, and only when it changes, so the others read it from their own caches.
#[derive(Default)]
#[repr(align(128))]
struct Share {
    matches: AtomicUsize,
    connections: AtomicUsize,
    memory_mib: AtomicU64,
}

#[derive(Default)]
pub(super) struct Loads(Box<[Share]>);

impl Loads {
    pub(super) fn new(workers: usize) -> Self {
        Self((0..workers).map(|_| Share::default()).collect())
    }

    pub(super) fn publish(&self, worker: usize, load: Load) {
        let share = &self.0[worker];
        let coarse = (load.matches, load.connections, load.memory_bytes >> 20);
        if share.read() != coarse {
            share.matches.store(coarse.0, Relaxed);
            share.connections.store(coarse.1, Relaxed);
            share.memory_mib.store(coarse.2, Relaxed);
        }
    }

    pub(super) fn of_all_but(&self, worker: usize) -> Load {
        let mut load = Load::default();
        for share in self.0[..worker].iter().chain(&self.0[worker + 1..]) {
            let (matches, connections, memory_mib) = share.read();
            load.matches += matches;
            load.connections += connections;
            load.memory_bytes += memory_mib << 20;
        }
        load
    }
}

impl Share {
    fn read(&self) -> (usize, usize, u64) {
        (
            self.matches.load(Relaxed),
            self.connections.load(Relaxed),
            self.memory_mib.load(Relaxed),
        )
    }
}
