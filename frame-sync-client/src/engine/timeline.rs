//! The frames that have come in, and the clock that says when their steps are due.

use std::time::Duration;

use frame_sync_proto::internal::{Chain, Entry, Speed, entries};
use frame_sync_proto::{Frame, Params};
use web_time::Instant;

use super::frame_queue::FrameQueue;
use crate::feed::{Clock, Status};
use crate::pace::{Buffer, FrameBuffer};

/// A match without a relay waits for a game that stops updating for longer than this.
pub(super) const LONGEST_UPDATE: Duration = Duration::from_millis(500);

#[derive(Debug)]
pub(super) struct Timeline {
    /// In game time.
    tick: Duration,
    /// As the newest frame has it.
    speed: Speed,
    queue: FrameQueue,
    buffer: FrameBuffer,
    status: Status,
    halted: bool,
}

impl Timeline {
    pub(super) fn new(params: &Params, buffer: Buffer, now: Instant) -> Self {
        Self {
            tick: params.tick(),
            speed: Speed::NORMAL,
            queue: FrameQueue::new(params.multiple()),
            buffer: FrameBuffer::new(buffer, params.tick(), params.multiple(), now),
            status: Status::default(),
            halted: false,
        }
    }

    pub(super) fn queue(&self) -> &FrameQueue {
        &self.queue
    }

    pub(super) fn buffer(&self) -> &FrameBuffer {
        &self.buffer
    }

    pub(super) fn status(&self) -> &Status {
        &self.status
    }

    /// Whether no frame is expected, because the match is paused or over.
    pub(super) fn is_halted(&self) -> bool {
        self.halted
    }

    pub(super) fn set_status(&mut self, status: Status) {
        self.status = status;
        self.halted |= status.halted;
    }

    /// Queues `frame` if it is the next one.
    pub(super) fn push(
        &mut self,
        frame: Frame,
        body: &[u8],
        chain: Chain,
        arrived: Option<Instant>,
    ) {
        if frame != self.queue.end() {
            return;
        }
        for entry in entries(body).flatten() {
            match entry {
                Entry::Paused { .. } | Entry::End { .. } => self.halted = true,
                Entry::Resumed => {
                    self.halted = false;
                    self.buffer.rebase();
                }
                Entry::Speed(speed) if speed != self.speed => {
                    self.speed = speed;
                    self.buffer.set_tick(frame.0, self.tick());
                }
                Entry::Epoch { .. } | Entry::TakenOver => self.buffer.rebase(),
                _ => {}
            }
        }
        match arrived {
            Some(at) => self.buffer.arrived(frame.0, at),
            // It is history. If this machine's clock stood still in its sleep, the arrivals from
            // before would say that it is on time.
            None => self.buffer.rebase(),
        }
        self.queue.push(body, chain, arrived);
    }

    /// Empties the queue. `frame` comes next.
    pub(super) fn jump_to(&mut self, frame: Frame) {
        self.queue.restart_at(frame);
        // The frame after a snapshot has the speed, unless that is normal.
        (self.speed, self.halted) = (Speed::NORMAL, false);
        self.buffer.restart(self.tick);
    }

    /// The next step has been run. If it was its frame's last, gives the log's hash after the frame.
    pub(super) fn advance(&mut self) -> Option<Chain> {
        self.queue.advance()
    }

    /// Moves the clock on by `elapsed` to `now`, and gives the number of steps to run.
    pub(super) fn due_steps(&mut self, now: Instant, elapsed: Duration) -> u64 {
        let (next, ready) = (self.queue.next_step(), self.ready_steps());
        self.buffer.reach(next);
        match self.status.clock {
            Clock::Relay => self.buffer.speed_up_times(now, elapsed, next, ready),
            Clock::Steady(speed) => {
                self.buffer
                    .steady_times(elapsed.min(LONGEST_UPDATE), speed, ready)
            }
            Clock::Rush(_) => {
                self.buffer.rewind_phase();
                self.rushed_steps()
            }
        }
    }

    /// The steps that are still to be run as fast as possible.
    pub(super) fn rushed_steps(&self) -> u64 {
        match self.status.clock {
            Clock::Rush(until) => until.saturating_sub(self.queue.next_step()),
            Clock::Relay | Clock::Steady(_) => 0,
        }
    }

    /// The steps that could be run without waiting.
    pub(super) fn ready_steps(&self) -> u64 {
        let queued = self.queue.lock().saturating_sub(self.queue.next_step());
        queued + self.queue.first_step(Frame(self.status.backlog))
    }

    /// The frames that have come from a relay and are not queued yet.
    pub(super) fn relay_backlog(&self) -> u32 {
        if self.status.clock == Clock::Relay {
            self.status.backlog
        } else {
            0
        }
    }

    pub(super) fn speed(&self) -> Speed {
        self.speed
    }

    /// The real time between frames.
    pub(super) fn tick(&self) -> Duration {
        self.speed.scale(self.tick)
    }

    /// The real time between steps.
    pub(super) fn step(&self) -> Duration {
        self.tick() / self.queue.multiple()
    }

    /// The frame, with its fraction, that the relay will have reached `ahead` one-way trips after `now`.
    pub(super) fn relay_clock(&self, now: Instant, ahead: u32) -> Option<f64> {
        let trips = self.status.rtt * (ahead + 1) / 2;
        let arriving = self.buffer.arriving(now).filter(|_| !self.halted)?;
        Some(arriving + trips.div_duration_f64(self.tick()))
    }

    /// The same as a whole frame, and never before the newest that has come.
    pub(super) fn relay_frame(&self, now: Instant, ahead: u32) -> Option<Frame> {
        let end = self.queue.end().0.saturating_add(self.relay_backlog());
        let estimate = self.relay_clock(now, ahead).unwrap_or(0.0);
        Some(Frame(end.checked_sub(1)?.max(estimate as u32)))
    }
}

#[cfg(test)]
mod tests {
    use frame_sync_proto::Seat;
    use frame_sync_proto::internal::Put;

    use super::*;

    fn timeline(clock: Clock) -> Timeline {
        let mut timeline = Timeline::new(&Params::new("m", 1), Buffer::Adaptive, Instant::now());
        timeline.set_status(Status {
            clock,
            backlog: 100,
            ..Status::default()
        });
        timeline
    }

    #[test]
    fn frames_are_taken_in_order_and_a_pause_halts_until_the_resume() {
        let (mut timeline, chain) = (timeline(Clock::Relay), Chain([0; 16]));
        let pause = Vec::new().put(&Entry::Paused { seat: Seat(0) }).clone();
        timeline.push(Frame(1), &pause, chain, None);
        assert!(timeline.queue().is_empty() && !timeline.is_halted());
        timeline.push(Frame(0), &pause, chain, None);
        assert!(timeline.is_halted());
        timeline.push(Frame(1), Vec::new().put(&Entry::Resumed), chain, None);
        assert!(!timeline.is_halted());
        assert_eq!(
            [timeline.advance(), timeline.advance()],
            [None, Some(chain)]
        );
        assert_eq!(
            (timeline.queue().front(), timeline.ready_steps()),
            (Frame(1), 202)
        );
    }

    #[test]
    fn each_clock_gives_its_own_number_of_steps() {
        let due = |clock, ms| timeline(clock).due_steps(Instant::now(), Duration::from_millis(ms));
        // The first step is due at once, and then one for each 33 ms.
        assert_eq!(due(Clock::Steady(1.0), 100), 4);
        assert_eq!(due(Clock::Steady(2.0), 100), 7);
        assert_eq!(
            due(Clock::Steady(1.0), 60_000),
            due(Clock::Steady(1.0), 500)
        );
        assert_eq!(due(Clock::Rush(70), 0), 70);
    }
}
