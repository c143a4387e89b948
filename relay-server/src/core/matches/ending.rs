//! When a match ends, its one result, and how long the relay carries it afterwards.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use frame_sync_proto::internal::{Digest, Sequencer, Standing};
use frame_sync_proto::{EndReason, Epoch, Outcome, OutcomeKind, Role, Seat, SeatSet};

use super::judge::Judge;
use super::reports::Reports;
use super::sealed_log::SealedLog;
use super::seats::Seats;
use crate::core::config::Limits;
use crate::core::event::{MatchResult, SeatReport};
use crate::core::tombstones::Tombstone;

/// How long the others may play on once a majority has reported its result.
const FINISH_GRACE: Duration = Duration::from_secs(5);
/// How long a minority that has finished waits for the dropped rest. With several relays it waits
/// three times as long, since the rest may be playing on elsewhere.
const MINORITY_GRACE: Duration = Duration::from_secs(10);
/// How long the outcome waits for reports after the last frame.
const REPORT_WAIT: Duration = Duration::from_secs(5);
/// How long an ended match is kept for a dropped seat to come back and see its end.
const LINGER: Duration = Duration::from_secs(30);
/// How long an outcome is kept from the players while the relay's owner stores the result.
const LONGEST_HOLD: Duration = Duration::from_secs(30);
const HOLD_AT_SHUTDOWN: Duration = Duration::from_secs(1);

/// What the match must do towards its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Make the next frame the last. Unless a majority `has_spoken`, it matters whether one is there.
    LastFrame { reason: EndReason, has_spoken: bool },
    /// Close the last frame at once, and conclude.
    CutShort(EndReason),
    /// The reports are in: publish their outcome.
    Conclude,
    /// Publish an end with no last frame, which would end the match for whoever is still here.
    GiveUp(EndReason),
}

/// The rest of the match and of the relay, as far as the ending depends on them.
pub(super) struct Situation<'a> {
    pub(super) now: Instant,
    pub(super) limits: &'a Limits,
    pub(super) draining: bool,
    pub(super) log: &'a SealedLog,
    pub(super) sequencer: &'a Sequencer,
    pub(super) seats: &'a Seats,
    /// The replay lacks frames that are still being fetched.
    pub(super) awaits_history: bool,
}

#[derive(Debug)]
pub(super) struct Ending {
    reports: Reports,
    several_relays: bool,
    opened_at: Instant,
    /// Since when enough seats have reported for the match to end after a grace.
    finishing_since: Option<Instant>,
    empty_since: Option<Instant>,
    ended_at: Option<Instant>,
    outcome: Option<Outcome>,
    /// The players may not have the outcome before this, unless the owner confirms the result.
    held_until: Option<Instant>,
    /// The seats whose clients took the outcome and hung up.
    served: SeatSet,
    /// The match does nothing more here, but for telling a held outcome.
    closed: bool,
}

impl Ending {
    pub(super) fn new(now: Instant, log: &SealedLog, several_relays: bool) -> Self {
        Self {
            reports: Reports::new(log.params().seats(), &log.checkpoint),
            several_relays,
            opened_at: now,
            finishing_since: None,
            empty_since: None,
            ended_at: None,
            outcome: None,
            held_until: None,
            served: SeatSet::EMPTY,
            closed: false,
        }
    }

    pub(super) fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    /// The outcome, once the players may have it.
    pub(super) fn released_outcome(&self) -> Option<&Outcome> {
        self.outcome().filter(|_| self.held_until.is_none())
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed
    }

    /// Whether the relay need not carry the match any longer.
    pub(super) fn is_done(&self) -> bool {
        self.closed && self.held_until.is_none()
    }

    /// Takes a report, and gives a player's for the log.
    pub(super) fn report(&mut self, role: Role, result: &[u8]) -> Option<(Seat, Digest)> {
        self.reports.take(role, result)
    }

    pub(super) fn note_served(&mut self, seat: Seat) {
        self.served.insert(seat);
    }

    /// Keeps the outcome from the players until it is [released](Self::release).
    pub(super) fn hold(&mut self, now: Instant) {
        self.held_until = Some(now + LONGEST_HOLD);
    }

    pub(super) fn release(&mut self) {
        self.held_until = None;
    }

    /// Ends the match's time on this relay.
    pub(super) fn close(&mut self, now: Instant) {
        self.closed = true;
        self.held_until = self.held_until.map(|at| at.min(now + HOLD_AT_SHUTDOWN));
    }

    pub(super) fn review(&mut self, at: &Situation<'_>) -> Option<Step> {
        let Situation {
            now, limits, log, ..
        } = *at;
        self.held_until.take_if(|until| *until <= now);
        if self.closed {
            return None;
        } else if let Some(reason) = log.checkpoint.ended {
            return self.review_aftermath(at, reason);
        }
        let (moved, empty) = (at.seats.moved(), at.seats.connected().is_empty());
        self.empty_since = empty.then(|| self.empty_since.unwrap_or(now));
        let reporters = self.reports.voters(&log.checkpoint);
        // Frames count across relays; the clock also counts a lobby and pauses, which have none.
        let is_too_long = log.params().frames_in(limits.longest_match) <= log.end().0
            || self.opened_at + limits.longest_match <= now;
        let last_frame = |reason, has_spoken| Some(Step::LastFrame { reason, has_spoken });
        if !moved.is_empty() && (log.checkpoint.is_quorum(moved) || (empty && at.draining)) {
            self.closed = true;
            None
        } else if log.has_started() && log.checkpoint.playing().is_empty() {
            match reporters.is_empty() {
                true => last_frame(EndReason::Abandoned, true),
                false => last_frame(EndReason::Finished, true),
            }
        } else if self
            .empty_since
            .is_some_and(|since| since + limits.empty_timeout <= now)
        {
            Some(self.abandon(log, EndReason::Abandoned))
        } else if is_too_long {
            Some(Self::stop(log, EndReason::TooLong))
        } else if self.is_finished(at, reporters) {
            last_frame(EndReason::Finished, log.checkpoint.is_quorum(reporters))
        } else {
            None
        }
    }

    /// How to end the match, or its lobby, whatever the players say.
    pub(super) fn stop(log: &SealedLog, reason: EndReason) -> Step {
        match log.has_started() {
            true => Step::LastFrame {
                reason,
                has_spoken: false,
            },
            false => Step::GiveUp(reason),
        }
    }

    /// What a relay that shuts down must do first.
    pub(super) fn shut_down(&self, log: &SealedLog) -> Option<Step> {
        match log.checkpoint.ended {
            Some(_) => self.outcome.is_none().then_some(Step::Conclude),
            None => Some(self.abandon(log, EndReason::Stopped)),
        }
    }

    /// The outcome of a match whose last frame has closed.
    pub(super) fn conclude(&self, log: &SealedLog) -> Option<Outcome> {
        let reason = log.checkpoint.ended?;
        Some(
            match log.checkpoint.ended_by_majority || !self.several_relays {
                true => self.reports.outcome(&log.checkpoint, reason),
                false => Outcome::new(OutcomeKind::Unknown, reason, None),
            },
        )
    }

    /// Closes the match with no last frame, and gives its outcome if there is anything to tell.
    pub(super) fn give_up(
        &mut self,
        log: &SealedLog,
        reason: EndReason,
        connected: SeatSet,
    ) -> Option<Outcome> {
        // The players of an empty lobby have found a fuller one.
        let has_moved = self.several_relays && !log.has_started() && connected.is_empty();
        // A minority can open a lobby on any relay that has the secret, so that proves nothing.
        let kind = match !self.several_relays && connected.len() * 2 > log.params().seats() {
            true => OutcomeKind::Abandoned,
            false => OutcomeKind::Unknown,
        };
        let was_closed = std::mem::replace(&mut self.closed, true);
        (!was_closed && !has_moved).then(|| Outcome::new(kind, reason, None))
    }

    /// Makes `outcome` the match's, and gives its result, whose tombstone lasts `until` then.
    pub(super) fn publish(
        &mut self,
        mut outcome: Outcome,
        (log, judge): (&SealedLog, &Judge),
        epoch: Epoch,
        until: SystemTime,
    ) -> MatchResult {
        outcome.flagged = judge.was_disputed();
        self.outcome = Some(outcome.clone());
        let (checkpoint, is_final) = (&log.checkpoint, outcome.kind != OutcomeKind::Unknown);
        let standing = |test: fn(Standing) -> bool| checkpoint.seats_where(|r| test(r.standing));
        let reports = self.reports.results(checkpoint).filter(|_| is_final);
        let report = |(seat, result): (Seat, &[u8])| SeatReport {
            seat,
            result: result.to_vec(),
        };
        MatchResult {
            match_id: log.params().match_id().to_owned(),
            instance: log.setup.instance(),
            epoch,
            majority: is_final && checkpoint.ended_by_majority,
            frames: log.end().0,
            reports: reports.map(report).collect(),
            diverged: judge.diverged(),
            left: standing(|standing| standing == Standing::Left),
            removed: standing(|standing| matches!(standing, Standing::Removed(_))),
            dropped: standing(|standing| standing == Standing::Dropped),
            tombstone: Tombstone {
                match_id: log.params().match_id().into(),
                signer: log.key().fingerprint(),
                run: log.run(),
                epoch,
                reason: outcome.reason,
                is_final,
                outcome: is_final.then(|| Box::new(outcome.clone())),
                until: until
                    .duration_since(UNIX_EPOCH)
                    .map_or(0, |time| time.as_secs() + 1),
            },
            outcome,
        }
    }

    fn abandon(&self, log: &SealedLog, reason: EndReason) -> Step {
        match log.has_started() && !self.several_relays {
            true => Step::CutShort(reason),
            false => Step::GiveUp(reason),
        }
    }

    fn is_finished(&mut self, at: &Situation<'_>, reporters: SeatSet) -> bool {
        let checkpoint = &at.log.checkpoint;
        // A report counts once the commands before it are in the log.
        let finished = match reporters.is_empty() || checkpoint.paused {
            true => reporters,
            false => reporters.difference(at.sequencer.waiting_seats()),
        };
        let everyone = || checkpoint.present().difference(finished).is_empty();
        let grace = if finished.is_empty() {
            None
        } else if finished.is_majority_of(checkpoint.playing().union(finished)) {
            Some(if everyone() {
                Duration::ZERO
            } else {
                FINISH_GRACE
            })
        } else {
            everyone().then(|| MINORITY_GRACE * if self.several_relays { 3 } else { 1 })
        };
        let since = self.finishing_since.unwrap_or(at.now);
        self.finishing_since = grace.map(|_| since);
        grace.is_some_and(|grace| since + grace <= at.now)
    }

    fn review_aftermath(&mut self, at: &Situation<'_>, reason: EndReason) -> Option<Step> {
        let (ended_at, checkpoint) = (*self.ended_at.get_or_insert(at.now), &at.log.checkpoint);
        if self.outcome.is_none() {
            let heard = self.reports.results(checkpoint).map(|(seat, _)| seat);
            let complete = checkpoint.present().difference(heard.collect()).is_empty()
                && (self.reports.has_referees() || !at.seats.has_referee())
                && !at.awaits_history;
            return (complete || ended_at + REPORT_WAIT <= at.now).then_some(Step::Conclude);
        }
        let absent = !checkpoint.playing().difference(self.served).is_empty();
        let stay = if at.seats.members().len() > 0 {
            at.limits.empty_timeout.max(LINGER) + at.log.params().spectator_delay()
        } else if absent && reason != EndReason::Abandoned && !at.draining {
            LINGER
        } else {
            Duration::ZERO
        };
        self.closed = ended_at + stay <= at.now;
        None
    }
}
