//! `Match`: it routes messages and ticks to its parts, and does the I/O that they ask for.

use std::time::{Duration, Instant, SystemTime};

use frame_sync_proto::internal::{
    Attach, MAX_NOTE, Notice, Order, Replica, Request, SealKey, Sequencer, Status, Timing, Tip,
    Welcome, close_code,
};
use frame_sync_proto::{
    EndReason, Epoch, Frame, Refusal, RefusalKind, RemovalReason, Seat, SeatSet,
};
use fsp::{Channel, ConnectionId};

use super::broadcaster::delay_too_long;
use super::commits::{Commits, Settlement};
use super::ending::{Ending, Situation, Step};
use super::inputs::Inputs;
use super::judge::Judge;
use super::lobby::{Lobby, LobbyEnd};
use super::outcome::result_of;
use super::pacing::Pacing;
use super::pause::Pause;
use super::recording::{self, Recording};
use super::repairs;
use super::roster::Roster;
use super::sealed_log::SealedLog;
use super::seats::{Applicant, Seats};
use super::streams::Streams;
use super::succession::Succession;
use crate::core::admission::{CLOCK_SKEW, check_agreement, check_expiry, check_limit, protocol};
use crate::core::context::Context;
use crate::core::event::Event;
use crate::core::inspection::Inspection;
use crate::core::peer::{Origin, Peer};
use crate::core::stats::MatchInfo;
use crate::core::ticker::Ticker;
use crate::core::tombstones::ended;

pub(crate) struct Match {
    log: SealedLog,
    sequencer: Sequencer,
    seats: Seats,
    commits: Commits,
    lobby: Lobby,
    pause: Pause,
    pacing: Pacing,
    inputs: Inputs,
    judge: Judge,
    streams: Streams,
    succession: Succession,
    ending: Ending,
    recording: Recording,
    ticker: Ticker,
    origin: Origin,
    /// The operator's orders that wait for their commit: the seats to kick, and whether to stop.
    orders: (SeatSet, bool),
    /// The latest `exp` of the tickets seen.
    expires: SystemTime,
    /// What it last counted towards the relay's memory.
    memory: u64,
    /// Reused for each frame, record and roster.
    scratch: Vec<u8>,
}

impl Match {
    /// Goes on from `replica`, which is empty for a new lobby.
    pub(crate) fn new(cx: &mut Context, replica: Replica, key: SealKey, origin: Origin) -> Self {
        let log = SealedLog::new(replica, key);
        let (params, checkpoint, now) = (log.params(), &log.checkpoint, cx.now);
        let (rates, several_relays) = (cx.limits.rates(), origin == Origin::SeveralRelays);
        cx.load.matches += 1;
        Self {
            sequencer: Sequencer::resume(
                params,
                rates,
                checkpoint.clone(),
                log.end(),
                log.records(),
            ),
            seats: Seats::new(
                params.seats(),
                checkpoint.present(),
                now + cx.limits.silence,
            ),
            commits: Commits::new(several_relays),
            lobby: Lobby::new(now, params, several_relays, cx.limits.empty_timeout),
            pause: Pause::new(now, params, checkpoint),
            inputs: Inputs::default(),
            pacing: Pacing::new(now),
            judge: Judge::new(params),
            streams: Streams::new(cx, &log),
            succession: Succession::default(),
            ending: Ending::new(now, several_relays, log.has_started()),
            recording: Recording::new(cx.record),
            ticker: cx.grid.ticker(now, params.tick()),
            origin,
            orders: Default::default(),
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

    pub(crate) fn member_ids(&self) -> impl Iterator<Item = ConnectionId> {
        self.seats.members().map(|(id, _)| id)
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

    pub(crate) fn inspect(&mut self, cx: &mut Context, from: Frame) -> Inspection {
        let view = (self.info(cx), from);
        let (inspection, effects) = self.streams.inspector().look(cx.now, &self.log, view);
        cx.apply(effects);
        inspection
    }

    pub(crate) fn check_entry(&self, cx: &Context, peer: &Peer) -> Result<(), Refusal> {
        check_agreement(peer.claims.params(), self.log.params())?;
        let was_in = match peer.seat() {
            Some(seat) => !self.seats.is_vacant(seat, &self.log.checkpoint),
            None => peer.was_in || peer.pass.is_some_and(|pass| self.seats.knows_pass(pass)),
        };
        match self.log.checkpoint.ended.filter(|_| peer.seat().is_some()) {
            _ if was_in => Ok(()),
            Some(reason) => Err(ended(reason)),
            None => check_expiry(cx, &peer.claims, Duration::ZERO),
        }
    }

    pub(crate) fn status(&self, cx: &Context, peer: &Peer) -> Status {
        let log = &self.log;
        let is_unseen = self.streams.broadcaster().horizon(log, peer.claims.role()) < log.base();
        match self.check_entry(cx, peer) {
            Err(refusal) => Status::Declined(refusal),
            // It is on its way to another relay; or its result is being stored, and then its
            // tombstone answers.
            Ok(()) if self.ending.is_closed() || log.checkpoint.successor.is_some() => {
                Status::Recovering
            }
            Ok(()) if !log.has_started() => Status::Lobby {
                reach: self.lobby.reach(),
            },
            Ok(()) if is_unseen && log.is_trimmed() => Status::Declined(delay_too_long(log)),
            // What it may see has yet to be fetched from the players.
            Ok(()) if is_unseen => Status::Recovering,
            Ok(()) => Status::Running {
                instance: log.setup.instance(),
                epoch: self.sequencer.epoch(),
                joined: log.checkpoint.joined(),
                majority: self.roster(cx).hears_majority(),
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
        }
        self.lobby.wait_only_for(peer.claims.starters());
        let Peer { id, pass, .. } = *peer;
        let (role, epoch, rates) = (
            peer.claims.role(),
            self.sequencer.epoch(),
            cx.limits.rates(),
        );
        let applicant = Applicant {
            id,
            role,
            holder: attach.holder,
            pass,
        };
        let (sequencer, limit) = (&mut self.sequencer, cx.limits.spectators);
        sequencer.set_age(self.log.run().age(cx.wall_time()));
        let place = self
            .seats
            .admit(cx.now, applicant, epoch, limit, sequencer)?;
        if let Some((old, goodbye)) = place.displaced {
            self.streams.remove(old);
            cx.apply([goodbye]);
        }
        if let Some(seat) = role.seat() {
            self.lobby.set_begun(seat, false);
            self.commits.on_attached(seat, place.holder.id, &self.log);
            // A verdict may have been lost with the old connection; if so, the next checksum tells.
            self.judge.acquit(seat);
        }
        let welcome = |resume| Welcome {
            setup: self.log.setup.clone(),
            epoch,
            rates,
            holder: place.holder,
            next_command: place.next_command,
            resume,
            pass,
            first_frame: repairs::first_frame(&self.log, role, attach.position),
        };
        self.streams
            .add(cx, &self.log, (id, role), attach.position, welcome);
        let is_moving = cx.stats.draining && self.origin == Origin::SeveralRelays;
        let withdrawals = self.lobby.withdrawals(&self.log).map(Notice::Withdrawals);
        for notice in withdrawals
            .into_iter()
            .chain(is_moving.then_some(Notice::Move))
        {
            cx.notify(id, &notice);
        }
        self.expires = self.expires.max(peer.claims.expires());
        self.ticker.hasten_chores();
        self.broadcast(cx);
        Ok(())
    }

    /// A connection has closed, with this `code` if its client did that. One that was dismissed has
    /// no place any more, and only its `seat` tells whose it was.
    pub(crate) fn on_closed(
        &mut self,
        cx: &Context,
        id: ConnectionId,
        seat: Option<Seat>,
        code: Option<u16>,
    ) {
        let (grace, is_gone) = (cx.now + cx.limits.silence, code == Some(close_code::GONE));
        let role = self.seats.on_closed(id, code, grace, &mut self.sequencer);
        if let Some(role) = role {
            self.streams.remove(id);
            self.ending.on_closed(cx.now, role, is_gone);
            self.ticker.hasten_chores();
        }
        let is_holder = |seat: &Seat| role.is_some() || self.sequencer.gone(*seat).is_some();
        if let Some(seat) = seat.filter(|seat| is_gone && is_holder(seat)) {
            self.commits.on_gone(seat, &self.log);
        }
    }

    pub(crate) fn on_order(
        &mut self,
        cx: &mut Context,
        id: ConnectionId,
        order: Order<'_>,
    ) -> Result<(), Refusal> {
        let Some(role) = self.seats.seated_role(id) else {
            return Ok(());
        };
        let seat = role
            .seat()
            .ok_or_else(|| protocol("only a player may send commands"))?;
        let (len, limits) = (order.payload.len(), &cx.limits);
        check_limit("a command's length", len, limits.command_bytes)?;
        let command = self.sequencer.next_command(seat);
        self.sequencer.submit(seat, order).map_err(|_| {
            let (commands, bytes) = (limits.commands_per_second, limits.bytes_per_second);
            let message = format!(
                "over 2 s of commands are waiting; this relay's limits are {commands} commands and {bytes} bytes a second"
            );
            Refusal::new(RefusalKind::Limit, message)
        })?;
        if let Some(target) = order.kind.target.filter(|_| !self.log.checkpoint.paused) {
            let ahead = i64::from(target.0) - i64::from(self.log.end().0);
            let early = self.ticker.seconds_until(cx.now, ahead);
            self.inputs.note_timing(seat, Timing::new(command, early));
            self.preview(cx, seat, order);
        }
        Ok(())
    }

    /// Tells the predicting players of an input at once. A busy relay leaves it to the frame.
    fn preview(&mut self, cx: &mut Context, seat: Seat, order: Order<'_>) {
        let (next, present) = (self.log.end(), self.log.checkpoint.present());
        let preview = self.inputs.preview((seat, order), next, present);
        if let Some((frame, others)) = preview.filter(|_| !cx.sheds_acks) {
            let input = order.payload;
            for (id, _) in others.iter().filter_map(|other| self.seats.link(other)) {
                cx.send(
                    id,
                    Channel::DATAGRAM,
                    &Notice::Preview { seat, frame, input },
                );
            }
        }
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
        let (now, log, sequencer) = (cx.now, &mut self.log, &mut self.sequencer);
        match (request, role.seat()) {
            (Request::Progress { acked, executed }, seat) => {
                self.seats.on_progress(now, id, executed, log.end());
                if let Some(seat) = seat {
                    self.commits.on_ack(seat, acked, log);
                }
            }
            (request @ Request::Checksum(report), _) => {
                let (at, value) = ((report.frame, report.chain), report.voucher.checksum);
                let is_witness = self.judge.is_witness(log, role, at);
                self.streams
                    .on_request(cx, log, (id, role), request, is_witness);
                if self.judge.report(now, log, role, at, value) {
                    self.pass_judgement(cx, report.frame);
                }
            }
            (Request::Finish { result }, _) => {
                check_limit("a result's length", result.len(), MAX_NOTE)?;
                sequencer.report(role, result);
            }
            (Request::Ready { data }, Some(seat)) => {
                let limit = cx.limits.command_bytes;
                check_limit("the length of the start data", data.len(), limit)?;
                if sequencer.ready(seat, data) {
                    self.ticker.hasten_chores();
                }
            }
            (Request::Begin, Some(seat)) => self.lobby.set_begun(seat, true),
            (Request::Pause { change }, Some(seat)) => {
                if !self
                    .pause
                    .request(now, (seat, change), log.params(), sequencer)
                {
                    cx.notify(id, &Notice::PauseDenied);
                }
            }
            (Request::Speed { number, percent }, Some(seat)) => {
                self.pacing.on_request(seat, number, percent)
            }
            (Request::Sustains { percent }, Some(seat)) => {
                self.pacing.on_sustains(now, seat, percent)
            }
            (Request::Leave, Some(seat)) => self.take_out(cx, seat, None),
            (Request::Withdrawals(given), Some(_))
                if log.key().accepts_withdrawals(log.params(), &given) =>
            {
                self.withdraw(cx, given.left, given.kicked);
                if !self.log.has_started() {
                    given
                        .kicked
                        .iter()
                        .for_each(|seat| self.confirm_kick(cx, seat));
                }
            }
            (Request::Successor { token }, Some(seat)) if cx.stats.draining => {
                self.succession.on_named(seat, token);
                if self.review_succession(cx) {
                    self.close_frame(cx);
                }
            }
            (Request::Repaired, Some(seat)) => self.judge.acquit(seat),
            (request, _) => {
                let is_snapshot = matches!(request, Request::Snapshot(_) | Request::SavePiece(_));
                self.streams
                    .on_request(cx, log, (id, role), request, is_new);
                self.trim_history(cx);
                if is_snapshot {
                    self.count_memory(cx);
                }
            }
        }
        Ok(())
    }

    pub(crate) fn read_side(&mut self, cx: &mut Context, id: ConnectionId) {
        self.streams.read_side(cx, id);
    }

    /// Does a period's work, if its time has come.
    pub(crate) fn tick(&mut self, cx: &mut Context) {
        let Some(lateness) = self.ticker.poll(cx.now) else {
            return;
        };
        cx.stats.count_tick(lateness);
        cx.endpoint
            .prefetch_connections(self.seats.members().map(|(id, _)| id));
        if !self.ending.is_closed() {
            self.pause.review(cx.now, &mut self.sequencer);
            self.pacing
                .review(cx.now, &self.log, &cx.limits, &mut self.sequencer);
            self.review_seats(cx);
            self.review_succession(cx);
        }
        self.review_ending(cx);
        for (seat, timing) in self.inputs.take_timings() {
            if let Some((id, _)) = self.seats.link(seat) {
                cx.send(id, Channel::DATAGRAM, &Notice::Timing(timing));
            }
        }
        self.close_frame(cx);
        self.ticker.set_speed(self.log.checkpoint.speed);
        if self.ending.is_closed() {
            return;
        }
        while let Some(frame) = self.judge.poll_overdue(cx.now) {
            self.pass_judgement(cx, frame);
            let proven = self.judge.proven(frame, self.log.checkpoint.playing());
            self.recording.note_checksum(frame, proven);
        }
        self.streams.serve(cx, &self.log, &self.judge);
        if self.ticker.poll_chores(cx.now) {
            let mut buffer = std::mem::take(&mut self.scratch);
            let roster = self.roster(cx).notice(self.lobby.reach(), &mut buffer);
            self.seats
                .members()
                .for_each(|(id, _)| _ = cx.send(id, Channel::DATAGRAM, &roster));
            self.scratch = buffer;
            cx.emit_some(self.recording.poll(&self.log, recording::BATCH_BYTES));
            self.count_memory(cx);
        }
    }

    /// Begins an epoch that this relay has won. Its first frame does not wait for the tick.
    pub(crate) fn enter(&mut self, cx: &mut Context, epoch: Epoch) {
        self.sequencer.enter(epoch);
        self.commits.enter(&self.log);
        if self.seats.members().len() == 0 {
            self.close_frame(cx);
        }
    }

    /// A client that is not here has offered the sealed log that ends at `tip`.
    pub(crate) fn on_offer(&mut self, now: Instant, tip: Tip) {
        self.lobby.hold(now);
        self.commits.on_offer(tip, &self.log);
    }

    /// Says how many seats can reach this relay, for its lobby's players to compare with others.
    pub(crate) fn set_reach(&mut self, reach: u8) {
        self.lobby.set_reach(reach);
    }

    /// Asks the clients to find a successor, if their tickets name another relay.
    pub(crate) fn drain(&mut self, cx: &mut Context) {
        self.ending.drain(cx.now);
        if self.origin == Origin::SeveralRelays && self.log.has_started() {
            self.notify_all(cx, &Notice::Move);
        }
    }

    pub(crate) fn kick(&mut self, cx: &mut Context, seat: Seat) {
        self.orders.0.insert(seat);
        self.take_out(cx, seat, Some(RemovalReason::Kicked));
    }

    /// Tells whether the match had yet to end for good.
    pub(crate) fn stop(&mut self) -> bool {
        self.orders.1 =
            self.ending.outcome().is_none() && !self.commits.is_end_committed(&self.log);
        self.ending.stop(EndReason::Stopped);
        self.orders.1
    }

    pub(crate) fn shut_down(&mut self, cx: &mut Context) {
        self.ending.shut_down(cx.now);
        while self.review_ending(cx) {
            self.close_frame(cx);
        }
    }

    pub(crate) fn release_outcome(&mut self, cx: &mut Context) {
        self.ending.release();
        self.broadcast(cx);
    }

    /// Takes the place of a lobby that was opened with a stale build, and turns its players away.
    pub(crate) fn supplant(&mut self, cx: &mut Context, stale: Self) {
        let members: Vec<ConnectionId> = stale.seats.members().map(|(id, _)| id).collect();
        if let Err(refusal) = check_agreement(stale.log.params(), self.log.params()) {
            members
                .iter()
                .for_each(|id| cx.refuse(*id, refusal.clone()));
        }
        if let Some(out) = stale.lobby.withdrawals(&stale.log) {
            self.withdraw(cx, out.left, out.kicked);
        }
        // The match's id stays open, so nothing else is undone or announced.
        cx.load.matches -= 1;
        cx.load.memory_bytes -= stale.memory;
    }

    /// Takes the match off the relay. Its clients look for it again, but for `kept`.
    pub(crate) fn dissolve(mut self, cx: &mut Context, kept: &[ConnectionId]) {
        cx.emit_some(self.recording.finish(&self.log, None));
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
        cx.emit(Event::Closed {
            match_id: self.log.match_id(),
        });
    }

    /// A seat leaves for good, or is removed for a reason.
    fn take_out(&mut self, cx: &mut Context, seat: Seat, reason: Option<RemovalReason>) {
        let (only, none) = (SeatSet::from_iter([seat]), SeatSet::EMPTY);
        let is_vacant = !self.log.checkpoint.joined().contains(seat);
        match reason {
            None if is_vacant && self.origin == Origin::OpenRelay => {
                let id = self.seats.link(seat).map(|(id, _)| id);
                id.into_iter()
                    .for_each(|id| cx.notify(id, &Notice::Dismissed(super::seats::left())));
                return self.sequencer.detach(seat);
            }
            None if !self.log.has_started() => self.withdraw(cx, only, none),
            Some(_) if !self.log.has_started() => self.withdraw(cx, none, only),
            None => self.sequencer.leave(seat),
            Some(reason) => self.sequencer.remove(seat, reason),
        }
        self.commits.watch(cx.now, seat);
        self.ticker.hasten_chores();
    }

    /// Takes out seats that left a lobby, here or on another relay, or were kicked from one.
    fn withdraw(&mut self, cx: &mut Context, left: SeatSet, kicked: SeatSet) {
        let new = self.lobby.withdraw(left, kicked, &mut self.sequencer);
        new.iter().for_each(|seat| self.dismiss(cx, seat));
        if let Some(withdrawals) = self
            .lobby
            .withdrawals(&self.log)
            .filter(|_| !new.is_empty())
        {
            self.notify_all(cx, &Notice::Withdrawals(withdrawals));
        }
    }

    fn dismiss(&mut self, cx: &mut Context, seat: Seat) {
        if let Some((id, refusal)) = self.seats.dismiss(seat, &self.sequencer) {
            self.streams.remove(id);
            self.ticker.hasten_chores();
            cx.count_refusal(id, refusal.clone());
            cx.notify(id, &Notice::Dismissed(refusal));
        }
    }

    fn confirm_kick(&mut self, cx: &mut Context, seat: Seat) {
        if self.orders.0.contains(seat) {
            self.orders.0.remove(seat);
            cx.emit(Event::Kicked {
                match_id: self.log.match_id(),
                seat,
            });
        }
    }

    fn review_seats(&mut self, cx: &mut Context) {
        self.seats.review(cx.now, &mut self.sequencer);
        for settlement in self.commits.review(cx.now, &self.log, &mut self.sequencer) {
            match settlement {
                Settlement::Dismiss(seat) => self.dismiss(cx, seat),
                Settlement::Departed(seat) => self.confirm_kick(cx, seat),
            }
        }
        if self.log.has_started() {
            return;
        }
        match self
            .lobby
            .review(cx.now, self.log.params(), &self.sequencer)
        {
            Some(LobbyEnd::Start) if !self.orders.1 => {
                self.sequencer.start(cx.random.number());
                self.ticker.hasten_chores();
                cx.stats.started += 1;
                let (match_id, instance) = (self.log.match_id(), self.log.setup.instance());
                cx.emit(Event::Started { match_id, instance });
            }
            Some(_) => self.ending.stop(EndReason::LoadTimeout),
            None => {}
        }
    }

    /// Hands the match over if the players have found a successor, and tells whether they have.
    fn review_succession(&mut self, cx: &Context) -> bool {
        let at = &self.log.checkpoint;
        // It ends in seconds once most have reported. They may have hung up for good, and only this
        // relay could then commit the result.
        let is_ending = || at.ended.is_some() || at.voters.has_majority(at.reporters());
        let may = cx.stats.draining && !is_ending() && !self.orders.1;
        let heard = may.then(|| self.roster(cx).heard());
        let successor = heard.and_then(|heard| self.succession.review(cx.now, heard));
        successor
            .map(|token| self.sequencer.hand_over(token))
            .is_some()
    }

    /// Takes the next step towards the end, and tells whether there was one.
    fn review_ending(&mut self, cx: &mut Context) -> bool {
        let step = self.ending.review(&Situation {
            now: cx.now,
            limits: &cx.limits,
            log: &self.log,
            sequencer: &self.sequencer,
            seats: &self.seats,
            is_committed: self.commits.is_conclusion_committed(&self.log),
            awaits_history: self.recording.is_on()
                && (!self.log.has_all_history() || self.log.lacks_saved_game()),
        });
        let is_over =
            self.ending.is_final_or_lobby(&self.log) || self.commits.is_end_committed(&self.log);
        if is_over && std::mem::take(&mut self.orders.1) {
            cx.emit(Event::Stopped {
                match_id: self.log.match_id(),
            });
        }
        match step {
            None => return false,
            Some(Step::LastFrame { reason, has_spoken }) => {
                self.sequencer
                    .end(reason, has_spoken || self.roster(cx).hears_majority());
            }
            Some(Step::Conclude) => self.sequencer.conclude(),
            Some(Step::Publish(outcome)) => {
                let until = self.expires.max(cx.wall_time()) + cx.limits.longest_match + CLOCK_SKEW;
                let replay = self.recording.finish(&self.log, outcome.result.as_deref());
                cx.publish(result_of(outcome, &self.log, &self.sequencer, until));
                cx.emit_some(replay);
                if cx.confirm_results {
                    self.ending.hold(cx.now);
                }
            }
        }
        true
    }

    /// Closes a frame, or else a record, if there is one; and sends everyone what they may have.
    fn close_frame(&mut self, cx: &mut Context) {
        if self.ending.is_closed() {
            // It only has an outcome left to tell.
        } else if self.sequencer.close(&mut self.scratch).is_some() {
            self.log.append(&self.scratch);
            self.streams.on_frame_closed(cx.now, &self.log);
            self.trim_history(cx);
        } else if self.sequencer.close_record(&mut self.scratch) {
            self.log.append_record(&self.scratch);
        }
        self.broadcast(cx);
    }

    fn broadcast(&mut self, cx: &mut Context) {
        let (seats, outcome) = (&self.seats, self.ending.released_outcome());
        let outcome = outcome.filter(|_| !self.ending.awaits_history(cx.now, &self.log));
        let forewarned = self.inputs.forewarned(self.log.params());
        let links = || forewarned.iter().filter_map(|seat| seats.link(seat));
        let is_forewarned = |id| links().any(|(own, _)| own == id);
        self.streams
            .broadcast(cx, &self.log, outcome, is_forewarned);
    }

    fn pass_judgement(&mut self, cx: &mut Context, frame: Frame) {
        let expected = self
            .log
            .checkpoint
            .present()
            .difference(self.streams.repairs().stateless());
        let Some(verdict) = self.judge.weigh(frame, expected, self.seats.has_referee()) else {
            return;
        };
        cx.stats.desyncs += 1;
        cx.emit(Event::Verdict {
            match_id: self.log.match_id(),
            verdict,
        });
        self.notify_all(cx, &Notice::Verdict(verdict));
        if cx.inspect {
            let whom = (self.judge.sides(frame), self.log.end());
            cx.apply(self.streams.inspector().on_verdict(cx.now, verdict, whom));
        }
        for seat in self
            .judge
            .enforce(verdict, cx.limits.repairs, &self.log, &mut self.sequencer)
            .iter()
        {
            self.take_out(cx, seat, Some(RemovalReason::KeptDiverging));
        }
    }

    /// Keeps the log within its allowance. What must go is recorded first.
    fn trim_history(&mut self, cx: &mut Context) {
        let allowance = cx.history_allowance();
        if self.log.log.size() > allowance {
            cx.emit_some(self.recording.poll(&self.log, usize::MAX));
            self.log.trim(allowance);
        }
    }

    fn count_memory(&mut self, cx: &mut Context) {
        let connections: usize = self.seats.members().map(|(id, _)| cx.memory_of(id)).sum();
        let memory = (self.log.log.size() + self.streams.memory(&self.log) + connections) as u64;
        cx.load.memory_bytes = cx.load.memory_bytes - self.memory + memory;
        self.memory = memory;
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
            repairing: self
                .streams
                .repairs()
                .stateless()
                .union(self.judge.suspects()),
            slow: self.pacing.slow_seats(),
        }
    }
}
