//! The ending, and the outcome.

use super::super::outcome::{outcome_of, result_of};
use super::*;

fn last_frame(reason: EndReason, has_spoken: bool) -> Option<Step> {
    Some(Step::LastFrame { reason, has_spoken })
}

fn published(kind: OutcomeKind, reason: EndReason) -> Option<Step> {
    Some(Step::Publish(Outcome::new(kind, reason, None)))
}

/// A duel whose last frame is about to close.
fn ended(params: Params, reason: EndReason) -> Fixture {
    let mut f = Fixture::new(params);
    f.sequencer.end(reason, true);
    f
}

fn duel() -> Params {
    Params::new("m", 2)
}

#[test]
fn a_majority_or_the_referee_ends_the_match_after_a_grace() {
    for reporters in [&[player(0), player(1)][..], &[Role::Referee]] {
        let mut f = Fixture::new(Params::new("m", 3));
        let mut ending = Ending::new(f.now, true, false);
        reporters
            .iter()
            .for_each(|role| f.sequencer.report(*role, b"red"));
        let (after, step) = f.run(&mut ending, false);
        assert!(matches!(
            step,
            Step::LastFrame {
                reason: EndReason::Finished,
                ..
            }
        ));
        assert_eq!(after, 5);
        f.sequencer.end(EndReason::Finished, true);
        f.sequencer.report(player(2), b"blue");
        assert_eq!(
            f.run(&mut ending, false),
            (if reporters.len() == 2 { 0 } else { 5 }, Step::Conclude)
        );
        f.sequencer.conclude();
        let (0, Step::Publish(outcome)) = f.run(&mut ending, true) else {
            panic!()
        };
        assert_eq!(
            (outcome.kind, outcome.dissenters),
            (OutcomeKind::Agreed, set(&[2]))
        );
        assert_eq!(outcome.result.unwrap(), b"red");
    }
}

#[test]
fn a_forfeit_is_final_only_once_committed_unless_there_is_no_other_relay() {
    for (several_relays, is_committed, wait, kind) in [
        (true, true, 0, OutcomeKind::Forfeit),
        (true, false, 10, OutcomeKind::Unknown),
        (false, false, 1, OutcomeKind::Forfeit),
    ] {
        let mut f = Fixture::new(Params::new("m", 2));
        let mut ending = Ending::new(f.now, several_relays, false);
        f.seats.on_closed(f.ids[1], None, f.now, &mut f.sequencer);
        f.sequencer.report(player(0), b"mine");
        let last = Step::LastFrame {
            reason: EndReason::Finished,
            has_spoken: false,
        };
        assert_eq!(f.run(&mut ending, false), (10, last));
        f.sequencer.end(EndReason::Finished, false);
        assert_eq!(f.run(&mut ending, false), (0, Step::Conclude));
        f.sequencer.conclude();
        let (after, Step::Publish(outcome)) = f.run(&mut ending, is_committed) else {
            panic!()
        };
        assert_eq!((after, outcome.kind), (wait, kind));
        ending.hold(f.now);
        assert_eq!(ending.released_outcome(), None);
        ending.release();
        assert_eq!(ending.released_outcome(), Some(&outcome));
    }
}

#[test]
fn a_match_ends_at_once_when_all_have_reported_or_left() {
    for (reports, leaves, reason) in [
        (true, false, EndReason::Finished),
        (true, true, EndReason::Finished),
        (false, true, EndReason::Abandoned),
    ] {
        let mut f = Fixture::new(duel());
        for seat in 0..2 {
            if reports {
                f.sequencer.report(player(seat), b"done")
            }
            if leaves {
                f.sequencer.leave(Seat(seat))
            }
        }
        assert_eq!(
            f.wait(&mut Ending::new(f.now, true, false), false),
            (0, last_frame(reason, true))
        );
    }
}

#[test]
fn a_minority_that_has_reported_ends_nothing_while_others_play() {
    let mut f = Fixture::new(duel());
    f.sequencer.report(player(0), b"mine");
    assert_eq!(
        f.wait(&mut Ending::new(f.now, true, false), false),
        (NEVER, None)
    );
}

#[test]
fn a_match_that_is_empty_or_too_long_ends() {
    let (abandoned, mut f) = (EndReason::Abandoned, Fixture::new(duel()));
    (0..2).for_each(|seat| f.close(seat, None));
    assert_eq!(
        f.wait(&mut Ending::new(f.now, false, false), false),
        (120, last_frame(abandoned, false))
    );
    assert_eq!(
        f.wait(&mut Ending::new(f.now, true, false), false),
        (120, published(OutcomeKind::Unknown, abandoned))
    );

    let mut f = Fixture::new(duel());
    f.limits.longest_match = secs(20);
    (0..160).for_each(|_| f.tick());
    assert_eq!(
        f.wait(&mut Ending::new(f.now, true, false), false),
        (9, last_frame(EndReason::TooLong, false))
    );
    let mut f = Fixture::lobby(duel(), 2);
    f.limits.longest_match = secs(20);
    assert_eq!(
        f.wait(&mut Ending::new(f.now, false, false), false),
        (20, published(OutcomeKind::Abandoned, EndReason::TooLong))
    );
}

#[test]
fn a_lobby_has_a_final_result_only_with_most_seats_and_no_other_relay() {
    let reason = EndReason::LoadTimeout;
    for (several_relays, players, step) in [
        (false, 4, published(OutcomeKind::Abandoned, reason)),
        (false, 3, published(OutcomeKind::Unknown, reason)),
        (false, 0, published(OutcomeKind::Unknown, reason)),
        (true, 4, published(OutcomeKind::Unknown, reason)),
        (true, 0, None),
    ] {
        let mut f = Fixture::lobby(Params::new("m", 6), players);
        let mut ending = Ending::new(f.now, several_relays, false);
        assert!(!ending.is_final_or_lobby(&f.log) && !ending.is_done());
        ending.stop(reason);
        assert_eq!(f.wait(&mut ending, false), (0, step.clone()));
        assert!(ending.is_done() && ending.is_final_or_lobby(&f.log) == step.is_some());
        assert_eq!(f.review(&mut ending, false), None);
    }
}

#[test]
fn a_match_that_has_moved_closes_with_no_result() {
    // The seats that said that they moved, and those that merely went.
    for (moved, gone, drains, closes) in [
        (2, 0, false, true),
        (1, 0, true, false),
        (1, 2, true, true),
        (1, 2, false, false),
        (0, 3, true, false),
    ] {
        let mut f = Fixture::new(Params::new("m", 3));
        let mut ending = Ending::new(f.now, true, false);
        (0..moved + gone)
            .for_each(|seat| f.close(seat, (seat < moved).then_some(close_code::MOVED)));
        if drains {
            ending.drain(f.now)
        }
        assert_eq!(
            (f.review(&mut ending, false), ending.is_closed()),
            (None, closes)
        );
    }
    for several_relays in [true, false] {
        let f = Fixture::lobby(duel(), 1);
        let mut ending = Ending::new(f.now, several_relays, false);
        ending.drain(f.now);
        assert_eq!(
            (f.review(&mut ending, false), ending.is_closed()),
            (None, several_relays)
        );
    }
    for (leavers, waited) in [(1, 1), (2, 0)] {
        let mut f = Fixture::new(duel());
        f.sequencer.hand_over(7);
        (0..leavers).for_each(|seat| f.close(seat, None));
        assert_eq!(
            f.wait(&mut Ending::new(f.now, true, false), false),
            (waited, None)
        );
    }
}

#[test]
fn a_shutdown_waits_only_for_players_who_could_find_a_successor() {
    let stopped = EndReason::Stopped;
    for (several_relays, leavers, expected) in [
        (true, 0, (2, last_frame(stopped, false))),
        (true, 2, (0, published(OutcomeKind::Unknown, stopped))),
        (false, 0, (0, last_frame(stopped, false))),
        (false, 2, (0, last_frame(stopped, false))),
    ] {
        let mut f = Fixture::new(duel());
        let mut ending = Ending::new(f.now, several_relays, false);
        (0..leavers).for_each(|seat| f.close(seat, None));
        ending.shut_down(f.now);
        assert_eq!(f.wait(&mut ending, false), expected);
        assert!(!ending.is_final_or_lobby(&f.log));
    }
    // An operator's order is for the match, wherever its players are.
    let mut f = Fixture::new(duel());
    let mut ending = Ending::new(f.now, true, false);
    (0..2).for_each(|seat| f.close(seat, None));
    ending.stop(stopped);
    assert_eq!(f.wait(&mut ending, false), (0, last_frame(stopped, false)));
}

#[test]
fn the_result_waits_briefly_for_the_referee_and_the_replay_but_not_at_a_shutdown() {
    for (has_referee, shuts_down, waits) in [
        (false, false, [0, 5]),
        (true, false, [5, 5]),
        (true, true, [0, 0]),
    ] {
        let mut f = ended(duel(), EndReason::Finished);
        let mut ending = Ending::new(f.now, true, false);
        (0..2).for_each(|seat| f.sequencer.report(player(seat), b"done"));
        if has_referee {
            f.admit(2, Role::Referee, 1).unwrap();
        }
        if shuts_down {
            ending.shut_down(f.now)
        }
        assert_eq!(f.run(&mut ending, true), (waits[0], Step::Conclude));
        f.sequencer.conclude();
        f.awaits_history = true;
        assert_eq!(f.run(&mut ending, true).0, waits[1]);
        assert!(ending.is_final_or_lobby(&f.log));
    }
}

#[test]
fn nobody_is_waited_for_to_commit_where_nobody_is_left_or_can_come() {
    for (several_relays, shuts_down, leavers, waited) in [
        (false, false, 2, 0),
        (true, true, 2, 0),
        (true, true, 1, 1),
        (true, false, 2, 10),
    ] {
        let mut f = ended(duel(), EndReason::Stopped);
        let mut ending = Ending::new(f.now, several_relays, false);
        f.sequencer.conclude();
        f.tick();
        (0..leavers).for_each(|seat| f.close(seat, None));
        if shuts_down {
            ending.shut_down(f.now)
        }
        assert_eq!(f.run(&mut ending, false).0, waited);
    }
}

#[test]
fn an_ended_match_stays_for_whoever_may_have_missed_its_end() {
    type Twist = fn(&mut Fixture, &mut Ending);
    let (finished, none): (_, Twist) = (EndReason::Finished, |_, _| {});
    let cases: [(EndReason, &[bool], Twist, u64); 10] = [
        (finished, &[true, true], none, 4),
        (finished, &[true, false], none, 34),
        (finished, &[true], none, 124),
        (EndReason::Abandoned, &[true, false], none, 0),
        (finished, &[true, false], |f, ending| ending.drain(f.now), 0),
        (finished, &[true], |f, ending| ending.shut_down(f.now), 0),
        (
            finished,
            &[true, true],
            |f, ending| ending.on_closed(f.now, Role::Spectator, true),
            4,
        ),
        (
            finished,
            &[true, true],
            |f, ending| ending.on_closed(f.now - secs(59), Role::Spectator, false),
            34,
        ),
        (
            finished,
            &[true, true],
            |f, ending| ending.on_closed(f.now - secs(61), Role::Spectator, false),
            4,
        ),
        (
            finished,
            &[true, false],
            |f, ending| {
                ending.hold(f.now);
                ending.on_closed(f.now, player(1), true);
            },
            34,
        ),
    ];
    for (reason, hung_up, twist, stay) in cases {
        let mut f = ended(duel().with_spectator_delay(secs(4)), reason);
        f.now += secs(100);
        let mut ending = Ending::new(f.now, true, false);
        f.sequencer.conclude();
        f.tick();
        f.run(&mut ending, true);
        for (seat, is_gone) in hung_up.iter().enumerate() {
            f.close(seat, None);
            ending.on_closed(f.now, player(seat as u8), *is_gone);
        }
        twist(&mut f, &mut ending);
        assert_eq!(
            f.wait(&mut ending, true),
            (stay, None),
            "{reason:?}, {hung_up:?}"
        );
    }
}

#[test]
fn an_outcome_that_is_never_confirmed_is_told_in_the_end() {
    for (shuts_down, hold) in [(None, 30), (Some(true), 1), (Some(false), 1)] {
        let mut f = Fixture::lobby(duel(), 2);
        let mut ending = Ending::new(f.now, false, false);
        ending.stop(EndReason::Stopped);
        if shuts_down == Some(true) {
            ending.shut_down(f.now)
        }
        f.run(&mut ending, false);
        ending.hold(f.now);
        if shuts_down == Some(false) {
            ending.shut_down(f.now)
        }
        for (step, is_told) in [
            (secs(hold) - Duration::from_millis(1), false),
            (Duration::from_millis(1), true),
        ] {
            f.now += step;
            f.review(&mut ending, false);
            assert_eq!(
                (ending.is_done(), ending.released_outcome().is_some()),
                (is_told, is_told)
            );
        }
    }
}

#[test]
fn the_outcome_follows_from_the_reports() {
    use {EndReason::*, OutcomeKind as Kind};
    for (reports, reason, kind) in [
        (&["a", "a", "b"][..], Stopped, Kind::Agreed),
        (&["a", "b"], Finished, Kind::Disputed),
        (&["a"], Finished, Kind::Forfeit),
        (&["a"], Stopped, Kind::Abandoned),
        (&[], Finished, Kind::Abandoned),
    ] {
        let mut f = Fixture::new(Params::new("m", 3));
        (0..)
            .zip(reports)
            .for_each(|(seat, report)| f.sequencer.report(player(seat), report.as_bytes()));
        f.tick();
        let outcome = outcome_of(&f.log.checkpoint, reason);
        assert_eq!(
            (outcome.kind, outcome.result.is_some()),
            (kind, matches!(kind, Kind::Agreed | Kind::Forfeit))
        );
    }
}

#[test]
fn the_result_names_each_seats_fate_and_has_reports_only_if_it_is_final() {
    let mut f = Fixture::new(Params::new("m", 4));
    f.sequencer.report(player(0), b"a");
    f.sequencer.note(Entry::Diverged {
        seat: Seat(0),
        frame: Frame(0),
        strikes: 1,
    });
    f.sequencer.leave(Seat(1));
    f.sequencer.remove(Seat(2), RemovalReason::Kicked);
    f.close(3, None);
    f.sequencer.end(EndReason::Finished, true);
    f.tick();
    for (kind, is_final) in [(OutcomeKind::Forfeit, true), (OutcomeKind::Unknown, false)] {
        let until = std::time::UNIX_EPOCH + Duration::from_millis(5500);
        let r = result_of(
            Outcome::new(kind, EndReason::Finished, None),
            &f.log,
            &f.sequencer,
            until,
        );
        assert_eq!(
            [r.diverged, r.left, r.removed, r.dropped, r.absent],
            [0, 1, 2, 3, 3].map(|seat| set(&[seat]))
        );
        assert_eq!((r.majority, r.reports.len()), (is_final, is_final.into()));
        assert_eq!(r.tombstone().until(), std::time::UNIX_EPOCH + secs(6));
    }
}
