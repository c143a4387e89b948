//! What the game has asked for, kept until the log or a refusal shows it. Every relay that welcomes
//! the client is told again what is still here.

use std::collections::VecDeque;
use std::time::Duration;

use frame_sync_proto::internal::{Checkpoint, Malformed, Order, Rates, Request, Up, Withdrawals};
use frame_sync_proto::{Role, SeatSet};
use fsp::Channel;
use web_time::Instant;

use super::commands::Commands;
use super::log::MatchLog;
use super::net::{MAIN, SIDE};
use crate::error::SendError;
use crate::event::{CommandId, CommandOutcome};
use crate::inbox::Inbox;

const MAX_SIDE_MESSAGES: usize = 64;

/// What has been said on the present connection.
#[derive(Debug, Default)]
struct Sent {
    withdrawals: bool,
    ready: bool,
    begin: bool,
    pause: u32,
    result: bool,
    leave: bool,
}

/// Sets `sent`, and tells whether it is time to say what is `wanted`.
fn once(sent: &mut bool, wanted: bool) -> bool {
    wanted && !std::mem::replace(sent, true)
}

#[derive(Debug)]
pub(super) struct Outbox {
    /// Names this run of the app in the log.
    holder: u64,
    role: Option<Role>,
    rates: Rates,
    commands: Commands,
    withdrawals: Option<Withdrawals>,
    start_data: Option<Vec<u8>>,
    begin: bool,
    /// Whether the game last asked for a pause or a resume, until that has been given its number.
    wants_pause: Option<bool>,
    /// The match's count of pauses and resumes at which the game has what it asked for.
    pause_changes: u32,
    /// The count at the last pause that the game asked for.
    own_pause: u32,
    result: Option<Vec<u8>>,
    leave: bool,
    /// These are not in the log, and go only once.
    side: VecDeque<(Option<SeatSet>, Vec<u8>)>,
    sent: Sent,
    /// While leaving: how much was undelivered when that last fell, and the time of that.
    last_progress: Option<(usize, Instant)>,
}

impl Outbox {
    pub(super) fn new(holder: u64) -> Self {
        Self {
            holder,
            role: None,
            rates: Rates::default(),
            commands: Commands::default(),
            withdrawals: None,
            start_data: None,
            begin: false,
            wants_pause: None,
            pause_changes: 0,
            own_pause: 0,
            result: None,
            leave: false,
            side: VecDeque::new(),
            sent: Sent::default(),
            last_progress: None,
        }
    }

    pub(super) fn rates(&self) -> Rates {
        self.rates
    }

    pub(super) fn is_leaving(&self) -> bool {
        self.leave
    }

    pub(super) fn push(&mut self, order: Order<'_>) -> Result<CommandId, SendError> {
        SendError::check_size(order.payload.len(), self.rates.command_bytes as usize)?;
        self.commands.push(order)
    }

    pub(super) fn ready(&mut self, data: &[u8]) -> Result<(), SendError> {
        SendError::check_size(data.len(), self.rates.command_bytes as usize)?;
        self.start_data.get_or_insert_with(|| data.to_vec());
        Ok(())
    }

    pub(super) fn begin(&mut self) {
        self.begin = true;
    }

    pub(super) fn pause(&mut self, paused: bool) {
        self.wants_pause = Some(paused);
    }

    pub(super) fn on_pause_denied(&mut self) {
        (self.pause_changes, self.sent.pause) = (0, 0);
    }

    pub(super) fn push_side(&mut self, to: Option<SeatSet>, bytes: &[u8]) -> Result<(), SendError> {
        if self.side.len() >= MAX_SIDE_MESSAGES {
            return Err(SendError::Full);
        }
        self.side.push_back((to, bytes.to_vec()));
        Ok(())
    }

    /// The first report stands.
    pub(super) fn finish(&mut self, result: &[u8]) {
        self.result.get_or_insert_with(|| result.to_vec());
    }

    pub(super) fn leave(&mut self) {
        self.leave = true;
    }

    /// Keeps a lobby's withdrawals. Showing them to its relay acknowledges them.
    pub(super) fn hold(&mut self, withdrawals: Withdrawals) {
        self.sent.withdrawals &= self.withdrawals.replace(withdrawals) == Some(withdrawals);
    }

    /// Starts over for a relay whose log has `logged` of this client's commands. Tells whether that
    /// has lost some that already have their outcomes.
    pub(super) fn on_welcome(
        &mut self,
        role: Option<Role>,
        rates: Rates,
        logged: u32,
    ) -> Result<bool, Malformed> {
        self.commands.resume_at(logged)?;
        (self.role, self.rates, self.sent) = (role, rates, Sent::default());
        Ok(self.commands.is_sending_again())
    }

    /// Offers `send` all that is due. One for which it gives false stays. A player is not ready
    /// until it `has_loaded` what the match starts from.
    pub(super) fn flush(
        &mut self,
        (checkpoint, has_loaded): (&Checkpoint, bool),
        mut send: impl FnMut(Channel, Up<'_>) -> bool,
    ) {
        let (is_player, logged) = (
            self.role.and_then(Role::seat).is_some(),
            self.logged(checkpoint),
        );
        let is_over = checkpoint.ended.is_some();
        while !is_over
            && let Some(order) = self.commands.peek(logged, &self.rates)
            && send(MAIN, Up::Order(order))
        {
            self.commands.mark_sent();
        }
        while let Some((to, bytes)) = self.side.front()
            && send(SIDE, Up::Request(Request::Side { to: *to, bytes }))
        {
            self.side.pop_front();
        }
        let pause = self.next_pause_change(checkpoint).filter(|_| !is_over);
        let (sent, all_sent) = (&mut self.sent, self.commands.is_all_sent() || is_over);
        let is_news = |w: &Withdrawals| {
            !w.left
                .union(w.kicked)
                .difference(checkpoint.joined())
                .is_empty()
        };
        let withdrawals = self.withdrawals.filter(is_news);
        let requests = [
            withdrawals
                .filter(|_| once(&mut sent.withdrawals, is_player))
                .map(Request::Withdrawals),
            (self
                .start_data
                .as_deref()
                .filter(|_| once(&mut sent.ready, is_player && has_loaded)))
            .map(|data| Request::Ready { data }),
            once(&mut sent.begin, self.begin && sent.ready).then_some(Request::Begin),
            pause.map(|change| Request::Pause { change }),
            (self
                .result
                .as_deref()
                .filter(|_| once(&mut sent.result, all_sent)))
            .map(|result| Request::Finish { result }),
            once(&mut sent.leave, self.leave && all_sent).then_some(Request::Leave),
        ];
        for request in requests.into_iter().flatten() {
            send(MAIN, Up::Request(request));
        }
    }

    /// Whether the log has taken commands that have no outcome yet.
    pub(super) fn has_unsettled(&self, log: &MatchLog) -> bool {
        log.checkpoint()
            .is_some_and(|at| self.commands.unreported(self.logged(at)) > 0)
    }

    /// Reports the outcome of each command that the log has newly taken.
    pub(super) fn settle(&mut self, log: &MatchLog, events: &mut Inbox) {
        if let Some((seat, replica)) = self.role.and_then(Role::seat).zip(log.current()) {
            let logged = (seat, self.logged(&replica.checkpoint));
            self.commands
                .settle(logged, &replica.log, log.is_exhausted(), events);
        }
    }

    pub(super) fn abandon(&mut self, outcome: CommandOutcome, events: &mut Inbox) {
        self.commands.abandon(outcome, events);
    }

    /// How many of the things that the game has given are not safe with the relay yet. `is_acked`
    /// tells whether the relay has all that was sent on a channel, if there is a relay.
    pub(super) fn undelivered(
        &self,
        log: &MatchLog,
        is_acked: impl Fn(Channel) -> Option<bool>,
    ) -> usize {
        let (checkpoint, is_over) = (log.checkpoint(), log.ended().is_some());
        let relay_has_all = is_acked(MAIN) == Some(true);
        // No frame is coming to show the commands, so it must do that the relay has them.
        // A lobby forgets a client that has gone, so there they wait for the start.
        let is_still = (self.leave && !log.has_started()) || checkpoint.is_some_and(|c| c.paused);
        let commands = match is_over || (is_still && self.commands.is_all_sent() && relay_has_all) {
            true => 0,
            false => self
                .commands
                .unlogged(checkpoint.map_or(0, |at| self.logged(at))),
        };
        let has_result = checkpoint.is_some_and(|at| match self.role.and_then(Role::seat) {
            _ if at.concluded => true,
            Some(seat) if at.seat(seat).is_playing() => at.seat(seat).report.is_some(),
            Some(_) if !self.leave => false,
            _ => self.sent.result && relay_has_all,
        });
        let is_player = self.role.is_none_or(|role| role.seat().is_some());
        let others = [
            self.result.is_some() && !has_result,
            is_acked(SIDE) == Some(false),
            self.leave && is_player && !is_over,
        ];
        commands + self.side.len() + others.into_iter().filter(|waits| *waits).count()
    }

    /// Whether a client that is leaving has nothing `undelivered`, or has had no less for `patience`.
    pub(super) fn has_left(
        &mut self,
        now: Instant,
        undelivered: usize,
        patience: Duration,
    ) -> bool {
        self.last_progress
            .take_if(|(before, _)| *before > undelivered);
        let (_, since) = *self.last_progress.get_or_insert((undelivered, now));
        undelivered == 0 || since + patience <= now
    }

    /// How many of this client's commands the log has.
    fn logged(&self, checkpoint: &Checkpoint) -> u32 {
        let seat = self.role.and_then(Role::seat);
        seat.map_or(0, |seat| checkpoint.seat(seat).commands_of(self.holder))
    }

    /// The pause or resume to ask for now, if the game's wish takes one that has not been asked for.
    fn next_pause_change(&mut self, checkpoint: &Checkpoint) -> Option<u32> {
        if self.wants_pause.is_none() && self.pause_changes == 0 {
            return None;
        }
        let done = checkpoint.pause_changes();
        if let Some(paused) = self.wants_pause.take() {
            let last = done.max(self.pause_changes);
            self.pause_changes = last.saturating_add((paused != (last % 2 == 1)).into());
            if paused {
                self.own_pause = self.pause_changes;
            }
        }
        // However often the game has changed its mind, or a rewind has undone it, two steps will do.
        let ahead = self.pause_changes.checked_sub(done)?.checked_sub(1)?;
        self.pause_changes -= ahead - ahead % 2;
        self.own_pause = self
            .own_pause
            .min(self.pause_changes - (1 - self.pause_changes % 2));
        if !checkpoint.paused && self.own_pause <= done {
            // It ended another's pause, which a rewind has undone.
            self.pause_changes = 0;
            return None;
        }
        (std::mem::replace(&mut self.sent.pause, done + 1) != done + 1).then_some(done + 1)
    }
}
