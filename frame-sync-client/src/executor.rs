//! What a game implements, and the tasks that stand for its calls.

use crate::{Start, Step};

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

    /// `Some(self)` for a game that can save and restore its state. That makes rejoins and repairs
    /// quick, and allows prediction and seeking. It is asked before [`start`](Self::start) too.
    fn snapshots(&mut self) -> Option<&mut dyn Snapshots> {
        None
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
}

impl Task<'_> {
    /// Has `game` do the task.
    pub fn run(self, game: &mut (impl OperationExecutor + ?Sized)) {
        match self {
            Self::Start(start) => game.start(start),
            Self::Step(step) => game.execute(&step),
            Self::Checksum(checksum) => *checksum = game.checksum(),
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
        }
    }
}
