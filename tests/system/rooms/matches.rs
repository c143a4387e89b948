//! A room's matches.

use frame_sync_client::{Config, OutcomeKind, Role};
use test_kit::{Link, Seat};

use super::*;

#[test]
fn two_of_eight_play_at_once_and_rematch_in_their_seats() {
    for relays in [1, 2] {
        let mut world = scenario().relays(relays).link(Link::lte()).empty();
        let all = gather(&mut world, 8, 3);
        world.room_mut(all[1]).leave();
        let (all, code) = ([all[0], all[2]], world.room(all[0]).code());
        for round in 1..=2 {
            let tickets = start(&mut world, &all);
            let seats: Vec<_> = tickets.iter().map(|it| it.claims().role().seat()).collect();
            assert_eq!(seats, [Some(Seat(0)), Some(Seat(2))]);
            assert_eq!(world.room(all[0]).state(), RoomState::Playing);
            play(&mut world, &tickets);
            world.finish();
            assert_eq!(world.results().len(), round);
            assert_eq!(world.results()[round - 1].outcome.kind, OutcomeKind::Agreed);
            world.room_mut(all[0]).chat("again?").unwrap();
            world.run(secs(1));
            assert_eq!(chat_of(&world, all[1]).len(), round);
            assert_eq!(world.room(all[1]).state(), RoomState::Waiting);
            assert!(!world.room(all[0]).can_start());
        }
        assert_ne!(world.results()[0].id(), world.results()[1].id());
        assert_eq!(world.room(all[1]).code(), code);
    }
}

#[test]
fn a_minority_of_those_who_were_there_cannot_play_the_match() {
    let mut world = scenario().empty();
    let all = gather(&mut world, 8, 4);
    let tickets = start(&mut world, &all);
    let two = [0, 1].map(|seat| world.join_with(tickets[seat].as_str()).unwrap());
    world.wait_for("the end", secs(70), |it| it.bot(two[0]).is_over());
    assert_eq!(world.relay(0).stats().started, 0);
}

#[test]
fn a_latecomer_watches_and_plays_the_next_match() {
    let mut world = scenario().empty();
    let mut all = gather(&mut world, 4, 2);
    let first = start(&mut world, &all);
    play(&mut world, &first);
    let late = join(&mut world, all[0], |config| config.watch(true));
    let ticket = tickets(&world, late);
    assert_eq!(ticket[0].claims().role(), Role::Spectator);
    play(&mut world, &ticket);
    world.room_mut(late).take_seat(Some(Seat(2))).unwrap();
    assert_denied(&mut world, late, "while the match runs");
    world.finish();
    world.room_mut(late).take_seat(Some(Seat(2))).unwrap();
    world.run(secs(1));
    all.push(late);
    let second = start(&mut world, &all);
    assert_eq!(second[2].claims().role(), Role::Player(Seat(2)));
    play(&mut world, &second);
    world.finish();
}

#[test]
fn with_drop_in_a_latecomer_gets_a_seat_that_nobody_has_had() {
    let mut world = scenario().relays(2).empty();
    let config = world.room_config("Ada").drop_in(true);
    let host = enter(&mut world, RoomEntry::Create(Params::new("any", 3)), config);
    let guest = join(&mut world, host, |config| config);
    let first = start(&mut world, &[host, guest]);
    play(&mut world, &first);
    world.room_mut(guest).leave();
    let late = join(&mut world, host, |config| config);
    let ticket = tickets(&world, late);
    assert_eq!(ticket[0].claims().role(), Role::Player(Seat(2)));
    play(&mut world, &ticket);
    let too_late = join(&mut world, host, |config| config);
    assert_refused(&mut world, too_late, RefusalKind::Full, "seats are taken");
    world.kill_relay(0);
    world.run(secs(5));
    world.finish();
}

#[test]
fn the_hosts_saved_game_is_played_on() {
    let mut earlier = World::with_players(2)
        .params(|it| it.with_build("1"))
        .start();
    earlier.run(secs(2));
    earlier.client(Seat(0)).save().unwrap();
    earlier.wait_for("the save", secs(2), |it| {
        it.bot(Seat(0)).saved_game().is_some()
    });
    let save = earlier.bot(Seat(0)).saved_game().unwrap().clone();

    let mut world = scenario().after(&save).empty();
    let all = gather(&mut world, 4, 2);
    world
        .room_mut(all[0])
        .set_params(save.params_for("any"))
        .unwrap();
    let tickets = start(&mut world, &all);
    assert_eq!(tickets[1].claims().params().save(), Some(save.id()));
    world.join_with(tickets[1].as_str()).unwrap();
    world.set_client_config(Config::default().saved_game(save));
    play(&mut world, &tickets[..1]);
    world.finish();
}

#[test]
fn readiness_from_before_a_start_does_not_count_for_the_next() {
    let mut world = scenario().link(Link::far()).empty();
    let all = gather(&mut world, 2, 2);
    world.room_mut(all[1]).set_ready(true).unwrap();
    world.wait_for("readiness", secs(5), |it| it.room(all[0]).can_start());
    world.room_mut(all[0]).start().unwrap();
    world.run(test_kit::ms(100));
    world.room_mut(all[1]).set_ready(false).unwrap();
    world.room_mut(all[0]).start().unwrap();
    world.run(secs(3));
    assert_eq!(tickets(&world, all[0]).len(), 1);
    assert_eq!(world.room(all[0]).state(), RoomState::Playing);
}

#[test]
fn on_an_open_relay_a_games_room_needs_no_code() {
    let mut world = World::with_players(0)
        .relay_config(|_| relay_server::Config::open())
        .empty();
    let all = ["Ada", "Grace"].map(|label| {
        let config = world.room_config(label);
        enter(&mut world, RoomEntry::Open(Params::new("any", 4)), config)
    });
    let third = join(&mut world, all[1], |config| config);
    let tickets = start(&mut world, &[all[0], all[1], third]);
    play(&mut world, &tickets);
    world.finish();
}
