//! What a part of a match asks to have done on its connections.

use frame_sync_proto::Refusal;
use frame_sync_proto::internal::Notice;
use fsp::ConnectionId;

#[derive(Debug, PartialEq)]
#[allow(clippy::large_enum_variant)] // Effects are rare, and are carried out at once.
pub(crate) enum Effect {
    Notify(ConnectionId, Notice<'static>),
    /// Closes the connection with the reason, after what has been sent on it.
    Refuse(ConnectionId, Refusal),
    /// The same at once.
    Evict(ConnectionId, Refusal),
    /// Closes the connection at once, with a close code.
    HangUp(ConnectionId, u16),
}
