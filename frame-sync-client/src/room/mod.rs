//! Rooms. `Room`, in `handle`, is what a game holds, and `session` is its network core.

mod config;
mod event;
mod handle;
#[cfg(target_family = "wasm")]
mod reload;
mod session;

pub use config::{RoomConfig, RoomEntry};
pub use event::{RoomEvent, RoomState};
pub use handle::Room;
