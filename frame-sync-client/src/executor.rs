//! What a game implements, and the tasks that stand for its calls.

use frame_sync_proto::Frame;

use crate::{Inputs, Start, Step};

/// A game's logic. Given the same [`Start`] and [`Step`]s, it must reach the same state on every
/// machine; [`check_determinism`](crate::check_determinism) tests that.
pub trait OperationExecutor {
    /// Builds the initial state. It is called again whenever the match must be run from its
    /// beginning, so it must leave nothing of an earlier state behind.
    fn start(&mut self, start: &Start);

    /// Advances the state by one logic step.
    fn execute(&mut self, step: &Step<'_>);

    /// A hash of the state, with which desyncs are found. Only what it covers is protected.
    fn checksum(&self) -> Option<u64> {
        None
    }

    /// The state as JSON of up to 8 MiB, with which a desync is shown as the fields that differ. With
    /// serde, that is `serde_json::to_string(&self.world).ok()`.
    ///
    /// It is called at each checksum frame while there is a [`dump_dir`](crate::Config::dump_dir), a few
    /// times a second while an operator is watching the match, and once after a desync. Otherwise it never is.
    fn describe(&self) -> Option<String> {
        None
    }

    /// `Some(self)` for a game that can save and restore its state. That makes rejoins and repairs
    /// quick, and allows prediction and seeking. It is asked before [`start`](Self::start) too.
    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        None
    }

    /// `Some(self)` for an action game, which is then predicted unless
    /// [`Config::prediction`](crate::Config::prediction) says otherwise.
    fn rollback(&mut self) -> Option<&mut dyn Rollback> {
        None
    }
}

/// What an action game adds: input for each frame, and quick copies of its state.
///
/// A step that was guessed right is not run again, so such a game may never see it as other than
/// [predicted](Step::is_predicted). It learns from [`confirm`](Self::confirm) that the step is final.
pub trait Rollback {
    /// Gives the input of each player on this machine for `frame`, which every machine reads with
    /// [`Step::input`]. It is asked once for a frame, and takes the place of
    /// [`hold`](crate::Client::hold). If it gives nothing, the last input stands.
    fn input(&mut self, frame: Frame, inputs: &mut Inputs) {
        let _ = (frame, inputs);
    }

    /// Copies all of the state that steps read or change into `slot`; [`States`](crate::States) does
    /// that. A slot is at most [`Config::max_rollback`](crate::Config::max_rollback), and below 128.
    fn keep(&mut self, slot: usize);

    /// Replaces the state with the copy in `slot`, which must stay as it is.
    fn restore(&mut self, slot: usize);

    /// The predicted steps from `step` on are void. See [`Effects`](crate::Effects).
    fn undo(&mut self, step: u64) {
        let _ = step;
    }

    /// `step` is final, as it was last run. The state may be that of a later step, and a wrong guess.
    ///
    /// Steps are confirmed in order, and once. Those that a snapshot skips are not. Only after
    /// [`Event::Rewound`](crate::Event::Rewound) can a number come again, for a step that replaces a lost one.
    fn confirm(&mut self, step: u64) {
        let _ = step;
    }
}

/// Saving and restoring a game's state.
pub trait Snapshots {
    /// Appends all of the state that steps read or change to `out`.
    fn save(&self, out: &mut Vec<u8>);

    /// Replaces the state with a saved one; [`start`](OperationExecutor::start) has been called
    /// before. The bytes may come from another player: return false if they are malformed. The
    /// state may be left in any condition then, since the library restores it.
    ///
    /// It must take whatever `save` wrote. If it refuses that, prediction is turned off and the
    /// match is run again from its start.
    fn load(&mut self, bytes: &[u8]) -> bool;
}

/// One call of an [`OperationExecutor`], for a game that polls with
/// [`Client::next_task`](crate::Client::next_task). Answers are written into the task.
#[derive(Debug)]
#[non_exhaustive]
pub enum Task<'a> {
    /// Build the initial state.
    Start(&'a Start),
    /// Run one step.
    Step(Step<'a>),
    /// Put the state's checksum here, if the game has one.
    Checksum(&'a mut Option<u64>),
    /// Put the state here as JSON, if the game [can](OperationExecutor::describe).
    Describe(&'a mut Option<String>),
    /// Append the state to this empty buffer.
    Save(&'a mut Vec<u8>),
    /// Replace the state.
    #[non_exhaustive]
    Load {
        /// What a `Save` wrote, perhaps on another machine.
        bytes: &'a [u8],
        /// Set this once they are loaded.
        loaded: &'a mut bool,
    },
    /// [`Rollback::input`]. This and the tasks below come only after
    /// [`set_rollback`](crate::Client::set_rollback).
    #[non_exhaustive]
    Input {
        /// The frame that the input counts in.
        frame: Frame,
        /// Push each local player's input here.
        inputs: &'a mut Inputs,
    },
    /// [`Rollback::keep`], with its slot.
    Keep(usize),
    /// [`Rollback::restore`], with its slot.
    Restore(usize),
    /// [`Rollback::undo`], with its step.
    Undo(u64),
    /// [`Rollback::confirm`], with its step.
    Confirm(u64),
}

impl Task<'_> {
    /// Has `game` do the task.
    pub fn run(self, game: &mut (impl OperationExecutor + ?Sized)) {
        match self {
            Self::Start(start) => game.start(start),
            Self::Step(step) => game.execute(&step),
            Self::Checksum(checksum) => *checksum = game.checksum(),
            Self::Describe(json) => *json = game.describe(),
            Self::Save(out) => {
                if let Some(snapshots) = game.snapshots() {
                    snapshots.save(out);
                }
            }
            Self::Load { bytes, loaded } => {
                *loaded = game
                    .snapshots()
                    .is_some_and(|snapshots| snapshots.load(bytes));
            }
            task => match (task, game.rollback()) {
                (Self::Input { frame, inputs }, Some(game)) => game.input(frame, inputs),
                (Self::Keep(slot), Some(game)) => game.keep(slot),
                (Self::Restore(slot), Some(game)) => game.restore(slot),
                (Self::Undo(step), Some(game)) => game.undo(step),
                (Self::Confirm(step), Some(game)) => game.confirm(step),
                _ => {}
            },
        }
    }
}
