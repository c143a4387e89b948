//! Spectators.

use frame_sync_client::{RefusalKind, SendError};
use test_kit::{Frame, Game, Link, Role, Script, Seat, World, ms, secs};

use crate::assert_refused;

#[test]
fn the_relay_keeps_a_spectator_behind_by_the_delay() {
    let mut world = World::with_players(2)
        .params(|params| params.with_spectator_delay(secs(10)))
        .start();
    world.play(&Script::random(2, secs(40), 1));
    let early = world.join(Role::Spectator);
    world.run(secs(25));
    let late = world.join(Role::Spectator);
    world.finish();
    for spectator in [early, late] {
        for frame in (0..600).map(Frame) {
            let [played, watched] =
                [world.bot(Seat(0)), world.bot(spectator)].map(|bot| bot.reached(frame).unwrap());
            assert!(
                watched >= played + secs(10) - ms(100),
                "frame {frame}: {played:?} {watched:?}"
            );
            assert!(
                frame.0 < 300 || watched < played + secs(11),
                "frame {frame}: {played:?} {watched:?}"
            );
        }
    }
}

#[test]
fn a_spectator_joins_a_long_match_from_a_snapshot() {
    let mut world = World::with_players(2)
        .link(Link::lte())
        .display_rate(30)
        .start();
    world.play(&Script::random(2, secs(70), 1));
    world.run(secs(60));
    let spectator = world.join(Role::Spectator);
    world.wait_for("it to be live", secs(4), |world| {
        world.bot(spectator).is_live()
    });
    world.finish();
    assert_eq!(world.bot(spectator).game.loads(), 1);
}

#[test]
fn players_notice_nothing_of_spectators_who_vanish_or_read_slowly() {
    let mut world = World::with_players(2)
        .game(Game::default().with_unique_ballast(100_000))
        .start();
    let [vanishing, hidden, throttled] = [(); 3].map(|()| world.join(Role::Spectator));
    world.run(secs(2));
    world.kill(vanishing);
    world.stop_updating(hidden, secs(40));
    world.set_link(throttled, Link::lan().rate(16_000, 5));
    for _ in 0..300 {
        world.send(Seat(0), &[7; 1000]);
        world.run(ms(100));
    }
    world.set_link(throttled, Link::lan());
    world.finish();
    let player = world.bot(Seat(0));
    assert_eq!(player.client.stats().stalls, 0);
    assert!(player.delays().max() <= ms(110), "{}", player.delays());
    assert_eq!(player.game.events().count(), 1, "only the end");
}

#[test]
fn a_spectator_can_neither_act_nor_cause_a_verdict() {
    let mut world = World::with_players(1).start();
    let spectators = [(); 3].map(|()| world.join(Role::Spectator));
    for spectator in spectators {
        world.game(spectator).corrupt_at(Frame(0), 0);
        let client = world.client(spectator);
        let refused = [
            client.send(b"x").map(drop),
            client.pause(),
            client.send_side(None, b"x"),
            client.finish(b"x"),
        ];
        assert_eq!(refused, [const { Err(SendError::NotAPlayer) }; 4]);
    }
    world.run(secs(5));
    assert_eq!(world.bot(Seat(0)).verdicts().count(), 0);
}

#[test]
fn a_spectator_who_comes_first_waits_for_the_match() {
    let mut world = World::with_players(1).empty();
    let spectator = world.join(Role::Spectator);
    world.run(secs(20));
    assert!(world.relay(0).matches().is_empty());
    world.join(Role::Player(Seat(0)));
    world.send(Seat(0), b"hello");
    world.finish();
    assert_eq!(world.executed_by(spectator).len(), 1);
}

#[test]
fn past_its_expiry_a_ticket_gets_in_only_if_it_was_in_before() {
    for role in [Role::Spectator, Role::Referee] {
        let scenario = World::with_players(3).relays(2).ticket_life(secs(1));
        let mut world = scenario.display_rate(10).start();
        let (params, relays) = (
            world.params().clone(),
            [0, 1].map(|relay| world.relay_address(relay).to_string()),
        );
        let unused =
            frame_sync_client::Claims::new(params, role, relays, world.wall_clock() - secs(5));
        let mut onlooker = world.join(role);
        world.run(secs(70));
        for moved in [false, true] {
            if moved {
                world.kill_relay(world.carrier().unwrap());
                world.run(secs(5));
                assert!(world.bot(onlooker).is_live());
            }
            let stranger = world.join_as(&unused);
            assert_refused(&mut world, stranger, RefusalKind::Expired, &["expired"]);
            onlooker = world.restart(onlooker);
            world.wait_for("the return", secs(10), |world| {
                world.bot(onlooker).is_live()
            });
        }
    }
}
