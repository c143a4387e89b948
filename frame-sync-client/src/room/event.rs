//! How a room stands, and what happens in it.

use frame_sync_proto::{Member, MemberId, Refusal, Ticket};

use crate::error::Error;

/// How a [`Room`](crate::Room) stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RoomState {
    /// No relay has let the player in yet.
    Connecting,
    /// No match is running.
    Waiting,
    /// Its match is.
    Playing,
    /// The relay is out of reach. What is asked for meanwhile is done afterwards.
    Reconnecting,
    /// The player is out of it for good. Unless they left, [`RoomEvent::Failed`] says why.
    Closed,
}

/// Something that happened in a [`Room`](crate::Room).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RoomEvent {
    /// The player is in the room, whose code and members can now be read.
    Entered,
    /// Someone else has come.
    Joined(Member),
    /// Someone has left, was removed, or was away for too long.
    Left(Member),
    /// The state, a member, the host or the parameters have changed.
    Changed,
    /// A line of chat, the player's own included. Show it as plain text.
    #[non_exhaustive]
    Chat {
        /// Who wrote it.
        from: MemberId,
        /// Their label at the time.
        label: String,
        /// It has no control characters.
        text: String,
    },
    /// A match has started. Give this ticket to [`Client::join`](crate::Client::join).
    Started(Box<Ticket>),
    /// Something that the player asked for was not done.
    Denied(Refusal),
    /// The player was not let in, or is out of the room. A match that is running goes on.
    Failed(Error),
}
