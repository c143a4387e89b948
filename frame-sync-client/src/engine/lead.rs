//! The clock of prediction: how far the game runs ahead, and which frame its input is for.
//!
//! The clock runs just so far ahead of the relay that an input given now arrives before its frame
//! closes. The *head*, the first step that the game has yet to run, follows it by the input delay, and
//! stops at the limit of depth. The clock goes on meanwhile, so inputs stay in time.

use std::time::Duration;

use frame_sync_proto::Frame;
use web_time::Instant;

use super::timeline::Timeline;
use super::update::Update;
use crate::CommandId;
use crate::pace::{InputTrips, bent_pace};

/// The longest round trip that is made up for, and so how long play goes on into an outage.
const MAX_LEAD: Duration = Duration::from_millis(600);
/// The most steps for which a game is asked to keep copies.
const MAX_KEPT: u64 = 127;
/// A clock that is further off than this many seconds jumps ahead, or stands still.
const SNAP: f64 = 0.15;
/// By this much of a step the clock may be off, so that a display at the game's own rate gets one
/// step in every update, and not none and two by turns.
const SLACK: f64 = 0.15;
/// Updates further apart than this many seconds are hitches, which no margin should cover.
const LONGEST_INTERVAL: f64 = 0.05;

#[derive(Debug, Default)]
pub(super) struct Lead {
    max_depth: Option<u8>,
    /// In steps; `None` while nothing is predicted.
    position: Option<f64>,
    /// The whole steps that it has passed, give or take the slack.
    passed: u64,
    /// After a jump, the input of the steps before this one could only be late.
    first_due: u64,
    head: u64,
    /// The head has moved in this update.
    moved: bool,
    pace: f32,
    /// The smoothed seconds between updates, and their mean deviation.
    interval: Option<(f64, f64)>,
    trips: InputTrips,
}

impl Lead {
    pub(super) fn new(max_depth: Option<u8>) -> Self {
        Self {
            max_depth,
            ..Self::default()
        }
    }

    /// Moves the clock of a match on a relay on, before an update's steps.
    pub(super) fn turn(&mut self, timeline: &Timeline, update: &Update) {
        self.note_interval(update.elapsed);
        let (queue, step) = (timeline.queue(), timeline.step().as_secs_f64());
        let delay = queue.first_step(Frame(update.input_delay.into()));
        let (lock, reach) = (queue.lock(), Self::reach(timeline));
        let behind = lock - queue.next_step();
        // An action game plays on while its repair is on the way.
        let is_catching_up = (timeline.status().restoring.is_some() && !update.rollback)
            || timeline.relay_backlog() > 0
            || behind >= reach + delay;
        if is_catching_up || (timeline.is_halted() && behind == 0) {
            return self.stop();
        }
        let steps = update.elapsed.as_secs_f64() / step;
        let position = match (self.position, self.aim(timeline, update)) {
            // A halted match has all its frames, so the clock just runs on to their end.
            (Some(position), _) if timeline.is_halted() => position + steps,
            (Some(position), Some(aim)) => match (aim - position - steps) * step {
                behind if behind > SNAP => aim,
                behind if behind < -SNAP => position,
                behind => position + steps * bent_pace(behind),
            },
            (None, Some(aim)) => aim,
            (_, None) => return self.stop(),
        };
        let (position, depth) = match timeline.is_halted() {
            true => (position.min((lock + delay) as f64), 0),
            // Input can only count in a frame that has yet to arrive.
            false => (
                position.clamp((lock + 1) as f64, (lock + reach) as f64),
                self.depth(timeline, update),
            ),
        };
        let before = self.position.replace(position);
        let regular = self.passed + steps.round() as u64;
        let is_regular = before.is_some()
            && (steps - steps.round()).abs() < SLACK * steps.round()
            && (-SLACK..1.0 + SLACK).contains(&(position - regular as f64))
            && regular <= lock + reach;
        let from = self.passed;
        self.passed = match before {
            _ if is_regular => regular,
            Some(_) => self.passed.max(position as u64),
            None => position as u64,
        };
        let has_jumped = before.is_none() || (self.passed - from) as f64 * step > SNAP;
        self.first_due = if has_jumped { self.passed - 1 } else { 0 };
        if steps > 0.0 {
            self.pace = before.map_or(1.0, |before| ((position - before) / steps).max(0.0) as f32);
        }
        let least = before.map_or(0, |_| self.head).max(queue.next_step());
        let head = self.passed.saturating_sub(delay).max(least);
        let head = head.min(lock + depth);
        self.moved = before.is_none() || head != self.head;
        self.head = head;
    }

    /// Sets the clock of a match with no relay, after its confirmed steps: one frame ahead of them.
    pub(super) fn follow(&mut self, timeline: &Timeline) {
        let queue = timeline.queue();
        if timeline.is_halted() {
            return self.stop();
        }
        self.head = queue.next_step() + u64::from(queue.multiple());
        self.position = Some(self.head as f64 + f64::from(timeline.buffer().alpha()));
        (self.passed, self.moved, self.pace) = (self.head, true, timeline.buffer().pace());
    }

    pub(super) fn stop(&mut self) {
        self.position = None;
    }

    fn note_interval(&mut self, elapsed: Duration) {
        let elapsed = elapsed.as_secs_f64().min(LONGEST_INTERVAL);
        if elapsed > 0.0 {
            let (mean, deviation) = self.interval.get_or_insert((elapsed, 0.0));
            *deviation += ((elapsed - *mean).abs() - *deviation) / 32.0;
            *mean += (elapsed - *mean) / 32.0;
        }
    }

    fn mean_interval(&self) -> f64 {
        self.interval.map_or(0.0, |(mean, _)| mean)
    }

    /// Where the clock should be.
    fn aim(&mut self, timeline: &Timeline, update: &Update) -> Option<f64> {
        let (status, buffer) = (timeline.status(), timeline.buffer());
        let (rtt, jitter) = (status.rtt.as_secs_f64(), status.jitter.as_secs_f64());
        let trip = self.trips.needed(buffer.seconds(update.now), rtt, jitter);
        let (step, multiple) = (timeline.step().as_secs_f64(), timeline.queue().multiple());
        let due = buffer.arriving(update.now)? * f64::from(multiple) + trip / step;
        // Input is asked for by the first update in its frame, and may be pushed until the last.
        let (mean, deviation) = self.interval.unwrap_or((step, 0.0));
        let window = match (mean + 2.0 * deviation) / step {
            update_steps if update.rollback => update_steps,
            update_steps => update_steps.max(multiple.into()),
        };
        Some(due + 1.0 + window + SLACK)
    }

    /// The most steps by which the clock runs ahead of the frames that have come.
    fn reach(timeline: &Timeline) -> u64 {
        let multiple = u64::from(timeline.queue().multiple());
        MAX_LEAD.div_duration_f64(timeline.step()) as u64 + 2 * multiple
    }

    /// The most steps that may be guesses.
    pub(super) fn depth(&self, timeline: &Timeline, update: &Update) -> u64 {
        let depth = self.max_depth.map_or(Self::reach(timeline), u64::from);
        depth.min(if update.rollback { MAX_KEPT } else { u64::MAX })
    }

    /// The first step that the game should not have run; `None` while nothing is predicted.
    pub(super) fn head(&self) -> Option<u64> {
        self.position.map(|_| self.head)
    }

    /// The first step for which no input is due yet.
    pub(super) fn passed(&self) -> Option<u64> {
        self.position.map(|_| self.passed)
    }

    pub(super) fn first_due(&self) -> u64 {
        self.first_due
    }

    /// Whether this update shows a new step.
    pub(super) fn has_moved(&self) -> bool {
        self.position.is_some() && self.moved
    }

    /// Whether the next update will pass no step, so that what is sent now could not show in it
    /// unless it counted in the step that is shown.
    pub(super) fn will_rest(&self, timeline: &Timeline) -> bool {
        let steps = self.mean_interval() / timeline.step().as_secs_f64();
        let next = self.position.unwrap_or_default() + steps * f64::from(self.pace);
        (steps <= 1.0 - SLACK || self.pace == 0.0) && next < (self.passed + 1) as f64
    }

    pub(super) fn alpha(&self) -> Option<f32> {
        Some((self.position? - self.passed as f64).clamp(0.0, 1.0) as f32)
    }

    pub(super) fn pace(&self) -> Option<f32> {
        self.position.map(|_| self.pace)
    }

    /// Notes a command for `frame`. One that is sent between updates counts as sent by the next.
    pub(super) fn on_sent(
        &mut self,
        timeline: &Timeline,
        (id, frame): (CommandId, Frame),
        (last_update, is_between): (Instant, bool),
    ) {
        if let Some(arriving) = timeline.buffer().arriving(last_update) {
            let ahead = (f64::from(frame.0) - arriving) * timeline.tick().as_secs_f64();
            let wait = if is_between {
                self.mean_interval()
            } else {
                0.0
            };
            self.trips.on_sent(id, ahead - wait);
        }
    }

    /// Takes the relay's report on a command, and tells whether that was one of those noted.
    pub(super) fn on_report(&mut self, now: f64, id: CommandId, early: f64) -> bool {
        self.trips.on_report(now, id, early)
    }
}
