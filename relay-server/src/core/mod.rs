//! The relay as a state machine, with no socket, thread or clock.
//!
//! - `relay` lets connections in, and leads each to the `slot` of its match id in the `table`.
//! - A slot answers offers, holds an `election` when a match must be recovered, and gives clients
//!   their places in the match, whose parts are in `matches`.
//! - A connection without a ticket goes to `rooms`, which signs tickets.

mod admission;
mod builds;
mod config;
mod context;
mod effect;
mod election;
mod event;
mod inspection;
mod mailbox;
mod matches;
mod peer;
mod relay;
mod rooms;
mod slot;
mod stats;
mod table;
mod ticker;
mod tombstones;

pub use config::{Config, ConfigError, Limits};
pub use event::{Event, MatchResult, SeatReport};
pub use inspection::{Description, Inspection};
pub use relay::{AdminError, Relay};
pub use stats::{Load, MatchInfo, Phase, SeatInfo, Stats};
pub use tombstones::Tombstone;
