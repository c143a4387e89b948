//! Rooms: what their members and the relay share.

mod code;
mod match_name;
mod member;
mod message;
mod relay_name;

pub use code::{RoomCode, RoomCodeError};
pub use match_name::MatchName;
pub use member::{Member, MemberId, Profile, Text};
pub use message::{
    Ask, Enter, List, MAX_CHAT, Memory, Rank, RoomNotice, RoomRequest, RoomSettings, RoomView, Way,
};
pub use relay_name::RelayName;
