//! A match from its start to its end, on good links and bad.

use frame_sync_client::{Config, EndReason, Event, OutcomeKind, RefusalKind, SeatState, State};
use test_kit::{Direction, Frame, Link, Role, Script, Seat, World, ms, secs};

use crate::{dropped, refusal};

#[test]
fn a_match_plays_whole_on_every_named_link() {
    for name in Link::NAMES {
        let mut world = World::with_players(4).link(name.parse().unwrap()).start();
        let script = Script::random(4, secs(30), 1);
        world.play(&script);
        world.finish();
        assert_eq!(
            world.executed_by(Seat(3)).len(),
            script.cues().len(),
            "{name}"
        );
        assert_eq!(dropped(&world, Seat(0)), 0, "{name}");
        assert_eq!(world.bot(Seat(0)).verdicts().count(), 0, "{name}");
    }
}

#[test]
fn reordered_duplicated_and_corrupted_datagrams_change_nothing() {
    let link = Link::lte().reorder(0.2).duplicate(0.2).corrupt(0.1);
    let mut world = World::with_players(3).link(link).start();
    world.play(&Script::random(3, secs(20), 1));
    world.finish();
    assert_eq!(dropped(&world, Seat(0)), 0);
}

#[test]
fn a_seed_gives_the_same_match_every_time() {
    let run = |seed| {
        let mut world = World::with_players(3)
            .link(Link::bad())
            .relays(2)
            .seed(seed)
            .start();
        world.play(&Script::random(3, secs(8), 1));
        world.after(secs(2), |world| world.kill_relay(0));
        world.after(secs(6), |world| world.desync(Seat(1)));
        world.finish();
        (world.story(), world.bot(Seat(0)).game.state_hash())
    };
    assert_eq!(run(7), run(7));
    assert_ne!(run(7), run(8));
}

#[test]
fn frames_do_not_drift() {
    let mut world = World::with_players(1).display_rate(10).start();
    let (began, first) = (world.elapsed(), world.bot(Seat(0)).frame().unwrap());
    world.run(secs(660));
    let frames = world.relay(0).matches()[0].frames - first.0;
    assert!(
        (10_000..=10_003).contains(&frames),
        "{frames} frames since {began:?}"
    );
}

#[test]
fn on_a_lan_a_command_runs_within_a_tick_and_two_displays() {
    let mut world = World::with_players(2).start();
    world.run(secs(5));
    for _ in 0..100 {
        world.send(Seat(0), b"move");
        world.run(ms(107));
    }
    world.finish();
    let delays = world.bot(Seat(0)).delays();
    assert!(delays.max() <= ms(66 + 2 + 34), "{delays}");
    assert_eq!(world.bot(Seat(0)).client.stats().stalls, 0);
}

#[test]
fn an_outage_of_14_seconds_needs_no_code_in_the_game() {
    let cuts: [&[Direction]; 3] = [
        &[Direction::Up, Direction::Down],
        &[Direction::Up],
        &[Direction::Down],
    ];
    for (seed, directions) in (0..12).zip(cuts.iter().cycle()) {
        let mut world = World::with_players(2 + seed as usize % 2)
            .link(Link::lte())
            .seed(seed)
            .start();
        world.play(&Script::random(3, secs(20), seed));
        world.run(secs(2) + ms(83 * seed));
        let began = world.elapsed();
        for &direction in *directions {
            world.cut_one_way(Seat(0), direction, secs(14));
        }
        world.finish();
        assert_eq!(dropped(&world, Seat(1)), 0);
        assert_eq!(world.bot(Seat(0)).game.starts(), 1);
        assert!(world.bot(Seat(1)).gaps(began).max() < ms(300));
    }
}

#[test]
fn a_change_of_address_needs_no_code_in_the_game() {
    for seed in 0..5 {
        let mut world = World::with_players(2).link(Link::lte()).seed(seed).start();
        world.play(&Script::random(2, secs(12), seed));
        world.after(secs(2), |world| world.change_address(Seat(0)));
        world.after(secs(5), |world| world.cut(Seat(0), secs(3)));
        world.after(secs(6), |world| world.change_address(Seat(0)));
        world.run(secs(5));
        let gaps = world.bot(Seat(0)).gaps(secs(1));
        assert!(gaps.max() < secs(1), "{gaps}");
        world.finish();
        assert_eq!(dropped(&world, Seat(1)), 0);
    }
}

#[test]
fn the_ui_hears_of_an_outage_and_of_its_end() {
    let mut world = World::with_players(2).start();
    world.cut(Seat(0), secs(5));
    world.run(secs(4));
    assert_eq!(world.client(Seat(0)).state(), State::Reconnecting);
    assert_eq!(world.client(Seat(1)).roster()[0].state, SeatState::Silent);
    world.run(secs(2));
    assert_eq!(world.client(Seat(0)).state(), State::Playing);
    let events: Vec<_> = world
        .bot(Seat(0))
        .events()
        .iter()
        .map(|(_, event)| event)
        .collect();
    assert!(matches!(
        events[..],
        [Event::Connected { .. }, Event::Interrupted, Event::Restored]
    ));
}

#[test]
fn two_commands_in_one_frame_both_run_in_order() {
    let mut world = World::with_players(2).start();
    world.send(Seat(1), b"select");
    world.send(Seat(1), b"attack");
    world.finish();
    let run: Vec<_> = world.bot(Seat(0)).game.executed().collect();
    assert_eq!(run[0].frame, run[1].frame);
    assert_eq!([run[0].payload, run[1].payload], [b"select", b"attack"]);
}

#[test]
fn large_and_small_commands_and_a_leave_in_one_tick_keep_their_order() {
    let mut world = World::with_players(3).start();
    let commands = [vec![1], vec![2; 3000], vec![3]];
    for command in &commands {
        world.send(Seat(1), command);
    }
    world.client(Seat(1)).leave();
    world.run(secs(1));
    let run = world.bot(Seat(0)).game.executed();
    assert_eq!(Vec::from_iter(run.map(|command| command.payload)), commands);
    assert_eq!(world.client(Seat(1)).state(), State::Left);
}

#[test]
fn order_holds_past_65536_commands_and_packets() {
    let fast = |params: frame_sync_client::Params| params.with_tick(ms(10)).with_multiple(1);
    let mut world = World::with_players(1)
        .params(fast)
        .display_rate(100)
        .start();
    for number in 0..70_000_u32 {
        world.send(Seat(0), &number.to_be_bytes());
        world.run(ms(10));
    }
    world.finish();
    let link = world.bot(Seat(0)).client.stats().link.unwrap();
    assert!(link.packets_sent.min(link.packets_received) > 65_536);
}

#[test]
fn the_start_waits_for_every_seat_and_gives_each_its_start_data() {
    let mut world = World::with_players(2)
        .client_config(Config::default().manual_ready())
        .record()
        .lobby();
    world.client(Seat(0)).ready(b"wizard").unwrap();
    world.run(secs(5));
    let states: Vec<_> = world
        .client(Seat(0))
        .roster()
        .iter()
        .map(|link| link.state)
        .collect();
    assert_eq!(states, [SeatState::Ready, SeatState::Loading]);
    assert_eq!(world.client(Seat(0)).state(), State::Lobby);
    world.client(Seat(1)).ready(b"knight").unwrap();
    world.finish();
    let start = world.bot(Seat(0)).game.initial().unwrap();
    assert_eq!(
        start.players().collect::<Vec<_>>(),
        [(Seat(0), &b"wizard"[..]), (Seat(1), b"knight")]
    );
}

#[test]
fn a_host_starts_the_match_when_it_likes() {
    let mut world = World::with_players(2)
        .seats(8)
        .params(|params| params.with_host_starts(true))
        .lobby();
    world.client(Seat(1)).begin().unwrap();
    world.run(secs(10));
    assert_eq!(world.client(Seat(1)).state(), State::Lobby);
    world.client(Seat(0)).begin().unwrap();
    world.wait_for("the start", ms(200), |world| world.bot(Seat(1)).is_live());
}

#[test]
fn the_match_starts_without_a_player_who_never_finishes_loading() {
    let mut world = World::with_players(2).seats(3).lobby();
    world.set_client_config(Config::default().manual_ready());
    world.join(Role::Player(Seat(2)));
    let waited = world.wait_for("the start", secs(4), |world| world.bot(Seat(0)).is_live());
    assert!(waited >= secs(3));
    assert_eq!(
        world.bot(Seat(0)).game.initial().unwrap().players().count(),
        2
    );

    world.run(secs(2));
    world.client(Seat(2)).ready(b"at last").unwrap();
    world.send(Seat(2), b"hello");
    world.finish();
    let joined = format!("Joined {{ seat: Seat(2), data: {:?} }}", b"at last");
    assert!(world.bot(Seat(0)).game.frame_of(&joined).is_some());
}

#[test]
fn a_match_that_needs_the_player_who_never_loads_ends_with_that_reason() {
    let mut world = World::with_players(1)
        .seats(2)
        .params(|params| params.with_min_seats(2))
        .lobby();
    world.wait_for("the end", secs(5), |world| world.bot(Seat(0)).is_over());
    let refusal = refusal(&world, Seat(0));
    assert_eq!(refusal.kind(), RefusalKind::Ended);
    assert!(refusal.message().contains("loading"), "{refusal}");
    let outcome = &world.results()[0].outcome;
    assert_eq!(
        (outcome.kind, outcome.reason),
        (OutcomeKind::Unknown, EndReason::LoadTimeout)
    );
}

#[test]
fn the_others_play_on_while_one_game_does_not_update() {
    let mut world = World::with_players(3).start();
    world.play(&Script::random(2, secs(70), 1));
    world.stop_updating(Seat(2), secs(60));
    world.run(secs(59));
    let lag = world.client(Seat(0)).roster()[2].lag;
    assert!((850..=900).contains(&lag), "{lag}");
    world.finish();
    assert_eq!(world.bot(Seat(0)).client.stats().stalls, 0);
    assert_eq!(dropped(&world, Seat(0)), 0);
}

#[test]
fn all_see_a_player_leave_in_the_same_frame() {
    let mut world = World::with_players(3).link(Link::lte()).start();
    let spectator = world.join(Role::Spectator);
    world.run(secs(2));
    world.send(Seat(2), b"gg");
    world.client(Seat(2)).leave();
    world.run(secs(2));
    assert_eq!(world.client(Seat(2)).state(), State::Left);
    world.finish();
    let left = |bot: &test_kit::Bot| bot.game.frame_of("Left { seat: Seat(2) }");
    let frame = left(world.bot(Seat(0)));
    assert!(frame > Some(Frame(0)));
    assert_eq!(
        [left(world.bot(Seat(1))), left(world.bot(spectator))],
        [frame; 2]
    );
    assert_eq!(world.executed_by(spectator), [(Seat(2), &b"gg"[..])]);
}

#[test]
fn a_seat_that_has_left_cannot_come_back() {
    let mut world = World::with_players(2).start();
    world.client(Seat(1)).leave();
    world.run(secs(1));
    world.restart(Seat(1));
    world.run(secs(3));
    assert_eq!(refusal(&world, Seat(1)).kind(), RefusalKind::Left);
}

#[test]
fn matches_on_one_relay_do_not_mix() {
    let mut world = World::with_players(2).link(Link::wifi()).start();
    let other = world.params().clone().with_match_id("other");
    let [first, second] =
        [0, 1].map(|seat| world.join_as(&world.claims(other.clone(), Role::Player(Seat(seat)))));
    world.send(Seat(0), b"here");
    world.send(first, b"there");
    world.finish();
    assert_eq!(world.executed_by(Seat(1)), [(Seat(0), &b"here"[..])]);
    assert_eq!(world.executed_by(second), [(Seat(0), &b"there"[..])]);
    assert_eq!(world.results().len(), 2);
}
