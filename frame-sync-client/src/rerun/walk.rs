//! A walk over a replay's steps, and the tasks that games are given along it.

use std::collections::VecDeque;

use frame_sync_proto::{Frame, Replay};

use crate::origin::Origin;
use crate::saving::SavedStart;
use crate::seats::Seats;
use crate::{Config, Start, Step, Task};

/// A check of a replay that is polled for tasks, as bindings need.
pub trait Rerun: std::fmt::Debug + Send {
    /// Takes the last task as done, and plans the next. Tells whether there is one.
    fn advance(&mut self) -> bool;

    /// The present task; which of up to three instances of the game it is for; and whether that must
    /// first be made anew.
    fn task(&mut self) -> Option<(Task<'_>, usize, bool)>;
}

/// The steps that can be gone back to, the present one included.
pub(super) const DEPTH: u64 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Start a new instance, or this one again.
    Create,
    Restart,
    /// Load the saved game that the match starts from.
    LoadGame,
    /// Run the step so many before the present one.
    Step(u64),
    Predict,
    Confirm,
    Checksum,
    /// Save into, or load from, one of the walk's buffers.
    Save(u64),
    Load(u64),
    Keep(u64),
    Restore(u64),
}

/// Why no game can be started from a replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum NoStart {
    NoFrames,
    BadSave,
}

#[derive(Debug)]
pub(super) struct Walk {
    replay: Replay,
    start: Start,
    saved_state: Option<Vec<u8>>,
    /// The steps that have been reached, and the seats of the last few of them, newest first.
    reached: u64,
    seats: VecDeque<Seats>,
    buffers: Vec<Vec<u8>>,
    checksum: Option<u64>,
    loaded: bool,
}

impl Walk {
    pub(super) fn new(replay: &Replay) -> Result<Self, NoStart> {
        let (params, body) = (
            replay.params().clone(),
            replay.body(Frame(0)).ok_or(NoStart::NoFrames)?.to_vec(),
        );
        let open = |save| SavedStart::open(save, &params, Config::default().max_state);
        let (start, saved_state) = match replay.saved_game().map(open) {
            None => (Start { params, body }, None),
            Some(Ok(SavedStart { start, state })) => (start, Some(state)),
            Some(Err(_)) => return Err(NoStart::BadSave),
        };
        Ok(Self {
            replay: replay.clone(),
            start,
            saved_state,
            reached: 0,
            seats: VecDeque::new(),
            buffers: Vec::new(),
            checksum: None,
            loaded: false,
        })
    }

    /// What gives an instance the match's first state, beginning with `first`.
    pub(super) fn opening(&self, first: Action) -> impl Iterator<Item = Action> + use<> {
        let load = self.saved_state.is_some().then_some(Action::LoadGame);
        std::iter::once(first).chain(load)
    }

    /// Moves on to the next step. After the last it gives false, and begins again.
    pub(super) fn next_step(&mut self) -> bool {
        let (params, number) = (self.replay.params(), self.reached);
        let Some(body) = self.replay.body(self.frame_of(number)) else {
            self.reached = 0;
            self.seats.clear();
            return false;
        };
        let mut seats =
            Seats::new(params.seats()).with_origin(Origin::of(self.replay.saved_game()));
        self.seats
            .front()
            .into_iter()
            .for_each(|last| seats.copy_from(last));
        if number.is_multiple_of(params.multiple().into()) {
            seats.apply(body);
        }
        self.seats.truncate(DEPTH as usize - 1);
        self.seats.push_front(seats);
        self.reached += 1;
        true
    }

    /// The present step's place in the match, from 0.
    pub(super) fn index(&self) -> u64 {
        self.reached.saturating_sub(1)
    }

    /// Its frame, and its number as the game sees it.
    pub(super) fn place(&self) -> (Frame, u64) {
        let origin = Origin::of(self.replay.saved_game());
        (
            self.frame_of(self.index()),
            origin.first_step + self.index(),
        )
    }

    /// The replay's checksum of the state after the present step, if it has one.
    pub(super) fn recorded(&self) -> Option<u64> {
        let frame = self.frame_of(self.index());
        self.replay
            .checksum(frame)
            .filter(|_| self.frame_of(self.reached) != frame)
    }

    /// What a replay records after the present step for the `game`'s checksum.
    pub(super) fn to_record(&self, game: Option<u64>) -> Option<u64> {
        Some(self.seats.front()?.checksum(&self.start.body, game))
    }

    /// The answers to the last task: its checksum, and whether it loaded.
    pub(super) fn take_answers(&mut self) -> (Option<u64>, bool) {
        (self.checksum.take(), std::mem::take(&mut self.loaded))
    }

    /// Empties the buffer that `action` is about to save into, if it does.
    pub(super) fn prepare(&mut self, action: Action) {
        if let Action::Save(buffer) = action {
            let buffer = buffer as usize;
            self.buffers
                .resize(self.buffers.len().max(buffer + 1), Vec::new());
            self.buffers[buffer].clear();
        }
    }

    pub(super) fn task(&mut self, game: usize, action: Action) -> Option<(Task<'_>, usize, bool)> {
        let (index, multiple) = (self.index(), self.replay.params().multiple());
        let (_, number) = self.place();
        let step = |back: u64| {
            let body = self
                .replay
                .body(Frame(((index - back) / u64::from(multiple)) as u32))?;
            Some(Step::confirmed(
                index - back,
                multiple,
                body,
                self.seats.get(back as usize)?,
            ))
        };
        let loaded = &mut self.loaded;
        let task = match action {
            Action::Create | Action::Restart => Task::Start(&self.start),
            Action::LoadGame => Task::Load {
                bytes: self.saved_state.as_ref()?,
                loaded,
            },
            Action::Step(back) => Task::Step(step(back)?),
            Action::Predict => Task::Step(Step {
                predicted: true,
                ..step(0)?
            }),
            Action::Confirm => Task::Confirm(number),
            Action::Checksum => Task::Checksum(&mut self.checksum),
            Action::Save(buffer) => Task::Save(self.buffers.get_mut(buffer as usize)?),
            Action::Load(buffer) => Task::Load {
                bytes: self.buffers.get(buffer as usize)?,
                loaded,
            },
            Action::Keep(slot) => Task::Keep(slot as usize),
            Action::Restore(slot) => Task::Restore(slot as usize),
        };
        Some((task, game, action == Action::Create))
    }

    fn frame_of(&self, index: u64) -> Frame {
        Frame((index / u64::from(self.replay.params().multiple())) as u32)
    }
}
