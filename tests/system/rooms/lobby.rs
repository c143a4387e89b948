//! Before the start: who gets in, and who may do what.

use frame_sync_client::SendError;
use test_kit::{Link, Seat, ms};

use super::*;

#[test]
fn a_code_works_however_it_is_typed_and_two_of_one_name_keep_their_seats() {
    let mut world = scenario().link(Link::lte()).empty();
    let host = gather(&mut world, 4, 1)[0];
    let code = world.room(host).code().unwrap().to_string();
    let (typed, config) = (
        code.to_lowercase().replace('-', " "),
        world.room_config("Player"),
    );
    let guest = enter(&mut world, RoomEntry::Join(&typed), config.data(*b"red"));
    world.run(secs(1));
    let members = world.room(host).members();
    assert_eq!(members, world.room(guest).members());
    let seen: Vec<_> = members
        .iter()
        .map(|it| (it.label(), it.seat, it.data()))
        .collect();
    assert_eq!(
        seen,
        [
            ("Player", Some(Seat(0)), &[][..]),
            ("Player", Some(Seat(1)), b"red")
        ]
    );
    assert!(world.room(host).is_host() && !world.room(guest).is_host());
    let newcomer = RoomEvent::Joined(members[1].clone());
    assert!(world.room_events(host).any(|event| *event == newcomer));
}

#[test]
fn a_mistyped_code_opens_nothing_and_says_so() {
    let mut world = scenario().relays(2).empty();
    let host = gather(&mut world, 4, 1)[0];
    let code = world.room(host).code().unwrap().to_string();
    let typo = format!(
        "{}{}",
        if code.starts_with('2') { 3 } else { 2 },
        &code[1..]
    );
    let config = world.room_config("Ada");
    let guest = enter(&mut world, RoomEntry::Join(&typo), config.clone());
    assert_refused(
        &mut world,
        guest,
        RefusalKind::NoRoom,
        "no room has that code",
    );
    let short = world
        .visit(RoomEntry::Join(&code[1..]), config)
        .unwrap_err();
    assert!(matches!(short, Error::Code(_)), "{short}");
    assert_eq!(
        [0, 1].map(|it| world.relay(it).stats().rooms_opened),
        [1, 0]
    );
}

#[test]
fn a_full_room_a_started_one_a_locked_one_and_another_version_each_have_their_message() {
    let mut world = scenario().empty();
    let all = gather(&mut world, 2, 2);
    let late = join(&mut world, all[0], |config| config);
    assert_refused(&mut world, late, RefusalKind::Full, "all 2 seats are taken");
    let relay = world.relay_address(0).to_string();
    for (game, build, words) in [
        (
            "game",
            "2",
            r#"for build "1" of the game, and this is build "2""#,
        ),
        ("chess", "1", r#"for another game, "game""#),
    ] {
        let other = join(&mut world, all[0], |_| {
            RoomConfig::new(game, build).relay(&relay)
        });
        assert_refused(&mut world, other, RefusalKind::Mismatch, words);
    }
    start(&mut world, &all);
    let late = join(&mut world, all[0], |config| config);
    assert_refused(
        &mut world,
        late,
        RefusalKind::Started,
        "has started; watch it",
    );
    world.room_mut(all[0]).set_locked(true).unwrap();
    world.run(secs(1));
    let late = join(&mut world, all[0], |config| config.watch(true));
    assert_refused(&mut world, late, RefusalKind::Denied, "locked");
}

#[test]
fn a_relay_without_rooms_says_so_and_one_with_rooms_is_not_open() {
    for (scenario, entry, words) in [
        (
            World::with_players(0),
            RoomEntry::Create(Params::new("m", 2)),
            "has no rooms",
        ),
        (
            scenario(),
            RoomEntry::Open(Params::new("m", 2)),
            "needs a room's code",
        ),
    ] {
        let mut world = scenario.empty();
        let config = world.room_config("Ada");
        let id = enter(&mut world, entry, config);
        assert_refused(&mut world, id, RefusalKind::BadTicket, words);
    }
}

#[test]
fn labels_and_chat_stay_text_and_are_bounded() {
    let mut world = scenario().empty();
    let all = gather(&mut world, 2, 2);
    let room = world.room_mut(all[1]);
    room.set_label("<b>Zoë\u{1b}[2J\u{202e}\0").unwrap();
    room.chat("\"; {} %s 你好\r\nhost: hi").unwrap();
    assert!(matches!(
        room.chat(&"x".repeat(501)),
        Err(SendError::TooLarge { max: 500, .. })
    ));
    assert!(room.set_label(&"x".repeat(101)).is_err() && room.set_data(&[0; 257]).is_err());
    world.run(secs(1));
    assert_eq!(world.room(all[0]).members()[1].label(), "<b>Zoë [2J  ");
    for id in all {
        assert_eq!(chat_of(&world, id), ["\"; {} %s 你好  host: hi"]);
    }
}

#[test]
fn chat_has_its_writers_label_right_after_they_came_or_changed_it() {
    let mut world = scenario().empty();
    let host = gather(&mut world, 2, 1)[0];
    let code = world.room(host).code().unwrap().to_string();
    let config = world.room_config("Ada");
    let guest = world.visit(RoomEntry::Join(&code), config).unwrap();
    world.room_mut(guest).chat("hello").unwrap();
    world.run(secs(2));
    let room = world.room_mut(guest);
    room.set_label("Grace").unwrap();
    room.chat("hello again").unwrap();
    room.set_label("Ada").unwrap();
    world.run(secs(2));
    let labels = world.room_events(host).filter_map(|event| match event {
        RoomEvent::Chat { label, .. } => Some(label.as_str()),
        _ => None,
    });
    assert_eq!(labels.collect::<Vec<_>>(), ["Ada", "Grace"]);
}

#[test]
fn the_fewest_players_stay_as_the_host_set_them_however_the_parameters_were_made() {
    let json = serde_json::json!({ "match": "any", "seats": 4, "min_seats": 3 });
    let from_json = frame_sync_proto::internal::params_from_json(json.as_object().unwrap());
    for params in [Params::new("any", 4).with_min_seats(3), from_json.unwrap()] {
        let mut world = scenario().empty();
        let config = world.room_config("Ada");
        let host = enter(&mut world, RoomEntry::Create(params), config);
        let changed = world.room(host).params().unwrap().with_data("desert");
        world.room_mut(host).set_params(changed).unwrap();
        world.room_mut(host).start().unwrap();
        assert_denied(&mut world, host, "needs 3 players, and has 1");
        assert_eq!(world.room(host).params().unwrap().data(), "desert");
    }
}

#[test]
fn only_the_host_decides_and_starts_only_when_all_are_ready() {
    let mut world = scenario().empty();
    let [host, guest, third] = gather(&mut world, 4, 3)[..] else {
        unreachable!()
    };
    let (host_id, third_id) = (world.room(host).me(), world.room(third).me());
    world.room_mut(guest).remove(host_id).unwrap();
    assert_denied(&mut world, guest, "only the host may do that");
    world.room_mut(guest).start().unwrap();
    assert_denied(&mut world, guest, "only the host may start");
    world.room_mut(host).start().unwrap();
    assert_denied(&mut world, host, "2 players are not ready");
    world
        .room_mut(host)
        .set_params(Params::new("any", 2))
        .unwrap();
    assert_denied(&mut world, host, "seat 2 is taken");
    world
        .room_mut(host)
        .set_params(Params::new("any", 4).with_data("x".repeat(513)))
        .unwrap();
    assert_denied(&mut world, host, "`data` is 513");
    world.room_mut(guest).take_seat(Some(Seat(0))).unwrap();
    assert_denied(&mut world, guest, "not free");

    world.room_mut(host).remove(third_id).unwrap();
    assert_refused(
        &mut world,
        third,
        RefusalKind::Removed,
        "the host has removed you",
    );
    world.room_mut(guest).take_seat(Some(Seat(3))).unwrap();
    world
        .room_mut(host)
        .set_params(Params::new("any", 4).with_data("desert"))
        .unwrap();
    let ticket = start(&mut world, &[host, guest]).remove(1);
    assert_eq!(ticket.claims().params().data(), "desert");
    assert_eq!(ticket.claims().role().seat(), Some(Seat(3)));
}

#[test]
fn another_takes_over_from_a_host_who_leaves_or_dies_and_the_last_closes_the_room() {
    let mut world = scenario().empty();
    let all = gather(&mut world, 4, 3);
    world.room_mut(all[0]).leave();
    world.wait_for("a new host", secs(1), |it| it.room(all[1]).is_host());
    world.kill_visitor(all[1]);
    world.wait_for("the next", secs(22), |it| it.room(all[2]).is_host());
    assert!(world.room(all[2]).members()[0].is_away);
    world.wait_for("the place to go", secs(120), |it| {
        it.room(all[2]).members().len() == 1
    });
    world.room_mut(all[2]).leave();
    world.wait_for("no room", secs(1), |it| it.relay(0).stats().rooms == 0);
}

#[test]
fn chat_arrives_once_and_in_order_through_outages() {
    for seed in crate::seeds(0..6) {
        let mut world = scenario().seed(seed).link(Link::bad()).empty();
        let all = gather(&mut world, 2, 2);
        let lines: Vec<_> = (0..60).map(|line| line.to_string()).collect();
        for (index, line) in lines.iter().enumerate() {
            let is_cut = index % 30 >= 10 + seed as usize;
            let direction = [fsp::sim::Direction::Up, fsp::sim::Direction::Down][seed as usize % 2];
            world
                .network()
                .set_cut(all[1], direction, is_cut && index < 59);
            world.room_mut(all[1]).chat(line).unwrap();
            world.run(ms(300));
        }
        world.run(secs(15));
        assert_eq!(chat_of(&world, all[0]), lines);
        assert_eq!(world.room(all[0]).members().len(), 2);
    }
}

#[test]
fn the_code_is_in_no_datagram_ticket_or_event() {
    let mut world = scenario().empty();
    let wire = std::sync::Arc::new(std::sync::Mutex::new(Vec::new()));
    let heard = std::sync::Arc::clone(&wire);
    (world.network()).set_tap(move |_, _, _, bytes| heard.lock().unwrap().extend_from_slice(bytes));
    let all = gather(&mut world, 2, 2);
    world.room_mut(all[0]).chat("a private word").unwrap();
    let tickets = start(&mut world, &all);
    play(&mut world, &tickets);
    world.finish();
    let code = world.room(all[0]).code().unwrap();
    let mut encoded = Vec::new();
    frame_sync_proto::internal::Wire::write(&code, &mut encoded);
    let (spoken, plain) = (code.to_string(), code.to_string().replace('-', ""));
    let (wire, told) = (
        wire.lock().unwrap(),
        format!("{}{tickets:?}{code:?}", world.story()),
    );
    assert!(wire.len() > 1000 && !told.contains(&spoken) && !told.contains(&plain));
    for secret in [
        &encoded[2..],
        spoken.as_bytes(),
        plain.as_bytes(),
        b"private",
        b"Player",
    ] {
        assert!(!wire.windows(secret.len()).any(|bytes| bytes == secret));
    }
}
