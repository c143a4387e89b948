//! Finding the relay that carries the match.
//!
//! The client keeps one primary connection. Whenever that is missing or in doubt, it also holds an
//! inquiry with each of the ticket's relays: it offers its head, and hears their status. It then
//! attaches to one that carries the match, or promises an epoch to one that would take it over.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Attach, Ballot, Request, Run, Status, close_code};
use frame_sync_proto::{Epoch, Frame, SeatState};
use fsp::ConnectionId;

use super::Session;
use super::candidate::Candidate;
use crate::event::{Event, State};

/// The relay sends something every 250 ms, so this much silence means trouble.
pub(super) const STALL: Duration = Duration::from_secs(1);
/// How long the first answer waits for better ones, where the client has no log to judge by.
const ANSWER_WAIT: Duration = Duration::from_millis(600);
/// How long an attach or a promise is given, on top of a few round trips.
const WELCOME_WAIT: Duration = Duration::from_secs(1);
/// How long a stalled client stays true to its lobby.
const LOBBY_PATIENCE: Duration = Duration::from_millis(1500);

/// Why the client is looking at the ticket's relays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    /// It has no primary, or one that has gone quiet.
    Stalled,
    /// Its relay asked it to move.
    Move,
    /// Its relay works, but the others may be elsewhere.
    Doubt,
}

#[derive(Debug, Default)]
pub(super) struct Search {
    pub(super) interrupted: bool,
    /// Since when the client has been without a working primary.
    pub(super) stalled_since: Option<Instant>,
    first_answer: Option<Instant>,
    pub(super) awaited: Option<Awaited>,
    /// A proposal that waits for the other relays' answers.
    pub(super) proposal: Option<(ConnectionId, Ballot, Frame)>,
}

/// A connection on which a welcome should come.
#[derive(Clone, Copy, Debug)]
pub(super) struct Awaited {
    pub(super) id: ConnectionId,
    until: Instant,
    /// What the client promised on it, unless it simply attached.
    ballot: Option<Ballot>,
}

impl Session {
    pub(super) fn search(&mut self) {
        let need = self.need();
        self.note_stall(need == Some(Need::Stalled));
        self.search
            .awaited
            .take_if(|awaited| awaited.until <= self.now);
        let Some(need) = need else {
            self.close_search();
            return;
        };
        self.inquire(need);
        if self
            .search
            .awaited
            .is_none_or(|awaited| self.promised_too_late(awaited))
            && let Some(index) = self.choose(need)
        {
            self.attach_to(index);
        } else if let Some(error) = self.reason_to_give_up() {
            self.give_up(error);
        }
        if let Some((id, ballot, tail_from)) = self.search.proposal.take() {
            self.on_propose(id, ballot, tail_from);
        }
        let welcome = self.search.awaited.map(|awaited| awaited.until);
        let answers = self.search.first_answer.map(|first| first + ANSWER_WAIT);
        for time in welcome.into_iter().chain(answers) {
            self.wake_by(time);
        }
    }

    /// The relay has begun the epoch without this client's promise, and so will not welcome it.
    fn promised_too_late(&self, awaited: Awaited) -> bool {
        let status = self
            .candidates
            .iter()
            .find(|candidate| candidate.id() == Some(awaited.id))
            .and_then(Candidate::status);
        matches!((status, awaited.ballot), (Some(&Status::Running { instance, epoch, .. }), Some(ballot))
            if instance == ballot.instance && epoch >= ballot.epoch)
    }

    pub(super) fn need(&mut self) -> Option<Need> {
        let Some(primary) = &self.primary else {
            return Some(Need::Stalled);
        };
        let Some(stats) = self.net.stats(primary.id) else {
            return Some(Need::Stalled);
        };
        let unanswered = stats
            .unanswered_since
            .map(|since| since + STALL.max(stats.rtt * 3));
        let stall_at = unanswered
            .into_iter()
            .fold(stats.last_heard + STALL, Instant::min);
        if stall_at <= self.now {
            return Some(Need::Stalled);
        }
        self.wake = self.wake.min(stall_at);
        if self.candidates.len() == 1 || self.history.ended().is_some() {
            None
        } else if primary.draining {
            Some(Need::Move)
        } else {
            (!primary.majority || !self.history.has_started()).then_some(Need::Doubt)
        }
    }

    fn note_stall(&mut self, stalled: bool) {
        if stalled {
            self.search.stalled_since.get_or_insert(self.now);
        } else {
            self.search.stalled_since = None;
        }
        // A planned move leaves the client without a primary for one round trip, which is no news.
        let moving = self.search.awaited.is_some() && !self.search.interrupted;
        let interrupted = stalled && self.welcomed.is_some() && !moving;
        if interrupted != std::mem::replace(&mut self.search.interrupted, interrupted) {
            self.events.push(if interrupted {
                Event::Interrupted
            } else {
                Event::Restored
            });
        }
    }

    pub(super) fn close_search(&mut self) {
        (
            self.search.first_answer,
            self.search.awaited,
            self.search.proposal,
        ) = (None, None, None);
        for candidate in &mut self.candidates {
            if let Some(inquiry) = candidate.inquiry.take() {
                self.net.hang_up(inquiry.id, close_code::DONE);
            }
        }
    }

    /// A client without a log cannot tell an old head from the newest, so it neither attaches nor
    /// votes until every relay has had its time to say that it carries the match.
    pub(super) fn awaits_answers(&self, need: Need) -> bool {
        self.history.vote().is_none() && self.lacks_answers(need)
    }

    pub(super) fn lacks_answers(&self, need: Need) -> bool {
        let answered = self
            .candidates
            .iter()
            .filter(|c| c.status().is_some() || c.refusal.is_some());
        let answered = answered.count() + usize::from(need != Need::Stalled);
        let first_answer = self.search.first_answer.unwrap_or(self.now);
        answered < self.candidates.len() && self.now < first_answer + ANSWER_WAIT
    }

    /// The relay to attach to, if one is better than what the client has.
    fn choose(&mut self, need: Need) -> Option<usize> {
        if self
            .candidates
            .iter()
            .all(|candidate| candidate.status().is_none())
        {
            return None;
        }
        if self.search.first_answer.is_none() {
            self.search.first_answer = Some(self.now);
            // The network may only now be back, and the other relays have little time to answer.
            if self.history.vote().is_none() {
                self.redial();
            }
        }
        if self.awaits_answers(need) {
            return None;
        }
        let statuses = self.candidates.iter().map(Candidate::status).enumerate();
        let statuses = statuses.filter_map(|(index, status)| Some((index, status?)));
        let running = statuses.clone().filter_map(|(index, status)| {
            Some((self.rightful_epoch(status, need)?, Reverse(index)))
        });
        if let Some((_, Reverse(index))) = running.max() {
            return Some(index);
        }
        if self.requests.leave && self.welcomed.is_none() {
            // No relay runs the match, so the client has no seat to give up.
            self.conclude(State::Left);
            return None;
        }
        if self.history.has_started() || self.final_refusal().is_some() {
            return None;
        }
        let may_create = self.seat().is_some();
        let lobbies = statuses.filter_map(|(index, status)| match status {
            Status::Lobby { waiting } => Some((usize::from(*waiting), Reverse(index))),
            Status::Unknown if may_create => Some((0, Reverse(index))),
            _ => None,
        });
        let best = lobbies.max()?;
        // A lobby is not left for an emptier one over a few lost keep-alives.
        let brief = self
            .search
            .stalled_since
            .is_none_or(|since| self.now < since + LOBBY_PATIENCE);
        let own = self
            .primary
            .as_ref()
            .filter(|primary| brief && primary.relay != best.1.0)
            .map(|primary| {
                let waiting = |state| matches!(state, SeatState::Loading | SeatState::Ready);
                let count = self
                    .roster
                    .iter()
                    .filter(|link| waiting(link.state))
                    .count();
                (count.max(usize::from(may_create)), Reverse(primary.relay))
            });
        own.is_none_or(|own| best > own).then_some(best.1.0)
    }

    /// The epoch of a running match that the client should follow.
    fn rightful_epoch(&self, status: &Status, need: Need) -> Option<Epoch> {
        let &Status::Running {
            instance,
            epoch,
            joined,
        } = status
        else {
            return None;
        };
        let Some(current) = self
            .history
            .current()
            .filter(|_| self.history.has_started())
        else {
            return (epoch >= self.floor(instance)).then_some(epoch);
        };
        let mine = self.history.vote().unwrap_or(current);
        let follows = if instance == mine.setup.instance() || instance == current.setup.instance() {
            let newer = self.welcomed.is_none_or(|(_, own)| epoch > own);
            // A few early players could recover the match from before the others joined.
            let knows_voters = instance != mine.setup.instance()
                || mine
                    .checkpoint
                    .settled_voters()
                    .difference(joined)
                    .is_empty();
            (newer || need == Need::Stalled) && knows_voters
        } else {
            !mine.run().displaces(Run { instance, joined })
        };
        (follows && epoch >= self.floor(instance)).then_some(epoch)
    }

    pub(super) fn attachment(&self) -> Attach {
        let current = self.history.current();
        Attach {
            instance: current.map(|replica| replica.setup.instance()),
            holder: self.holder,
            position: current.map(|replica| replica.log.end()),
        }
    }

    fn attach_to(&mut self, index: usize) {
        if let Some(id) = self.commit_to(index, None) {
            self.net
                .request(self.now, id, &Request::Attach(self.attachment()));
        }
    }

    /// Stops taking frames from the primary, and awaits a welcome from this candidate.
    pub(super) fn commit_to(
        &mut self,
        index: usize,
        ballot: Option<Ballot>,
    ) -> Option<ConnectionId> {
        let inquiry = self.candidates[index].inquiry.as_mut()?;
        (inquiry.asked, inquiry.status) = (true, None);
        let id = inquiry.id;
        let rtt = self.net.stats(id).map_or(Duration::ZERO, |stats| stats.rtt);
        self.search.awaited = Some(Awaited {
            id,
            until: self.now + WELCOME_WAIT + rtt * 3,
            ballot,
        });
        if let Some(primary) = self.take_primary()
            && let Some(older) = self.former.replace(primary.id)
        {
            self.net.hang_up(older, close_code::SWITCHING);
        }
        Some(id)
    }
}
