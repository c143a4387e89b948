//! What the client tells the game's UI. None of it may steer the simulation, since each client
//! learns it at a different moment; what all must see alike is in the steps.

use std::path::PathBuf;

use frame_sync_proto::{EndReason, Frame, Outcome, SaveError, SavedGame, Seat, Verdict};

use crate::error::Error;

/// Names a command that this client sent. They rise in the order of sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CommandId(pub u64);

/// What became of a command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CommandOutcome {
    /// It is in the log, and every client executes it.
    #[non_exhaustive]
    Executed {
        /// The frame that holds it.
        frame: Frame,
    },
    /// It came too late for the frame that it aimed at, or after the match's end. Nobody executes it.
    Discarded,
    /// The client lost the match before it could find out.
    Unknown,
}

/// Where the client stands with its match.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum State {
    /// Looking for the match.
    Connecting,
    /// Waiting for the start.
    Lobby,
    /// In the match.
    Playing,
    /// Out of touch with the relay. The client keeps trying, and the game need do nothing.
    Reconnecting,
    /// Waiting for the history or the snapshot that its state will be built from.
    Restoring,
    /// The match is over, and every frame has been executed.
    Ended,
    /// This client has left the match.
    Left,
    /// The client has given up; [`Event::Failed`] says why.
    Failed,
}

impl State {
    /// Whether the state can change no more.
    pub fn is_final(self) -> bool {
        matches!(self, Self::Ended | Self::Left | Self::Failed)
    }
}

/// News for the game's UI.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A relay has let the client in, for the first time.
    #[non_exhaustive]
    Connected {
        /// The relay, as the ticket names it.
        relay: String,
    },
    /// The game has executed every command that its seat gave before this client took it, and no more
    /// of those can come. A game that has restarted can tell from here on what is left to send. It
    /// comes once, to a player on a relay.
    HistoryKnown,
    /// The relay has not been heard for about a second, or does not hear the client.
    Interrupted,
    /// The interruption is over.
    Restored,
    /// The match goes on in a new epoch, on another relay or on the same one restarted.
    #[non_exhaustive]
    Moved {
        /// The relay, as the ticket names it.
        relay: String,
    },
    /// The match went on without some frames that this client had. Its commands from those frames
    /// are sent again, and its state is built anew if it had executed any of them.
    Rewound,
    /// A command's outcome. Each command gets one, in the order of sending.
    #[non_exhaustive]
    Command {
        /// The command.
        id: CommandId,
        /// What became of it.
        outcome: CommandOutcome,
    },
    /// The players' checksums differ. If this client is named as diverged, it repairs itself.
    Verdict(Verdict),
    /// This client's diverged state has been replaced.
    #[non_exhaustive]
    Repaired {
        /// The frame of the snapshot; `None` if the match is replayed from its start.
        snapshot: Option<Frame>,
    },
    /// A snapshot was malformed, larger than [`Config::max_state`](crate::Config::max_state), or
    /// failed the agreed checksum; the log says which. Another donor is asked.
    SnapshotRejected,
    /// A message outside the frames.
    #[non_exhaustive]
    Side {
        /// The sender; `None` is the referee.
        from: Option<Seat>,
        /// What it sent.
        bytes: Vec<u8>,
    },
    /// The match allows no pause, or this seat has used up its own.
    PauseDenied,
    /// This seat may not set the match's speed.
    SpeedDenied,
    /// The saved game that [`save`](crate::Client::save) asked for.
    Saved(SavedGame),
    /// It could not be made, because the state is too large.
    SaveFailed(SaveError),
    /// A file about a desync has been written.
    #[non_exhaustive]
    Dumped {
        /// It is the state after this frame.
        frame: Frame,
        /// The file. A `.state` holds what the game saved, and a `.desync` is for `relay-server explain`.
        path: PathBuf,
    },
    /// The recording has stopped, or a dump was not written. The match goes on.
    #[non_exhaustive]
    WriteFailed {
        /// The file.
        path: PathBuf,
        /// Why, such as a full disk.
        reason: String,
    },
    /// The state differs from the one that the replay recorded, as when another build made it.
    /// Playback goes on, and this is said once.
    #[non_exhaustive]
    ReplayDiverged {
        /// The frame after which it differs.
        frame: Frame,
    },
    /// The match is over, and every frame has been executed. A client that comes too late for the
    /// frames gets this for the outcome, and then [`Failed`](Self::Failed).
    #[non_exhaustive]
    Ended {
        /// Why.
        reason: EndReason,
        /// How it came out; `None` if the relay was lost before it said.
        outcome: Option<Outcome>,
    },
    /// The client has given up.
    Failed(Error),
}
