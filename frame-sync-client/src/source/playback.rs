//! A replay, played at any speed and from any frame.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use frame_sync_proto::internal::{Chain, SaveOrder, SavePurpose, Setup};
use frame_sync_proto::{EndReason, Frame, Replay, SavedGame};

use super::control::Control;
use crate::engine::{Engine, Output};
use crate::feed::{Clock, Feed, Proof, Status};
use crate::inbox::Inbox;
use crate::{Event, SendError, State};

/// While it plays, a snapshot is kept this often, so that seeking back is quick.
const KEYFRAME_INTERVAL: Duration = Duration::from_secs(10);
const MAX_KEYFRAME_BYTES: usize = 64 << 20;
const MAX_SPEED: f64 = 1e6;
/// Nothing is reported to a relay, so the frames' hashes are not worked out.
const NO_CHAIN: Chain = Chain([0; 16]);

pub(crate) struct Playback {
    replay: Replay,
    speed: f64,
    paused: bool,
    snapshots: bool,
    /// The frame after which a seek ends.
    target: Option<Frame>,
    keyframes: BTreeMap<Frame, Vec<u8>>,
    keyframe_bytes: usize,
    rejected: BTreeSet<Frame>,
    diverged: bool,
    state: State,
    events: Inbox,
}

impl Playback {
    pub(crate) fn new(replay: Replay) -> Self {
        Self {
            replay,
            speed: 1.0,
            paused: false,
            snapshots: false,
            target: None,
            keyframes: BTreeMap::new(),
            keyframe_bytes: 0,
            rejected: BTreeSet::new(),
            diverged: false,
            state: State::Playing,
            events: Inbox::default(),
        }
    }

    pub(crate) fn set_speed(&mut self, speed: f64) {
        // Unlike `clamp`, this turns NaN into 0.
        self.speed = f64::max(speed, 0.0).min(MAX_SPEED);
    }

    pub(crate) fn seek(&mut self, frame: Frame) {
        let last = self.replay.frame_count().checked_sub(1);
        if let Some(last) = last.filter(|_| !matches!(self.state, State::Left | State::Failed)) {
            self.target = Some(frame.min(Frame(last)));
            self.state = State::Playing;
        }
    }

    /// The latest usable snapshot that is not after `target`.
    fn snapshot_before(&self, target: Frame) -> Option<(Frame, &[u8])> {
        let usable = |frame: &Frame| *frame <= target && !self.rejected.contains(frame);
        let recorded = self.replay.snapshot_frames().rfind(usable);
        let frame = recorded
            .max(self.keyframes.keys().copied().rfind(usable))
            .filter(|_| self.snapshots)?;
        let kept = self.keyframes.get(&frame).map(Vec::as_slice);
        Some((frame, kept.or(self.replay.snapshot(frame))?))
    }

    /// Brings the state to where running on will reach `target` soonest. Gives the step to stop before.
    fn approach(&self, target: Frame, engine: &mut Engine) -> u64 {
        let end = engine.queue().first_step(target.next());
        let overshot = engine.queue().next_step() > end;
        match self.snapshot_before(target) {
            Some((frame, bytes)) if overshot || frame >= engine.queue().front() => {
                // A keyframe is this game's own state, which may have diverged from the recording.
                let own = self.keyframes.contains_key(&frame);
                let proof = Proof::Recorded(self.replay.checksum(frame).filter(|_| !own));
                engine.feed(Feed::Snapshot {
                    frame,
                    chain: NO_CHAIN,
                    proof,
                    bytes,
                });
            }
            _ if overshot => engine.feed(Feed::Restart),
            _ => {}
        }
        end
    }

    fn wants_keyframe(&self, frame: Frame) -> bool {
        // The match's speed is said again after a checksum frame.
        let params = self.replay.params();
        let interval = params
            .frames_in(KEYFRAME_INTERVAL)
            .next_multiple_of(params.checksum_frames());
        let due = frame.0.is_multiple_of(interval) && self.keyframe_bytes < MAX_KEYFRAME_BYTES;
        due && self.snapshots && !self.keyframes.contains_key(&frame)
    }

    pub(super) fn setup(&self) -> &Setup {
        self.replay.setup()
    }

    pub(super) fn saved_game(&self) -> Option<&SavedGame> {
        self.replay.saved_game()
    }

    pub(super) fn is_paused(&self) -> bool {
        self.paused
    }

    pub(super) fn fill(&mut self, engine: &mut Engine) {
        let queue = engine.queue();
        self.target
            .take_if(|target| queue.next_step() == queue.first_step(target.next()));
        let clock = match self.target {
            Some(target) => Clock::Rush(self.approach(target, engine)),
            None => Clock::Steady(if self.paused { 0.0 } else { self.speed }),
        };
        let backlog = Frame(self.replay.frame_count()).since(engine.queue().end());
        engine.feed(Feed::Status(Status {
            clock,
            backlog,
            ..Status::default()
        }));
    }

    pub(super) fn set_snapshots(&mut self, supported: bool) {
        self.snapshots = supported;
    }

    pub(super) fn handle(&mut self, output: &Output, engine: &mut Engine) {
        match *output {
            Output::NeedFrames => self.feed_frame(engine),
            Output::Checksum(frame, _, voucher) => {
                let recorded = self.replay.checksum(frame);
                let differs = recorded.is_some_and(|recorded| recorded != voucher.checksum);
                if differs && !std::mem::replace(&mut self.diverged, true) {
                    self.events.push(Event::ReplayDiverged { frame });
                }
            }
            Output::Donation(frame, ref contents) => {
                let snapshot = crate::snapshot::compress(contents);
                self.keyframe_bytes += snapshot.len();
                self.keyframes.insert(frame, snapshot);
            }
            Output::Rejected(frame) => {
                self.rejected.insert(frame);
                self.events.push(Event::SnapshotRejected);
            }
            Output::Failed(ref error) => {
                self.state = State::Failed;
                self.events.push(Event::Failed(error.clone()));
            }
            Output::StateLost => {
                let shown = engine.queue().front().0.checked_sub(1).map(Frame);
                self.target = self.target.or(shown);
                engine.feed(Feed::Restart);
            }
            Output::Finished(next) if next.0 == self.replay.frame_count() => {
                let arrived = self.target.is_none_or(|target| target.next() == next);
                if arrived && self.state == State::Playing {
                    self.state = State::Ended;
                    let reason = self.replay.end_reason().unwrap_or(EndReason::Other);
                    self.events.push(Event::Ended {
                        reason,
                        outcome: None,
                    });
                }
            }
            _ => {}
        }
    }

    fn feed_frame(&self, engine: &mut Engine) {
        let frame = engine.queue().end();
        if let Some(body) = self.replay.body(frame) {
            engine.feed(Feed::stored(frame, body, NO_CHAIN));
            if self.wants_keyframe(frame) {
                let purpose = SavePurpose::Donate;
                engine.feed(Feed::Save(SaveOrder { frame, purpose }));
            }
        }
    }

    pub(super) fn control(&mut self, control: Control<'_>) -> Result<(), SendError> {
        match control {
            _ if self.state == State::Left => return Err(SendError::Closed),
            Control::Pause(paused) => self.paused = paused,
            Control::Leave => (self.state, self.paused, self.target) = (State::Left, true, None),
            _ => return Err(SendError::NotAPlayer),
        }
        Ok(())
    }

    pub(super) fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    pub(super) fn state(&self) -> State {
        self.state
    }
}
