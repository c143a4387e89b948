//! Where a match takes up a saved game. The game is shown one long match: its steps count on, and
//! seats come and go against how they stood in the save.

use frame_sync_proto::{SavedGame, SeatSet};

/// The default is that of a match that starts afresh.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    /// The number that the game is given for the match's first step.
    pub(crate) first_step: u64,
    /// The seats that had joined and not gone, and those of them that had not dropped.
    pub(crate) playing: SeatSet,
    pub(crate) present: SeatSet,
}

impl Origin {
    pub(crate) fn of(save: Option<&SavedGame>) -> Self {
        save.map_or_else(Self::default, |save| Self {
            first_step: save.steps(),
            playing: save.header().playing,
            present: save.header().present,
        })
    }
}
