//! Rooms, as a game holds them. Their network core is `session::room`.

mod config;
mod event;
mod handle;

pub use config::{RoomConfig, RoomEntry};
pub use event::{RoomEvent, RoomState};
pub use handle::Room;
