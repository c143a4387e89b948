//! What the engine has the game do, and where the game answers.

use frame_sync_proto::Frame;
use frame_sync_proto::internal::Chain;

use super::prediction::Action;

/// A [`Task`](crate::Task), and what it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Job {
    Start,
    Input(Frame),
    Step,
    /// Keep or restore a state, or run a predicted step.
    Predict(Action),
    /// Hash the state after the latest predicted step, in case that is confirmed.
    PredictedChecksum,
    Undo(u64),
    Confirm(u64),
    /// Hash the state after a frame.
    Checksum(Frame, Chain),
    /// Save the state after a frame, for its digest to stand in for the checksum that the game lacks.
    Digest(Frame, Chain),
    /// Save the state after a frame, for whoever ordered it.
    Save(Frame),
    /// Describe the confirmed state after a frame, or else the present one.
    Describe(Option<Frame>),
    /// Save the confirmed state, to come back to after a bad snapshot.
    Backup,
    /// Come back to it.
    Restore,
    /// Start a game that has no state, and save any game's, for a signature.
    Prime,
    Sign,
    StartOffered,
    LoadOffered,
    CheckOffered,
    /// Load the saved game that the match starts from, and hash its state.
    LoadGame,
    CheckGame,
    /// Hash the state after a frame, and then save it with that hash, for a saved game.
    HashGame(Frame),
    SaveGame(Frame, Option<u64>),
}

impl Job {
    pub(super) fn is_step(self) -> bool {
        matches!(self, Self::Step | Self::Predict(Action::Step(_)))
    }

    /// Whether it is part of every second of play on any link, as a load or a start is not.
    pub(super) fn is_regular(self) -> bool {
        self.is_step() || matches!(self, Self::Checksum(..) | Self::PredictedChecksum)
    }
}

/// Where the game writes its answers.
#[derive(Debug, Default)]
pub(super) struct Answers {
    pub(super) checksum: Option<u64>,
    pub(super) loaded: bool,
    pub(super) saved: Vec<u8>,
    pub(super) description: Option<String>,
}
