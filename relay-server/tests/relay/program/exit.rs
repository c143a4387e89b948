//! What stalls around the relay neither keeps it from exiting nor loses a result unnoticed.

use std::fs;
use std::io::Write;
use std::net::UdpSocket;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use super::backend::{Request, backend};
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
fn interrupt(relay: &Serving) {
    relay.signal("TERM");
    relay.home.logged("waiting for the last results");
    assert_eq!(relay.ask("GET /healthz", None).0, 200);
    assert!(relay.ask("GET /readyz", None).1.contains("draining"));
    relay.signal("INT");
}

#[test]
fn output_that_nobody_reads_holds_up_no_webhook_and_ends_in_the_log() {
    let ((backend, home, words), (out, _reader)) = (backend(), stalled());
    let words = format!("{words} --log-format json");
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
    let log = relay.exited_with(1).err;
    let logged = log.lines().map(json);
    let logged = logged.filter_map(|line| line["result"].as_str().map(str::to_owned));
    assert_eq!(logged.collect::<Vec<_>>(), results);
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
fn every_result_that_the_webhook_never_took_is_named() {
    // More than one statement of the log may write at once.
    const MATCHES: usize = 120;
    let (_backend, home, words) = backend();
    let mut relay = home.serve(&words);
    let join = |n| Players::join(&[relay.address], &format!("m{n}"), 1);
    for mut solo in (0..MATCHES).map(join) {
        solo.exchange();
        solo.finish();
    }
    interrupt(&relay);
    let ran = relay.exited_with(1);
    assert_eq!(ran.out.lines().count(), MATCHES);
    for result in ran.out.lines().map(json) {
        let line = format!("the relay is exiting id={}", result["id"]);
        assert!(ran.err.contains(&line), "{line}");
    }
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
