//! Why joining fails, and why a send is turned down.

use std::time::Duration;

use frame_sync_proto::{Frame, Refusal, RoomCodeError, SaveError, TicketError};

/// What is wrong with a forged frame.
pub(crate) const FORGERY: &str =
    "the match has no player or is over, or a seat joins twice or acts without being in it";

/// Why a client could not join its match or room, or lost it. The `Display` form can be shown to the player.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ticket cannot be used.
    #[error(transparent)]
    Ticket(#[from] TicketError),
    /// A setting or a parameter of the match is out of range.
    #[error("bad configuration: {0}")]
    Config(String),
    /// The relay turned the client away.
    #[error("refused by the relay: {0}")]
    Refused(Refusal),
    /// No relay would carry the match in time.
    #[error("could not reach the match within {waited:.0?}: {detail}")]
    #[non_exhaustive]
    Unreachable {
        /// How long the client tried.
        waited: Duration,
        /// What became of each relay.
        detail: String,
    },
    /// The match has outgrown the history that the relay keeps, and the game has no snapshots, or
    /// no good one came within the rejoin timeout.
    #[error("the start of the match is no longer kept, and there is no snapshot to join from")]
    HistoryLost,
    /// The replay has what no match can, such as a seat that joins twice.
    #[error("frame {frame} of the replay is forged: {FORGERY}")]
    #[non_exhaustive]
    Forged {
        /// The first such frame.
        frame: Frame,
    },
    /// The text cannot be a room's code.
    #[error(transparent)]
    Code(#[from] RoomCodeError),
    /// The room's relay has gone, and no other could bring the room back, as the text says.
    #[error("the room is lost: {0}")]
    RoomLost(String),
    /// The saved game that the match starts from cannot be used.
    #[error(transparent)]
    Save(#[from] SaveError),
    /// The operating system refused a socket, a thread or a file.
    #[error("{0}")]
    System(String),
}

impl Error {
    pub(crate) fn system(action: &str) -> impl FnOnce(std::io::Error) -> Self {
        move |error| Self::System(format!("cannot {action}: {error}"))
    }
}

/// Why a command or a message was not taken. Nothing was sent, and nothing else is affected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// Too much is still waiting to be sent.
    #[error("too much is waiting to be sent; try again when some of it has gone")]
    Full,
    /// It is larger than the limit.
    #[error("it has {len} bytes, and the limit is {max}")]
    #[non_exhaustive]
    TooLarge {
        /// Its length.
        len: usize,
        /// The limit.
        max: usize,
    },
    /// It aims further ahead than the relay allows.
    #[error("it aims at frame {frame}, and the furthest allowed now is about {furthest}")]
    #[non_exhaustive]
    TooFar {
        /// The frame that it aims at.
        frame: Frame,
        /// The furthest that the client expects the relay to take.
        furthest: Frame,
    },
    /// The client's role does not allow it.
    #[error("only a player may send this")]
    NotAPlayer,
    /// The client is no longer in the match, or the room.
    #[error("the client is no longer in the match or the room")]
    Closed,
    /// It asks for this speed, which no match can have.
    #[error("the speed is {0}%, and must be from 25% to 400%")]
    Speed(u32),
    /// There is nothing to save.
    #[error("only a game that has snapshots can be saved, and only once it has started")]
    NoState,
}

impl SendError {
    pub(crate) fn check_size(len: usize, max: usize) -> Result<(), Self> {
        if len > max {
            Err(Self::TooLarge { len, max })
        } else {
            Ok(())
        }
    }
}
