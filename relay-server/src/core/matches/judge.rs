//! Compares checksums, and names the seats that have diverged.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Entry, Sequencer};
use frame_sync_proto::{Frame, Params, Role, Seat, SeatSet, Verdict, VerdictKind};

use super::sealed_log::SealedLog;

/// How long a frame's first report waits for the referee, and for the rest where it has no majority.
const DEADLINE: Duration = Duration::from_secs(1);
/// A seat that has not diverged for this long starts with a clean record.
const PROBATION: Duration = Duration::from_secs(300);

/// The value that more than half of `electorate` gave.
fn majority<T: PartialEq + Copy>(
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
    suspects: SeatSet,
    seats: usize,
    /// The verdict without a majority that everyone has been told, until they agree again.
    standing_split: Option<(VerdictKind, Frame)>,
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
            seats: params.seats(),
            standing_split: None,
        }
    }

    pub(super) fn suspects(&self) -> SeatSet {
        self.suspects
    }

    pub(super) fn acquit(&mut self, seat: Seat) {
        self.suspects.remove(seat);
    }

    /// The checksum that was agreed for `frame`.
    pub(super) fn truth(&self, frame: Frame) -> Option<u64> {
        let round = &self.rounds[self.slot(frame)];
        round.truth.filter(|_| round.frame == Some(frame))
    }

    /// The same, if it is the referee's or that of most of the seats that are `playing`. A player who
    /// was alone in reporting may have been wrong.
    pub(super) fn proven(&self, frame: Frame, playing: SeatSet) -> Option<u64> {
        let (truth, round) = (self.truth(frame)?, &self.rounds[self.slot(frame)]);
        let backers = round.reporters().difference(round.differing_from(truth));
        let is_majority = backers.is_majority_of(playing.union(round.reporters()));
        (round.referee.is_some() || is_majority).then_some(truth)
    }

    /// Whether `role` reported the agreed checksum.
    pub(super) fn was_right(&self, frame: Frame, role: Role) -> bool {
        let round = &self.rounds[self.slot(frame)];
        self.truth(frame).is_some_and(|truth| match role.seat() {
            Some(seat) => round.reports.contains(&(seat, truth)),
            None => round.referee == Some(truth),
        })
    }

    /// One who reported each of the checksums of `frame`.
    pub(super) fn sides(&self, frame: Frame) -> Vec<Role> {
        let round = &self.rounds[self.slot(frame)];
        let players = round
            .reports
            .iter()
            .map(|(seat, value)| (*value, Role::Player(*seat)));
        let mut sides: Vec<_> = round
            .referee
            .map(|it| (it, Role::Referee))
            .into_iter()
            .chain(players)
            .collect();
        sides.sort_by_key(|(value, _)| (Some(*value) != round.truth, *value));
        sides.dedup_by_key(|(value, _)| *value);
        sides.into_iter().map(|(_, role)| role).collect()
    }

    /// A frame whose reports have had their time, and which should be weighed once more.
    pub(super) fn poll_overdue(&mut self, now: Instant) -> Option<Frame> {
        let (_, frame) = self.deadlines.pop_front_if(|(at, _)| *at <= now)?;
        let slot = self.slot(frame);
        self.rounds[slot].overdue |= self.rounds[slot].frame == Some(frame);
        Some(frame)
    }

    fn slot(&self, frame: Frame) -> usize {
        (frame.0 / self.interval) as usize % self.rounds.len()
    }

    /// Whether `role` has a say on the state after a frame whose chain begins with `tag`.
    pub(super) fn is_witness(
        &self,
        log: &SealedLog,
        role: Role,
        (frame, tag): (Frame, [u8; 4]),
    ) -> bool {
        let is_ours = log
            .log
            .get(frame)
            .is_some_and(|(_, chain)| chain.tag() == tag);
        is_ours
            && match role {
                Role::Player(seat) => {
                    log.checkpoint.seat(seat).is_playing() && !self.suspects.contains(seat)
                }
                other => other == Role::Referee,
            }
    }

    /// Takes the checksum of a frame whose chain begins with `tag`, and tells whether it counts.
    pub(super) fn report(
        &mut self,
        now: Instant,
        log: &SealedLog,
        role: Role,
        (frame, tag): (Frame, [u8; 4]),
        value: u64,
    ) -> bool {
        if !(self.is_witness(log, role, (frame, tag)) && log.params().is_checksum_frame(frame)) {
            return false;
        }
        let slot = self.slot(frame);
        let round = &mut self.rounds[slot];
        if round.frame < Some(frame) {
            let mut reports = std::mem::take(&mut round.reports);
            reports.clear();
            reports.reserve(self.seats);
            *round = Round {
                frame: Some(frame),
                reports,
                ..Round::default()
            };
            self.deadlines.push_back((now + DEADLINE, frame));
        }
        match role {
            _ if round.frame != Some(frame) => return false,
            Role::Player(seat) if !round.reporters().contains(seat) => {
                round.reports.push((seat, value));
            }
            Role::Referee if round.referee.is_none() => round.referee = Some(value),
            _ => return false,
        }
        true
    }

    /// What there is to tell about `frame`, where `expected` are the seats that should report.
    pub(super) fn weigh(
        &mut self,
        frame: Frame,
        expected: SeatSet,
        has_referee: bool,
    ) -> Option<Verdict> {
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
        Some(Verdict::new(frame, kind, reporters))
    }

    /// Logs a verdict, and gives the seats that have now diverged more than `limit` times in a row.
    pub(super) fn enforce(
        &mut self,
        verdict: Verdict,
        limit: u32,
        log: &SealedLog,
        sequencer: &mut Sequencer,
    ) -> SeatSet {
        let (
            Verdict {
                frame, kind, seats, ..
            },
            mut hopeless,
        ) = (verdict, SeatSet::EMPTY);
        if kind == VerdictKind::Disputed {
            sequencer.note(Entry::Disputed { frame });
        }
        for seat in seats.iter().filter(|_| kind == VerdictKind::Diverged) {
            self.suspects.insert(seat);
            // Its other reports are of the same fault.
            for round in self
                .rounds
                .iter_mut()
                .filter(|round| !round.named.contains(seat))
            {
                round.reports.retain(|(reporter, _)| *reporter != seat);
            }
            let record = log.checkpoint.seat(seat);
            let is_recent = frame.since(record.diverged_at) < log.params().frames_in(PROBATION);
            let strikes = if is_recent {
                record.strikes.saturating_add(1)
            } else {
                1
            };
            sequencer.note(Entry::Diverged {
                seat,
                frame,
                strikes,
            });
            hopeless.set(seat, strikes > limit);
        }
        hopeless
    }
}
