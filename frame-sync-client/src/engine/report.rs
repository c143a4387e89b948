//! Ends an update, and sums it up.

use std::time::{Duration, Instant};

use super::{Clock, Engine, Intake, Update};
use crate::Progress;

/// A backlog of this much, and of a few frames, is shown as catching up.
const FAR_BEHIND: Duration = Duration::from_secs(1);

/// What is remembered from one update to the next.
#[derive(Debug, Default)]
pub(super) struct Meter {
    last_step: Option<Instant>,
    /// The most steps that the present catch-up has had before it.
    peak_backlog: u64,
    /// The present catch-up began with a download, which counts as its first half.
    downloaded: bool,
}

impl Meter {
    /// Whether the match has stalled; `None` if it is not running.
    fn stalled(&mut self, intake: &Intake, update: &Update) -> Option<bool> {
        let resting = intake.clock != Clock::Relay || (intake.halted && intake.queue.is_empty());
        if update.steps > 0 || resting {
            self.last_step = (!resting).then_some(update.now);
        }
        Some(update.now - self.last_step? > intake.step() * 5 / 3)
    }

    fn catch_up(&mut self, intake: &Intake) -> Option<f32> {
        if let Some(share) = intake.restoring {
            (self.peak_backlog, self.downloaded) = (0, true);
            return Some(share / 2.0);
        }
        let backlog = match intake.clock {
            Clock::Relay => {
                let usual =
                    FAR_BEHIND.max(intake.setup.params().tick() * 3) + intake.buffer.depth();
                intake
                    .ready_steps()
                    .saturating_sub(usual.div_duration_f64(intake.step()) as u64)
            }
            Clock::Rush(until) => until.saturating_sub(intake.queue.next_step()),
            Clock::Steady(_) => 0,
        };
        if backlog == 0 {
            (self.peak_backlog, self.downloaded) = (0, false);
            return None;
        }
        self.peak_backlog = self.peak_backlog.max(backlog);
        let left = backlog as f32 / self.peak_backlog as f32;
        Some(1.0 - if self.downloaded { left / 2.0 } else { left })
    }
}

impl Engine {
    pub(super) fn finish(&mut self) {
        let (Some(update), Some(intake)) = (self.update.take(), &self.intake) else {
            return;
        };
        let (queue, next) = (&intake.queue, intake.queue.next_step());
        let stalled = self.meter.stalled(intake, &update);
        if let Some(stalled) = stalled {
            self.stats.note_update(stalled, self.progress.stalled);
        }
        let lead = self
            .prediction
            .next_step()
            .map_or(0, |ahead| ahead.saturating_sub(next));
        self.stats.steps += u64::from(update.steps);
        self.stats.depth = intake.buffer.depth();
        self.stats.speed_up = intake.buffer.pace();
        self.stats.lead = intake.step() * lead as u32;
        if intake.clock == Clock::Relay {
            self.stats.queued_frames = queue.frame_of(intake.ready_steps()).0;
        }
        self.progress = Progress {
            steps: update.steps,
            predicted_steps: update.predicted_steps,
            alpha: self.prediction.alpha().unwrap_or(intake.buffer.alpha()),
            frame: next.checked_sub(1).map(|last| queue.frame_of(last)),
            stalled: stalled == Some(true),
            catch_up: self.meter.catch_up(intake),
        };
        self.source.executed(queue.front());
    }
}
