//! A small deterministic game that remembers all that it executed, and can be made to go wrong.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use frame_sync_client::{OperationExecutor, SavedGame, Snapshots, Start, Step, StepEvent};
use frame_sync_proto::internal::{Malformed, Put, Reader};
use frame_sync_proto::{Frame, Seat};
use fsp::sim::Rng;

/// A command that a [`Game`] executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Executed<'a> {
    /// The frame that held it.
    pub frame: Frame,
    /// Who sent it.
    pub seat: Seat,
    /// What was sent.
    pub payload: &'a [u8],
}

/// What a snapshot holds. The records are in it, so that they are right after any repair.
#[derive(Clone, Debug, Default)]
struct State {
    steps: u64,
    /// A hash of all input so far. No fault touches it.
    history: u64,
    /// Zero until the state is corrupted.
    damage: u64,
    ended: bool,
    /// Frame, seat and payload of each command, encoded.
    commands: Vec<u8>,
    /// A line for each step event.
    events: String,
    ballast: Vec<u8>,
    forgotten: Forgotten,
}

/// What is left of the commands that [`Game::forget`] has dropped.
#[derive(Clone, Debug, Default)]
struct Forgotten {
    /// They are those of the frames before this one.
    before: Frame,
    /// A hash of their payloads.
    hash: u64,
    /// How many each seat gave.
    counts: Vec<u64>,
}

impl Forgotten {
    fn write(&self, out: &mut Vec<u8>) {
        out.put(&self.before).put(&self.hash);
        self.counts.iter().for_each(|count| _ = out.put(count));
    }

    fn read(reader: &mut Reader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            before: reader.get()?,
            hash: reader.get()?,
            counts: std::iter::from_fn(|| reader.get::<u64>().ok()).collect(),
        })
    }
}

impl State {
    fn write(&self, damage: u64, out: &mut Vec<u8>) {
        out.put(&self.steps)
            .put(&self.history)
            .put(&damage)
            .put(&self.ended);
        out.put(&self.commands).put(&self.events).put(&self.ballast);
        self.forgotten.write(out);
    }

    fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let mut reader = Reader::new(bytes);
        Ok(Self {
            steps: reader.get()?,
            history: reader.get()?,
            damage: reader.get()?,
            ended: reader.get()?,
            commands: reader.get()?,
            events: reader.get()?,
            ballast: reader.get()?,
            forgotten: Forgotten::read(&mut reader)?,
        })
    }
}

/// The test game. Its state is a hash of every step, command, event and held input.
///
/// By default it has checksums and snapshots.
#[derive(Clone, Debug, Default)]
pub struct Game {
    no_checksums: bool,
    no_snapshots: bool,
    ballast_len: usize,
    is_ballast_unique: bool,
    /// The frame from which the state goes wrong, and by what.
    fault: Option<(Frame, u64)>,
    fault_recurs: bool,
    bad_donor: bool,
    multiple: u64,
    /// The steps of the saved game that the match goes on from.
    first_step: u64,
    initial: Option<Start>,
    state: State,
    ballast_hash: u64,
    /// The history hash after each frame; `None` where a snapshot stood in for the frames.
    trail: Vec<Option<u64>>,
    starts: u32,
    loads: u32,
    descriptions: Arc<AtomicU32>,
}

impl Game {
    /// A game that cannot save its state, and so must replay a match from frame 0.
    pub fn without_snapshots(self) -> Self {
        Self {
            no_snapshots: true,
            ..self
        }
    }

    /// A game that only executes steps.
    pub fn without_checksums(self) -> Self {
        Self {
            no_checksums: true,
            ..self.without_snapshots()
        }
    }

    /// A game that can save its state, but gives no checksum of it.
    pub fn with_snapshots_alone(self) -> Self {
        Self {
            no_checksums: true,
            ..self
        }
    }

    /// Adds incompressible bytes to the state. All players of a match need the same number.
    pub fn with_ballast(self, ballast_len: usize) -> Self {
        Self {
            ballast_len,
            ..self
        }
    }

    /// Like [`with_ballast`](Self::with_ballast), but no delta can leave it out: the first step and
    /// any corruption replace all of it.
    pub fn with_unique_ballast(self, ballast_len: usize) -> Self {
        Self {
            is_ballast_unique: true,
            ..self.with_ballast(ballast_len)
        }
    }

    /// The game for a match that goes on from `save`. It keeps no records of earlier matches.
    pub fn after(self, save: &SavedGame) -> Self {
        Self {
            first_step: save.steps(),
            ..self
        }
    }

    /// Corrupts the state once, in the first step at or after `frame`. Games that are given the
    /// same `salt` go wrong in the same way.
    pub fn corrupt_at(&mut self, frame: Frame, salt: u64) {
        self.fault = Some((frame, mix(1, salt) | 1));
    }

    /// Corrupts the state in every step from `frame` on, so that no repair lasts.
    pub fn keep_corrupting(&mut self, frame: Frame, salt: u64) {
        self.corrupt_at(frame, salt);
        self.fault_recurs = true;
    }

    /// Makes every snapshot differ from the state, which stays right.
    pub fn donate_bad_snapshots(&mut self) {
        self.bad_donor = true;
    }

    /// Drops the records of the frames before `before`, all of which it has run.
    pub(crate) fn forget(&mut self, before: Frame) {
        let (mut past, mut kept) = (self.state.forgotten.clone(), Vec::new());
        for Executed {
            frame,
            seat,
            payload,
        } in self.executed()
        {
            if frame < before {
                past.hash = absorb(past.hash, payload);
                past.counts
                    .resize(past.counts.len().max(seat.index() + 1), 0);
                past.counts[seat.index()] += 1;
            } else {
                kept.put(&frame).put(&seat).put(&payload);
            }
        }
        let frames = (before.0 - past.before.0) as usize;
        self.trail.drain(..frames.min(self.trail.len()));
        (self.state.commands, self.state.forgotten) = (kept, Forgotten { before, ..past });
    }

    /// The first frame of which it has records: 0, unless [`check_and_forget`](crate::check_and_forget)
    /// has dropped some, here or in the donor of a snapshot.
    pub fn horizon(&self) -> Frame {
        self.state.forgotten.before
    }

    /// How many commands `seat` gave before the [`horizon`](Self::horizon).
    pub(crate) fn forgotten(&self, seat: Seat) -> usize {
        let counts = &self.state.forgotten.counts;
        counts.get(seat.index()).map_or(0, |count| *count as usize)
    }

    /// How many commands the match has had.
    pub fn executed_count(&self) -> usize {
        self.state.forgotten.counts.iter().sum::<u64>() as usize + self.executed().count()
    }

    /// Every command of the match from the [`horizon`](Self::horizon) on.
    pub fn executed(&self) -> impl Iterator<Item = Executed<'_>> {
        let mut reader = Reader::new(&self.state.commands);
        std::iter::from_fn(move || {
            Some(Executed {
                frame: reader.get().ok()?,
                seat: reader.get().ok()?,
                payload: reader.get().ok()?,
            })
        })
    }

    /// Every [`StepEvent`] so far with its frame, as text such as `Left { seat: Seat(1) }`.
    pub fn events(&self) -> impl Iterator<Item = (Frame, &str)> {
        self.state.events.lines().filter_map(|line| {
            let (frame, event) = line.split_once(' ')?;
            Some((Frame(frame.parse().ok()?), event))
        })
    }

    /// The frame of the first of the [`events`](Self::events) that reads as `wanted`.
    pub fn frame_of(&self, wanted: &str) -> Option<Frame> {
        self.events()
            .find_map(|(frame, event)| (event == wanted).then_some(frame))
    }

    /// What the initial state was last built from.
    pub fn initial(&self) -> Option<&Start> {
        self.initial.as_ref()
    }

    /// The frame of the last step.
    pub fn frame(&self) -> Option<Frame> {
        Some(Frame(
            (self.state.steps.checked_sub(self.first_step + 1)? / self.multiple) as u32,
        ))
    }

    /// A hash of all input up to the end of each frame, for the frames that this game has run
    /// since its last start or snapshot. It begins at the [`horizon`](Self::horizon).
    pub fn trail(&self) -> &[Option<u64>] {
        &self.trail
    }

    /// The checksum, whether or not the game reports it.
    pub fn state_hash(&self) -> u64 {
        mix(
            mix(self.state.history, self.state.damage),
            self.ballast_hash,
        )
    }

    /// A result that depends on the commands up to `last`, and on whether the state is right.
    pub fn result(&self, last: Frame) -> u64 {
        let commands = self.executed().take_while(|command| command.frame <= last);
        let payloads = commands.map(|command| command.payload);
        payloads.fold(self.state.forgotten.hash, absorb) ^ self.state.damage
    }

    /// Whether the state has gone wrong and not been repaired.
    pub fn is_corrupt(&self) -> bool {
        self.state.damage != 0
    }

    /// Whether the match's last step has run.
    pub fn has_ended(&self) -> bool {
        self.state.ended
    }

    /// How often the initial state was built.
    pub fn starts(&self) -> u32 {
        self.starts
    }

    /// How often a snapshot was loaded.
    pub fn loads(&self) -> u32 {
        self.loads
    }

    /// How often this game and its clones have been described.
    pub fn descriptions(&self) -> u32 {
        self.descriptions.load(Relaxed)
    }

    fn adopt(&mut self, state: State) {
        self.ballast_hash = absorb(0, &state.ballast);
        // The frames run so far may be of a history that the match has left.
        self.trail.clear();
        self.state = state;
    }
}

impl OperationExecutor for Game {
    fn start(&mut self, start: &Start) {
        let history = start.players().fold(start.seed(), |hash, (seat, data)| {
            absorb(mix(hash, seat.0.into()), data)
        });
        let ballast = noise(start.seed(), self.ballast_len);
        self.multiple = start.params().multiple().into();
        self.initial = Some(start.clone());
        self.starts += 1;
        self.adopt(State {
            history,
            ballast,
            ..State::default()
        });
    }

    fn execute(&mut self, step: &Step<'_>) {
        let (state, frame) = (&mut self.state, step.frame());
        if step.number() == self.first_step {
            (state.commands, state.events, state.forgotten) = Default::default();
        }
        let mut hash = mix(state.history, step.number());
        for event in step.events() {
            let line = format!("{frame} {event:?}\n");
            hash = absorb(hash, line.as_bytes());
            state.events.push_str(&line);
            state.ended |= matches!(event, StepEvent::Ended { .. });
        }
        for command in step.commands() {
            let (seat, payload) = (command.seat(), command.payload());
            hash = absorb(mix(hash, seat.0.into()), payload);
            state.commands.put(&frame).put(&seat).put(&payload);
        }
        state.history = step
            .present()
            .iter()
            .fold(hash, |hash, seat| absorb(hash, step.held(seat)));
        state.steps = step.number() + 1;
        let was_damage = state.damage;
        if let Some((_, damage)) = self
            .fault
            .filter(|(from, _)| frame >= *from && !step.is_predicted())
        {
            state.damage = damage;
            self.fault = self.fault.filter(|_| self.fault_recurs);
        }
        if self.is_ballast_unique && (step.number() == 0 || state.damage != was_damage) {
            state.ballast = noise(state.history ^ state.damage, self.ballast_len);
            self.ballast_hash = absorb(0, &state.ballast);
        }
        if state.steps.is_multiple_of(self.multiple) {
            let index = frame.0.saturating_sub(state.forgotten.before.0);
            self.trail.resize(index as usize, None);
            self.trail.push(Some(state.history));
        }
    }

    fn checksum(&self) -> Option<u64> {
        (!self.no_checksums).then(|| self.state_hash())
    }

    fn describe(&self) -> Option<String> {
        let State {
            steps,
            history,
            damage,
            ended,
            ..
        } = &self.state;
        let (commands, ballast) = (self.executed_count(), self.ballast_hash);
        self.descriptions.fetch_add(1, Relaxed);
        Some(format!(
            r#"{{"steps":{steps},"history":{history},"damage":{damage},"ended":{ended},"commands":{commands},"ballast_hash":{ballast}}}"#
        ))
    }

    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        if self.no_snapshots { None } else { Some(self) }
    }
}

impl Snapshots for Game {
    fn save(&self, out: &mut Vec<u8>) {
        self.state
            .write(self.state.damage | u64::from(self.bad_donor), out);
    }

    fn load(&mut self, bytes: &[u8]) -> bool {
        let Ok(state) = State::read(bytes) else {
            return false;
        };
        self.loads += 1;
        self.adopt(state);
        true
    }
}

fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut rng = Rng::new(seed);
    (0..len).map(|_| rng.next_u64() as u8).collect()
}

fn mix(hash: u64, word: u64) -> u64 {
    Rng::new(hash.rotate_left(23) ^ word).next_u64()
}

fn absorb(hash: u64, bytes: &[u8]) -> u64 {
    bytes
        .chunks(8)
        .fold(mix(hash, bytes.len() as u64), |hash, chunk| {
            let mut word = [0; 8];
            word[..chunk.len()].copy_from_slice(chunk);
            mix(hash, u64::from_le_bytes(word))
        })
}
