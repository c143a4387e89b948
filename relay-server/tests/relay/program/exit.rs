//! What stalls around the relay neither keeps it from exiting nor loses a result unnoticed.

use std::fs;
use std::io::{Read, Write};
use std::net::UdpSocket;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use super::backend::{Request, backend};
use super::spool::{PARTIAL, SERVE, matches_in};
use super::{Home, Reaped, Serving, json};
use crate::players::{Players, wait_for};

/// A stream on which a write waits for ever, and the end that nobody reads.
fn stalled() -> (OwnedFd, UnixStream) {
    let (mut stream, reader) = UnixStream::pair().unwrap();
    stream.set_nonblocking(true).unwrap();
    while stream.write(&[0; 1024]).is_ok() {}
    stream.set_nonblocking(false).unwrap();
    (stream.into(), reader)
}

/// Stops a relay that waits for its last results to be taken.
pub(super) fn interrupt(relay: &Serving) {
    relay.signal("TERM");
    relay.home.logged("waiting for the last results");
    assert_eq!(relay.ask("GET /healthz", None).0, 200);
    assert!(relay.ask("GET /readyz", None).1.contains("draining"));
    relay.signal("INT");
}

#[test]
fn output_that_nobody_reads_holds_up_no_webhook_and_is_written_at_the_next_start() {
    let ((backend, home, words), (out, _reader)) = (backend(), stalled());
    let mut relay = home.serve_with(&words, |command| command.stdout(out));
    let results = ["first", "second"].map(|id| {
        Players::duel(relay.address, id).finish();
        let request = Request::accept(&backend);
        let body = request.body.clone();
        request.answer(200);
        body
    });
    wait_for(|| (relay.metric("relay_output_pending") == 2.0).then_some(()));
    interrupt(&relay);
    assert!(
        relay
            .exited_with(1)
            .err
            .contains("2 to standard output, 0 to the webhook")
    );
    let out = relay.kill().serve(&words).stop().out;
    assert_eq!(out.lines().collect::<Vec<_>>(), results);
    assert!(
        backend.accept().is_err(),
        "a delivered result was sent again"
    );
}

#[test]
fn a_log_that_nobody_reads_holds_up_no_match_result_or_drain() {
    let (home, (err, _reader)) = (Home::new(), stalled());
    // The log cannot tell the port.
    let free = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr();
    let address = free.unwrap();
    let words = format!("serve --secret-file secret --listen {address} --log-level trace");
    let child = Reaped(home.command(&words).stderr(err).spawn().unwrap());
    let mut relay = Serving {
        home,
        child,
        address,
    };
    Players::duel(address, "unlogged").finish();
    assert_eq!(json(&relay.stop().out)["status"], "agreed");
}

#[test]
fn every_result_that_neither_the_webhook_nor_the_spool_took_is_logged() {
    // More than one statement of the log may write at once.
    const MATCHES: usize = 120;
    let (_backend, home, words) = backend();
    let mut relay = home.serve(&format!("{words} --log-format json --drain-timeout 10ms"));
    for n in 0..MATCHES {
        Players::join(&[relay.address], &format!("m{n}"), 1).exchange();
    }
    // The stop ends them all.
    fs::create_dir(relay.home.path(PARTIAL)).unwrap();
    interrupt(&relay);
    let ran = relay.exited_with(1);
    assert_eq!(ran.out.lines().count(), MATCHES);
    let logged = ran.err.lines().map(json);
    let logged = logged.filter_map(|line| line["result"].as_str().map(str::to_owned));
    assert!(logged.eq(ran.out.lines()));
}

#[test]
fn output_that_does_not_wait_for_its_reader_loses_and_tears_nothing() {
    let (out, mut reader) = stalled();
    let out = UnixStream::from(out);
    out.set_nonblocking(true).unwrap();
    let mut relay = Home::new().serve_with(SERVE, |command| command.stdout(OwnedFd::from(out)));
    for id in ["first", "second"] {
        Players::duel(relay.address, id).finish();
    }
    relay.await_metric("relay_output_pending", |count| count == 2.0);
    relay.signal("TERM");
    let mut text = String::new();
    reader.read_to_string(&mut text).unwrap();
    relay.exited();
    assert_eq!(
        matches_in(text.trim_start_matches('\0')),
        ["first", "second"]
    );
}

#[test]
fn output_on_a_disk_that_fills_and_is_freed_loses_and_tears_nothing() {
    // The limit counts blocks of 512 bytes, and leaves room for a part of a line.
    const FILLED: usize = 128 * 512 - 100;
    let home = Home::new().with("results", "\n".repeat(FILLED));
    let mut relay = home.serve_after("ulimit -f 128; exec >>results", SERVE);
    for id in ["first", "second"] {
        Players::duel(relay.address, id).finish();
    }
    relay.await_metric("relay_output_failures_total", |count| count > 0.0);
    assert_eq!(relay.metric("relay_output_pending"), 2.0);
    let size = || relay.home.path("results").metadata().unwrap().len();
    wait_for(|| (size() == FILLED as u64).then_some(()));
    fs::write(relay.home.path("results"), "").unwrap();
    relay.stop();
    assert_eq!(matches_in(&relay.home.read("results")), ["first", "second"]);
}

#[test]
#[cfg(target_os = "linux")]
fn closed_output_keeps_its_results_for_the_next_start() {
    let mut relay = Home::new().serve_after("exec >&-", SERVE);
    Players::duel(relay.address, "kept").finish();
    relay.await_metric("relay_output_failures_total", |count| count > 0.0);
    interrupt(&relay);
    relay.exited_with(1);
    assert_eq!(matches_in(&relay.kill().serve(SERVE).stop().out), ["kept"]);
}

#[test]
fn a_disk_that_hangs_holds_up_no_result_and_no_exit() {
    let words = "serve --secret-file secret --record replays --drain-timeout 0s";
    let mut relay = Home::new().serve(words);
    let _duel = Players::duel(relay.address, "recorded");
    let replay = wait_for(|| relay.home.path("replays").read_dir().unwrap().next());
    // Opening a FIFO waits for a reader.
    let fifo = relay.home.path("fifo");
    assert!(
        Command::new("mkfifo")
            .arg(&fifo)
            .status()
            .unwrap()
            .success()
    );
    fs::rename(fifo, replay.unwrap().path()).unwrap();
    relay.signal("TERM");
    relay.home.logged("match ended");
    relay.signal("INT");
    let ran = relay.exited_with(1);
    assert_eq!(json(&ran.out)["reason"], "stopped");
    assert!(
        ran.err
            .contains("the disk that takes the replays, is stuck")
    );
}
