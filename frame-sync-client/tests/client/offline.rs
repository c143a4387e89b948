//! Offline matches, and all of the engine that needs no relay.

use std::time::Duration;

use frame_sync_client::{
    Client, CommandOutcome, Config, Error, Event, Frame, Late, Params, Replay, Seat, SendError,
    State, Task, verify,
};

use crate::Screen;
use crate::game::Tally;

/// The frame of each command that has an outcome; `None` for one that was discarded.
fn outcomes(screen: &mut Screen) -> Vec<Option<Frame>> {
    let outcome = |event| match event {
        Event::Command { outcome, .. } => Some(match outcome {
            CommandOutcome::Executed { frame, .. } => Some(frame),
            CommandOutcome::Discarded => None,
            other => panic!("an offline command's outcome is {other:?}"),
        }),
        _ => None,
    };
    screen.events().into_iter().filter_map(outcome).collect()
}

#[test]
fn logic_runs_at_the_tick_over_the_multiple() {
    for (tick, multiple) in [(66, 2), (10, 1), (1000, 64), (50, 3)] {
        let params = Params::new("solo", 1)
            .with_tick(Duration::from_millis(tick))
            .with_multiple(multiple);
        let mut screen = Screen::new(Client::offline(params, Config::default()).unwrap());
        assert_eq!(screen.update().steps(), 1);
        let expected = 10_000 * multiple / tick as u32;
        assert!(
            screen.run(10_000).abs_diff(expected) <= 1,
            "{tick} ms over {multiple}"
        );
    }
}

#[test]
fn steps_and_alpha_together_move_evenly() {
    let mut screen = Screen::offline(Config::default());
    screen.update();
    let mut shown = 1.0;
    for _ in 0..200 {
        let alpha = screen.update().alpha();
        let moved = screen.game.steps as f32 + alpha - shown;
        assert!((moved - 1000.0 / 60.0 / 33.0).abs() < 0.001, "{moved}");
        shown += moved;
    }
}

#[test]
fn a_command_is_previewed_until_it_runs() {
    let mut screen = Screen::offline(Config::default());
    screen.run(500);
    let frame = screen.client.landing_frame().unwrap();
    let id = screen.client.send(b"go").unwrap();
    while screen.game.commands == 0 {
        assert_eq!(
            screen.client.unconfirmed().collect::<Vec<_>>(),
            [(id, &b"go"[..])]
        );
        screen.update();
    }
    assert_eq!(screen.client.unconfirmed().count(), 0);
    assert_eq!(outcomes(&mut screen), [Some(frame)]);
}

#[test]
fn aimed_commands_wait_run_late_or_are_discarded() {
    let mut screen = Screen::offline(Config::default());
    screen.run(500);
    let next = screen.client.landing_frame().unwrap();
    let later = Frame(next.0 + 5);
    screen
        .client
        .send_at(Frame(1), Late::Discard, b"stale")
        .unwrap();
    screen.client.send_at(Frame(1), Late::Run, b"late").unwrap();
    screen
        .client
        .send_at(later, Late::Discard, b"aimed")
        .unwrap();
    screen.client.send(b"behind it").unwrap();
    let too_far = screen.client.send_at(Frame(next.0 + 31), Late::Run, b"");
    assert!(
        matches!(too_far, Err(SendError::TooFar { .. })),
        "{too_far:?}"
    );
    screen.run(1000);
    assert_eq!(
        outcomes(&mut screen),
        [None, Some(next), Some(later), Some(later)]
    );
    assert_eq!(screen.client.unconfirmed().count(), 0);
}

#[test]
fn held_input_is_sent_once_and_repeated_every_step() {
    let mut screen = Screen::offline(Config::default());
    for _ in 0..120 {
        screen.client.hold(&[1]).unwrap();
        screen.update();
    }
    assert_eq!(screen.game.walked, screen.game.steps - 2);
    let replay = Replay::from_bytes(screen.client.replay_bytes().unwrap()).unwrap();
    assert_eq!(replay.commands().count(), 1);
    assert_eq!(screen.events(), []);
}

#[test]
fn a_flood_of_held_changes_ends_on_the_last() {
    let mut screen = Screen::offline(Config::default());
    screen.run(100);
    for value in (0..=255).cycle().take(10_000).chain([3]) {
        screen.client.hold(&[value]).unwrap();
    }
    screen.run(200);
    let before = screen.game.walked;
    let steps = screen.run(1000);
    assert_eq!(screen.game.walked - before, 3 * u64::from(steps));
}

#[test]
fn a_pause_and_a_hidden_window_stop_the_match() {
    let mut screen = Screen::offline(Config::default());
    screen.run(500);
    screen.client.pause().unwrap();
    screen.run(200);
    assert_eq!(screen.run(5000), 0);
    screen.client.resume().unwrap();
    assert!((30..=32).contains(&screen.run(1000)));
    screen.now += Duration::from_secs(3600);
    assert!(screen.update().steps() <= 16);
    assert_eq!(screen.client.stats().stalls, 0);
}

#[test]
fn the_match_waits_for_ready_and_ends_on_its_last_step() {
    let mut screen = Screen::offline(Config::default().manual_ready());
    assert_eq!((screen.run(500), screen.client.state()), (0, State::Lobby));
    assert_eq!(screen.client.progress().frame(), None);
    screen.client.ready(b"first").unwrap();
    screen.run(500);
    assert!(screen.client.switch_seat(Seat(1)) && !screen.client.switch_seat(Seat(2)));
    screen.client.ready(b"late").unwrap();
    screen.client.send(b"last word").unwrap();
    screen.finish();
    assert_eq!((screen.game.joined, screen.game.commands), (1, 1));
    assert_eq!(screen.game.ended_at, Some(screen.game.steps - 1));
    assert_eq!(screen.client.send(b"more"), Err(SendError::Closed));
    assert_eq!(screen.client.hold(b""), Err(SendError::Closed));
    assert_eq!(screen.client.begin(), Err(SendError::Closed));
    let Some(Event::Ended {
        outcome: Some(outcome),
        ..
    }) = screen.events().pop()
    else {
        panic!("no outcome");
    };
    assert_eq!(outcome.result.unwrap(), b"won");
}

#[test]
fn prediction_shows_a_command_at_once_and_changes_no_confirmed_state() {
    let [plain, predicted] = [false, true].map(|on| {
        let mut screen = Screen::offline(Config::default().prediction(on));
        screen.run(100);
        for count in 1..=20 {
            screen.client.send(&[count]).unwrap();
            screen.update();
            assert!(!on || screen.game.commands == u64::from(count));
            screen.run(100);
        }
        screen.finish();
        (screen.client.replay_bytes(), screen.game.hash)
    });
    assert_eq!(plain, predicted);
}

#[test]
fn a_guess_that_cannot_be_undone_never_becomes_the_confirmed_state() {
    let [sound, faulty] = [0, 1].map(|refuses_loads| {
        let mut screen = Screen::offline(Config::default().prediction(true));
        screen.play(3);
        screen.game.refuses_loads = refuses_loads;
        screen.run(2000);
        screen.finish();
        let replay = Replay::from_bytes(screen.client.replay_bytes().unwrap()).unwrap();
        let mut rerun = Tally::default();
        let verified = verify(&replay, &mut rerun).unwrap();
        assert_eq!(verified.check_result(b"won"), Ok(()));
        assert_eq!(screen.game.hash, rerun.hash);
        (screen.game.commands, outcomes(&mut screen).len())
    });
    assert_eq!([sound, faulty], [(6, 6); 2]);
}

#[test]
fn players_who_share_a_screen_send_only_changes_and_never_lag() {
    let mut screen = Screen::offline(Config::default());
    screen.play(0);
    let mut steer = |updates: u32, interval: u64, input: fn(u32) -> u8| {
        for update in 0..updates {
            for seat in 0..2 {
                screen.client.switch_seat(Seat(seat));
                screen.client.hold(&[input(update)]).unwrap();
            }
            screen.now += Duration::from_millis(interval);
            screen.client.update_at(screen.now, &mut screen.game);
        }
        let replay = Replay::from_bytes(screen.client.replay_bytes().unwrap()).unwrap();
        replay.commands().count()
    };
    assert_eq!(steer(120, 16, |_| 1), 2);
    // A moving stick at 1,000 updates a second, which is more than a seat may send.
    steer(3000, 1, |update| update as u8);
    steer(1, 1, |_| 3);
    screen.run(200);
    let before = screen.game.walked;
    let steps = screen.run(1000);
    assert_eq!(screen.game.walked - before, 3 * u64::from(steps));
}

#[test]
fn the_first_result_stands_as_on_a_relay() {
    let mut screen = Screen::offline(Config::default());
    screen.run(100);
    screen.client.finish(b"first").unwrap();
    screen.finish();
    let replay = Replay::from_bytes(screen.client.replay_bytes().unwrap()).unwrap();
    assert_eq!(replay.result(), Some(&b"first"[..]));
    assert_eq!(screen.client.finish(b"late"), Err(SendError::Closed));
}

#[test]
fn a_result_before_the_start_does_not_strand_the_match() {
    let mut screen = Screen::offline(Config::default().manual_ready());
    screen.finish();
}

#[test]
fn a_polling_game_may_answer_later_and_break_off() {
    let mut polled = Screen::offline(Config::default());
    let mut called = Screen::offline(Config::default());
    called.run(3000);
    while polled.game.steps < called.game.steps {
        polled.now += Duration::from_millis(4);
        polled.client.begin_update_at(polled.now, true);
        if let Some(task) = polled.client.next_task() {
            assert!(!matches!(task, Task::Save(_) | Task::Load { .. }));
            polled.client.current_task().unwrap().run(&mut polled.game);
        }
    }
    while let Some(task) = polled.client.next_task() {
        task.run(&mut polled.game);
    }
    assert!(polled.client.current_task().is_none());
    assert_eq!(polled.client.replay_bytes(), called.client.replay_bytes());
}

#[test]
fn bad_settings_are_named() {
    let offline = |params, config| Client::offline(params, config).unwrap_err().to_string();
    assert!(offline(Params::new("m", 0), Config::default()).contains("`seats` is 0"));
    assert!(
        offline(Params::new("m", 1), Config::default().start_data([0; 5000]))
            .contains("5000 bytes")
    );
    assert!(
        offline(
            Params::new("m", 1),
            Config::default().record("/no/such/folder/x")
        )
        .contains("/no/such/folder/x")
    );
    assert!(matches!(
        Client::join("not a ticket", Config::default()),
        Err(Error::Ticket(_))
    ));
}

#[test]
fn a_client_can_move_to_another_thread() {
    let mut screen = Screen::offline(Config::default());
    assert!(std::thread::spawn(move || screen.run(100)).join().unwrap() > 0);
}

#[test]
fn a_client_can_be_a_resource_of_a_threaded_game_engine() {
    let mut client = Client::offline(Params::new("solo", 1), Config::default()).unwrap();
    std::thread::scope(|scope| scope.spawn(|| client.send(b"go")).join().unwrap()).unwrap();
    let shared = &client;
    let seen = std::thread::scope(|scope| scope.spawn(move || shared.unconfirmed().count()).join());
    assert_eq!(seen.unwrap(), 1);
}
