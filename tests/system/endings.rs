//! The result is right whatever else is going on as the match ends.

use frame_sync_client::{Frame, Late, OutcomeKind, State};
use frame_sync_proto::internal::{Request, close_code};
use relay_server::Relay;
use test_kit::{Link, Role, Seat, World, ms, secs};

use crate::puppet::Puppet;
use crate::{final_result, has_kicked, kick};

fn players(count: usize) -> test_kit::Scenario {
    let scenario = World::with_players(count).relays(2).link(Link::lte());
    scenario
        .params(|params| params.with_max_pause(secs(120)))
        .display_rate(15)
}

/// Has a seat send a command that waits at the relay for ten frames.
fn aim_ahead(world: &mut World, seat: Seat) {
    let client = world.client(seat);
    let frame = Frame(client.landing_frame().unwrap().0 + 10);
    client.send_at(frame, Late::Run, b"later").ok();
}

#[test]
fn those_who_go_on_giving_input_after_their_report_hold_nothing_up() {
    let cases = [
        (2, 2, OutcomeKind::Agreed, 2),
        (3, 2, OutcomeKind::Agreed, 12),
        (2, 1, OutcomeKind::Forfeit, 28),
    ];
    for (seats, staying, kind, within) in cases {
        let mut world = players(seats.into()).start();
        world.run(secs(1));
        (staying..seats).for_each(|seat| world.kill(Seat(seat)));
        (0..staying).for_each(|seat| world.client(Seat(seat)).finish(b"ours").unwrap());
        for _ in 0..within * 4 {
            (0..staying).for_each(|seat| aim_ahead(&mut world, Seat(seat)));
            world.run(ms(250));
        }
        let kinds: Vec<_> = world.results().iter().map(|it| it.outcome.kind).collect();
        assert_eq!(kinds, [kind]);
    }
}

#[test]
fn a_loser_who_leaves_with_a_command_waiting_has_left() {
    let mut world = players(2).start();
    world.client(Seat(0)).finish(b"mine").unwrap();
    world.run(secs(1));
    aim_ahead(&mut world, Seat(1));
    world.client(Seat(1)).leave();
    let result = final_result(&mut world, secs(8));
    assert_eq!(
        (result.outcome.kind, result.left.len(), result.absent.len()),
        (OutcomeKind::Agreed, 1, 0)
    );
}

#[test]
fn a_seat_that_leaves_in_a_pause_with_input_waiting_has_left_on_the_next_relay() {
    for (seats, is_crash, is_held) in [
        (2, false, false),
        (2, true, false),
        (2, true, true),
        (3, true, false),
    ] {
        let mut world = players(seats).start();
        world.client(Seat(1)).pause().unwrap();
        world.run(secs(1));
        match is_held {
            true => world.client(Seat(1)).hold(b"up").unwrap(),
            false => _ = world.send(Seat(1), b"never run"),
        }
        world.client(Seat(1)).leave();
        world.wait_for("its end", secs(5), |world| world.bot(Seat(1)).is_over());
        match is_crash {
            true => world.kill_relay(0),
            false => world.drain_relay(0),
        }
        world.run(secs(3));
        for seat in (0..seats as u8).step_by(2) {
            world.client(Seat(seat)).finish(b"mine").unwrap();
        }
        let result = final_result(&mut world, secs(4));
        assert_eq!(
            (result.outcome.kind, result.left.len()),
            (OutcomeKind::Agreed, 1)
        );
    }
}

#[test]
fn a_drain_does_not_part_a_result_from_the_majority_that_reported_it_and_went() {
    let mut world = players(1).seats(3).lobby();
    world.run(secs(1));
    let mut others = [1, 2].map(|seat| Puppet::join(&mut world, Role::Player(Seat(seat)), 0));
    for other in &mut others {
        other.run(&mut world, secs(1));
    }
    // So does a game that drops its client right after `finish`.
    for other in &mut others {
        other.say(&mut world, &Request::Finish { result: b"ours" });
        other.run(&mut world, ms(200));
        other.hang_up(&mut world, close_code::GONE);
    }
    world.run(ms(200));
    world.drain_relay(0);
    let result = final_result(&mut world, secs(12));
    assert_eq!(
        (result.outcome.kind, world.carrier()),
        (OutcomeKind::Agreed, Some(0))
    );
}

#[test]
fn a_referee_and_a_spectator_reach_the_end_whenever_the_relay_goes() {
    let changes: [fn(&mut World); 3] = [
        |world| world.kill_relay(0),
        |world| world.drain_relay(0),
        |world| world.on_relay(0, Relay::shut_down),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        for stage in ["lobby", "pause", "report", "paused end", "end"] {
            let mut world = players(2).seats(3).lobby();
            world.run(secs(1));
            let (referee, _) = (world.join(Role::Referee), world.join(Role::Spectator));
            let reach = |world: &mut World, stages: &[&str], time| {
                world.run(time);
                if stages.contains(&stage) {
                    world.note(format!("change {number} at the {stage}"));
                    change(world);
                    world.run(secs(3));
                }
            };
            reach(&mut world, &["lobby"], secs(1));
            world.join(Role::Player(Seat(2)));
            world.run(secs(3));
            if stage.starts_with("pause") {
                world.client(Seat(0)).pause().unwrap();
            }
            reach(&mut world, &["pause"], secs(1));
            world.client(Seat(0)).finish(b"done").unwrap();
            reach(&mut world, &["report"], ms(500));
            for id in [world.id(Seat(1)), world.id(Seat(2)), referee] {
                world.client(id).finish(b"done").unwrap();
            }
            reach(&mut world, &["paused end", "end"], ms(130));
            let result = final_result(&mut world, secs(15));
            assert_eq!(result.outcome.kind, OutcomeKind::Agreed);
            for bot in world.bots() {
                assert_eq!(bot.client.state(), State::Ended, "{number} at the {stage}");
            }
        }
    }
}

#[test]
fn a_kick_during_a_handover_is_confirmed_only_if_it_stands() {
    let mut confirmed = 0;
    for after in (0..900).step_by(60) {
        let mut world = players(3).seed(after).start();
        world.drain_relay(0);
        world.run(ms(after));
        if world.relay(0).stats().matches > 0 {
            kick(&mut world, 0, Seat(2));
        }
        world.run(secs(5));
        world.finish();
        let is_removed = final_result(&mut world, secs(1)).removed.contains(Seat(2));
        assert!(is_removed || !has_kicked(&world, 0));
        confirmed += usize::from(has_kicked(&world, 0));
    }
    assert!(confirmed > 0);
}

#[test]
fn a_report_from_the_lobby_does_not_bind_the_seats_next_holder() {
    let mut world = players(1).seats(2).lobby();
    world.run(secs(1));
    let mut first = Puppet::dial(&mut world, Role::Player(Seat(1)), 0);
    first.say(&mut world, &Request::Attach(first.attachment()));
    first.run(&mut world, ms(100));
    first.say(&mut world, &Request::Finish { result: b"stale" });
    first.run(&mut world, ms(100));
    world.join(Role::Player(Seat(1)));
    world.run(secs(3));
    world.finish();
    let result = final_result(&mut world, secs(1));
    assert_eq!(result.outcome.kind, OutcomeKind::Agreed);
}
