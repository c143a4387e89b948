//! A lobby's players find each other, and know who is out.

use frame_sync_client::{RefusalKind, SeatState, State};
use test_kit::{Link, Role, Seat, World, secs};

use crate::{assert_refused, has_kicked, kick};

/// Seats 0 and 1 wait in a lobby of four.
fn half_full() -> World {
    let scenario = World::with_players(2).seats(4).relays(2).link(Link::lte());
    let mut world = scenario
        .params(|params| params.with_min_seats(3).with_load_timeout(secs(60)))
        .lobby();
    world.run(secs(2));
    world
}

fn have_started(world: &World) -> bool {
    world
        .bots()
        .all(|bot| bot.is_over() || bot.frame().is_some())
}

#[test]
fn all_meet_on_the_relay_that_all_can_reach() {
    for (seats, cut_off) in [(2, 0), (3, 0), (3, 2), (5, 3)] {
        let mut world = World::with_players(seats)
            .relays(2)
            .link(Link::lte())
            .lobby();
        world.partition(Seat(cut_off), 0, secs(1000));
        world.wait_for("the start", secs(6), have_started);
        assert_eq!(world.carrier(), Some(1));
        world.finish();
    }
}

#[test]
fn a_seat_that_is_out_of_a_lobby_stays_out_and_nobody_waits_for_it() {
    for (is_kicked, relay_dies) in [(false, false), (false, true), (true, false), (true, true)] {
        let mut world = half_full();
        if is_kicked {
            kick(&mut world, 0, Seat(1))
        } else {
            world.client(Seat(1)).leave()
        }
        world.wait_for("the news", secs(2), |world| {
            world.bot(Seat(0)).client.roster()[1].state == SeatState::Gone
        });
        world.wait_for("the commit", secs(1), |world| {
            has_kicked(world, 0) == is_kicked
        });
        if relay_dies {
            world.kill_relay(0);
            world.run(secs(4));
        }
        let again = world.restart(Seat(1));
        assert_refused(
            &mut world,
            again,
            if is_kicked {
                RefusalKind::Removed
            } else {
                RefusalKind::Left
            },
            &[],
        );
        world.join(Role::Player(Seat(2)));
        world.join(Role::Player(Seat(3)));
        world.wait_for("the start", secs(3), have_started);
        world.finish();
        let result = world.results()[0];
        assert!(
            if is_kicked {
                result.removed
            } else {
                result.left
            }
            .contains(Seat(1))
        );
        assert_eq!(
            world.bot(Seat(0)).game.frame_of("Left { seat: Seat(1) }"),
            None
        );
    }
}

#[test]
fn a_kick_from_a_lobby_is_confirmed_only_once_another_player_holds_it() {
    let mut world = World::with_players(1)
        .seats(3)
        .relays(2)
        .params(|params| params.with_load_timeout(secs(60)))
        .lobby();
    world.run(secs(2));
    kick(&mut world, 0, Seat(0));
    world.run(secs(3));
    assert!(!has_kicked(&world, 0));
    world.join(Role::Player(Seat(1)));
    world.wait_for("the commit", secs(2), |world| has_kicked(world, 0));
}

#[test]
fn a_lobby_that_too_many_have_left_ends_at_once() {
    let mut world = half_full();
    let third = world.join(Role::Player(Seat(2)));
    world.run(secs(2));
    world.client(Seat(0)).leave();
    world.client(Seat(1)).leave();
    assert_refused(&mut world, third, RefusalKind::Ended, &["too few players"]);
    assert_eq!(world.bot(Seat(0)).client.state(), State::Left);
}
