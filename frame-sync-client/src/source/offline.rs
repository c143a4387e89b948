//! A match with no relay: the relay's sequencer, closing a frame whenever the game needs one.

use std::collections::VecDeque;

use frame_sync_proto::EndReason::{Abandoned, Finished};
use frame_sync_proto::internal::{
    Checkpoint, Entry, Holder, Log, MAX_NOTE, Order, Position, Rates, ReplayEncoder, Sequencer,
    Setup, Speed, entries,
};
use frame_sync_proto::{
    EndReason, Frame, Instance, Outcome, OutcomeKind, Params, SavedGame, Seat, SeatSet,
};

use super::control::Control;
use crate::engine::{Engine, Output};
use crate::feed::{Clock, Feed, Status};
use crate::inbox::Inbox;
use crate::{CommandId, CommandOutcome, Error, Event, SendError, State};

/// The backlog of a running match, whose frames are made on demand: more than one update can run.
const ENDLESS: u32 = 1 << 16;

pub(crate) struct Offline {
    setup: Setup,
    saved_game: Option<SavedGame>,
    sequencer: Sequencer,
    log: Log,
    checksums: Vec<(Frame, u64)>,
    /// The seat that the game acts for.
    seat: Seat,
    attached: SeatSet,
    next_id: u64,
    /// Each seat's commands that are not in the log yet.
    waiting: Vec<VecDeque<CommandId>>,
    begun: bool,
    paused: bool,
    result: Option<Vec<u8>>,
    left: bool,
    over: Option<State>,
    events: Inbox,
    body: Vec<u8>,
}

impl Offline {
    pub(crate) fn new(
        params: Params,
        saved_game: Option<SavedGame>,
        seed: u64,
    ) -> Result<Self, Error> {
        params.check().map_err(Error::Config)?;
        if let Some(id) = params.save().filter(|_| saved_game.is_none()) {
            let fault = format!(
                "the match starts from the saved game {id}; give it to `Config::saved_game`"
            );
            return Err(Error::Config(fault));
        }
        let (seats, begun) = (params.seats(), !params.host_starts());
        let sequencer = Sequencer::new(&params, Rates::default());
        let setup = Setup::new(params, Instance(seed));
        let mut offline = Self {
            log: Log::new(Position::genesis(&setup)),
            setup,
            saved_game,
            sequencer,
            checksums: Vec::new(),
            seat: Seat(0),
            attached: SeatSet::EMPTY,
            next_id: 0,
            waiting: vec![VecDeque::new(); seats],
            begun,
            paused: false,
            result: None,
            left: false,
            over: None,
            events: Inbox::default(),
            body: Vec::new(),
        };
        offline.switch_seat(Seat(0));
        Ok(offline)
    }

    pub(crate) fn switch_seat(&mut self, seat: Seat) -> bool {
        if seat.index() >= self.waiting.len() {
            return false;
        }
        if !self.attached.contains(seat) && self.sequencer.attach(seat, Holder::default()).is_ok() {
            self.attached.insert(seat);
        }
        self.seat = seat;
        true
    }

    pub(crate) fn replay_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        let mut encoder = ReplayEncoder::new(&self.setup, &mut out);
        if let Some(save) = &self.saved_game {
            encoder.saved_game(save.as_bytes(), &mut out);
        }
        for (_, body) in self.log.frames(Frame(0)) {
            encoder.frame(body, &mut out);
        }
        for &(frame, checksum) in &self.checksums {
            encoder.checksum(frame, checksum, &mut out);
        }
        if let Some(result) = &self.result {
            encoder.result(result, &mut out);
        }
        encoder.finish(&mut out);
        out
    }

    fn has_started(&self) -> bool {
        self.log.end().next > Frame(0)
    }

    fn is_closing(&self) -> bool {
        self.result.is_some() || self.left || self.over == Some(State::Failed)
    }

    /// Whether the sequencer has another frame to give.
    fn is_running(&self) -> bool {
        let checkpoint = self.sequencer.checkpoint();
        if self.has_started() {
            checkpoint.ended.is_none() && !(checkpoint.paused && self.paused)
        } else {
            self.begun && self.over.is_none() && !self.sequencer.ready_seats().is_empty()
        }
    }

    fn admit(&self, len: usize, max: usize) -> Result<(), SendError> {
        if self.is_closing() {
            return Err(SendError::Closed);
        }
        SendError::check_size(len, max)
    }

    fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
        if paused {
            self.sequencer.pause(self.seat)
        } else {
            self.sequencer.unpause()
        }
    }

    /// Gives the outcome of the oldest command that `seat` has waiting.
    fn report(&mut self, seat: Seat, outcome: CommandOutcome) {
        if let Some(id) = self.waiting[seat.index()].pop_front() {
            self.events.push(Event::Command { id, outcome });
        }
    }

    fn conclude(&mut self, reason: EndReason) {
        let outcome = CommandOutcome::Discarded;
        for id in self.waiting.iter_mut().flat_map(std::mem::take) {
            self.events.push(Event::Command { id, outcome });
        }
        self.over = Some(if self.left { State::Left } else { State::Ended });
        if !self.left {
            let result = self.result.clone();
            let outcome = Some(Outcome::new(OutcomeKind::Agreed, reason, result));
            self.events.push(Event::Ended { reason, outcome });
        }
    }

    pub(super) fn setup(&self) -> &Setup {
        &self.setup
    }

    pub(super) fn saved_game(&self) -> Option<&SavedGame> {
        self.saved_game.as_ref()
    }

    pub(super) fn checkpoint(&self) -> &Checkpoint {
        self.sequencer.checkpoint()
    }

    pub(super) fn log(&self) -> &Log {
        &self.log
    }

    pub(super) fn seat(&self) -> Seat {
        self.seat
    }

    pub(super) fn fill(&mut self, engine: &mut Engine) {
        let (queue, end) = (engine.queue(), self.log.end().next);
        let clock = if queue.end() < end {
            Clock::Rush(queue.first_step(end))
        } else {
            Clock::Steady(1.0)
        };
        engine.feed(Feed::Status(Status {
            clock,
            backlog: if self.is_running() { ENDLESS } else { 0 },
            seat: Some(self.seat),
            ..Status::default()
        }));
    }

    pub(super) fn handle(&mut self, output: &Output, engine: &mut Engine) {
        match *output {
            Output::NeedFrames => {
                let number = engine.queue().end();
                if number == self.log.end().next {
                    self.close_frame();
                }
                if let Some((body, chain)) = self.log.get(number) {
                    engine.feed(Feed::stored(number, body, chain));
                }
            }
            Output::Checksum(frame, _, voucher) => self.checksums.push((frame, voucher.checksum)),
            Output::Failed(ref error) => {
                self.over = Some(State::Failed);
                self.events.push(Event::Failed(error.clone()));
            }
            Output::StateLost => {
                self.checksums.clear();
                engine.feed(Feed::Restart);
            }
            Output::Finished(next) if next == self.log.end().next && self.over.is_none() => {
                if let Some(reason) = self.sequencer.checkpoint().ended {
                    self.conclude(reason);
                }
            }
            _ => {}
        }
    }

    /// Adds the next frame to the log, if the match is running.
    fn close_frame(&mut self) {
        if !self.is_running() {
            return;
        }
        self.sequencer.start(self.setup.instance().0);
        let playing = self.sequencer.checkpoint().joined();
        let waiting = self.sequencer.waiting_seats().intersection(playing);
        if self.is_closing() && waiting.is_empty() {
            let reason = if self.left { Abandoned } else { Finished };
            self.sequencer.end(reason, true);
        }
        let mut body = std::mem::take(&mut self.body);
        if let Some(frame) = self.sequencer.close(&mut body) {
            self.log.push(&body);
            for entry in entries(&body).flatten() {
                match entry {
                    Entry::Command { seat, .. } | Entry::Held { seat, .. } => {
                        self.report(seat, CommandOutcome::Executed { frame })
                    }
                    Entry::Discarded { seat } => self.report(seat, CommandOutcome::Discarded),
                    _ => {}
                }
            }
        }
        self.body = body;
    }

    pub(super) fn send(&mut self, order: Order<'_>) -> Result<CommandId, SendError> {
        self.admit(order.payload.len(), Rates::default().command_bytes as usize)?;
        self.sequencer
            .submit(self.seat, order)
            .map_err(|_| SendError::Full)?;
        let id = CommandId(self.next_id);
        self.next_id += 1;
        self.waiting[self.seat.index()].push_back(id);
        Ok(id)
    }

    pub(super) fn control(&mut self, control: Control<'_>) -> Result<(), SendError> {
        // As on a relay, the first result stands.
        if matches!(control, Control::Finish(_)) && self.result.is_some() && self.over.is_none() {
            return Ok(());
        }
        self.admit(0, 0)?;
        match control {
            Control::Ready(data) => {
                self.admit(data.len(), Rates::default().command_bytes as usize)?;
                self.sequencer.ready(self.seat, data);
            }
            Control::Begin => self.begun = true,
            Control::Pause(paused) => self.set_paused(paused),
            Control::Speed(percent) => self.sequencer.set_speed(Speed {
                chosen: percent,
                actual: percent,
            }),
            Control::Side(_, bytes) => self.admit(bytes.len(), MAX_NOTE)?,
            Control::Finish(result) => {
                self.admit(result.len(), MAX_NOTE)?;
                self.result = Some(result.to_vec());
                self.set_paused(false);
                if !self.has_started() && !self.is_running() {
                    self.conclude(Finished);
                }
            }
            Control::Leave => {
                self.left = true;
                self.set_paused(false);
                if !self.has_started() {
                    self.conclude(Abandoned);
                }
            }
        }
        Ok(())
    }

    pub(super) fn poll_event(&mut self) -> Option<Event> {
        self.events.pop()
    }

    pub(super) fn state(&self) -> State {
        match self.over {
            Some(state) => state,
            None if self.has_started() => State::Playing,
            None => State::Lobby,
        }
    }
}
