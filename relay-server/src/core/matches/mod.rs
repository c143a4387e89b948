//! One run of a match on this relay, and the parts that it is made of.
//!
//! Each part owns its state and does no I/O. `Match` routes messages and ticks to the parts, and
//! carries out the effects that they return.

mod allowance;
mod backfill;
mod broadcaster;
mod donation;
mod ending;
mod judge;
mod lobby;
mod pause;
mod recording;
mod repairs;
mod reports;
mod roster;
mod router;
mod sealed_log;
mod seats;
mod side;
#[cfg(test)]
mod tests;

pub(super) use router::Match;
pub(super) use seats::too_many_spectators;
