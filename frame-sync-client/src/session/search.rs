//! Finding the relay that carries the match.
//!
//! While its primary is missing or in doubt, the client offers its head to each of the ticket's
//! relays and hears their status. It then attaches to one that carries the match, or promises an
//! epoch to one that would take it over.

use std::cmp::Reverse;
use std::time::Duration;

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{Ballot, Offer, Promise, Request, Status};
use fsp::ConnectionId;
use web_time::Instant;

use super::giving_up::{final_refusal, reason_to_give_up};
use super::links::Links;
use super::log::MatchLog;
use super::options::Options;
use super::situation::{Membership, Need, Situation};
use crate::error::Error;

/// How long the first answer waits for better ones, where the client has no log to judge by.
const ANSWER_WAIT: Duration = Duration::from_millis(600);
/// How long an attach or a promise is given, on top of a few round trips.
const WELCOME_WAIT: Duration = Duration::from_secs(1);
/// How long a stalled client stays true to its lobby.
const LOBBY_PATIENCE: Duration = Duration::from_millis(1500);
/// How much later the invitation of each relay further down the ticket is passed on.
const RANK_DELAY: Duration = Duration::from_millis(150);
/// A search runs several times a second. One that has not for this long was suspended.
const SUSPENSION: Duration = Duration::from_secs(2);
/// The frames that a promise brings along, at most.
const TAIL_BYTES: usize = 16 * 1024;

/// What a search acts on.
pub(super) struct Parts<'a> {
    pub(super) now: Instant,
    pub(super) links: &'a mut Links,
    pub(super) log: &'a MatchLog,
    pub(super) me: &'a mut Membership,
}

impl Parts<'_> {
    pub(super) fn view(&self) -> Situation<'_> {
        Situation {
            now: self.now,
            links: self.links,
            log: self.log,
            me: self.me,
        }
    }
}

/// A connection on which a welcome should come.
#[derive(Clone, Copy, Debug)]
struct Awaited {
    id: ConnectionId,
    until: Instant,
    /// What the client promised on it, unless it simply attached.
    ballot: Option<Ballot>,
}

#[derive(Debug, Default)]
pub(super) struct Search {
    interrupted: bool,
    /// Since when the client has been without a working primary.
    stalled_since: Option<Instant>,
    /// Since when some relay has been answering.
    first_answer: Option<Instant>,
    awaited: Option<Awaited>,
    /// A proposal that waits for the other relays' answers.
    proposal: Option<(ConnectionId, Ballot, Frame)>,
    wake: Option<Instant>,
    last_run: Option<Instant>,
}

impl Search {
    /// Whether the game should know that the client is out of touch.
    pub(super) fn is_interrupted(&self) -> bool {
        self.interrupted
    }

    pub(super) fn stalled_for(&self, now: Instant) -> Duration {
        self.stalled_since
            .map_or(Duration::ZERO, |since| now - since)
    }

    /// When to [`run`](Self::run) again at the latest.
    pub(super) fn wake(&self) -> Option<Instant> {
        self.wake
    }

    pub(super) fn on_closed(&mut self, id: ConnectionId) {
        self.awaited.take_if(|awaited| awaited.id == id);
    }

    pub(super) fn reset(&mut self) {
        (self.first_answer, self.awaited, self.proposal) = (None, None, None);
    }

    /// Does what is due. A client that `is_leaving` opens no lobby. Gives the error if it is in vain.
    pub(super) fn run(
        &mut self,
        parts: &mut Parts<'_>,
        options: &Options,
        is_leaving: bool,
    ) -> Option<Error> {
        let (now, need) = (parts.now, parts.view().need());
        let pause = self.last_run.replace(now).map(|last| now - last);
        if let Some(pause) = pause.filter(|pause| *pause > SUSPENSION) {
            let times = self.stalled_since.iter_mut().chain(&mut self.first_answer);
            times.for_each(|time| *time += pause);
        }
        let stalled = need == Some(Need::Stalled);
        self.stalled_since = stalled.then(|| self.stalled_since.unwrap_or(now));
        // A planned move leaves the client without a primary for one round trip, which is no news.
        let moving = self.awaited.is_some() && !self.interrupted;
        self.interrupted = stalled && parts.links.welcomed().is_some() && !moving;
        self.awaited.take_if(|awaited| awaited.until <= now);
        self.wake = parts.links.stall_at().filter(|at| *at > now);
        let Some(need) = need else {
            self.reset();
            parts.links.close_inquiries();
            return None;
        };
        self.note_answers(parts);
        self.inquire(parts, need);
        let at = parts.view();
        let is_free = self
            .awaited
            .is_none_or(|awaited| promised_too_late(at, awaited));
        let is_done = is_leaving && at.links.welcomed().is_none();
        let mut error = None;
        if let Some(relay) = at.successor().filter(|_| is_free) {
            let offer = offer(at, 0, false, need);
            parts.links.offer(now, relay, offer);
            self.attach(parts, relay);
        } else if let Some(relay) = self.choose(at, need, is_done).filter(|_| is_free) {
            self.attach(parts, relay);
        } else if let Some(since) = self.stalled_since.filter(|_| self.awaited.is_none()) {
            error = reason_to_give_up(at, options, since, self.first_answer);
        }
        if let Some((id, ballot, tail_from)) = self.proposal.take() {
            self.on_propose(parts, id, ballot, tail_from);
        }
        self.wake_by(now, self.awaited.map(|awaited| awaited.until));
        self.wake_by(now, self.first_answer.map(|first| first + ANSWER_WAIT));
        error
    }

    /// Whether every relay has had its time to say that it carries the match, and none has.
    pub(super) fn has_found_nothing(&self, at: Situation<'_>) -> bool {
        self.first_answer.is_some()
            && self.awaited.is_none()
            && !self.lacks_answers(at, Need::Stalled)
    }

    /// Promises the epoch, if the proposal comes from the primary or the client is still in need.
    pub(super) fn on_propose(
        &mut self,
        parts: &mut Parts<'_>,
        id: ConnectionId,
        ballot: Ballot,
        tail_from: Frame,
    ) {
        let (at, from_primary) = (parts.view(), parts.links.is_primary(id));
        let (relay, tip) = (at.links.inquired(id), at.tip());
        let other_run = tip.is_some_and(|tip| tip.instance != ballot.instance);
        if !from_primary {
            let Some(need) = at
                .need()
                .filter(|need| relay.is_some() && self.is_willing(at, Some(id), *need))
            else {
                return;
            };
            // For a run that displaces its own, the client is as one without a log.
            if other_run && self.lacks_answers(at, need) {
                self.proposal = Some((id, ballot, tail_from));
                return;
            }
        }
        if !parts.me.voter.promise(ballot, tip, from_primary) {
            return;
        }
        if let Some(relay) = relay {
            self.commit_to(parts, relay, Some(ballot));
        }
        let (vote, mut bodies) = (parts.log.vote().filter(|_| !other_run), Vec::new());
        let promise = Promise {
            epoch: ballot.epoch,
            attach: parts.view().attachment(),
            head: vote.and_then(|replica| replica.head()),
            tail: vote.and_then(|own| {
                own.log
                    .segment(own.sealed()?.position, tail_from, TAIL_BYTES, &mut bodies)
            }),
        };
        parts
            .links
            .request(parts.now, id, &Request::Promise(promise));
    }

    fn wake_by(&mut self, now: Instant, time: Option<Instant>) {
        self.wake = self
            .wake
            .into_iter()
            .chain(time.filter(|time| *time > now))
            .min();
    }

    fn note_answers(&mut self, parts: &mut Parts<'_>) {
        let is_answered = self.awaited.is_some() || parts.view().statuses().next().is_some();
        // The network may only now be back, and the other relays have little time to answer.
        if is_answered && self.first_answer.is_none() && parts.log.vote().is_none() {
            parts.links.redial(parts.now);
        }
        self.first_answer = is_answered.then(|| self.first_answer.unwrap_or(parts.now));
    }

    /// Keeps an inquiry open, and an offer alive, with each relay that is of interest.
    fn inquire(&mut self, parts: &mut Parts<'_>, need: Need) {
        let own = parts
            .links
            .primary()
            .filter(|_| need != Need::Stalled)
            .map(|primary| primary.relay);
        own.into_iter()
            .for_each(|relay| parts.links.close_inquiry(relay));
        let others = (0..parts.links.candidates().len()).filter(|relay| Some(*relay) != own);
        for (rank, relay) in (0..).zip(others) {
            let (now, id) = (parts.now, parts.links.candidates()[relay].id());
            let willing = self.is_willing(parts.view(), id, need);
            let (is_due, again) = parts.links.inquire(now, relay, willing);
            if is_due {
                let offer = offer(parts.view(), rank, willing, need);
                parts.links.offer(now, relay, offer);
            }
            self.wake_by(now, Some(again));
            if need == Need::Move {
                self.wake_by(
                    now,
                    parts
                        .links
                        .pass_on_invitation(now, relay, RANK_DELAY * rank.into()),
                );
            }
        }
    }

    /// Whether the client would promise an epoch to the relay behind the inquiry `id`.
    fn is_willing(&self, at: Situation<'_>, id: Option<ConnectionId>, need: Need) -> bool {
        // A client that is being served gives that up only once the log shows that it plays among a
        // minority, or the others play on elsewhere. So one seat of a duel cannot move the match by falling silent for a moment.
        let own = at.links.welcomed().map(|(_, epoch)| epoch);
        let has_moved = at.statuses().any(|(_, status)| matches!(status, Status::Running { epoch, majority: true, .. } if Some(*epoch) > own));
        let is_served = need != Need::Stalled
            && !has_moved
            && at
                .log
                .checkpoint()
                .is_some_and(|c| c.voters.has_majority(c.present()));
        at.seat().is_some()
            && !is_served
            && !self.awaits_answers(at, need)
            && self.awaited.is_none_or(|awaited| Some(awaited.id) == id)
    }

    /// A client without a log cannot tell an old head from the newest, so it neither attaches nor
    /// votes until every relay has had its time to say that it carries the match.
    fn awaits_answers(&self, at: Situation<'_>, need: Need) -> bool {
        at.log.vote().is_none() && self.lacks_answers(at, need)
    }

    fn lacks_answers(&self, at: Situation<'_>, need: Need) -> bool {
        let silent = at
            .links
            .candidates()
            .iter()
            .filter(|c| c.status().is_none() && c.refusal.is_none());
        silent.count() > usize::from(need != Need::Stalled)
            && at.now < self.first_answer.unwrap_or(at.now) + ANSWER_WAIT
    }

    /// The relay to attach to, if one is better than what the client has.
    fn choose(&self, at: Situation<'_>, need: Need, is_done: bool) -> Option<usize> {
        if self.awaits_answers(at, need) {
            return None;
        }
        let running = at
            .statuses()
            .filter_map(|(index, status)| Some((at.rightful_epoch(status, need)?, Reverse(index))));
        if let Some((_, Reverse(index))) = running.max() {
            return Some(index);
        } else if at.log.has_started() || final_refusal(at).is_some() {
            return None;
        }
        let lobbies = at.statuses().filter_map(|(index, status)| match status {
            Status::Lobby { reach } => Some((*reach, Reverse(index))),
            Status::Unknown if at.seat().is_some() && !is_done => Some((0, Reverse(index))),
            _ => None,
        });
        let best = lobbies.max()?;
        // A lobby is not left for an emptier one over a few lost keep-alives.
        let is_brief = self.stalled_for(at.now) < LOBBY_PATIENCE;
        let own = at
            .links
            .primary()
            .filter(|primary| is_brief && primary.relay != best.1.0);
        own.is_none_or(|own| {
            best > (
                own.reach.max(at.seat().is_some().into()),
                Reverse(own.relay),
            )
        })
        .then_some(best.1.0)
    }

    fn attach(&mut self, parts: &mut Parts<'_>, relay: usize) {
        if let Some(id) = self.commit_to(parts, relay, None) {
            let attach = Request::Attach(parts.view().attachment());
            parts.links.request(parts.now, id, &attach);
        }
    }

    fn commit_to(
        &mut self,
        parts: &mut Parts<'_>,
        relay: usize,
        ballot: Option<Ballot>,
    ) -> Option<ConnectionId> {
        let id = parts.links.commit_to(relay)?;
        let rtt = parts
            .links
            .endpoint()
            .stats(id)
            .map_or(Duration::ZERO, |stats| stats.rtt);
        self.awaited = Some(Awaited {
            id,
            until: parts.now + WELCOME_WAIT + rtt * 3,
            ballot,
        });
        Some(id)
    }
}

fn offer(at: Situation<'_>, rank: u8, willing: bool, need: Need) -> Offer {
    Offer {
        rank,
        willing,
        planned: need == Need::Move,
        promised: at.me.voter.promised(),
        head: at.vote().and_then(|replica| replica.head()),
        pass: at.me.pass,
    }
}

/// The relay has begun the epoch without this client's promise, and so will not welcome it.
fn promised_too_late(at: Situation<'_>, awaited: Awaited) -> bool {
    let status = at
        .links
        .inquired(awaited.id)
        .and_then(|relay| at.links.candidates()[relay].status());
    matches!((status, awaited.ballot), (Some(&Status::Running { instance, epoch, .. }), Some(ballot))
        if instance == ballot.instance && epoch >= ballot.epoch)
}
