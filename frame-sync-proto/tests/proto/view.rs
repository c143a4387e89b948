//! Each rule of the view change by itself. `tests/model` checks that together they are safe.

use frame_sync_proto::internal::*;
use frame_sync_proto::{Epoch, Frame, Instance, Params, Seat, SeatSet};

const RUN: Instance = Instance(1);

fn set(seats: &[u8]) -> SeatSet {
    seats.iter().copied().map(Seat).collect()
}

fn voters(seats: &[u8], changing: Option<u8>) -> Voters {
    Voters {
        seats: set(seats),
        changing: changing.map(Seat),
    }
}

fn at(frame: u32) -> Index {
    Index {
        next: Frame(frame),
        records: 0,
    }
}

fn epoch(round: u32) -> Epoch {
    (0..round).fold(Epoch::default(), |epoch, _| epoch.successor(0))
}

fn tip(round: u32, frame: u32, seats: &[u8]) -> Tip {
    Tip {
        instance: RUN,
        epoch: epoch(round),
        index: at(frame),
        empties: 0,
        voters: voters(seats, None),
        joined: set(seats),
        successor: None,
    }
}

fn ballot(round: u32) -> Ballot {
    SealKey::new(&crate::secret()).ballot(RUN, epoch(round))
}

#[test]
fn a_takeover_needs_most_of_the_old_and_the_new_voters() {
    let (four, joining) = (voters(&[0, 1, 2, 3], None), voters(&[0, 1, 2], Some(3)));
    for rules in [four, joining, voters(&[0, 1, 2, 3], Some(0))] {
        assert!(rules.has_majority(set(&[0, 1, 2])));
        assert!(!rules.has_majority(set(&[1, 2, 7])));
    }
    assert!(
        !four.elect(set(&[0, 1, 2]), set(&[0, 1])),
        "one has forgotten, and one is away"
    );
    assert!(four.elect(set(&[0, 1, 2]), set(&[0, 1, 2])) && four.elect(four.seats, set(&[0])));
    assert!(!joining.elect(joining.seats, set(&[0])));
    assert!(!Voters::default().elect(set(&[0]), set(&[0])));
}

#[test]
fn a_commit_needs_half_of_the_proven_or_most_of_all() {
    let six = voters(&[0, 1, 2, 3, 4, 5], None);
    assert!(six.commit(set(&[0, 1, 2]), set(&[3])) && six.commit(set(&[0, 1, 2, 3]), six.seats));
    assert!(
        !six.commit(set(&[0, 1, 7]), SeatSet::EMPTY) && !six.commit(set(&[0, 1, 2]), set(&[2]))
    );
    assert!(!voters(&[0, 1, 2], None).commit(set(&[0]), SeatSet::EMPTY));
}

#[test]
fn the_last_voter_keeps_its_vote() {
    let mut rules = voters(&[0, 1], None);
    rules.follow(SeatSet::EMPTY);
    assert_eq!(rules, voters(&[0, 1], Some(0)));
    rules = rules.settled();
    rules.follow(SeatSet::EMPTY);
    assert_eq!(rules, voters(&[1], None));
}

#[test]
fn a_voter_keeps_its_promise_to_all_but_its_own_relay() {
    let (mut voter, own) = (Voter::default(), Some(tip(1, 9, &[0])));
    assert!(!voter.join(RUN, epoch(0), own) && voter.ack(own).is_none());
    assert!(voter.join(RUN, epoch(1), own) && !voter.promise(ballot(1), own, false));
    assert!(voter.promise(ballot(2), own, true));
    assert_eq!(
        (voter.ack(own), voter.promised()),
        (Some(at(9)), Some(ballot(2)))
    );
    assert!(voter.promise(ballot(3), own, false));
    assert_eq!(
        (
            voter.ack(own),
            voter.floor(RUN, own),
            voter.floor(Instance(2), own)
        ),
        (None, epoch(3), epoch(0))
    );
    assert!(voter.join(RUN, epoch(3), own));
    assert_eq!(voter.ack(own), None, "its log may still be on a fork");
}

#[test]
fn a_proposer_goes_on_from_the_best_tip_that_knows_every_voter() {
    let (mut proposer, all) = (Proposer::default(), [0, 1, 2]);
    let (old, new) = (proposer.propose(epoch(2), 0), proposer.propose(epoch(0), 0));
    assert!(!proposer.on_promise(old, Seat(0), None, true) && new > old);
    assert!(proposer.on_promise(new, Seat(0), Some(tip(1, 5, &all)), true));
    assert_eq!(proposer.winner(None), None);
    assert_eq!(proposer.promised(), set(&[0]));
    proposer.on_promise(new, Seat(1), Some(tip(0, 9, &all)), true);
    assert_eq!(
        proposer.winner(Some(tip(2, 9, &[0, 1]))),
        Some(tip(1, 5, &all))
    );
    assert_eq!(
        proposer.winner(Some(tip(1, 6, &all))),
        Some(tip(1, 6, &all))
    );
    for overtaken in [4, 5] {
        assert_eq!(proposer.winner(Some(tip(overtaken, 1, &all))), None);
    }
    proposer.close_round();
    assert_eq!(
        (proposer.winner(None), proposer.promised()),
        (None, SeatSet::EMPTY)
    );
}

#[test]
fn an_invitation_is_good_for_one_handover_which_outranks_no_election() {
    let mut proposer = Proposer::default();
    assert_eq!(
        (
            proposer.invite(|| 7),
            proposer.invite(|| 8),
            proposer.invitation()
        ),
        (7, 7, Some(7))
    );
    let handed_to = |token| Tip {
        successor: Some(token),
        ..tip(0, 9, &[0])
    };
    assert_eq!(proposer.accept_handover(handed_to(8)), None);
    let taken = proposer.accept_handover(handed_to(7)).unwrap();
    assert!(epoch(0) < taken && taken < epoch(1) && taken.round() == 1);
    assert_eq!(proposer.accept_handover(handed_to(7)), None);
}

#[test]
fn a_term_commits_only_with_a_record_of_its_own() {
    let duel = voters(&[0, 1], None);
    let mut term = Term::new(at(5), duel);
    term.on_ack(Seat(0), at(5), duel);
    assert!(!term.is_committed(at(4), duel));
    term.on_ack(Seat(0), at(7), duel);
    assert!(term.is_committed(at(7), duel) && !term.is_committed(at(8), duel));
    term.on_gone(Seat(1));
    assert!(term.is_committed(at(8), duel));
    term.on_outranked();
    assert!(term.is_committed(at(7), duel) && !term.is_committed(at(8), duel));
}

#[test]
fn a_restarted_app_makes_half_only_once_it_has_been_part_of_a_majority() {
    let (duel, mut term) = (voters(&[0, 1], None), Term::default());
    term.on_ack(Seat(1), at(5), duel);
    term.on_restart(Seat(0), at(5));
    term.on_ack(Seat(0), at(9), duel);
    assert!(!term.is_committed(at(9), duel));
    term.on_ack(Seat(1), at(6), duel);
    assert!(term.is_committed(at(9), duel));
}

#[test]
fn a_change_that_a_term_has_inherited_takes_the_new_voters_too() {
    let leaving = voters(&[0, 1], Some(1));
    for (inherited, is_committed) in [(voters(&[0, 1], None), true), (leaving, false)] {
        let mut term = Term::new(at(5), inherited);
        term.on_ack(Seat(1), at(9), leaving);
        assert_eq!(
            (
                term.is_committed(at(9), leaving),
                term.may_settle(at(9), leaving)
            ),
            (is_committed, false)
        );
        term.on_ack(Seat(0), at(9), leaving);
        assert!(term.is_committed(at(9), leaving) && term.may_settle(at(9), leaving));
    }
}

#[test]
fn records_ballots_and_withdrawals_are_accepted_only_as_they_were_sealed() {
    let (mut key, params) = (SealKey::new(&crate::secret()), Params::new("m", 2));
    assert!(
        key.accepts_ballot(&ballot(1))
            && !key.accepts_ballot(&Ballot {
                epoch: epoch(2),
                ..ballot(1)
            })
    );
    let withdrawals = key.withdrawals(&params, set(&[0]), SeatSet::EMPTY);
    assert!(key.accepts_withdrawals(&params, &withdrawals));
    assert!(!key.accepts_withdrawals(
        &params,
        &Withdrawals {
            kicked: set(&[1]),
            ..withdrawals
        }
    ));
    assert!(!key.accepts_withdrawals(&Params::new("n", 2), &withdrawals));

    let setup = Setup::new(params, RUN);
    let ends = Entry::End {
        reason: frame_sync_proto::EndReason::Stopped,
        majority: true,
    };
    for (frame, record) in [
        (Entry::Paused { seat: Seat(0) }, None),
        (ends, None),
        (Entry::Resumed, Some(Entry::Handover { successor: 7 })),
    ] {
        let mut replica = Replica::at(setup.clone(), Position::genesis(&setup));
        replica.push(Vec::new().put(&frame)).unwrap();
        record
            .iter()
            .for_each(|record| replica.push_records(0, Vec::new().put(record)).unwrap());
        replica.seal_with(&mut key);
        let mut head = replica.head().unwrap();
        assert!(key.accepts_head(&head));
        assert_eq!(head.tip().successor, record.map(|_| 7));
        assert!(
            !key.accepts_head(&Head {
                empties: 1,
                ..head.clone()
            }),
            "no frame can have followed"
        );
        head.sealed.records.put(&Entry::Heartbeat);
        assert!(!key.accepts_head(&head));
    }
}
