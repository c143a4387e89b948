//! The FrameQueue: frames that wait to be run, and the mapping between frames and steps.

use std::collections::VecDeque;
use std::ops::Range;

use frame_sync_proto::Frame;
use frame_sync_proto::internal::Chain;
use web_time::Instant;

/// Beyond these, frames wait in the log.
const MAX_FRAMES: usize = 512;
const MAX_BYTES: usize = 1 << 20;

#[derive(Debug)]
struct Queued {
    body: Range<usize>,
    chain: Chain,
    arrived: Option<Instant>,
}

/// Server frame *n* is the steps from *n × multiple* on. It leaves the queue after the last.
#[derive(Debug)]
pub(crate) struct FrameQueue {
    multiple: u32,
    next: u64,
    frames: VecDeque<Queued>,
    bodies: Vec<u8>,
}

impl FrameQueue {
    pub(crate) fn new(multiple: u32) -> Self {
        Self {
            multiple,
            next: 0,
            frames: VecDeque::with_capacity(32),
            bodies: Vec::with_capacity(8 * 1024),
        }
    }

    pub(crate) fn multiple(&self) -> u32 {
        self.multiple
    }

    pub(crate) fn first_step(&self, frame: Frame) -> u64 {
        u64::from(frame.0) * u64::from(self.multiple)
    }

    pub(crate) fn frame_of(&self, step: u64) -> Frame {
        Frame((step / u64::from(self.multiple)) as u32)
    }

    pub(crate) fn begins_frame(&self, step: u64) -> bool {
        step.is_multiple_of(self.multiple.into())
    }

    /// The first step that has not been run.
    pub(crate) fn next_step(&self) -> u64 {
        self.next
    }

    /// The frame of the next step.
    pub(crate) fn front(&self) -> Frame {
        self.frame_of(self.next)
    }

    /// The first frame that is missing.
    pub(crate) fn end(&self) -> Frame {
        Frame(self.front().0.saturating_add(self.frames.len() as u32))
    }

    /// The lock frame index: the first step that may not run until another frame has come.
    pub(crate) fn lock(&self) -> u64 {
        self.first_step(self.end())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub(crate) fn is_full(&self) -> bool {
        let spent = self.frames.front().map_or(0, |frame| frame.body.start);
        self.frames.len() >= MAX_FRAMES || self.bodies.len() - spent >= MAX_BYTES
    }

    pub(crate) fn push(&mut self, body: &[u8], chain: Chain, arrived: Option<Instant>) {
        self.reclaim();
        let start = self.bodies.len();
        self.bodies.extend_from_slice(body);
        self.frames.push_back(Queued {
            body: start..self.bodies.len(),
            chain,
            arrived,
        });
    }

    /// Drops the bodies that have been run, once they outweigh the rest.
    fn reclaim(&mut self) {
        let spent = self
            .frames
            .front()
            .map_or(self.bodies.len(), |frame| frame.body.start);
        if spent > self.bodies.len() / 2 {
            self.bodies.drain(..spent);
            for frame in &mut self.frames {
                frame.body = frame.body.start - spent..frame.body.end - spent;
            }
        }
    }

    pub(crate) fn body(&self, frame: Frame) -> Option<&[u8]> {
        let queued = self
            .frames
            .get(frame.0.checked_sub(self.front().0)? as usize)?;
        Some(&self.bodies[queued.body.clone()])
    }

    /// When the frame of the next step arrived.
    pub(crate) fn arrived(&self) -> Option<Instant> {
        self.frames.front()?.arrived
    }

    /// The next step has been run. If it was its frame's last, gives the log's hash after the frame.
    pub(crate) fn advance(&mut self) -> Option<Chain> {
        self.next += 1;
        let done = self
            .begins_frame(self.next)
            .then(|| self.frames.pop_front())??;
        Some(done.chain)
    }

    /// Empties the queue. `frame` comes next.
    pub(crate) fn restart_at(&mut self, frame: Frame) {
        self.frames.clear();
        self.bodies.clear();
        self.next = self.first_step(frame);
    }
}
