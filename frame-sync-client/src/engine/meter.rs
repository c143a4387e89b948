//! Counts what updates do, for [`Progress`] and [`Stats`].

use web_time::Instant;

use std::time::Duration;

use super::lead::Lead;
use super::timeline::Timeline;
use crate::feed::Clock;
use crate::{Progress, Stats};

/// A backlog of this much, and of a few frames, is shown as catching up.
const FAR_BEHIND: Duration = Duration::from_secs(1);

#[derive(Debug, Default)]
pub(super) struct Meter {
    stats: Stats,
    progress: Progress,
    /// The confirmed and the predicted steps of the update under way.
    steps: u32,
    predicted_steps: u32,
    last_step: Option<Instant>,
    /// The most steps that the present catch-up has had before it.
    peak_backlog: u64,
    /// The present catch-up began with a download, which counts as its first half.
    downloaded: bool,
}

impl Meter {
    pub(super) fn stats(&self) -> Stats {
        self.stats
    }

    /// What the last finished update did.
    pub(super) fn progress(&self) -> Progress {
        self.progress
    }

    /// The confirmed steps of the update under way.
    pub(super) fn steps(&self) -> u32 {
        self.steps
    }

    pub(super) fn count_step(&mut self) {
        self.steps = self.steps.saturating_add(1);
    }

    pub(super) fn count_predicted_step(&mut self) {
        self.predicted_steps += 1;
    }

    /// A frame begins, `wait` after it arrived.
    pub(super) fn count_wait(&mut self, wait: Duration) {
        self.stats.wait = wait;
        self.stats.total_wait += wait;
        self.stats.waited_frames += 1;
    }

    /// The relay had an input this many seconds before its frame closed.
    pub(super) fn count_timing(&mut self, early: f64) {
        self.stats.input_margin = Duration::from_secs_f64(early.max(0.0));
        self.stats.late_inputs += u64::from(early < 0.0);
    }

    /// Sums up the update that began at `now`, which leaves `depth` steps as guesses and has undone
    /// `undone_steps`.
    pub(super) fn finish(
        &mut self,
        now: Instant,
        timeline: &Timeline,
        lead: &Lead,
        (depth, undone_steps): (u64, u32),
    ) {
        let (queue, buffer) = (timeline.queue(), timeline.buffer());
        let next = queue.next_step();
        let stalled = self.stalled(now, timeline, self.steps > 0 || lead.has_moved());
        if let Some(stalled) = stalled {
            self.stats.updates += 1;
            self.stats.stalled_updates += u64::from(stalled);
            self.stats.stalls += u64::from(stalled && !self.progress.stalled);
        }
        self.stats.rollbacks += u64::from(undone_steps > 0);
        self.stats.undone_steps += u64::from(undone_steps);
        self.stats.steps += u64::from(self.steps);
        self.stats.depth = buffer.depth();
        self.stats.speed_up = lead.pace().unwrap_or(buffer.pace());
        self.stats.lead = timeline.step() * depth as u32;
        if timeline.status().clock == Clock::Relay {
            self.stats.queued_frames = queue.frame_of(timeline.ready_steps()).0;
        }
        self.progress = Progress {
            steps: std::mem::take(&mut self.steps),
            predicted_steps: std::mem::take(&mut self.predicted_steps),
            undone_steps,
            alpha: lead.alpha().unwrap_or(buffer.alpha()),
            frame: next.checked_sub(1).map(|last| queue.frame_of(last)),
            stalled: stalled == Some(true),
            catch_up: self.catch_up(timeline),
            too_slow: false,
        };
    }

    /// Whether the match has stalled; `None` if it is not running.
    fn stalled(&mut self, now: Instant, timeline: &Timeline, stepped: bool) -> Option<bool> {
        let resting = timeline.status().clock != Clock::Relay
            || (timeline.is_halted() && timeline.queue().is_empty());
        if stepped || resting {
            self.last_step = (!resting).then_some(now);
        }
        // The game gets to a change of speed a little after its frame has come.
        let step = timeline.step().max(timeline.buffer().step());
        Some(now - self.last_step? > step * 5 / 3)
    }

    fn catch_up(&mut self, timeline: &Timeline) -> Option<f32> {
        if let Some(share) = timeline.status().restoring {
            (self.peak_backlog, self.downloaded) = (0, true);
            return Some(share / 2.0);
        }
        let backlog = if timeline.status().clock == Clock::Relay {
            let usual = FAR_BEHIND.max(timeline.tick() * 3) + timeline.buffer().depth();
            let usual = usual.div_duration_f64(timeline.step()) as u64;
            timeline.ready_steps().saturating_sub(usual)
        } else {
            timeline.rushed_steps()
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

#[cfg(test)]
mod tests {
    use frame_sync_proto::Params;

    use super::*;
    use crate::Buffer;
    use crate::feed::Status;

    #[test]
    fn a_run_of_late_updates_is_one_stall_and_a_download_is_half_of_a_catch_up() {
        let (start, mut meter) = (Instant::now(), Meter::default());
        let mut timeline = Timeline::new(&Params::new("m", 1), Buffer::Adaptive, start);
        meter.count_step();
        let stalled = [0, 50, 60, 70].map(|ms| {
            meter.finish(
                start + Duration::from_millis(ms),
                &timeline,
                &Lead::default(),
                (0, 0),
            );
            meter.progress().is_stalled()
        });
        assert_eq!(stalled, [false, false, true, true]);
        let stats = meter.stats();
        assert_eq!(
            (stats.steps, stats.stalled_updates, stats.stalls),
            (1, 2, 1)
        );

        timeline.set_status(Status {
            restoring: Some(0.5),
            ..Status::default()
        });
        assert_eq!(meter.catch_up(&timeline), Some(0.25));
    }
}
