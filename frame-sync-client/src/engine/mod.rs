//! Turns a match's frames into the tasks that a game does. It knows no source, file or socket.
//!
//! A source [feeds](Engine::feed) it. An update then asks for input, confirms the steps that are due,
//! tries any snapshot that was offered, and predicts. What others must act on comes back as [`Output`].

mod forks;
mod frame_queue;
mod guesser;
mod job;
mod kept;
mod lead;
mod load;
mod meter;
mod offer;
mod output;
mod pending;
mod prediction;
mod saves;
mod signer;
#[cfg(test)]
mod tests;
mod timeline;
mod update;

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use frame_sync_proto::internal::SavePurpose::{Donate, Dump, Vouch};
use frame_sync_proto::internal::{Chain, Digest, SaveHeader, Setup, Speed, Voucher};
use frame_sync_proto::{Frame, SaveError, SavedGame, Seat};
use web_time::Instant;

use crate::feed::{Clock, Feed};
use crate::origin::Origin;
use crate::saving::{SavedStart, SavedState};
use crate::seats::Seats;
use crate::snapshot::{self, Snapshot};
use crate::{CommandId, Config, Inputs, Progress, Start, Stats, Step, Task};
use forks::Forks;
use frame_queue::FrameQueue;
use job::{Answers, Job};
use kept::Slot;
use lead::Lead;
use load::Load;
use meter::Meter;
use offer::Offer;
pub(crate) use output::Output;
pub(crate) use pending::Pending;
use prediction::{Action, Basis, Prediction};
use saves::Saves;
use signer::Signer;
use timeline::Timeline;
pub(crate) use update::Update;

/// No honest input is stamped further ahead than this, and no client that is live is further behind.
const NEAR: Duration = Duration::from_secs(3);

/// Where an update stands.
#[derive(Debug)]
enum Phase {
    /// No update is under way.
    Idle,
    /// Asking the game for its input.
    Asking,
    /// Running the confirmed steps that are due.
    Confirming,
    /// The source has been asked for frames.
    Refilling,
    /// The game is loading an offered snapshot, or being put back after a bad one.
    Trying(Offer, Box<Snapshot>),
    /// Running ahead of the confirmed state.
    Predicting,
    /// The game could not start.
    Failed,
}

pub(crate) struct Engine {
    setup: Setup,
    saved_game: Option<SavedGame>,
    max_state: usize,
    timeline: Timeline,
    saves: Saves,
    signer: Signer,
    offer: Option<Offer>,
    lead: Lead,
    prediction: Prediction,
    /// The game's latest inputs, and the first frame for which it has not been asked.
    inputs: Inputs,
    next_input: Frame,
    /// The revision of the pending commands that the guesses were last compared with.
    reviewed: u64,
    /// The first step that has never been confirmed. A repair takes the state back, but not this;
    /// a rewind takes it back to the first frame that is replaced.
    fresh: u64,
    forks: Forks,
    meter: Meter,
    load: Load,
    /// What the game's state was built from; `None` while it has none.
    start: Option<Start>,
    seats: Seats,
    /// What the game saved before it tried a snapshot, or the saved game's state until that is loaded.
    backup: Vec<u8>,
    phase: Phase,
    /// The update under way or the last one, and the confirmed steps that it has yet to run.
    update: Update,
    due: u64,
    /// The game's present job, and those that must follow it.
    jobs: VecDeque<Job>,
    answers: Answers,
    outputs: VecDeque<Output>,
}

impl Engine {
    /// An engine for one run of a match. The statistics go on from those of an `earlier` run.
    pub(crate) fn new(
        (setup, saved_game): (Setup, Option<SavedGame>),
        config: &Config,
        update: Update,
        earlier: Option<Self>,
    ) -> Self {
        let (meter, mut prediction) = earlier
            .map(|engine| (engine.meter, engine.prediction))
            .unwrap_or_default();
        prediction.reset(0);
        prediction.guesser().keep_previews(Frame(0)..Frame(0));
        Self {
            timeline: Timeline::new(setup.params(), config.buffer, update.now),
            load: Load::new(
                setup.params().tick() / setup.params().multiple(),
                config.time_budget,
                update.now,
            ),
            setup,
            saved_game,
            max_state: config.max_state,
            saves: Saves::new(config.dump_dir.is_some()),
            signer: Signer::default(),
            offer: None,
            lead: Lead::new(config.max_rollback),
            prediction,
            inputs: Inputs::default(),
            // Frame 0 holds no input.
            next_input: Frame(1),
            reviewed: 0,
            fresh: 0,
            forks: Forks::new(),
            meter,
            start: None,
            seats: Seats::default(),
            backup: Vec::new(),
            phase: Phase::Idle,
            update,
            due: 0,
            jobs: VecDeque::new(),
            answers: Answers::default(),
            outputs: [Output::StateReplaced].into(),
        }
    }

    pub(crate) fn feed(&mut self, feed: Feed<'_>) {
        match feed {
            Feed::Frame {
                number,
                body,
                chain,
                arrived,
            } => {
                let step = self.queue().first_step(number);
                let is_next = number == self.queue().end();
                if is_next && self.forks.replaces(number, chain) && step < self.fresh {
                    self.fresh = step;
                    // Its guesses were run as repeats.
                    self.prediction.undo_from(step);
                }
                self.timeline.push(number, body, chain, arrived);
            }
            Feed::Restart => {
                self.timeline.jump_to(Frame(0));
                self.saves.set_last(None);
                self.replace_state(None);
            }
            Feed::Snapshot {
                frame,
                chain,
                proof,
                bytes,
            } => self.offer = Some(Offer::new((frame, chain), proof, bytes)),
            Feed::Save(order) => self.saves.order(order),
            Feed::Sign { first_frame } => self.signer.want(first_frame),
            Feed::Preview { seat, frame, input } => {
                self.prediction.guesser().preview(seat, frame, input)
            }
            Feed::Timing { id, early } => {
                let now = self.timeline.buffer().seconds(self.update.now);
                if self.lead.on_report(now, id, early) {
                    self.meter.count_timing(early);
                }
            }
            Feed::Status(status) => self.timeline.set_status(status),
        }
    }

    pub(crate) fn setup(&self) -> &Setup {
        &self.setup
    }

    pub(crate) fn queue(&self) -> &FrameQueue {
        self.timeline.queue()
    }

    /// Whether a snapshot waits to be tried.
    pub(crate) fn has_offer(&self) -> bool {
        self.offer.is_some()
    }

    /// The frame up to which this client's own state must be run before the offer replaces it: to
    /// be dumped, or so that a repair skips no step whose effects an action game awaits.
    pub(crate) fn last_before_offer(&self) -> Option<Frame> {
        let (front, last) = (self.queue().front(), self.offer.as_ref()?.frame);
        let is_near = front <= last && last.since(front) < self.setup.params().frames_in(NEAR);
        match is_near && self.update.rollback && self.is_playing() {
            true => Some(last),
            false => self.saves.dump_within(front..=last),
        }
    }

    /// Has the game save its state after `frame`, whose last step has just been confirmed.
    pub(crate) fn save(&mut self, frame: Frame) {
        if self.update.snapshots && !self.jobs.contains(&Job::Save(frame)) {
            self.plan_way_back();
            self.jobs.push_back(Job::Save(frame));
        }
    }

    /// Has the game describe its state after `frame`, as for [`save`](Self::save); or else as it stands.
    pub(crate) fn describe(&mut self, frame: Option<Frame>) {
        if frame.is_some() {
            self.plan_way_back();
        }
        self.jobs.push_back(Job::Describe(frame));
    }

    /// Whether the source has more frames than the queue holds.
    pub(crate) fn is_far_behind(&self) -> bool {
        self.timeline.status().backlog > 0
    }

    /// Has the next confirmed state at the end of a frame saved for the player, if the game can do that.
    pub(crate) fn save_game(&mut self) -> bool {
        let can = self.update.snapshots && self.start.is_some();
        if can {
            self.saves.want_game();
        }
        can
    }

    pub(crate) fn speed(&self) -> Speed {
        self.timeline.speed()
    }

    /// The percent of normal speed that this machine can keep, if it is too slow for the chosen one.
    pub(crate) fn sustains(&self) -> Option<u32> {
        let a_frame = self.queue().multiple().into();
        self.load
            .sustains(self.timeline.ready_steps().saturating_sub(a_frame))
    }

    /// What `seat` holds in the confirmed state, if it is present there.
    pub(crate) fn held(&self, seat: Seat) -> Option<&[u8]> {
        let present = self.start.is_some() && self.seats.present().contains(seat);
        present.then(|| self.seats.held(seat))
    }

    /// What the game gave when it was last asked for input.
    pub(crate) fn inputs(&self) -> &[u8] {
        self.inputs.packed()
    }

    /// The frame that a command sent now is stamped with, if the game is predicted on a relay.
    pub(crate) fn stamp(&self) -> Option<Frame> {
        let passed = self.lead.passed();
        let passed = passed.filter(|_| self.is_relayed() && !self.timeline.is_halted())?;
        Some(match self.update.rollback {
            true => self.next_input,
            // It must show in the next update, even if that has no new step.
            false if self.lead.will_rest(&self.timeline) => self.queue().frame_of(passed - 1),
            false => self.queue().frame_of(passed),
        })
    }

    /// Notes a command that was stamped with `frame`, to learn from the relay's report on it.
    pub(crate) fn on_stamped(&mut self, id: CommandId, frame: Frame) {
        let time = (self.update.now, !self.is_updating());
        self.lead.on_sent(&self.timeline, (id, frame), time);
    }

    /// The frame that the relay has closed last, `ahead` one-way trips after the last update.
    pub(crate) fn relay_frame(&self, ahead: u32) -> Option<Frame> {
        self.timeline.relay_frame(self.update.now, ahead)
    }

    pub(crate) fn stats(&self) -> Stats {
        self.meter.stats()
    }

    pub(crate) fn progress(&self) -> Progress {
        Progress {
            too_slow: self.load.is_slow(),
            ..self.meter.progress()
        }
    }

    pub(crate) fn is_updating(&self) -> bool {
        !matches!(self.phase, Phase::Idle)
    }

    fn is_relayed(&self) -> bool {
        self.timeline.status().clock == Clock::Relay
    }

    fn may_predict(&self) -> bool {
        let Update {
            predict,
            snapshots,
            rollback,
            ..
        } = self.update;
        predict && (snapshots || rollback) && self.is_playing()
    }

    fn is_playing(&self) -> bool {
        self.start.is_some() && self.timeline.status().seat.is_some()
    }

    /// Begins an update, with the frames that have been fed.
    pub(crate) fn begin(&mut self, update: Update) {
        self.load.begin(update.now);
        self.due = self.timeline.due_steps(update.now, update.elapsed);
        (self.update, self.phase) = (update, Phase::Asking);
        self.prediction.set_clones(update.rollback);
        let unknown = self.queue().end();
        let furthest = Frame(
            unknown
                .0
                .saturating_add(self.setup.params().frames_in(NEAR)),
        );
        self.prediction.guesser().keep_previews(unknown..furthest);
        match self.is_relayed() && self.may_predict() {
            true => self.lead.turn(&self.timeline, &update),
            false => self.lead.stop(),
        }
        // A predicted game needs no buffer: whatever has come is confirmed with its next step.
        if let Some(head) = self.lead.head() {
            let confirmable = head.min(self.queue().lock()) - self.queue().next_step();
            self.due = if self.is_reviewing() { confirmable } else { 0 };
        }
    }

    /// Whether this update takes in what has come. Between steps, that would only add rollbacks.
    fn is_reviewing(&self) -> bool {
        self.lead.has_moved() || self.lead.pace() == Some(0.0) || self.timeline.is_halted()
    }

    /// The next output. After `None` there is a [`task`](Self::task), or the update is over.
    pub(crate) fn poll(&mut self, pending: &Pending) -> Option<Output> {
        while self.outputs.is_empty() && self.jobs.is_empty() {
            match self.phase {
                Phase::Idle | Phase::Failed => break,
                Phase::Asking => self.plan_input(),
                Phase::Confirming | Phase::Refilling | Phase::Trying(..) => {
                    self.plan_confirmed(pending)
                }
                Phase::Predicting => self.plan_predicted(pending),
            }
        }
        if let Some(step) = self.prediction.take_untold()
            && self.update.rollback
        {
            self.jobs.push_front(Job::Undo(step));
        }
        self.outputs.pop_front()
    }

    pub(crate) fn task(&mut self) -> Option<Task<'_>> {
        let (queue, own) = (self.timeline.queue(), self.timeline.status().seat);
        let (answers, backup) = (&mut self.answers, &mut self.backup);
        let loaded = &mut answers.loaded;
        let offered = match &self.phase {
            Phase::Trying(_, snapshot) => Some(snapshot),
            _ => None,
        };
        Some(match *self.jobs.front()? {
            Job::Start => Task::Start(self.start.as_ref()?),
            Job::Prime => Task::Start(self.signer.primed()?),
            Job::StartOffered => Task::Start(&offered?.start),
            Job::Input(frame) => Task::Input {
                frame,
                inputs: &mut self.inputs,
            },
            Job::Step => {
                let (number, body) = (queue.next_step(), queue.body(queue.front())?);
                Task::Step(Step {
                    repeated: number < self.fresh,
                    ..Step::confirmed(number, queue.multiple(), body, &self.seats)
                })
            }
            Job::Predict(Action::Step(number)) => Task::Step(Step {
                repeated: number < self.fresh,
                own,
                ..self.prediction.step(number, queue.multiple())
            }),
            Job::Predict(Action::Keep(Slot::Cloned(slot))) => Task::Keep(slot),
            Job::Predict(Action::Keep(Slot::Saved(slot))) => {
                Task::Save(self.prediction.bytes(slot))
            }
            Job::Predict(Action::Restore(Slot::Cloned(slot))) => Task::Restore(slot),
            Job::Predict(Action::Restore(Slot::Saved(slot))) => Task::Load {
                bytes: self.prediction.bytes(slot),
                loaded,
            },
            Job::Undo(step) => Task::Undo(self.seats.origin().first_step + step),
            Job::Confirm(step) => Task::Confirm(self.seats.origin().first_step + step),
            Job::Checksum(..)
            | Job::PredictedChecksum
            | Job::CheckOffered
            | Job::CheckGame
            | Job::HashGame(_) => Task::Checksum(&mut answers.checksum),
            Job::Save(_) | Job::Digest(..) | Job::SaveGame(..) | Job::Sign => {
                Task::Save(&mut answers.saved)
            }
            Job::Describe(_) => Task::Describe(&mut answers.description),
            Job::Backup => Task::Save(backup),
            Job::Restore | Job::LoadGame => Task::Load {
                bytes: backup,
                loaded,
            },
            Job::LoadOffered => Task::Load {
                bytes: &offered?.game,
                loaded,
            },
        })
    }

    /// Takes the present task, if there is one, as done at the time `now`.
    pub(crate) fn complete_task(&mut self, now: Instant) {
        let Answers {
            checksum,
            loaded,
            saved,
            description,
        } = mem::take(&mut self.answers);
        let job = self.jobs.pop_front();
        if let Some(job) = job {
            self.load.on_task(now, job.is_regular(), job.is_step());
        }
        match job {
            Some(Job::LoadGame) if loaded => {
                self.backup = Vec::new();
                self.jobs.push_back(Job::CheckGame);
            }
            Some(Job::LoadGame) => self.refuse_saved_game("the game cannot load its state"),
            Some(Job::CheckGame) => {
                let saved = self.saved_game.as_ref().and_then(|it| it.header().checksum);
                if saved.is_some() && checksum != saved {
                    self.refuse_saved_game(
                        "once loaded, its state has another checksum than when it was saved",
                    );
                }
            }
            Some(Job::HashGame(frame)) => self.jobs.push_front(Job::SaveGame(frame, checksum)),
            Some(Job::SaveGame(frame, checksum)) => self.on_game_saved(frame, checksum, &saved),
            Some(Job::Restore | Job::Predict(Action::Restore(Slot::Saved(_)))) if !loaded => {
                self.on_state_lost()
            }
            Some(Job::Input(_)) if self.inputs().is_empty() => {}
            Some(Job::Input(frame)) => self.outputs.push_back(Output::Input(frame)),
            Some(Job::Step) => self.on_step(true),
            Some(Job::Predict(Action::Step(step))) => self.on_predicted_step(step),
            Some(Job::PredictedChecksum) => self.prediction.note_checksum(checksum),
            Some(Job::Checksum(frame, chain)) => self.on_checksum(frame, chain, checksum),
            Some(Job::Digest(frame, chain)) => {
                let digest = self.contents(&saved).map(|contents| Digest::of(&contents));
                self.report(frame, chain, None, digest);
            }
            Some(Job::Save(frame)) => self.on_saved(frame, saved),
            Some(Job::Sign) => self
                .outputs
                .push_back(Output::Signature(self.signer.sign(saved))),
            Some(Job::Describe(frame)) => self
                .outputs
                .push_back(Output::Described(frame, description)),
            Some(Job::LoadOffered) if loaded => self.jobs.push_back(Job::CheckOffered),
            Some(Job::LoadOffered) => self.reject_trial("the game could not load it"),
            Some(Job::CheckOffered) => match &self.phase {
                Phase::Trying(offer, it) if offer.passes(it, checksum) => self.accept_trial(),
                _ => self.reject_trial("it fails the agreed checksum"),
            },
            Some(Job::Start | Job::Prime | Job::StartOffered | Job::Backup | Job::Restore) => {}
            Some(Job::Predict(_) | Job::Undo(_) | Job::Confirm(_)) | None => {}
        }
    }

    /// Asks a game on a relay for the input of each frame that has become due.
    fn plan_input(&mut self) {
        let queue = self.timeline.queue();
        let due = match self.lead.passed() {
            _ if self.timeline.is_halted() || !self.is_relayed() => None,
            Some(passed) => {
                let first = queue.frame_of(self.lead.first_due()).max(queue.end());
                Some((first, queue.frame_of(passed - 1)))
            }
            None if self.due == 0 => None,
            None => self.relay_frame(1).map(|last| (last.next(), last.next())),
        };
        let near = self.setup.params().frames_in(NEAR);
        if let Some((_, last)) = due.filter(|(_, last)| self.next_input.since(*last) > near) {
            // It has been rewound by so much that the player must not wait for the frames to catch up.
            self.next_input = last;
        }
        if !due.is_some_and(|(first, last)| self.ask(first, last)) {
            self.phase = Phase::Confirming;
        }
    }

    /// Asks for the input of the first of these frames that has had none, if the game gives any.
    fn ask(&mut self, first: Frame, last: Frame) -> bool {
        let frame = first.max(self.next_input);
        let asks = frame <= last && self.update.rollback && self.is_playing();
        if asks {
            self.next_input = frame.next();
            self.inputs.clear();
            self.jobs.push_back(Job::Input(frame));
        }
        asks
    }

    fn plan_confirmed(&mut self, pending: &Pending) {
        let refilled = matches!(self.phase, Phase::Refilling);
        if !refilled && (self.plan_signature() || self.plan_standing_saves()) {
            return;
        }
        self.phase = Phase::Confirming;
        let (steps, step) = (self.meter.steps(), self.timeline.step());
        let steps = (steps, self.update.regular_steps(step));
        let due =
            refilled || (self.due > 0 && !self.load.is_out_of_time(self.update.now, steps, step));
        let last = self.last_before_offer();
        if last.is_some_and(|frame| frame < self.queue().end()) {
            self.plan_step(pending);
        } else if self.offer.is_some() {
            self.plan_trial();
        } else if due && !self.queue().is_empty() {
            self.plan_step(pending);
        } else if due && !refilled {
            // A match with no relay closes its frame now, so that frame's input is due.
            let frame = Frame(self.queue().end().0 + u32::from(self.update.input_delay));
            let is_live = matches!(self.timeline.status().clock, Clock::Steady(_));
            if !(is_live && !self.timeline.is_halted() && self.ask(frame, frame)) {
                self.phase = Phase::Refilling;
                self.outputs.push_back(Output::NeedFrames);
            }
        } else {
            self.phase = Phase::Predicting;
            // With no relay, input that is asked for is confirmed at once.
            if !self.is_relayed() && !self.update.rollback && self.may_predict() {
                self.lead.follow(&self.timeline);
            }
            let sent = mem::replace(&mut self.reviewed, pending.revision()) != pending.revision();
            if self.is_reviewing() || (sent && !self.update.rollback) {
                self.review(pending, u64::MAX);
            }
        }
    }

    fn review(&mut self, pending: &Pending, end: u64) {
        let basis = Basis {
            timeline: &self.timeline,
            seats: &self.seats,
            pending,
        };
        self.prediction.review(basis, end);
    }

    /// Plans what takes the game back to the confirmed state, and tells whether it takes anything.
    fn plan_way_back(&mut self) -> bool {
        let before = self.jobs.len();
        let actions = std::iter::from_fn(|| self.prediction.way_back());
        self.jobs.extend(actions.map(Job::Predict));
        self.jobs.len() > before
    }

    /// Confirms the next step, or plans it, or plans what must be done before it.
    fn plan_step(&mut self, pending: &Pending) {
        self.review(pending, self.queue().next_step() + 1);
        let held = self.prediction.can_confirm();
        if !held && self.plan_way_back() {
            return;
        }
        let queue = self.timeline.queue();
        let body = queue.body(queue.front()).unwrap_or_default();
        if self.start.is_none() {
            return self.plan_start(body.to_vec());
        }
        if queue.begins_frame(queue.next_step()) {
            self.seats.apply(body);
            if let Some(arrived) = queue.arrived() {
                self.meter
                    .count_wait(self.update.now.saturating_duration_since(arrived));
            }
        }
        match held {
            true => self.on_step(false),
            false => self.jobs.push_back(Job::Step),
        }
    }

    /// Builds the initial state, from frame 0 or from the saved game.
    fn plan_start(&mut self, body: Vec<u8>) {
        let (params, save) = (self.setup.params().clone(), self.saved_game.as_ref());
        self.seats = Seats::new(params.seats()).with_origin(Origin::of(save));
        match save.map(|save| SavedStart::open(save, &params, self.max_state)) {
            None => {
                let start = self.start.insert(Start { params, body });
                self.jobs
                    .extend(self.signer.needs_start(start).then_some(Job::Start));
            }
            Some(Ok(SavedStart { start, state })) => {
                (self.start, self.backup) = (Some(start), state);
                self.jobs.extend([Job::Start, Job::LoadGame]);
            }
            Some(Err(error)) => self.fail(error),
        }
    }

    fn refuse_saved_game(&mut self, why: &str) {
        self.fail(SaveError::Unfit(why.into()));
    }

    fn fail(&mut self, error: SaveError) {
        self.jobs.clear();
        (self.start, self.phase) = (None, Phase::Failed);
        self.outputs.push_back(Output::Failed(error.into()));
    }

    /// Plans the signature that the source wants, and tells whether it wants one. A guess will do for
    /// it, and so will the state that the match began with.
    fn plan_signature(&mut self) -> bool {
        let Some(first_frame) = self.signer.take_wish() else {
            return false;
        };
        let params = self.setup.params().clone();
        match (&self.start, &self.saved_game, first_frame) {
            (Some(_), ..) => self.jobs.push_back(Job::Sign),
            (None, None, Some(body)) => {
                let is_new = self.signer.prime(Start { params, body });
                self.jobs
                    .extend(is_new.then_some(Job::Prime).into_iter().chain([Job::Sign]));
            }
            (None, save, _) => {
                let open = |save| SavedStart::open(save, &params, self.max_state).ok();
                let state = save.as_ref().and_then(open).map(|saved| saved.state);
                let signature = self.signer.sign(state.unwrap_or_default());
                self.outputs.push_back(Output::Signature(signature));
            }
        }
        true
    }

    /// Plans what has been asked for since the last frame was confirmed, and tells whether there was any.
    fn plan_standing_saves(&mut self) -> bool {
        let (queue, is_sound) = (self.queue(), self.timeline.status().restoring.is_none());
        if !(self.update.snapshots && is_sound && queue.begins_frame(queue.next_step())) {
            return false;
        }
        // In a pause every player saves the same frame, the last.
        let is_nearing_halt = self.timeline.is_halted() && !queue.is_empty();
        if let Some((frame, chain)) = self.saves.take_late() {
            self.plan_way_back();
            self.jobs.push_back(Job::Checksum(frame, chain));
            self.save_if_ordered(frame);
        } else if !is_nearing_halt && let Some(frame) = self.saves.take_game() {
            self.plan_way_back();
            self.jobs.push_back(Job::HashGame(frame));
        }
        !self.jobs.is_empty()
    }

    fn on_game_saved(&mut self, frame: Frame, checksum: Option<u64>, state: &[u8]) {
        let (origin, present) = (self.seats.origin(), self.seats.present());
        let header = SaveHeader {
            setup: self.setup.clone(),
            steps: origin.first_step + self.queue().next_step(),
            playing: present,
            present,
            checksum,
        };
        let saved = self.contents(state).map(|contents| SavedState {
            frame,
            origin,
            header,
            contents,
        });
        self.outputs
            .extend(saved.map(Box::new).map(Output::GameSaved));
    }

    fn plan_trial(&mut self) {
        let confirmed = self.queue().next_step();
        self.prediction.undo_from(confirmed);
        if self.plan_way_back() {
            return;
        }
        let Some(offer) = self.offer.take() else {
            return;
        };
        let snapshot = match offer.open(self.setup.params(), self.max_state, self.signer.base()) {
            Ok(snapshot) => snapshot,
            Err(error) => return self.reject(offer.frame, &error.to_string()),
        };
        // A `start` may drop the game's copies.
        self.prediction.reset(confirmed);
        if self.start.is_some() {
            self.backup.clear();
            self.jobs.push_back(Job::Backup);
        }
        if self.signer.needs_start(&snapshot.start) && self.start.as_ref() != Some(&snapshot.start)
        {
            self.jobs.push_back(Job::StartOffered);
        }
        self.jobs.push_back(Job::LoadOffered);
        self.phase = Phase::Trying(offer, Box::new(snapshot));
    }

    fn plan_predicted(&mut self, pending: &Pending) {
        let confirmed = self.queue().next_step();
        let deepest = confirmed + self.lead.depth(&self.timeline, &self.update);
        let head = self.lead.head().unwrap_or(0).clamp(confirmed, deepest);
        let basis = Basis {
            timeline: &self.timeline,
            seats: &self.seats,
            pending,
        };
        if let Some(action) = self.prediction.plan(basis, head) {
            return self.jobs.push_back(Job::Predict(action));
        }
        self.phase = Phase::Idle;
        self.load.finish(self.timeline.speed().chosen);
        let guesses = (self.prediction.depth(), self.prediction.take_undone_steps());
        self.meter
            .finish(self.update.now, &self.timeline, &self.lead, guesses);
        let next = self.queue().front();
        self.outputs.push_back(Output::Finished(next));
    }

    fn on_predicted_step(&mut self, step: u64) {
        self.meter.count_predicted_step();
        let (queue, params) = (self.queue(), self.setup.params());
        let is_checked =
            queue.begins_frame(step + 1) && params.is_checksum_frame(queue.frame_of(step));
        if is_checked && self.update.rollback {
            self.jobs.push_back(Job::PredictedChecksum);
        }
    }

    /// The next step is confirmed: it `was_run` just now, or else as a guess that held.
    fn on_step(&mut self, was_run: bool) {
        self.due = self.due.saturating_sub(1);
        self.meter.count_step();
        let (step, checksum) = (self.queue().next_step(), self.prediction.confirm());
        if self.update.rollback && step >= self.fresh {
            self.jobs.push_back(Job::Confirm(step));
        }
        self.fresh = self.fresh.max(step + 1);
        let (frame, chain) = (self.queue().front(), self.timeline.advance());
        self.outputs.push_back(Output::Stepped(frame));
        let Some(chain) = chain else { return };
        self.saves.set_last(Some((frame, chain)));
        self.saves.expire(frame);
        if !self.update.snapshots {
            self.saves.clear();
        }
        let is_checked = self.setup.params().is_checksum_frame(frame);
        if is_checked && !was_run {
            self.on_checksum(frame, chain, checksum);
        } else if is_checked {
            self.jobs.push_back(Job::Checksum(frame, chain));
        } else if self.saves.wants(frame, &[Donate, Vouch]) {
            self.plan_way_back();
            self.jobs.push_back(Job::Checksum(frame, chain));
        }
        self.save_if_ordered(frame);
    }

    fn save_if_ordered(&mut self, frame: Frame) {
        if self.saves.wants(frame, &[Donate, Dump]) {
            self.save(frame);
        }
    }

    fn on_checksum(&mut self, frame: Frame, chain: Chain, game: Option<u64>) {
        if game.is_none() && self.saves.wants(frame, &[Donate, Vouch]) {
            // The relay needs the digest before the snapshot.
            let later = mem::take(&mut self.jobs);
            self.plan_way_back();
            self.jobs.push_back(Job::Digest(frame, chain));
            self.jobs.extend(later);
        } else if game.is_some() || self.update.snapshots {
            // Even one that covers nothing of the game shows the relay who could donate.
            self.report(frame, chain, game, None);
        }
    }

    fn report(&mut self, frame: Frame, chain: Chain, game: Option<u64>, state: Option<Digest>) {
        if let Some(start) = &self.start {
            let checksum = self.seats.checksum(&start.body, game);
            let voucher = Voucher { checksum, state };
            self.outputs
                .push_back(Output::Checksum(frame, chain, voucher));
        }
    }

    /// The contents of a snapshot of the confirmed state, of which the game has saved `game`.
    fn contents(&self, game: &[u8]) -> Option<Vec<u8>> {
        Some(snapshot::contents(self.start.as_ref()?, &self.seats, game))
    }

    fn on_saved(&mut self, frame: Frame, state: Vec<u8>) {
        let Some(contents) = self.contents(&state) else {
            return;
        };
        if self.saves.wants(frame, &[Donate]) {
            self.outputs
                .push_back(Output::Donation(frame, contents.clone()));
        }
        if self.saves.wants(frame, &[Dump]) {
            self.outputs.push_back(Output::Dump(frame, state.clone()));
        }
        self.saves.expire(frame.next());
        self.outputs
            .push_back(Output::Saved(frame, contents, state));
    }

    /// The game is left with a guess or with wreckage, and neither may pass for confirmed.
    fn on_state_lost(&mut self) {
        log::error!(
            "the game could not load a state that it had saved; the match is run again from its \
             start, and prediction is now off"
        );
        self.jobs.clear();
        self.stop_predicting();
        (self.update.predict, self.due) = (false, 0);
        self.outputs.push_back(Output::StateLost);
    }

    /// Goes on from the snapshot on trial, which the game has loaded.
    fn accept_trial(&mut self) {
        if let Phase::Trying(offer, snapshot) = mem::replace(&mut self.phase, Phase::Confirming) {
            let Snapshot { start, seats, game } = *snapshot;
            self.seats = seats.with_origin(Origin::of(self.saved_game.as_ref()));
            self.saves.set_last(Some((offer.frame, offer.chain)));
            self.timeline.jump_to(offer.frame.next());
            self.replace_state(Some(start));
            self.due = self.timeline.rushed_steps();
            self.outputs.push_back(Output::Accepted(offer.frame, game));
        }
    }

    /// Rejects the snapshot on trial, and puts the game back as it was.
    fn reject_trial(&mut self, why: &str) {
        let Phase::Trying(offer, snapshot) = &self.phase else {
            return;
        };
        match &self.start {
            Some(start) if *start == snapshot.start => self.jobs.push_back(Job::Restore),
            Some(_) => self.jobs.extend([Job::Start, Job::Restore]),
            None => self.jobs.push_back(Job::StartOffered),
        }
        self.reject(offer.frame, why);
    }

    fn reject(&mut self, frame: Frame, why: &str) {
        log::warn!("the state after frame {frame} is rejected: {why}");
        self.outputs.push_back(Output::Rejected(frame));
    }

    fn replace_state(&mut self, start: Option<Start>) {
        self.start = start;
        self.signer.forget();
        self.stop_predicting();
        // What a viewer seeks back to is seen and heard again.
        if self.timeline.status().seat.is_none() && !self.is_relayed() {
            self.fresh = 0;
        }
        self.outputs.push_back(Output::StateReplaced);
    }

    /// Takes the game's state for the confirmed one.
    fn stop_predicting(&mut self) {
        self.lead.stop();
        self.prediction.reset(self.queue().next_step());
    }
}
