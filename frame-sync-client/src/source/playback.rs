//! A replay, played at any speed and from any frame.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use frame_sync_proto::internal::{Chain, Order, SaveOrder, SavePurpose, Setup, Voucher};
use frame_sync_proto::{Frame, Params, Replay, Role};

use super::{Source, Wish};
use crate::engine::{Clock, Intake, Offer, Proof};
use crate::session::Inbox;
use crate::{CommandId, Event, SendError, State};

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
    strayed: bool,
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
            strayed: false,
            state: State::Playing,
            events: Inbox::default(),
        }
    }

    pub(crate) fn set_speed(&mut self, speed: f64) {
        self.speed = if speed > 0.0 {
            speed.min(MAX_SPEED)
        } else {
            0.0
        };
    }

    pub(crate) fn seek(&mut self, frame: Frame) {
        let last = self.replay.frame_count().checked_sub(1);
        if let Some(last) = last.filter(|_| self.state != State::Left) {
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

    /// Brings the state to where running on will reach `target` soonest.
    fn approach(&self, target: Frame, intake: &mut Intake) {
        let end = intake.queue.first_step(target.next());
        let overshot = intake.queue.next_step() > end;
        intake.clock = Clock::Rush(end);
        match self.snapshot_before(target) {
            Some((frame, bytes)) if overshot || frame >= intake.queue.front() => {
                let checksum = self
                    .replay
                    .checksum(frame)
                    .filter(|_| !self.keyframes.contains_key(&frame));
                intake.offer = Some(Offer {
                    frame,
                    proof: Proof::Recorded(checksum),
                    bytes: bytes.to_vec(),
                });
            }
            _ if overshot => intake.restart(),
            _ => {}
        }
    }

    fn wants_keyframe(&self, frame: Frame) -> bool {
        let interval = self.replay.params().frames_in(KEYFRAME_INTERVAL);
        let due = frame.0.is_multiple_of(interval) && self.keyframe_bytes < MAX_KEYFRAME_BYTES;
        due && self.snapshots && !self.keyframes.contains_key(&frame)
    }
}

impl Source for Playback {
    fn new_setup(&self, known: Option<&Setup>) -> Option<Setup> {
        known.is_none().then(|| self.replay.setup().clone())
    }

    fn fill(&mut self, intake: &mut Intake) {
        self.target
            .take_if(|target| intake.queue.next_step() == intake.queue.first_step(target.next()));
        match self.target {
            Some(target) => self.approach(target, intake),
            None => intake.clock = Clock::Steady(if self.paused { 0.0 } else { self.speed }),
        }
        intake.backlog = Frame(self.replay.frame_count()).since(intake.queue.end());
    }

    fn refill(&mut self, intake: &mut Intake) {
        let frame = intake.queue.end();
        if let Some(body) = self.replay.body(frame) {
            intake.push(frame, body, NO_CHAIN, None);
            intake.saves.clear();
            intake
                .saves
                .extend(self.wants_keyframe(frame).then_some(SaveOrder {
                    frame,
                    purpose: SavePurpose::Donate,
                }));
        }
    }

    fn set_snapshots(&mut self, supported: bool) {
        self.snapshots = supported;
    }

    fn snapshot_loaded(&mut self, frame: Frame, good: bool) {
        if !good {
            self.rejected.insert(frame);
            self.events.push(Event::SnapshotRejected);
        }
    }

    fn rerun(&mut self, intake: &mut Intake) {
        let shown = intake.queue.front().0.checked_sub(1).map(Frame);
        self.target = self.target.or(shown);
        intake.restart();
    }

    fn donate(&mut self, frame: Frame, snapshot: Vec<u8>) {
        self.keyframe_bytes += snapshot.len();
        self.keyframes.insert(frame, snapshot);
    }

    fn checked(&mut self, frame: Frame, _: Chain, report: Voucher) {
        let differs = self
            .replay
            .checksum(frame)
            .is_some_and(|recorded| recorded != report.checksum);
        if differs && !std::mem::replace(&mut self.strayed, true) {
            self.events.push(Event::ReplayDiverged { frame });
        }
    }

    fn executed(&mut self, next: Frame) {
        let arrived = self.target.is_none_or(|target| target.next() == next);
        if next.0 == self.replay.frame_count() && arrived && self.state == State::Playing {
            self.state = State::Ended;
            let reason = self
                .replay
                .end_reason()
                .unwrap_or(frame_sync_proto::EndReason::Other);
            self.events.push(Event::Ended {
                reason,
                outcome: None,
            });
        }
    }

    fn send(&mut self, _: Order<'_>) -> Result<CommandId, SendError> {
        Err(SendError::NotAPlayer)
    }

    fn wish(&mut self, wish: Wish<'_>) -> Result<(), SendError> {
        match wish {
            _ if self.state == State::Left => return Err(SendError::Closed),
            Wish::Pause(paused) => self.paused = paused,
            Wish::Leave => (self.state, self.paused, self.target) = (State::Left, true, None),
            _ => return Err(SendError::NotAPlayer),
        }
        Ok(())
    }

    fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    fn state(&self) -> State {
        self.state
    }

    fn role(&self) -> Option<Role> {
        Some(Role::Spectator)
    }

    fn params(&self) -> Option<Params> {
        Some(self.replay.params().clone())
    }
}
