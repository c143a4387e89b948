//! What the tests, the benchmarks and `bots` share: a test [`Game`], a [`Bot`] that plays it from a
//! [`Script`], and a [`World`] in which real relays and real clients play in seeded virtual time.
//!
//! ```
//! use test_kit::{Link, Seat, World, secs};
//!
//! let mut world = World::with_players(2).link(Link::lte()).start();
//! world.cut(Seat(0), secs(10));
//! world.send(Seat(0), b"attack");
//! world.run(secs(12));
//! assert_eq!(world.executed_by(Seat(1)), [(Seat(0), &b"attack"[..])]);
//! world.finish();
//! ```

pub mod action;
mod bot;
mod game;
mod measure;
mod promise;
mod script;
mod script_file;
mod totals;
mod world;

pub use bot::{Bot, Sent};
pub use frame_sync_proto::{Frame, Role, Seat};
pub use fsp::sim::{Direction, Link, Rng};
pub use game::{Executed, Game};
pub use measure::{Samples, ms, secs};
pub use promise::{check_and_forget, check_promise};
pub use script::{Cue, Script};
pub use script_file::{ScriptError, read_file};
pub use totals::Totals;
pub use world::{ClientId, Clock, SECRET, Scenario, Who, World, secret};
