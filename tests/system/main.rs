//! Whole matches between real relays and real clients, in virtual time.

mod chaos;
mod failover;
mod feel;
mod files;
mod play;
mod threaded;
mod desync;
mod pause;
mod play;
mod rejoin;
mod results;
mod side;
mod spectators;

use frame_sync_client::{Error, Refusal};
use test_kit::{Who, World};

/// How often, in the game of `witness`, a seat has dropped.
fn dropped(world: &World, witness: impl Into<Who>) -> usize {
    let events = world.bot(witness).game.events();
    events
        .filter(|(_, event)| event.starts_with("Dropped"))
        .count()
}

/// Why a relay turned the client away.
#[track_caller]
fn refusal(world: &World, who: impl Into<Who>) -> &Refusal {
    match world.bot(who).failure() {
        Some(Error::Refused(refusal)) => refusal,
        other => panic!("expected a refusal, but the client's failure is {other:?}"),
    }
}
