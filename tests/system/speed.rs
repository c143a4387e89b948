//! Game speed, and machines that are too slow for it.

use std::time::{Duration, Instant};

use frame_sync_client::{Client, Config, Event, SendError, SpeedBy};
use frame_sync_proto::Role;
use test_kit::{Game, Link, Scenario, Script, Seat, Who, World, secs};

const SLOW: Seat = Seat(3);
const HEAVY_STEP: Duration = Duration::from_millis(45);

fn scenario(who: SpeedBy) -> Scenario {
    World::with_players(4)
        .link(Link::lte())
        .params(|params| params.with_speed_by(who).with_max_pause(secs(60)))
}

fn frame(world: &World, who: impl Into<Who>) -> u32 {
    world.bot(who).frame().unwrap_or_default().0
}

/// Requires that in the next 8 s every game run at this percent of normal speed, and know it.
#[track_caller]
fn assert_speed(world: &mut World, percent: u32) {
    let frames = |world: &World| Vec::from_iter(world.ids().into_iter().map(|id| frame(world, id)));
    let before = frames(world);
    world.run(secs(8));
    let expected = world.params().frames_in(secs(8) * percent / 100);
    for (after, before) in frames(world).into_iter().zip(before) {
        assert!(
            (after - before).abs_diff(expected) <= 2 + expected / 50,
            "{before} to {after}, not {expected}"
        );
    }
    assert!(world.bots().all(|bot| bot.client.tempo().speed == percent));
}

/// How far the last game is behind the relay, in real time.
fn worst_lag(world: &World) -> Duration {
    let newest = world.relay(0).matches()[0].frames;
    let last = world
        .ids()
        .into_iter()
        .map(|id| frame(world, id))
        .min()
        .unwrap();
    world.params().time_of(newest - 1 - last) * 100 / world.bot(Seat(0)).client.tempo().speed
}

#[test]
fn every_speed_is_kept_and_a_change_stalls_nobody() {
    let mut world = scenario(SpeedBy::Anyone).link(Link::lan()).start();
    world.play(&Script::random(4, secs(30), 1));
    world.run(secs(3));
    let stalls = |world: &World| {
        world
            .bots()
            .map(|bot| bot.client.stats().stalls)
            .sum::<u64>()
    };
    let before = stalls(&world);
    for (seat, percent) in (0..).map(Seat).zip([400, 25, 150, 100]) {
        world.client(seat).request_speed(percent).unwrap();
        world.run(secs(1));
        assert_speed(&mut world, percent);
    }
    assert_eq!(stalls(&world), before);
    world.finish();
}

#[test]
fn only_those_whom_the_ticket_names_set_the_speed() {
    for (who, allowed) in [
        (SpeedBy::Nobody, [false, false]),
        (SpeedBy::Host, [true, false]),
    ] {
        let mut world = scenario(who).start();
        assert_eq!(
            world.client(Seat(0)).request_speed(24),
            Err(SendError::Speed(24))
        );
        world.client(Seat(0)).request_speed(200).unwrap();
        world.client(Seat(1)).request_speed(50).unwrap();
        world.run(secs(2));
        let is_heard = |seat| {
            world
                .bot(seat)
                .time_of(|event| *event == Event::SpeedDenied)
                .is_none()
        };
        assert_eq!([Seat(0), Seat(1)].map(is_heard), allowed);
        assert_speed(&mut world, if allowed[0] { 200 } else { 100 });
    }
}

#[test]
fn the_relays_limits_on_the_tick_hold_at_any_speed() {
    let scenario =
        scenario(SpeedBy::Host).limits(|limits| limits.shortest_tick = Duration::from_millis(30));
    let mut world = scenario.start();
    world.client(Seat(0)).request_speed(400).unwrap();
    world.run(secs(2));
    assert_speed(&mut world, 220);
}

#[test]
fn a_speed_set_in_a_pause_outlives_the_relay_and_reaches_rejoins_spectators_and_the_replay() {
    let mut world = scenario(SpeedBy::Host).relays(2).record().start();
    world.run(secs(40));
    world.client(Seat(1)).pause().unwrap();
    world.run(secs(1));
    world.client(Seat(0)).request_speed(200).unwrap();
    world.kill_relay(0);
    world.run(secs(8));
    assert!(world.bots().all(|bot| bot.client.tempo().speed == 200));
    world.client(Seat(1)).resume().unwrap();
    let newcomers = [world.restart(Seat(2)), world.join(Role::Spectator)];
    world.run(secs(8));
    assert!(newcomers.iter().all(|id| world.bot(*id).game.loads() == 1));
    assert_speed(&mut world, 200);
    world.finish();

    let replay = world.replay();
    let (last, mut game, mut now) = (replay.frame_count() - 1, Game::default(), Instant::now());
    let mut viewer = Client::replay(replay, Config::default()).unwrap();
    // The second time it goes back, to a snapshot of its own.
    for _ in 0..2 {
        viewer.seek(test_kit::Frame(last - 150));
        for _ in 0..200 {
            viewer.update_at(now, &mut game);
            now += Duration::from_millis(10);
        }
        let played = game.frame().unwrap().0 - (last - 150);
        assert!(
            (59..=61).contains(&played) && viewer.tempo().speed == 200,
            "{played}"
        );
    }
}

#[test]
fn a_match_that_follows_its_slowest_machine_settles_and_recovers() {
    for seed in crate::seeds(0..3) {
        let follows = scenario(SpeedBy::Nobody).params(|params| params.with_slow_down_to(25));
        let mut world = follows.seed(seed).start();
        world.play(&Script::random(4, secs(50), seed));
        world.run(secs(5));
        world.bot_mut(SLOW).step_cost = HEAVY_STEP;
        let (began, mut settled) = (world.elapsed(), Duration::ZERO);
        let (mut lag, mut speeds) = (Duration::ZERO, Vec::new());
        world.run_until(secs(40), |world| {
            let since = world.elapsed() - began;
            if worst_lag(world) > secs(1) / 2 {
                settled = since;
            }
            if since >= secs(10) {
                lag = lag.max(worst_lag(world));
                speeds.push(world.bot(Seat(0)).client.tempo().speed);
            }
            false
        });
        let (low, high) = (*speeds.iter().min().unwrap(), *speeds.iter().max().unwrap());
        let roster = world.client(Seat(0)).roster();
        assert!(roster.iter().all(|link| link.slow == (link.seat == SLOW)));
        world.bot_mut(SLOW).step_cost = Duration::ZERO;
        let recovery = world.wait_for("full speed", secs(10), |world| {
            world.bot(Seat(0)).client.tempo().speed == 100
        });
        println!(
            "settled in {settled:.1?}; then {low} to {high}%, at most {lag:.0?} behind; recovered in {recovery:.1?}"
        );
        assert!(settled < secs(10) && low >= 55 && (high - low) * 10 <= low);
        assert_speed(&mut world, 100);
        world.finish();
    }
}

#[test]
fn the_match_slows_no_further_than_its_floor_and_not_for_a_machine_that_has_gone() {
    let follows = scenario(SpeedBy::Nobody).params(|params| params.with_slow_down_to(80));
    let mut world = follows.start();
    world.bot_mut(SLOW).step_cost = HEAVY_STEP;
    world.run(secs(10));
    let tempo = world.client(Seat(0)).tempo();
    assert_eq!((tempo.speed, tempo.chosen_speed), (80, 100));
    world.kill(SLOW);
    world.run(secs(5));
    assert_speed(&mut world, 100);
}

#[test]
fn a_bad_link_an_outage_and_a_rejoin_slow_nobody() {
    let follows = scenario(SpeedBy::Nobody).params(|params| params.with_slow_down_to(25));
    let mut world = follows.start();
    world.set_link(SLOW, Link::bad());
    world.bot_mut(SLOW).step_cost = Duration::from_millis(15);
    world.after(secs(20), |world| world.cut(SLOW, secs(8)));
    world.after(secs(40), |world| world.stop_updating(SLOW, secs(5)));
    world.after(secs(60), |world| _ = world.restart(SLOW));
    let is_slowed = |world: &World| world.bot(Seat(0)).client.tempo().speed != 100;
    assert_eq!(world.run_until(secs(80), is_slowed), None);
}

#[test]
fn by_default_a_slow_machine_keeps_drawing_is_told_and_holds_up_nobody() {
    for cost in [Duration::from_millis(36), HEAVY_STEP] {
        let mut world = scenario(SpeedBy::Nobody).start();
        world.run(secs(2));
        world.bot_mut(SLOW).step_cost = cost;
        let mut longest = Duration::ZERO;
        world.run_until(secs(20), |world| {
            longest = longest.max(world.bot(SLOW).update_took);
            false
        });
        assert_eq!(longest, cost);
        assert!(
            world.client(SLOW).progress().is_too_slow() && world.client(Seat(0)).roster()[3].slow
        );
        assert!(frame(&world, Seat(0)) > world.params().frames_in(secs(21)));
        world.bot_mut(SLOW).step_cost = Duration::ZERO;
        world.finish();
        assert!(!world.client(SLOW).progress().is_too_slow());
    }
}
