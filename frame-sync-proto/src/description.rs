//! A game's description of its state: JSON, which the relay passes on unread.
#![allow(missing_docs)]

use crate::codec::wire_enum;

pub const MAX_DESCRIPTION: usize = 8 << 20;
/// The same once it is compressed, for a relay.
pub const MAX_SENT_DESCRIPTION: usize = 2 << 20;
/// The most arrays and objects inside one another.
pub const MAX_DESCRIPTION_DEPTH: usize = 64;

/// Why there is no description of a state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Undescribed {
    #[error("the game does not describe its state")]
    NotDescribed,
    #[error("the client has not kept the state of that frame")]
    NotKept,
    #[error("the description is over the limit of 8 MiB, or of 2 MiB once compressed")]
    TooLarge,
    #[error("the description is nested deeper than the limit of {MAX_DESCRIPTION_DEPTH}")]
    TooDeep,
    #[error("the description is not JSON")]
    NotJson,
    #[error("the relay is too short of memory for the description")]
    NoRoom,
}

wire_enum!(Undescribed {
    0 => NotDescribed, 1 => NotKept, 2 => TooLarge, 3 => TooDeep, 4 => NotJson, 5 => NoRoom
});
