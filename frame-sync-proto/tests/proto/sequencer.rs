use frame_sync_proto::internal::{
    Digest, Entry, Holder, Order, OrderKind, Overrun, Rates, Replaced, Sequencer, Voters, entries,
};
use frame_sync_proto::{EndReason, Frame, Params, RemovalReason, Role, Seat, SeatSet};

const A: Seat = Seat(0);
const B: Seat = Seat(1);

fn holder(id: u64, generation: u32) -> Holder {
    Holder { id, generation }
}

/// A match of `seats` in which the first `players` have started.
fn started(players: u8, seats: usize) -> Sequencer {
    let mut sequencer = Sequencer::new(&Params::new("m", seats), Rates::default());
    for seat in (0..players).map(Seat) {
        join(&mut sequencer, seat);
    }
    sequencer.start(7);
    close(&mut sequencer);
    sequencer
}

fn join(sequencer: &mut Sequencer, seat: Seat) {
    sequencer.attach(seat, holder(1, 0)).unwrap();
    sequencer.ready(seat, b"");
}

fn close(sequencer: &mut Sequencer) -> Vec<u8> {
    let mut body = Vec::new();
    sequencer.close(&mut body).expect("a frame");
    body
}

fn read(body: &[u8]) -> Vec<Entry<'_>> {
    entries(body).map(Result::unwrap).collect()
}

fn plain(payload: &[u8]) -> Order<'_> {
    Order {
        kind: OrderKind::default(),
        payload,
    }
}

fn aimed(frame: u32, discard_late: bool) -> Order<'static> {
    Order {
        kind: OrderKind {
            held: false,
            target: Some(Frame(frame)),
            discard_late,
        },
        payload: b"aimed",
    }
}

fn command(seat: Seat, payload: &[u8]) -> Entry<'_> {
    Entry::Command { seat, payload }
}

fn seats(seats: &[u8]) -> SeatSet {
    seats.iter().copied().map(Seat).collect()
}

#[test]
fn a_burst_drains_at_the_seats_rate() {
    let mut sequencer = started(1, 1);
    for _ in 0..400 {
        sequencer.submit(A, plain(b"x")).unwrap();
    }
    let counts: Vec<usize> = (0..10)
        .map(|_| read(&close(&mut sequencer)).len())
        .collect();
    assert_eq!(counts, [256, 16, 17, 17, 17, 17, 17, 17, 17, 9]);
}

#[test]
fn a_seat_cannot_queue_beyond_its_window() {
    let mut sequencer = started(2, 2);
    assert_eq!(
        (0..600)
            .filter(|_| sequencer.submit(A, plain(b"")).is_ok())
            .count(),
        512
    );
    assert_eq!(
        (0..600)
            .filter(|_| sequencer.submit(B, plain(&[0; 4096])).is_ok())
            .count(),
        8
    );
    assert_eq!(started(1, 1).submit(A, plain(&[0; 4097])), Err(Overrun));
}

#[test]
fn a_full_frame_is_shared_by_bytes_whatever_the_size_of_the_commands() {
    let mut sequencer = started(100, 100);
    let mut shares = [0_usize; 100];
    for _ in 0..600 {
        for seat in 0..100 {
            let payload = vec![0; if seat % 2 == 0 { 4096 } else { 200 }];
            while sequencer.submit(Seat(seat), plain(&payload)).is_ok() {}
        }
        let body = close(&mut sequencer);
        assert!(body.len() <= 16 * 1024);
        for entry in read(&body) {
            let Entry::Command { seat, payload } = entry else {
                panic!("{entry:?}")
            };
            shares[seat.index()] += payload.len();
        }
    }
    let (least, most) = (shares.iter().min().unwrap(), shares.iter().max().unwrap());
    assert!(
        *least > 80_000 && most * 10 < least * 11,
        "{least} to {most}"
    );
}

#[test]
fn no_seat_always_acts_first() {
    let mut sequencer = started(2, 2);
    let mut first = || {
        sequencer.submit(A, plain(b"")).unwrap();
        sequencer.submit(B, plain(b"")).unwrap();
        read(&close(&mut sequencer))[0].seat()
    };
    assert_ne!(first(), first());
}

#[test]
fn an_aimed_command_holds_back_only_its_own_seat() {
    let mut sequencer = started(2, 2);
    sequencer.submit(A, aimed(2, true)).unwrap();
    sequencer.submit(A, plain(b"after")).unwrap();
    sequencer.submit(B, plain(b"other")).unwrap();
    assert_eq!(read(&close(&mut sequencer)), [command(B, b"other")]);
    assert_eq!(
        read(&close(&mut sequencer)),
        [command(A, b"aimed"), command(A, b"after")]
    );
    sequencer.submit(A, aimed(2, true)).unwrap();
    sequencer.submit(A, aimed(2, false)).unwrap();
    assert_eq!(
        read(&close(&mut sequencer)),
        [Entry::Discarded { seat: A }, command(A, b"aimed")]
    );
    assert_eq!(sequencer.checkpoint().seat(A).commands, 4);
}

#[test]
fn a_command_cannot_aim_beyond_two_seconds() {
    let mut sequencer = started(1, 1);
    sequencer.submit(A, aimed(u32::MAX, true)).unwrap();
    assert_eq!(
        (0..100).position(|_| !close(&mut sequencer).is_empty()),
        Some(30)
    );
}

#[test]
fn a_new_connection_is_told_its_next_number_and_a_new_holder_starts_from_zero() {
    let mut sequencer = started(1, 1);
    sequencer.submit(A, plain(b"logged")).unwrap();
    close(&mut sequencer);
    sequencer.submit(A, plain(b"cleared")).unwrap();
    assert_eq!(sequencer.attach(A, holder(1, 1)), Ok((holder(1, 1), 1)));
    assert_eq!(close(&mut sequencer), b"");
    assert_eq!(sequencer.attach(A, holder(2, 0)), Ok((holder(2, 2), 0)));
    let returned = Entry::Returned {
        seat: A,
        holder: holder(2, 2),
    };
    assert_eq!(
        read(&close(&mut sequencer)),
        [Entry::Dropped { seat: A }, returned]
    );
    assert_eq!(sequencer.attach(A, holder(1, 1)), Err(Replaced));
}

#[test]
fn a_leave_comes_after_the_seats_commands() {
    let mut sequencer = started(2, 2);
    sequencer.submit(A, aimed(2, false)).unwrap();
    sequencer.leave(A);
    assert_eq!(close(&mut sequencer), b"");
    assert_eq!(
        read(&close(&mut sequencer)),
        [command(A, b"aimed"), Entry::Left { seat: A }]
    );
    assert_eq!(sequencer.checkpoint().voters.next(), seats(&[1]));
}

#[test]
fn a_pause_closes_no_frames_and_loses_nothing() {
    let mut sequencer = started(2, 2);
    sequencer.pause(B);
    assert_eq!(read(&close(&mut sequencer)), [Entry::Paused { seat: B }]);
    sequencer.submit(A, plain(b"held over")).unwrap();
    sequencer.detach(B);
    assert_eq!(sequencer.close(&mut Vec::new()), None);
    sequencer.unpause();
    assert_eq!(
        read(&close(&mut sequencer)),
        [
            Entry::Resumed,
            command(A, b"held over"),
            Entry::Dropped { seat: B }
        ]
    );
}

#[test]
fn nothing_follows_the_end() {
    let mut sequencer = started(1, 1);
    sequencer.end(EndReason::Stopped, true);
    close(&mut sequencer);
    sequencer.submit(A, plain(b"late")).unwrap();
    assert_eq!(sequencer.close(&mut Vec::new()), None);
}

#[test]
fn voters_change_one_at_a_time_and_never_by_a_drop() {
    let mut sequencer = started(3, 4);
    sequencer.detach(B);
    sequencer.remove(A, RemovalReason::Kicked);
    join(&mut sequencer, Seat(3));
    for (voters, changing) in [
        (&[0, 1, 2][..], Some(Seat(3))),
        (&[0, 1, 2, 3], Some(A)),
        (&[1, 2, 3], None),
    ] {
        close(&mut sequencer);
        let seats = seats(voters);
        assert_eq!(sequencer.checkpoint().voters, Voters { seats, changing });
        sequencer.note(Entry::Settled {
            seat: changing.unwrap_or(B),
        });
    }
}

fn close_record(sequencer: &mut Sequencer) -> Vec<u8> {
    let mut body = Vec::new();
    assert_eq!(sequencer.close(&mut body), None);
    assert_eq!(sequencer.close_record(&mut body), !body.is_empty());
    body
}

#[test]
fn a_record_is_logged_in_a_pause_and_begins_the_next_frame() {
    let mut sequencer = started(3, 3);
    sequencer.pause(B);
    close(&mut sequencer);
    sequencer.remove(A, RemovalReason::Kicked);
    sequencer.submit(B, plain(b"held over")).unwrap();
    let removed = Entry::Removed {
        seat: A,
        reason: RemovalReason::Kicked,
    };
    assert_eq!(read(&close_record(&mut sequencer)), [removed]);
    assert_eq!(close_record(&mut sequencer), b"");
    sequencer.unpause();
    assert_eq!(
        read(&close(&mut sequencer)),
        [removed, Entry::Resumed, command(B, b"held over")]
    );
}

#[test]
fn reports_count_after_the_end_until_they_are_concluded() {
    let mut sequencer = started(3, 3);
    sequencer.report(Role::Player(A), b"red");
    sequencer.end(EndReason::Stopped, true);
    close(&mut sequencer);
    assert_eq!(sequencer.checkpoint().result(), Some(&b"red"[..]));
    sequencer.report(Role::Referee, b"blue");
    sequencer.conclude();
    close_record(&mut sequencer);
    sequencer.report(Role::Player(B), b"red");
    assert_eq!(close_record(&mut sequencer), b"");
    let checkpoint = sequencer.checkpoint();
    assert_eq!(
        (checkpoint.result(), checkpoint.reporters()),
        (Some(&b"blue"[..]), seats(&[0]))
    );
}

/// The sequencer of the next relay, which has only the log.
fn moved(sequencer: &Sequencer, seats: usize) -> Sequencer {
    let (checkpoint, next) = (sequencer.checkpoint().clone(), sequencer.next_frame());
    let params = Params::new("m", seats);
    Sequencer::resume(&params, Rates::default(), checkpoint, next, &[])
}

#[test]
fn a_report_that_comes_to_lead_on_the_next_relay_has_its_bytes() {
    let mut sequencer = started(3, 3);
    sequencer.report(Role::Player(A), b"red");
    sequencer.report(Role::Player(B), b"blue");
    sequencer.leave(A);
    close(&mut sequencer);
    assert_eq!(sequencer.checkpoint().result(), Some(&b"blue"[..]));
    let mut sequencer = moved(&sequencer, 3);
    sequencer.remove(B, RemovalReason::Kicked);
    close(&mut sequencer);
    assert_eq!(sequencer.checkpoint().result(), Some(&b"red"[..]));
}

#[test]
fn many_different_reports_fill_neither_the_log_nor_the_leaders_place() {
    let mut sequencer = started(30, 30);
    for seat in 0..30 {
        sequencer.report(Role::Player(Seat(seat)), &[seat.min(28)]);
    }
    let body = close(&mut sequencer);
    let is_result = |entry: &&Entry<'_>| matches!(entry, Entry::Result { .. });
    assert_eq!(read(&body).iter().filter(is_result).count(), 8);
    assert_eq!(sequencer.checkpoint().result(), Some(&[28][..]));
    sequencer.report(Role::Referee, b"void");
    close(&mut sequencer);
    let mut next = moved(&sequencer, 30);
    assert_eq!(next.checkpoint().result(), Some(&b"void"[..]));
    assert_eq!(next.result(Digest::of(&[28])), Some(&[28][..]));
    assert_eq!(close(&mut next), b"");
}

#[test]
fn a_pause_that_runs_out_during_a_handover_expires_once() {
    let mut sequencer = started(2, 2);
    sequencer.pause(A);
    close(&mut sequencer);
    sequencer.expire_pause();
    sequencer.hand_over(9);
    let handover = Entry::Handover { successor: 9 };
    assert_eq!(read(&close_record(&mut sequencer)), [handover]);
    let mut sequencer = moved(&sequencer, 2);
    sequencer.expire_pause();
    let resumed = [Entry::PauseExpired, Entry::Resumed];
    assert_eq!(read(&close(&mut sequencer)), resumed);
}

#[test]
fn nothing_follows_a_handover() {
    let mut sequencer = started(2, 2);
    sequencer.hand_over(9);
    assert_eq!(
        read(&close_record(&mut sequencer)),
        [Entry::Handover { successor: 9 }]
    );
    sequencer.remove(A, RemovalReason::Kicked);
    assert_eq!(close_record(&mut sequencer), b"");
}

/// Submits inputs whose payloads are their stamps, closes a frame, and gives those that it holds.
fn inputs_in_next_frame(sequencer: &mut Sequencer, stamps: &[u8]) -> Vec<u8> {
    for stamp in stamps {
        let mut order = aimed((*stamp).into(), false);
        order.kind.held = true;
        let payload = &[*stamp];
        sequencer.submit(A, Order { payload, ..order }).unwrap();
    }
    let body = close(sequencer);
    let stamp = |entry| match entry {
        Entry::Held { payload, .. } => payload[0],
        other => panic!("{other:?}"),
    };
    read(&body).into_iter().map(stamp).collect()
}

#[test]
fn inputs_for_different_frames_that_come_late_together_get_a_frame_each() {
    let mut sequencer = started(1, 1);
    let frames = [&[][..], &[], &[1, 2, 2, 3, 7], &[], &[], &[], &[]];
    let frames = frames.map(|stamps| inputs_in_next_frame(&mut sequencer, stamps));
    assert_eq!(frames, [&[][..], &[], &[1], &[2, 2], &[3], &[], &[7]]);
    assert_eq!(sequencer.next_command(A), 5);
}

#[test]
fn input_that_changes_in_every_frame_is_late_for_a_second_at_most() {
    let mut sequencer = started(1, 1);
    close(&mut sequencer);
    assert_eq!(inputs_in_next_frame(&mut sequencer, &[1, 2]), [1]);
    let frames = (3..30).map(|frame| (frame, inputs_in_next_frame(&mut sequencer, &[frame])));
    let late = frames.filter(|(frame, stamps)| stamps.last() != Some(frame));
    assert!(late.map(|(frame, _)| frame).eq(3..17));
}
