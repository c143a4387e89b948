//! Rooms whose relay, or whose member, dies.

use frame_sync_client::OutcomeKind;
use test_kit::{Link, Rng, Seat, ms};

use super::*;

fn seats(tickets: &[Ticket]) -> Vec<Option<Seat>> {
    tickets.iter().map(|it| it.claims().role().seat()).collect()
}

#[test]
fn a_match_outlives_its_relay_and_the_room_comes_back_for_a_rematch() {
    for seed in crate::seeds(0..12) {
        let (relays, mut rng) = (1 + seed as usize % 3, Rng::new(seed));
        let mut world = scenario()
            .seed(seed)
            .relays(relays)
            .link(Link::lte())
            .empty();
        let all = gather(&mut world, 6, 3);
        let params = Params::new("any", 6).with_data("desert");
        world.room_mut(all[0]).set_params(params).unwrap();
        let (first, code) = (start(&mut world, &all), world.room(all[0]).code());
        play(&mut world, &first);
        let is_after_end = seed % 4 == 3;
        if is_after_end {
            world.finish();
        }
        world.run(ms(rng.next_u64() % 2000));
        world.kill_relay(0);
        if relays == 1 || seed % 2 == 0 {
            world.after(ms(rng.next_u64() % 7000), |world| world.restart_relay(0));
        }
        world.run(secs(10));
        if !is_after_end {
            world.finish();
        }
        let second = start(&mut world, &all);
        assert_eq!(seats(&first), seats(&second));
        assert_eq!(second[1].claims().params().data(), "desert");
        play(&mut world, &second);
        world.finish();
        let agreed = world
            .results()
            .into_iter()
            .filter(|it| it.outcome.kind == OutcomeKind::Agreed);
        assert_eq!(agreed.count(), 2);
        assert!(all.iter().all(|id| world.room(*id).code() == code));
        let late = join(&mut world, all[2], |config| config.watch(true));
        assert_eq!(world.room(late).members().len(), 4);
    }
}

#[test]
fn the_host_and_the_members_stay_as_they_were_through_a_change_of_relay() {
    let mut world = scenario().relays(2).empty();
    let mut all = gather(&mut world, 4, 3);
    all.swap(0, 2);
    start(&mut world, &all);
    world.kill_relay(0);
    world.run(secs(15));
    for id in &all {
        assert_eq!(world.room(*id).state(), RoomState::Playing);
        assert_eq!(world.room(*id).host(), Some(world.room(all[2]).me()));
        assert!(
            !world
                .room_events(*id)
                .any(|it| matches!(it, RoomEvent::Left(_)))
        );
        assert_eq!(tickets(&world, *id).len(), 1);
    }
}

#[test]
fn a_room_that_was_brought_back_waits_for_its_host_as_for_any_player() {
    let (plays, watches) = (Some(Seat(0)), None);
    for (seat, late, stays_host) in [
        (plays, secs(15), true),
        (watches, secs(15), true),
        (plays, secs(30), false),
    ] {
        let mut world = scenario().empty();
        let all = gather(&mut world, 3, 3);
        world.room_mut(all[0]).take_seat(seat).unwrap();
        start(&mut world, &all);
        world.set_visitor_blocked(all[0], 0, true);
        world.kill_relay(0);
        world.restart_relay(0);
        world.run(late);
        world.set_visitor_blocked(all[0], 0, false);
        world.run(secs(5));
        assert_eq!(world.relay(0).stats().room_members, 3);
        assert_eq!(world.room(all[0]).is_host(), stays_host);
        start(&mut world, &all);
    }
}

#[test]
fn a_room_that_was_split_among_relays_becomes_one_again() {
    for apart in 1..=2 {
        let mut world = scenario().relays(2).empty();
        let all = gather(&mut world, 3, 3);
        let first = start(&mut world, &all);
        all[..apart]
            .iter()
            .for_each(|id| world.set_visitor_blocked(*id, 0, true));
        world.wait_for("a second copy", secs(10), |it| {
            it.relay(1).stats().rooms == 1
        });
        world.run(secs(30));
        all.iter()
            .for_each(|id| world.set_visitor_blocked(*id, 0, false));
        world.wait_for("one room", secs(40), |world| {
            (0..2).any(|relay| world.relay(relay).stats().room_members == 3)
        });
        world.run(secs(1));
        assert_eq!(seats(&first), seats(&start(&mut world, &all)));
    }
}

#[test]
fn a_room_that_had_not_started_is_lost_and_says_so() {
    for restarts in [false, true] {
        let mut world = scenario().relays(2).empty();
        let all = gather(&mut world, 4, 2);
        world.kill_relay(0);
        if restarts {
            world.restart_relay(0);
        }
        for id in all {
            let error = failure(&mut world, id).to_string();
            assert!(error.starts_with("the room is lost"), "{error}");
            assert_eq!(error.contains("restarted"), restarts, "{error}");
        }
        assert_eq!(world.relay(1).stats().rooms_opened, 0);
    }
}

#[test]
fn a_shutdown_moves_a_room_that_has_started_and_closes_any_other_at_once() {
    let mut world = scenario().relays(2).empty();
    let (started, waiting) = (gather(&mut world, 2, 2), gather(&mut world, 2, 1));
    start(&mut world, &started);
    world.on_relay(0, relay_server::Relay::shut_down);
    world.wait_for("the move", secs(3), |it| {
        it.relay(1).stats().room_members == 2
    });
    assert_eq!(world.room(waiting[0]).state(), RoomState::Closed);
    assert_refused(
        &mut world,
        waiting[0],
        RefusalKind::NoRoom,
        "the room is lost",
    );
}

#[test]
fn a_room_is_made_and_found_on_the_next_relay_if_the_first_is_dead_or_draining() {
    for is_dead in [false, true] {
        let mut world = scenario().relays(2).empty();
        match is_dead {
            true => world.kill_relay(0),
            false => world.drain_relay(0),
        }
        let all = gather(&mut world, 2, 2);
        let tickets = start(&mut world, &all);
        assert_eq!(
            tickets[1].claims().relays()[0],
            world.relay_address(1).to_string()
        );
        play(&mut world, &tickets);
    }
}

#[test]
fn a_restarted_game_is_back_in_its_seat_by_its_ticket_unless_it_was_removed() {
    let mut world = scenario().empty();
    let all = gather(&mut world, 4, 3);
    let first = start(&mut world, &all);
    world.kill_visitor(all[0]);
    let config = world.room_config("Back");
    let back = enter(
        &mut world,
        RoomEntry::Rejoin(first[0].as_str()),
        config.clone(),
    );
    assert_eq!(seats(&tickets(&world, back)), [Some(Seat(0))]);
    assert!(world.room(back).is_host() && world.room(back).members().len() == 3);

    let third = world.room(all[2]).me();
    world.room_mut(back).remove(third).unwrap();
    world.run(secs(1));
    let removed = enter(
        &mut world,
        RoomEntry::Rejoin(first[2].as_str()),
        config.clone(),
    );
    assert_refused(&mut world, removed, RefusalKind::Removed, "removed");

    let other_secret = frame_sync_proto::Secret::from_text(&"x".repeat(32)).unwrap();
    let forged = first[1].claims().sign(&other_secret).unwrap();
    let forger = enter(
        &mut world,
        RoomEntry::Rejoin(forged.as_str()),
        config.clone(),
    );
    assert_refused(&mut world, forger, RefusalKind::WrongKey, "not signed");
    let of_backend = world.claims(Params::new("m", 2), frame_sync_client::Role::Spectator);
    let of_backend = of_backend.sign(&test_kit::secret()).unwrap();
    let stranger = enter(&mut world, RoomEntry::Rejoin(of_backend.as_str()), config);
    assert_refused(
        &mut world,
        stranger,
        RefusalKind::BadTicket,
        "not that of a room",
    );
}
