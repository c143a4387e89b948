//! The client's own recording.

use std::fs;

use frame_sync_client::{Config, Replay, verify};

use crate::Screen;
use crate::game::Tally;

#[test]
fn a_recording_replaces_the_old_file_and_verifies() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, [7; 100_000]).unwrap();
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
