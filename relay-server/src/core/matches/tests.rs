//! Each part by itself: with a log to read, and no `Match` or socket.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::*;
use frame_sync_proto::*;
use fsp::{ConnectionId, Credentials, Endpoint};

use super::broadcaster::Broadcaster;
use super::commits::{Commits, Settlement};
use super::ending::{Ending, Situation, Step};
use super::judge::Judge;
use super::repairs::Repairs;
use super::sealed_log::SealedLog;
use super::seats::{Applicant, Seats};
use super::succession::Succession;
use crate::core::config::Limits;
use crate::core::effect::Effect;

fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn player(seat: u8) -> Role {
    Role::Player(Seat(seat))
}

fn set(seats: &[u8]) -> SeatSet {
    seats.iter().copied().map(Seat).collect()
}

/// A started match, with every seat connected.
struct Fixture {
    now: Instant,
    ids: Vec<ConnectionId>,
    log: SealedLog,
    sequencer: Sequencer,
    seats: Seats,
}

impl Fixture {
    fn new(params: Params) -> Self {
        let now = Instant::now();
        let mut endpoint = Endpoint::client(fsp::Config::default(), [0; 32]).unwrap();
        let address = ["127.0.0.1:1".parse().unwrap()];
        let ids = (0..8).map(|_| {
            endpoint
                .connect(now, &address, &Credentials::keyless())
                .unwrap()
        });
        let setup = Setup::new(params.clone(), Instance(1));
        let replica = Replica::at(setup.clone(), Position::genesis(&setup));
        let mut fixture = Self {
            now,
            ids: ids.collect(),
            log: SealedLog::new(replica, SealKey::new(&Secret::from_key(b"key"))),
            sequencer: Sequencer::new(&params, Rates::default()),
            seats: Seats::new(params.seats(), SeatSet::EMPTY, now),
        };
        for seat in 0..params.seats() as u8 {
            fixture.admit(seat.into(), player(seat), 1).unwrap();
            fixture.sequencer.ready(Seat(seat), b"");
        }
        fixture.sequencer.start(0);
        fixture.tick();
        fixture
    }

    fn admit(
        &mut self,
        connection: usize,
        role: Role,
        holder: u64,
    ) -> Result<Option<Effect>, Refusal> {
        let holder = Holder {
            id: holder,
            generation: 0,
        };
        let applicant = Applicant {
            id: self.ids[connection],
            role,
            holder,
            pass: None,
        };
        let place = self.seats.admit(
            self.now,
            applicant,
            Epoch::default(),
            1,
            &mut self.sequencer,
        )?;
        Ok(place.displaced.map(|(_, effect)| effect))
    }

    fn tick(&mut self) {
        let mut body = Vec::new();
        self.now += self.log.params().tick();
        if self.sequencer.close(&mut body).is_some() {
            self.log.append(&body);
        } else if self.sequencer.close_record(&mut body) {
            self.log.append_record(&body);
        }
    }

    fn report(&self, judge: &mut Judge, seat: u8, value: u64) -> bool {
        let tag = self.log.log.get(Frame(0)).unwrap().1.tag();
        judge.report(self.now, &self.log, player(seat), (Frame(0), tag), value)
    }

    /// Ticks until the ending takes a step, and gives the whole seconds until then.
    fn run(&mut self, ending: &mut Ending, is_committed: bool) -> (u64, Step) {
        let began = self.now;
        loop {
            self.tick();
            for id in &self.ids {
                self.seats
                    .on_progress(self.now, *id, self.log.end(), self.log.end());
            }
            if let Some(step) = self.review(ending, is_committed) {
                return ((self.now - began).as_secs(), step);
            }
            assert!(self.now < began + secs(60), "the ending takes no step");
        }
    }

    fn review(&self, ending: &mut Ending, is_committed: bool) -> Option<Step> {
        ending.review(&Situation {
            now: self.now,
            limits: &Limits::default(),
            is_committed,
            log: &self.log,
            sequencer: &self.sequencer,
            seats: &self.seats,
            awaits_history: false,
        })
    }
}

#[test]
fn seats_evict_an_earlier_holder_and_limit_spectators() {
    let mut f = Fixture::new(Params::new("m", 2));
    let evicted = f.admit(2, player(0), 9).unwrap();
    assert!(matches!(evicted, Some(Effect::Evict(id, _)) if id == f.ids[0]));
    assert_eq!(f.admit(3, Role::Spectator, 1), Ok(None));
    assert_eq!(
        f.admit(4, Role::Spectator, 2).unwrap_err().kind(),
        RefusalKind::Full
    );
}

#[test]
fn seats_keep_a_switching_client_for_its_grace_only() {
    let mut f = Fixture::new(Params::new("m", 2));
    let grace = f.now + secs(15);
    f.seats.on_closed(
        f.ids[1],
        Some(close_code::SWITCHING),
        grace,
        &mut f.sequencer,
    );
    for (now, present) in [(grace - secs(1), set(&[0, 1])), (grace, set(&[0]))] {
        f.seats.review(now, &mut f.sequencer);
        f.tick();
        assert_eq!(f.log.checkpoint.present(), present);
    }
}

#[test]
fn the_broadcaster_keeps_spectators_behind_and_a_full_queue_loses_nothing() {
    let mut f = Fixture::new(Params::new("m", 1).with_spectator_delay(secs(1)));
    let mut broadcaster = Broadcaster::new(f.now, &f.log);
    for (id, role) in [(f.ids[0], player(0)), (f.ids[1], Role::Spectator)] {
        broadcaster.add(&f.log, (id, role), None, |resume| Welcome {
            setup: f.log.setup.clone(),
            epoch: Epoch::default(),
            rates: Rates::default(),
            holder: Holder::default(),
            next_command: 0,
            resume,
            pass: None,
        });
    }
    f.tick();
    broadcaster.on_frame_closed(f.now, &f.log);
    let mut flush = |now, has_room| {
        let mut sent = Vec::new();
        broadcaster.flush(now, &f.log, None, |id, _, _| {
            sent.extend(Some(id).filter(|_| has_room));
            has_room
        });
        sent
    };
    assert_eq!(flush(f.now, false), []);
    assert_eq!(flush(f.now, true), [f.ids[0]; 2]);
    assert_eq!(flush(f.now + secs(1), true), [f.ids[1]; 2]);
}

#[test]
fn the_judge_names_a_minority_once_and_disputes_a_tie() {
    for (values, kind, named) in [
        (&[7, 8, 7][..], VerdictKind::Diverged, set(&[1])),
        (&[7, 8], VerdictKind::Disputed, set(&[0, 1])),
    ] {
        let f = Fixture::new(Params::new("m", values.len()));
        let (mut judge, all) = (Judge::new(f.log.params()), f.log.checkpoint.present());
        for (seat, value) in (0..).zip(values) {
            assert!(f.report(&mut judge, seat, *value));
        }
        assert!(
            !f.report(&mut judge, 1, 7),
            "a second report does not count"
        );
        assert_eq!(
            judge.weigh(Frame(0), all, false),
            Some(Verdict::new(Frame(0), kind, named))
        );
        assert_eq!(judge.weigh(Frame(0), all, false), None);
    }
}

#[test]
fn repairs_pass_a_snapshot_on_only_with_a_majority_of_witnesses() {
    for (second_witness, is_passed_on) in [(5, true), (6, false)] {
        let mut f = Fixture::new(Params::new("m", 3));
        let (mut repairs, judge) = (Repairs::default(), Judge::new(f.log.params()));
        for seat in 0..3 {
            repairs.add(f.now, f.ids[seat], player(seat as u8));
        }
        repairs.on_checksum(f.ids[0], Frame(0), true, None);
        repairs.on_need(f.now, f.ids[2]);
        let orders = repairs.review(f.now, &f.log, &judge, |_| Some(Duration::ZERO));
        let frame = Frame(f.log.params().checksum_frames());
        let donate = Notice::Save(SaveOrder {
            frame,
            purpose: SavePurpose::Donate,
        });
        assert_eq!(orders[0], Effect::Notify(f.ids[0], donate));
        while f.log.end() <= frame {
            f.tick();
        }
        for (seat, checksum) in [(0, 5), (1, second_witness)] {
            repairs.on_checksum(
                f.ids[seat],
                frame,
                true,
                Some(Voucher {
                    checksum,
                    state: None,
                }),
            );
        }
        let piece = SnapshotPiece::of(frame, b"state", 0);
        repairs.on_piece(f.now, (f.ids[0], &piece), &Limits::default(), 0);
        repairs.review(f.now, &f.log, &judge, |_| Some(Duration::ZERO));
        let mut receivers = Vec::new();
        repairs.flush(|id, _, _, _| {
            receivers.push(id);
            true
        });
        assert_eq!(receivers, &[f.ids[2]][..usize::from(is_passed_on)]);
    }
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
fn a_successor_needs_all_who_are_heard_or_most_for_a_second() {
    let (now, heard, mut succession) = (Instant::now(), set(&[0, 1, 2]), Succession::default());
    succession.on_named(Seat(0), 7);
    assert_eq!(succession.review(now + secs(9), heard), None);
    succession.on_named(Seat(1), 7);
    assert_eq!(succession.review(now, heard), None);
    assert_eq!(succession.review(now + secs(1), heard), Some(7));
    heard.iter().for_each(|seat| succession.on_named(seat, 8));
    assert_eq!(succession.review(now, heard), Some(8));
}
