//! The lockstep client that a game links.
//!
//! A game implements [`OperationExecutor`], sends its player's input as commands, and calls
//! [`Client::update`] once for each frame of the display. Every client then runs the same steps
//! with the same commands. Jitter, outages, rejoins, a change of relay and the repair of a desync
//! need no code in the game.
//!
//! ```
//! use frame_sync_client::{Client, Config, OperationExecutor, Params, Start, Step};
//!
//! /// Counts each player's clicks.
//! #[derive(Default)]
//! struct Clicks(Vec<u64>);
//!
//! impl OperationExecutor for Clicks {
//!     fn start(&mut self, start: &Start) {
//!         self.0 = vec![0; start.params().seats()];
//!     }
//!
//!     fn execute(&mut self, step: &Step<'_>) {
//!         for command in step.commands() {
//!             self.0[command.seat().index()] += 1;
//!         }
//!     }
//! }
//!
//! // With a relay, this is `Client::join(&ticket, Config::default())`.
//! let mut client = Client::offline(Params::new("solo", 1), Config::default())?;
//! let mut game = Clicks::default();
//! client.send(b"click")?;
//! while game.0 != [1] {
//!     let progress = client.update(&mut game); // runs 0, 1 or more steps
//!     // Draw here, `progress.alpha()` of the way from the previous state to this one.
//!     std::thread::sleep(std::time::Duration::from_millis(16));
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # From a frame to a step
//!
//! The relay closes a frame every tick (66 ms). Frames wait in a *FrameQueue*. Server frame *n*
//! makes the [`Step`]s from *n × multiple* on (2, so logic runs every 33 ms), and the client is
//! locked at a frame's last step until the next frame is there. In each update the *FrameBuffer*
//! gives the speed-up times: 0 while buffering, 1 at normal speed, more to catch up. That many
//! steps go, with their [`SyncCmd`]s, to the executor.
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | Join, play alone, or watch a replay | [`Client::join`], [`join_open`](Client::join_open), [`offline`](Client::offline), [`replay`](Client::replay) |
//! | Meet friends by a code, with no backend | [`Room`] |
//! | Send input | [`Client::send`], [`send_at`](Client::send_at), [`hold`](Client::hold) |
//! | Answer a press at once | [`Client::unconfirmed`], [`set_prediction`](Client::set_prediction) |
//! | Make an action game, with rollback | [`Rollback`], [`Step::input`], [`Effects`], [`Config::input_delay`] |
//! | Show how the connection stands | [`Client::state`], [`poll_event`](Client::poll_event), [`roster`](Client::roster), [`stats`](Client::stats), [`Progress`] |
//! | Change the speed, pause, save and load | [`Client::request_speed`], [`tempo`](Client::tempo), [`save`](Client::save), [`Config::saved_game`] |
//! | Find and repair desyncs | [`OperationExecutor::checksum`], [`Snapshots`], [`describe`](OperationExecutor::describe), [`Config::dump_dir`], [`check_determinism`] |
//! | Record a match, and check it on a backend | [`Config::record`], [`verify`] |
//! | Poll for steps, with no callbacks | [`Client::begin_update`], [`Task`] |
//! | Use your own socket, or virtual time | [`Client::without_socket`], [`update_at`](Client::update_at) |
//!
//! # In a browser
//!
//! Without its default features the crate builds for `wasm32-unknown-unknown`. A client then uses
//! WebTransport or WebSocket from a worker, and keeps its recording in memory.
//!
//! # Features
//!
//! - `ring` (default): fast ciphers; needs a C compiler. Without it they are pure Rust.
//! - `websocket` (default): going on over WebSocket where UDP is blocked, if the ticket says where; see
//!   [`Client::carrier`]. It needs a C compiler too.
//! - `lan`: finding games on the local network, in the module `lan`.
//! - `sim`: a simulated link in front of the client's socket, to try a game on a bad network.

mod client;
mod config;
mod delta;
mod disk;
mod effects;
mod engine;
mod error;
mod event;
mod event_order;
mod executor;
mod feed;
mod held;
mod inbox;
mod input;
mod inspector;
#[cfg(feature = "lan")]
pub mod lan;
mod origin;
mod pace;
mod rerun;
mod room;
mod saving;
mod seats;
mod session;
mod snapshot;
mod source;
mod states;
mod stats;
mod step;
mod tempo;

pub use client::{Client, Late};
pub use config::Config;
pub use effects::{Effect, Effects};
pub use error::{Error, SendError};
pub use event::{CommandId, CommandOutcome, Event, State};
pub use executor::{OperationExecutor, Rollback, Snapshots, Task};
pub use frame_sync_proto::{
    Claims, EndReason, Frame, Instance, Member, MemberId, Outcome, OutcomeKind, Params, Refusal,
    RefusalKind, RemovalReason, Replay, ReplayCommand, ReplayError, ReplayFlaw, Role, RoomCode,
    RoomCodeError, SaveError, SaveId, SavedGame, Seat, SeatLink, SeatSet, SeatState, SpeedBy,
    Ticket, TicketError, Verdict, VerdictKind,
};
#[cfg(not(target_family = "wasm"))]
pub use fsp::Via;
#[cfg(feature = "sim")]
pub use fsp::sim::Link;
pub use fsp::{AckProfile, Carrier, PathMode, PathState, PathStats, Stats as LinkStats};
pub use input::{Input, Inputs};
pub use pace::Buffer;
#[doc(hidden)]
pub use rerun::{Checker, Rerun, Verifier};
pub use rerun::{Divergence, DivergenceKind, Verified, VerifyError, check_determinism, verify};
pub use room::{Room, RoomConfig, RoomEntry, RoomEvent, RoomState};
pub use source::ClientNode;
pub use states::States;
pub use stats::{Progress, Stats};
#[doc(hidden)]
pub use step::OwnedStep;
pub use step::{Start, Step, StepEvent, SyncCmd};
pub use tempo::Tempo;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
