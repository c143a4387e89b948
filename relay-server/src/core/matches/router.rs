//! `Match`: it routes messages and ticks to its parts, and does the I/O that they ask for.

use std::time::{Duration, Instant, SystemTime};

use frame_sync_proto::internal::{
    Attach, MAX_NOTE, Notice, Order, Replica, Request, SealKey, Sequencer, Status, Voucher,
    Welcome, close_code,
};
use frame_sync_proto::{
    EndReason, Epoch, Frame, Refusal, RefusalKind, RemovalReason, Seat, VerdictKind,
};
use fsp::{Channel, ConnectionId};

use super::backfill::Backfill;
use super::broadcaster::{self, Broadcaster, delay_too_long};
use super::ending::{Ending, Situation, Step};
use super::judge::Judge;
use super::lobby::{Lobby, LobbyEnd};
use super::pause::Pause;
use super::recording::{self, Recording};
use super::repairs::{self, Repairs};
use super::roster::Roster;
use super::sealed_log::SealedLog;
use super::seats::{Applicant, Seats};
use super::side::SideMessages;
use crate::core::admission::{CLOCK_SKEW, check_agreement, check_expiry, check_limit, protocol};
use crate::core::context::{Context, SIDE, SNAPSHOTS};
use crate::core::event::Event;
use crate::core::peer::Peer;
use crate::core::stats::MatchInfo;
use crate::core::ticker::Ticker;
use crate::core::tombstones::ended;

/// A receiver with this much of side messages unread misses further ones, so that it holds up nobody.
const SIDE_UNREAD: usize = 64 * 1024;

pub(crate) struct Match {
    log: SealedLog,
    sequencer: Sequencer,
    seats: Seats,
    lobby: Lobby,
    pause: Pause,
    broadcaster: Broadcaster,
    backfill: Backfill,
    side: SideMessages,
    judge: Judge,
    repairs: Repairs,
    ending: Ending,
    recording: Option<Recording>,
    ticker: Ticker,
    several_relays: bool,
    /// The latest `exp` of the tickets seen.
    expires: SystemTime,
    /// What it last counted towards the relay's memory.
    memory: u64,
    /// Reused for each frame's body, each roster and each side message.
    scratch: Vec<u8>,
}

impl Match {
    /// Goes on from `replica`, which is empty for a new lobby.
    pub(crate) fn new(
        cx: &mut Context,
        replica: Replica,
        key: SealKey,
        several_relays: bool,
    ) -> Self {
        let log = SealedLog::new(replica, key);
        let (params, checkpoint, now) = (log.params(), &log.checkpoint, cx.now);
        let grace = now + cx.limits.silence;
        cx.load.matches += 1;
        Self {
            sequencer: Sequencer::resume(params, cx.limits.rates(), checkpoint.clone(), log.end()),
            seats: Seats::new(params.seats(), several_relays, checkpoint.present(), grace),
            lobby: Lobby::new(now, params, several_relays, cx.limits.empty_timeout),
            pause: Pause::new(now, params, checkpoint.paused),
            broadcaster: Broadcaster::new(now, &log),
            backfill: Backfill::default(),
            side: SideMessages::new(params, cx.limits.side_bytes_per_second),
            judge: Judge::new(params),
            repairs: Repairs::default(),
            ending: Ending::new(now, &log, several_relays),
            recording: cx.record.then(Recording::default),
            ticker: cx.grid.ticker(now, params.tick()),
            several_relays,
            expires: cx.wall_time(),
            memory: 0,
            scratch: Vec::new(),
            log,
        }
    }

    pub(crate) fn log(&self) -> &SealedLog {
        &self.log
    }

    pub(crate) fn seats(&self) -> &Seats {
        &self.seats
    }

    pub(crate) fn sequencer(&self) -> &Sequencer {
        &self.sequencer
    }

    pub(crate) fn has_member(&self, id: ConnectionId) -> bool {
        self.seats.role(id).is_some()
    }

    pub(crate) fn next_tick(&self) -> Instant {
        self.ticker.next()
    }

    pub(crate) fn is_done(&self) -> bool {
        self.ending.is_done()
    }

    pub(crate) fn info(&self, cx: &Context) -> MatchInfo {
        self.roster(cx).info()
    }

    pub(crate) fn check_entry(&self, cx: &Context, peer: &Peer) -> Result<(), Refusal> {
        check_agreement(peer.claims.params(), self.log.params())?;
        let was_in = match peer.seat() {
            Some(seat) => !self.seats.is_vacant(seat, &self.log.checkpoint),
            None => peer.was_in || peer.pass.is_some_and(|pass| self.seats.knows_pass(pass)),
        };
        match was_in {
            true => Ok(()),
            false => check_expiry(cx, &peer.claims, Duration::ZERO),
        }
    }

    pub(crate) fn status(&self, cx: &Context, peer: &Peer) -> Status {
        let (log, waiting) = (&self.log, self.seats.connected().len() as u8);
        let is_unseen = self.broadcaster.horizon(log, peer.claims.role()) < log.base();
        match self.check_entry(cx, peer) {
            Err(refusal) => Status::Declined(refusal),
            // Its result is being stored, and then its tombstone answers.
            Ok(()) if self.ending.is_closed() => Status::Recovering,
            Ok(()) if !log.has_started() => Status::Lobby { waiting },
            Ok(()) if is_unseen && log.is_trimmed() => Status::Declined(delay_too_long(log)),
            // What it may see has yet to be fetched from the players.
            Ok(()) if is_unseen => Status::Recovering,
            Ok(()) => Status::Running {
                instance: log.setup.instance(),
                epoch: self.sequencer.epoch(),
                joined: log.checkpoint.joined(),
            },
        }
    }

    /// Gives a peer whose entry has been checked its place, and welcomes it.
    pub(crate) fn attach(
        &mut self,
        cx: &mut Context,
        peer: &Peer,
        mut attach: Attach,
    ) -> Result<(), Refusal> {
        if attach.instance != Some(self.log.setup.instance()) {
            (attach.position, attach.holder.generation) = (None, 0);
            self.log.checkpoint.ended.map(ended).map_or(Ok(()), Err)?;
        }
        let (id, role, pass, epoch) = (
            peer.id,
            peer.claims.role(),
            peer.pass,
            self.sequencer.epoch(),
        );
        let applicant = Applicant {
            id,
            role,
            holder: attach.holder,
            pass,
        };
        self.sequencer.set_age(self.log.run().age(cx.wall_time()));
        let place =
            self.seats
                .admit(applicant, epoch, cx.limits.spectators, &mut self.sequencer)?;
        if let Some((old, goodbye)) = place.displaced {
            self.forget(old);
            cx.apply([goodbye]);
        }
        if let Some(seat) = role.seat() {
            self.lobby.set_begun(seat, false);
            // A verdict may have been lost with the old connection; if so, the next checksum tells.
            self.judge.acquit(seat);
        }
        let welcome = |resume| Welcome {
            setup: self.log.setup.clone(),
            epoch,
            rates: cx.limits.rates(),
            holder: place.holder,
            next_command: place.next_command,
            resume,
            pass,
        };
        let welcome = self
            .broadcaster
            .add(&self.log, (id, role), attach.position, welcome);
        cx.apply([welcome]);
        if cx.stats.draining && self.several_relays {
            cx.notify(id, &Notice::Move);
        }
        self.repairs.add(cx.now, id, role);
        self.side.add(cx.now, id, role);
        self.expires = self.expires.max(peer.claims.expires());
        self.ticker.hasten_chores();
        self.broadcast(cx);
        Ok(())
    }

    /// A connection has closed, with this `code` if its client did that.
    pub(crate) fn on_closed(&mut self, cx: &Context, id: ConnectionId, code: Option<u16>) {
        let (had_outcome, grace) = (self.forget(id), cx.now + cx.limits.silence);
        if let Some(seat) = self.seats.on_closed(id, code, grace, &mut self.sequencer) {
            self.ticker.hasten_chores();
            if had_outcome && code == Some(close_code::DONE) {
                self.ending.note_served(seat);
            }
        }
    }

    pub(crate) fn on_order(
        &mut self,
        cx: &Context,
        id: ConnectionId,
        order: Order<'_>,
    ) -> Result<(), Refusal> {
        let Some(role) = self.seats.seated_role(id) else {
            return Ok(());
        };
        let seat = role
            .seat()
            .ok_or_else(|| protocol("only a player may send commands"))?;
        check_limit(
            "a command's length",
            order.payload.len(),
            cx.limits.command_bytes,
        )?;
        self.sequencer.submit(seat, order).map_err(|_| {
            let (commands, bytes) = (cx.limits.commands_per_second, cx.limits.bytes_per_second);
            let message = format!(
                "over 2 s of commands are waiting; this relay's limits are {commands} commands and {bytes} bytes a second"
            );
            Refusal::new(RefusalKind::Limit, message)
        })
    }

    pub(crate) fn on_request(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        request: Request<'_>,
    ) -> Result<(), Refusal> {
        let is_new =
            matches!(request, Request::Seated { epoch } if self.seats.on_seated(id, epoch));
        let Some(role) = self.seats.seated_role(id) else {
            return Ok(());
        };
        let (now, sequencer) = (cx.now, &mut self.sequencer);
        match (request, role.seat()) {
            _ if is_new => self.backfill.add(now, id, role),
            (Request::Progress { received, executed }, _) => {
                self.seats
                    .on_progress(id, received, self.log.end().since(executed));
            }
            (Request::Fetch(fetch), _) => {
                self.backfill.on_fetch(id, fetch);
                self.serve_history(cx);
            }
            (Request::History { segment }, _) => {
                self.backfill.on_history(now, id, segment, &mut self.log);
                self.trim_history(cx);
            }
            (Request::Checksum(report), _) => {
                let (frame, Voucher { checksum, .. }) = (report.frame, report.voucher);
                let counts =
                    self.judge
                        .report(now, &self.log, role, (frame, report.chain), checksum);
                self.repairs.on_checksum(
                    id,
                    frame,
                    report.can_donate,
                    counts.then_some(report.voucher),
                );
                if counts {
                    self.pass_judgement(cx, frame);
                }
            }
            (Request::NeedSnapshot, _) => self.repairs.on_need(now, id),
            (Request::SnapshotLoaded { good }, _) => self.repairs.on_loaded(now, id, good),
            (Request::Snapshot(piece), _) => {
                self.repairs
                    .on_piece(now, (id, &piece), &cx.limits, cx.total_load().memory_bytes);
                self.count_memory(cx);
            }
            (Request::Finish { result }, _) => {
                check_limit("a result's length", result.len(), MAX_NOTE)?;
                if let Some((seat, digest)) = self.ending.report(role, result) {
                    sequencer.report(seat, digest);
                }
            }
            (Request::Ready { data }, Some(seat)) => {
                check_limit(
                    "the length of the start data",
                    data.len(),
                    cx.limits.command_bytes,
                )?;
                if sequencer.ready(seat, data) {
                    self.ticker.hasten_chores();
                }
            }
            (Request::Begin, Some(seat)) => self.lobby.set_begun(seat, true),
            (Request::Pause { paused }, Some(seat)) => {
                if !self
                    .pause
                    .request(now, (seat, paused), self.log.params(), sequencer)
                {
                    cx.notify(id, &Notice::PauseDenied);
                }
            }
            (Request::Leave, Some(seat)) => self.seats.leave(seat, sequencer),
            (Request::Repaired, Some(seat)) => self.judge.acquit(seat),
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn read_side(&mut self, cx: &mut Context, id: ConnectionId) {
        while self.side.may_read(cx.now, id) && cx.endpoint.recv(id, SIDE, &mut self.scratch) {
            if let Some((notice, receivers)) = self.side.route(cx.now, id, &self.scratch) {
                receivers.for_each(|to| _ = cx.send_within(to, (SIDE, SIDE_UNREAD), &notice));
            }
        }
    }

    /// Does a period's work, if its time has come.
    pub(crate) fn tick(&mut self, cx: &mut Context) {
        let Some(lateness) = self.ticker.poll(cx.now) else {
            return;
        };
        cx.stats.count_tick(lateness);
        cx.endpoint
            .prefetch_connections(self.seats.members().map(|(id, _)| id));
        self.pause.review(cx.now, &mut self.sequencer);
        if !self.ending.is_closed() {
            self.review_seats(cx);
        }
        let step = self.ending.review(&Situation {
            now: cx.now,
            limits: &cx.limits,
            draining: cx.stats.draining,
            log: &self.log,
            sequencer: &self.sequencer,
            seats: &self.seats,
            awaits_history: self.recording.is_some() && !self.log.has_all_history(),
        });
        self.end_by(cx, step);
        if self.ending.is_closed() {
            return self.broadcast(cx);
        }
        self.close_frame(cx);
        while let Some(frame) = self.judge.poll_overdue(cx.now) {
            self.pass_judgement(cx, frame);
            if let Some((recording, truth)) = self.recording.as_mut().zip(self.judge.truth(frame)) {
                recording.note_checksum(frame, truth);
            }
        }
        self.serve_snapshots(cx);
        cx.apply(self.backfill.ask(cx.now, &self.log));
        self.serve_history(cx);
        for id in self.side.throttled() {
            self.read_side(cx, id);
        }
        if self.ticker.poll_chores(cx.now) {
            let mut buffer = std::mem::take(&mut self.scratch);
            let roster = self.roster(cx).notice(&mut buffer);
            self.seats
                .members()
                .for_each(|(id, _)| _ = cx.send(id, Channel::DATAGRAM, &roster));
            self.scratch = buffer;
            self.record(cx, recording::BATCH_BYTES);
            self.count_memory(cx);
        }
    }

    /// Begins an epoch that this relay has won. Its first frame does not wait for the tick.
    pub(crate) fn enter(&mut self, cx: &mut Context, epoch: Epoch) {
        self.sequencer.enter(epoch);
        if self.seats.members().len() == 0 {
            self.close_frame(cx);
        }
    }

    pub(crate) fn hold_lobby(&mut self, now: Instant) {
        self.lobby.hold(now);
    }

    /// Asks the clients to move, if their tickets name another relay.
    pub(crate) fn drain(&mut self, cx: &mut Context) {
        if self.several_relays && self.log.has_started() {
            self.notify_all(cx, &Notice::Move);
        } else if self.several_relays {
            self.ending.close(cx.now);
        }
    }

    pub(crate) fn kick(&mut self, seat: Seat) {
        self.seats
            .remove(seat, RemovalReason::Kicked, &mut self.sequencer);
        self.ticker.hasten_chores();
    }

    pub(crate) fn stop(&mut self, cx: &mut Context) {
        self.end_by(cx, Some(Ending::stop(&self.log, EndReason::Stopped)));
    }

    pub(crate) fn shut_down(&mut self, cx: &mut Context) {
        self.end_by(cx, self.ending.shut_down(&self.log));
        self.ending.close(cx.now);
    }

    pub(crate) fn release_outcome(&mut self, cx: &mut Context) {
        self.ending.release();
        self.broadcast(cx);
    }

    /// Takes the match off the relay. Its clients look for it again, but for `kept`.
    pub(crate) fn dissolve(mut self, cx: &mut Context, kept: &[ConnectionId]) {
        self.finish_recording(cx);
        let lobby_ended = self.ending.outcome().filter(|_| !self.log.has_started());
        for (id, _) in self.seats.members().filter(|(id, _)| !kept.contains(id)) {
            match lobby_ended {
                Some(outcome) => cx.refuse(id, ended(outcome.reason)),
                None => cx
                    .endpoint
                    .close(id, close_code::RETRY, "the match is no longer here"),
            }
        }
        cx.load.matches -= 1;
        cx.load.memory_bytes -= self.memory;
        let match_id = self.log.params().match_id().to_owned();
        cx.emit(Event::Closed { match_id });
    }

    fn review_seats(&mut self, cx: &mut Context) {
        while let Some((id, refusal)) = self.seats.poll_gone(&self.log.checkpoint) {
            self.forget(id);
            self.ticker.hasten_chores();
            cx.refuse(id, refusal);
        }
        if self.log.has_started() {
            return self.seats.review(cx.now, &mut self.sequencer);
        }
        match self
            .lobby
            .review(cx.now, self.log.params(), &self.sequencer)
        {
            Some(LobbyEnd::Start) => {
                self.sequencer.start(cx.random.number());
                self.ticker.hasten_chores();
                cx.stats.started += 1;
                let match_id = self.log.params().match_id().to_owned();
                cx.emit(Event::Started {
                    match_id,
                    instance: self.log.setup.instance(),
                });
            }
            Some(LobbyEnd::TimedOut) => self.end_by(cx, Some(Step::GiveUp(EndReason::LoadTimeout))),
            None => {}
        }
    }

    fn end_by(&mut self, cx: &mut Context, step: Option<Step>) {
        let outcome = match step {
            None => return,
            Some(Step::LastFrame { reason, has_spoken }) => {
                return self
                    .sequencer
                    .end(reason, has_spoken || self.roster(cx).hears_majority());
            }
            Some(Step::CutShort(reason)) => {
                self.sequencer.end(reason, self.roster(cx).hears_majority());
                self.close_frame(cx);
                self.ending.conclude(&self.log)
            }
            Some(Step::Conclude) => self.ending.conclude(&self.log),
            Some(Step::GiveUp(reason)) => {
                self.ending
                    .give_up(&self.log, reason, self.seats.connected())
            }
        };
        let Some(outcome) = outcome else { return };
        let until = self.expires.max(cx.wall_time()) + cx.limits.longest_match + CLOCK_SKEW;
        let epoch = self.sequencer.epoch();
        cx.publish(
            self.ending
                .publish(outcome, (&self.log, &self.judge), epoch, until),
        );
        if cx.confirm_results {
            self.ending.hold(cx.now);
        }
        self.finish_recording(cx);
        self.broadcast(cx);
    }

    /// Closes a frame if there is one to close, and sends everyone what they may have.
    fn close_frame(&mut self, cx: &mut Context) {
        if self.sequencer.close(&mut self.scratch).is_some() {
            self.log.append(&self.scratch);
            self.broadcaster.on_frame_closed(cx.now, &self.log);
            self.trim_history(cx);
        }
        self.broadcast(cx);
    }

    fn broadcast(&mut self, cx: &mut Context) {
        let (now, outcome) = (cx.now, self.ending.released_outcome());
        let effects = self
            .broadcaster
            .flush(now, &self.log, outcome, |id, message, is_empty| {
                cx.send_frame(id, message, is_empty, broadcaster::AHEAD_BYTES)
            });
        cx.apply(effects);
    }

    fn serve_history(&mut self, cx: &mut Context) {
        self.backfill.serve(cx.now, &self.log, |id, role, fetch| {
            // After a move, a spectator may already be further than this relay would have let it.
            !self.broadcaster.withholds(&self.log, role, fetch.before)
                && cx.send_history(id, &self.log.log, fetch)
        });
    }

    fn serve_snapshots(&mut self, cx: &mut Context) {
        let rtt = |id| Some(cx.endpoint.stats(id)?.rtt);
        let effects = self.repairs.review(cx.now, &self.log, &self.judge, rtt);
        cx.apply(effects);
        self.repairs.flush(|id, role, frame, piece| {
            frame < self.broadcaster.horizon(&self.log, role)
                && cx.send_within(id, (SNAPSHOTS, repairs::AHEAD_BYTES), piece)
        });
    }

    fn pass_judgement(&mut self, cx: &mut Context, frame: Frame) {
        let expected = self
            .log
            .checkpoint
            .present()
            .difference(self.repairs.stateless());
        let Some(verdict) = self.judge.weigh(frame, expected, self.seats.has_referee()) else {
            return;
        };
        cx.stats.desyncs += 1;
        let match_id = self.log.params().match_id().to_owned();
        cx.emit(Event::Verdict { match_id, verdict });
        self.notify_all(cx, &Notice::Verdict(verdict));
        for seat in verdict.seats.iter() {
            if verdict.kind == VerdictKind::Diverged
                && self.judge.charge(cx.now, seat) > cx.limits.repairs
            {
                self.seats
                    .remove(seat, RemovalReason::KeptDiverging, &mut self.sequencer);
            }
        }
    }

    /// Keeps the log within its allowance. What must go is recorded first.
    fn trim_history(&mut self, cx: &mut Context) {
        let allowance = cx.history_allowance();
        if self.log.log.size() > allowance {
            self.record(cx, usize::MAX);
            self.log.trim(allowance);
        }
    }

    fn record(&mut self, cx: &mut Context, budget: usize) {
        if let Some(event) = self
            .recording
            .as_mut()
            .and_then(|r| r.poll(&self.log, budget))
        {
            cx.emit(event);
        }
    }

    fn finish_recording(&mut self, cx: &mut Context) {
        let result = self.ending.outcome().and_then(|o| o.result.as_deref());
        if let Some(event) = self
            .recording
            .take()
            .and_then(|r| r.finish(&self.log, result))
        {
            cx.emit(event);
        }
    }

    fn count_memory(&mut self, cx: &mut Context) {
        let connections: usize = self.seats.members().map(|(id, _)| cx.memory_of(id)).sum();
        let memory = (self.log.log.size() + self.repairs.memory() + connections) as u64;
        cx.load.memory_bytes = cx.load.memory_bytes - self.memory + memory;
        self.memory = memory;
    }

    /// Takes a connection out of the parts that serve it, and tells whether it had the outcome.
    fn forget(&mut self, id: ConnectionId) -> bool {
        self.backfill.remove(id);
        self.repairs.remove(id);
        self.side.remove(id);
        self.broadcaster.remove(id)
    }

    fn notify_all(&self, cx: &mut Context, notice: &Notice<'_>) {
        self.seats
            .members()
            .for_each(|(id, _)| cx.notify(id, notice));
    }

    fn roster<'a>(&'a self, cx: &'a Context) -> Roster<'a> {
        Roster {
            now: cx.now,
            endpoint: &cx.endpoint,
            log: &self.log,
            sequencer: &self.sequencer,
            seats: &self.seats,
            repairing: self.repairs.stateless().union(self.judge.suspects()),
        }
    }
}
