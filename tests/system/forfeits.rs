//! Losers quit by killing the game, and the winners get their result all the same.

use frame_sync_client::{EndReason, OutcomeKind};
use frame_sync_proto::internal::Request;
use test_kit::{Link, Role, Scenario, Seat, World, ms, secs};

use crate::final_result;
use crate::puppet::Puppet;

fn players(count: usize, relays: usize) -> Scenario {
    let scenario = World::with_players(count).relays(relays).link(Link::lte());
    scenario
        .params(|params| params.with_max_pause(secs(120)))
        .display_rate(15)
}

#[test]
fn those_who_stay_win_by_forfeit() {
    for (seats, staying, relays) in [(2, 1, 1), (2, 1, 2), (4, 2, 1), (4, 2, 2), (4, 1, 1)] {
        let mut world = players(seats.into(), relays).start();
        (staying..seats).for_each(|seat| world.kill(Seat(seat)));
        (0..staying).for_each(|seat| world.client(Seat(seat)).finish(b"ours").unwrap());
        let json = serde_json::to_value(final_result(&mut world, secs(28))).unwrap();
        assert_eq!(
            (&json["status"], &json["result"]),
            (&"forfeit".into(), &"ours".into())
        );
        assert_eq!(
            json["absent"],
            serde_json::json!((staying..seats).collect::<Vec<_>>())
        );
    }
}

#[test]
fn a_winner_who_leaves_at_once_still_wins_by_forfeit() {
    let mut world = players(2, 2).start();
    world.kill(Seat(1));
    world.client(Seat(0)).finish(b"mine").unwrap();
    world.client(Seat(0)).leave();
    world.wait_for("the result", secs(28), |world| !world.results().is_empty());
    assert_eq!(world.results()[0].outcome.kind, OutcomeKind::Forfeit);
}

#[test]
fn a_winner_who_is_killed_before_the_outcome_has_a_forfeit_only_with_one_relay() {
    for (relays, kind) in [(1, OutcomeKind::Forfeit), (2, OutcomeKind::Unknown)] {
        let mut world = players(2, relays).start();
        world.kill(Seat(1));
        world.client(Seat(0)).finish(b"mine").unwrap();
        world.run(secs(1));
        world.kill(Seat(0));
        world.wait_for("the result", secs(40), |world| !world.results().is_empty());
        assert_eq!(world.results()[0].outcome.kind, kind);
    }
}

#[test]
fn a_minority_wins_nothing_where_the_others_may_be_playing_elsewhere() {
    let mut world = players(3, 2).start();
    for seat in [Seat(1), Seat(2)] {
        world.partition(seat, 0, secs(1000));
    }
    world.partition(Seat(0), 1, secs(1000));
    world.client(Seat(0)).finish(b"mine").unwrap();
    world.wait_for("its end", secs(40), |world| world.bot(Seat(0)).is_over());
    assert_eq!(
        world.bot(Seat(0)).outcome().unwrap().kind,
        OutcomeKind::Unknown
    );
    (1..3).for_each(|seat| world.client(Seat(seat)).finish(b"ours").unwrap());
    world.wait_for("the result", secs(10), |world| world.results().len() == 2);
    assert_eq!(
        world.results()[1].outcome.result.as_deref(),
        Some(&b"ours"[..])
    );
}

#[test]
fn a_cheater_who_lures_its_opponent_to_another_relay_wins_nothing_on_the_first() {
    let scenario = players(1, 2).seats(2);
    let mut world = scenario
        .params(|params| params.with_min_seats(2).with_load_timeout(secs(60)))
        .lobby();
    world.run(secs(2));
    let cheater = Role::Player(Seat(1));
    let mut here = Puppet::join(&mut world, cheater, 0);
    here.run(&mut world, secs(1));
    // The opponent's path to the first relay is out for so long that its goodbye is lost.
    world.partition(Seat(0), 0, secs(8));
    let mut there = here.redial(&mut world, cheater, 1);
    there.campaign(&mut world, secs(5));
    assert_eq!(world.carrier(), Some(1));
    here.say(&mut world, &Request::Finish { result: b"mine" });
    while world.results().is_empty() {
        let (acked, executed) = (here.head().tip().index, here.end().next);
        here.say(&mut world, &Request::Progress { acked, executed });
        here.run(&mut world, ms(200));
    }
    assert_eq!(world.results()[0].outcome.kind, OutcomeKind::Unknown);
}

#[test]
fn an_absent_seat_that_comes_back_in_time_has_its_say() {
    let mut world = players(2, 2).start();
    world.cut(Seat(1), secs(20));
    world.client(Seat(0)).finish(b"mine").unwrap();
    world.client(Seat(1)).finish(b"no, mine").unwrap();
    assert_eq!(
        final_result(&mut world, secs(28)).outcome.kind,
        OutcomeKind::Disputed
    );
}

#[test]
fn a_loser_who_pauses_and_leaves_holds_nothing_up() {
    for has_commands_waiting in [false, true] {
        let mut world = players(2, 2).start();
        world.client(Seat(1)).pause().unwrap();
        world.run(secs(1));
        if has_commands_waiting {
            world.send(Seat(1), b"never run");
        }
        world.client(Seat(1)).leave();
        world.run(secs(1));
        world.client(Seat(0)).finish(b"mine").unwrap();
        let result = final_result(&mut world, secs(4));
        assert_eq!(
            (result.outcome.kind, result.left.len()),
            (OutcomeKind::Agreed, 1)
        );
    }
}

#[test]
fn a_game_that_hangs_is_absent_and_one_that_plays_on_is_not() {
    for hangs in [true, false] {
        let mut world = players(2, 2).start();
        if hangs {
            world.stop_updating(Seat(1), secs(1000));
        }
        world.client(Seat(0)).finish(b"mine").unwrap();
        world.run(secs(30));
        let kinds: Vec<_> = world
            .results()
            .iter()
            .map(|result| result.outcome.kind)
            .collect();
        assert_eq!(kinds, &[OutcomeKind::Forfeit][..hangs.into()]);
    }
}

#[test]
fn the_referees_report_ends_the_match_on_any_relay() {
    for relay_dies in [false, true] {
        let mut world = players(2, 2).start();
        let referee = world.join(Role::Referee);
        world.run(secs(1));
        world.client(referee).finish(b"0 wins").unwrap();
        world.run(secs(1));
        world.kill(referee);
        if relay_dies {
            world.kill_relay(0);
        }
        let outcome = final_result(&mut world, secs(14)).outcome;
        assert_eq!(
            (outcome.kind, outcome.reason),
            (OutcomeKind::Agreed, EndReason::Finished)
        );
        assert_eq!(outcome.result.unwrap(), b"0 wins");
    }
}
