//! The relay's limits. Past one, the refusal is quick and names the limit and the value.

use frame_sync_client::{
    Client, CommandOutcome, Config, EndReason, Error, Event, Late, OutcomeKind, Params,
    RefusalKind, SendError,
};
use test_kit::{ClientId, Frame, Game, Link, Role, Script, Seat, World, ms, secs};

use crate::assert_refused;

fn join_other(world: &mut World, params: Params) -> ClientId {
    world.join_as(&world.claims(params, Role::Player(Seat(0))))
}

/// The most that `cost` sums to over any `frames` frames in a row.
fn busiest(world: &World, frames: u32, cost: impl Fn(&test_kit::Executed<'_>) -> usize) -> usize {
    let game = &world.bot(Seat(0)).game;
    let mut sums = vec![0; (game.frame().unwrap().0 + frames) as usize];
    game.executed()
        .for_each(|command| sums[command.frame.0 as usize] += cost(&command));
    sums.windows(frames as usize)
        .map(|window| window.iter().sum())
        .max()
        .unwrap()
}

#[test]
fn a_match_of_128_seats_plays_and_a_ticket_for_129_cannot_be_signed() {
    let config = Config::default().start_data([1; 4096]);
    let mut world = World::with_players(128)
        .client_config(config)
        .display_rate(15)
        .start();
    (0..128).for_each(|seat| _ = world.send(Seat(seat), &[seat]));
    world.finish();
    let claims = world.claims(Params::new("big", 129), Role::Spectator);
    let error = claims.sign(&test_kit::secret()).unwrap_err().to_string();
    assert!(
        error.contains("`seats` is 129") && error.contains("128"),
        "{error}"
    );
}

#[test]
fn lowered_limits_on_seats_tick_and_ticket_refuse_by_name() {
    let lowered = World::with_players(1).limits(|limits| {
        (limits.seats, limits.ticket_bytes) = (4, 300);
        (limits.shortest_tick, limits.longest_tick) = (ms(33), ms(100));
    });
    let mut world = lowered.start();
    for (params, words) in [
        (Params::new("a", 5), ["seats is 5", "limit is 4"]),
        (
            Params::new("b", 1).with_tick(ms(20)),
            ["tick is 20ms", "33ms to 100ms"],
        ),
        (
            Params::new("c", 1).with_tick(ms(101)),
            ["tick is 101ms", "33ms to 100ms"],
        ),
        (
            Params::new("d", 1).with_data("x".repeat(200)),
            ["ticket's length is 4", "limit is 300"],
        ),
    ] {
        let id = join_other(&mut world, params);
        assert_refused(&mut world, id, RefusalKind::Limit, &words);
    }
}

#[test]
fn the_shortest_and_the_longest_tick_play() {
    for tick in [10, 1000] {
        let mut world = World::with_players(2)
            .link(Link::lte())
            .params(|params| params.with_tick(ms(tick)))
            .start();
        world.play(&Script::random(2, secs(10), 1));
        world.finish();
        let bot = world.bot(Seat(0));
        assert!(bot.delays().max() < ms(tick + 300), "{}", bot.delays());
        assert_eq!(bot.time_of(|event| *event == Event::Interrupted), None);
    }
}

#[test]
fn a_ticket_of_up_to_1127_bytes_joins() {
    let mut world = World::with_players(1).empty();
    let sign = |len| {
        let params = Params::new("m".repeat(len), 1).with_data("d".repeat(512));
        world
            .claims(params, Role::Player(Seat(0)))
            .sign(&test_kit::secret().with_id("k".repeat(128)))
    };
    let longest = (1..128).map_while(|len| sign(len).ok()).last().unwrap();
    assert!(longest.as_str().len() >= 1_126);
    let error = sign(128).unwrap_err().to_string();
    assert!(error.contains("the limit is 1127"), "{error}");
    world.join_with(longest.as_str()).unwrap();
    world.finish();
}

#[test]
fn a_match_takes_256_spectators_and_no_more() {
    let mut world = World::with_players(1).display_rate(10).start();
    (0..256).for_each(|_| _ = world.join(Role::Spectator));
    world.settle();
    let extra = world.join(Role::Spectator);
    assert_refused(&mut world, extra, RefusalKind::Full, &["256 spectators"]);
    world.finish();
}

#[test]
fn a_command_or_start_data_of_4_kib_goes_and_a_larger_one_is_turned_down() {
    let mut world = World::with_players(2)
        .link(Link::lte())
        .client_config(Config::default().manual_ready())
        .lobby();
    let client = world.client(Seat(0));
    for error in [
        client.ready(&[0; 4097]).unwrap_err(),
        client.send(&[0; 4097]).unwrap_err(),
    ] {
        assert_eq!(
            error.to_string(),
            "it has 4097 bytes, and the limit is 4096"
        );
    }
    for seat in [Seat(0), Seat(1)] {
        world.client(seat).ready(&[1; 4096]).unwrap();
        world.send(seat, &[2; 4096]);
        world.send(seat, &[]);
    }
    world.finish();
    assert_eq!(world.executed_by(Seat(0)).len(), 4);
}

#[test]
fn a_client_keeps_to_its_relays_lower_limit_on_commands() {
    let mut world = World::with_players(1)
        .limits(|limits| limits.command_bytes = 100)
        .lobby();
    world.send(Seat(0), &[0; 101]);
    world.run(secs(1));
    assert_eq!(
        world.bot(Seat(0)).sent()[0].outcome,
        Some(CommandOutcome::Discarded)
    );
    let error = world.try_send(Seat(0), &[0; 101]);
    assert!(matches!(
        error,
        Err(SendError::TooLarge {
            len: 101,
            max: 100,
            ..
        })
    ));

    world.set_client_config(Config::default().start_data([0; 101]));
    let id = join_other(&mut world, Params::new("other", 1));
    assert_refused(
        &mut world,
        id,
        RefusalKind::Limit,
        &["start data is 101", "limit is 100"],
    );
}

#[test]
fn four_hundred_commands_at_once_are_spread_over_frames_and_stall_nobody() {
    let mut world = World::with_players(3).start();
    world.run(secs(2));
    (0..400_u32).for_each(|number| _ = world.send(Seat(0), &number.to_be_bytes()));
    for _ in 0..20 {
        world.send(Seat(1), b"move");
        world.run(ms(50));
    }
    world.finish();
    assert!(busiest(&world, 1, |command| usize::from(command.seat == Seat(0))) <= 256);
    assert!(world.bot(Seat(0)).delays().max() < secs(1));
    assert!(world.bot(Seat(1)).delays().max() <= ms(110));
    assert!(world.bots().all(|bot| bot.client.stats().stalls == 0));
}

#[test]
fn a_seat_is_held_to_its_rates_by_backpressure_and_loses_nothing() {
    for (len, per_second) in [(1, 256), (1024, 16)] {
        let mut world = World::with_players(2).display_rate(30).start();
        for _ in 0..50 {
            let full = std::iter::repeat_with(|| world.try_send(Seat(0), &vec![0; len]))
                .find_map(Result::err);
            assert_eq!(full, Some(SendError::Full));
            world.run(ms(100));
        }
        world.finish();
        // 150 frames are 9.9 s, and the bucket holds one second more.
        let count = busiest(&world, 150, |_| 1);
        assert!(
            (per_second * 10..=per_second * 11).contains(&count),
            "{count} of {len} B"
        );
    }
}

#[test]
fn a_full_frame_is_shared_fairly() {
    let mut world = World::with_players(9)
        .limits(|limits| limits.frame_bytes = 4096)
        .start();
    for seat in (1..9).map(Seat) {
        (0..60).for_each(|_| _ = world.send(seat, &vec![0; 200 + 100 * seat.index()]));
    }
    for _ in 0..20 {
        world.send(Seat(0), b"move");
        world.run(ms(70));
    }
    let bytes_of = |seat| {
        let own = world
            .bot(Seat(0))
            .game
            .executed()
            .filter(|command| command.seat == Seat(seat));
        own.map(|command| command.payload.len()).sum::<usize>()
    };
    let shares: Vec<_> = (1..9).map(bytes_of).collect();
    assert!(
        shares.iter().max().unwrap() - shares.iter().min().unwrap() <= 2000,
        "{shares:?}"
    );
    world.finish();
    assert!((3000..=4096).contains(&busiest(&world, 1, |command| command.payload.len())));
    let delays = world.bot(Seat(0)).delays();
    assert!(delays.max() <= ms(110 + 66), "{delays}");
}

#[test]
fn by_default_a_frame_holds_16_kib_of_commands() {
    let mut world = World::with_players(4).start();
    world.run(secs(2));
    for seat in (0..4).map(Seat) {
        (0..16).for_each(|_| _ = world.send(seat, &[0; 1000]));
    }
    world.finish();
    assert_eq!(busiest(&world, 1, |command| command.payload.len()), 16_000);
}

#[test]
fn a_command_may_aim_2_s_ahead_and_no_further() {
    let mut world = World::with_players(1).start();
    world.run(secs(2));
    let (at, client) = (world.elapsed(), world.client(Seat(0)));
    let now = client.relay_frame().unwrap().0;
    let error = client
        .send_at(Frame(now + 100), Late::Run, b"far")
        .unwrap_err();
    assert!(matches!(error, SendError::TooFar { .. }), "{error}");
    let id = client
        .send_at(Frame(now + 29), Late::Discard, b"near")
        .unwrap();
    world.bot_mut(Seat(0)).record(id, b"near", at);
    world.finish();
    assert_eq!(
        world.bot(Seat(0)).game.executed().next().unwrap().frame,
        Frame(now + 29)
    );
}

#[test]
fn a_silent_seat_drops_after_the_configured_silence() {
    let mut world = World::with_players(2)
        .limits(|limits| limits.silence = secs(4))
        .start();
    world.kill(Seat(1));
    let dropped = |world: &World| {
        world
            .bot(Seat(0))
            .game
            .frame_of("Dropped { seat: Seat(1) }")
            .is_some()
    };
    assert!(world.wait_for("the drop", ms(5200), dropped) >= secs(4));
}

#[test]
fn a_match_with_nobody_connected_is_closed_after_120_s() {
    let mut world = World::with_players(2).display_rate(5).start();
    world.kill(Seat(0));
    world.kill(Seat(1));
    let closed = world.wait_for("the close", secs(138), |world| {
        world.relay(0).load().matches == 0
    });
    assert!(closed >= secs(15 + 120));
    assert_eq!(world.results()[0].outcome.kind, OutcomeKind::Abandoned);
    assert_eq!(world.relay(0).stats().memory_bytes, 0);
}

#[test]
fn a_match_ends_at_12_hours_with_that_reason() {
    let slow = World::with_players(1).params(|params| params.with_tick(secs(1)).with_multiple(1));
    let mut world = slow
        .game(Game::default().without_checksums())
        .display_rate(1)
        .start();
    let lasted = world.wait_for("the end", secs(43_220), |world| {
        world.bot(Seat(0)).is_over()
    });
    assert!(lasted >= secs(43_190));
    assert_eq!(
        world.bot(Seat(0)).outcome().unwrap().reason,
        EndReason::TooLong
    );
}

#[test]
fn past_the_limit_on_history_a_rejoin_needs_a_snapshot() {
    for has_snapshots in [true, false] {
        let game = if has_snapshots {
            Game::default()
        } else {
            Game::default().without_snapshots()
        };
        let mut world = World::with_players(3)
            .limits(|limits| limits.history_bytes = 200_000)
            .game(game)
            .start();
        for _ in 0..150 {
            world.send(Seat(0), &[0; 4000]);
            world.run(ms(250));
        }
        assert!(world.relay(0).matches()[0].history_bytes <= 200_000);
        world.restart(Seat(1));
        world.run(secs(4));
        let expected = (!has_snapshots).then_some(&Error::HistoryLost);
        assert_eq!(world.bot(Seat(1)).failure(), expected);
        world.finish();
    }
}

#[test]
fn frames_are_recorded_before_they_are_trimmed() {
    type Lower = fn(&mut relay_server::Limits);
    let cases: [Lower; 2] = [
        |limits| limits.history_bytes = 256 * 1024,
        |limits| limits.memory_bytes = 512 * 1024,
    ];
    for lower in cases {
        let scenario = World::with_players(4).record().limits(|limits| {
            (limits.bytes_per_second, limits.frame_bytes) = (256 * 1024, 256 * 1024);
            lower(limits);
        });
        let mut world = scenario.display_rate(20).start();
        for _ in 0..200 {
            (0..4).for_each(|seat| _ = world.send(Seat(seat), &[seat; 4000]));
            world.run(ms(20));
        }
        world.finish();
        let replay = world.replay();
        assert!(replay.flaw().is_none());
        assert_eq!(replay.commands().count(), 800);
    }
}

#[test]
fn repairs_stay_within_the_limit_on_memory() {
    const LIMIT: u64 = 2 << 20;
    let scenario = World::with_players(3).game(Game::default().with_unique_ballast(1_000_000));
    let scenario = scenario.limits(|limits| limits.memory_bytes = LIMIT);
    let mut world = scenario.display_rate(20).empty();
    let mut broken = Vec::new();
    for number in 0..8 {
        let params = Params::new(format!("match {number}"), 3);
        let claims = |seat| world.claims(params.clone(), Role::Player(Seat(seat)));
        let seats = [0, 1, 2].map(claims).map(|claims| world.join_as(&claims));
        broken.push(seats[0]);
    }
    world.run(secs(2));
    broken.iter().for_each(|id| world.desync(*id));
    let mut most = 0;
    world.run_until(secs(12), |world| {
        most = most.max(world.relay(0).stats().memory_bytes);
        false
    });
    assert!((1_000_000..=LIMIT).contains(&most), "{most}");
    world.finish();
}

#[test]
fn a_spectator_whose_delay_outgrows_the_history_is_told_so() {
    let mut world = World::with_players(2)
        .params(|params| params.with_spectator_delay(secs(60)))
        .limits(|limits| limits.history_bytes = 200_000)
        .display_rate(15)
        .start();
    let early = world.join(Role::Spectator);
    for _ in 0..150 {
        world.send(Seat(0), &[0; 4000]);
        world.run(ms(250));
    }
    let late = world.join(Role::Spectator);
    for id in [early, late] {
        let words = ["`spectator_delay_ms`", "`history_bytes`"];
        assert_refused(&mut world, id, RefusalKind::Limit, &words);
    }
}

#[test]
fn a_tick_is_exact_or_refused() {
    let offline = |tick| Client::offline(Params::new("m", 1).with_tick(tick), Config::default());
    let exact = offline(secs(1) / 60).unwrap().params().unwrap();
    assert_eq!(exact, Params::new("m", 1).with_tick_hz(60));
    let error = offline(ms(33) / 2).unwrap_err().to_string();
    assert!(
        error.contains("16.5ms") && error.contains("16 or 17"),
        "{error}"
    );
    let rounded = offline(std::time::Duration::from_secs_f32(0.033)).unwrap();
    assert_eq!(rounded.params().unwrap().tick(), ms(33));
    let world = World::with_players(1).empty();
    let claims = world.claims(Params::new("m", 1).with_tick(ms(33) / 2), Role::Spectator);
    assert!(claims.sign(&test_kit::secret()).is_err());
}

#[test]
fn a_snapshot_of_nearly_16_mib_repairs_and_a_larger_one_gives_way_to_a_replay() {
    for (ballast, limit, starts) in [(16_700_000, 16 << 20, 1), (60_000, 50_000, 2)] {
        let scenario = World::with_players(3).limits(|limits| limits.snapshot_bytes = limit);
        let mut world = scenario
            .game(Game::default().with_unique_ballast(ballast))
            .start();
        world.desync(Seat(0));
        world.run(secs(1));
        world.finish();
        assert_eq!(world.bot(Seat(0)).game.starts(), starts);
    }
}

#[test]
fn a_relay_at_its_limit_of_matches_connections_or_memory_says_full_and_plays_on() {
    type Lower = fn(&mut relay_server::Limits);
    let cases: [(Lower, &str); 3] = [
        (|limits| limits.matches = 1, "1 matches"),
        (|limits| limits.connections = 2, "connections"),
        (|limits| limits.memory_bytes = 100, "100 bytes of memory"),
    ];
    for (lower, words) in cases {
        let mut world = World::with_players(2).limits(lower).start();
        world.play(&Script::random(2, secs(8), 1));
        world.run(secs(2));
        let id = join_other(&mut world, Params::new("other", 1));
        assert_refused(&mut world, id, RefusalKind::Full, &[words]);
        world.finish();
    }
}

#[test]
fn on_a_clean_link_frames_are_acknowledged_by_what_leaves_anyway() {
    let mut world = World::with_players(10).link(Link::lan()).start();
    let before = world.relay(0).stats().bare_acks_received;
    world.play(&Script::random(10, secs(30), 1));
    let acks = world.relay(0).stats().bare_acks_received - before;
    assert!(acks < 10 * 30, "{acks}");
}

#[test]
fn a_busy_relay_sheds_acks_and_then_echoes_and_then_refuses_matches() {
    let mut world = World::with_players(10).link(Link::lte()).start();
    world.play(&Script::random(10, secs(70), 1));
    world.run(secs(20));
    let [idle, busy, busier] = [0.0, 0.5, 0.7].map(|utilisation| {
        world.on_relay(0, |relay, _| relay.set_utilisation(utilisation));
        let before = world.relay(0).stats();
        world.run(secs(15));
        let after = world.relay(0).stats();
        (
            after.bare_acks_received - before.bare_acks_received,
            after.packets_sent - before.packets_sent,
        )
    });
    assert!(busy.0 * 2 < idle.0, "{idle:?} {busy:?}");
    assert!(busier.1 * 3 < busy.1 * 2, "{busy:?} {busier:?}");
    world.on_relay(0, |relay, _| relay.set_utilisation(0.8));
    let id = join_other(&mut world, Params::new("other", 1));
    assert_refused(&mut world, id, RefusalKind::Full, &["no CPU to spare"]);
    world.finish();
}
