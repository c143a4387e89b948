//! Each part by itself: with a log to read, and no `Match` or socket.

mod commits;
mod ending;

use std::time::{Duration, Instant};

use frame_sync_proto::internal::*;
use frame_sync_proto::*;
use fsp::{ConnectionId, Credentials, Endpoint};

use super::broadcaster::Broadcaster;
use super::ending::{Ending, Situation, Step};
use super::inspector::Inspector;
use super::judge::Judge;
use super::repairs::Repairs;
use super::sealed_log::SealedLog;
use super::seats::{Applicant, Seats};
use super::succession::Succession;
use crate::core::config::Limits;
use crate::core::effect::Effect;

/// The seconds after which a test stops waiting.
const NEVER: u64 = 150;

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
    limits: Limits,
    awaits_history: bool,
}

impl Fixture {
    fn new(params: Params) -> Self {
        let players = params.seats() as u8;
        Self::lobby(params, players).started()
    }

    fn started(mut self) -> Self {
        self.sequencer.start(0);
        self.tick();
        self
    }

    /// The first `players` seats are connected and ready.
    fn lobby(params: Params, players: u8) -> Self {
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
            limits: Limits::default(),
            awaits_history: false,
            ids: ids.collect(),
            log: SealedLog::new(replica, SealKey::new(&Secret::from_key(b"key"))),
            sequencer: Sequencer::new(&params, Rates::default()),
            seats: Seats::new(params.seats(), SeatSet::EMPTY, now),
        };
        for seat in 0..players {
            fixture.admit(seat.into(), player(seat), 1).unwrap();
            fixture.sequencer.ready(Seat(seat), b"");
        }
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

    fn close(&mut self, seat: usize, code: Option<u16>) {
        self.seats
            .on_closed(self.ids[seat], code, self.now, &mut self.sequencer);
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

    /// Ticks until the ending takes a step or closes, and gives the whole seconds until then.
    fn wait(&mut self, ending: &mut Ending, is_committed: bool) -> (u64, Option<Step>) {
        let began = self.now;
        loop {
            self.tick();
            for id in &self.ids {
                self.seats
                    .on_progress(self.now, *id, self.log.end(), self.log.end());
            }
            let (step, waited) = (
                self.review(ending, is_committed),
                (self.now - began).as_secs(),
            );
            if step.is_some() || ending.is_closed() || waited >= NEVER {
                return (waited, step);
            }
        }
    }

    fn run(&mut self, ending: &mut Ending, is_committed: bool) -> (u64, Step) {
        let (waited, step) = self.wait(ending, is_committed);
        (waited, step.expect("a step"))
    }

    fn review(&self, ending: &mut Ending, is_committed: bool) -> Option<Step> {
        ending.review(&Situation {
            now: self.now,
            limits: &self.limits,
            is_committed,
            log: &self.log,
            sequencer: &self.sequencer,
            seats: &self.seats,
            awaits_history: self.awaits_history,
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
            first_frame: None,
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
        repairs.on_need(f.now, f.ids[2], Vec::new());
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
fn the_inspector_takes_only_what_it_asked_for_and_skips_the_rest_of_an_earlier_answer() {
    let (f, mut inspector) = (Fixture::new(Params::new("m", 2)), Inspector::default());
    let verdict = Verdict::new(Frame(0), VerdictKind::Disputed, set(&[0, 1]));
    inspector.add(f.ids[0], player(0));
    inspector.add(f.ids[1], player(1));
    inspector.on_verdict(f.now, verdict, (vec![player(0)], Frame(2)));
    for (seat, frame, offset, kept) in [(1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 3, 0), (0, 0, 0, 5)] {
        let piece = SnapshotPiece::of(Frame(frame), b"state", offset);
        inspector.on_answer(f.now, (f.ids[seat], Some(Frame(frame))), Ok(piece));
        assert_eq!(inspector.memory(), kept);
    }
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
