//! A match has one final result, whatever its players try.

use frame_sync_client::{OutcomeKind, RefusalKind};
use relay_server::{MatchResult, Secret, Tombstone};
use test_kit::{Link, Role, Seat, World, ms, secs};

use crate::{assert_refused, refusal};

fn finals(world: &World) -> Vec<&MatchResult> {
    let mut results = world.results();
    results.retain(|result| result.outcome.kind != OutcomeKind::Unknown);
    results
}

fn tombstones(world: &World) -> Vec<Tombstone> {
    let stored = world.results().into_iter();
    let stored = stored.map(|result| Tombstone::from_bytes(&result.tombstone().to_bytes()));
    stored.map(Option::unwrap).collect()
}

/// Restarts a relay that keeps the tombstones of all results so far.
fn restart_with_memory(world: &mut World, relay: usize) {
    let kept = tombstones(world);
    world.restart_relay(relay);
    world.on_relay(relay, |relay, _| relay.remember(kept));
}

#[test]
fn a_minority_that_comes_alone_gets_no_result() {
    for (seats, came, relays) in [(2, 1, 1), (10, 1, 1), (10, 5, 1), (3, 1, 2)] {
        let mut world = World::with_players(seats)
            .relays(relays)
            .params(|params| params.with_load_timeout(secs(2)))
            .empty();
        for seat in (0..came).map(Seat) {
            world.join(Role::Player(seat));
            world.client(seat).finish(b"I win").unwrap();
        }
        world.run(secs(20));
        assert_eq!(refusal(&world, Seat(0)).kind(), RefusalKind::Ended);
        assert!(finals(&world).is_empty());
        let json = serde_json::to_value(world.results()[0]).unwrap();
        assert_eq!(json["status"], "unknown");
        assert_eq!(json["majority"], false);
        assert!(json["result"].is_null() && json["reports"] == serde_json::json!([]));
    }
}

#[test]
fn more_than_half_of_the_seats_start_without_the_rest() {
    let mut world = World::with_players(3)
        .params(|params| params.with_load_timeout(secs(2)))
        .empty();
    world.join(Role::Player(Seat(0)));
    world.join(Role::Player(Seat(2)));
    world.finish();
    assert_eq!(finals(&world)[0].outcome.kind, OutcomeKind::Agreed);
}

#[test]
fn a_relay_that_is_given_its_tombstones_refuses_the_old_tickets() {
    let mut world = World::with_players(2).start();
    world.finish();
    restart_with_memory(&mut world, 0);
    let again = [world.restart(Seat(0)), world.restart(Seat(1))];
    for id in again {
        assert_refused(&mut world, id, RefusalKind::Ended, &["finished"]);
    }
    assert_eq!(world.results().len(), 1);
}

#[test]
fn a_tombstone_of_another_secret_or_a_damaged_one_counts_for_nothing() {
    let mut world = World::with_players(2).start();
    world.finish();
    let kept = tombstones(&world);
    let bytes = kept[0].to_bytes();
    assert!((0..bytes.len()).all(|len| Tombstone::from_bytes(&bytes[..len]).is_none()));

    world.restart_relay(0);
    world.on_relay(0, |relay, _| {
        relay.set_secrets(vec![Secret::from_text(&"other".repeat(8)).unwrap()]);
        relay.remember(kept);
        relay.set_secrets(vec![test_kit::secret()]);
    });
    world.restart(Seat(0));
    world.restart(Seat(1));
    world.run(secs(2));
    assert!(world.bots().all(|bot| bot.is_live()));
}

#[test]
fn a_match_that_is_played_again_where_nothing_is_known_of_it_has_the_same_id() {
    let mut world = World::with_players(2).start();
    world.finish();
    world.restart_relay(0);
    world.restart(Seat(0));
    world.restart(Seat(1));
    world.finish();
    let [first, second] = finals(&world)[..] else {
        panic!("not two results")
    };
    assert_ne!(first.instance, second.instance);
    assert_eq!(first.id(), second.id());
    // The first half of the SHA-256 of "match". Backends store it, so it must never change.
    assert_eq!(first.id(), "4945a70fa7f9c13fe1931a3372ac5798");
}

#[test]
fn the_relay_that_its_players_lost_says_unknown() {
    let mut world = World::with_players(3).relays(2).display_rate(10).start();
    let first = world.carrier().unwrap();
    for seat in (0..3).map(Seat) {
        world.partition(seat, first, secs(300));
    }
    world.run(secs(5));
    world.finish();
    world.run(secs(150));
    let [agreed] = finals(&world)[..] else {
        panic!("not one final result")
    };
    assert_eq!(agreed.outcome.kind, OutcomeKind::Agreed);
    let others = world.results().into_iter();
    assert_eq!(others.filter(|other| other.id() != agreed.id()).count(), 1);
}

#[test]
fn a_winner_who_reports_and_leaves_still_votes_on_the_next_relay() {
    for (claim, kind) in [
        ("1 wins", OutcomeKind::Disputed),
        ("0 wins", OutcomeKind::Agreed),
    ] {
        let mut world = World::with_players(2).relays(2).start();
        world.client(Seat(0)).finish(b"0 wins").unwrap();
        world.client(Seat(0)).leave();
        world.run(secs(1));
        world.partition(Seat(1), world.carrier().unwrap(), secs(60));
        world.run(secs(3));
        world.client(Seat(1)).finish(claim.as_bytes()).unwrap();
        world.run(secs(3));
        let [result] = finals(&world)[..] else {
            panic!("not one final result")
        };
        assert_eq!((result.outcome.kind, result.epoch.round()), (kind, 1));
    }
}

/// A duel whose result the relay has given out, and which its owner has yet to confirm.
fn awaiting_confirmation() -> (World, MatchResult) {
    let mut world = World::with_players(2)
        .link(Link::lte())
        .relay_config(|config| config.confirm_results(true))
        .start();
    world.client(Seat(0)).finish(b"0 wins").unwrap();
    world.client(Seat(1)).finish(b"0 wins").unwrap();
    world.run(secs(5));
    assert!(world.bots().all(|bot| bot.outcome().is_none()));
    let result = world.results()[0].clone();
    (world, result)
}

#[track_caller]
fn assert_told(world: &mut World, result: &MatchResult, limit: std::time::Duration) {
    world.wait_for("the outcome", limit, |world| {
        let mut bots = world.bots();
        bots.all(|bot| bot.outcome() == Some(&result.outcome))
    });
}

#[test]
fn players_hear_the_outcome_only_once_it_is_stored() {
    let (mut world, result) = awaiting_confirmation();
    world.on_relay(0, |relay, now| relay.confirm_result(now, &result));
    assert_told(&mut world, &result, ms(500));
}

#[test]
fn players_hear_a_stored_outcome_from_the_relays_next_run() {
    let (mut world, result) = awaiting_confirmation();
    restart_with_memory(&mut world, 0);
    assert_told(&mut world, &result, secs(4));
    assert_eq!(world.results().len(), 1);
}

#[test]
fn an_owner_that_never_confirms_keeps_nobody_waiting_for_ever() {
    let (mut world, result) = awaiting_confirmation();
    assert_told(&mut world, &result, secs(30));
}

#[test]
fn one_who_has_been_told_the_outcome_does_not_go_back_to_its_fork() {
    let mut world = World::with_players(3).relays(2).start();
    (0..2).for_each(|seat| world.partition(Seat(seat), 0, secs(60)));
    world.partition(Seat(2), 1, secs(12));
    world.run(secs(12));
    (0..3).for_each(|seat| world.client(Seat(seat)).finish(b"done").unwrap());
    world.stop_updating(Seat(2), secs(10));
    world.wait_for("the result", secs(9), |world| !finals(world).is_empty());
    world.run(secs(1) / 10);
    world.kill_relay(1);
    world.wait_for("the end", secs(25), |world| world.bot(Seat(2)).is_over());
    let events = world.bot(Seat(2)).events().iter();
    let moves = events.filter(|(_, event)| matches!(event, frame_sync_client::Event::Moved { .. }));
    assert_eq!(moves.count(), 1);
    assert_eq!(
        world.bot(Seat(2)).outcome(),
        Some(&finals(&world)[0].outcome)
    );
    world.assert_promise();
}
