//! A stateless lockstep relay whose matches outlive it.
//!
//! [`Server`] is the relay on a UDP port and threads of its own, as the `relay-server` program runs
//! it. Under it is [`Relay`], which has no socket, thread or clock, for simulations and for a loop
//! of your own. Turn off the default features to leave out the program's dependencies, and turn on
//! `ring` for fast ciphers and `web` for clients that come by WebSocket or WebTransport.
//!
//! ```
//! use std::time::Duration;
//! use relay_server::{Config, Event, Secret, Server};
//!
//! let secret = Secret::from_text("at least thirty-two bytes of random text")?;
//! let server = Server::bind("127.0.0.1:0".parse()?, Config::new(secret))?;
//! println!("tickets should name {}", server.local_addr());
//!
//! while let Some(event) = server.wait_event(Duration::from_millis(10)) {
//!     if let Event::Result(result) = event {
//!         println!("{:?} is {}", result.match_id, result.outcome.kind.name());
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod core;
#[cfg(feature = "lan")]
pub mod lan;
mod server;

pub use frame_sync_proto::{
    Claims, EndReason, Epoch, Frame, Instance, Outcome, OutcomeKind, Params, Refusal, RefusalKind,
    Role, Seat, SeatSet, Secret, SecretError, Ticket, TicketError, Verdict, VerdictKind,
};

pub use crate::core::{
    AdminError, Config, ConfigError, Event, Limits, Load, MatchInfo, MatchResult, Phase, Relay,
    SeatInfo, SeatReport, Stats, Tombstone,
};
#[doc(hidden)]
pub use crate::core::{Description, Inspection};
pub use crate::server::{Builder, Server};
#[cfg(feature = "web")]
pub use crate::server::{Web, WebStats};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
