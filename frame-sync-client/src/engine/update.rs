//! One update of the game: its time, and how many steps it may still run.

use std::time::{Duration, Instant};

use super::timeline::LONGEST_UPDATE;

/// What the client asks of one update.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Update {
    pub(crate) now: Instant,
    /// The time since the last update.
    pub(crate) elapsed: Duration,
    /// The real time at which catching up must stop; `None` in virtual time.
    pub(crate) deadline: Option<Instant>,
    /// Whether the game can save and load its state.
    pub(crate) snapshots: bool,
    /// Whether it has [`Rollback`](crate::Rollback).
    pub(crate) rollback: bool,
    pub(crate) predict: bool,
    /// In frames.
    pub(crate) input_delay: u8,
}

impl Update {
    /// Whether it must stop after `steps` steps, which stand for `step` each. Those of normal pace,
    /// and one more, are run whatever they take.
    pub(super) fn is_out_of_time(&self, steps: u32, step: Duration) -> bool {
        let normal = self.elapsed.min(LONGEST_UPDATE / 2).div_duration_f32(step);
        steps > normal.ceil() as u32 && self.deadline.is_some_and(|end| Instant::now() >= end)
    }
}
