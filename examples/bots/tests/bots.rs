//! The program, as its users run it.

use std::fs;
use std::process::Command;

/// The exit code, standard output and standard error.
fn bots(arguments: &[&str]) -> (i32, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_bots"))
        .args(arguments)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.code().unwrap(),
        text(output.stdout),
        text(output.stderr),
    )
}

#[test]
fn a_script_is_played_and_what_each_seat_executed_is_written() {
    let directory = tempfile::tempdir().unwrap();
    let path = |name: &str| directory.path().join(name).to_str().unwrap().to_owned();
    let script =
        "\u{feff}time_ms,player,payload_hex\r\n0,1,AA\r\n\r\n 100, 1, 0b0c \r\n900,0,ff\r\n";
    fs::write(path("script.csv"), script).unwrap();
    let (code, out, log) = bots(&[
        "--script",
        &path("script.csv"),
        "--seconds",
        "0.9",
        "--link",
        "lte",
        "--out",
        &path("out"),
    ]);
    assert_eq!(code, 0, "{log}");
    assert!(
        out.contains("seat 1") && out.contains("each of 2 commands"),
        "{out}"
    );
    let [first, second] =
        ["out/seat-0.csv", "out/seat-1.csv"].map(|name| fs::read_to_string(path(name)).unwrap());
    assert_eq!(first, second);
    let rows: Vec<_> = first
        .lines()
        .map(|line| line.split_once(',').unwrap().1)
        .collect();
    assert_eq!(rows, ["player,payload_hex", "1,aa", "1,0b0c"]);
}

#[test]
fn a_desync_is_printed_with_its_seat_and_repaired() {
    let (code, out, log) = bots(&["--players", "3", "--desync", "2@5", "--seconds", "1"]);
    assert_eq!(code, 0, "{log}");
    assert!(out.contains("seat 2 diverged at frame 15"), "{out}");
}

#[test]
fn bots_that_end_in_different_states_exit_1() {
    let (code, out, _) = bots(&[
        "--players",
        "2",
        "--desync",
        "0@5",
        "--seconds",
        "1",
        "--json",
    ]);
    let report: serde_json::Value = serde_json::from_str(&out).unwrap();
    assert_eq!((code, &report["ok"]), (1, &false.into()));
    assert_eq!(report["matches"][0]["result"], "disputed");
}

#[test]
fn bad_input_is_named_and_wrong_usage_exits_2() {
    for (arguments, expected, words) in [
        ("--players 0", 2, "1..=128"),
        ("--link dialup", 2, "lte"),
        ("--seconds nan", 2, "above 0"),
        ("--relay 127.0.0.1:1", 2, "--secret-file"),
        ("--desync 9@10", 2, "seat 9"),
        ("--desync 0@100 --seconds 1", 2, "raise --seconds"),
        ("--players 3 --seats 2", 2, "do not fit"),
        ("--script missing.csv", 1, "missing.csv"),
        ("--ticket nonsense", 1, "not a JWT"),
    ] {
        let (code, out, log) = bots(&arguments.split(' ').collect::<Vec<_>>());
        assert!(
            code == expected && out.is_empty() && log.contains(words),
            "{arguments}: {code}, {log}"
        );
    }
}

#[test]
#[cfg(unix)]
fn an_endless_or_huge_file_is_refused() {
    let huge = tempfile::NamedTempFile::new().unwrap();
    huge.as_file().set_len(900_000_000).unwrap();
    for file in ["/dev/zero", huge.path().to_str().unwrap()] {
        let traces = tempfile::tempdir().unwrap();
        for name in ["link.up", "link.down"] {
            std::os::unix::fs::symlink(file, traces.path().join(name)).unwrap();
        }
        for arguments in [
            &["--script", file][..],
            &["--relay", "127.0.0.1:1", "--secret-file", file],
            &["--link", &format!("trace:{}/link", traces.path().display())],
        ] {
            let (code, _, log) = bots(arguments);
            let named = log.contains("MiB") || log.contains("too long");
            assert!(code != 0 && named, "{arguments:?}: {log}");
        }
    }
}

#[test]
fn a_match_id_cannot_steer_the_terminal() {
    let id = "\u{9b}2J\u{202e}";
    let (_, out, log) = bots(&[
        "--players",
        "1",
        "--seconds",
        "0.1",
        "--json",
        "--match",
        id,
    ]);
    assert!(out.is_ascii() && log.is_ascii(), "{out}{log}");
    let report: serde_json::Value = serde_json::from_str(&out).unwrap();
    assert_eq!(report["matches"][0]["match"], id);
}

#[test]
#[cfg(target_os = "linux")]
fn a_long_run_starts_in_little_memory() {
    use std::io::{BufRead, BufReader};

    let mut child = Command::new(env!("CARGO_BIN_EXE_bots"))
        .args(["--seconds", "43000", "--matches", "2", "--players", "10"])
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    // The first line of progress comes when the first match has its script.
    BufReader::new(child.stderr.take().unwrap()).lines().next();
    std::thread::sleep(std::time::Duration::from_secs(1));
    let status = fs::read_to_string(format!("/proc/{}/status", child.id()));
    child.kill().unwrap();
    child.wait().unwrap();
    let status = status.unwrap();
    let mut words = status
        .split_whitespace()
        .skip_while(|word| *word != "VmHWM:");
    let peak_kb: u32 = words.nth(1).unwrap().parse().unwrap();
    assert!(peak_kb < 100_000, "{peak_kb} kB");
}

#[test]
fn a_secret_in_utf16_without_its_mark_is_refused_and_not_misread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "a\0".repeat(32)).unwrap();
    let path = file.path().to_str().unwrap();
    let (code, _, log) = bots(&["--relay", "127.0.0.1:1", "--secret-file", path]);
    assert!(code != 0 && log.contains("save it as UTF-8"), "{log}");
}

#[test]
fn bots_on_udp_and_on_websocket_meet_in_a_room_by_its_code() {
    use std::io::{BufRead, BufReader};

    let config = relay_server::Config::new(test_kit::secret()).rooms(true);
    let loopback = ([127, 0, 0, 1], 0).into();
    let builder = relay_server::Server::builder(config).workers(2);
    let server = builder
        .web(relay_server::Web::new(loopback))
        .bind(loopback)
        .unwrap();
    let relay = server.local_addr().to_string();
    let web = format!("http://{}", server.web_addr().unwrap());
    let common = [
        "--relay",
        &relay,
        "--players",
        "1",
        "--seconds",
        "0.5",
        "--room",
    ];
    let mut host = Command::new(env!("CARGO_BIN_EXE_bots"))
        .args(common)
        .args(["new", "--seats", "2"])
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(host.stderr.take().unwrap()).lines();
    let first = lines.next().unwrap().unwrap();
    let code = first.strip_prefix("room ").unwrap().to_lowercase();
    let typo = bots(&[&common[..], &["000 000 000"]].concat());
    let guest = bots(&[&common[..], &[&code, "--web", &web, "--path", "none"]].concat());
    assert!(host.wait().unwrap().success());
    assert!(guest.0 == 0 && guest.1.contains("seat 1"), "{guest:?}");
    assert!(
        typo.0 == 1 && typo.2.contains("no room has that code"),
        "{typo:?}"
    );
}

#[test]
fn a_room_that_was_reached_by_udp_puts_its_relays_web_port_on_the_tickets() {
    use frame_sync_client::{Params, Room, RoomConfig, RoomEvent};

    let loopback = ([127, 0, 0, 1], 0).into();
    let config = relay_server::Config::new(test_kit::secret()).rooms(true);
    let builder = relay_server::Server::builder(config).web(relay_server::Web::new(loopback));
    let server = builder.bind(loopback).unwrap();
    let config = RoomConfig::new("game", "1").relay(server.local_addr().to_string());
    let mut room = Room::create(Params::new("any", 1), config).unwrap();
    room.start().unwrap();
    let ticket = (0..3000).find_map(|_| {
        std::thread::sleep(test_kit::ms(10));
        match room.poll_event()? {
            RoomEvent::Started(ticket) => Some(ticket),
            _ => None,
        }
    });
    let own = format!("http://{}", server.web_addr().unwrap());
    assert_eq!(ticket.unwrap().claims().web(), [own]);
}
