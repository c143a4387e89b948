//! What waits for a commit.

use super::super::commits::{Commits, Settlement};
use super::*;

impl Fixture {
    /// Closes a frame that these seats acknowledge.
    fn round(&mut self, commits: &mut Commits, acks: &[u8]) -> Vec<Settlement> {
        self.tick();
        acks.iter()
            .for_each(|seat| commits.on_ack(Seat(*seat), self.log.index(), &self.log));
        commits.review(self.now, &self.log, &mut self.sequencer)
    }

    /// The first round that settles something, and the whole seconds until it.
    fn rounds(&mut self, commits: &mut Commits, acks: &[u8]) -> (u64, Vec<Settlement>) {
        let began = self.now;
        let settled = (0..100)
            .map(|_| self.round(commits, acks))
            .find(|settled| !settled.is_empty());
        ((self.now - began).as_secs(), settled.unwrap_or_default())
    }
}

#[test]
fn a_kick_is_confirmed_once_half_hold_it_and_the_seat_has_lost_its_vote() {
    let mut f = Fixture::new(Params::new("m", 4));
    let mut commits = Commits::new(true);
    f.sequencer.remove(Seat(3), RemovalReason::Kicked);
    commits.watch(f.now, Seat(3));
    let mut round = |acks: &[u8]| {
        f.tick();
        acks.iter()
            .for_each(|seat| commits.on_ack(Seat(*seat), f.log.index(), &f.log));
        commits.review(f.now, &f.log, &mut f.sequencer)
    };
    for acks in [&[0][..], &[0], &[0, 1], &[0]] {
        assert_eq!(round(acks), []);
    }
    assert_eq!(
        round(&[0, 1]),
        [Settlement::Dismiss(Seat(3)), Settlement::Departed(Seat(3))]
    );
}

#[test]
fn a_departure_waits_a_second_for_the_vote_and_its_client_three_for_the_commit() {
    let (dismiss, departed) = (Settlement::Dismiss(Seat(1)), Settlement::Departed(Seat(1)));
    let (mut f, mut commits) = (Fixture::new(Params::new("m", 2)), Commits::new(true));
    f.sequencer.leave(Seat(1));
    [Seat(1), Seat(1)]
        .into_iter()
        .for_each(|seat| commits.watch(f.now, seat));
    assert_eq!(f.rounds(&mut commits, &[1]), (1, vec![dismiss, departed]));

    let (mut f, mut commits) = (Fixture::new(Params::new("m", 2)), Commits::new(true));
    f.sequencer.leave(Seat(1));
    commits.watch(f.now, Seat(1));
    assert_eq!(f.rounds(&mut commits, &[]), (3, vec![dismiss]));
    assert_eq!(f.rounds(&mut commits, &[0]), (0, vec![departed]));
}

#[test]
fn a_leaver_stays_while_its_commands_are_being_logged() {
    for (pauses, ends, settled) in [(false, false, 0), (true, false, 1), (false, true, 1)] {
        let (mut f, mut commits) = (Fixture::new(Params::new("m", 2)), Commits::new(true));
        if pauses {
            f.sequencer.pause(Seat(0))
        }
        if ends {
            f.sequencer.end(EndReason::Stopped, true)
        }
        commits.watch(f.now, Seat(1));
        assert_eq!(f.rounds(&mut commits, &[0, 1]).1.len(), settled);
    }
}

#[test]
fn late_joiners_settle_each_other_only_where_there_is_no_other_relay() {
    for (several_relays, acks, voters) in [
        (false, &[1, 2][..], 3),
        (false, &[1], 1),
        (true, &[1, 2], 1),
        (true, &[0], 2),
    ] {
        let mut f = Fixture::lobby(Params::new("m", 3), 1).started();
        for seat in [1, 2] {
            f.admit(seat.into(), player(seat), 1).unwrap();
            f.sequencer.ready(Seat(seat), b"");
        }
        f.rounds(&mut Commits::new(several_relays), acks);
        assert_eq!(f.log.checkpoint.voters.seats.len(), voters);
    }
}

#[test]
fn half_commit_the_end_unless_there_is_reason_to_doubt_them() {
    type Twist = fn(&mut Commits, &SealedLog);
    fn offer(commits: &mut Commits, log: &SealedLog, instance: u64, is_higher: bool) {
        let tip = log.tip().unwrap();
        let epoch = if is_higher {
            tip.epoch.successor(0)
        } else {
            tip.epoch
        };
        commits.on_offer(
            Tip {
                instance: Instance(instance),
                epoch,
                ..tip
            },
            log,
        );
    }
    let cases: [(Twist, bool); 7] = [
        (|_, _| {}, true),
        (|commits, log| commits.enter(log), false),
        (|commits, log| commits.on_attached(Seat(0), 1, log), true),
        (|commits, log| commits.on_attached(Seat(0), 2, log), false),
        (|commits, log| offer(commits, log, 1, true), false),
        (|commits, log| offer(commits, log, 1, false), true),
        (|commits, log| offer(commits, log, 2, true), true),
    ];
    for (twist, is_committed) in cases {
        let (mut f, mut commits) = (Fixture::new(Params::new("m", 2)), Commits::new(true));
        f.sequencer.end(EndReason::Stopped, true);
        f.round(&mut commits, &[0]);
        assert!(commits.is_end_committed(&f.log) && !commits.is_conclusion_committed(&f.log));
        f.sequencer.conclude();
        f.tick();
        twist(&mut commits, &f.log);
        f.round(&mut commits, &[0]);
        assert_eq!(
            (
                commits.is_end_committed(&f.log),
                commits.is_conclusion_committed(&f.log)
            ),
            (is_committed, is_committed)
        );
    }
}

#[test]
fn a_client_that_has_gone_holds_the_rest_only_if_its_seat_was_done() {
    type Before = fn(&mut Sequencer);
    let cases: [(Before, bool); 4] = [
        (|_| {}, false),
        (|sequencer| sequencer.leave(Seat(0)), true),
        (|sequencer| sequencer.report(player(0), b"done"), true),
        (|sequencer| sequencer.end(EndReason::Stopped, true), true),
    ];
    for (before, is_committed) in cases {
        let (mut f, mut commits) = (Fixture::new(Params::new("m", 2)), Commits::new(true));
        before(&mut f.sequencer);
        f.tick();
        commits.on_gone(Seat(0), &f.log);
        f.sequencer.end(EndReason::Stopped, true);
        f.tick();
        assert_eq!(commits.is_end_committed(&f.log), is_committed);
    }
}

#[test]
fn a_change_of_voters_is_settled_by_acknowledgements_that_lag_behind_the_log() {
    let (mut f, mut commits) = (Fixture::new(Params::new("m", 3)), Commits::new(true));
    f.sequencer.leave(Seat(2));
    f.round(&mut commits, &[]);
    let began = f.log.index();
    f.sequencer.note(Entry::Heartbeat);
    (0..2).for_each(|seat| commits.on_ack(Seat(seat), began, &f.log));
    f.rounds(&mut commits, &[]);
    assert_eq!(f.log.checkpoint.voters.seats, set(&[0, 1]));
}
