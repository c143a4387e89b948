//! A match outlives its relay.

use std::time::Duration;

use frame_sync_client::{Event, RefusalKind};
use frame_sync_proto::{EndReason, OutcomeKind, Secret};
use relay_server::Event as RelayEvent;
use test_kit::{
    Clock, Direction, Game, Link, Role, Samples, Scenario, Script, Seat, World, ms, secs,
};

fn players(count: usize, relays: usize) -> Scenario {
    World::with_players(count)
        .relays(relays)
        .link(Link::lte())
        .record()
}

/// A match that has been busy for 12 s, and will be for as long again.
fn busy(scenario: Scenario) -> World {
    let mut world = scenario.start();
    world.play(&Script::random(world.ids().len(), secs(24), 1));
    world.run(secs(12));
    world
}

fn count(world: &World, wanted: fn(&Event) -> bool) -> usize {
    world
        .bots()
        .flat_map(|bot| bot.events())
        .filter(|(_, event)| wanted(event))
        .count()
}

fn moves(world: &World) -> usize {
    count(world, |event| matches!(event, Event::Moved { .. }))
}

fn rewinds(world: &World) -> usize {
    count(world, |event| *event == Event::Rewound)
}

/// Plays to the end, and checks that the result and the replay are whole.
#[track_caller]
fn finish_whole(world: &mut World) {
    world.finish();
    let result = *world
        .results()
        .iter()
        .find(|result| result.majority)
        .expect("a result");
    assert_eq!(result.outcome.kind, OutcomeKind::Agreed);
    let replay = world.replay();
    assert_eq!(
        (replay.flaw(), replay.end_reason()),
        (None, Some(EndReason::Finished))
    );
    let recorded: Vec<_> = replay
        .commands()
        .map(|command| (command.seat, command.payload))
        .collect();
    assert_eq!(recorded, world.executed_by(Seat(0)));
}

#[test]
fn a_match_goes_on_at_the_next_relay() {
    for seats in [1, 2, 3, 10] {
        let mut world = busy(players(seats, 2));
        let killed = world.elapsed();
        world.kill_relay(0);
        finish_whole(&mut world);
        assert!(
            world.worst_gap(killed) < secs(2),
            "{:?}",
            world.worst_gap(killed)
        );
        assert_eq!(
            (world.carrier(), moves(&world), rewinds(&world)),
            (Some(1), seats, 0)
        );
        assert_eq!(crate::dropped(&world, Seat(0)), 0);
    }
}

#[test]
fn a_match_goes_on_at_its_restarted_relay() {
    for down in [ms(0), secs(3), secs(40)] {
        let mut world = busy(players(2, 1));
        let killed = world.elapsed();
        world.kill_relay(0);
        world.run(down);
        world.restart_relay(0);
        finish_whole(&mut world);
        assert!(
            world.worst_gap(killed) < down + secs(2),
            "{:?}",
            world.worst_gap(killed)
        );
    }
}

/// Loss makes some promises miss their round. Those seats must not wait for a welcome.
#[test]
fn no_seat_of_ten_is_left_behind_by_a_restart() {
    for seed in crate::seeds(0..60) {
        let mut world = players(10, 1).seed(seed).display_rate(15).start();
        world.play(&Script::random(10, secs(14), 1));
        world.run(secs(2) + ms(seed % 66));
        let killed = world.elapsed();
        for _ in 0..2 {
            world.restart_relay(0);
            world.run(secs(4));
        }
        let gap = world.worst_gap(killed);
        assert!(gap < ms(2500), "{gap:?}");
    }
}

#[test]
fn a_match_survives_its_relays_dying_one_after_another() {
    for between in (900..2200).step_by(100) {
        let mut world = busy(players(4, 3).seed(between));
        world.kill_relay(0);
        world.run(ms(between));
        world.kill_relay(1);
        finish_whole(&mut world);
        assert_eq!(world.carrier(), Some(2));
    }
}

#[test]
fn seats_that_never_joined_have_no_vote() {
    let mut world = busy(players(2, 1).seats(10));
    world.restart_relay(0);
    finish_whole(&mut world);
}

#[test]
fn an_expired_ticket_returns_to_its_seat_but_takes_no_new_one() {
    let mut world = players(2, 2).seats(3).ticket_life(secs(1)).start();
    world.run(secs(70));
    world.kill_relay(0);
    // A duel needs both votes, and this one's app has to start over with no log.
    world.restart(Seat(1));
    let late = world.join(Role::Player(Seat(2)));
    world.run(secs(8));
    assert_eq!(crate::refusal(&world, late).kind(), RefusalKind::Expired);
    assert!(world.bot(Seat(1)).is_live());
    finish_whole(&mut world);
}

#[test]
fn spectators_follow_and_stay_behind() {
    let mut world = busy(players(3, 2).params(|params| params.with_spectator_delay(secs(4))));
    let spectator = world.join(Role::Spectator);
    world.run(secs(3));
    world.kill_relay(0);
    for _ in 0..100 {
        world.run(ms(100));
        let seen = world.bot(spectator).frame().unwrap();
        let closed = world.bot(Seat(0)).reached(seen).unwrap();
        assert!(world.elapsed() - closed > ms(3800));
    }
    finish_whole(&mut world);
    assert!(world.bot(spectator).game.has_ended());
}

#[test]
fn a_late_spectator_never_falls_back_to_a_relay_that_the_match_has_left() {
    let mut world = busy(players(3, 2));
    for seat in 0..3 {
        world.partition(Seat(seat), 0, secs(100));
    }
    world.run(secs(4));
    let spectator = world.join(Role::Spectator);
    world.wait_for("it to be live", secs(6), |world| {
        world.bot(spectator).is_live()
    });
    world.partition(spectator, 1, secs(3));
    world.run(secs(5));
    assert_eq!((moves(&world), rewinds(&world)), (3, 0));
    finish_whole(&mut world);
}

#[test]
fn a_late_joiner_gets_the_history_from_before_the_move() {
    let mut world = busy(
        players(2, 2)
            .seats(3)
            .game(Game::default().without_snapshots()),
    );
    world.kill_relay(0);
    world.run(secs(3));
    let late = world.join(Role::Player(Seat(2)));
    finish_whole(&mut world);
    assert_eq!(world.executed_by(late), world.executed_by(Seat(0)));
}

#[test]
fn a_paused_match_moves_and_stays_paused() {
    let mut world = busy(players(2, 2).params(|params| params.with_max_pause(secs(60))));
    world.client(Seat(0)).pause().unwrap();
    world.run(secs(1));
    world.kill_relay(0);
    world.run(secs(4));
    let frame = world.bot(Seat(1)).frame();
    world.run(secs(4));
    assert_eq!(
        (world.carrier(), world.bot(Seat(1)).frame()),
        (Some(1), frame)
    );
    world.client(Seat(1)).resume().unwrap();
    finish_whole(&mut world);
}

#[test]
fn a_relay_that_dies_at_the_end_loses_no_result() {
    for after in (0..130).step_by(10) {
        let mut world = players(3, 2).seed(after).start();
        world.run(secs(2));
        for seat in 0..3 {
            world.client(Seat(seat)).finish(b"done").unwrap();
        }
        world.run(ms(40 + after));
        world.kill_relay(0);
        world.wait_for("the end", secs(20), |world| {
            world.bots().all(|bot| bot.is_over())
        });
        assert!(world.bots().all(|bot| bot.game.has_ended()));
        let results = world.results();
        assert!(
            results
                .iter()
                .all(|result| result.outcome.kind == OutcomeKind::Agreed
                    && result.id() == results[0].id())
        );
        assert!(!results.is_empty());
    }
}

#[test]
fn a_run_that_a_restarted_player_began_alone_gives_way_to_the_real_one() {
    let scenario = players(2, 1).seats(2);
    let mut world = busy(scenario.params(|params| params.with_load_timeout(secs(2))));
    world.cut(Seat(0), secs(6));
    world.restart_relay(0);
    let restarted = world.restart(Seat(1));
    world.bot_mut(restarted).set_script(Vec::new());
    world.run(secs(5));
    assert!(world.bot(restarted).is_live() && world.executed_by(restarted).is_empty());
    world.run(secs(5));
    finish_whole(&mut world);
    assert_eq!((rewinds(&world), world.results().len()), (1, 1));
}

#[test]
fn of_two_runs_with_as_many_seats_the_older_is_the_match() {
    for relay_dies_again in [false, true] {
        let scenario = players(2, 2).seats(3);
        let mut world = busy(scenario.params(|params| params.with_load_timeout(secs(2))));
        let before = world.executed_by(Seat(0)).len();
        world.cut(Seat(0), secs(8));
        world.restart_relay(0);
        let restarted = world.restart(Seat(1));
        world.bot_mut(restarted).set_script(Vec::new());
        let late = world.join(Role::Player(Seat(2)));
        world.run(secs(5));
        world.send(late, b"given in the wrong run");
        world.run(ms(2500));
        assert_eq!(world.executed_by(late).len(), 1);
        if relay_dies_again {
            world.kill_relay(0);
            world.cut(late, secs(10));
        }
        world.run(secs(8));
        assert!(world.bot(Seat(0)).is_live() && world.bot(restarted).is_live());
        finish_whole(&mut world);
        assert!(world.executed_by(late).len() > before);
        assert_eq!(
            world.bot(Seat(0)).time_of(|event| *event == Event::Rewound),
            None
        );
    }
}

#[test]
fn a_run_that_one_player_finished_alone_does_not_bury_the_real_one() {
    let mut world = busy(players(3, 1).params(|params| params.with_load_timeout(secs(1))));
    world.cut(Seat(0), secs(6));
    world.cut(Seat(1), secs(6));
    world.restart_relay(0);
    let alone = world.restart(Seat(2));
    world.client(alone).finish(b"mine").unwrap();
    world.run(secs(5));
    assert_eq!(world.results().len(), 1);
    world.run(secs(5));
    assert!(world.bot(Seat(0)).is_live() && world.bot(Seat(1)).is_live());
}

#[test]
fn a_lobby_of_stragglers_is_forgotten_once_the_match_has_passed_through() {
    let mut world = players(2, 2).seats(3).start();
    world.cut(Seat(0), secs(6));
    world.cut(Seat(1), secs(6));
    // Or whichever relay they reach first would take the match.
    world.partition(Seat(0), 1, secs(8));
    world.partition(Seat(1), 1, secs(8));
    world.restart_relay(0);
    let straggler = world.join(Role::Player(Seat(2)));
    world.run(secs(9));
    assert_eq!(
        (crate::refusal(&world, straggler).kind(), world.carrier()),
        (RefusalKind::Ended, Some(0))
    );
    world.drain_relay(0);
    world.run(secs(2));
    let again = world.restart(straggler);
    world.partition(again, 1, secs(4));
    world.run(secs(8));
    assert!(world.bot(again).is_live());
}

#[test]
fn a_lobby_moves_to_the_next_relay() {
    let mut world = players(2, 2).empty();
    world.join(Role::Player(Seat(0)));
    world.run(secs(2));
    world.kill_relay(0);
    world.join(Role::Player(Seat(1)));
    world.wait_for("the start", secs(5), |world| {
        world.bots().all(|bot| bot.frame().is_some())
    });
    finish_whole(&mut world);
}

#[test]
fn one_who_ran_ahead_alone_is_rewound_and_loses_no_command() {
    for game in [Game::default(), Game::default().without_snapshots()] {
        let mut world = busy(players(3, 2).game(game));
        world.partition(Seat(0), 0, secs(60));
        world.partition(Seat(1), 0, secs(60));
        world.partition(Seat(2), 1, secs(6));
        finish_whole(&mut world);
        assert_eq!((world.carrier(), rewinds(&world)), (Some(1), 1));
        assert!(
            world
                .bot(Seat(2))
                .time_of(|event| *event == Event::Rewound)
                .is_some()
        );
    }
}

#[test]
fn a_frozen_relay_that_wakes_does_not_take_the_match_back() {
    for clock in [Clock::Runs, Clock::Stops] {
        let mut world = busy(players(3, 2));
        world.freeze_relay(0, clock);
        world.run(secs(4));
        world.wake_relay(0);
        world.restart(Seat(1));
        finish_whole(&mut world);
        assert_eq!(world.carrier(), Some(1));
    }
}

#[test]
fn an_app_that_first_meets_a_stale_relay_is_not_replaced_by_its_own_past() {
    let mut world = busy(players(2, 2));
    for seat in 0..2 {
        world.partition(Seat(seat), 0, secs(9));
    }
    for _ in 0..2 {
        world.run(secs(3));
        world.restart(Seat(1));
    }
    world.run(secs(3));
    world.kill_relay(1);
    world.cut(Seat(0), secs(2));
    let latest = world.restart(Seat(1));
    world.run(secs(8));
    assert_eq!(world.bot(latest).failure(), None);
    finish_whole(&mut world);
}

#[test]
fn a_minority_or_one_seat_of_a_duel_moves_nothing() {
    for (seats, cut_off, time) in [(2, 1, 12), (4, 2, 12), (5, 2, 40)] {
        let mut world = busy(players(seats, 3));
        let since = world.elapsed();
        for seat in 0..cut_off {
            world.partition(Seat(seat), 0, secs(time));
        }
        finish_whole(&mut world);
        assert_eq!(
            (world.carrier(), moves(&world), rewinds(&world)),
            (Some(0), 0, 0)
        );
        assert!(world.bot(Seat(cut_off)).gaps(since).max() < ms(250));
    }
}

#[test]
fn a_duel_that_is_split_for_long_moves_by_both_votes() {
    let mut world = busy(players(2, 2));
    world.partition(Seat(0), 0, secs(1000));
    finish_whole(&mut world);
    assert_eq!((world.carrier(), rewinds(&world)), (Some(1), 0));
}

#[test]
fn early_players_cannot_take_the_match_back_to_before_the_others_joined() {
    let mut world = players(3, 2).seats(5).start();
    // Seats 0 and 1 are a majority of the three that started, and keep their old heads.
    let early = [world.id(Seat(0)), world.id(Seat(1))];
    for old in early {
        world.suspend(old, secs(15), Clock::Stops);
        world.partition(old, 0, secs(1000));
    }
    let tickets = [0, 1].map(|seat| world.claims(world.params().clone(), Role::Player(Seat(seat))));
    let honest = [
        world.id(Seat(2)),
        world.join(Role::Player(Seat(3))),
        world.join(Role::Player(Seat(4))),
    ];
    for claims in &tickets {
        world.join_as(claims);
    }
    world.run(secs(20));
    assert!(
        world
            .relay_events(1)
            .iter()
            .any(|(_, event)| matches!(event, RelayEvent::Recovered { .. }))
    );
    // Each honest player now stalls, and meets the fork with its higher epoch.
    for id in honest {
        world.partition(id, 0, secs(4));
        world.run(secs(6));
        assert!(world.bot(id).is_live());
        assert!(
            world
                .bot(id)
                .time_of(|event| matches!(event, Event::Rewound | Event::Moved { .. }))
                .is_none()
        );
    }
}

#[test]
fn a_log_that_the_relay_cannot_verify_is_refused() {
    let mut world = busy(players(2, 2));
    // These tickets are good on the second relay, which lacks the secret that sealed the log.
    let own = Secret::from_text(test_kit::SECRET).unwrap();
    let other = Secret::from_text("another secret, that sealed no frame of this match").unwrap();
    let other = other.with_id("new");
    world.on_relay(0, |relay, _| {
        relay.set_secrets(vec![own.clone(), other.clone()])
    });
    world.on_relay(1, |relay, _| relay.set_secrets(vec![other.clone()]));
    for seat in [Seat(0), Seat(1)] {
        let ticket = world
            .claims(world.params().clone(), Role::Player(seat))
            .sign(&other)
            .unwrap();
        world.kill(seat);
        world.join_with(ticket.as_str()).unwrap();
    }
    world.run(secs(5));
    world.kill_relay(0);
    world.run(secs(5));
    assert!(world.relay(1).stats().refusals[&RefusalKind::Forged] > 0);
    assert_eq!(world.carrier(), Some(0));
    world.on_relay(1, |relay, _| relay.set_secrets(vec![other, own]));
    finish_whole(&mut world);
}

#[test]
fn a_promise_that_leads_nowhere_lets_the_old_relay_win() {
    for after in (1200..1700).step_by(50) {
        let mut world = busy(players(3, 2).seed(after));
        world.partition_one_way(Seat(0), 0, Direction::Down, ms(1800));
        world.partition_one_way(Seat(1), 0, Direction::Down, ms(1800));
        world.run(ms(after));
        world.kill_relay(1);
        world.run(secs(5));
        assert!(world.bots().all(|bot| bot.is_live()));
        world.finish();
    }
}

fn worst_gap_of_a_drain(seed: u64) -> Duration {
    let mut world = busy(players(10, 2).seed(seed));
    let since = world.elapsed();
    world.drain_relay(0);
    world.wait_for("the relay to empty", secs(3), |world| {
        world.relay(0).stats().matches == 0
    });
    finish_whole(&mut world);
    assert_eq!(
        (world.carrier(), rewinds(&world), world.results().len()),
        (Some(1), 0, 1)
    );
    world.worst_gap(since)
}

#[test]
fn a_drain_moves_a_match_with_a_short_gap() {
    let gaps: Samples = (0..20).map(worst_gap_of_a_drain).collect();
    println!(
        "worst seat's gap in a drain: median {:?}, most {:?}",
        gaps.median(),
        gaps.max()
    );
    assert!(gaps.median() <= ms(350));
}

#[test]
fn a_drain_with_nowhere_to_go_lets_the_match_finish() {
    let mut world = busy(players(3, 2));
    let since = world.elapsed();
    world.kill_relay(1);
    world.drain_relay(0);
    finish_whole(&mut world);
    assert!(world.worst_gap(since) < ms(250) && moves(&world) == 0);
}
