//! The FrameBuffer: how many steps each update runs.
//!
//! It is a playout clock rather than a count of frames, so its depth can be any fraction of a
//! tick. The clock is steered towards the time at which nearly all recent frames had arrived.

use web_time::Instant;

use std::time::Duration;

use super::arrivals::{Arrivals, Offsets};
use super::schedule::Schedule;

/// The most by which the pace bends, which players do not notice.
const BEND: f64 = 0.08;
/// The time constant of bending, in seconds.
const BEND_TIME: f64 = 0.4;
/// Speeding up begins this many seconds behind, where bending would take over half a second.
const LARGE: f64 = 0.04;
/// It ends this many seconds behind, where it is as gentle as bending.
const CAUGHT_UP: f64 = BEND * SPEED_UP_TIME;
/// The time constant of speeding up, in seconds.
const SPEED_UP_TIME: f64 = 0.2;
/// Nobody wants to watch a backlog longer than this many seconds: the excess is run at once.
const LONGEST_SHOWN: f64 = 2.0;
/// Keeps a frame that is exactly on time from counting as late, in seconds.
const GUARD: f64 = 0.001;

/// How much the client holds back, to hide the jitter of arriving frames.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Buffer {
    /// As little as the link allows, following the last few seconds.
    #[default]
    Adaptive,
    /// This many server frames, counted from a frame's typical arrival.
    Fixed(u8),
}

/// The pace, around 1, that works off being `behind` by so many seconds without being noticed.
pub(crate) fn bent_pace(behind: f64) -> f64 {
    1.0 + (behind / BEND_TIME).clamp(-BEND, BEND)
}

#[derive(Debug)]
pub(crate) struct FrameBuffer {
    buffer: Buffer,
    multiple: f64,
    schedule: Schedule,
    /// The seconds between frames and between steps, where the game is.
    tick: f64,
    step: f64,
    origin: Instant,
    arrivals: Arrivals,
    /// How far the clock is from the last step to the next, from 0 to 1.
    phase: f64,
    pace: f64,
    hurrying: bool,
}

impl FrameBuffer {
    pub(crate) fn new(buffer: Buffer, tick: Duration, multiple: u32, origin: Instant) -> Self {
        let tick = tick.as_secs_f64();
        Self {
            buffer,
            multiple: multiple.into(),
            schedule: Schedule::new(tick),
            tick,
            step: tick / f64::from(multiple),
            origin,
            arrivals: Arrivals::new(tick),
            phase: 1.0,
            pace: 0.0,
            hurrying: false,
        }
    }

    pub(crate) fn arrived(&mut self, frame: u32, at: Instant) {
        let scheduled = self.schedule.time_of(frame.into());
        self.arrivals.note(scheduled, self.seconds(at));
    }

    /// The match's speed has changed: from `frame` on, frames are `tick` apart.
    pub(crate) fn set_tick(&mut self, frame: u32, tick: Duration) {
        self.schedule.change(frame.into(), tick.as_secs_f64());
        self.arrivals.set_tick(tick.as_secs_f64());
    }

    /// The game goes on from another frame, where frames are `tick` apart.
    pub(crate) fn restart(&mut self, tick: Duration) {
        self.schedule = Schedule::new(tick.as_secs_f64());
        self.arrivals.set_tick(tick.as_secs_f64());
        self.rebase();
    }

    /// Takes on the speed at which the step before `next` was played.
    pub(crate) fn reach(&mut self, next: u64) {
        self.tick = self
            .schedule
            .reach(next.saturating_sub(1) as f64 / self.multiple);
        self.step = self.tick / self.multiple;
    }

    /// The relay's tick began anew: after a pause, or on another relay.
    pub(crate) fn rebase(&mut self) {
        self.arrivals.forget();
    }

    /// Moves the clock on by `elapsed` to `now`, and gives the number of steps to run: 0 while
    /// buffering, 1 at normal speed, more to catch up. `next` is the first step not yet run, and
    /// `ready` steps from there on lie before the lock.
    pub(crate) fn speed_up_times(
        &mut self,
        now: Instant,
        elapsed: Duration,
        next: u64,
        ready: u64,
    ) -> u64 {
        let elapsed = elapsed.as_secs_f64();
        let phase = self.phase_after(next, elapsed);
        let stock = (ready as f64 + 1.0 - phase) * self.step;
        let behind = match self.due_offset() {
            Some(due) => {
                let frame = (next as f64 - 1.0 + phase) / self.multiple;
                self.seconds(now) - due - self.schedule.time_of(frame)
            }
            None => (stock - self.tick).max(0.0),
        };
        self.hurrying = behind > if self.hurrying { CAUGHT_UP } else { LARGE };
        let gain = self.gain(behind.min(stock.max(0.0)), elapsed);
        let steps = self.turn(self.phase_after(next, elapsed + gain), ready);
        if steps == 0 && self.phase >= 1.0 {
            self.pace = 0.0;
        } else if elapsed > 0.0 {
            self.pace = 1.0 + gain / elapsed;
        }
        steps
    }

    /// The same for a match with no network, which runs at `speed` times its own pace.
    pub(crate) fn steady_times(&mut self, elapsed: Duration, speed: f64, ready: u64) -> u64 {
        self.pace = if ready == 0 { 0.0 } else { speed };
        self.turn(
            self.phase + elapsed.as_secs_f64() * speed / self.step,
            ready,
        )
    }

    /// Puts the clock just after a step, for when steps are run without it.
    pub(crate) fn rewind_phase(&mut self) {
        self.phase = 0.0;
    }

    /// Where the clock will be in so many `seconds`, in steps from the one before `next`.
    fn phase_after(&self, next: u64, seconds: f64) -> f64 {
        if self.schedule.is_steady() {
            return self.phase + seconds / self.step;
        }
        let last = next as f64 - 1.0;
        let time = self.schedule.time_of((last + self.phase) / self.multiple);
        self.schedule.frame_at(time + seconds) * self.multiple - last
    }

    /// How many of the `behind` seconds to make up while `elapsed` seconds pass.
    fn gain(&self, behind: f64, elapsed: f64) -> f64 {
        let skipped = (behind - LONGEST_SHOWN.max(2.0 * self.tick)).max(0.0);
        if self.hurrying {
            skipped + (behind - skipped) * (1.0 - (-elapsed / SPEED_UP_TIME).exp())
        } else {
            (bent_pace(behind) - 1.0 + self.arrivals.haste()) * elapsed.min(BEND_TIME)
        }
    }

    fn turn(&mut self, phase: f64, ready: u64) -> u64 {
        let steps = (phase as u64).min(ready);
        // At the lock the clock stands still, and so takes on the delay of the frame it awaits.
        self.phase = (phase - steps as f64).min(1.0);
        steps
    }

    /// When frame 0 would be due at the depth aimed for.
    fn due_offset(&self) -> Option<f64> {
        let Offsets { typical, late } = self.arrivals.offsets()?;
        Some(match self.buffer {
            Buffer::Adaptive => late + GUARD,
            Buffer::Fixed(frames) => typical + GUARD + f64::from(frames) * self.tick,
        })
    }

    /// How long a frame of typical delay is meant to wait.
    pub(crate) fn depth(&self) -> Duration {
        let depth = self.due_offset().zip(self.arrivals.offsets());
        Duration::from_secs_f64(
            depth.map_or(0.0, |(due, offsets)| (due - offsets.typical).max(0.0)),
        )
    }

    /// The frame, with its fraction, that would arrive at `now` by the typical delay.
    pub(crate) fn arriving(&self, now: Instant) -> Option<f64> {
        let time = self.seconds(now) - self.arrivals.offsets()?.typical;
        Some(self.schedule.frame_at(time))
    }

    /// The time from the last step to the next.
    pub(crate) fn step(&self) -> Duration {
        Duration::from_secs_f64(self.step)
    }

    pub(crate) fn alpha(&self) -> f32 {
        self.phase as f32
    }

    /// The speed of play in the last update: 1 is normal, and 0 is waiting at the lock.
    pub(crate) fn pace(&self) -> f32 {
        self.pace as f32
    }

    pub(crate) fn seconds(&self, at: Instant) -> f64 {
        match at.checked_duration_since(self.origin) {
            Some(since) => since.as_secs_f64(),
            None => -self.origin.duration_since(at).as_secs_f64(),
        }
    }
}
