//! The spool, on a real disk and under real signals.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

use relay_server::RefusalKind;

use super::backend::{Request, backend};
use super::exit::interrupt;
use super::{Home, Serving, json};
use crate::players::{Players, wait_for};

pub(super) const SERVE: &str = "serve --secret-file secret --admin 127.0.0.1:0";
const FOLDER: &str = "state/relay-server/spool/relay-1";
/// The file that each result is first written to. Anything else in its place breaks the spool.
pub(super) const PARTIAL: &str = "state/relay-server/spool/relay-1/partial";

pub(super) fn matches_in(lines: &str) -> Vec<String> {
    let id = |line| json(line)["match"].as_str().unwrap().to_owned();
    lines.lines().map(id).collect()
}

fn files(home: &Home) -> Vec<PathBuf> {
    let files = home.path(FOLDER).read_dir().unwrap();
    let mut files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    files.sort();
    files
}

fn results(home: &Home) -> Vec<PathBuf> {
    let files = files(home).into_iter();
    files.filter(|path| path.extension().is_some()).collect()
}

/// Plays a match whose result the backend refuses, and gives that result.
fn refused_result(relay: &Serving, backend: &TcpListener, id: &str) -> String {
    Players::duel(relay.address, id).finish();
    let request = Request::accept(backend);
    let body = request.body.clone();
    request.answer_with(500, "retry-after: 600\r\n");
    body
}

fn take(backend: &TcpListener) -> String {
    let request = Request::accept(backend);
    let body = request.body.clone();
    request.answer(200);
    body
}

#[test]
fn a_result_and_its_end_outlive_a_kill_and_an_orderly_stop() {
    for orderly in [false, true] {
        let (backend, home, words) = backend();
        let mut relay = home.serve(&words);
        let result = refused_result(&relay, &backend, "m");
        if orderly {
            interrupt(&relay);
            assert!(relay.exited_with(1).err.contains("for the next start"));
        }
        let mut relay = relay.kill().serve(&words);
        assert_eq!(take(&backend), result);
        wait_for(|| results(&relay.home).is_empty().then_some(()));
        relay.stop();

        let again = format!("{words} --workers 3 --listen {}", relay.address);
        let mut relay = relay.kill().serve(&again);
        assert_eq!(
            Players::join(&[relay.address], "m", 2).refusal(1),
            RefusalKind::Ended
        );
        assert_eq!(relay.stop().out, "");
        assert!(
            backend.accept().is_err(),
            "a delivered result was sent again"
        );
    }
}

#[test]
fn no_relay_starts_on_the_port_of_one_that_still_has_its_results() {
    let (backend, home, words) = backend();
    let relay = home.serve(&words);
    let result = refused_result(&relay, &backend, "m");
    relay.signal("TERM");
    relay.home.logged("waiting for the last results");
    let listen = format!("--listen {}", relay.address);
    let early = Home::new().run(&format!("{SERVE} {listen}"));
    assert!(early.code == 1 && early.err.contains("cannot bind"));
    let _relay = relay.kill().serve(&format!("{words} {listen}"));
    assert_eq!(take(&backend), result);
}

#[test]
fn only_its_owner_can_read_the_spool_wherever_it_is() {
    for (words, place) in [
        ("serve --open", "state/relay-server/spool"),
        (
            "XDG_STATE_HOME=relative HOME=me serve --open",
            "me/.local/state/relay-server/spool",
        ),
        ("STATE_DIRECTORY=unit:other serve --open", "unit/spool"),
        ("STATE_DIRECTORY=unit serve --open --spool mine", "mine"),
    ] {
        let relay = Home::new().serve(words);
        let folder = relay.home.path(place).join("relay-1");
        let files = folder.read_dir().unwrap().map(|file| file.unwrap().path());
        for path in files.chain([folder.clone(), relay.home.path(place)]) {
            assert_eq!(
                path.metadata().unwrap().permissions().mode() & 0o077,
                0,
                "{path:?}"
            );
        }
    }
}

#[test]
fn a_place_that_cannot_be_written_stops_the_start_with_the_cure() {
    let ran = Home::new().run("serve --open --spool secret/spool");
    assert_eq!(ran.code, 1);
    assert!(
        ran.err.contains("cannot use the spool secret/spool") && ran.err.contains("--spool DIR")
    );
    assert!(!ran.err.contains("listening"));
}

#[test]
fn a_damaged_entry_holds_up_no_other() {
    let (backend, home, words) = backend();
    let relay = home.serve(&words);
    let sent = ["cut", "whole"].map(|id| refused_result(&relay, &backend, id));
    let home = relay.kill();
    let cut = results(&home).remove(0);
    fs::write(&cut, &fs::read(&cut).unwrap()[..200]).unwrap();
    fs::create_dir(home.path(FOLDER).join("0.both")).unwrap();
    let ended = home.path(FOLDER).join("ended");
    fs::write(
        &ended,
        [b"\xff\0 1\n", &*fs::read(&ended).unwrap(), b"1 cut"].concat(),
    )
    .unwrap();

    let relay = home.serve(&words);
    assert_eq!(take(&backend), sent[1]);
    assert_eq!(relay.metric("relay_spool_damaged"), 2.0);
    relay
        .home
        .logged(cut.file_name().unwrap().to_str().unwrap());
    assert!(cut.exists());
    relay.home.logged("are forgotten lines=2");
    assert_eq!(
        Players::join(&[relay.address], "cut", 2).refusal(0),
        RefusalKind::Ended
    );
}

#[test]
fn a_folder_that_cannot_be_opened_is_named_and_stops_no_start() {
    let home = Home::new().with("spool/relay-1", "a file");
    std::os::unix::fs::symlink("nowhere", home.path("spool/relay-2")).unwrap();
    let relay = home.serve(&format!("{SERVE} --spool spool"));
    assert!(relay.home.logged("cannot be opened").contains("relay-1"));
    assert!(relay.home.logged("spool at").contains("relay-3"));
}

#[test]
fn a_spool_that_fails_keeps_new_matches_out_and_no_result_back_and_catches_up() {
    let (backend, home, words) = backend();
    let relay = home.serve(&words);
    fs::create_dir(relay.home.path(PARTIAL)).unwrap();
    let result = refused_result(&relay, &backend, "m");
    assert_eq!(relay.metric("relay_spool_unwritten"), 1.0);
    relay.await_metric("relay_spool_failures_total", |count| count > 0.0);
    relay.home.logged("the spool is full");
    assert_eq!(
        Players::join(&[relay.address], "next", 1).refusal(0),
        RefusalKind::Full
    );
    fs::remove_dir(relay.home.path(PARTIAL)).unwrap();
    relay.await_metric("relay_spool_unwritten", |count| count == 0.0);
    relay.home.logged("the spool has room");
    let _relay = relay.kill().serve(&words);
    assert_eq!(take(&backend), result);
}

#[test]
fn nobody_is_told_before_the_disk_has_answered_and_one_that_hangs_is_not_awaited_for_ever() {
    let relay = Home::new().serve(SERVE);
    // Opening a FIFO waits for a reader.
    let made = Command::new("mkfifo")
        .arg(relay.home.path(PARTIAL))
        .status();
    assert!(made.unwrap().success());
    let mut other = Players::duel(relay.address, "other");
    let mut duel = Players::duel(relay.address, "m");
    std::thread::scope(|scope| {
        scope.spawn(|| {
            duel.finish();
            assert_eq!(relay.metric("relay_spool_failures_total"), 1.0);
        });
        other.exchange();
        wait_for(|| (!relay.home.read("out").is_empty()).then_some(()));
        assert_eq!(relay.metric("relay_spool_failures_total"), 1.0);
    });
}

#[test]
fn relays_that_share_the_state_folder_keep_to_their_own_results() {
    let shared = Home::new();
    let start = |home: Home, words: &str| {
        home.serve_with(words, |command| {
            command.env("XDG_STATE_HOME", shared.path("state"))
        })
    };
    let (first, second) = (backend(), backend());
    let absolute = |name| format!("-file {}", first.1.path(name).display());
    let words = first
        .2
        .replace("-file secret", &absolute("secret"))
        .replace("-file hook", &absolute("hook"));
    let relay = start(first.1, &words);
    let result = refused_result(&relay, &first.0, "m");
    // The same settings, while the first runs.
    let twin = start(Home::new(), &words);
    assert_eq!(twin.metric("relay_webhook_pending"), 0.0);
    let home = relay.kill();

    let other = start(second.1, &second.2);
    other
        .home
        .logged("results wait for a relay with other settings");
    assert_eq!(other.metric("relay_webhook_pending"), 0.0);
    Players::duel(other.address, "m");
    let _relay = start(home, &words);
    assert_eq!(take(&first.0), result);
}

#[test]
fn results_follow_their_webhook_to_a_relay_on_another_port() {
    let (backend, home, words) = backend();
    let relay = home.serve(&words);
    let (result, address) = (refused_result(&relay, &backend, "m"), relay.address);
    let mut hookless = relay.kill().serve(&format!("{SERVE} --listen {address}"));
    hookless.home.logged("give --webhook to deliver them");
    hookless.signal("TERM");
    hookless.exited_with(1);
    let relay = hookless
        .kill()
        .serve(&format!("{words} --listen {address}"));
    Request::accept(&backend).answer_with(500, "retry-after: 600\r\n");
    let _relay = relay.kill().serve(&words);
    assert_eq!(take(&backend), result);
}

#[test]
fn a_full_spool_keeps_new_matches_out_until_it_has_room() {
    let (backend, home, words) = backend();
    let home = home.serve(&words).kill();
    // 17 results of 15.5 MiB.
    let content = format!("id AA== \"{}\"", "x".repeat(31 << 19));
    let record = format!("1 {:08x} {content}\n", crc32fast::hash(content.as_bytes()));
    let first = home.path(FOLDER).join("0.webhook");
    fs::write(&first, record).unwrap();
    for name in 1..17 {
        fs::hard_link(&first, home.path(FOLDER).join(format!("{name}.webhook"))).unwrap();
    }
    let relay = home.serve(&words);
    relay.home.logged("the spool is full");
    assert_eq!(relay.metric("relay_spool_full"), 1.0);
    assert_eq!(
        Players::join(&[relay.address], "early", 1).refusal(0),
        RefusalKind::Full
    );
    take(&backend);
    relay.home.logged("the spool has room");
    Players::duel(relay.address, "late");
}

#[test]
fn a_spool_of_version_1_opens_whole() {
    let mut home = Home::new();
    for (name, contents) in [
        ("label", include_str!("golden-spool/label")),
        ("ended", include_str!("golden-spool/ended")),
        ("1.output", include_str!("golden-spool/1.output")),
    ] {
        home = home.with(&format!("{FOLDER}/{name}"), contents);
    }
    let mut relay = home.serve(&format!("{SERVE} --spool state/relay-server/spool"));
    for id in ["delivered", "waiting"] {
        assert_eq!(
            Players::join(&[relay.address], id, 2).refusal(0),
            RefusalKind::Ended
        );
    }
    assert_eq!(matches_in(&relay.stop().out), ["waiting"]);
}
