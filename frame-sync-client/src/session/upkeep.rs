//! Sends the relay what the game has asked for, and winds the session up.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Entry, Position, Request, entries};
use frame_sync_proto::{Role, Seat, SeatSet};
use fsp::ConnectionId;

use super::Session;
use super::net::{MAIN, SIDE};
use crate::error::{Error, SendError};
use crate::event::{CommandOutcome, Event, State};

/// A progress report rides on a packet that leaves anyway from this age, and goes alone at twice it.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(800);
const MAX_SIDE_MESSAGES: usize = 64;
/// The side messages handed to the transport ahead of its acknowledgements.
const SIDE_AHEAD: usize = 8 * 1024;
/// How long a leave, or the outcome of an ended match, waits for a relay that is out of reach.
const FAREWELL_WAIT: Duration = Duration::from_secs(10);
/// The same for a leave before any relay has answered.
const UNSEATED_WAIT: Duration = Duration::from_secs(2);

/// What the game has asked for. All but the last two are said again to every relay that welcomes
/// the client.
#[derive(Debug, Default)]
pub(super) struct PendingRequests {
    pub(super) start_data: Option<Vec<u8>>,
    pub(super) begin: bool,
    pub(super) result: Option<Vec<u8>>,
    pub(super) leave: bool,
    /// How much was undelivered when that last changed, and the time of that.
    last_progress: Option<(usize, Instant)>,
    /// The relay is gone, and with the last frame here nothing is lost but its outcome.
    no_outcome: bool,
    pub(super) pause: Option<bool>,
    side: VecDeque<(Option<SeatSet>, Vec<u8>)>,
}

impl PendingRequests {
    pub(super) fn push_side(&mut self, to: Option<SeatSet>, bytes: &[u8]) -> Result<(), SendError> {
        if self.side.len() >= MAX_SIDE_MESSAGES {
            return Err(SendError::Full);
        }
        self.side.push_back((to, bytes.to_vec()));
        Ok(())
    }
}

/// What has been said on the primary connection.
#[derive(Debug)]
pub(super) struct SentRequests {
    ready: bool,
    begin: bool,
    result: bool,
    leave: bool,
    need_snapshot: bool,
    fetch: Option<Position>,
    progress_at: Instant,
    /// Something has been sent since the last upkeep.
    busy: bool,
}

impl SentRequests {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            ready: false,
            begin: false,
            result: false,
            leave: false,
            need_snapshot: false,
            fetch: None,
            progress_at: now,
            busy: false,
        }
    }
}

/// Sets `sent`, and tells whether it is time to say what is `wanted`.
fn once(sent: &mut bool, wanted: bool) -> bool {
    wanted && !std::mem::replace(sent, true)
}

impl Session {
    pub(super) fn upkeep(&mut self) {
        let wants_snapshot = self.choose_source();
        if let Some(id) = self.primary.as_ref().map(|primary| primary.id) {
            self.send_commands(id);
            self.send_requests(id);
            self.ask_for_state(id, wants_snapshot);
            self.send_donation(id);
            self.send_progress(id);
        }
        if self.over.is_none() {
            self.wind_up();
        }
    }

    /// Says something that matters only to the present relay.
    pub(super) fn tell(&mut self, request: &Request<'_>) {
        if let Some(primary) = &mut self.primary {
            primary.sent.busy = true;
            self.net.request(self.now, primary.id, request);
            self.poke();
        }
    }

    pub(super) fn seat(&self) -> Option<Seat> {
        self.role().and_then(Role::seat)
    }

    /// How many of this client's commands the log has.
    fn logged_commands(&self) -> u32 {
        let record = self
            .seat()
            .zip(self.history.current())
            .map(|(seat, r)| r.checkpoint.seat(seat));
        record.map_or(0, |record| record.commands_of(self.holder.id))
    }

    fn send_commands(&mut self, id: ConnectionId) {
        if self.history.ended().is_some() {
            return;
        }
        let logged = self.logged_commands();
        while let Some(order) = self.outbox.peek(logged, &self.rates)
            && self.net.send(self.now, id, MAIN, &order)
        {
            self.outbox.mark_sent();
            if let Some(primary) = &mut self.primary {
                primary.sent.busy = true;
            }
        }
    }

    fn send_requests(&mut self, id: ConnectionId) {
        let is_player = self.seat().is_some();
        let Some(sent) = self.primary.as_mut().map(|primary| &mut primary.sent) else {
            return;
        };
        let (requests, now) = (&mut self.requests, self.now);
        if let Some(data) = &requests.start_data
            && once(&mut sent.ready, is_player)
        {
            self.net.request(now, id, &Request::Ready { data });
        }
        if once(&mut sent.begin, requests.begin && sent.ready) {
            self.net.request(now, id, &Request::Begin);
        }
        if let Some(paused) = requests.pause.take() {
            self.net.request(now, id, &Request::Pause { paused });
        }
        while let Some((to, bytes)) = requests.side.front()
            && self.net.endpoint.queued(id, SIDE) < SIDE_AHEAD
            && self
                .net
                .send(now, id, SIDE, &Request::Side { to: *to, bytes })
        {
            requests.side.pop_front();
        }
        let all_sent = self.outbox.is_all_sent() || self.history.ended().is_some();
        if let Some(result) = &requests.result
            && once(&mut sent.result, all_sent)
        {
            self.net.request(now, id, &Request::Finish { result });
        }
        if once(&mut sent.leave, requests.leave && all_sent) {
            self.net.request(now, id, &Request::Leave);
        }
    }

    fn ask_for_state(&mut self, id: ConnectionId, wants_snapshot: bool) {
        let fetch = self.history.wanted().filter(|_| !self.awaits_snapshot());
        let Some(sent) = self.primary.as_mut().map(|primary| &mut primary.sent) else {
            return;
        };
        sent.need_snapshot &= wants_snapshot;
        if once(&mut sent.need_snapshot, wants_snapshot) {
            self.net.request(self.now, id, &Request::NeedSnapshot);
        }
        if let Some(fetch) = fetch
            && sent.fetch.replace(fetch.before) != Some(fetch.before)
        {
            self.net.request(self.now, id, &Request::Fetch(fetch));
        }
    }

    fn send_progress(&mut self, id: ConnectionId) {
        let Some(sent) = self.primary.as_mut().map(|primary| &mut primary.sent) else {
            return;
        };
        let wait = if std::mem::take(&mut sent.busy) {
            PROGRESS_INTERVAL
        } else {
            PROGRESS_INTERVAL * 2
        };
        if sent.progress_at + wait <= self.now {
            sent.progress_at = self.now;
            // Only what this client would vote with counts as acknowledged.
            let vote = self.history.vote().filter(|_| self.history.is_connected());
            let received = vote
                .and_then(|replica| replica.sealed())
                .map(|sealed| sealed.position.next);
            let progress = Request::Progress {
                received: received.unwrap_or_default(),
                executed: self.feeder.executed,
            };
            self.net.request(self.now, id, &progress);
        }
    }

    pub(super) fn has_unsettled_commands(&self) -> bool {
        self.outbox.unreported(self.logged_commands()) > 0
    }

    /// Reports the outcome of each command that the log has newly taken.
    pub(super) fn settle_commands(&mut self) {
        let missing = self.outbox.unreported(self.logged_commands());
        let Some((seat, replica)) = self
            .seat()
            .zip(self.history.current())
            .filter(|_| missing > 0)
        else {
            return;
        };
        let own = |body| {
            entries(body)
                .flatten()
                .filter_map(move |entry| match entry {
                    Entry::Command { seat: by, .. } | Entry::Held { seat: by, .. }
                        if by == seat =>
                    {
                        Some(true)
                    }
                    Entry::Discarded { seat: by } if by == seat => Some(false),
                    _ => None,
                })
        };
        let (mut first, mut found) = (replica.log.end().next, 0);
        for (frame, body) in replica.log.frames(Default::default()).rev() {
            (first, found) = (frame, found + own(body).count());
            if found >= missing {
                break;
            }
        }
        if found < missing && !self.history.is_exhausted() {
            return;
        }
        let logged = replica.log.frames(first).flat_map(|(frame, body)| {
            own(body).map(move |executed| {
                if executed {
                    CommandOutcome::Executed { frame }
                } else {
                    CommandOutcome::Discarded
                }
            })
        });
        let lost = std::iter::repeat_n(CommandOutcome::Unknown, missing.saturating_sub(found));
        for outcome in lost.chain(logged.skip(found.saturating_sub(missing))) {
            if let Some(id) = self.outbox.report(outcome) {
                self.events.push(Event::Command { id, outcome });
            }
        }
    }

    /// Fails, unless the client has all of an ended match and can still play it out.
    pub(super) fn give_up(&mut self, error: Error) {
        if self.requests.leave {
            self.conclude(State::Left);
        } else if self.history.ended().is_some() && !self.is_restoring() {
            self.requests.no_outcome = true;
        } else {
            self.fail(error);
        }
    }

    /// How many of the things that the game has given are not safe with the relay yet.
    pub(crate) fn undelivered(&self) -> usize {
        if self.over.is_some() {
            return 0;
        }
        let primary = self.primary.as_ref();
        let is_acked =
            |channel| primary.is_some_and(|p| self.net.endpoint.queued(p.id, channel) == 0);
        let checkpoint = self.history.current().map(|replica| &replica.checkpoint);
        // No frame is coming to show the commands, so it must do that the relay has them.
        let is_still = !self.history.has_started() || checkpoint.is_some_and(|c| c.paused);
        let commands = match self.history.ended() {
            Some(_) => 0,
            None if is_still && self.outbox.is_all_sent() && is_acked(MAIN) => 0,
            None => self.outbox.unlogged(self.logged_commands()),
        };
        let has_result = primary.is_some_and(|p| p.sent.result) && is_acked(MAIN);
        let result = self.requests.result.is_some() && self.outcome.is_none() && !has_result;
        let side = self.requests.side.len() + usize::from(primary.is_some() && !is_acked(SIDE));
        let leave = self.requests.leave && self.seat().is_some() && self.history.ended().is_none();
        commands + side + usize::from(result) + usize::from(leave)
    }

    /// Whether a client that is leaving has nothing more to wait for.
    fn is_through_with_leaving(&mut self) -> bool {
        let undelivered = self.undelivered();
        let last = &mut self.requests.last_progress;
        last.take_if(|(before, _)| *before > undelivered);
        let (_, since) = *last.get_or_insert((undelivered, self.now));
        let patience = match self.welcomed {
            Some(_) => FAREWELL_WAIT,
            None => UNSEATED_WAIT,
        };
        (self.seat().is_none() && undelivered == 0) || since + patience <= self.now
    }

    fn wind_up(&mut self) {
        if self.requests.leave && self.is_through_with_leaving() {
            return self.conclude(State::Left);
        }
        let Some((reason, log)) = self.history.ended().zip(self.log()) else {
            return;
        };
        let played_out = self.feeder.executed >= log.end().next && !self.is_restoring();
        let stalled = self
            .search
            .stalled_since
            .is_some_and(|since| since + FAREWELL_WAIT <= self.now);
        // A recording needs the history too, so that is waited for while the relay is there.
        let has_all = self.outcome.is_some() && self.history.wanted().is_none();
        if played_out && (has_all || stalled || self.requests.no_outcome) {
            if !self.has_unsettled_commands() {
                self.abandon_commands(CommandOutcome::Discarded);
            }
            self.conclude(State::Ended);
            let outcome = self.outcome.take();
            self.events.push(Event::Ended { reason, outcome });
        }
    }
}
