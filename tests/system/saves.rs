//! Saved games, and the matches that go on from them.

use std::fs::File;
use std::io::Write;

use frame_sync_client::{
    Config, Error, Late, OutcomeKind, RefusalKind, SaveError, SavedGame, SpeedBy,
    check_determinism, verify,
};
use frame_sync_proto::Role;
use frame_sync_proto::internal::{Request, SnapshotPiece};
use test_kit::{ClientId, Frame, Game, Link, Scenario, Script, Seat, World, secs};

use crate::puppet::{Puppet, SNAPSHOTS};
use crate::{assert_refused, final_result};

fn save(world: &mut World, seat: Seat) -> SavedGame {
    let before = world.bot(seat).saved_game().cloned();
    world.client(seat).save().unwrap();
    world.wait_for("the save", secs(2), |world| {
        world.bot(seat).saved_game() != before.as_ref()
    });
    SavedGame::from_bytes(world.bot(seat).saved_game().unwrap().as_bytes()).unwrap()
}

/// A save of a match that has run for 5 s.
fn saved(scenario: &Scenario) -> SavedGame {
    let mut world = scenario.clone().start();
    world.play(&Script::random(2, secs(5), 1));
    world.run(secs(5));
    save(&mut world, Seat(1))
}

/// The later match, with these seats about to connect. Only the first has the save.
fn resume<const N: usize>(
    scenario: &Scenario,
    save: &SavedGame,
    seats: [u8; N],
) -> (World, [ClientId; N]) {
    let mut world = scenario.clone().seed(99).after(save).empty();
    world.set_client_config(Config::default().saved_game(save.clone()));
    let ids = seats.map(|seat| {
        let id = world.join(Role::Player(Seat(seat)));
        world.set_client_config(Config::default());
        id
    });
    (world, ids)
}

fn has_started(world: &World) -> bool {
    world.bots().all(|bot| bot.frame().is_some())
}

#[test]
fn a_match_goes_on_from_4_mb_on_lte_to_the_state_of_one_that_never_stopped() {
    let game = Game::default().with_ballast(4 << 20);
    let scenario = World::with_players(4)
        .link(Link::lte())
        .game(game.clone())
        .record();
    let mut first = scenario.clone().start();
    first.play(&Script::random(4, secs(4), 1));
    first.run(secs(5));
    let save = save(&mut first, Seat(2));
    let (mut later, _) = resume(&scenario, &save, [2, 0, 1, 3]);
    let took = later.wait_for("the start", secs(10), has_started);
    println!("{} bytes: all play after {took:.1?}", save.as_bytes().len());

    let offset = (save.steps() / 2) as u32;
    let hashes = [(&mut first, offset), (&mut later, 0)].map(|(world, offset)| {
        for turn in 0..20_u8 {
            let (seat, frame) = (Seat(turn % 4), Frame(offset + 25 + 10 * u32::from(turn)));
            world.wait_for("its turn", secs(5), |world| {
                world.bot(seat).frame() >= Some(Frame(frame.0 - 15))
            });
            let id = world
                .client(seat)
                .send_at(frame, Late::Discard, &[turn])
                .unwrap();
            let at = world.elapsed();
            world.bot_mut(seat).record(id, &[turn], at);
        }
        // Nothing but the steps themselves changes the state from here on.
        world.run(secs(3));
        world.bot(Seat(0)).game.trail()[offset as usize + 230].unwrap()
    });
    assert_eq!(hashes[0], hashes[1]);
    later.finish();

    let mut verified = game.after(&save);
    let _ = verify(&later.replay(), &mut verified).unwrap();
    assert_eq!(verified.state_hash(), later.bot(Seat(0)).game.state_hash());
}

#[test]
fn in_a_pause_every_player_saves_the_same_file() {
    let scenario = World::with_players(3).link(Link::lte());
    let mut world = scenario
        .params(|params| params.with_max_pause(secs(30)))
        .start();
    world.play(&Script::random(3, secs(5), 1));
    world.run(secs(3));
    world.client(Seat(0)).pause().unwrap();
    world.wait_for("the pause", secs(1), |world| {
        world.bot(Seat(1)).client.tempo().paused
    });
    let early = save(&mut world, Seat(1));
    world.client(Seat(2)).leave();
    world.run(secs(2));
    assert_eq!(save(&mut world, Seat(0)).id(), early.id());
    assert_eq!(early.seats().len(), 3);
}

#[test]
fn the_game_sees_seats_come_and_go_against_how_they_stood_in_the_save() {
    let scenario = World::with_players(3).seats(5);
    let mut first = scenario.clone().start();
    first.kill(Seat(2));
    first.run(secs(20));
    let save = save(&mut first, Seat(0));
    let (mut world, _) = resume(&scenario, &save, [0, 2, 3]);
    world.wait_for("the start", secs(5), has_started);
    for seat in [1, 4] {
        world.join(Role::Player(Seat(seat)));
        world.run(secs(2));
    }
    let game = &world.bot(Seat(0)).game;
    let events = Vec::from_iter(game.events().map(|(_, event)| event));
    let expected = [
        "Dropped { seat: Seat(1) }",
        "Returned { seat: Seat(2) }",
        "Joined { seat: Seat(3), data: [] }",
        "Returned { seat: Seat(1) }",
        "Joined { seat: Seat(4), data: [] }",
    ];
    assert_eq!(events, expected);
    let seed = |world: &World| world.bot(Seat(0)).game.initial().unwrap().seed();
    assert_eq!(seed(&world), seed(&first));
    world.finish();
}

#[test]
fn the_save_outlives_its_owner_and_the_relay_and_can_be_saved_on_from() {
    for game in [Game::default(), Game::default().with_snapshots_alone()] {
        let scenario = World::with_players(3)
            .link(Link::lte())
            .relays(2)
            .record()
            .game(game);
        let first = saved(&scenario);
        let (mut world, _) = resume(&scenario, &first, [0, 1, 2]);
        world.play(&Script::random(3, secs(50), 2));
        world.run(secs(35));
        world.kill_relay(0);
        world.run(secs(5));
        world.restart(Seat(0));
        world.join(Role::Spectator);
        world.settle();
        let second = save(&mut world, Seat(0));
        world.finish();
        assert_eq!(world.replay().saved_game(), Some(&first));

        let (mut world, _) = resume(&scenario, &second, [1, 0, 2]);
        world.run(secs(3));
        world.finish();
        let checked = check_determinism(&world.replay(), || Game::default().after(&second));
        assert!(
            checked.is_ok() && second.steps() > first.steps() + 1000,
            "{checked:?}"
        );
    }
}

#[test]
fn an_upload_that_breaks_off_is_taken_from_another_player() {
    let game = Game::default().with_ballast(1 << 20);
    let scenario = World::with_players(3).link(Link::lte()).game(game);
    let save = saved(&scenario);
    let (mut world, [owner, _]) = resume(&scenario, &save, [0, 1]);
    world.run(secs(1) * 4 / 5);
    world.cut(owner, secs(8));
    world.set_client_config(Config::default().saved_game(save));
    world.join(Role::Player(Seat(2)));
    world.run(secs(7));
    assert!(world.bot(Seat(1)).is_live());
    world.finish();
}

#[test]
fn a_save_that_nobody_has_or_the_relay_cannot_hold_is_named() {
    let scenario = World::with_players(2).game(Game::default().with_ballast(100_000));
    let save = saved(&scenario);
    let mut world = scenario.clone().after(&save).lobby();
    let id = world.id(Seat(0));
    assert_refused(
        &mut world,
        id,
        RefusalKind::Mismatch,
        &[&save.id().to_string(), "no player"],
    );

    let small = scenario.limits(|limits| limits.snapshot_bytes = 50_000);
    let (mut world, [_, id]) = resume(&small, &save, [0, 1]);
    assert_refused(
        &mut world,
        id,
        RefusalKind::Limit,
        &["`snapshot_bytes` is 50000"],
    );
}

#[test]
fn a_save_of_another_build_or_one_that_the_game_cannot_load_is_named() {
    let scenario = World::with_players(2).params(|params| params.with_build("1.1"));
    let save = saved(&scenario);
    let newer = scenario.clone().params(|params| params.with_build("1.2"));
    let mut world = newer
        .after(&save)
        .client_config(Config::default().saved_game(save.clone()))
        .empty();
    let claims = world.claims(world.params().clone(), Role::Player(Seat(0)));
    let error = world
        .join_with(claims.sign(&test_kit::secret()).unwrap().as_str())
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("made by build \"1.1\" of the game, and this is build \"1.2\"")
    );

    let (mut world, [id, _]) = resume(
        &scenario.game(Game::default().without_snapshots()),
        &save,
        [0, 1],
    );
    world.run(secs(3));
    let why = SaveError::Unfit("the game cannot load its state".into());
    assert_eq!(world.bot(id).failure(), Some(&Error::Save(why)));
}

#[test]
fn the_only_copy_arrives_after_an_outage_and_over_an_uplink_that_takes_minutes() {
    let game = Game::default().with_ballast(2 << 20);
    let scenario = World::with_players(2)
        .link(Link::lte())
        .params(|params| params.with_load_timeout(secs(300)))
        .game(game);
    let save = saved(&scenario);
    let slow = Link::lte().uplink(Link::lte().rate(200_000, 50));
    let waits = [(Link::lte(), 4, 15), (slow, 0, 150)].map(|(link, outage, within)| {
        let (mut world, [owner, _]) = resume(&scenario, &save, [0, 1]);
        world.set_link(owner, link);
        world.run(secs(1));
        world.cut(owner, secs(outage));
        world.run_until(secs(within), has_started)
    });
    assert!(waits.iter().all(Option::is_some), "{waits:?}");
}

#[test]
fn a_holder_that_misleads_the_relay_keeps_the_save_from_nobody() {
    let scenario = World::with_players(2).game(Game::default().with_ballast(1000));
    let save = saved(&scenario);
    let (file, wrong) = (save.as_bytes(), [7; 100]);
    let size = file.len() as u32;
    let piece = |total, offset, bytes| SnapshotPiece {
        frame: Frame(0),
        total,
        offset,
        bytes,
    };
    // The relay would end up with the right file, after it has passed on something else.
    let starts = [
        vec![
            piece(size, 0, &wrong[..]),
            piece(size, 0, &file[..50]),
            piece(size, 50, &file[50..]),
        ],
        vec![piece(size + 1, 0, file), piece(size, size, &[])],
    ]
    .map(|pieces| {
        let mut world = scenario.clone().after(&save).empty();
        world.join(Role::Player(Seat(0)));
        world.run(secs(1));
        let mut cheat = Puppet::join(&mut world, Role::Spectator, 0);
        cheat.say(&mut world, &Request::HasSave { has: true });
        cheat.run(&mut world, secs(1) / 2);
        cheat.say_on(&mut world, SNAPSHOTS, &Request::SavePiece(pieces[0]));
        cheat.run(&mut world, secs(1) / 2);
        for piece in &pieces[1..] {
            cheat.say_on(&mut world, SNAPSHOTS, &Request::SavePiece(*piece));
        }
        world.set_client_config(Config::default().saved_game(save.clone()));
        world.join(Role::Player(Seat(1)));
        world.run_until(secs(10), has_started)
    });
    assert!(starts.iter().all(Option::is_some), "{starts:?}");
}

/// The manual's way to save and quit, in which seat 0 saves a state that is not the match's.
#[test]
fn the_result_names_the_save_that_most_players_made_and_never_an_edited_one() {
    for (players, kind) in [(3, OutcomeKind::Agreed), (2, OutcomeKind::Disputed)] {
        let scenario = World::with_players(players)
            .link(Link::lte())
            .relays(2)
            .params(|params| params.with_max_pause(secs(30)));
        let mut world = scenario.start();
        world.play(&Script::random(players, secs(3), 1));
        world.run(secs(4));
        world.game(Seat(0)).donate_bad_snapshots();
        world.client(Seat(0)).pause().unwrap();
        let mut ids = Vec::new();
        for seat in (0..players as u8).map(Seat) {
            world.wait_for("the pause", secs(1), |world| {
                world.bot(seat).client.tempo().paused
            });
            let id = save(&mut world, seat).id().to_string();
            world.client(seat).finish(id.as_bytes()).unwrap();
            ids.push(id.into_bytes());
        }
        let outcome = final_result(&mut world, secs(15)).outcome;
        assert_ne!(ids[0], ids[1]);
        assert_eq!((outcome.kind, outcome.result), (kind, ids.get(2).cloned()));
    }
}

#[test]
fn a_machine_that_is_behind_saves_and_so_does_one_whose_relay_has_just_died() {
    let scenario = World::with_players(3).link(Link::lte()).relays(2);
    let scenario = scenario.params(|params| params.with_speed_by(SpeedBy::Host));
    let mut world = scenario.clone().start();
    world.play(&Script::random(3, secs(8), 1));
    world.client(Seat(0)).request_speed(400).unwrap();
    world.bot_mut(Seat(2)).step_cost = secs(1) / 50;
    world.run(secs(5));
    let behind = save(&mut world, Seat(2));
    world.kill_relay(0);
    let orphan = save(&mut world, Seat(1));
    assert!(behind.steps() < orphan.steps());
    for save in [behind, orphan] {
        let (mut later, _) = resume(&scenario, &save, [0, 1, 2]);
        later.wait_for("the start", secs(5), has_started);
        assert_eq!(later.client(Seat(1)).tempo().speed, 100);
        later.finish();
    }
}

#[test]
fn a_relay_that_dies_while_it_passes_the_save_on_is_replaced() {
    let game = Game::default().with_ballast(2 << 20);
    let scenario = World::with_players(3).link(Link::lte()).game(game);
    let save = saved(&scenario);
    let (mut world, _) = resume(&scenario.relays(2).record(), &save, [0, 1, 2]);
    world.run(secs(3) / 2);
    assert!(!has_started(&world));
    world.kill_relay(0);
    world.wait_for("the start", secs(30), has_started);
    world.finish();
    assert_eq!(world.replay().saved_game(), Some(&save));
}

#[test]
fn a_file_that_is_cut_huge_or_foreign_is_named() {
    let save = saved(&World::with_players(2));
    let (whole, folder) = (save.as_bytes(), tempfile::tempdir().unwrap());
    let path = folder.path().join("a.save");
    for (start, len, expected) in [
        (whole, 0, SaveError::NotASave),
        (whole, whole.len() - 1, SaveError::Damaged),
        (whole, whole.len() + 1, SaveError::Damaged),
        (whole, 64 << 20, SaveError::TooLarge),
        (b"\x89PNG\r\n\x1a\n", 64 << 20, SaveError::NotASave),
    ] {
        let mut file = File::create(&path).unwrap();
        file.write_all(start).unwrap();
        file.set_len(len as u64).unwrap();
        let error = SavedGame::read(&path).unwrap_err();
        assert_eq!(error.downcast::<SaveError>().unwrap(), expected);
    }
}

#[test]
fn an_edited_save_whose_crc_is_right_fails_those_who_are_sent_it_with_a_cause() {
    let scenario = World::with_players(2);
    let save = saved(&scenario);
    let (header, snapshot) = (save.header(), save.snapshot());
    let mut other_sum = header.clone();
    other_sum.checksum = Some(1);
    for (header, snapshot, words) in [
        (header, &[][..], "unknown version"),
        (header, &snapshot[..20], "does not decompress"),
        (&other_sum, snapshot, "another checksum"),
    ] {
        let edited = SavedGame::new(header, snapshot).unwrap();
        let (mut world, [_, id]) = resume(&scenario, &edited, [0, 1]);
        world.run(secs(3));
        let error = world.bot(id).failure().unwrap().to_string();
        assert!(error.contains(words), "{error}");
    }
}
