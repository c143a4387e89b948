//! A room's network core, which goes on whether or not the game's thread comes by.
//!
//! - `RoomSession`, in `router`, passes messages between the other parts.
//! - `Finder` has the connections, and finds the relay that has the room or will take it.
//! - `Mirror` is the room as that relay last showed it, and `Asks` holds what is not yet answered.

mod asks;
mod finder;
mod mirror;
mod router;

pub(crate) use router::RoomSession;
