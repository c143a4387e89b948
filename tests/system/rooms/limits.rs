//! What strangers can make a relay with rooms do.

use test_kit::ms;

use super::*;

#[track_caller]
fn create_from(world: &mut World, address: u16) -> HostId {
    let (entry, config) = (
        RoomEntry::Create(Params::new("any", 2)),
        world.room_config(""),
    );
    let id = world.visit_from(address, entry, config).unwrap();
    world.run(ms(200));
    id
}

#[test]
fn rooms_are_limited_for_each_address_and_in_all() {
    let mut world = scenario()
        .limits(|it| (it.rooms, it.rooms_per_address) = (3, 2))
        .empty();
    let [first, _, third] = [1, 1, 1].map(|address| create_from(&mut world, address));
    assert_refused(
        &mut world,
        third,
        RefusalKind::Limit,
        "it has 2 rooms already",
    );
    let [_, fifth] = [2, 3].map(|address| create_from(&mut world, address));
    assert_refused(&mut world, fifth, RefusalKind::Full, "its limit of 3 rooms");
    world.room_mut(first).leave();
    world.run(secs(1));
    let again = create_from(&mut world, 1);
    assert_eq!(world.room(again).state(), RoomState::Waiting);
}

#[test]
fn after_ten_wrong_codes_not_even_the_right_one_is_answered_but_members_and_others_get_in() {
    let mut world = scenario().empty();
    let host = create_from(&mut world, 1);
    let (code, config) = (
        world.room(host).code().unwrap().to_string(),
        world.room_config(""),
    );
    let guess = |world: &mut World, address, code: &str| {
        let id = world
            .visit_from(address, RoomEntry::Join(code), config.clone())
            .unwrap();
        world.run(ms(100));
        id
    };
    for number in 0..10 {
        let id = guess(&mut world, 1, &format!("{number:09}"));
        assert_refused(&mut world, id, RefusalKind::NoRoom, "no room");
    }
    let right = guess(&mut world, 1, &code);
    assert_refused(
        &mut world,
        right,
        RefusalKind::Limit,
        "too many wrong codes",
    );
    let friend = guess(&mut world, 2, &code);
    assert_eq!(world.room(friend).state(), RoomState::Waiting);
    world.set_visitor_blocked(host, 0, true);
    world.run(ms(3300));
    world.set_visitor_blocked(host, 0, false);
    world.wait_for("the return", secs(1), |it| {
        it.room(host).state() == RoomState::Waiting
    });
}

#[test]
fn an_idle_room_closes_but_not_one_that_chats_or_plays() {
    let mut world = scenario().limits(|it| it.room_idle = secs(20)).empty();
    let [idle, chatty, playing] = [1, 2, 3].map(|address| create_from(&mut world, address));
    let tickets = start(&mut world, &[playing]);
    play(&mut world, &tickets);
    for _ in 0..4 {
        world.room_mut(chatty).chat("anyone?").unwrap();
        world.run(secs(10));
    }
    assert_refused(
        &mut world,
        idle,
        RefusalKind::NoRoom,
        "nothing happened in it",
    );
    assert_eq!(world.relay(0).stats().rooms, 2);
}

#[test]
fn an_address_has_only_so_many_connections_and_starts() {
    let mut world = scenario().limits(|it| it.rooms_per_address = 1).empty();
    let host = create_from(&mut world, 1);
    let (code, config) = (
        world.room(host).code().unwrap().to_string(),
        world.room_config(""),
    );
    for _ in 0..16 {
        world
            .visit_from(2, RoomEntry::Join(&code), config.clone().watch(true))
            .unwrap();
    }
    world.run(secs(2));
    let last = world
        .visit_from(2, RoomEntry::Join(&code), config.watch(true))
        .unwrap();
    assert_refused(&mut world, last, RefusalKind::Limit, "16 connections");
    start(&mut world, &[host]);
    start(&mut world, &[host]);
    world.room_mut(host).start().unwrap();
    assert_denied(&mut world, host, "too many matches");
}

#[test]
fn a_game_that_calls_in_every_frame_stays_within_the_relays_rate() {
    let mut world = scenario().empty();
    let all = gather(&mut world, 2, 2);
    let mut taken = 0;
    for frame in 0..3000_u32 {
        let room = world.room_mut(all[1]);
        let _ = room.set_data(&frame.to_be_bytes());
        taken += usize::from(room.chat("spam").is_ok());
        world.run(ms(16));
    }
    world.run(secs(5));
    assert_eq!(world.room(all[1]).state(), RoomState::Waiting);
    assert_eq!(chat_of(&world, all[0]).len(), taken);
    assert!(taken < 600, "{taken}");
}
