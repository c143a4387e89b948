//! When a match ends, when its result is final, and how long the relay carries it afterwards.
//!
//! The last frame closes; the reports come in; a record concludes them; that record is committed;
//! the result is published and stored; and only then are the players told.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::Sequencer;
use frame_sync_proto::{EndReason, Outcome, OutcomeKind, Role, SeatSet};

use super::outcome::outcome_of;
use super::sealed_log::SealedLog;
use super::seats::Seats;
use crate::core::config::Limits;

/// How long the others may play on once a majority, or the referee, has reported the result.
const FINISH_GRACE: Duration = Duration::from_secs(5);
/// How long a minority that has finished waits for the absent rest.
const FORFEIT_GRACE: Duration = Duration::from_secs(10);
/// How long the outcome waits for reports after the last frame.
const REPORT_WAIT: Duration = Duration::from_secs(5);
/// How long the result waits for its commit, before it is given up as unknown.
const COMMIT_WAIT: Duration = Duration::from_secs(10);
/// The same at a shutdown; and where there is no other relay, so that it is final in any case.
const SHORT_WAIT: Duration = Duration::from_millis(1500);
/// How long a relay that must stop gives the players to find it a successor.
const HANDOVER_WAIT: Duration = Duration::from_secs(2);
/// How long a match is kept for those who lost their connections to come back and see its end.
const LINGER: Duration = Duration::from_secs(30);
/// How long after the end the outcome may wait for history from the players.
const HISTORY_WAIT: Duration = Duration::from_secs(2);
/// How long an outcome is kept from the players while the relay's owner stores the result.
const LONGEST_HOLD: Duration = Duration::from_secs(30);
const HOLD_AT_SHUTDOWN: Duration = Duration::from_secs(1);

/// What the match must do towards its end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Step {
    /// Make the next frame the last. Unless a majority `has_spoken`, it matters whether one is there.
    LastFrame {
        reason: EndReason,
        has_spoken: bool,
    },
    /// Log that no more reports count.
    Conclude,
    Publish(Outcome),
}

/// The rest of the match and of the relay, as far as the ending depends on them.
pub(super) struct Situation<'a> {
    pub(super) now: Instant,
    pub(super) limits: &'a Limits,
    pub(super) log: &'a SealedLog,
    pub(super) sequencer: &'a Sequencer,
    pub(super) seats: &'a Seats,
    /// The record that concludes the reports is committed.
    pub(super) is_committed: bool,
    /// The replay lacks frames that are still being fetched.
    pub(super) awaits_history: bool,
}

#[derive(Debug)]
pub(super) struct Ending {
    several_relays: bool,
    opened_at: Instant,
    /// Since when enough have reported for the match to end after a grace.
    finishing_since: Option<Instant>,
    empty_since: Option<Instant>,
    draining_since: Option<Instant>,
    is_shutting_down: bool,
    /// Why the match is to end, whatever the players say.
    order: Option<EndReason>,
    handed_at: Option<Instant>,
    ended_at: Option<Instant>,
    concluded_at: Option<Instant>,
    outcome: Option<Outcome>,
    /// The players may not have the outcome before this, unless the owner confirms the result.
    held_until: Option<Instant>,
    /// The seats whose clients took the outcome and hung up.
    served: SeatSet,
    /// When a spectator or the referee last lost its connection.
    watcher_lost_at: Option<Instant>,
    /// The match does nothing more here, but for telling a held outcome.
    closed: bool,
}

impl Ending {
    /// The spectators of a match that `has_moved` here may still be looking for it.
    pub(super) fn new(now: Instant, several_relays: bool, has_moved: bool) -> Self {
        Self {
            several_relays,
            opened_at: now,
            finishing_since: None,
            empty_since: None,
            draining_since: None,
            is_shutting_down: false,
            order: None,
            handed_at: None,
            ended_at: None,
            concluded_at: None,
            outcome: None,
            held_until: None,
            served: SeatSet::EMPTY,
            watcher_lost_at: has_moved.then_some(now),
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

    /// Whether the players should be kept a little longer for the history that the relay lacks. They
    /// go once they have the outcome, and one who is behind needs their frames to get to the end.
    pub(super) fn awaits_history(&self, now: Instant, log: &SealedLog) -> bool {
        let is_recent = self.ended_at.is_some_and(|at| now < at + HISTORY_WAIT);
        is_recent && !log.has_all_history() && !self.closed && !self.is_shutting_down
    }

    /// Whether the match has a final outcome, or has ended before it began.
    pub(super) fn is_final_or_lobby(&self, log: &SealedLog) -> bool {
        self.outcome()
            .is_some_and(|outcome| outcome.kind != OutcomeKind::Unknown || !log.has_started())
    }

    pub(super) fn is_closed(&self) -> bool {
        self.closed
    }

    /// Whether the relay need not carry the match any longer.
    pub(super) fn is_done(&self) -> bool {
        self.closed && self.held_until.is_none()
    }

    /// A connection has closed. Unless its client is `gone` for good, it may be back.
    pub(super) fn on_closed(&mut self, now: Instant, role: Role, gone: bool) {
        match role.seat() {
            Some(seat) if gone && self.released_outcome().is_some() => self.served.insert(seat),
            None if !gone => self.watcher_lost_at = Some(now),
            _ => {}
        }
    }

    /// Ends the match, or its lobby, whatever the players say.
    pub(super) fn stop(&mut self, reason: EndReason) {
        self.order.get_or_insert(reason);
    }

    pub(super) fn drain(&mut self, now: Instant) {
        self.draining_since.get_or_insert(now);
    }

    /// Ends the match within seconds, unless it is handed over first.
    pub(super) fn shut_down(&mut self, now: Instant) {
        self.drain(now);
        self.is_shutting_down = true;
        self.held_until = self.held_until.map(|at| at.min(now + HOLD_AT_SHUTDOWN));
    }

    /// Keeps the outcome from the players until it is [released](Self::release).
    pub(super) fn hold(&mut self, now: Instant) {
        self.held_until = Some(
            now + if self.is_shutting_down {
                HOLD_AT_SHUTDOWN
            } else {
                LONGEST_HOLD
            },
        );
    }

    pub(super) fn release(&mut self) {
        self.held_until = None;
    }

    pub(super) fn review(&mut self, at: &Situation<'_>) -> Option<Step> {
        self.held_until.take_if(|until| *until <= at.now);
        let step = match at.log.checkpoint.ended {
            _ if self.closed => None,
            None => self.review_play(at),
            Some(reason) if self.outcome.is_none() => self.review_reports(at, reason),
            Some(reason) => {
                self.closed = self.has_lingered(at, reason);
                None
            }
        };
        if let Some(Step::Publish(outcome)) = &step {
            self.outcome = Some(outcome.clone());
        }
        step
    }

    fn review_play(&mut self, at: &Situation<'_>) -> Option<Step> {
        let Situation {
            now,
            limits,
            log,
            seats,
            ..
        } = *at;
        let checkpoint = &log.checkpoint;
        let (moved, empty) = (seats.moved(), seats.connected().is_empty());
        self.empty_since = empty.then(|| self.empty_since.unwrap_or(now));
        let is_leaving = self.several_relays && self.draining_since.is_some();
        let waited = |wait| self.draining_since.is_some_and(|since| since + wait <= now);
        if checkpoint.successor.is_some() {
            let handed_at = *self.handed_at.get_or_insert(now);
            self.closed = seats.members().len() == 0 || handed_at + SHORT_WAIT <= now;
            return None;
        } else if (is_leaving && (!log.has_started() || (empty && !moved.is_empty())))
            || (!moved.is_empty() && checkpoint.voters.has_majority(moved))
        {
            self.closed = true;
            return None;
        }
        // Frames count across relays; the clock also counts a lobby and pauses, which have none.
        if log.params().frames_in(limits.longest_match) <= log.end().0
            || self.opened_at + limits.longest_match <= now
        {
            self.stop(EndReason::TooLong);
        } else if self
            .empty_since
            .is_some_and(|since| since + limits.empty_timeout <= now)
        {
            self.stop(EndReason::Abandoned);
        } else if self.is_shutting_down && (!self.several_relays || empty || waited(HANDOVER_WAIT))
        {
            self.stop(EndReason::Stopped);
        }
        let last_frame = |reason, has_spoken| Some(Step::LastFrame { reason, has_spoken });
        let reporters = checkpoint.reporters();
        if log.has_started() && checkpoint.playing().is_empty() {
            let has_result = checkpoint.leading_report().is_some();
            last_frame(
                if has_result {
                    EndReason::Finished
                } else {
                    EndReason::Abandoned
                },
                true,
            )
        } else if let Some(reason) = self.order {
            // A last frame would end the match for players who may yet take it elsewhere.
            let is_deserted = self.several_relays
                && empty
                && (reason == EndReason::Abandoned || self.is_shutting_down);
            match log.has_started() && !is_deserted {
                true => last_frame(reason, false),
                false => self.give_up(at, reason),
            }
        } else if self.is_finished(at) {
            last_frame(
                EndReason::Finished,
                checkpoint.voters.has_majority(reporters),
            )
        } else {
            None
        }
    }

    /// Closes the match with no last frame.
    fn give_up(&mut self, at: &Situation<'_>, reason: EndReason) -> Option<Step> {
        let comers = at.seats.connected().union(at.seats.gone(at.sequencer));
        // The players of an empty lobby have found a fuller one.
        let has_moved = self.several_relays && !at.log.has_started() && comers.is_empty();
        // A minority can open a lobby on any relay that has the secret, so that proves nothing.
        let kind = match !self.several_relays && comers.len() * 2 > at.log.params().seats() {
            true => OutcomeKind::Abandoned,
            false => OutcomeKind::Unknown,
        };
        self.closed = true;
        (!has_moved).then(|| Step::Publish(Outcome::new(kind, reason, None)))
    }

    fn is_finished(&mut self, at: &Situation<'_>) -> bool {
        let checkpoint = &at.log.checkpoint;
        if checkpoint.leading_report().is_none() {
            return false;
        }
        // A report counts once the commands before it are in the log.
        let finished = match checkpoint.paused {
            true => checkpoint.reporters(),
            false => checkpoint
                .reporters()
                .difference(at.sequencer.early_reporters()),
        };
        let playing = checkpoint.playing().difference(at.seats.gone(at.sequencer));
        let active = at
            .seats
            .active(at.now, at.limits.silence)
            .intersection(playing);
        let is_all = active.difference(finished).is_empty();
        let is_decided =
            checkpoint.referee_report.is_some() || finished.is_majority_of(playing.union(finished));
        let grace = match (is_decided, is_all) {
            (true, true) => Some(Duration::ZERO),
            (true, false) => Some(FINISH_GRACE),
            (false, _) => (is_all && !finished.is_empty()).then_some(FORFEIT_GRACE),
        };
        let since = self.finishing_since.unwrap_or(at.now);
        self.finishing_since = grace.map(|_| since);
        grace.is_some_and(|grace| since + grace <= at.now)
    }

    fn review_reports(&mut self, at: &Situation<'_>, reason: EndReason) -> Option<Step> {
        let (ended_at, checkpoint) = (*self.ended_at.get_or_insert(at.now), &at.log.checkpoint);
        if !checkpoint.concluded {
            let active = at
                .seats
                .active(at.now, at.limits.silence)
                .intersection(checkpoint.playing());
            let is_complete = active.difference(checkpoint.reporters()).is_empty()
                && (checkpoint.referee_report.is_some() || !at.seats.has_referee())
                && checkpoint.leading_report().is_some() == checkpoint.result().is_some();
            let is_due = is_complete || self.is_shutting_down || ended_at + REPORT_WAIT <= at.now;
            return is_due.then_some(Step::Conclude);
        }
        let wait = match self.is_shutting_down || !self.several_relays {
            true if at.seats.connected().is_empty() => Duration::ZERO,
            true => SHORT_WAIT,
            false => COMMIT_WAIT,
        };
        let waited = at.now - *self.concluded_at.get_or_insert(at.now);
        let awaits_history = at.awaits_history && !self.is_shutting_down && waited < REPORT_WAIT;
        if awaits_history || !(at.is_committed || waited >= wait) {
            return None;
        }
        Some(Step::Publish(
            match at.is_committed || !self.several_relays {
                true => outcome_of(checkpoint, reason),
                false => Outcome::new(OutcomeKind::Unknown, reason, None),
            },
        ))
    }

    fn has_lingered(&self, at: &Situation<'_>, reason: EndReason) -> bool {
        let (ended_at, delay) = (
            self.ended_at.unwrap_or(at.now),
            at.log.params().spectator_delay(),
        );
        let absent = !at
            .log
            .checkpoint
            .playing()
            .difference(self.served)
            .is_empty()
            || self
                .watcher_lost_at
                .is_some_and(|lost| lost + LINGER * 2 > ended_at);
        let stay = if self.is_shutting_down {
            Duration::ZERO
        } else if at.seats.members().len() > 0 {
            at.limits.empty_timeout.max(LINGER) + delay
        } else if self.draining_since.is_some() || reason == EndReason::Abandoned {
            Duration::ZERO
        } else if absent {
            LINGER + delay
        } else {
            delay
        };
        ended_at + stay <= at.now
    }
}
