//! Snapshots that leave out what their receiver has.

use std::time::Duration;

use frame_sync_client::Event;
use test_kit::{Game, Link, Seat, World, secs};

const BALLAST: usize = 1_000_000;

fn five_players(game: Game, seed: u64) -> World {
    let scenario = World::with_players(5).link(Link::lte()).seed(seed);
    let mut world = scenario.game(game).start();
    world.run(secs(11));
    world
}

fn received(world: &World, seat: u8) -> usize {
    let link = world.bot(Seat(seat)).client.stats().link.unwrap();
    link.bytes_received as usize
}

/// Corrupts the `seats`, and gives the time until all have loaded a snapshot.
fn repair(world: &mut World, seats: &[u8]) -> Duration {
    seats.iter().for_each(|seat| world.desync(Seat(*seat)));
    let is_repair = |event: &Event| {
        matches!(
            event,
            Event::Repaired {
                snapshot: Some(_),
                ..
            }
        )
    };
    let is_repaired = |world: &World| {
        let mut bots = seats.iter().map(|seat| world.bot(Seat(*seat)));
        bots.all(|bot| bot.time_of(is_repair).is_some())
    };
    let began = world.elapsed();
    world.wait_for("the repair", secs(30), is_repaired);
    world.elapsed() - began
}

#[test]
fn a_repair_sends_what_differs_and_so_is_sooner_than_one_with_nothing_in_common() {
    for seed in crate::seeds(0..3) {
        let games = [Game::with_ballast, Game::with_unique_ballast];
        let [(delta, soon), (whole, late)] = games.map(|with| {
            let mut world = five_players(with(Game::default(), BALLAST), seed);
            let took = repair(&mut world, &[2]);
            let extra =
                received(&world, 2).saturating_sub(received(&world, 0).min(received(&world, 1)));
            world.finish();
            (extra, took)
        });
        println!("{delta} B in {soon:?}; with nothing in common, {whole} B in {late:?}");
        assert!(delta < 150_000 && whole > BALLAST && soon < late);
    }
}

#[test]
fn two_seats_that_diverge_together_each_get_their_own_delta() {
    let mut world = five_players(Game::default().with_ballast(BALLAST), 1);
    repair(&mut world, &[1, 3]);
    assert!(received(&world, 1).max(received(&world, 3)) < 150_000);
    world.finish();
}

#[test]
fn a_restarted_app_is_not_sent_what_its_start_builds() {
    for game in [Game::default(), Game::default().with_snapshots_alone()] {
        let mut world = five_players(game.with_ballast(BALLAST), 1);
        world.restart(Seat(2));
        world.wait_for("the rejoin", secs(10), |world| world.bot(Seat(2)).is_live());
        let game = &world.bot(Seat(2)).game;
        assert_eq!((game.starts(), game.loads()), (1, 1));
        assert!(received(&world, 2) < 150_000);
        world.finish();
    }
}
