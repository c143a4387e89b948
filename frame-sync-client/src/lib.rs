//! The lockstep client that a game links.
#![allow(dead_code, unused_imports)]

mod error;
mod event;
#[cfg(feature = "lan")]
pub mod lan;
mod session;

pub use error::{Error, SendError};
pub use event::{CommandId, CommandOutcome, Event, State};
