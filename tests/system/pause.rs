//! Pauses.

use std::time::Duration;

use frame_sync_client::Event;
use test_kit::{Frame, Game, Link, Script, Seat, World, secs};

fn pausable() -> World {
    let scenario = World::with_players(3).link(Link::lte());
    scenario
        .params(|params| params.with_max_pause(secs(30)).with_pauses(2))
        .start()
}

fn frames(world: &World) -> Vec<Option<Frame>> {
    world.bots().map(|bot| bot.frame()).collect()
}

fn was_denied(world: &World, seat: Seat) -> bool {
    world
        .bot(seat)
        .time_of(|event| *event == Event::PauseDenied)
        .is_some()
}

#[test]
fn all_stop_at_one_frame_and_commands_wait_for_the_resume() {
    let mut world = pausable();
    world.play(&Script::random(3, secs(25), 1));
    world.client(Seat(0)).pause().unwrap();
    world.run(secs(20));
    let paused = world.bot(Seat(1)).game.frame_of("Paused { seat: Seat(0) }");
    assert_eq!(frames(&world), [paused; 3]);
    assert!(
        world
            .bots()
            .all(|bot| bot.is_live() && bot.client.stats().stalled_updates < 30)
    );
    world.client(Seat(1)).resume().unwrap();
    world.finish();
    assert_eq!(
        world.bot(Seat(2)).game.frame_of("Resumed"),
        paused.map(Frame::next)
    );
    assert_eq!(crate::dropped(&world, Seat(0)), 0);
}

#[test]
fn a_pause_ends_by_itself_at_the_longest() {
    let mut world = pausable();
    world.client(Seat(0)).pause().unwrap();
    let resumed = |world: &World| world.bot(Seat(1)).game.frame_of("Resumed").is_some();
    assert!(world.wait_for("the resume", secs(31), resumed) >= secs(30));
    world.finish();
}

#[test]
fn a_pause_is_denied_where_the_match_allows_none_or_no_more() {
    let mut world = World::with_players(2).start();
    world.client(Seat(0)).pause().unwrap();
    world.run(secs(1));
    assert!(was_denied(&world, Seat(0)));

    let mut world = pausable();
    for denied in [false, false, true] {
        world.client(Seat(0)).pause().unwrap();
        world.run(secs(1));
        assert_eq!(was_denied(&world, Seat(0)), denied);
        world.client(Seat(0)).resume().unwrap();
        world.run(secs(1));
    }
}

#[test]
fn an_app_that_restarts_during_a_pause_is_ready_before_the_resume() {
    let mut world = pausable();
    world.play(&Script::random(3, secs(15), 1));
    world.run(secs(20));
    world.client(Seat(0)).pause().unwrap();
    world.run(secs(1));
    world.restart(Seat(2));
    world.run(secs(5));
    assert_eq!(frames(&world), [world.bot(Seat(0)).frame(); 3]);
    world.client(Seat(0)).resume().unwrap();
    world.finish();
}

#[test]
fn a_paused_match_can_end() {
    let mut world = pausable();
    world.client(Seat(0)).pause().unwrap();
    world.run(secs(1));
    world.finish();
    assert!(world.elapsed() < secs(5));
}

#[test]
fn the_ui_knows_who_paused_what_is_left_and_whether_the_time_ran_out() {
    let mut world = pausable();
    let shown = |world: &World, seat| {
        let tempo = world.bot(seat).client.tempo();
        (
            tempo.paused,
            tempo.paused_by,
            tempo.pause_left,
            tempo.pauses_left,
        )
    };
    assert_eq!(shown(&world, Seat(1)), (false, None, None, Some(2)));
    for expires in [false, true] {
        world.client(Seat(1)).pause().unwrap();
        world.run(secs(21) / 2);
        assert_eq!(
            shown(&world, Seat(0)),
            (true, Some(Seat(1)), Some(secs(20)), Some(2))
        );
        if !expires {
            world.client(Seat(0)).resume().unwrap();
        }
        world.run(secs(21));
        assert_eq!(
            shown(&world, Seat(1)),
            (false, None, None, Some((!expires).into()))
        );
        assert_eq!(
            world.bot(Seat(2)).game.frame_of("PauseExpired").is_some(),
            expires
        );
    }
}

/// How long a seat that is killed 40 s in takes to be current. The others pause this long after the
/// kill, if at all, and it restarts after 3 s.
fn rejoin_time(game: &Game, seed: u64, pause_after: Option<Duration>) -> Duration {
    let scenario = World::with_players(4)
        .link(Link::lte())
        .game(game.clone())
        .seed(seed);
    let mut world = scenario
        .params(|params| params.with_max_pause(secs(60)))
        .start();
    world.play(&Script::random(4, secs(50), seed));
    world.run(secs(40) + Duration::from_millis(170 * seed));
    world.kill(Seat(3));
    if let Some(delay) = pause_after {
        world.after(delay, |world| world.client(Seat(0)).pause().unwrap());
    }
    world.run(secs(3));
    world.restart(Seat(3));
    let took = world.wait_for("the rejoin", secs(10), |world| world.bot(Seat(3)).is_live());
    let back = world.bot(Seat(3));
    assert!(back.game.loads() == 1 && back.client.stats().steps < 60);
    if pause_after.is_some() {
        world.run(secs(2));
        assert!(
            world.client(Seat(3)).tempo().paused && !world.client(Seat(3)).progress().is_stalled()
        );
        assert_eq!(frames(&world), [world.bot(Seat(0)).frame(); 4]);
        world.client(Seat(0)).resume().unwrap();
    }
    world.finish();
    took
}

#[test]
fn a_seat_that_restarts_in_a_pause_is_current_from_a_snapshot_as_fast_as_without_one() {
    for game in [Game::default(), Game::default().with_snapshots_alone()] {
        let game = game.with_unique_ballast(200_000);
        let mean = |pause_after| {
            (0..4)
                .map(|seed| rejoin_time(&game, seed, pause_after))
                .sum::<Duration>()
                / 4
        };
        let [none, before, just_after] =
            [None, Some(secs(1)), Some(Duration::from_millis(3400))].map(mean);
        println!(
            "no pause: {none:.2?}; paused before the restart: {before:.2?}; just after: {just_after:.2?}"
        );
        assert!(before <= none && just_after <= none);
    }
}

#[test]
fn one_who_rejoined_in_a_pause_vouches_for_the_next() {
    let mut world = pausable();
    world.run(secs(40));
    world.client(Seat(0)).pause().unwrap();
    for seat in [Seat(1), Seat(2)] {
        world.run(secs(1));
        world.restart(seat);
        world.wait_for("the rejoin", secs(4), |world| world.bot(seat).is_live());
        assert_eq!(
            (
                world.bot(seat).game.loads(),
                world.client(seat).stats().steps
            ),
            (1, 0)
        );
    }
    world.client(Seat(0)).resume().unwrap();
    world.finish();
}
