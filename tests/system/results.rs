//! How a match comes out, and its replay.

use frame_sync_client::{
    Client, Config, EndReason, OutcomeKind, RefusalKind, Replay, State, VerifyError, verify,
};
use test_kit::{Game, Link, Role, Script, Seat, World, ms, secs};

use crate::refusal;

/// A match whose seats report these results; one with `None` plays on.
fn ended_with(results: &[Option<&str>]) -> World {
    let mut world = World::with_players(results.len()).link(Link::lte()).start();
    for (seat, result) in (0..).map(Seat).zip(results) {
        if let Some(result) = result {
            world.client(seat).finish(result.as_bytes()).unwrap();
        }
    }
    world.wait_for("the end", secs(12), |world| {
        world.bots().all(|bot| bot.is_over())
    });
    let [result] = world.results()[..] else {
        panic!("not one result")
    };
    assert!(
        world
            .bots()
            .all(|bot| bot.outcome() == Some(&result.outcome))
    );
    world
}

#[test]
fn a_majoritys_result_is_agreed_and_names_who_differed() {
    let world = ended_with(&[Some("red wins"), Some("blue wins"), Some("red wins")]);
    let json = serde_json::to_value(world.results()[0]).unwrap();
    assert_eq!(
        (&json["status"], &json["result"]),
        (&"agreed".into(), &"red wins".into())
    );
    assert_eq!(json["dissenters"], serde_json::json!([1]));
}

#[test]
fn an_even_split_is_disputed() {
    let world = ended_with(&[Some("I win"), Some("no, I do")]);
    let outcome = &world.results()[0].outcome;
    assert_eq!(
        (outcome.kind, &outcome.result),
        (OutcomeKind::Disputed, &None)
    );
}

#[test]
fn a_loser_who_never_reports_cannot_hold_the_result_back() {
    let world = ended_with(&[Some("red wins"), Some("red wins"), None]);
    assert_eq!(world.results()[0].outcome.kind, OutcomeKind::Agreed);
}

#[test]
fn a_minority_cannot_end_the_match() {
    let mut world = World::with_players(3).display_rate(15).start();
    world.client(Seat(0)).finish(b"I win").unwrap();
    world.run(secs(60));
    assert!(world.bots().all(|bot| bot.is_live()) && world.results().is_empty());
}

#[test]
fn the_referees_result_decides() {
    let mut world = World::with_players(2).start();
    let referee = world.join(Role::Referee);
    world.run(secs(1));
    world.client(Seat(0)).finish(b"0 wins").unwrap();
    world.client(Seat(1)).finish(b"1 wins").unwrap();
    world.client(referee).finish(b"1 wins").unwrap();
    world.run(secs(1));
    assert_eq!(
        world.results()[0].outcome.result.as_deref(),
        Some(&b"1 wins"[..])
    );
}

#[test]
fn a_match_that_all_leave_is_abandoned() {
    let mut world = World::with_players(2).start();
    world.client(Seat(0)).leave();
    world.client(Seat(1)).leave();
    world.run(secs(2));
    let outcome = &world.results()[0].outcome;
    assert_eq!(
        (outcome.kind, outcome.reason),
        (OutcomeKind::Abandoned, EndReason::Abandoned)
    );
    assert_eq!(world.relay(0).stats().matches, 0);
}

#[test]
fn a_ticket_cannot_begin_a_finished_match_again() {
    let mut world = World::with_players(2).display_rate(10).start();
    world.finish();
    for wait in [0, 5, 600] {
        world.run(secs(wait));
        world.restart(Seat(0));
        world.run(secs(3));
        assert_eq!(refusal(&world, Seat(0)).kind(), RefusalKind::Ended);
    }
    let stats = world.relay(0).stats();
    assert_eq!(
        (
            stats.started,
            stats.matches,
            stats.connections,
            stats.memory_bytes
        ),
        (1, 0, 0, 0)
    );
}

/// Plays a replay at 50 times its speed.
fn watch(replay: Replay) -> Game {
    let mut viewer = Client::replay(replay, Config::default()).unwrap();
    viewer.set_speed(50.0);
    let (mut game, began) = (Game::default(), std::time::Instant::now());
    for update in 0..1000 {
        viewer.update_at(began + ms(16) * update, &mut game);
    }
    assert_eq!(viewer.state(), State::Ended);
    game
}

#[test]
fn a_match_with_a_pause_a_drop_and_a_rejoin_replays_to_the_same_state() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("own.replay");
    let scenario = World::with_players(3).link(Link::lte()).record();
    let mut world = scenario
        .params(|params| params.with_max_pause(secs(3)))
        .start();
    world.play(&Script::random(3, secs(40), 1));
    world.after(secs(2), |world| world.client(Seat(0)).pause().unwrap());
    world.after(secs(8), |world| world.cut(Seat(1), secs(20)));
    world.set_client_config(Config::default().record(&path));
    world.after(secs(30), |world| _ = world.restart(Seat(2)));
    world.finish();
    let (state, relays) = (world.bot(Seat(0)).game.state_hash(), world.replay());
    drop(world);
    for replay in [
        relays,
        Replay::from_bytes(std::fs::read(path).unwrap()).unwrap(),
    ] {
        verify(&replay, &mut Game::default())
            .unwrap()
            .check_result(b"done")
            .unwrap();
        assert_eq!(watch(replay).state_hash(), state);
    }
}

#[test]
fn another_game_fails_to_verify_a_replay() {
    let mut world = World::with_players(2).record().start();
    world.run(secs(5));
    world.finish();
    let mut other = Game::default();
    other.corrupt_at(test_kit::Frame(20), 0);
    let error = verify(&world.replay(), &mut other).unwrap_err();
    assert!(
        matches!(error, VerifyError::Checksum { frame, .. } if frame.0 == 30),
        "{error}"
    );
}

#[test]
fn the_replay_of_a_killed_relay_reads_up_to_its_torn_end() {
    let mut world = World::with_players(2).record().start();
    world.play(&Script::random(2, secs(20), 1));
    world.run(secs(10));
    world.kill_relay(0);
    let bytes = world.replay_bytes();
    let replay = Replay::from_bytes(&bytes[..bytes.len() - 3]).unwrap();
    assert!(replay.flaw().unwrap().is_cut());
    assert!(
        replay.frame_count() > 130,
        "{} frames",
        replay.frame_count()
    );
    let recorded: Vec<_> = replay
        .commands()
        .map(|command| (command.seat, command.payload))
        .collect();
    assert!(world.executed_by(Seat(0)).starts_with(&recorded));
}
