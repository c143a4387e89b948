//! One run of a match on this relay, and the parts that it is made of.
//!
//! Each part owns its state and does no I/O. `Match` routes messages and ticks to the parts, and
//! carries out the effects that they return.
//!
//! No part holds anything that must outlive the relay. A fact that must is an entry of the log, and
//! is read from its `Checkpoint`; a request that is not logged yet is still in its client's outbox.

mod allowance;
mod backfill;
mod broadcaster;
mod commits;
mod donation;
mod ending;
mod inputs;
mod inspector;
mod judge;
mod lobby;
mod outcome;
mod pacing;
mod pause;
mod recording;
mod repairs;
mod roster;
mod router;
mod save_transfer;
mod sealed_log;
mod seats;
mod side;
mod streams;
mod succession;
#[cfg(test)]
mod tests;

pub(super) use router::Match;
pub(super) use seats::too_many_spectators;
