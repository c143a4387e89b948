//! What a match knows survives a change of relay.

use frame_sync_client::{EndReason, Error, Event, OutcomeKind, RefusalKind, State};
use frame_sync_proto::SeatSet;
use relay_server::Relay;
use test_kit::{Link, Role, Scenario, Script, Seat, World, ms, secs};

use crate::{final_result, has_kicked, kick};

fn players(count: usize) -> Scenario {
    let scenario = World::with_players(count).relays(2).link(Link::lte());
    scenario.params(|params| params.with_max_pause(secs(10)))
}

fn paused(count: usize) -> World {
    let mut world = players(count).start();
    world.client(Seat(0)).pause().unwrap();
    world.wait_for("the pause", secs(1), |world| seen(world, "Paused") == 1);
    world
}

/// How many such events the game of seat 0 has had.
fn seen(world: &World, event: &str) -> usize {
    let events = world.bot(Seat(0)).game.events();
    events.filter(|(_, name)| name.starts_with(event)).count()
}

fn only(seat: u8) -> SeatSet {
    [Seat(seat)].into_iter().collect()
}

#[test]
fn a_pause_and_a_resume_are_done_once_whenever_the_relay_dies() {
    for dies_after in (0..400).step_by(40) {
        let mut world = players(3).relays(3).seed(dies_after).start();
        for (relay, event) in [(0, "Paused"), (1, "Resumed")] {
            let relay = world.carrier().unwrap_or(relay);
            world.after(ms(dies_after), move |world| world.kill_relay(relay));
            world.run(ms(200));
            let client = world.client(Seat(1));
            if event == "Paused" {
                client.pause()
            } else {
                client.resume()
            }
            .unwrap();
            world.run(secs(4));
            assert_eq!(seen(&world, event), 1);
        }
        world.finish();
        assert_eq!((seen(&world, "Paused"), seen(&world, "Resumed")), (1, 1));
    }
}

#[test]
fn a_pause_lasts_about_as_long_on_two_relays_as_on_one() {
    for change in [World::kill_relay, World::drain_relay] {
        let mut world = paused(3);
        world.after(secs(8), move |world| change(world, 0));
        let lasted = world.wait_for("the resume", secs(20), |world| seen(world, "Resumed") == 1);
        assert!((secs(9)..ms(11_500)).contains(&lasted), "{lasted:?}");
    }
}

#[test]
fn a_kick_that_was_confirmed_in_a_pause_outlives_the_relay() {
    for seats in [2, 3, 4] {
        let mut world = paused(seats);
        // It hears nothing of the kick, and so comes to the next relay with a log from before.
        world.partition(Seat(1), 0, secs(60));
        kick(&mut world, 0, Seat(1));
        world.wait_for("the commit", secs(1), |world| has_kicked(world, 0));
        world.kill_relay(0);
        world.run(secs(4));
        assert_eq!(crate::refusal(&world, Seat(1)).kind(), RefusalKind::Removed);
        world.client(Seat(0)).resume().unwrap();
        world.finish();
        assert_eq!(final_result(&mut world, secs(1)).removed, only(1));
    }
}

#[test]
fn a_kick_that_too_few_hold_is_not_confirmed() {
    let mut world = players(3).start();
    world.cut(Seat(0), secs(5));
    world.cut(Seat(1), secs(5));
    kick(&mut world, 0, Seat(1));
    world.run(ms(4900));
    assert!(!has_kicked(&world, 0));
    world.wait_for("the commit", secs(3), |world| has_kicked(world, 0));
}

#[test]
fn the_result_names_a_seat_that_diverged_on_an_earlier_relay() {
    for change in [World::kill_relay, World::drain_relay] {
        let mut world = players(3).start();
        world.desync(Seat(2));
        world.run(secs(6));
        change(&mut world, 0);
        world.run(secs(3));
        world.finish();
        assert_eq!(
            (final_result(&mut world, secs(1)).diverged, world.carrier()),
            (only(2), Some(1))
        );
    }
}

#[test]
fn the_result_has_the_report_of_a_dissenter_who_never_came_to_the_next_relay() {
    let mut world = players(3).start();
    world.client(Seat(0)).finish(b"ours").unwrap();
    world.client(Seat(1)).finish(b"mine").unwrap();
    world.run(secs(1));
    world.kill(Seat(1));
    world.kill_relay(0);
    world.run(secs(3));
    world.client(Seat(2)).finish(b"ours").unwrap();
    let result = final_result(&mut world, secs(10));
    let reports: Vec<_> = result.reports.iter().map(|it| &it.result[..]).collect();
    assert_eq!(reports, [b"ours", b"mine", b"ours"]);
}

#[test]
fn strikes_and_a_dispute_count_across_relays() {
    let mut world = players(3).start();
    for strike in 0..4 {
        world.desync(Seat(2));
        world.run(secs(6));
        if strike == 1 {
            world.kill_relay(0);
            world.run(secs(3));
        }
    }
    assert_eq!(crate::refusal(&world, Seat(2)).kind(), RefusalKind::Removed);

    let mut world = players(2).start();
    world.desync(Seat(1));
    world.run(secs(3));
    world.restart(Seat(1));
    world.run(secs(3));
    world.kill_relay(0);
    world.finish();
    assert!(final_result(&mut world, secs(1)).outcome.flagged);
}

#[test]
fn a_duel_whose_other_seat_was_kicked_or_has_left_outlives_its_relay() {
    for change in [World::kill_relay, World::drain_relay] {
        for is_kicked in [true, false] {
            let mut world = players(2).start();
            if is_kicked {
                kick(&mut world, 0, Seat(1))
            } else {
                world.client(Seat(1)).leave()
            }
            world.wait_for("its end", secs(1), |world| world.bot(Seat(1)).is_over());
            change(&mut world, 0);
            world.run(secs(3));
            world.finish();
            assert_eq!(
                (
                    final_result(&mut world, secs(1)).outcome.kind,
                    world.carrier()
                ),
                (OutcomeKind::Agreed, Some(1))
            );
        }
    }
}

#[test]
fn a_duel_with_a_dropped_seat_is_handed_over_and_that_seat_can_return() {
    let mut world = players(2).start();
    world.cut(Seat(1), secs(25));
    world.run(secs(17));
    let since = world.elapsed();
    world.drain_relay(0);
    world.run(secs(3));
    assert_eq!(
        (world.carrier(), world.relay(0).stats().matches),
        (Some(1), 0)
    );
    assert!(world.bot(Seat(0)).gaps(since).max() < ms(500));
    world.run(secs(10));
    world.finish();
    assert_eq!(final_result(&mut world, secs(1)).reports.len(), 2);
}

#[test]
fn the_last_player_of_a_duel_whose_relay_dies_is_soon_told_why_it_cannot_go_on() {
    for (relays, within) in [(2, 12), (1, 7)] {
        let mut world = players(2).relays(relays).start();
        world.kill(Seat(1));
        world.run(secs(17));
        if relays == 1 {
            world.restart_relay(0)
        } else {
            world.kill_relay(0)
        }
        world.wait_for("the failure", secs(within), |world| {
            world.bot(Seat(0)).is_over()
        });
        let failure = world.bot(Seat(0)).failure();
        assert!(
            matches!(failure, Some(Error::Unreachable { detail, .. }) if detail.contains("absent seats {1}")),
            "{failure:?}"
        );
    }
}

#[test]
fn nobody_waits_minutes_for_a_match_that_died_with_its_relay() {
    let mut world = players(3).display_rate(15).start();
    world.join(Role::Spectator);
    world.run(secs(2));
    world.kill(Seat(1));
    world.kill(Seat(2));
    world.kill_relay(0);
    world.wait_for("all to be told", secs(50), |world| {
        world.bots().all(|bot| bot.failure().is_some())
    });
}

#[test]
fn a_match_that_no_relay_will_take_ends_as_stopped_and_all_are_told() {
    for other in [World::kill_relay, World::drain_relay] {
        let mut world = players(3).start();
        world.join(Role::Spectator);
        other(&mut world, 1);
        world.drain_relay(0);
        world.run(secs(5));
        world.on_relay(0, Relay::shut_down);
        let result = final_result(&mut world, secs(2));
        assert_eq!(
            (result.outcome.reason, result.majority),
            (EndReason::Stopped, true)
        );
        assert!(world.bots().all(|bot| bot.client.state() == State::Ended));
    }
}

#[test]
fn a_relay_that_shuts_down_at_once_hands_its_match_over() {
    let mut world = players(3).start();
    world.on_relay(0, Relay::shut_down);
    world.run(secs(3));
    world.finish();
    assert_eq!((world.carrier(), world.results().len()), (Some(1), 1));
}

#[test]
fn a_restarted_app_wins_no_forfeit_on_a_relay_that_the_match_has_left() {
    let mut world = players(2).start();
    for seat in [Seat(0), Seat(1)] {
        world.partition(seat, 0, secs(1000));
    }
    world.run(secs(20));
    world.finish();
    let loser = world.restart(Seat(1));
    world.partition(loser, 1, secs(1000));
    world.run(secs(3));
    world.client(loser).finish(b"mine").unwrap();
    world.wait_for("its end", secs(30), |world| world.bot(loser).is_over());
    let kinds: Vec<_> = world
        .results()
        .iter()
        .map(|result| result.outcome.kind)
        .collect();
    assert_eq!(kinds, [OutcomeKind::Unknown, OutcomeKind::Agreed]);
}

#[test]
fn a_spectator_whose_outage_covers_the_end_sees_the_last_frames() {
    let mut world = players(3).start();
    let spectator = world.join(Role::Spectator);
    world.run(secs(2));
    world.cut(spectator, secs(18));
    world.run(secs(1));
    (0..3).for_each(|seat| world.client(Seat(seat)).finish(b"done").unwrap());
    final_result(&mut world, secs(22));
    assert!(world.bot(spectator).game.has_ended() && world.bot(spectator).failure().is_none());
}

#[test]
fn a_spectator_on_a_fork_learns_of_the_end_that_it_jumps_past() {
    let mut world = players(3).start();
    let spectator = world.join(Role::Spectator);
    world.run(secs(2));
    (0..3).for_each(|seat| world.partition(Seat(seat), 0, secs(1000)));
    world.partition(spectator, 1, secs(12));
    world.run(secs(4));
    world.kill(Seat(2));
    (0..2).for_each(|seat| world.client(Seat(seat)).finish(b"done").unwrap());
    final_result(&mut world, secs(40));
    assert!(world.bot(spectator).is_over() && world.bot(spectator).outcome().is_some());
}

#[test]
fn a_spectator_is_let_in_until_the_delayed_end_has_been_shown() {
    let mut world = players(3)
        .params(|params| params.with_spectator_delay(secs(12)))
        .start();
    world.run(secs(15));
    world.finish();
    world.run(secs(3));
    let spectator = world.join(Role::Spectator);
    let watched = world.wait_for("its end", secs(12), |world| world.bot(spectator).is_over());
    assert!(watched > secs(8) && world.bot(spectator).client.state() == State::Ended);
    let late = world.join(Role::Spectator);
    crate::assert_refused(&mut world, late, RefusalKind::Ended, &[]);
}

#[test]
fn a_player_who_restarts_after_the_end_is_told_the_outcome() {
    for (saw_the_end, wait) in [(true, 1), (false, 1), (false, 60)] {
        let mut world = players(3).display_rate(15).start();
        if !saw_the_end {
            world.kill(Seat(2));
        }
        world.finish();
        world.run(secs(wait));
        let again = world.restart(Seat(2));
        let result = final_result(&mut world, secs(8));
        assert_eq!(
            (world.bot(again).outcome(), world.results().len()),
            (Some(&result.outcome), 1)
        );
    }
}

#[test]
fn a_restarted_game_learns_when_it_knows_all_that_its_seat_has_sent() {
    for seed in 0..20 {
        let mut world = players(3).seed(seed).start();
        let script = Script::random(3, secs(8), seed);
        world.play(&script);
        world.run(secs(3) + ms(seed * 7));
        world.restart(Seat(1));
        world.finish();
        let executed = world.executed_by(Seat(0));
        let given = executed
            .iter()
            .filter(|(seat, _)| *seat == Seat(1))
            .map(|(_, payload)| *payload);
        assert!(given.eq(script.of(Seat(1)).map(|cue| &cue.payload[..])));
        assert!(
            world
                .bot(Seat(1))
                .time_of(|event| *event == Event::Rewound)
                .is_none()
        );
    }
}

/// The relay never comes back, so only the other can tell the backend.
#[test]
fn a_relay_that_is_killed_between_the_last_report_and_the_result_loses_nothing() {
    let mut from_the_other = 0;
    for seed in 0..400 {
        let (mut rng, seats) = (test_kit::Rng::new(seed), 2 + seed % 4);
        let link = [Link::lan, Link::lte, Link::bad][(seed % 3) as usize]();
        let scenario = players(seats as usize)
            .link(link)
            .seed(seed)
            .display_rate(30);
        // The result is then on a disk that is lost, and has not been told to the players.
        let mut world = scenario
            .relay_config(|config| config.confirm_results(true))
            .start();
        world.run(ms(rng.below(66)));
        for seat in 0..seats as u8 {
            world
                .client(Seat(seat))
                .finish(if seat == 3 { b"lost" } else { b"won" })
                .unwrap();
        }
        world.run(ms(rng.below(400)));
        let relay = world.carrier().unwrap();
        world.kill_relay(relay);
        let on_dead_disk = world.results().len();
        world.wait_for("the result", secs(10), |world| {
            world.results().len() > on_dead_disk
        });
        let result = world.results()[on_dead_disk].clone();
        world.on_relay(1 - relay, |relay, now| relay.confirm_result(now, &result));
        assert_eq!(final_result(&mut world, secs(5)).outcome, result.outcome);
        assert_eq!(result.outcome.result.as_deref(), Some(&b"won"[..]));
        from_the_other += 1 - on_dead_disk;
    }
    assert!(
        from_the_other >= 200,
        "only {from_the_other} were killed before their result"
    );
}

#[test]
fn an_app_that_restarts_onto_a_longer_fork_soon_knows_its_history() {
    let anyone = frame_sync_client::SpeedBy::Anyone;
    let scenario = World::with_players(3).relays(2);
    let mut world = scenario.params(|it| it.with_speed_by(anyone)).start();
    world.client(Seat(1)).request_speed(400).unwrap();
    world.run(secs(1));
    (0..3).for_each(|seat| world.partition(Seat(seat), 0, secs(60)));
    world.run(secs(3));
    world.client(Seat(1)).request_speed(25).unwrap();
    world.run(secs(8));

    let id = world.restart(Seat(0));
    world.partition(id, 0, ms(0));
    world.partition(id, 1, secs(4));
    world.stop_updating(id, secs(8));
    world.wait_for("its history", secs(20), |it| it.bot(id).knows_history());
    let is_rewind = |event: &Event| *event == Event::Rewound;
    assert!(world.bot(id).time_of(is_rewind).is_some());
}
