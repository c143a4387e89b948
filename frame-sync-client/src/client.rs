//! The client that a game holds. It carries messages between the source, the engine and the recorder.

use std::fmt;
use std::time::Duration;

use frame_sync_proto::internal::{Order, OrderKind, Rates, Speed};
use frame_sync_proto::{Frame, Params, Replay, Role, SavedGame, Seat, SeatLink, SeatSet, Ticket};
use web_time::Instant;

use crate::disk::Recorder;
use crate::engine::{Engine, Output, Pending, Update};
use crate::event_order::EventOrder;
use crate::held::{HeldInput, MAX_FRAMES_UNDER_WAY};
use crate::inbox::Inbox;
use crate::inspector::Inspector;
use crate::session::Entrance;
use crate::source::{ClientNode, Control, Offline, Online, Playback, Source};
use crate::{
    CommandId, Config, Error, Event, OperationExecutor, Progress, SendError, State, Stats, Task,
    Tempo,
};

/// What becomes of a command that reaches the relay after the frame that it aims at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Late {
    /// It runs in the next frame.
    Run,
    /// Nobody runs it, and its outcome is [`Discarded`](crate::CommandOutcome::Discarded).
    Discard,
}

/// One participant in one match: a player, a spectator, a referee, or the viewer of a replay.
///
/// No method waits for the network. A client that joins a relay has a thread that keeps the
/// connection going, however long the game takes between updates.
///
/// Dropping a client first delivers the commands, result and leave that it has accepted. It waits
/// while that makes progress, and gives up after 3 s without any. It then ends its threads and keeps
/// its seat, so that a restarted app can rejoin with the same ticket. To give the seat up,
/// [`leave`](Self::leave) first. Only a lookup of a relay's host name, which the system cannot
/// cancel, runs on until it is answered.
pub struct Client {
    config: Config,
    source: Source,
    /// `None` until the source knows the match's setup.
    engine: Option<Engine>,
    recorder: Option<Recorder>,
    inspector: Inspector,
    pending: Pending,
    /// Each local player's held input, and whose turn it is. Only an offline client has several.
    held: Vec<HeldInput>,
    player: usize,
    events: Inbox,
    last_update: Option<Instant>,
    /// The time within an update, if that is in virtual time.
    virtual_time: Option<Instant>,
    /// Whether the game has [`Rollback`](crate::Rollback).
    rollback: bool,
    left: bool,
}

impl Client {
    /// Joins the match that `ticket` names, or rejoins it. This returns at once:
    /// [`state`](Self::state) and [`poll_event`](Self::poll_event) tell how it goes.
    pub fn join(ticket: &str, config: Config) -> Result<Self, Error> {
        Self::threaded(by_ticket(ticket, &config)?, config)
    }

    /// Joins a room on an open relay (`host:port`), which hands out the ticket itself.
    ///
    /// The match id of `params` names the room, and the first player's `params` are the match's.
    /// `player` is a label for the relay's log, and gives no seat. To come back to a seat, keep the
    /// [`ticket`](Self::ticket) and [`join`](Self::join) with it.
    pub fn join_open(
        relay: &str,
        params: Params,
        player: &str,
        config: Config,
    ) -> Result<Self, Error> {
        let entrance = Entrance::Open {
            relay: relay.into(),
            params: config.complete(params)?.for_room(),
            player: player.into(),
        };
        Self::threaded(entrance, config)
    }

    /// Like [`join`](Self::join), but with no socket or thread: the caller carries the node's
    /// datagrams. All of the client's randomness, its keys included, comes from `seed`.
    pub fn without_socket(
        ticket: &str,
        config: Config,
        now: Instant,
        seed: [u8; 32],
    ) -> Result<(Self, ClientNode), Error> {
        let entrance = by_ticket(ticket, &config)?;
        let recorder = open_files(&config)?;
        let (online, node) = Online::new(entrance, &config, now, seed)?;
        Ok((Self::new(Source::Online(online), recorder, config), node))
    }

    /// Plays a match with no relay, in seat 0. It starts at the first update after a seat is ready,
    /// may always be paused, and stands still while the game does not update.
    pub fn offline(params: Params, config: Config) -> Result<Self, Error> {
        let seed = match config.offline_seed {
            Some(seed) => seed,
            None => {
                let random = fsp::random_seed().map_err(Error::system("get random bytes"))?;
                u64::from_be_bytes(std::array::from_fn(|index| random[index]))
            }
        };
        let offline = Offline::new(config.complete(params)?, config.saved_game.clone(), seed)?;
        let offline = Source::Offline(Box::new(offline));
        Ok(Self::new(offline, open_files(&config)?, config))
    }

    /// Plays a replay. [`pause`](Self::pause), [`set_speed`](Self::set_speed) and
    /// [`seek`](Self::seek) steer it. Nothing is recorded or dumped.
    ///
    /// A file may come from anyone, so an order of events that no match can have is
    /// [`Error::Forged`], and the game never sees it.
    pub fn replay(replay: Replay, config: Config) -> Result<Self, Error> {
        config.validate()?;
        if let Some(frame) = EventOrder::first_breach(&replay) {
            return Err(Error::Forged { frame });
        }
        let playback = Box::new(Playback::new(replay));
        Ok(Self::new(Source::Replay(playback), None, config))
    }

    fn threaded(entrance: Entrance, config: Config) -> Result<Self, Error> {
        let recorder = open_files(&config)?;
        let online = Online::threaded(entrance, &config)?;
        Ok(Self::new(Source::Online(online), recorder, config))
    }

    fn new(mut source: Source, recorder: Option<Recorder>, mut config: Config) -> Self {
        if let Some(data) = config.start_data.take() {
            // Its size has been checked, so this fails only for a role that has no start data.
            source.control(Control::Ready(&data)).ok();
        }
        Self {
            inspector: Inspector::new(&config),
            config,
            source,
            engine: None,
            recorder,
            pending: Pending::default(),
            held: vec![HeldInput::default()],
            player: 0,
            events: Inbox::default(),
            last_update: None,
            virtual_time: None,
            rollback: false,
            left: false,
        }
    }

    /// Runs the steps that are due: none, one, or more to catch up. Call it once for each frame of
    /// the display, at any rate.
    pub fn update(&mut self, game: &mut (impl OperationExecutor + ?Sized)) -> Progress {
        self.set_rollback(game.rollback().is_some());
        self.begin_update(game.snapshots().is_some());
        self.run_tasks(game)
    }

    /// Like [`update`](Self::update), in virtual time. It reads no clock, so it has no time budget.
    pub fn update_at(
        &mut self,
        now: Instant,
        game: &mut (impl OperationExecutor + ?Sized),
    ) -> Progress {
        self.set_rollback(game.rollback().is_some());
        self.begin_update_at(now, game.snapshots().is_some());
        self.run_tasks(game)
    }

    fn run_tasks(&mut self, game: &mut (impl OperationExecutor + ?Sized)) -> Progress {
        while let Some(task) = self.next_task() {
            task.run(game);
        }
        self.progress()
    }

    /// Begins an update for a game that polls, instead of implementing [`OperationExecutor`].
    /// `snapshots` says whether it can do [`Task::Save`] and [`Task::Load`]. If the last update
    /// still has tasks, that one goes on instead.
    ///
    /// ```
    /// use frame_sync_client::{Client, Config, Params, Task};
    ///
    /// let mut client = Client::offline(Params::new("solo", 1), Config::default())?;
    /// let mut state = None;
    /// client.begin_update(false);
    /// while let Some(task) = client.next_task() {
    ///     match task {
    ///         Task::Start(start) => state = Some(start.seed()),
    ///         Task::Step(step) => state = state.map(|state| state ^ step.number()),
    ///         Task::Checksum(checksum) => *checksum = state,
    ///         _ => {}
    ///     }
    /// }
    /// assert_eq!(client.progress().steps(), 1);
    /// # Ok::<(), frame_sync_client::Error>(())
    /// ```
    pub fn begin_update(&mut self, snapshots: bool) {
        self.begin_tasks(Instant::now(), true, snapshots);
    }

    /// Says that a game which polls does the tasks of [`Rollback`](crate::Rollback).
    pub fn set_rollback(&mut self, on: bool) {
        self.rollback = on;
    }

    /// Like [`begin_update`](Self::begin_update), in virtual time, for tests of the bindings.
    #[doc(hidden)]
    pub fn begin_update_at(&mut self, now: Instant, snapshots: bool) {
        self.begin_tasks(now, false, snapshots);
    }

    /// Says that the present task has taken this much virtual time, for tests of slow machines.
    #[doc(hidden)]
    pub fn spend(&mut self, time: Duration) {
        self.virtual_time = self.virtual_time.map(|now| now + time);
    }

    fn begin_tasks(&mut self, now: Instant, timed: bool, snapshots: bool) {
        if self.engine.as_ref().is_some_and(Engine::is_updating) {
            return;
        }
        let last = self.last_update.unwrap_or(now);
        let now = *self.last_update.insert(now.max(last));
        self.virtual_time = (!timed).then_some(now);
        let update = Update {
            now,
            elapsed: now - last,
            snapshots,
            rollback: self.rollback,
            predict: self.config.prediction.unwrap_or(self.rollback),
            input_delay: self.config.input_delay,
        };
        self.source.set_snapshots(snapshots);
        let known = self.engine.as_ref().map(Engine::setup);
        if let Some(setup) = self.source.new_setup(known)
            && let save = self.source.saved_game()
            && save.as_ref().map(SavedGame::id) == setup.params().save()
        {
            self.engine = Some(Engine::new(
                (setup, save),
                &self.config,
                update,
                self.engine.take(),
            ));
        }
        let Some(engine) = &mut self.engine else {
            return self.end_update();
        };
        self.source.fill(engine);
        self.inspector.listen(engine, &self.source);
        engine.begin(update);
        // A command's outcome is known before its frame, so this gets those of all frames taken.
        self.collect_events();
    }

    /// Takes the last task as done, and gives the next. `None` ends the update.
    pub fn next_task(&mut self) -> Option<Task<'_>> {
        let now = self.virtual_time.unwrap_or_else(Instant::now);
        self.engine.as_mut()?.complete_task(now);
        while let Some(output) = self.engine.as_mut()?.poll(&self.pending) {
            self.route(output);
        }
        self.current_task()
    }

    /// Gives one output of the engine to each part that it concerns.
    fn route(&mut self, output: Output) {
        let Some(engine) = &mut self.engine else {
            return;
        };
        self.source.handle(&output, engine);
        if let Some(recorder) = &mut self.recorder {
            recorder.handle(&output, engine, &self.source);
        }
        self.inspector
            .handle(&output, engine, (&self.source, self.recorder.as_mut()));
        match output {
            Output::NeedFrames => self.collect_events(),
            Output::Input(frame) => {
                self.held[self.player].set(engine.inputs());
                if self.pending.held(self.seat()) < MAX_FRAMES_UNDER_WAY {
                    // What is refused now is tried again with the next frame.
                    self.send_held(Some(frame)).ok();
                }
            }
            Output::Stepped(frame) => self.pending.executed(frame),
            Output::Accepted(frame, _) => {
                self.pending.executed(frame);
                self.source.fill(engine);
                self.collect_events();
            }
            Output::StateLost => self.config.prediction = Some(false),
            Output::GameSaved(state) => {
                let seats = self.source.seats_after(state.frame);
                if let Some(made) = seats.map(|seats| state.finish(seats)) {
                    self.events
                        .push(made.map_or_else(Event::SaveFailed, Event::Saved));
                }
            }
            Output::Finished(_) => self.end_update(),
            _ => {}
        }
    }

    fn end_update(&mut self) {
        self.collect_events();
        self.renew_held();
        // The other players of a shared screen may have changes that were held back too.
        let own = self.player;
        for other in (0..self.held.len()).filter(|other| *other != own) {
            if self.held[other].is_unsent() {
                self.switch_seat(Seat(other as u8));
                self.renew_held();
                self.switch_seat(Seat(own as u8));
            }
        }
    }

    /// The task that [`next_task`](Self::next_task) gave last, with any answer already in it. This
    /// is for bindings, which cannot keep a task between calls.
    #[doc(hidden)]
    pub fn current_task(&mut self) -> Option<Task<'_>> {
        self.engine.as_mut()?.task()
    }

    /// What the last finished update did.
    pub fn progress(&self) -> Progress {
        let progress = self.engine.as_ref().map(Engine::progress);
        progress.unwrap_or_default()
    }

    /// Turns prediction on or off. It takes effect for a player whose game has snapshots or rollback.
    ///
    /// With it, an update leaves the game in a state that runs ahead by the link's delay and
    /// includes the player's own unconfirmed commands and input. Those are stamped with the frame
    /// in which they are shown, and count in it. Only confirmed states are compared or shared.
    pub fn set_prediction(&mut self, on: bool) {
        self.config.prediction = Some(on);
    }

    /// Has a predicted player's input count this many frames after the one that is shown. The game
    /// then runs that much less far ahead, so its rollbacks are shorter. Each machine chooses its own.
    pub fn set_input_delay(&mut self, frames: u8) {
        self.config.input_delay = frames;
    }

    /// Sends a command of up to 4 KiB. Every client executes it exactly once, after this seat's
    /// earlier ones, and [`Event::Command`](crate::Event::Command) reports its outcome.
    pub fn send(&mut self, payload: &[u8]) -> Result<CommandId, SendError> {
        let kind = OrderKind {
            target: self.stamp(),
            ..OrderKind::default()
        };
        let id = self.send_command(kind, payload)?;
        self.note_stamp(id, kind);
        Ok(id)
    }

    fn stamp(&self) -> Option<Frame> {
        self.engine.as_ref()?.stamp()
    }

    fn note_stamp(&mut self, id: CommandId, kind: OrderKind) {
        if let (Some(engine), Some(frame)) = (&mut self.engine, kind.target) {
            engine.on_stamped(id, frame);
        }
    }

    /// Sends a command that runs in `frame` and not before. The seat's later commands wait behind
    /// it. It may aim up to 2 s (a limit of the relay) past the
    /// [`landing_frame`](Self::landing_frame).
    pub fn send_at(
        &mut self,
        frame: Frame,
        late: Late,
        payload: &[u8],
    ) -> Result<CommandId, SendError> {
        let session = self.source.session();
        let rates = session.map(|session| session.rates()).unwrap_or_default();
        let engine = self.engine.as_ref();
        let reach = engine.map_or(0, |engine| rates.aim_frames(engine.setup().params()));
        let landing = self.landing_frame().unwrap_or_default();
        let furthest = Frame(landing.0.saturating_add(reach));
        // Before its first update the client has no idea, and the relay brings the aim in.
        if frame > furthest && reach > 0 {
            return Err(SendError::TooFar { frame, furthest });
        }
        let kind = OrderKind {
            held: false,
            target: Some(frame),
            discard_late: late == Late::Discard,
        };
        self.send_command(kind, payload)
    }

    fn send_command(&mut self, kind: OrderKind, payload: &[u8]) -> Result<CommandId, SendError> {
        // A command must not overtake the input that was held before it.
        self.send_held(self.stamp())?;
        self.submit(Order { kind, payload })
    }

    fn submit(&mut self, order: Order<'_>) -> Result<CommandId, SendError> {
        let id = self.source.send(order)?;
        self.pending.push(id, self.seat(), order);
        Ok(id)
    }

    /// Sets the input that the player is holding, such as a stick. Call it as often as you like:
    /// only changes are sent, and [`Step::held`](crate::Step::held) repeats the latest.
    ///
    /// A frame keeps only its last change, so [`send`](Self::send) a press that must not be missed.
    /// With [prediction](Self::set_prediction), a change counts in the frame that shows it.
    pub fn hold(&mut self, input: &[u8]) -> Result<(), SendError> {
        self.admit_player()?;
        SendError::check_size(input.len(), Rates::default().command_bytes as usize)?;
        self.held[self.player].set(input);
        match self.offer_held() {
            // It is tried again by the next update.
            Err(SendError::Full) => Ok(()),
            result => result,
        }
    }

    /// Answers as `send` would, for a call that may not get as far as the source.
    fn admit_player(&self) -> Result<(), SendError> {
        match self.role() {
            _ if self.left || self.state().is_final() => Err(SendError::Closed),
            None | Some(Role::Player(_)) => Ok(()),
            Some(_) => Err(SendError::NotAPlayer),
        }
    }

    /// Sends a change of the held input, unless too many have been sent.
    fn offer_held(&mut self) -> Result<(), SendError> {
        let under_way = self.pending.held(self.seat());
        if self.held[self.player].may_send(self.last_update, under_way) {
            self.send_held(self.stamp())?;
        }
        Ok(())
    }

    fn send_held(&mut self, target: Option<Frame>) -> Result<(), SendError> {
        let kind = OrderKind {
            held: true,
            target,
            discard_late: false,
        };
        let mut held = std::mem::take(&mut self.held[self.player]);
        let result = held.flush(self.last_update, |payload| {
            let id = self.submit(Order { kind, payload })?;
            self.note_stamp(id, kind);
            Ok(())
        });
        self.held[self.player] = held;
        result
    }

    /// Sends what was held back, and again what the match let go of when the seat dropped.
    fn renew_held(&mut self) {
        if let (Some(seat), Some(engine)) = (self.seat(), &self.engine)
            && let Some(confirmed) = engine.held(seat)
            && self.pending.held(Some(seat)) == 0
        {
            self.held[self.player].compare(confirmed);
        }
        // `hold` has told the game of any lasting failure.
        self.offer_held().ok();
    }

    /// This client's commands that no confirmed step has run yet, oldest first. Draw from them to
    /// answer a click at once: a marker, the ghost of a building.
    pub fn unconfirmed(&self) -> impl Iterator<Item = (CommandId, &[u8])> {
        self.pending.commands()
    }

    /// An estimate of the frame that the relay had closed last, at the time of the last update.
    pub fn relay_frame(&self) -> Option<Frame> {
        self.engine.as_ref()?.relay_frame(0)
    }

    /// An estimate of the frame that a command sent just after the last update runs in. To aim
    /// safely, add a frame or two for jitter.
    pub fn landing_frame(&self) -> Option<Frame> {
        let soonest = self.engine.as_ref()?.relay_frame(1).map(Frame::next);
        soonest.max(self.stamp())
    }

    /// Says that the player has loaded, with its start data of up to 4 KiB. Only for a client with
    /// [`Config::manual_ready`](crate::Config::manual_ready); any other is ready at once.
    pub fn ready(&mut self, data: &[u8]) -> Result<(), SendError> {
        self.source.control(Control::Ready(data))
    }

    /// Starts a match whose host starts it, if this is its lowest ready seat.
    pub fn begin(&mut self) -> Result<(), SendError> {
        self.admit_player()?;
        self.source.control(Control::Begin)
    }

    /// Asks for a pause. If the match allows none, [`Event::PauseDenied`](crate::Event::PauseDenied)
    /// follows.
    pub fn pause(&mut self) -> Result<(), SendError> {
        self.source.control(Control::Pause(true))
    }

    /// Ends a pause.
    pub fn resume(&mut self) -> Result<(), SendError> {
        self.source.control(Control::Pause(false))
    }

    /// Asks for frames to come at this percent of normal speed, from 25 to 400. The simulation does
    /// not change. If the match [does not let](Params::with_speed_by) this seat set it,
    /// [`Event::SpeedDenied`] follows; an offline match always does.
    pub fn request_speed(&mut self, percent: u32) -> Result<(), SendError> {
        if !Speed::RANGE.contains(&percent) {
            return Err(SendError::Speed(percent));
        }
        self.source.control(Control::Speed(percent))
    }

    /// The match's speed and pause, as far as the client has heard.
    pub fn tempo(&self) -> Tempo {
        let speed = self.engine.as_ref().map(Engine::speed);
        self.source.tempo(speed.unwrap_or_default())
    }

    /// Saves the game, running or paused. An update makes [`Event::Saved`] of the confirmed state at
    /// the end of a frame. The others notice nothing.
    pub fn save(&mut self) -> Result<(), SendError> {
        self.admit_player()?;
        let is_taken = self.engine.as_mut().is_some_and(Engine::save_game);
        is_taken.then_some(()).ok_or(SendError::NoState)
    }

    /// Sends a message outside the frames, such as chat: to the seats `to`, or with `None` to all.
    /// It arrives as [`Event::Side`](crate::Event::Side), and must not steer the simulation.
    pub fn send_side(&mut self, to: Option<SeatSet>, bytes: &[u8]) -> Result<(), SendError> {
        self.source.control(Control::Side(to, bytes))
    }

    /// Reports the match's result, which must be worked out from confirmed steps alone. Keep
    /// updating until the state is [`Ended`](crate::State::Ended). The first report stands.
    pub fn finish(&mut self, result: &[u8]) -> Result<(), SendError> {
        self.source.control(Control::Finish(result))
    }

    /// Gives up the seat for good, after the commands already sent. The state becomes
    /// [`Left`](crate::State::Left) once the relay knows; dropping the client before that waits
    /// for it.
    pub fn leave(&mut self) {
        self.held.fill_with(HeldInput::default);
        self.left = true;
        // It fails only if the match is over, and then there is no seat to give up.
        self.source.control(Control::Leave).ok();
    }

    /// The next piece of news for the game's UI. Unread events are kept up to a limit, so a game
    /// need not ask.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop().or_else(|| {
            self.collect_events();
            self.events.pop()
        })
    }

    fn collect_events(&mut self) {
        while let Some(event) = self
            .source
            .poll_event()
            .or_else(|| self.recorder.as_mut()?.poll_event())
        {
            match (&event, &mut self.recorder) {
                (Event::Command { id, outcome }, ..) if self.pending.settle(*id, *outcome) => {
                    continue;
                }
                (Event::Verdict(verdict), Some(files)) => {
                    self.inspector.on_verdict(*verdict, &self.source, files)
                }
                (Event::Ended { outcome, .. }, Some(recorder)) => {
                    let result = outcome.as_ref().and_then(|it| it.result.as_deref());
                    recorder.finish(&self.source, result);
                }
                _ => {}
            }
            self.events.push(event);
        }
    }

    /// Where the client stands with its match. It can change at any moment, so once it is final,
    /// [poll](Self::poll_event) once more for the event that says why.
    pub fn state(&self) -> State {
        self.source.state()
    }

    /// What the client may do; `None` until an open relay has given it a ticket.
    pub fn role(&self) -> Option<Role> {
        self.source.role()
    }

    /// The player's seat.
    pub fn seat(&self) -> Option<Seat> {
        self.role()?.seat()
    }

    /// The match's parameters; `None` until an open relay has given the client a ticket.
    pub fn params(&self) -> Option<Params> {
        self.source.params()
    }

    /// The client's ticket, with which a restarted app can rejoin.
    pub fn ticket(&self) -> Option<Ticket> {
        self.source.session()?.ticket().cloned()
    }

    /// Every seat's state, ping and lag, as the relay last told them. Empty without a relay.
    pub fn roster(&self) -> Vec<SeatLink> {
        let session = self.source.session();
        session.map_or_else(Vec::new, |session| session.roster().to_vec())
    }

    /// How the link is doing, and how smoothly the match has run.
    pub fn stats(&self) -> Stats {
        let link = self.source.session().and_then(|it| it.link_stats());
        Stats {
            link,
            ..self.engine.as_ref().map(Engine::stats).unwrap_or_default()
        }
    }

    /// What carries the match at present, or did last. `None` until a relay has been reached.
    pub fn carrier(&self) -> Option<fsp::Carrier> {
        Some(self.source.session()?.link_stats()?.carrier)
    }

    /// How one of the [paths](Config::path) is doing, counted from 0. Its bytes and packets are all
    /// that it has carried since the client was made: what cellular data has cost.
    pub fn path_stats(&self, index: u8) -> Option<fsp::PathStats> {
        self.source.session()?.path_stats(index)
    }

    /// Changes what one of the [paths](Config::path) is, as when the system has granted a network or
    /// taken it away. Tells whether the client has that path.
    #[cfg(not(target_family = "wasm"))]
    pub fn set_path(&mut self, index: u8, via: fsp::Via) -> bool {
        matches!(&self.source, Source::Online(online) if online.set_path(index, via))
    }

    /// Sets the speed of a replay: 1 is as the match was played, and 0 stands still. Tells whether the
    /// client is playing a replay.
    pub fn set_speed(&mut self, speed: f64) -> bool {
        let Source::Replay(playback) = &mut self.source else {
            return false;
        };
        playback.set_speed(speed);
        true
    }

    /// Has the next updates bring a replay to the state after `frame`, even one that has ended:
    /// from the nearest snapshot if the game has them, and otherwise by running the frames. Tells
    /// whether the client is playing a replay.
    pub fn seek(&mut self, frame: Frame) -> bool {
        let Source::Replay(playback) = &mut self.source else {
            return false;
        };
        playback.seek(frame);
        true
    }

    /// Makes an offline client act for another seat, for players who share a screen and for tests.
    /// The seat joins once it is [`ready`](Self::ready). Tells whether the match is offline and
    /// has that seat.
    pub fn switch_seat(&mut self, seat: Seat) -> bool {
        let Source::Offline(offline) = &mut self.source else {
            return false;
        };
        let switched = offline.switch_seat(seat);
        if switched {
            self.player = seat.index();
            let players = self.held.len().max(self.player + 1);
            self.held.resize_with(players, HeldInput::default);
        }
        switched
    }

    /// The replay of an offline match so far, with its checksums and its result.
    pub fn replay_bytes(&self) -> Option<Vec<u8>> {
        match &self.source {
            Source::Offline(offline) => Some(offline.replay_bytes()),
            _ => None,
        }
    }

    /// A recording so far, or a dump. A browser has no files, so the client keeps them in memory.
    #[cfg(target_family = "wasm")]
    pub fn file(&self, path: impl AsRef<std::path::Path>) -> Option<&[u8]> {
        self.recorder.as_ref()?.file(path.as_ref())
    }

    /// Puts the client's own socket behind a simulated link, or changes that link.
    #[cfg(feature = "sim")]
    pub fn set_link(&mut self, link: fsp::sim::Link) {
        if let Source::Online(online) = &self.source {
            online.impair(|impaired| impaired.set_link(link));
        }
    }

    /// Drops every datagram of the client's own socket, or stops doing so.
    #[cfg(feature = "sim")]
    pub fn set_cut(&mut self, cut: bool) {
        if let Source::Online(online) = &self.source {
            online.impair(|impaired| impaired.set_cut(cut));
        }
    }
}

fn by_ticket(ticket: &str, config: &Config) -> Result<Entrance, Error> {
    let ticket: Ticket = ticket.parse()?;
    config.check_save(ticket.claims().params())?;
    Ok(Entrance::Ticket(ticket))
}

fn open_files(config: &Config) -> Result<Option<Recorder>, Error> {
    config.validate()?;
    Recorder::open(config)
}

impl Drop for Client {
    fn drop(&mut self) {
        self.collect_events();
        if let Some(recorder) = &mut self.recorder {
            recorder.finish(&self.source, None);
        }
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (state, role) = (self.state(), self.role());
        f.debug_struct("Client")
            .field("state", &state)
            .field("role", &role)
            .finish_non_exhaustive()
    }
}
