//! Saved games and speed, with no relay.

use frame_sync_client::{
    Client, Config, Error, Event, Frame, Params, Replay, SaveError, SavedGame, SendError, State,
    check_determinism, verify,
};

use crate::Screen;
use crate::game::Tally;

/// Of format version 1. It is never made again.
const GOLDEN: &[u8] = include_bytes!("golden.save");

fn save(screen: &mut Screen) -> SavedGame {
    screen.client.save().unwrap();
    screen.run(100);
    let saved = screen.events().into_iter().find_map(|event| match event {
        Event::Saved(save) => Some(save),
        _ => None,
    });
    saved.unwrap()
}

#[test]
fn a_version_1_save_goes_on_from_its_state() {
    let save = SavedGame::from_bytes(GOLDEN).unwrap();
    assert_eq!(
        (save.id().to_string().as_str(), save.steps()),
        ("e8a15e6c2f6f21bcfb627a9449c3201a", 94)
    );
    let mut screen = Screen::offline(Config::default().saved_game(save));
    screen.run(100);
    assert_eq!(
        (
            screen.game.commands,
            screen.game.steps - screen.game.executed
        ),
        (6, 94)
    );
}

#[test]
fn a_paused_game_is_saved_to_a_file_and_the_later_recording_plays_by_itself() {
    let folder = tempfile::tempdir().unwrap();
    let (file, recording) = (folder.path().join("a.save"), folder.path().join("a.replay"));
    let mut first = Screen::offline(Config::default());
    assert_eq!(first.client.save(), Err(SendError::NoState));
    first.play(3);
    first.client.pause().unwrap();
    first.run(500);
    std::fs::write(&file, "an earlier file").unwrap();
    save(&mut first).write(&file).unwrap();
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);

    let config = Config::default().saved_game(SavedGame::read(&file).unwrap());
    let mut later = Screen::offline(config.record(&recording));
    later.play(12);
    later.finish();
    assert_eq!(later.game.steps, first.game.steps + later.game.executed);
    drop(later.client);

    let replay = Replay::read(&recording).unwrap();
    let mut viewer = Screen::replay(&replay);
    for frame in [170, 3, u32::MAX] {
        viewer.client.seek(Frame(frame));
        viewer.run(100);
    }
    let mut verified = Tally::default();
    let _ = verify(&replay, &mut verified).unwrap();
    assert_eq!([viewer.game.hash, verified.hash], [later.game.hash; 2]);
    assert_eq!(viewer.events().len(), 1, "it only ends");
    check_determinism(&replay, Tally::default).unwrap();
}

#[test]
fn a_save_that_does_not_fit_or_load_is_named_and_no_step_runs() {
    let golden = SavedGame::from_bytes(GOLDEN).unwrap();
    let config = Config::default().saved_game(golden.clone());
    let refusal = |params, config| Client::offline(params, config).unwrap_err().to_string();
    assert!(refusal(Params::new("solo", 3), config.clone()).contains("it has 2 seats"));
    assert!(
        refusal(Params::new("solo", 2), config.clone().build("2")).contains("this is build \"2\"")
    );
    assert!(refusal(golden.params_for("solo"), Config::default()).contains("Config::saved_game"));

    for (config, refuses_loads, words) in [
        (config.clone(), 1, "cannot load"),
        (config.max_state(8), 0, "max_state"),
    ] {
        let mut screen = Screen::offline(config);
        screen.game.refuses_loads = refuses_loads;
        screen.run(500);
        assert_eq!(
            (screen.client.state(), screen.game.executed),
            (State::Failed, 0)
        );
        let events = screen.events();
        assert!(
            matches!(&events[..], [Event::Failed(Error::Save(SaveError::Unfit(why)))] if why.contains(words))
        );
    }
}

#[test]
fn an_offline_match_runs_at_any_speed_and_its_replay_does_too() {
    let mut screen = Screen::offline(Config::default());
    let steps = [100, 400, 25].map(|percent| {
        screen.client.request_speed(percent).unwrap();
        screen.run(1000);
        screen.run(3300)
    });
    assert!(
        steps
            .iter()
            .zip([100, 400, 25])
            .all(|(ran, due)| ran.abs_diff(due) <= 1),
        "{steps:?}"
    );
    let mut viewer =
        Screen::replay(&Replay::from_bytes(screen.client.replay_bytes().unwrap()).unwrap());
    assert!(viewer.run(8600).abs_diff(130 + 520) <= 8);
}
