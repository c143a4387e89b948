//! `relay-server ticket` and `relay-server replay`.

use std::time::{Duration, UNIX_EPOCH};

use frame_sync_proto::internal::{Entry, Put, ReplayEncoder, Setup};
use relay_server::{Claims, Frame, Instance, Params, Role, Seat};

use super::{Home, json};
use crate::players::{Players, secret};

#[test]
fn every_claim_has_a_flag() {
    let ran = Home::new().run(
        "ticket --secret-file v2=secret --match m --seats 4 --role referee --relay a:1 b:2 \
         --relay c:3 --exp 2000 --nbf 1000 --tick-ms 50 --multiple 3 --build 1.4 --checksum-ms 500 \
         --spectator-delay-ms 7 --max-pause-ms 8 --pauses 9 --load-timeout-ms 10 --min-seats 2 \
         --host-starts --data map",
    );
    let ms = Duration::from_millis;
    let params = Params::new("m", 4)
        .with_tick(ms(50))
        .with_multiple(3)
        .with_build("1.4")
        .with_checksum_interval(ms(500))
        .with_spectator_delay(ms(7))
        .with_max_pause(ms(8))
        .with_pauses(9)
        .with_load_timeout(ms(10))
        .with_min_seats(2)
        .with_host_starts(true)
        .with_data("map");
    let claims = Claims::new(
        params,
        Role::Referee,
        ["a:1", "b:2", "c:3"],
        UNIX_EPOCH + ms(2_000_000),
    );
    let ticket = claims
        .with_not_before(UNIX_EPOCH + ms(1_000_000))
        .sign(&secret().with_id("v2"));
    assert_eq!(ran.out.trim_end(), ticket.unwrap().as_str());
}

#[test]
fn each_run_gives_a_spectator_another_ticket() {
    let words =
        "ticket --secret-file secret --match m --seats 2 --relay a:1 --exp 9 --role spectator";
    assert_ne!(Home::new().run(words).out, Home::new().run(words).out);
}

#[test]
fn a_ticket_that_cannot_work_is_wrong_usage() {
    for (flags, message) in [
        ("--relay a:1", "needs --seat"),
        ("--relay a:1 --seat 2", "seat 2 is out of range"),
        ("--relay a --seat 0", "is not host:port"),
        (
            "--relay a:1 --seat 0 --exp 1800000000000",
            "not milliseconds",
        ),
    ] {
        let ran = Home::new().run(&format!(
            "ticket --secret-file secret --match m --seats 2 {flags}"
        ));
        assert!(ran.code == 2 && ran.err.contains(message), "{}", ran.err);
    }
}

#[test]
fn the_export_of_a_match_is_what_its_players_executed() {
    let mut relay = Home::new().serve("serve --secret-file secret --record .");
    let (desk, address) = (Home::new(), relay.address);
    let command =
        format!("ticket --secret-file secret --match m --seats 2 --relay {address} --seat");
    let mut duel = Players::holding([0, 1].map(|seat| desk.run(&format!("{command} {seat}")).out));
    duel.exchange();
    duel.finish();
    let expected = format!("frame,player,payload_hex\n{}\n", duel.rows().join("\n"));
    drop(duel);

    let file = format!(
        "m-{}.replay",
        json(&relay.stop().out)["instance"].as_str().unwrap()
    );
    assert_eq!(
        relay.home.run(&format!("replay export {file}")).out,
        expected
    );
    let summary = relay.home.run(&format!("replay inspect {file}")).out;
    assert!(
        summary.contains("[1,1]") && summary.contains("the players finished it"),
        "{summary}"
    );
}

/// A replay in which seat 0 sends each of `commands` in a frame of its own, and seat 1 holds 0xff.
fn replay(commands: &[u8], checksum: u64) -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = ReplayEncoder::new(&Setup::new(Params::new("m", 2), Instance(1)), &mut file);
    for command in commands {
        let sent = Entry::Command {
            seat: Seat(0),
            payload: &[*command],
        };
        let held = Entry::Held {
            seat: Seat(1),
            payload: &[0xff],
        };
        encoder.frame(Vec::new().put(&sent).put(&held), &mut file);
    }
    encoder.checksum(Frame(0), checksum, &mut file);
    encoder.finish(&mut file);
    file
}

#[test]
fn a_cut_replay_warns_and_a_damaged_one_fails_after_what_could_be_read() {
    let mut file = replay(&[0xaa, 0xbb], 0);
    let at = file.iter().rposition(|byte| *byte == 0xbb).unwrap();
    let home = Home::new().with("cut", &file[..at]);
    file[at] = 0xbc;
    let home = home.with("damaged", file);
    for (name, code) in [("cut", 0), ("damaged", 1)] {
        let ran = home.run(&format!("replay export {name}"));
        assert_eq!(
            (ran.code, &*ran.out),
            (code, "frame,player,payload_hex\n0,0,aa\n")
        );
        assert!(
            ran.err
                .contains(&format!("is {name} at byte {}, before frame 1", at - 8))
        );
    }
    assert!(
        home.run("replay export --held cut")
            .out
            .ends_with("hex\n0,1,ff\n")
    );
    assert!(
        home.run("replay inspect secret")
            .err
            .contains("it is not a replay")
    );
}

#[test]
fn a_replays_text_cannot_steer_the_terminal() {
    let (id, mut file) = ("\u{9b}2J\u{202e}\u{7f}", Vec::new());
    ReplayEncoder::new(&Setup::new(Params::new(id, 2), Instance(1)), &mut file).finish(&mut file);
    let home = Home::new().with("a", file).with("b", replay(&[1], 0));
    for command in ["inspect a", "inspect --json a", "diff a b"] {
        let out = home.run(&format!("replay {command}")).out;
        assert!(out.contains(r#""\u009b2J\u202e\u007f""#), "{out}");
    }
}

#[test]
#[cfg(unix)]
fn an_endless_or_huge_file_is_refused_unread() {
    let home = Home::new().with("huge", replay(&[1], 0));
    let huge = std::fs::File::options().write(true).open(home.path("huge"));
    huge.unwrap().set_len(900_000_000).unwrap();
    let ticket = "ticket --match m --seats 1 --seat 0 --relay a:1 --secret-file";
    for (command, file, words) in [
        ("replay inspect", "/dev/zero", "not a replay"),
        ("replay export", "huge", "larger than 512 MiB"),
        (ticket, "/dev/zero", "1 MiB"),
        (ticket, "huge", "1 MiB"),
    ] {
        let ran = home.run(&format!("{command} {file}"));
        assert!(ran.code != 0 && ran.err.contains(words), "{}", ran.err);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn inspect_lists_any_number_of_events_in_level_memory() {
    let (mut file, mut body) = (Vec::new(), Vec::new());
    let mut encoder = ReplayEncoder::new(&Setup::new(Params::new("m", 2), Instance(1)), &mut file);
    for _ in 0..1000 {
        body.put(&Entry::Paused { seat: Seat(0) });
        body.put(&Entry::Resumed);
    }
    (0..100).for_each(|_| encoder.frame(&body, &mut file));
    encoder.finish(&mut file);
    let home = Home::new().with("pauses", file);
    for flag in ["--json", "--"] {
        let output = std::process::Command::new("sh")
            .args(["-c", r#"ulimit -d 16000 && exec "$@""#, "sh"])
            .args([
                env!("CARGO_BIN_EXE_relay-server"),
                "replay",
                "inspect",
                flag,
            ])
            .arg(home.path("pauses"))
            .output();
        let out = String::from_utf8(output.unwrap().stdout).unwrap();
        assert_eq!(out.matches("the match resumes").count(), 100_000);
    }
}

#[test]
fn a_relay_with_an_audience_takes_the_tickets_that_name_it() {
    let relay = Home::new().serve("serve --secret-file secret --audience relay");
    let ticket = |flags: &str| {
        let command = "ticket --secret-file secret --match m --seats 2 --relay";
        let command = format!("{command} {} {flags}", relay.address);
        Home::new().run(&command).out
    };
    let _stranger = Players::holding([ticket("--seat 0 --audience shop")]);
    relay.home.logged("`aud` must name");
    let seats = ["--seat 0 --audience relay", "--seat 1 --audience relay"];
    Players::holding(seats.map(ticket)).exchange();
}

#[test]
fn replays_differ_even_if_nobody_reads_how() {
    let home = Home::new()
        .with("a", replay(&[1], 0))
        .with("b", replay(&[2], 0));
    let (_, closed) = std::io::pipe().unwrap();
    let status = home.command("replay diff a b").stdout(closed).status();
    assert_eq!(status.unwrap().code(), Some(1));
}

#[test]
fn diff_names_the_first_difference() {
    for (other, code, expected) in [
        (replay(&[1, 2], 0), 0, "the same 2 frames"),
        (
            replay(&[1, 3], 0),
            1,
            "frame 1 differs\n  first:  seat 0 sends 02;",
        ),
        (
            replay(&[1], 0),
            1,
            "second: (the recording stops before it)",
        ),
        (replay(&[1, 2], 9), 1, "the checksum after frame 0 differs"),
    ] {
        let ran = Home::new()
            .with("a", replay(&[1, 2], 0))
            .with("b", other)
            .run("replay diff a b");
        assert!(
            ran.code == code && ran.out.contains(expected),
            "{}",
            ran.out
        );
    }
}
