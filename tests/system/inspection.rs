//! The states that are kept of a desync, and those that an operator is shown.

use std::path::Path;

use frame_sync_client::{Config, Event, OperationExecutor};
use frame_sync_proto::internal::DesyncDump;
use relay_server::Inspection;
use test_kit::action::{ActionWorld, Fighter, Pads};
use test_kit::{Frame, Game, Link, Role, Script, Seat, World, ms, secs};

/// The first checksum frame after frame 100.
const CHECKED: Frame = Frame(105);

/// Seat 1 goes wrong in frame 100.
fn doomed(players: usize, game: Game, config: Config) -> World {
    let scenario = World::with_players(players).link(Link::lte()).game(game);
    let scenario = scenario.relay_config(|config| config.inspect(true));
    let mut world = scenario.client_config(config).start();
    world.play(&Script::random(players, secs(10), 1));
    world.game(Seat(1)).corrupt_at(Frame(100), 0);
    world
}

fn look(world: &mut World) -> Inspection {
    let id = world.params().match_id().to_owned();
    let inspection = world.on_relay(0, |relay, now| relay.inspect(now, &id, Frame(0)));
    inspection.unwrap()
}

/// Looks twice a second, as the viewer does.
fn watch(world: &mut World, seconds: u32) -> Inspection {
    for _ in 0..seconds * 2 {
        look(world);
        world.run(ms(500));
    }
    look(world)
}

/// The first frame of the desync of which two sides have given descriptions that differ.
fn first_shown(inspection: &Inspection) -> Option<Frame> {
    let (_, answers) = inspection.desync.as_ref()?;
    let described = || answers.iter().filter(|answer| answer.stream.is_ok());
    let differing = described()
        .filter(|one| described().any(|it| it.frame == one.frame && it.stream != one.stream));
    differing.map(|answer| answer.frame).min()
}

fn dumps_in(folder: &Path) -> Vec<Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|it| it.unwrap().path());
    let paths = paths.filter(|path| path.extension().unwrap() == DesyncDump::EXTENSION);
    paths.map(|path| std::fs::read(path).unwrap()).collect()
}

#[test]
fn every_seat_dumps_the_first_checked_frame_that_differs_even_one_that_lags() {
    for (players, mut game, is_predicted) in [
        (2, Game::default(), false),
        (5, Game::default(), false),
        (5, Game::default(), true),
        // Its repair runs the frame again, and that state is not the seat's side.
        (5, Game::default().without_snapshots(), false),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let config = Config::default().dump_dir(folder.path());
        let saves = game.snapshots().is_some();
        let mut world = doomed(players, game, config.prediction(is_predicted));
        if is_predicted {
            // A game's confirmed steps go wrong, and the state that is dumped must be theirs.
            world.run(secs(5));
            world.stop_updating(Seat(4), secs(5));
        }
        world.run(secs(12));
        drop(world);

        let files = dumps_in(folder.path());
        assert_eq!(files.len(), players);
        for file in &files {
            let dump = DesyncDump::from_bytes(file).unwrap();
            let json = dump.description.unwrap();
            assert_eq!((dump.frame, dump.bodies.len()), (CHECKED, 15));
            assert!(
                json.contains(r#""steps":212,"#) && dump.state.is_some() == saves,
                "{json}"
            );
            assert_eq!(json.contains(r#""damage":0,"#), dump.seat != Some(Seat(1)));
        }
    }
}

#[test]
fn with_rollback_a_look_changes_nothing_and_the_dumps_are_of_the_confirmed_state() {
    for players in [2, 3] {
        let folder = tempfile::tempdir().unwrap();
        let scenario = World::with_players(players).link(Link::lte());
        let scenario = scenario.client_config(Config::default().dump_dir(folder.path()));
        let games = (0..players).map(|seat| Fighter::new([Pads::random(seat as u64)]));
        let mut action = ActionWorld::new(scenario, 1, games.collect());
        action.run_to(60);
        for steps in (70..=330).step_by(20) {
            look(&mut action.world);
            action.run_to(steps);
        }
        assert!(look(&mut action.world).live.unwrap().stream.is_ok());
        let Fighter { tally, .. } = &action.players[0].game;
        let mut events = action.players[0].events.iter();
        assert!(tally.rollbacks > 0 && !events.any(|it| matches!(it, Event::Verdict(_))));
        action.players[1].game.corrupt();
        action.run(secs(4));
        drop(action);

        let files = dumps_in(folder.path());
        let dumps = files.iter().map(|it| DesyncDump::from_bytes(it).unwrap());
        let mut dumps: Vec<_> = dumps.collect();
        dumps.sort_by_key(|dump| dump.seat);
        assert_eq!(dumps.len(), players);
        for dump in &dumps {
            let json = dump.description.unwrap();
            assert_eq!(dump.frame, Frame(360));
            assert!(json.starts_with(r#"{"steps":361,"#), "{json}");
            let is_like_the_first = dump.description == dumps[0].description;
            assert_eq!(is_like_the_first, dump.seat != Some(Seat(1)));
        }
    }
}

#[test]
fn a_game_is_described_only_while_an_operator_watches() {
    let mut world = World::with_players(2).start();
    let count = |world: &World| world.bot(Seat(0)).game.descriptions();
    world.run(secs(5));
    assert_eq!(count(&world), 0);
    let live = watch(&mut world, 2).live.unwrap();
    assert!(live.stream.is_ok() && live.frame > Frame(90));
    world.run(secs(21));
    let before = count(&world);
    world.run(secs(10));
    assert_eq!(count(&world), before);
}

#[test]
fn a_hidden_player_is_passed_over_for_the_running_state() {
    let mut world = World::with_players(2).start();
    let first = watch(&mut world, 1).live.unwrap().role;
    world.stop_updating(first.seat().unwrap(), secs(60));
    let second = watch(&mut world, 5).live.unwrap().role;
    assert!(second != first && matches!(second, Role::Player(_)));
}

#[test]
fn a_watched_desync_is_described_as_it_was_at_its_first_frame() {
    for players in [2, 5] {
        for game in [Game::default, || Game::default().without_snapshots()] {
            let mut world = doomed(players, game(), Config::default());
            assert_eq!(first_shown(&watch(&mut world, 10)), Some(CHECKED));
        }
    }
}

#[test]
fn any_other_desync_is_described_just_after_its_verdict() {
    for players in [2, 5] {
        let mut world = doomed(players, Game::default(), Config::default());
        world.run(secs(10));
        let frame = first_shown(&look(&mut world)).unwrap();
        assert!(frame > CHECKED && frame.since(CHECKED) < 8, "{frame}");
    }
}
