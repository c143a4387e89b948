//! Making a saved game of a confirmed state, and opening one to start from.

use frame_sync_proto::internal::{Checkpoint, Entry, Log, SaveHeader, entries};
use frame_sync_proto::{Frame, Params, SaveError, SavedGame, SeatSet};

use crate::Start;
use crate::origin::Origin;
use crate::snapshot::{self, Snapshot};

/// How the seats stood after a frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SeatsAfter {
    /// Those that were no longer free, and those of them that had not gone.
    taken: SeatSet,
    playing: SeatSet,
}

impl SeatsAfter {
    /// Takes back what the log and its open `records` have after `frame`.
    pub(crate) fn of(frame: Frame, checkpoint: &Checkpoint, log: &Log, records: &[u8]) -> Self {
        let (mut taken, mut playing) = (checkpoint.joined(), checkpoint.playing());
        let later = log
            .frames(frame.next())
            .map(|(_, body)| body)
            .chain([records]);
        let mut newcomers = SeatSet::EMPTY;
        for entry in later.flat_map(entries).flatten() {
            match entry {
                Entry::Left { seat } | Entry::Removed { seat, .. }
                    if checkpoint.seat(seat).holder.generation > 0 =>
                {
                    playing.insert(seat)
                }
                Entry::Joined { seat, .. } => newcomers.insert(seat),
                Entry::Withdrawn { seat } | Entry::Removed { seat, .. } => taken.remove(seat),
                _ => {}
            }
        }
        Self {
            taken: taken.difference(newcomers),
            playing: playing.difference(newcomers),
        }
    }
}

/// What the engine has of a saved game: all but who was still in the match.
#[derive(Debug)]
pub(crate) struct SavedState {
    pub(crate) frame: Frame,
    pub(crate) origin: Origin,
    pub(crate) header: SaveHeader,
    /// Those of a snapshot.
    pub(crate) contents: Vec<u8>,
}

impl SavedState {
    pub(crate) fn finish(mut self, seats: SeatsAfter) -> Result<SavedGame, SaveError> {
        let awaited = self.origin.playing.difference(seats.taken);
        self.header.playing = seats.playing.union(awaited).union(self.header.present);
        SavedGame::new(&self.header, &snapshot::compress(&self.contents))
    }
}

/// What a game is given to go on from a saved game.
#[derive(Debug)]
pub(crate) struct SavedStart {
    /// The seed and the players are those with which the state was first built.
    pub(crate) start: Start,
    pub(crate) state: Vec<u8>,
}

impl SavedStart {
    /// For a match of `params`, and a state of at most `limit` bytes.
    pub(crate) fn open(save: &SavedGame, params: &Params, limit: usize) -> Result<Self, SaveError> {
        save.check_fit(params)?;
        let snapshot = Snapshot::read_stored(save.snapshot(), params, limit);
        let Snapshot { start, game, .. } =
            snapshot.map_err(|why| SaveError::Unfit(why.to_string()))?;
        Ok(Self { start, state: game })
    }
}
