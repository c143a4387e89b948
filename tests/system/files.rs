//! What a client writes: its recording, and its side of a dispute.

use std::path::Path;
use std::{fs, thread};

use frame_sync_client::{Config, Event, Replay, verify};
use test_kit::{Game, Link, Role, Script, Seat, World, ms, secs};

const ME: Seat = Seat(2);

/// Three players, of whom the last has `config`.
fn world_with(config: Config) -> World {
    let mut world = World::with_players(3).link(Link::lte()).record().empty();
    world.join(Role::Player(Seat(0)));
    world.join(Role::Player(Seat(1)));
    world.set_client_config(config);
    world.join(Role::Player(ME));
    world.play(&Script::random(3, secs(20), 1));
    world.run(secs(8));
    world
}

/// Ends the match, and checks that the file is its whole, true replay.
fn assert_recorded(mut world: World, file: &Path) {
    world.finish();
    let (relays, state) = (world.replay(), world.bot(Seat(0)).game.state_hash());
    drop(world);
    let own = Replay::from_bytes(fs::read(file).unwrap()).unwrap();
    assert!(own.commands().eq(relays.commands()));
    assert!(own.checksums().count() > 3);
    let mut game = Game::default();
    verify(&own, &mut game)
        .unwrap()
        .check_result(b"done")
        .unwrap();
    assert_eq!(game.state_hash(), state);
}

#[test]
fn a_recording_is_whole_after_a_rejoin_from_a_snapshot() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut world = world_with(Config::default());
    world.run(secs(5));
    world.set_client_config(Config::default().record(file.path()));
    world.restart(ME);
    world.run(secs(15));
    assert_eq!(world.bot(ME).game.loads(), 1);
    assert_recorded(world, file.path());
}

#[test]
fn a_recording_keeps_nothing_of_a_diverged_state() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut world = world_with(
        Config::default()
            .record(file.path())
            .record_snapshots(secs(1)),
    );
    world.desync(ME);
    world.run(secs(15));
    assert_recorded(world, file.path());
}

#[test]
fn a_recording_is_whole_after_a_fork() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut world = World::with_players(3).relays(2).empty();
    world.join(Role::Player(Seat(0)));
    world.join(Role::Player(Seat(1)));
    world.set_client_config(Config::default().record(file.path()));
    world.join(Role::Player(ME));
    world.play(&Script::random(3, secs(30), 1));
    world.run(secs(5));
    // The majority moves on, while this client plays on with the old relay.
    world.partition(Seat(0), 0, secs(60));
    world.partition(Seat(1), 0, secs(60));
    world.run(secs(30));
    assert!(
        world
            .bot(ME)
            .time_of(|event| *event == Event::Rewound)
            .is_some()
    );
    world.finish();
    let state = world.bot(Seat(0)).game.state_hash();
    drop(world);
    let mut game = Game::default();
    let own = Replay::from_bytes(fs::read(&file).unwrap()).unwrap();
    verify(&own, &mut game)
        .unwrap()
        .check_result(b"done")
        .unwrap();
    assert_eq!(game.state_hash(), state);
}

#[test]
fn after_a_dispute_each_side_dumps_the_same_frame() {
    let folder = tempfile::tempdir().unwrap();
    let config = Config::default().dump_dir(folder.path());
    let mut world = World::with_players(2)
        .link(Link::lte())
        .client_config(config)
        .start();
    world.desync(Seat(1));
    world.run(secs(12));
    let dumps = [Seat(0), Seat(1)].map(|seat| {
        let dumped = |_| {
            thread::sleep(ms(1));
            world.run(ms(20));
            world
                .bot(seat)
                .events()
                .iter()
                .find_map(|(_, event)| match event {
                    Event::Dumped { frame, path, .. } => Some((*frame, path.clone())),
                    _ => None,
                })
        };
        (0..30_000).find_map(dumped).expect("a dump is written")
    });
    assert_eq!(dumps[0].0, dumps[1].0);
    assert_ne!(
        fs::read(&dumps[0].1).unwrap(),
        fs::read(&dumps[1].1).unwrap()
    );
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&dumps[0].1.metadata().unwrap()) & 0o777,
        0o600
    );
    drop(world);
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 4);
}
