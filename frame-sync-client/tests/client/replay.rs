//! Playing replays, seeking in them, and verifying them.

use std::time::Duration;

use frame_sync_client::{
    Client, Config, Error, Event, Frame, Replay, SendError, State, VerifyError, verify,
};
use frame_sync_proto::internal::{Entry, Holder, Put, ReplayEncoder, Setup};
use frame_sync_proto::{EndReason, Instance, Params, Seat};

use crate::game::Tally;
use crate::{Screen, played};

/// The game's hash after `frame`, from running every frame before it.
fn hash_after(replay: &Replay, frame: Frame) -> u64 {
    let mut screen = Screen::replay(replay);
    screen.game.no_snapshots = true;
    screen.client.seek(frame);
    assert_eq!(screen.update().steps(), 2 * (frame.0 + 1));
    screen.game.hash
}

fn with_snapshots() -> Replay {
    let file = tempfile::NamedTempFile::new().unwrap();
    let config = Config::default()
        .record(file.path())
        .record_snapshots(Duration::from_secs(5));
    let mut screen = Screen::offline(config);
    screen.play(30);
    drop(screen);
    Replay::from_bytes(std::fs::read(file).unwrap()).unwrap()
}

#[test]
fn a_replay_plays_to_the_same_state_at_any_speed() {
    let (replay, game) = played(20);
    for speed in [0.5, 1.0, 16.0, f64::INFINITY] {
        let mut screen = Screen::replay(&replay);
        screen.client.set_speed(speed);
        assert_eq!(screen.client.hold(b""), Err(SendError::NotAPlayer));
        let mut updates = 0.0;
        while screen.client.state() != State::Ended {
            screen.update();
            updates += 1.0;
        }
        let expected = game.steps as f64 * 0.033 * 60.0 / speed;
        assert!(
            (updates - expected).abs() < 5.0,
            "{speed}: {updates} updates"
        );
        assert_eq!(screen.game.hash, game.hash);
        assert!(matches!(screen.events()[..], [Event::Ended { .. }]));
        assert_eq!(screen.client.send(b"x"), Err(SendError::NotAPlayer));
    }
}

#[test]
fn seeking_reaches_the_same_state_from_anywhere() {
    let (replay, _) = played(40);
    let last = replay.frame_count() - 1;
    for no_snapshots in [false, true] {
        let mut screen = Screen::replay(&replay);
        screen.game.no_snapshots = no_snapshots;
        screen.client.pause().unwrap();
        for frame in [400, 10, 302, 302, 301, u32::MAX, 0, 500] {
            screen.client.seek(Frame(frame));
            screen.run(100);
            let frame = Frame(frame.min(last));
            assert_eq!(screen.client.progress().frame(), Some(frame));
            assert_eq!(screen.game.hash, hash_after(&replay, frame));
        }
        screen.client.resume().unwrap();
        assert!((29..=31).contains(&screen.run(1000)));
        assert_eq!(
            screen.game.executed < 2000,
            !no_snapshots,
            "{}",
            screen.game.executed
        );
    }
}

#[test]
fn a_recorded_snapshot_spares_the_frames_before_it() {
    let replay = with_snapshots();
    let mut screen = Screen::replay(&replay);
    screen.client.seek(Frame(380));
    assert_eq!(screen.update().steps(), 10);
    assert_eq!(screen.game.hash, hash_after(&replay, Frame(380)));
}

#[test]
fn a_snapshot_that_does_not_load_leaves_the_game_as_it_was() {
    let replay = with_snapshots();
    // The second refusal is of the state that the game itself had saved.
    for (run_first, refusals) in [(0, 1), (1000, 1), (1000, 2)] {
        let mut screen = Screen::replay(&replay);
        screen.run(run_first);
        screen.game.refuses_loads = refusals;
        screen.client.seek(Frame(380));
        screen.client.pause().unwrap();
        screen.run(100);
        assert_eq!(screen.events(), [Event::SnapshotRejected]);
        assert_eq!(screen.game.hash, hash_after(&replay, Frame(380)));
    }
}

#[test]
fn a_long_seek_keeps_to_the_time_budget_and_shows_progress() {
    let (replay, _) = played(10);
    let config = Config::default().time_budget(Duration::ZERO);
    let (mut client, mut game) = (Client::replay(replay, config).unwrap(), Tally::default());
    client.seek(Frame(140));
    let mut done = 0.0;
    while let Some(share) = client.update(&mut game).catch_up() {
        assert!((1..=9).contains(&client.progress().steps()));
        assert!(share >= done && share < 1.0);
        done = share;
    }
    assert!(done > 0.9 && game.steps == 282);
}

#[test]
fn another_build_is_told_once_that_it_strays() {
    let mut screen = Screen::replay(&played(5).0);
    screen.game.salt = 1;
    screen.run(6000);
    let events = screen.events();
    assert!(
        matches!(
            events[..],
            [
                Event::ReplayDiverged {
                    frame: Frame(15),
                    ..
                },
                Event::Ended { .. }
            ]
        ),
        "{events:?}"
    );
}

#[test]
fn verify_reruns_a_match_and_checks_its_result() {
    let (replay, original) = played(5);
    let mut game = Tally::default();
    let verified = verify(&replay, &mut game).unwrap();
    assert_eq!(game.hash, original.hash);
    assert_eq!(verified.check_result(b"won"), Ok(()));
    assert_eq!(verified.check_result(b"lost"), Err(VerifyError::Result));
    let error = verify(&replay, &mut Tally { salt: 1, ..game }).unwrap_err();
    assert!(
        matches!(
            error,
            VerifyError::Checksum {
                frame: Frame(15),
                ..
            }
        ),
        "{error}"
    );
}

/// A whole file, in which the frames follow a start and lead to an end.
fn forged(frames: &[&[Entry<'_>]]) -> Replay {
    let mut file = Vec::new();
    let setup = Setup::new(Params::new("solo", 2), Instance(1));
    let mut encoder = ReplayEncoder::new(&setup, &mut file);
    let mut body = Vec::new();
    body.put(&Entry::Start { seed: 1 });
    for entries in frames.iter().chain([&&[END][..]]) {
        for entry in *entries {
            body.put(entry);
        }
        encoder.frame(&std::mem::take(&mut body), &mut file);
    }
    encoder.finish(&mut file);
    Replay::from_bytes(file).unwrap()
}

const END: Entry<'static> = Entry::End {
    reason: EndReason::Finished,
    majority: true,
};

#[test]
fn a_replay_shows_the_game_nothing_that_a_match_cannot_have() {
    let (seat, holder) = (Seat(0), Holder::default());
    let (join, leave) = (
        Entry::Joined {
            seat,
            holder,
            data: b"",
        },
        Entry::Left { seat },
    );
    let act = |seat| Entry::Command { seat, payload: b"" };
    let honest = forged(&[&[join], &[act(seat), leave]]);
    assert!(verify(&honest, &mut Tally::default()).is_ok());
    assert!(Client::replay(honest, Config::default()).is_ok());
    for (replay, first) in [
        (forged(&[&[], &[join]]), 0),
        (forged(&[&[join], &[join]]), 1),
        (forged(&[&[join], &[act(Seat(1))]]), 1),
        (forged(&[&[join], &[leave], &[act(seat)]]), 2),
        (forged(&[&[join], &[END], &[act(seat)]]), 2),
    ] {
        let mut game = Tally::default();
        let error = verify(&replay, &mut game).unwrap_err();
        assert!(
            matches!(error, VerifyError::Forged { frame, .. } if frame == Frame(first)),
            "{error}"
        );
        assert_eq!(game.executed, 0);
        let error = Client::replay(replay, Config::default()).unwrap_err();
        assert!(
            matches!(error, Error::Forged { frame, .. } if frame == Frame(first)),
            "{error}"
        );
    }
}

#[test]
fn a_cut_replay_plays_to_its_end_and_does_not_verify() {
    let mut screen = Screen::offline(Config::default());
    screen.play(5);
    let bytes = screen.client.replay_bytes().unwrap();
    let error = |bytes: &[u8]| {
        verify(&Replay::from_bytes(bytes).unwrap(), &mut Tally::default()).unwrap_err()
    };
    assert_eq!(error(&bytes), VerifyError::Unfinished);
    let half = &bytes[..bytes.len() / 2];
    assert!(matches!(error(half), VerifyError::Flawed(flaw) if flaw.is_cut()));
    let cut = Replay::from_bytes(half).unwrap();
    let mut viewer = Screen::replay(&cut);
    assert_eq!(viewer.run(6000), 2 * cut.frame_count());
    assert_eq!(viewer.client.state(), State::Ended);
}
