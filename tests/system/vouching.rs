//! A client loads a state only if a majority of the seats, or the referee, has vouched for it.

use frame_sync_client::{Params, RefusalKind};
use test_kit::{Game, Link, Role, Scenario, Script, Seat, World, secs};

use crate::refusal;

/// A match that is too old to be streamed to a newcomer from its start.
fn under_way(scenario: Scenario) -> World {
    let mut world = scenario.start();
    world.play(&Script::random(world.ids().len(), secs(12), 1));
    world.run(secs(12));
    world
}

/// Restarts the last seat, and gives how many snapshots it loaded on its way to the true state.
#[track_caller]
fn rejoin(world: &mut World, seat: Seat) -> u32 {
    world.restart(seat);
    world.wait_for("the rejoin", secs(30), |world| world.bot(seat).is_live());
    assert!(!world.bot(seat).game.is_corrupt());
    world.bot(seat).game.loads()
}

#[test]
fn in_a_duel_the_state_comes_from_the_log() {
    for game in [Game::default(), Game::default().with_snapshots_alone()] {
        let mut world = under_way(World::with_players(2).game(game));
        world.kill(Seat(1));
        world.desync(Seat(0));
        assert_eq!(rejoin(&mut world, Seat(1)), 0);
    }
}

#[test]
fn in_a_duel_a_referee_vouches() {
    for game in [Game::default(), Game::default().with_snapshots_alone()] {
        let mut world = World::with_players(2).game(game).start();
        world.join(Role::Referee);
        world.run(secs(12));
        assert_eq!(rejoin(&mut world, Seat(1)), 1);
    }
}

#[test]
fn the_last_player_standing_cannot_vouch_for_itself() {
    let mut world = under_way(World::with_players(5));
    (1..5).for_each(|seat| world.kill(Seat(seat)));
    world.desync(Seat(0));
    world.run(secs(20));
    assert_eq!(rejoin(&mut world, Seat(4)), 0);
}

#[test]
fn a_late_joiner_does_not_take_a_lone_hosts_word() {
    let mut world = under_way(World::with_players(1).seats(4));
    world.desync(Seat(0));
    let late = world.join(Role::Player(Seat(1)));
    world.wait_for("the join", secs(10), |world| world.bot(late).is_live());
    assert!(!world.bot(late).game.is_corrupt());
}

/// Five seats without checksums, of which seat 0 is the nearest to the relay, and so its first donor.
fn unchecked() -> World {
    let scenario = World::with_players(5).link(Link::lte());
    let mut world = scenario
        .game(Game::default().with_snapshots_alone())
        .start();
    world.set_link(Seat(0), Link::lan());
    world.run(secs(12));
    world
}

#[test]
fn without_checksums_a_majority_vouches_for_the_states_hash() {
    assert_eq!(rejoin(&mut unchecked(), Seat(4)), 1);
}

#[test]
fn without_checksums_a_donor_that_has_gone_wrong_is_passed_over() {
    let mut world = unchecked();
    world.desync(Seat(0));
    assert_eq!(rejoin(&mut world, Seat(4)), 1);
}

#[test]
fn without_checksums_or_a_majority_the_state_comes_from_the_log() {
    let mut world = unchecked();
    (0..3).for_each(|seat| world.desync(Seat(seat)));
    assert_eq!(rejoin(&mut world, Seat(4)), 0);
}

/// A match whose start the relay has had to forget.
fn trimmed(scenario: Scenario) -> World {
    let scenario = scenario.params(|params: Params| params.with_tick(test_kit::ms(10)));
    under_way(scenario.display_rate(20))
}

#[test]
fn a_rejoin_that_nobody_can_vouch_for_is_refused_with_the_cause() {
    let mut world = trimmed(World::with_players(2).limits(|limits| limits.history_bytes = 1));
    let id = world.restart(Seat(1));
    world.wait_for("the refusal", secs(5), |world| world.bot(id).is_over());
    let refusal = refusal(&world, id);
    assert_eq!(refusal.kind(), RefusalKind::Limit);
    assert!(refusal.message().contains("referee"), "{refusal}");
}

#[test]
fn a_rejoin_that_needs_too_large_a_snapshot_is_refused_with_the_cause() {
    let scenario = World::with_players(3).game(Game::default().with_unique_ballast(200_000));
    let mut world = trimmed(scenario.limits(|limits| {
        (limits.history_bytes, limits.snapshot_bytes) = (1, 100_000);
    }));
    let id = world.restart(Seat(1));
    world.wait_for("the refusal", secs(10), |world| world.bot(id).is_over());
    let refusal = refusal(&world, id);
    assert!(
        refusal.message().contains("`snapshot_bytes` is 100000"),
        "{refusal}"
    );
}
