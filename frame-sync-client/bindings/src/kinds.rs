//! The enums that name states and causes. In each, 0 stands for none.

use frame_sync_client::{
    EndReason, OutcomeKind, RefusalKind, RemovalReason, SeatState, State, VerdictKind,
};

macro_rules! same_names {
    ($from:ident => $to:ident: $($name:ident),*) => {
        impl From<$from> for $to {
            fn from(value: $from) -> Self {
                match value {
                    $($from::$name => Self::$name,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

/// Where a client stands with its match.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscState {
    /// None, or one that has no value of its own.
    #[default]
    Other = 0,
    /// Looking for the match.
    Connecting = 1,
    /// Waiting for the start.
    Lobby = 2,
    /// In the match.
    Playing = 3,
    /// Out of touch with the relay, and trying again by itself.
    Reconnecting = 4,
    /// Waiting for the history or a snapshot to build its state from.
    Restoring = 5,
    /// The match is over, and all of its steps have run.
    Ended = 6,
    /// It has given up its seat.
    Left = 7,
    /// It has given up; an event says why.
    Failed = 8,
}

same_names!(State => FscState: Connecting, Lobby, Playing, Reconnecting, Restoring, Ended, Left, Failed);

/// What a client may do.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscRole {
    /// Not known until an open relay has let the client in.
    #[default]
    Other = 0,
    /// It plays in a seat.
    Player = 1,
    /// It watches a match or a replay.
    Spectator = 2,
    /// It runs the game without playing, and is believed over the players.
    Referee = 3,
}

/// What a seat is doing, as the relay sees it.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscSeatState {
    /// None, or one that has no value of its own.
    #[default]
    Other = 0,
    /// Nobody has taken it.
    Free = 1,
    /// Connected, and not ready.
    Loading = 2,
    /// Waiting for the start.
    Ready = 3,
    /// In the match.
    Playing = 4,
    /// In the match, but unheard for over two seconds.
    Silent = 5,
    /// Being repaired after a desync.
    Repairing = 6,
    /// Without a connection, and free to return.
    Dropped = 7,
    /// It left, or was removed.
    Gone = 8,
}

same_names!(SeatState => FscSeatState: Free, Loading, Ready, Playing, Silent, Repairing, Dropped, Gone);

/// Why a match ended.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscEndReason {
    /// None, or one that has no value of its own.
    #[default]
    Other = 0,
    /// The players reported their results.
    Finished = 1,
    /// No player was left.
    Abandoned = 2,
    /// Too few seats were ready in time.
    LoadTimeout = 3,
    /// It reached the relay's longest duration.
    TooLong = 4,
    /// An operator ended it, or the relay shut down.
    Stopped = 5,
}

same_names!(EndReason => FscEndReason: Finished, Abandoned, LoadTimeout, TooLong, Stopped);

/// Why the relay took a player out.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscRemovalReason {
    /// None, or one that has no value of its own.
    #[default]
    Other = 0,
    /// Its state diverged again after every repair.
    KeptDiverging = 1,
    /// An operator kicked it.
    Kicked = 2,
}

same_names!(RemovalReason => FscRemovalReason: KeptDiverging, Kicked);

/// What the relay made of checksums that differ.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscVerdictKind {
    /// None, or one that has no value of its own.
    #[default]
    Other = 0,
    /// The seats named are wrong, and repair themselves.
    Diverged = 1,
    /// No checksum has a majority. The match plays on.
    Disputed = 2,
    /// Too few checksums came in time to tell who is right.
    Inconclusive = 3,
}

same_names!(VerdictKind => FscVerdictKind: Diverged, Disputed, Inconclusive);

/// How far the players agree about the result.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscOutcomeKind {
    /// None, as when the relay was lost before it said.
    #[default]
    Other = 0,
    /// The referee, or a majority, reported one result.
    Agreed = 1,
    /// No result has a majority.
    Disputed = 2,
    /// Too few players reported one.
    Abandoned = 3,
    /// The match may have gone on at another relay; this says nothing of how it came out.
    Unknown = 4,
    /// Those who stayed reported one result, and the others were gone.
    Forfeit = 5,
}

same_names!(OutcomeKind => FscOutcomeKind: Agreed, Disputed, Abandoned, Unknown, Forfeit);

/// Why a relay turned a client away.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscRefusalKind {
    /// None, or one that has no value of its own.
    #[default]
    Other = 0,
    /// The ticket's claims are missing or out of range.
    BadTicket = 1,
    /// The ticket was signed with another secret.
    WrongKey = 2,
    /// The ticket has expired.
    Expired = 3,
    /// The ticket is not valid yet.
    NotYetValid = 4,
    /// The ticket disagrees with the others of its match.
    Mismatch = 5,
    /// Client and relay share no protocol version.
    Version = 6,
    /// The relay or the match has no room.
    Full = 7,
    /// The relay is shutting down.
    Draining = 8,
    /// The match has ended.
    Ended = 9,
    /// Another client took the seat with the same ticket.
    Replaced = 10,
    /// The seat was removed.
    Removed = 11,
    /// The seat has left.
    Left = 12,
    /// A limit of the relay was passed.
    Limit = 13,
    /// The client broke the protocol.
    Protocol = 14,
    /// The client's log does not carry this relay's seal.
    Forged = 15,
    /// No room has that code, or the room has closed.
    NoRoom = 16,
    /// The room's match has started, so a newcomer can only watch.
    Started = 17,
    /// The room does not allow it: it is locked, or only its host may, or not everybody is ready.
    Denied = 18,
}

same_names!(RefusalKind => FscRefusalKind: BadTicket, WrongKey, Expired, NotYetValid, Mismatch, Version, Full, Draining, Ended, Replaced, Removed, Left, Limit, Protocol, Forged, NoRoom, Started, Denied);

/// What became of a command.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscCommandOutcome {
    /// None, or one that has no value of its own.
    #[default]
    Other = 0,
    /// Every client executes it.
    Executed = 1,
    /// It missed the frame that it aimed at, or the end of the match. Nobody executes it.
    Discarded = 2,
    /// The client lost the match before it could find out.
    Unknown = 3,
}
