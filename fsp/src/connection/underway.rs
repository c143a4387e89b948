//! How much of what a path was given may still be in its queue.
//!
//! What another path has delivered meanwhile counts against no window. So only this keeps a slow
//! path from being given ever more.

/// From this many bytes on, a path is clogged.
const CLOG: u32 = 16 << 10;

/// An upper bound, which lags by up to a round trip.
#[derive(Debug, Default)]
pub(super) struct Underway {
    /// The bytes up to and in the packet of the number `marker`, and those after it.
    older: u32,
    newer: u32,
    marker: u64,
}

impl Underway {
    pub(super) fn on_sent(&mut self, number: u64, len: usize) {
        self.newer = self.newer.saturating_add(len as u32);
        if self.older == 0 {
            (self.older, self.marker) = (std::mem::take(&mut self.newer), number);
        }
    }

    /// `is_all` if no later packet than `heard` has asked for an answer.
    pub(super) fn on_heard(&mut self, heard: u64, is_all: bool) {
        if is_all {
            *self = Self::default();
        } else if self.marker <= heard {
            self.older = 0;
        }
    }

    pub(super) fn is_clogged(&self) -> bool {
        self.older.saturating_add(self.newer) >= CLOG
    }
}
