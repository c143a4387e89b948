//! Whole matches between real relays and real clients, in virtual time.

mod admission;
mod allocations;
mod chaos;
mod delivery;
mod desync;
mod failover;
mod feel;
mod files;
mod finality;
mod hostile;
mod limits;
mod pause;
mod play;
mod privacy;
mod puppet;
mod rejoin;
mod results;
mod side;
mod spectators;
mod threaded;
mod tickets;
mod versions;
mod vouching;

use std::ops::Range;

use frame_sync_client::{Error, Refusal, RefusalKind};
use test_kit::{ClientId, Who, World, secs};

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

/// Requires that the client be turned away within 3 s, for this cause and in these words.
#[track_caller]
fn assert_refused(world: &mut World, id: ClientId, kind: RefusalKind, words: &[&str]) {
    world.wait_for("the refusal", secs(3), |world| world.bot(id).is_over());
    let refusal = refusal(world, id);
    assert_eq!(refusal.kind(), kind, "{refusal}");
    for words in words {
        assert!(
            refusal.message().contains(words),
            "{words:?} is not in: {refusal}"
        );
    }
}

/// The seeds that the environment names as `SEEDS=N` or `SEEDS=FROM..TO`, or else the usual ones.
fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else {
        return usual;
    };
    let number = |text: &str| text.parse::<u64>().expect("SEEDS is N or FROM..TO");
    match text.split_once("..") {
        Some((from, to)) => number(from)..number(to),
        None => number(&text)..number(&text) + 1,
    }
}
