//! `Session`: it passes what relays say, and what the game asks for, to its parts.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use frame_sync_proto::internal::{
    Chain, Down, Entrance as Start, Entry, HISTORY_PIECE, Holder, Log, MAX_NOTE, Malformed, Notice,
    Order, Rates, Reader, Replica, Request, Seal, Setup, Status, Voter, Voucher, Welcome, entries,
};
use frame_sync_proto::{
    Frame, Outcome, OutcomeKind, Refusal, RefusalKind, Role, SavedGame, SeatLink, SeatSet, Ticket,
    VerdictKind,
};
use fsp::{Channel, ConnectionId, Entropy, MAX_DATAGRAM, Node, Path, Transmit};
use web_time::Instant;

use super::core::Core;
use super::feeder::{Effect, Feeder};
use super::hints::Hints;
use super::links::{Links, Use};
use super::log::MatchLog;
use super::net::{HISTORY, MAIN, SIDE, SNAPSHOTS};
use super::options::{Entrance, Options};
use super::outbox::Outbox;
use super::pacing::Pacing;
use super::progress::Reporter;
use super::save_transfer::SaveTransfer;
use super::search::{Parts, Search};
use super::situation::{Membership, Situation};
use super::uploads::{Question, UPLOAD_AHEAD, Uploads};
use crate::error::{Error, SendError};
use crate::event::{CommandId, CommandOutcome, Event, State};
use crate::feed::Feed;
use crate::inbox::Inbox;
use crate::tempo::Tempo;

/// The side messages handed to the transport ahead of its acknowledgements.
const SIDE_AHEAD: usize = 8 * 1024;
/// How long a leave, or the outcome of an ended match, waits for a relay that is out of reach.
const FAREWELL_WAIT: Duration = Duration::from_secs(10);
/// The same for a leave before any relay has answered.
const UNSEATED_WAIT: Duration = Duration::from_secs(2);

/// How far the session has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// The log does not show this client in its seat yet.
    Entering,
    /// It does from this frame on, which the game has yet to reach.
    Seated(Frame),
    Playing,
    /// It has the whole match, and has lost the relay that would tell the outcome.
    Orphaned,
    Over(State),
}

pub(crate) struct Session {
    options: Options,
    me: Membership,
    links: Links,
    search: Search,
    log: MatchLog,
    feeder: Feeder,
    uploads: Uploads,
    hints: Hints,
    outbox: Outbox,
    pacing: Pacing,
    save: SaveTransfer,
    reporter: Reporter,
    phase: Phase,
    roster: Vec<SeatLink>,
    outcome: Option<Outcome>,
    events: Inbox,
    incoming: Vec<u8>,
    now: Instant,
    wake: Instant,
}

impl Session {
    pub(crate) fn new(
        now: Instant,
        entrance: Entrance,
        options: Options,
        seed: [u8; 32],
    ) -> Result<Self, Error> {
        let mut random = Entropy::new(&seed);
        let holder = Holder {
            id: random.number(),
            generation: 0,
        };
        Ok(Self {
            options,
            me: Membership {
                holder,
                pass: None,
                voter: Voter::default(),
                concluded_in: Default::default(),
            },
            links: Links::new(now, entrance, &options, &mut random)?,
            search: Search::default(),
            log: MatchLog::new(options.history_bytes),
            feeder: Feeder::default(),
            uploads: Uploads::default(),
            hints: Hints::default(),
            outbox: Outbox::new(holder.id),
            pacing: Pacing::default(),
            save: SaveTransfer::default(),
            reporter: Reporter::new(now),
            phase: Phase::Entering,
            roster: Vec::new(),
            outcome: None,
            events: Inbox::logging(),
            incoming: Vec::new(),
            now,
            wake: now,
        })
    }

    /// Sets what the game brings besides its ticket.
    pub(crate) fn bring(&mut self, build: Option<String>, save: Option<SavedGame>) {
        self.links.set_build(build);
        self.save = SaveTransfer::new(save);
    }

    pub(crate) fn ready(&mut self, data: &[u8]) -> Result<(), SendError> {
        self.outbox_for(false)?.ready(data)
    }

    pub(crate) fn begin(&mut self) {
        self.outbox.begin();
        self.wake = self.now;
    }

    pub(crate) fn send(&mut self, order: Order<'_>) -> Result<CommandId, SendError> {
        self.outbox_for(false)?.push(order)
    }

    pub(crate) fn pause(&mut self, paused: bool) -> Result<(), SendError> {
        self.outbox_for(false).map(|outbox| outbox.pause(paused))
    }

    pub(crate) fn request_speed(&mut self, percent: u32) -> Result<(), SendError> {
        self.outbox_for(false)?;
        self.pacing.ask(percent);
        Ok(())
    }

    /// Takes the speed that a slow machine can keep, and tells whether the relay may need to hear it.
    pub(crate) fn set_sustains(&mut self, percent: Option<u32>) -> bool {
        let is_news = self.pacing.set_sustains(percent);
        if is_news {
            self.wake = self.now;
        }
        is_news
    }

    pub(crate) fn send_side(&mut self, to: Option<SeatSet>, bytes: &[u8]) -> Result<(), SendError> {
        let outbox = self.outbox_for(true)?;
        SendError::check_size(bytes.len(), MAX_NOTE)?;
        outbox.push_side(to, bytes)
    }

    pub(crate) fn finish(&mut self, result: &[u8]) -> Result<(), SendError> {
        let outbox = self.outbox_for(true)?;
        SendError::check_size(result.len(), MAX_NOTE).map(|()| outbox.finish(result))
    }

    pub(crate) fn leave(&mut self) {
        self.outbox.leave();
        self.wake = self.now;
    }

    pub(crate) fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    pub(crate) fn state(&self) -> State {
        match self.phase {
            Phase::Over(state) => state,
            _ if self.links.welcomed().is_none() => State::Connecting,
            _ if self.search.is_interrupted() => State::Reconnecting,
            _ if !self.log.has_started() => State::Lobby,
            _ if self.feeder.is_restoring(&self.log) || self.lacks_save() => State::Restoring,
            _ => State::Playing,
        }
    }

    pub(crate) fn roster(&self) -> &[SeatLink] {
        &self.roster
    }

    pub(crate) fn link_stats(&self) -> Option<fsp::Stats> {
        self.links.stats()
    }

    #[cfg_attr(not(feature = "websocket"), allow(dead_code))]
    pub(crate) fn path_stats(&self, index: u8) -> Option<fsp::PathStats> {
        self.links.path_stats(index)
    }

    pub(crate) fn ticket(&self) -> Option<&Ticket> {
        self.links.ticket()
    }

    pub(crate) fn role(&self) -> Option<Role> {
        self.links.role()
    }

    pub(crate) fn rates(&self) -> Rates {
        self.outbox.rates()
    }

    pub(crate) fn setup(&self) -> Option<&Setup> {
        Some(&self.log.current()?.setup)
    }

    pub(crate) fn replica(&self) -> Option<&Replica> {
        self.log.current()
    }

    pub(crate) fn saved_game(&self) -> Option<&SavedGame> {
        self.save.save()
    }

    fn lacks_save(&self) -> bool {
        self.setup()
            .is_some_and(|setup| self.save.is_missing(setup.params()))
    }

    pub(crate) fn tempo(&self) -> Option<Tempo> {
        let (own, role) = (self.log.current()?, self.role()?);
        Some(match role {
            // It is not sent the heartbeats of a pause.
            Role::Spectator => Tempo::of(&own.checkpoint),
            _ => Tempo::limited(&own.checkpoint, own.setup.params(), role.seat()),
        })
    }

    /// Whether `next` is the frame that a pause holds back.
    pub(crate) fn is_paused_at(&self, next: Frame) -> bool {
        self.log
            .current()
            .is_some_and(|own| own.checkpoint.paused && own.log.end().next == next)
    }

    pub(crate) fn log(&self) -> Option<&Log> {
        self.log.frames()
    }

    /// False if the game has been fed frames that the log does not go on from, as after a rewind.
    pub(crate) fn log_continues_state(&self) -> bool {
        self.log.is_connected()
    }

    /// How much of what the state is waiting for has arrived, from 0 to 1.
    pub(crate) fn history_progress(&self) -> Option<f32> {
        self.feeder
            .is_restoring(&self.log)
            .then(|| self.feeder.progress(&self.log))
    }

    /// The game has executed `frame`.
    pub(crate) fn set_executed(&mut self, frame: Frame) {
        self.feeder.set_executed(frame);
        self.review_phase();
        if self.log.ended().is_some() {
            self.wake = self.now;
        }
    }

    pub(crate) fn set_snapshots(&mut self, supported: bool) {
        self.with_feeder(|feeder, _| feeder.set_snapshots(supported));
    }

    /// What the game must do next.
    pub(crate) fn feed(&mut self) -> Option<Feed<'_>> {
        let restarts = self.feeder.restart(&mut self.log);
        if self.apply_effects() || restarts {
            self.wake = self.now;
        }
        if restarts {
            Some(Feed::Restart)
        } else {
            self.feeder.next(&mut self.log)
        }
    }

    pub(crate) fn snapshot_loaded(&mut self, frame: Frame, good: bool) {
        self.with_feeder(|feeder, log| feeder.on_loaded(log, frame, good));
    }

    pub(crate) fn rerun(&mut self) {
        self.with_feeder(|feeder, _| feeder.rerun());
    }

    pub(crate) fn take_hints(&mut self, take: impl FnMut(Feed<'_>)) {
        self.hints.drain(take);
    }

    pub(crate) fn poll_order(&mut self) -> Option<Feed<'static>> {
        self.feeder.poll_order()
    }

    pub(crate) fn set_signature(&mut self, signature: Vec<u8>) {
        self.with_feeder(|feeder, _| feeder.set_signature(signature));
    }

    pub(crate) fn uploads(&mut self) -> &mut Uploads {
        &mut self.uploads
    }

    /// Lets `add` give something to send.
    pub(crate) fn upload(&mut self, add: impl FnOnce(&mut Uploads)) {
        add(&mut self.uploads);
        self.wake = self.now;
    }

    pub(crate) fn report_checksum(&mut self, frame: Frame, chain: Chain, report: Voucher) {
        if self.role() != Some(Role::Spectator) {
            // The next step sends it, and knows by that that a packet is leaving.
            self.feeder.report_checksum(&self.log, frame, chain, report);
            self.wake = self.now;
        }
    }

    fn is_over(&self) -> bool {
        matches!(self.phase, Phase::Over(_))
    }

    /// The outbox, if this client may put something into it.
    fn outbox_for(&mut self, referee_too: bool) -> Result<&mut Outbox, SendError> {
        match self.role() {
            _ if self.is_over() || self.outbox.is_leaving() => return Err(SendError::Closed),
            Some(Role::Player(_)) | None => {}
            Some(Role::Referee) if referee_too => {}
            Some(_) => return Err(SendError::NotAPlayer),
        }
        self.wake = self.now;
        Ok(&mut self.outbox)
    }

    fn with_feeder(&mut self, act: impl FnOnce(&mut Feeder, &mut MatchLog)) {
        act(&mut self.feeder, &mut self.log);
        self.apply_effects();
        self.wake = self.now;
    }

    /// Does what the feeder has asked for, and tells whether there was anything.
    fn apply_effects(&mut self) -> bool {
        let mut any = false;
        while let Some(effect) = self.feeder.poll_effect() {
            any = true;
            match effect {
                Effect::Tell(request) => _ = self.links.send(self.now, MAIN, &request),
                Effect::Announce(event) => self.events.push(event),
                Effect::Fail(error) => self.fail(error),
            }
        }
        any
    }

    fn view(&self) -> Situation<'_> {
        Situation {
            now: self.now,
            links: &self.links,
            log: &self.log,
            me: &self.me,
        }
    }

    fn with_search<T>(&mut self, act: impl FnOnce(&mut Search, &mut Parts<'_>) -> T) -> T {
        let Self {
            now,
            links,
            log,
            me,
            search,
            ..
        } = self;
        act(
            search,
            &mut Parts {
                now: *now,
                links,
                log,
                me,
            },
        )
    }

    /// Does all that is due.
    fn step(&mut self) {
        let (mut options, is_leaving) = (self.options, self.outbox.is_leaving());
        // No relay will carry on a match that has its final outcome.
        let is_final = |outcome: &Outcome| outcome.kind != OutcomeKind::Unknown;
        if self.outcome.as_ref().is_some_and(is_final) {
            options.rejoin_timeout = options.rejoin_timeout.min(FAREWELL_WAIT);
        }
        let was_interrupted = self.search.is_interrupted();
        let error = self.with_search(|search, parts| search.run(parts, &options, is_leaving));
        let idle = self.now + Duration::from_millis(250);
        self.wake = self.search.wake().map_or(idle, |wake| wake.min(idle));
        if self.search.is_interrupted() != was_interrupted {
            self.events.push(if was_interrupted {
                Event::Restored
            } else {
                Event::Interrupted
            });
        }
        error.into_iter().for_each(|error| self.give_up(error));
        self.feeder.review(
            self.now,
            &self.log,
            self.role(),
            self.options.rejoin_timeout,
        );
        let is_busy = self.apply_effects();
        self.send_due(is_busy);
        self.review_phase();
        self.wind_up();
    }

    fn send_due(&mut self, mut is_busy: bool) {
        let Some(own) = self.links.primary().and(self.log.current()) else {
            return;
        };
        let (checkpoint, params) = (&own.checkpoint, own.setup.params());
        let (now, links) = (self.now, &mut self.links);
        let mut requests = [self.save.poll_request(params), None, None];
        if let Some(seat) = links.role().and_then(Role::seat) {
            if self.pacing.deny(checkpoint, seat, params.speed_by()) {
                self.events.push(Event::SpeedDenied);
            }
            requests[1] = self.pacing.poll_request(checkpoint, seat);
            requests[2] = self.pacing.poll_report(now);
        }
        for request in requests.iter().flatten() {
            is_busy |= links.send(now, MAIN, request);
        }
        let has_loaded = !self.save.is_missing(params);
        self.outbox
            .flush((checkpoint, has_loaded), |channel, message| {
                let has_room = channel != SIDE || links.queued(SIDE) < Some(SIDE_AHEAD);
                let is_sent = has_room && links.send(now, channel, &message);
                is_busy |= is_sent;
                is_sent
            });
        let mut upload = |piece: Request<'_>| {
            links.queued(SNAPSHOTS) <= Some(UPLOAD_AHEAD) && links.send(now, SNAPSHOTS, &piece)
        };
        self.uploads.flush(&mut upload);
        self.save.flush(|piece| upload(Request::SavePiece(piece)));
        // Only what this client would vote with counts as acknowledged.
        let is_voter = links.role().and_then(Role::seat).is_some() && self.log.is_connected();
        let ack = || {
            self.me
                .voter
                .ack(is_voter.then(|| self.log.tip()).flatten())
        };
        if let Some(acked) = self.reporter.poll(now, is_busy, ack) {
            links.send(
                now,
                MAIN,
                &Request::Progress {
                    acked,
                    executed: self.feeder.executed(),
                },
            );
        }
    }

    /// Tells the game when it has executed all that its seat gave before this client took it.
    fn review_phase(&mut self) {
        if self.phase == Phase::Entering
            && let Some((seat, own)) = self.view().seat().zip(self.log.current())
            && (own.checkpoint.seat(seat).holder.id == self.me.holder.id
                || own.checkpoint.ended.is_some())
        {
            self.phase = Phase::Seated(own.log.end().next);
        }
        if matches!(self.phase, Phase::Seated(from) if from <= self.feeder.executed())
            && !self.feeder.is_restoring(&self.log)
        {
            self.phase = Phase::Playing;
            self.events.push(Event::HistoryKnown);
        }
    }

    fn wind_up(&mut self) {
        if self.is_over() {
            return;
        } else if self.outbox.is_leaving() {
            let (undelivered, is_seated) = (self.undelivered(), self.links.welcomed().is_some());
            let patience = if is_seated {
                FAREWELL_WAIT
            } else {
                UNSEATED_WAIT
            };
            let has_no_seat = !is_seated
                && (self.view().seat().is_none() || self.search.has_found_nothing(self.view()));
            if self.outbox.has_left(self.now, undelivered, patience) || has_no_seat {
                self.conclude(State::Left);
            }
            return;
        }
        let Some((reason, log)) = self.log.ended().zip(self.log.frames()) else {
            return;
        };
        let played_out =
            self.feeder.executed() >= log.end().next && !self.feeder.is_restoring(&self.log);
        // A recording needs the history too, so that is waited for while the relay is there.
        let has_all = self.outcome.is_some()
            && !self.view().has_ended_otherwise()
            && self.log.wanted().is_none();
        let is_orphaned =
            self.phase == Phase::Orphaned || self.search.stalled_for(self.now) >= FAREWELL_WAIT;
        if played_out && (has_all || is_orphaned) {
            if !self.outbox.has_unsettled(&self.log) {
                self.outbox
                    .abandon(CommandOutcome::Discarded, &mut self.events);
            }
            self.conclude(State::Ended);
            self.events.push(Event::Ended {
                reason,
                outcome: self.outcome.take(),
            });
        }
    }

    /// Fails, unless the client has all of an ended match and can still play it out.
    fn give_up(&mut self, error: Error) {
        if self.outbox.is_leaving() {
            self.conclude(State::Left);
        } else if self.log.ended().is_none()
            || self.feeder.is_restoring(&self.log)
            || self.view().has_ended_otherwise()
        {
            self.fail(error);
        } else if !self.is_over() {
            self.phase = Phase::Orphaned;
        }
    }

    pub(crate) fn fail(&mut self, error: Error) {
        if self.conclude(State::Failed) {
            if let Some(outcome) = self.outcome.take() {
                self.events.push(Event::Ended {
                    reason: outcome.reason,
                    outcome: Some(outcome),
                });
            }
            self.events.push(Event::Failed(error));
        }
    }

    /// Ends the session, and tells whether it had not ended yet.
    fn conclude(&mut self, state: State) -> bool {
        let is_new = !self.is_over();
        if is_new {
            self.phase = Phase::Over(state);
            self.outbox
                .abandon(CommandOutcome::Unknown, &mut self.events);
            self.links.close();
        }
        is_new
    }

    /// Handles the endpoint's events, and tells whether there were any.
    fn take_events(&mut self) -> bool {
        let mut any = false;
        while let Some(event) = self.links.endpoint_mut().poll_event() {
            any = true;
            match event {
                fsp::Event::Connected(id) => self.links.on_connected(id),
                fsp::Event::Readable(id) => self.read(id),
                fsp::Event::Closed(id, disconnect) => {
                    self.search.on_closed(id);
                    if let Some((was, refusal)) = self.links.on_closed(self.now, id, &disconnect) {
                        self.on_refusal(was, refusal);
                    }
                }
                _ => {}
            }
        }
        any
    }

    fn read(&mut self, id: ConnectionId) {
        let mut message = std::mem::take(&mut self.incoming);
        for channel in [MAIN, SIDE, HISTORY, SNAPSHOTS, Channel::DATAGRAM] {
            // What overtook the welcome on another channel waits there for it.
            if channel != MAIN && self.links.inquired(id).is_some() {
                break;
            }
            while self.links.endpoint_mut().recv(id, channel, &mut message) {
                let down = Reader::new(&message).get();
                if let Err(error) = down.and_then(|down| self.on_message(id, down)) {
                    self.search.on_closed(id);
                    self.links.reject(self.now, id, error);
                }
            }
        }
        self.incoming = message;
    }

    fn on_refusal(&mut self, was: Use, refusal: Refusal) {
        match refusal.kind() {
            RefusalKind::Left if self.outbox.is_leaving() => _ = self.conclude(State::Left),
            RefusalKind::Replaced | RefusalKind::Removed | RefusalKind::Left => {
                self.fail(Error::Refused(refusal))
            }
            RefusalKind::Ended | RefusalKind::Limit | RefusalKind::Mismatch
                if was == Use::Primary =>
            {
                self.give_up(Error::Refused(refusal))
            }
            _ => {}
        }
    }

    fn on_message(&mut self, id: ConnectionId, message: Down<'_>) -> Result<(), Malformed> {
        let notice = match message {
            Down::Frame { seal, body } if self.links.is_primary(id) => {
                return self.on_frame(seal, body);
            }
            Down::Frame { .. } => return Ok(()),
            Down::Notice(notice) => notice,
        };
        match notice {
            Notice::Welcome(welcome) => self.on_welcome(id, welcome)?,
            Notice::Propose { ballot, tail_from } => {
                self.with_search(|search, parts| search.on_propose(parts, id, ballot, tail_from));
            }
            Notice::Status(status) => {
                if let Status::Ended {
                    instance,
                    outcome: Some(outcome),
                    ..
                } = &status
                    && (!self.log.has_started()
                        || self.setup().is_some_and(|own| own.instance() == *instance))
                {
                    self.outcome = Some(outcome.clone());
                }
                self.links.on_status(self.now, id, status);
            }
            Notice::Ticket { ticket } => self.links.on_ticket(id, ticket)?,
            _ if !self.links.is_primary(id) => {}
            Notice::Records {
                offset,
                entries,
                seal,
            } => {
                self.log.push_records(offset, &entries, seal)?;
                self.on_facts();
            }
            Notice::Roster(roster) => {
                self.roster.clear();
                self.roster.extend(roster.links());
                self.links.on_roster(roster.majority, roster.reach);
            }
            Notice::Timing(_) | Notice::Preview { .. } => self.hints.push(&notice),
            Notice::Move => self.links.on_draining(),
            Notice::Dismissed(refusal) => self.on_refusal(Use::Primary, refusal),
            Notice::Withdrawals(withdrawals) => self.outbox.hold(withdrawals),
            Notice::Verdict(verdict) => {
                self.events.push(Event::Verdict(verdict));
                let is_named = self
                    .view()
                    .seat()
                    .is_some_and(|seat| verdict.seats.contains(seat));
                if is_named && verdict.kind == VerdictKind::Diverged {
                    self.feeder.on_diverged();
                }
            }
            Notice::Outcome(outcome) => {
                self.log.on_outcome(outcome.reason);
                if let Some((_, epoch)) = self.links.welcomed()
                    && outcome.kind != OutcomeKind::Unknown
                {
                    self.me.concluded_in = epoch;
                }
                self.outcome = Some(outcome);
            }
            Notice::PauseDenied => {
                self.outbox.on_pause_denied();
                self.events.push(Event::PauseDenied);
            }
            Notice::Side { bytes, .. } if bytes.len() > MAX_NOTE => {}
            Notice::Side { from, bytes } => self.events.push(Event::Side {
                from,
                bytes: bytes.to_vec(),
            }),
            Notice::Fetch(fetch) => {
                let mut bodies = Vec::new();
                let segment = self.log.serve(fetch, HISTORY_PIECE, &mut bodies);
                self.links
                    .send(self.now, HISTORY, &Request::History { segment });
            }
            Notice::History { before, segment } => {
                self.log.backfill(before, segment)?;
                self.with_feeder(|feeder, log| feeder.on_history(log));
                self.outbox.settle(&self.log, &mut self.events);
            }
            Notice::Describe { frame } => self
                .uploads
                .ask(frame.map_or(Question::Present, Question::After)),
            Notice::Watched { until } => self.uploads.ask(Question::Watched(until)),
            Notice::Save(order) => self.feeder.order_save(order),
            Notice::Signature { frame, signature } => self.uploads.on_signature(frame, signature),
            Notice::Snapshot {
                chain,
                voucher,
                piece,
            } => self.feeder.on_piece(chain, voucher, &piece),
            Notice::SendSave => self.save.on_asked(),
            Notice::SavePiece(piece) => {
                if let Some(own) = self.log.current()
                    && let Err(error) = self.save.on_piece(own.setup.params(), &piece)
                {
                    self.fail(error.into());
                }
            }
            Notice::NoSnapshot { for_good } => self.feeder.on_no_snapshot(for_good),
        }
        Ok(())
    }

    fn on_welcome(&mut self, id: ConnectionId, welcome: Welcome) -> Result<(), Malformed> {
        let Some(relay) = self.links.asked(id) else {
            return Ok(());
        };
        let (instance, epoch, resume) = (welcome.setup.instance(), welcome.epoch, welcome.resume);
        let (tip, floor) = (self.view().tip(), self.view().floor(instance));
        if epoch < floor || !self.me.voter.join(instance, epoch, tip) {
            return Err(Malformed(
                "a welcome to an epoch that this client has left behind",
            ));
        }
        let other_run = self.setup().is_none_or(|mine| mine.instance() != instance);
        let (had_frames, jumped) = (
            self.log.has_started(),
            !matches!(resume.entrance, Start::Continue(_)),
        );
        self.log.enter(welcome.setup, resume.entrance)?;
        if other_run {
            (self.outcome, self.me.concluded_in) = Default::default();
        }
        if matches!(self.phase, Phase::Seated(_)) {
            // That frame may be of a fork, and far ahead of this log.
            self.phase = Phase::Entering;
        }
        let is_sending_again =
            self.outbox
                .on_welcome(self.role(), welcome.rates, welcome.next_command)?;
        (self.me.holder, self.me.pass) = (welcome.holder, welcome.pass);
        self.with_feeder(|feeder, log| {
            feeder.on_welcome(log, resume.forked || (other_run && had_frames), jumped);
            feeder.set_first_frame(welcome.first_frame);
            if resume.forked || is_sending_again {
                feeder.announce_rewind();
            }
        });

        let previous = self.links.welcomed();
        self.links.promote(self.now, id, relay, epoch);
        self.search.reset();
        self.pacing.on_welcome();
        self.save.on_welcome();
        self.uploads = Uploads::default();
        self.reporter = Reporter::new(self.now);
        self.links.send(self.now, MAIN, &Request::Seated { epoch });
        let relay = self.links.candidates()[relay].name.clone();
        match previous {
            None => self.events.push(Event::Connected { relay }),
            Some((_, before)) if before != epoch && had_frames => {
                self.events.push(Event::Moved { relay })
            }
            Some(_) => {}
        }
        self.outbox.settle(&self.log, &mut self.events);
        Ok(())
    }

    fn on_frame(&mut self, seal: Option<Seal>, body: &[u8]) -> Result<(), Malformed> {
        let was_in_gap = self.outbox.has_unsettled(&self.log);
        let frame = self.log.push(body, seal)?;
        self.feeder.note_arrival(frame, self.now);
        if entries(body)
            .flatten()
            .any(|entry| !entry.is_command() && !matches!(entry, Entry::Speed(_)))
        {
            self.on_facts();
        }
        // Commands in a gap of the log are settled by its history, not by each new frame.
        if !was_in_gap {
            self.outbox.settle(&self.log, &mut self.events);
        }
        Ok(())
    }

    /// The log has grown by something but commands.
    fn on_facts(&mut self) {
        if let Some(own) = self.log.current() {
            self.links.on_epoch(own.checkpoint.epoch);
            self.reporter.hasten(own.index());
        }
        self.review_phase();
    }
}

impl Core for Session {
    fn unresolved(&mut self) -> Option<(usize, String)> {
        self.links.unresolved()
    }

    fn resolved(&mut self, index: usize, addresses: io::Result<Vec<SocketAddr>>) {
        self.links.resolved(self.now, index, addresses);
        self.wake = self.now;
    }

    #[cfg(any(feature = "websocket", target_family = "wasm"))]
    fn web_url(&self, remote: SocketAddr) -> Option<&str> {
        self.links.web_url(remote)
    }

    /// Its seat drops, and may be taken again.
    fn close(&mut self) {
        self.conclude(State::Failed);
    }

    fn is_closing(&self) -> bool {
        self.links.is_closing()
    }
}

impl Node for Session {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.now = self.now.max(now);
        self.links.net().receive(now, path, datagram);
        self.take_events();
        self.wake = self.now;
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.now = self.now.max(now);
        loop {
            if self.wake <= self.now && !self.is_over() {
                self.step();
            }
            let transmit = self.links.net().poll_transmit(now, buffer);
            if self.take_events() {
                self.wake = self.now;
            }
            if transmit.is_some() || self.wake > self.now || self.is_over() {
                return transmit;
            }
        }
    }

    fn undelivered(&self) -> usize {
        let is_acked = |channel| Some(self.links.queued(channel)? == 0);
        match self.is_over() {
            true => 0,
            false => self.outbox.undelivered(&self.log, is_acked),
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        let own = (!self.is_over()).then_some(self.wake);
        own.into_iter()
            .chain(self.links.endpoint().next_deadline())
            .min()
    }
}
