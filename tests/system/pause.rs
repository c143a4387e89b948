//! Pauses.

use frame_sync_client::Event;
use test_kit::{Frame, Link, Script, Seat, World, secs};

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
