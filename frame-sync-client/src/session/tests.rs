//! Each part by itself, with no `Session` or socket.

use std::time::{Duration, Instant, SystemTime};

use frame_sync_proto::internal::*;
use frame_sync_proto::*;
use fsp::Entropy;

use super::feeder::{Effect, Feeder};
use super::links::Links;
use super::log::MatchLog;
use super::outbox::Outbox;
use crate::inbox::Inbox;
use crate::{CommandId, CommandOutcome, Event};

const ME: Seat = Seat(0);
const SEAL: Option<Seal> = Some(Seal([0; 12]));

fn setup() -> Setup {
    Setup::new(Params::new("m", 1), Instance(1))
}

fn push(log: &mut MatchLog, entry: Entry<'_>) {
    log.push(Vec::new().put(&entry), SEAL).unwrap();
}

/// A log in whose frame 0 the holder 7 has joined.
fn started() -> MatchLog {
    let mut log = MatchLog::new(1 << 20);
    log.enter(setup(), Entrance::Continue(Position::genesis(&setup())))
        .unwrap();
    let holder = Holder {
        id: 7,
        generation: 1,
    };
    push(
        &mut log,
        Entry::Joined {
            seat: ME,
            holder,
            data: &[],
        },
    );
    log
}

fn welcomed(outbox: &mut Outbox, logged: u32) {
    outbox
        .on_welcome(Some(Role::Player(ME)), Rates::default(), logged)
        .unwrap();
}

fn flush(outbox: &mut Outbox, log: &MatchLog) -> Vec<String> {
    let mut sent = Vec::new();
    outbox.flush((log.checkpoint().unwrap(), true), |_, message| {
        sent.push(match message {
            Up::Order(order) => String::from_utf8_lossy(order.payload).into(),
            Up::Request(request) => format!("{request:?}"),
        });
        true
    });
    sent
}

#[test]
fn the_outbox_sends_each_relay_what_the_log_lacks() {
    let (mut outbox, mut log, mut events) = (Outbox::new(7), started(), Inbox::default());
    welcomed(&mut outbox, 0);
    for payload in [b"a", b"b"] {
        outbox
            .push(Order {
                kind: OrderKind::default(),
                payload,
            })
            .unwrap();
    }
    outbox.leave();
    assert_eq!(flush(&mut outbox, &log), ["a", "b", "Leave"]);
    assert!(flush(&mut outbox, &log).is_empty());
    push(
        &mut log,
        Entry::Command {
            seat: ME,
            payload: b"a",
        },
    );
    outbox.settle(&log, &mut events);
    let outcome = CommandOutcome::Executed { frame: Frame(1) };
    assert_eq!(
        (events.pop(), events.pop()),
        (
            Some(Event::Command {
                id: CommandId(0),
                outcome
            }),
            None
        )
    );
    welcomed(&mut outbox, 1);
    assert_eq!(flush(&mut outbox, &log), ["b", "Leave"]);
}

#[test]
fn the_outbox_asks_for_a_pause_until_the_log_shows_one() {
    let (mut outbox, mut log) = (Outbox::new(7), started());
    outbox.pause(true);
    for _ in 0..2 {
        welcomed(&mut outbox, 0);
        assert_eq!(flush(&mut outbox, &log), ["Pause { change: 1 }"]);
    }
    outbox.pause(false);
    assert!(flush(&mut outbox, &log).is_empty());
    push(&mut log, Entry::Paused { seat: ME });
    assert_eq!(flush(&mut outbox, &log), ["Pause { change: 2 }"]);
    push(&mut log, Entry::Resumed);
    welcomed(&mut outbox, 0);
    assert!(flush(&mut outbox, &log).is_empty());
}

#[test]
fn a_resume_does_not_bring_back_the_pause_that_a_rewind_has_undone() {
    let (mut outbox, mut fork) = (Outbox::new(7), started());
    push(&mut fork, Entry::Paused { seat: ME });
    welcomed(&mut outbox, 0);
    outbox.pause(false);
    assert_eq!(flush(&mut outbox, &fork), ["Pause { change: 2 }"]);
    welcomed(&mut outbox, 0);
    assert!(flush(&mut outbox, &started()).is_empty());
}

#[test]
fn the_log_votes_with_its_records_until_a_frame_takes_their_place() {
    let mut log = started();
    log.push_records(0, Vec::new().put(&Entry::Left { seat: ME }), Seal([1; 12]))
        .unwrap();
    assert_eq!(
        log.tip().unwrap().index,
        Index {
            next: Frame(1),
            records: 2
        }
    );
    assert!(log.checkpoint().unwrap().playing().is_empty());
    assert!(log.push_records(1, &[], Seal([1; 12])).is_err());
    push(&mut log, Entry::Resumed);
    assert!(log.checkpoint().unwrap().playing().contains(ME));
}

#[test]
fn after_a_jump_the_log_votes_with_its_old_copy_and_the_feeder_fetches_the_gap() {
    let (mut log, mut ahead, mut feeder) = (started(), started(), Feeder::default());
    assert!(feeder.next(&mut log).is_some());
    push(&mut ahead, Entry::Resumed);
    let sealed = ahead.current().unwrap().sealed().unwrap().clone();
    log.enter(setup(), Entrance::Sealed(sealed.clone()))
        .unwrap();
    assert_eq!(log.tip().unwrap().index.next, Frame(1));

    feeder.on_welcome(&log, false, true);
    feeder.review(Instant::now(), &log, None, Duration::MAX);
    let fetch = Fetch {
        before: sealed.position,
        down_to: Frame(1),
    };
    assert_eq!(
        feeder.poll_effect(),
        Some(Effect::Tell(Request::Fetch(fetch)))
    );
    log.backfill(fetch.before, ahead.serve(fetch, 1000, &mut Vec::new()))
        .unwrap();
    assert_eq!(log.tip().unwrap().index.next, Frame(2));
    assert!(feeder.next(&mut log).is_some());
}

#[test]
fn the_links_serve_one_relay_at_a_time() {
    let (now, relays) = (Instant::now(), ["127.0.0.1:1", "127.0.0.1:2"]);
    let claims = Claims::new(
        Params::new("m", 1),
        Role::Player(ME),
        relays,
        SystemTime::now(),
    );
    let entrance = super::Entrance::Ticket(claims.sign(&Secret::from_key(b"key")).unwrap());
    let mut links = Links::new(
        now,
        entrance,
        &super::Options::default(),
        &mut Entropy::new(&[0; 32]),
    )
    .unwrap();
    for relay in [0, 1] {
        assert!(
            links.inquire(now, relay, true).0,
            "a new inquiry is due an offer"
        );
        let id = links.candidates()[relay].id().unwrap();
        assert_eq!(
            links.asked(id),
            None,
            "a welcome that was not asked for is ignored"
        );
        assert_eq!(
            (links.commit_to(relay), links.asked(id)),
            (Some(id), Some(relay))
        );
        assert!(links.primary().is_none());
        links.promote(now, id, relay, Epoch::default());
        assert!(links.is_primary(id) && links.inquired(id).is_none());
    }
}
