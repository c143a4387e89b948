//! The library's `Server`.

use std::io::ErrorKind;
use std::net::SocketAddr;

use frame_sync_client::Replay;
use frame_sync_proto::internal::route;
use relay_server::{AdminError, Builder, Config, EndReason, Event, Limits, MatchResult};
use relay_server::{OutcomeKind, RefusalKind, Seat, Server, Stats};

use crate::players::{PATIENCE, Players, secret, wait_for};

fn builder() -> Builder {
    Server::builder(Config::new(secret()))
}

fn start(builder: Builder) -> (Server, SocketAddr) {
    let server = builder.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = server.local_addr();
    (server, address)
}

fn match_on(worker: u16, workers: u16) -> String {
    let mut ids = (0..).map(|n| format!("match-{n}"));
    ids.find(|id| route(id) % workers == worker).unwrap()
}

fn event<T>(server: &Server, pick: impl FnMut(Event) -> Option<T>) -> T {
    let mut events = std::iter::from_fn(|| server.wait_event(PATIENCE));
    events.find_map(pick).expect("the event never came")
}

fn result(server: &Server) -> MatchResult {
    event(server, |event| match event {
        Event::Result(result) => Some(result),
        _ => None,
    })
}

fn play_on_three_workers(builder: Builder) -> Stats {
    let (server, address) = start(builder.workers(3));
    let mut duels = [0, 1, 2].map(|worker| Players::duel(address, &match_on(worker, 3)));
    let stats = server.stats();
    assert_eq!(
        (stats.matches, stats.players, server.matches().len()),
        (3, 6, 3)
    );
    for duel in &mut duels {
        duel.finish();
        assert_eq!(result(&server).outcome.kind, OutcomeKind::Agreed);
    }
    server.stats()
}

#[test]
#[cfg(target_os = "linux")]
fn the_kernel_takes_each_datagram_straight_to_its_worker() {
    assert_eq!(play_on_three_workers(builder()).handed_on, 0);
}

#[test]
fn without_the_kernel_workers_hand_datagrams_on() {
    assert!(play_on_three_workers(builder().steer_by_channel()).handed_on > 0);
}

#[test]
fn a_second_relay_cannot_take_the_port_until_the_first_is_dropped() {
    for (first, second) in [(1, 1), (1, 2), (2, 1), (2, 2)] {
        let (server, address) = start(builder().workers(first));
        let error = builder().workers(second).bind(address).unwrap_err();
        assert_eq!(
            error.kind(),
            ErrorKind::AddrInUse,
            "{first} and {second} workers"
        );
        drop(server);
        // A program that another test is just starting holds a copy of the socket for a moment.
        wait_for(|| builder().workers(second).bind(address).ok());
    }
}

#[test]
fn a_limit_holds_for_all_workers_together() {
    let mut limits = Limits::default();
    limits.matches = 1;
    let (server, address) = start(Server::builder(Config::new(secret()).limits(limits)).workers(2));
    let mut first = Players::duel(address, &match_on(0, 2));
    let refusal = Players::join(&[address], &match_on(1, 2), 1).refusal(0);
    assert_eq!(refusal, RefusalKind::Full);
    first.finish();
    drop(first);
    wait_for(|| (server.stats().matches == 0).then_some(()));
    Players::duel(address, &match_on(1, 2));
}

#[test]
fn orders_reach_the_worker_that_has_the_match() {
    let (server, address) = start(builder().workers(2));
    let id = match_on(1, 2);
    let mut duel = Players::duel(address, &id);
    assert_eq!(server.end("another"), Err(AdminError::NoSuchMatch));
    assert_eq!(server.kick(&id, Seat(2)), Err(AdminError::NoSuchSeat));
    server.kick(&id, Seat(1)).unwrap();
    assert_eq!(duel.refusal(1), RefusalKind::Removed);
    server.end(&id).unwrap();
    server.shutdown();
    assert_eq!(result(&server).outcome.reason, EndReason::Stopped);
}

#[test]
fn a_drain_moves_a_match_to_the_next_relay_whose_replay_is_whole() {
    let directory = tempfile::tempdir().unwrap();
    let [(old, from), (new, to)] =
        [0, 1].map(|_| start(builder().workers(2).record(directory.path())));
    let mut duel = Players::join(&[from, to], "moving", 2);
    duel.exchange();
    // On a loaded machine the match may have begun on either.
    let (old, new) = if old.stats().started == 1 {
        (old, new)
    } else {
        (new, old)
    };
    old.drain();
    wait_for(|| (old.stats().matches == 0).then_some(()));
    duel.exchange();
    duel.finish();
    let path = event(&new, |event| match event {
        Event::Recorded { path, .. } => Some(path),
        _ => None,
    });
    let replay = Replay::from_bytes(std::fs::read(path).unwrap()).unwrap();
    assert_eq!((replay.flaw(), replay.commands().count()), (None, 4));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported_and_the_match_goes_on() {
    let directory = tempfile::tempdir().unwrap();
    let (server, address) = start(builder().record(directory.path()));
    let mut duel = Players::duel(address, "unlucky");
    let file = wait_for(|| directory.path().read_dir().unwrap().next())
        .unwrap()
        .path();
    let full = directory.path().join("full");
    std::os::unix::fs::symlink("/dev/full", &full).unwrap();
    std::fs::rename(full, &file).unwrap();

    duel.exchange();
    let (path, cause) = event(&server, |event| match event {
        Event::RecordFailed { path, cause, .. } => Some((path, cause)),
        _ => None,
    });
    assert_eq!(
        (path, &*cause),
        (file, "No space left on device (os error 28)")
    );
    duel.exchange();
    duel.finish();
    assert_eq!(result(&server).outcome.kind, OutcomeKind::Agreed);
    assert_eq!(server.stats().record_failures, 1);
}

#[test]
fn what_cannot_work_fails_at_the_start() {
    let error = |builder: Builder| builder.bind(([127, 0, 0, 1], 0).into()).unwrap_err();
    assert_eq!(error(builder().workers(0)).kind(), ErrorKind::InvalidInput);
    assert_eq!(
        error(Server::builder(Config::open()).workers(2)).kind(),
        ErrorKind::InvalidInput
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    assert!(
        error(builder().record(file.path()))
            .to_string()
            .starts_with("cannot record into")
    );
}
