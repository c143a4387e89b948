//! Finding the relay that carries the match, and voting when it has to move.
//!
//! The client keeps one primary connection. Whenever that is missing or in doubt, it also holds an
//! inquiry with each of the ticket's relays: it offers its head, and hears their status. It then
//! attaches to one that carries the match, or promises an epoch to one that would take it over.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{
    Attach, Ballot, Offer, Promise, Request, Setup, Standing, Status, close_code,
};
use frame_sync_proto::{Epoch, Frame, Instance, Refusal, RefusalKind, Role, SeatState};
use fsp::ConnectionId;

use super::candidate::{Candidate, Inquiry};
use super::{Entrance, Session};
use crate::error::Error;
use crate::event::Event;

/// The relay sends something every 250 ms, so this much silence means trouble.
const STALL: Duration = Duration::from_secs(1);
const OFFER_INTERVAL: Duration = Duration::from_millis(500);
/// How long the first answer waits for better ones, where the client has no log to judge by.
const ANSWER_WAIT: Duration = Duration::from_millis(600);
/// How long an attach or a promise is given, on top of a few round trips.
const WELCOME_WAIT: Duration = Duration::from_secs(1);
/// How long a refusal waits for another relay to be kinder, or for the match to be recovered.
const REFUSAL_WAIT: Duration = Duration::from_secs(2);
/// How long a stalled client stays true to its lobby.
const LOBBY_PATIENCE: Duration = Duration::from_millis(1500);
/// The frames that a promise brings along, at most.
const TAIL_BYTES: usize = 16 * 1024;

/// Why the client is looking at the ticket's relays.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Need {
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
    /// The connection whose welcome is awaited, and until when.
    pub(super) awaited: Option<(ConnectionId, Instant)>,
}

impl Session {
    pub(super) fn search(&mut self) {
        let need = self.need();
        self.note_stall(need == Some(Need::Stalled));
        self.search.awaited.take_if(|(_, until)| *until <= self.now);
        let Some(need) = need else {
            self.close_search();
            return;
        };
        self.wake = self.wake.min(self.now + Duration::from_millis(50));
        self.inquire(need);
        if self.search.awaited.is_none()
            && let Some(index) = self.choose(need)
        {
            self.attach_to(index);
        } else if let Some(error) = self.reason_to_give_up() {
            self.give_up(error);
        }
    }

    fn need(&mut self) -> Option<Need> {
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
        (self.search.first_answer, self.search.awaited) = (None, None);
        for candidate in &mut self.candidates {
            if let Some(inquiry) = candidate.inquiry.take() {
                self.net.hang_up(inquiry.id, close_code::DONE);
            }
        }
    }

    /// Keeps an inquiry open, and an offer alive, with each relay that is of interest.
    fn inquire(&mut self, need: Need) {
        let own = self
            .primary
            .as_ref()
            .filter(|_| need != Need::Stalled)
            .map(|p| p.relay);
        let mut rank = 0;
        for index in 0..self.candidates.len() {
            if own == Some(index) {
                if let Some(inquiry) = self.candidates[index].inquiry.take() {
                    self.net.hang_up(inquiry.id, close_code::DONE);
                }
                continue;
            }
            self.dial(index);
            self.offer(index, rank, need);
            rank += 1;
        }
    }

    fn dial(&mut self, index: usize) {
        let candidate = &mut self.candidates[index];
        candidate.refresh_lookup(self.now);
        if candidate.inquiry.is_some()
            || candidate.dial_at > self.now
            || candidate.addresses.is_empty()
        {
            return;
        }
        let ticket = match &self.entrance {
            Entrance::Ticket(ticket) => Some(ticket),
            Entrance::Open { .. } => None,
        };
        match self.net.dial(self.now, &candidate.addresses, ticket) {
            Ok(id) => {
                candidate.inquiry = Some(Inquiry::new(id));
                if let Entrance::Open {
                    relay,
                    params,
                    player,
                } = &self.entrance
                {
                    let request = Request::Ticket {
                        params: params.clone(),
                        player,
                        relay,
                    };
                    self.net.request(self.now, id, &request);
                }
            }
            Err(error) => {
                candidate.trouble = Some(error.to_string());
                candidate.dial_at = self.now + STALL;
            }
        }
    }

    fn offer(&mut self, index: usize, rank: u8, need: Need) {
        let Some(inquiry) = self.candidates[index]
            .inquiry
            .as_ref()
            .filter(|_| self.ticket().is_some())
        else {
            return;
        };
        let (id, willing) = (inquiry.id, self.is_willing(inquiry.id, need));
        if inquiry.connected
            && self
                .net
                .stats(id)
                .is_some_and(|s| s.last_heard + STALL * 2 <= self.now)
        {
            // The relay may have restarted, and then only a new handshake reaches it.
            self.candidates[index].inquiry = None;
            self.net.hang_up(id, close_code::SWITCHING);
            return;
        }
        let due = inquiry.offered.is_none_or(|(at, was_willing)| {
            let drained = self.net.endpoint.queued(id, super::net::MAIN) == 0;
            inquiry.connected
                && drained
                && (at + OFFER_INTERVAL <= self.now || willing != was_willing)
        });
        if due {
            // A spectator that came in late has no checkpoint for the seals to match.
            let head = self
                .history
                .vote()
                .filter(|_| self.seat().is_some())
                .and_then(|replica| replica.head());
            let planned = need == Need::Move;
            let offer = Offer {
                rank,
                willing,
                planned,
                promised: self.promised,
                head,
            };
            self.net.request(self.now, id, &Request::Offer(offer));
            if let Some(inquiry) = &mut self.candidates[index].inquiry {
                inquiry.offered = Some((self.now, willing));
            }
        }
    }

    /// Whether the client would promise an epoch to the relay behind the inquiry `id`.
    fn is_willing(&self, id: ConnectionId, need: Need) -> bool {
        // A client that is being served gives that up only once the log shows that it plays among a
        // minority. So one seat of a duel cannot move the match by falling silent for a moment.
        let served = need == Need::Doubt
            && self.history.current().is_some_and(|replica| {
                let present = replica
                    .checkpoint
                    .seats_where(|record| record.standing == Standing::Present);
                replica.checkpoint.is_quorum(present)
            });
        self.seat().is_some()
            && !served
            && !self.awaits_answers(need)
            && self.search.awaited.is_none_or(|(awaited, _)| awaited == id)
    }

    /// A client without a log cannot tell an old head from the newest, so it neither attaches nor
    /// votes until every relay has had its time to say that it carries the match.
    fn awaits_answers(&self, need: Need) -> bool {
        let answered = self
            .candidates
            .iter()
            .filter(|c| c.status().is_some() || c.refusal.is_some());
        let answered = answered.count() + usize::from(need != Need::Stalled);
        let first_answer = self.search.first_answer.unwrap_or(self.now);
        self.history.vote().is_none()
            && answered < self.candidates.len()
            && self.now < first_answer + ANSWER_WAIT
    }

    /// The lowest epoch of `instance` that the client may play in.
    pub(super) fn floor(&self, instance: Instance) -> Epoch {
        let promised = self.promised.filter(|ballot| ballot.instance == instance);
        let logged = match self.role() {
            // What cannot be proved cannot make a relay raise its epoch, so it must not bind.
            Some(Role::Player(_)) => self.history.vote().and_then(|replica| {
                Some((replica.setup.instance(), replica.sealed()?.checkpoint.epoch))
            }),
            _ => self
                .history
                .current()
                .map(|r| (r.setup.instance(), r.checkpoint.epoch)),
        };
        let logged = logged
            .filter(|(of, _)| *of == instance)
            .map(|(_, epoch)| epoch);
        promised
            .map(|ballot| ballot.epoch)
            .max(logged)
            .unwrap_or_default()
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
        self.search.first_answer.get_or_insert(self.now);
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
            // Two runs of one match id: the one that more seats have joined wins, as on the relay.
            joined.len() >= mine.checkpoint.joined().len()
        };
        (follows && epoch >= self.floor(instance)).then_some(epoch)
    }

    fn attachment(&self) -> Attach {
        let current = self.history.current();
        Attach {
            instance: current.map(|replica| replica.setup.instance()),
            holder: self.holder,
            position: current.map(|replica| replica.log.end()),
        }
    }

    fn attach_to(&mut self, index: usize) {
        if let Some(id) = self.commit_to(index) {
            self.net
                .request(self.now, id, &Request::Attach(self.attachment()));
        }
    }

    /// Stops taking frames from the primary, and awaits a welcome from this candidate.
    fn commit_to(&mut self, index: usize) -> Option<ConnectionId> {
        let inquiry = self.candidates[index].inquiry.as_mut()?;
        (inquiry.asked, inquiry.status) = (true, None);
        let id = inquiry.id;
        let rtt = self.net.stats(id).map_or(Duration::ZERO, |stats| stats.rtt);
        self.search.awaited = Some((id, self.now + WELCOME_WAIT + rtt * 3));
        if let Some(primary) = self.take_primary()
            && let Some(older) = self.former.replace(primary.id)
        {
            self.net.hang_up(older, close_code::SWITCHING);
        }
        Some(id)
    }

    /// Promises the epoch, if the proposal comes from the primary or the client is still in need.
    pub(super) fn on_propose(&mut self, id: ConnectionId, ballot: Ballot, tail_from: Frame) {
        let other_run = self
            .history
            .vote()
            .is_some_and(|r| r.setup.instance() != ballot.instance);
        // The primary may give up its run of the match for one that more seats have joined.
        let from_primary = self
            .primary
            .as_ref()
            .is_some_and(|primary| primary.id == id);
        if (other_run && !from_primary) || ballot.epoch <= self.floor(ballot.instance) {
            return;
        }
        // The primary's frames all go into its next epoch, so they need not stop.
        if !from_primary {
            let index = self
                .candidates
                .iter()
                .position(|candidate| candidate.id() == Some(id));
            match index.filter(|_| self.need().is_some_and(|need| self.is_willing(id, need))) {
                Some(index) => self.commit_to(index),
                None => return,
            };
        }
        self.promised = Some(ballot);
        let mut bodies = Vec::new();
        let vote = self.history.vote().filter(|_| !other_run);
        let tail = vote.and_then(|replica| {
            replica.log.segment(
                replica.sealed()?.position,
                tail_from,
                TAIL_BYTES,
                &mut bodies,
            )
        });
        let head = vote.and_then(|replica| replica.head());
        let promise = Promise {
            epoch: ballot.epoch,
            attach: self.attachment(),
            head,
            tail,
        };
        self.net.request(self.now, id, &Request::Promise(promise));
    }

    /// A relay's word that the match is over for good, or is not the one on the ticket.
    fn final_refusal(&self) -> Option<&Refusal> {
        let statuses = || self.candidates.iter().map(Candidate::status);
        // What ended without a majority may be only a lobby of stragglers, or one relay's part.
        let own = self
            .setup()
            .map(Setup::instance)
            .filter(|_| self.history.has_started());
        let everywhere = statuses().all(|status| matches!(status, Some(Status::Ended { instance, .. }) if Some(*instance) == own));
        statuses().find_map(|status| match status? {
            Status::Ended {
                majority, refusal, ..
            } if *majority || everywhere => Some(refusal),
            // Opening a second lobby on another relay would only hide the fault.
            Status::Declined(refusal)
                if refusal.kind() == RefusalKind::Mismatch && self.welcomed.is_none() =>
            {
                Some(refusal)
            }
            _ => None,
        })
    }

    fn reason_to_give_up(&self) -> Option<Error> {
        let waited = self.now - self.search.stalled_since?;
        if self.search.awaited.is_some() {
            return None;
        }
        if let Some(refusal) = self.final_refusal() {
            return Some(Error::Refused(refusal.clone()));
        }
        let hopeful = self
            .candidates
            .iter()
            .any(|c| c.refusal.is_none() && c.status().is_some());
        let mut refusals = self.candidates.iter().filter_map(|c| c.refusal.as_ref());
        let in_match = self.welcomed.is_some();
        if !self.history.has_started() && !hopeful {
            let unanimous = refusals.clone().count() == self.candidates.len();
            let stands = |refusal: &&Refusal| match refusal.kind() {
                // That is about one relay, and the match may be on one that has yet to answer.
                RefusalKind::Draining | RefusalKind::Full => {
                    unanimous || waited >= self.options.connect_timeout
                }
                // Others may be about to recover the match, and then its seats are let back in.
                RefusalKind::Expired | RefusalKind::Ended => waited >= REFUSAL_WAIT,
                _ => unanimous || waited >= REFUSAL_WAIT,
            };
            let expired = refusals
                .clone()
                .find(|refusal| refusal.kind() == RefusalKind::Expired);
            if let Some(refusal) = expired.map_or_else(
                || refusals.find(stands),
                |expired| Some(expired).filter(stands),
            ) {
                return Some(Error::Refused(refusal.clone()));
            }
        }
        let patience = if in_match || hopeful {
            self.options.rejoin_timeout
        } else {
            self.options.connect_timeout
        };
        (waited >= patience).then(|| {
            let details: Vec<String> = self.candidates.iter().map(Candidate::describe).collect();
            Error::Unreachable {
                waited,
                detail: details.join("; "),
            }
        })
    }
}
