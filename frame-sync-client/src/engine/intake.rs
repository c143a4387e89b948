//! What a source of frames hands to the engine.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Chain, Entry, SaveOrder, SavePurpose, Setup, Voucher, entries};
use frame_sync_proto::{Frame, Seat};

use super::FrameQueue;
use crate::pace::{Buffer, FrameBuffer};

/// A state to go on from.
#[derive(Debug)]
pub(crate) struct Offer {
    /// It is the state after this frame.
    pub(crate) frame: Frame,
    pub(crate) proof: Proof,
    pub(crate) bytes: Vec<u8>,
}

/// What an offered state is checked against.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Proof {
    /// It is another player's, and counts only for what a majority or the referee said of it.
    Vouched(Voucher),
    /// It is from a replay, which may have a checksum for its frame.
    Recorded(Option<u64>),
}

/// What paces the steps.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Clock {
    /// The arrival of a relay's frames.
    Relay,
    /// The time between updates, multiplied by this.
    Steady(f64),
    /// Nothing: the steps before this one are run as fast as the budget allows.
    Rush(u64),
}

/// One run of a match, as far as it has come in.
#[derive(Debug)]
pub(crate) struct Intake {
    pub(crate) setup: Setup,
    pub(crate) queue: FrameQueue,
    pub(crate) buffer: FrameBuffer,
    pub(crate) clock: Clock,
    /// The frames that the source could give beyond the queue.
    pub(crate) backlog: u32,
    pub(crate) offer: Option<Offer>,
    pub(crate) saves: Vec<SaveOrder>,
    /// How much of a missing state has arrived.
    pub(crate) restoring: Option<f32>,
    pub(crate) seat: Option<Seat>,
    pub(crate) rtt: Duration,
    /// Whether the states of a desync are wanted.
    pub(crate) dumps: bool,
    /// No frame is expected: the match is paused or over.
    pub(crate) halted: bool,
    /// Frames have come since the engine last cleared this.
    pub(super) news: bool,
    /// The match has gone back to frame 0 since the engine last cleared this.
    pub(super) restarted: bool,
}

impl Intake {
    pub(super) fn new(setup: Setup, buffer: Buffer, dumps: bool, now: Instant) -> Self {
        let params = setup.params();
        Self {
            queue: FrameQueue::new(params.multiple()),
            buffer: FrameBuffer::new(buffer, params.tick(), params.multiple(), now),
            setup,
            clock: Clock::Relay,
            backlog: 0,
            offer: None,
            saves: Vec::new(),
            restoring: None,
            seat: None,
            rtt: Duration::ZERO,
            dumps,
            halted: false,
            news: false,
            restarted: false,
        }
    }

    /// Queues `frame` if it is the one that is missing.
    pub(crate) fn push(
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
                Entry::Epoch { .. } => self.buffer.rebase(),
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
        self.news = true;
    }

    /// Frame 0 comes next.
    pub(crate) fn restart(&mut self) {
        self.jump_to(Frame(0));
        self.restarted = true;
    }

    pub(super) fn jump_to(&mut self, frame: Frame) {
        self.queue.restart_at(frame);
        self.buffer.rebase();
        self.halted = false;
    }

    /// The frame at which this client's own state must be dumped before `offer` replaces it.
    pub(crate) fn dump_before(&self, offer: Frame) -> Option<Frame> {
        let own = self
            .saves
            .iter()
            .find(|order| order.purpose == SavePurpose::Dump && self.dumps)?;
        (self.queue.front()..=offer)
            .contains(&own.frame)
            .then_some(own.frame)
    }

    /// The steps that could be run without waiting.
    pub(super) fn ready_steps(&self) -> u64 {
        let queued = self.queue.lock().saturating_sub(self.queue.next_step());
        queued + self.queue.first_step(Frame(self.backlog))
    }

    pub(super) fn step(&self) -> Duration {
        self.setup.params().tick() / self.queue.multiple()
    }

    /// The frame, with its fraction, that the relay will have reached `ahead` one-way trips after `now`.
    pub(super) fn relay_clock(&self, now: Instant, ahead: u32) -> Option<f64> {
        let trips = self.rtt * (ahead + 1) / 2;
        let arriving = self.buffer.arriving(now).filter(|_| !self.halted)?;
        Some(arriving + trips.div_duration_f64(self.setup.params().tick()))
    }
}
