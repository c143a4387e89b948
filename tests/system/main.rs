//! Whole matches between real relays and real clients, in virtual time.

mod admission;
mod allocations;
mod builds;
mod chaos;
mod delivery;
mod deltas;
mod desync;
mod elections;
mod endings;
mod failover;
mod feel;
mod files;
mod finality;
mod forfeits;
mod hostile;
mod inspection;
mod knowledge;
mod limits;
mod lobby;
mod networks;
mod pause;
mod play;
mod privacy;
mod processes;
mod puppet;
mod rejoin;
mod results;
mod rollback;
mod rollback_faults;
mod rollback_port;
mod rooms;
mod saves;
mod side;
mod spectators;
mod speed;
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

/// Has a relay kick a seat of the world's match.
#[track_caller]
fn kick(world: &mut World, relay: usize, seat: test_kit::Seat) {
    let id = world.params().match_id().to_owned();
    world
        .on_relay(relay, |relay, now| relay.kick(now, &id, seat))
        .unwrap();
}

/// Whether a relay has told its operator that a kick is committed.
fn has_kicked(world: &World, relay: usize) -> bool {
    let mut events = world.relay_events(relay).iter();
    events.any(|(_, event)| matches!(event, relay_server::Event::Kicked { .. }))
}

/// Runs until every living client is done, and gives the one final result, which all were told.
#[track_caller]
fn final_result(world: &mut World, within: std::time::Duration) -> relay_server::MatchResult {
    world.wait_for("the end", within, |world| {
        world.bots().all(|bot| bot.is_over())
    });
    let mut results = world.results();
    results.retain(|result| result.outcome.kind != frame_sync_client::OutcomeKind::Unknown);
    let result = *results.first().expect("a final result");
    assert!(
        results
            .iter()
            .all(|other| (other.id(), &other.outcome) == (result.id(), &result.outcome))
    );
    for bot in world
        .bots()
        .filter(|bot| bot.client.state() == frame_sync_client::State::Ended)
    {
        assert_eq!(bot.outcome(), Some(&result.outcome));
    }
    result.clone()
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
