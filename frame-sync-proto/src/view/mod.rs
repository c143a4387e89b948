//! The view change, by which a match moves to another relay: a [`Voter`] in each player's client,
//! and a [`Proposer`] in each relay, whose win begins a [`Term`].
//!
//! They decide all that safety depends on, and have no clock or I/O. Their owners only choose when
//! to ask. `tests/model` checks them against every order of events in small matches.
#![allow(missing_docs)]

mod proposer;
mod term;
mod voter;

pub use proposer::{Proposer, best_tip};
pub use term::Term;
pub use voter::Voter;
