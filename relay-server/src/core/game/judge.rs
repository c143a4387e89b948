//! Compares checksums, and names the seats that have diverged.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Notice, Voucher};
use frame_sync_proto::{Frame, Params, RemovalReason, Role, Seat, SeatSet, Verdict, VerdictKind};

use super::Game;
use crate::core::context::Context;
use crate::core::event::Event;

/// How long a frame's first report waits for the referee, and for the rest where it has no majority.
const DEADLINE: Duration = Duration::from_secs(1);
/// A seat that has not diverged for this long starts with a clean record.
const PROBATION: Duration = Duration::from_secs(300);

/// The value that more than half of `electorate` gave.
pub(super) fn majority<T: PartialEq + Copy>(
    votes: impl Iterator<Item = T> + Clone,
    electorate: usize,
) -> Option<T> {
    // Boyer and Moore's vote: only the value that outlasts all the others can have a majority.
    let (leader, _) = votes
        .clone()
        .fold((None, 0_usize), |(leader, lead), vote| match leader {
            _ if lead == 0 => (Some(vote), 1),
            Some(value) if value == vote => (leader, lead + 1),
            _ => (leader, lead - 1),
        });
    leader.filter(|leader| votes.filter(|vote| vote == leader).count() * 2 > electorate)
}

/// The reports for one checksum frame.
#[derive(Debug, Default)]
struct Round {
    frame: Option<Frame>,
    reports: Vec<(Seat, u64)>,
    referee: Option<u64>,
    overdue: bool,
    truth: Option<u64>,
    named: SeatSet,
}

impl Round {
    fn reporters(&self) -> SeatSet {
        self.reports.iter().map(|(seat, _)| *seat).collect()
    }

    fn differing_from(&self, value: u64) -> SeatSet {
        self.reports
            .iter()
            .filter(|(_, theirs)| *theirs != value)
            .map(|(seat, _)| *seat)
            .collect()
    }
}

#[derive(Debug)]
pub(super) struct Judge {
    interval: u32,
    /// A ring over the latest checksum frames.
    rounds: Vec<Round>,
    deadlines: VecDeque<(Instant, Frame)>,
    /// The seats that were named and have not said that they are repaired.
    pub(super) suspects: SeatSet,
    /// How often each seat has diverged, and when last.
    strikes: Vec<Option<(u32, Instant)>>,
    /// The verdict without a majority that everyone has been told, until they agree again.
    standing_split: Option<(VerdictKind, Frame)>,
    pub(super) diverged: SeatSet,
    pub(super) disputed: bool,
}

impl Judge {
    pub(super) fn new(params: &Params) -> Self {
        Self {
            interval: params.checksum_frames(),
            rounds: (0..params.open_checksums())
                .map(|_| Round::default())
                .collect(),
            deadlines: VecDeque::new(),
            suspects: SeatSet::EMPTY,
            strikes: vec![None; params.seats()],
            standing_split: None,
            diverged: SeatSet::EMPTY,
            disputed: false,
        }
    }

    pub(super) fn acquit(&mut self, seat: Seat) {
        self.suspects.remove(seat);
    }

    fn remembers(&self, frame: Frame) -> bool {
        self.rounds[self.slot(frame)].frame == Some(frame)
    }

    /// Whether `role` reported the checksum that was agreed for `frame`.
    pub(super) fn was_right(&self, frame: Frame, role: Role) -> bool {
        let round = &self.rounds[self.slot(frame)];
        let truth = round.truth.filter(|_| round.frame == Some(frame));
        truth.is_some_and(|truth| match role.seat() {
            Some(seat) => round.reports.contains(&(seat, truth)),
            None => round.referee == Some(truth),
        })
    }

    fn slot(&self, frame: Frame) -> usize {
        (frame.0 / self.interval) as usize % self.rounds.len()
    }

    /// Takes a report, and tells whether it is news.
    fn report(&mut self, now: Instant, frame: Frame, role: Role, value: u64) -> bool {
        let slot = self.slot(frame);
        let round = &mut self.rounds[slot];
        if round.frame < Some(frame) {
            let mut reports = std::mem::take(&mut round.reports);
            reports.clear();
            reports.reserve(self.strikes.len());
            *round = Round {
                frame: Some(frame),
                reports,
                ..Round::default()
            };
            self.deadlines.push_back((now + DEADLINE, frame));
        }
        match role {
            _ if round.frame != Some(frame) => return false,
            Role::Player(seat) if !self.suspects.union(round.reporters()).contains(seat) => {
                round.reports.push((seat, value));
            }
            Role::Referee if round.referee.is_none() => round.referee = Some(value),
            _ => return false,
        }
        true
    }

    /// What there is to tell about `frame`, where `expected` are the seats that should report.
    fn weigh(&mut self, frame: Frame, expected: SeatSet, has_referee: bool) -> Option<Verdict> {
        let slot = self.slot(frame);
        let round = Some(&mut self.rounds[slot]).filter(|round| round.frame == Some(frame))?;
        if has_referee && round.referee.is_none() && !round.overdue {
            return None;
        }
        let (reporters, values) = (
            round.reporters(),
            round.reports.iter().map(|(_, value)| *value),
        );
        let expected = expected.difference(self.suspects).union(reporters);
        round.truth = round.referee.or_else(|| majority(values, expected.len()));
        if let Some(truth) = round.truth {
            if reporters == expected {
                self.standing_split.take_if(|(_, since)| *since <= frame);
            }
            let named = round.differing_from(truth).difference(round.named);
            round.named = round.named.union(named);
            return (!named.is_empty()).then(|| Verdict::new(frame, VerdictKind::Diverged, named));
        }
        let kind = match round.reports.first() {
            Some((_, first)) if round.differing_from(*first).is_empty() => return None,
            Some(_) if reporters == expected => VerdictKind::Disputed,
            Some(_) if round.overdue => VerdictKind::Inconclusive,
            _ => return None,
        };
        if self
            .standing_split
            .is_some_and(|(told, _)| told == kind || told == VerdictKind::Disputed)
        {
            return None;
        }
        self.standing_split = Some((kind, frame));
        self.disputed |= kind == VerdictKind::Disputed;
        Some(Verdict::new(frame, kind, reporters))
    }

    /// Holds one divergence against a seat, and gives the number that it now has.
    fn charge(&mut self, now: Instant, seat: Seat) -> u32 {
        self.suspects.insert(seat);
        self.diverged.insert(seat);
        // Its other reports are of the same fault.
        for round in self
            .rounds
            .iter_mut()
            .filter(|round| !round.named.contains(seat))
        {
            round.reports.retain(|(reporter, _)| *reporter != seat);
        }
        let strikes = &mut self.strikes[seat.index()];
        let before = strikes
            .filter(|(_, last)| now < *last + PROBATION)
            .map_or(0, |(count, _)| count);
        strikes.insert((before + 1, now)).0
    }
}

impl Game {
    pub(super) fn on_checksum(
        &mut self,
        cx: &mut Context,
        index: usize,
        frame: Frame,
        tag: [u8; 4],
        report: Voucher,
    ) {
        let role = self.members[index].role;
        let ours = self
            .replica
            .log
            .get(frame)
            .is_some_and(|(_, chain)| chain.tag() == tag);
        let playing = role
            .seat()
            .is_none_or(|seat| self.replica.checkpoint.seat(seat).is_playing());
        if ours
            && playing
            && role != Role::Spectator
            && self.params().is_checksum_frame(frame)
            && self.judge.report(cx.now, frame, role, report.checksum)
        {
            self.repair.note_witness(frame, role, report);
            self.pass_judgement(cx, frame);
        }
    }

    pub(super) fn review_checksums(&mut self, cx: &mut Context) {
        while let Some((_, frame)) = self.judge.deadlines.pop_front_if(|(at, _)| *at <= cx.now) {
            let slot = self.judge.slot(frame);
            if !self.judge.remembers(frame) {
                continue;
            }
            self.judge.rounds[slot].overdue = true;
            self.pass_judgement(cx, frame);
            if let (Some(recording), Some(truth)) =
                (&mut self.recording, self.judge.rounds[slot].truth)
            {
                recording.note_checksum(frame, truth);
            }
        }
    }

    fn pass_judgement(&mut self, cx: &mut Context, frame: Frame) {
        let expected = self.present().difference(self.stateless());
        let has_referee = self.has_referee();
        let Some(verdict) = self.judge.weigh(frame, expected, has_referee) else {
            return;
        };
        cx.stats.desyncs += 1;
        cx.emit(Event::Verdict {
            match_id: self.match_id(),
            verdict,
        });
        self.notify_all(cx, &Notice::Verdict(verdict));
        if verdict.kind == VerdictKind::Diverged {
            for seat in verdict.seats.iter() {
                if self.judge.charge(cx.now, seat) > cx.limits.repairs {
                    self.remove(seat, RemovalReason::KeptDiverging);
                }
            }
        }
    }
}
