//! When a match ends, and how it came out.

use std::time::{Duration, Instant, UNIX_EPOCH};

use frame_sync_proto::internal::{Digest, SeatRecord, Standing};
use frame_sync_proto::{EndReason, Outcome, OutcomeKind, Params, Role, Seat, SeatSet};

use super::Game;
use super::judge::majority;
use crate::core::admission::CLOCK_SKEW;
use crate::core::context::Context;
use crate::core::event::{Event, MatchResult, SeatReport};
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

#[derive(Debug)]
pub(super) struct Ending {
    reports: Vec<Option<Vec<u8>>>,
    referee: Option<Vec<u8>>,
    /// Since when enough seats have reported for the match to end after a grace.
    finishing_since: Option<Instant>,
    empty_since: Option<Instant>,
    ended_at: Option<Instant>,
    outcome: Option<Outcome>,
    /// The players may not have the outcome before this, unless the owner confirms the result.
    held_until: Option<Instant>,
    /// The seats whose clients took the outcome and hung up.
    pub(super) served: SeatSet,
    /// The relay need not carry the game any longer.
    pub(super) done: bool,
}

impl Ending {
    pub(super) fn new(params: &Params) -> Self {
        Self {
            reports: vec![None; params.seats()],
            referee: None,
            finishing_since: None,
            empty_since: None,
            ended_at: None,
            outcome: None,
            held_until: None,
            served: SeatSet::EMPTY,
            done: false,
        }
    }

    pub(super) fn outcome(&self) -> Option<&Outcome> {
        self.outcome.as_ref()
    }

    /// The outcome, once the players may have it.
    pub(super) fn released_outcome(&self) -> Option<&Outcome> {
        self.outcome().filter(|_| self.held_until.is_none())
    }

    /// The first report of each stands.
    fn report(&mut self, role: Role, result: &[u8]) {
        match role {
            Role::Player(seat) => self.reports[seat.index()].get_or_insert_with(|| result.to_vec()),
            Role::Referee => self.referee.get_or_insert_with(|| result.to_vec()),
            _ => return,
        };
    }
}

impl Game {
    pub(in crate::core) fn is_done(&self) -> bool {
        self.ending.done && self.ending.held_until.is_none()
    }

    pub(in crate::core) fn release_outcome(&mut self, cx: &mut Context) {
        if self.ending.held_until.take().is_some() {
            for index in 0..self.members.len() {
                self.send_frames(cx, index);
            }
        }
    }

    pub(super) fn on_report(&mut self, role: Role, result: &[u8]) {
        // The log may have the seat's report from another relay, and that one stands.
        let digest = Digest::of(result);
        if role
            .seat()
            .is_none_or(|seat| self.sequencer.report(seat, digest))
        {
            self.ending.report(role, result);
        }
    }

    /// The reports of the seats that played and were not removed. Those that were made to another
    /// relay are known from the log, by their digests.
    fn votes(&self) -> impl Iterator<Item = (Seat, Digest)> + Clone {
        (0..self.seats.len() as u8).map(Seat).filter_map(|seat| {
            let digest = self.sequencer.report_of(seat)?;
            let record = self.replica.checkpoint.seat(seat);
            (record.is_playing() || record.standing == Standing::Left).then_some((seat, digest))
        })
    }

    /// Those of the votes whose bytes have been given to this relay.
    fn reports(&self) -> impl Iterator<Item = (Seat, &[u8])> {
        self.votes()
            .filter_map(|(seat, _)| Some((seat, self.ending.reports[seat.index()].as_deref()?)))
    }

    fn reporters(&self) -> SeatSet {
        self.votes().map(|(seat, _)| seat).collect()
    }

    pub(super) fn playing(&self) -> SeatSet {
        self.replica.checkpoint.seats_where(SeatRecord::is_playing)
    }

    pub(super) fn review_ending(&mut self, cx: &mut Context) {
        if self.ending.held_until.is_some_and(|until| until <= cx.now) {
            self.release_outcome(cx);
        }
        if self.ending.done {
            return;
        }
        if self.ended().is_some() {
            return self.review_aftermath(cx);
        }
        let moved = (0..)
            .map(Seat)
            .zip(&self.seats)
            .filter(|(_, notes)| notes.moved);
        let moved: SeatSet = moved.map(|(seat, _)| seat).collect();
        let empty = self.connected().is_empty();
        let empty_since = empty.then(|| self.ending.empty_since.unwrap_or(cx.now));
        self.ending.empty_since = empty_since;
        if !moved.is_empty()
            && (self.replica.checkpoint.is_quorum(moved) || (empty && cx.stats.draining))
        {
            self.ending.done = true;
        } else if self.has_started() && self.playing().is_empty() {
            let reason = if self.reporters().is_empty() {
                EndReason::Abandoned
            } else {
                EndReason::Finished
            };
            self.sequencer.end(reason, true);
        } else if empty_since.is_some_and(|since| since + cx.limits.empty_timeout <= cx.now) {
            self.abandon(cx, EndReason::Abandoned);
        } else if self.is_too_long(cx) {
            self.stop(cx, EndReason::TooLong);
        } else if self.is_finished(cx.now) {
            let reported = self.replica.checkpoint.is_quorum(self.reporters());
            self.sequencer
                .end(EndReason::Finished, reported || self.hears_majority(cx));
        }
    }

    /// Frames count across relays; the clock also counts a lobby and pauses, which have none.
    fn is_too_long(&self, cx: &Context) -> bool {
        let longest = cx.limits.longest_match;
        self.params().frames_in(longest) <= self.end().0 || self.opened_at + longest <= cx.now
    }

    fn is_finished(&mut self, now: Instant) -> bool {
        let reporters = self.reporters();
        // True of almost every tick, which so need not walk the seats.
        if reporters.is_empty() {
            self.ending.finishing_since = None;
            return false;
        }
        // A report counts once the commands before it are in the log.
        let paused = self.replica.checkpoint.paused;
        let waiting = if paused {
            SeatSet::EMPTY
        } else {
            self.sequencer.waiting_seats()
        };
        let finished = reporters.difference(waiting);
        let everyone = !finished.is_empty() && self.present().difference(finished).is_empty();
        let most = finished.len() * 2 > self.playing().union(finished).len();
        let grace = match (most, everyone) {
            (true, true) => Duration::ZERO,
            (true, false) => FINISH_GRACE,
            (false, true) => MINORITY_GRACE * if self.several_relays { 3 } else { 1 },
            (false, false) => {
                self.ending.finishing_since = None;
                return false;
            }
        };
        *self.ending.finishing_since.get_or_insert(now) + grace <= now
    }

    fn review_aftermath(&mut self, cx: &mut Context) {
        let ended_at = *self.ending.ended_at.get_or_insert(cx.now);
        if self.ending.outcome.is_none() {
            let referee_due = self.ending.referee.is_none()
                && self.members.iter().any(|m| m.role == Role::Referee);
            let history_due = self.recording.is_some() && !self.has_all_history();
            let heard = self.reports().map(|(seat, _)| seat).collect();
            let complete =
                self.present().difference(heard).is_empty() && !referee_due && !history_due;
            if complete || ended_at + REPORT_WAIT <= cx.now {
                self.conclude(cx);
            }
            return;
        }
        let absent = !self.playing().difference(self.ending.served).is_empty();
        let given_up = self.ended() == Some(EndReason::Abandoned);
        let linger = if absent && !given_up && !cx.stats.draining {
            LINGER
        } else {
            Duration::ZERO
        };
        let longest = cx.limits.empty_timeout.max(LINGER) + self.params().spectator_delay();
        self.ending.done = ended_at
            + if self.members.is_empty() {
                linger
            } else {
                longest
            }
            <= cx.now;
    }

    /// Ends the match, or its lobby, whatever the players say.
    pub(in crate::core) fn stop(&mut self, cx: &mut Context, reason: EndReason) {
        if self.has_started() {
            self.sequencer.end(reason, self.hears_majority(cx));
        } else {
            self.end_without_frame(cx, reason);
        }
    }

    pub(in crate::core) fn shut_down(&mut self, cx: &mut Context) {
        if !self.ending.done && self.ended().is_none() {
            self.abandon(cx, EndReason::Stopped);
        }
        if self.ended().is_some() && self.ending.outcome.is_none() {
            self.conclude(cx);
            self.close_frame(cx);
        }
        self.ending.done = true;
        if let Some(until) = &mut self.ending.held_until {
            *until = (cx.now + HOLD_AT_SHUTDOWN).min(*until);
        }
    }

    /// Gives the match up. One that may go on elsewhere gets no last frame, which would end it for
    /// whoever is still here.
    fn abandon(&mut self, cx: &mut Context, reason: EndReason) {
        if self.has_started() && !self.several_relays {
            self.sequencer.end(reason, self.hears_majority(cx));
            self.close_frame(cx);
            self.conclude(cx);
            self.close_frame(cx);
        } else {
            self.end_without_frame(cx, reason);
        }
    }

    pub(super) fn end_without_frame(&mut self, cx: &mut Context, reason: EndReason) {
        if std::mem::replace(&mut self.ending.done, true) {
            return;
        }
        if !self.has_started() && self.several_relays && self.connected().is_empty() {
            // Its players have found a fuller lobby.
            return;
        }
        // A minority can open a lobby on any relay that has the secret, so that proves nothing.
        let is_final = !self.several_relays && self.connected().len() * 2 > self.seats.len();
        let outcome = Outcome::new(OutcomeKind::Abandoned, reason, None);
        self.publish(cx, outcome, is_final);
    }

    /// Settles the outcome of a match whose last frame has closed.
    fn conclude(&mut self, cx: &mut Context) {
        let reason = self.ended().unwrap_or(EndReason::Abandoned);
        let digests = self.votes().map(|(_, digest)| digest);
        let electorate = self.playing().union(self.reporters()).len();
        let chosen = majority(digests.clone(), electorate);
        let agreed = self.ending.referee.as_deref().or_else(|| {
            let mut results = self.reports().map(|(_, result)| result);
            results.find(|result| Some(Digest::of(result)) == chosen)
        });
        let differ = digests
            .clone()
            .zip(digests.skip(1))
            .any(|(one, other)| one != other);
        let kind = match agreed {
            Some(_) => OutcomeKind::Agreed,
            None if differ => OutcomeKind::Disputed,
            None => OutcomeKind::Abandoned,
        };
        let mut outcome = Outcome::new(kind, reason, agreed.map(<[u8]>::to_vec));
        if let Some(agreed) = agreed.map(Digest::of) {
            let dissent = self.votes().filter(|(_, digest)| *digest != agreed);
            outcome.dissenters = dissent.map(|(seat, _)| seat).collect();
        }
        let ended_here = self.replica.checkpoint.ended_by_majority || !self.several_relays;
        // The majority may have given its result to another relay alone, which then knows better.
        let is_final = ended_here && (agreed.is_some() || chosen.is_none());
        self.publish(cx, outcome, is_final);
        self.finish_recording(cx);
    }

    /// Gives out the result. It `is_final` unless the match may have gone on elsewhere.
    fn publish(&mut self, cx: &mut Context, mut outcome: Outcome, is_final: bool) {
        if !is_final {
            outcome = Outcome::new(OutcomeKind::Unknown, outcome.reason, None);
        }
        outcome.flagged = self.judge.disputed;
        let now = cx.wall_time();
        let until = self.expires.max(now) + cx.limits.longest_match + CLOCK_SKEW;
        let tombstone = Tombstone {
            match_id: self.params().match_id().into(),
            signer: self.key.fingerprint(),
            run: self.run(),
            epoch: self.epoch,
            reason: outcome.reason,
            is_final,
            outcome: is_final.then(|| Box::new(outcome.clone())),
            until: until
                .duration_since(UNIX_EPOCH)
                .map_or(0, |time| time.as_secs() + 1),
        };
        cx.tombstones
            .insert(tombstone.clone(), now, cx.limits.remembered_matches);
        let standing =
            |test: fn(Standing) -> bool| self.replica.checkpoint.seats_where(|r| test(r.standing));
        cx.emit(Event::Result(MatchResult {
            match_id: self.match_id(),
            instance: self.instance(),
            epoch: self.epoch,
            majority: is_final && self.replica.checkpoint.ended_by_majority,
            frames: self.end().0,
            outcome: outcome.clone(),
            reports: self
                .reports()
                .filter(|_| is_final)
                .map(|(seat, result)| SeatReport {
                    seat,
                    result: result.to_vec(),
                })
                .collect(),
            diverged: self.judge.diverged,
            left: standing(|standing| standing == Standing::Left),
            removed: standing(|standing| matches!(standing, Standing::Removed(_))),
            dropped: standing(|standing| standing == Standing::Dropped),
            tombstone,
        }));
        self.ending.outcome = Some(outcome);
        self.ending.held_until = cx.confirm_results.then(|| cx.now + LONGEST_HOLD);
    }
}
