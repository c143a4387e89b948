//! The client's network core. It keeps the log, the commands and the connection going whether or
//! not the game's thread comes by.
//!
//! `Session`, in `router`, passes messages between parts that own their state:
//!
//! - `Links` has a connection to each of the ticket's relays that is of interest, and `Search`
//!   decides which of them is to serve the client. With the proto crate's `Voter`, it votes.
//! - `MatchLog` holds the log, and `Feeder` hands it to the game or finds it a new state.
//! - `Outbox` holds commands and requests until the log shows them.
//! - `Hints` holds what the relay says of stamped input, for the engine.

mod candidate;
mod commands;
mod core;
mod feeder;
mod giving_up;
mod hints;
mod links;
mod log;
#[cfg(test)]
mod lookup_tests;
mod net;
mod options;
mod outbox;
mod pacing;
mod progress;
mod router;
mod save_transfer;
mod search;
mod seat_request;
mod situation;
#[cfg(test)]
mod tests;
mod uploads;

pub(crate) use candidate::{Candidate, Inquiry};
pub(crate) use links::refusal_of;
pub(crate) use net::{MAIN, Net};
pub(crate) use options::{Entrance, Options};
pub(crate) use router::Session;
pub(crate) use seat_request::{parse_relay, profile};
pub(crate) use uploads::Question;

pub(crate) use self::core::Core;
