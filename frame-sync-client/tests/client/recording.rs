//! The client's own recording.

use std::fs;

use frame_sync_client::{Config, Replay, verify};

use crate::Screen;
use crate::game::Tally;

#[test]
fn a_recording_is_whole_once_its_client_is_dropped() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut screen = Screen::offline(Config::default().record(file.path()));
    screen.play(5);
    screen.finish();
    drop(screen.client);
    let replay = Replay::from_bytes(fs::read(&file).unwrap()).unwrap();
    assert_eq!(
        replay.checksums().count() as u32,
        replay.frame_count().div_ceil(15)
    );
    let mut game = Tally::default();
    verify(&replay, &mut game)
        .unwrap()
        .check_result(b"won")
        .unwrap();
    assert_eq!(game.hash, screen.game.hash);
}

#[test]
fn matches_that_are_recorded_to_one_path_are_all_kept_for_their_owner() {
    let folder = tempfile::tempdir().unwrap();
    let config = Config::default().record(folder.path().join("last.replay"));
    let begin = || Screen::offline(config.clone());
    let end = |mut screen: Screen, seconds| {
        screen.play(seconds);
        screen.finish();
        Replay::from_bytes(screen.client.replay_bytes().unwrap()).unwrap()
    };
    // The last is opened before the others are written.
    let last = begin();
    let played = [end(begin(), 1), end(begin(), 2), end(last, 3)];
    for (name, played) in ["last.1", "last.2", "last"].into_iter().zip(played) {
        let path = folder.path().join(format!("{name}.replay"));
        let kept = Replay::read(&path).unwrap();
        assert_eq!((kept.flaw(), kept.instance()), (None, played.instance()));
        assert_eq!(kept.frame_count(), played.frame_count());
        #[cfg(unix)]
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777,
            0o600
        );
    }
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 3);
}

/// A named pipe hangs as a disk does: in the opening if it has no reader, and else when it is full.
#[test]
#[cfg(target_os = "linux")]
fn a_disk_that_hangs_is_an_event_and_is_never_waited_for() {
    use std::time::{Duration, Instant};

    use frame_sync_client::Event;

    let folder = tempfile::tempdir().unwrap();
    let pipes = ["unopened", "unread"].map(|name| folder.path().join(name));
    let made = std::process::Command::new("mkfifo").args(&pipes).status();
    assert!(made.unwrap().success());
    let _reader = fs::File::options().read(true).write(true).open(&pipes[1]);
    let screens = pipes.map(|pipe| {
        let mut screen = Screen::offline(Config::default().record(pipe));
        for _ in 0..40 {
            screen.run(1000);
            screen.client.send(&[7; 4000]).unwrap();
        }
        screen
    });
    let patience = Instant::now() + Duration::from_secs(60);
    for mut screen in screens {
        let stalled = |event: &Event| matches!(event, Event::WriteFailed { reason, .. } if reason.contains("does not answer"));
        while !screen.events().iter().any(stalled) {
            assert!(Instant::now() < patience, "no event came");
            std::thread::sleep(Duration::from_millis(10));
        }
        assert!(screen.run(1000) >= 30);
        screen.finish();
    }
}

#[test]
fn a_match_that_never_starts_leaves_the_old_file_alone() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "yesterday's match").unwrap();
    Screen::offline(Config::default().record(file.path()).manual_ready()).run(500);
    assert_eq!(fs::read(&file).unwrap(), b"yesterday's match");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_event_and_the_match_goes_on() {
    use std::time::{Duration, Instant};

    use frame_sync_client::Event;

    let mut screen = Screen::offline(Config::default().record("/dev/full"));
    screen.run(500);
    let patience = Instant::now() + Duration::from_secs(60);
    let reason = loop {
        if let Some(Event::WriteFailed { reason, .. }) = screen.client.poll_event() {
            break reason;
        }
        assert!(Instant::now() < patience, "no event came");
        std::thread::sleep(Duration::from_millis(1));
    };
    assert!(reason.contains("No space left"), "{reason}");
    assert!(screen.run(1000) >= 30);
    screen.finish();
    assert!(matches!(screen.events()[..], [Event::Ended { .. }]));
}
