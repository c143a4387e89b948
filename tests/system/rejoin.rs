//! Getting back into a match, or into one that has begun.

use frame_sync_client::{CommandOutcome, Config, Error, RefusalKind, State};
use test_kit::{Clock, Game, Link, Role, Script, Seat, World, secs};

use crate::{dropped, refusal};

#[test]
fn past_the_timeout_the_client_rejoins_by_itself_from_where_it_was() {
    let mut world = World::with_players(3).link(Link::lte()).start();
    world.play(&Script::random(3, secs(50), 1));
    world.cut(Seat(0), secs(40));
    world.finish();
    let game = &world.bot(Seat(1)).game;
    let [dropped, returned] = ["Dropped { seat: Seat(0) }", "Returned { seat: Seat(0) }"]
        .map(|event| game.frame_of(event).unwrap().0 * 66);
    assert!(
        (15_000..17_000).contains(&dropped) && (40_000..41_500).contains(&returned),
        "{dropped} {returned}"
    );
    let own = &world.bot(Seat(0)).game;
    assert_eq!((own.starts(), own.loads()), (1, 0));
}

#[test]
fn a_restarted_app_rejoins_from_a_snapshot_or_from_frame_0() {
    for (game, loads) in [
        (Game::default(), 1),
        (Game::default().without_snapshots(), 0),
    ] {
        let mut world = World::with_players(3).link(Link::lte()).game(game).start();
        world.play(&Script::random(3, secs(70), 1));
        world.run(secs(40));
        world.kill(Seat(1));
        world.run(secs(20));
        world.restart(Seat(1));
        world.wait_for("the rejoin", secs(4), |world| world.bot(Seat(1)).is_live());
        world.finish();
        assert_eq!(world.bot(Seat(1)).game.loads(), loads);
    }
}

#[test]
fn a_restart_takes_the_seat_from_a_connection_that_looks_alive() {
    let mut world = World::with_players(2).link(Link::lte()).start();
    world.play(&Script::random(2, secs(20), 1));
    world.run(secs(15));
    world.restart(Seat(0));
    world.wait_for("the rejoin", secs(4), |world| world.bot(Seat(0)).is_live());
    world.finish();
}

#[test]
fn a_replaced_client_is_told_so_and_does_not_fight_back() {
    let mut world = World::with_players(2).link(Link::lte()).start();
    let old = world.id(Seat(0));
    world.send(old, b"before");
    world.run(secs(1));
    world.cut(old, secs(20));
    world.send(old, b"too late");
    let new = world.join(Role::Player(Seat(0)));
    world.send(new, b"after");
    world.run(secs(25));
    assert_eq!(refusal(&world, old).kind(), RefusalKind::Replaced);
    assert_eq!(
        world.bot(old).sent()[1].outcome,
        Some(CommandOutcome::Unknown)
    );
    world.finish();
    assert_eq!(
        world.executed_by(Seat(1)),
        [(Seat(0), &b"before"[..]), (Seat(0), b"after")]
    );
}

#[test]
fn a_player_who_joins_20_minutes_in_gets_history_far_faster_than_play() {
    let link = Link::lte().rate(10_000_000, 100);
    let scenario = World::with_players(2)
        .seats(3)
        .link(link)
        .game(Game::default().without_snapshots());
    let mut world = scenario.display_rate(15).start();
    world.play(&Script::random(2, secs(1210), 1));
    world.run(secs(1200));
    let late = world.join(Role::Player(Seat(2)));
    let mut shown = Vec::new();
    let waited = world.wait_for("the late join", secs(6), |world| {
        shown.extend(world.bot(late).client.progress().catch_up());
        world.bot(late).is_live()
    });
    println!("live after {waited:?}");
    assert!(
        shown.is_sorted() && shown.first() < shown.last(),
        "{shown:?}"
    );
    world.send(late, b"hello");
    world.finish();
}

#[test]
fn a_suspended_process_catches_up_or_rejoins_by_itself() {
    for clock in [Clock::Runs, Clock::Stops] {
        for (time, drops) in [(secs(5), 0), (secs(300), 1)] {
            let mut world = World::with_players(2)
                .link(Link::lte())
                .display_rate(30)
                .start();
            world.play(&Script::random(2, secs(8), 1));
            world.run(secs(2));
            world.suspend(Seat(0), time, clock);
            world.run(time);
            let live = world.bot(Seat(1)).frame();
            world.wait_for("it to catch up", secs(4), |world| {
                world.bot(Seat(0)).frame() > live
            });
            world.finish();
            assert_eq!(dropped(&world, Seat(1)), drops, "{time:?}, {clock:?}");
        }
    }
}

#[test]
fn a_client_that_never_gets_back_says_so_and_its_commands_are_unknown() {
    let config = Config::default().rejoin_timeout(secs(30));
    let mut world = World::with_players(2).client_config(config).start();
    world.cut(Seat(0), secs(100));
    world.send(Seat(0), b"lost");
    world.run(secs(35));
    let bot = world.bot(Seat(0));
    assert_eq!(bot.client.state(), State::Failed);
    assert!(matches!(bot.failure(), Some(Error::Unreachable { .. })));
    assert_eq!(bot.sent()[0].outcome, Some(CommandOutcome::Unknown));
}

#[test]
fn a_seat_may_return_with_an_expired_ticket_but_not_enter_with_one() {
    let mut world = World::with_players(2)
        .seats(3)
        .ticket_life(secs(10))
        .display_rate(15)
        .start();
    world.run(secs(80));
    world.restart(Seat(1));
    world.join(Role::Player(Seat(2)));
    world.run(secs(3));
    assert_eq!(refusal(&world, Seat(2)).kind(), RefusalKind::Expired);
    world.finish();
    assert!(world.bot(Seat(1)).game.has_ended());
}

#[test]
fn a_client_that_is_out_when_the_match_ends_still_sees_the_end() {
    let mut world = World::with_players(3).start();
    world.cut(Seat(2), secs(25));
    world.send(Seat(2), b"too late");
    for seat in [Seat(0), Seat(1)] {
        world.client(seat).finish(b"done").unwrap();
    }
    world.wait_for("the end", secs(30), |world| {
        world
            .bots()
            .all(|bot| bot.game.has_ended() && bot.is_over())
    });
    assert_eq!(
        world.bot(Seat(2)).sent()[0].outcome,
        Some(CommandOutcome::Discarded)
    );
    world.assert_promise();
}
