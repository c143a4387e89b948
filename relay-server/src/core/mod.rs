//! The relay as a state machine, with no socket, thread or clock.
//!
//! - `relay` takes connections in, and hands each to the `venue` of its match id.
//! - A venue answers offers, holds an `election` when a match must be recovered, and seats clients
//!   in its `game`.
//! - A game closes frames and streams them, judges checksums, and passes on snapshots and history.

mod admission;
mod config;
mod context;
mod election;
mod event;
mod game;
mod guest;
mod open;
mod relay;
mod stats;
mod tombstones;
mod venue;

pub use config::{Config, ConfigError, Limits};
pub use event::{Event, MatchResult, SeatReport};
pub use relay::{AdminError, Relay};
pub use stats::{Load, MatchInfo, Phase, SeatInfo, Stats};
pub use tombstones::Tombstone;
