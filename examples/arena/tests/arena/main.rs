//! The program, without a display. Nothing here announces or looks for a game.

use std::process::{Command, Output};

const GOLDEN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden.replay");

fn arena(arguments: &[&str]) -> (Option<i32>, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_arena"));
    let Output {
        status,
        stdout,
        stderr,
    } = command
        .args(arguments)
        .env_remove("DISPLAY")
        .output()
        .unwrap();
    (
        status.code(),
        String::from_utf8(stdout).unwrap(),
        String::from_utf8(stderr).unwrap(),
    )
}

#[test]
fn bots_agree_on_a_lossy_link_and_so_does_their_recording() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/bots.replay");
    let (code, played, log) = arena(&[
        "--headless",
        "--bots",
        "4",
        "--seconds",
        "2",
        "--link",
        "lte",
        "--record",
        path,
    ]);
    assert_eq!(code, Some(0), "{log}");
    assert!(
        log.contains("through 127.0.0.1:") && log.contains("all 4 agree"),
        "{log}"
    );
    let (code, replayed, log) = arena(&["replay", path, "--headless"]);
    assert_eq!((code, replayed), (Some(0), played), "{log}");
}

#[test]
fn pairs_of_bots_agree_with_rollback_and_so_does_their_recording() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/pairs.replay");
    let options = "--headless --two --bots 2 --seconds 2 --link lte --record".split(' ');
    let (code, played, log) = arena(&Vec::from_iter(options.chain([path])));
    assert_eq!(code, Some(0), "{log}");
    assert!(
        played.contains("Bot 1 2") && played.contains("Bot 2 2"),
        "{played}"
    );
    let (code, replayed, log) = arena(&["replay", path, "--headless"]);
    assert_eq!((code, replayed), (Some(0), played), "{log}");
}

#[test]
fn bots_play_in_a_room_of_a_relay_and_a_wrong_code_is_named() {
    let secret = relay_server::Secret::from_text(&"s".repeat(32)).unwrap();
    let config = relay_server::Config::new(secret).rooms(true);
    let server = relay_server::Server::bind(([127, 0, 0, 1], 0).into(), config).unwrap();
    let relay = server.local_addr().to_string();
    let common = [
        "--headless",
        "--bots",
        "2",
        "--seconds",
        "1",
        "--relay",
        &relay,
    ];
    let (code, _, log) = arena(&[&common[..], &["host"]].concat());
    assert!(code == Some(0) && log.contains("all 2 agree"), "{log}");
    let (code, _, log) = arena(&[&common[..], &["join", "000-000-000"]].concat());
    assert!(
        code == Some(1) && log.contains("no room has that code"),
        "{log}"
    );
}

#[test]
fn the_golden_replay_comes_to_its_checksum() {
    let (code, printed, log) = arena(&["replay", GOLDEN, "--headless"]);
    assert_eq!(code, Some(0), "{log}");
    assert_eq!(printed.trim_end(), include_str!("../golden.txt").trim_end());
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_display_it_names_headless() {
    let (code, _, log) = arena(&[]);
    assert_eq!(code, Some(1));
    assert!(
        log.contains("no display") && log.contains("--headless") && !log.contains("panic"),
        "{log}"
    );
}

#[test]
fn a_file_that_is_no_replay_is_named() {
    for file in ["missing.replay", "Cargo.toml"] {
        let (code, _, log) = arena(&["replay", file]);
        assert_eq!(code, Some(1));
        assert!(log.contains(file), "{log}");
    }
}

#[test]
fn wrong_usage_exits_with_2() {
    for options in [
        "--bots 9",
        "--bots 0",
        "--seconds 0",
        "--link modem",
        "join",
    ] {
        let arguments: Vec<&str> = options.split(' ').chain(["--headless"]).collect();
        assert_eq!(arena(&arguments).0, Some(2), "{options}");
    }
}
