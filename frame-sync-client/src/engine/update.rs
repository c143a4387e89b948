//! One update of the game: its time, and how many steps it may still run.

use web_time::Instant;

use std::time::Duration;

use super::timeline::LONGEST_UPDATE;

/// What the client asks of one update.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub(crate) now: Instant,
    /// The time since the last update.
    pub(crate) elapsed: Duration,
    /// Whether the game can save and load its state.
    pub(crate) snapshots: bool,
    /// Whether it has [`Rollback`](crate::Rollback).
    pub(crate) rollback: bool,
    pub(crate) predict: bool,
    /// In frames.
    pub(crate) input_delay: u8,
}

impl Update {
    /// The steps of normal pace, where they are `step` apart.
    pub(super) fn regular_steps(&self, step: Duration) -> u32 {
        let elapsed = self.elapsed.min(LONGEST_UPDATE / 2);
        elapsed.div_duration_f32(step).ceil() as u32
    }
}
