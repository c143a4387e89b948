//! Turns a match's frames into the tasks that a game does. It knows no source, file or socket.
//!
//! A source [feeds](Engine::feed) it. An update then runs the confirmed steps that are due, tries
//! any snapshot that was offered, and predicts. What others must act on comes back as [`Output`].

mod frame_queue;
mod meter;
mod offer;
mod output;
mod pending;
mod prediction;
mod saves;
#[cfg(test)]
mod tests;
mod timeline;
mod update;

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use frame_sync_proto::internal::SavePurpose::{Donate, Dump, Vouch};
use frame_sync_proto::internal::{Chain, Digest, Setup, Voucher};
use frame_sync_proto::{Frame, Seat};

use crate::feed::Feed;
use crate::seats::Seats;
use crate::snapshot::{self, Snapshot};
use crate::{Config, Progress, Start, Stats, Step, Task};
use frame_queue::FrameQueue;
use meter::Meter;
use offer::Offer;
pub(crate) use output::Output;
pub(crate) use pending::Pending;
use prediction::{Action, Prediction};
use saves::Saves;
use timeline::Timeline;
pub(crate) use update::Update;

/// How long after a disputed frame all clients dump their states. None has got there by the verdict.
const DISPUTE_DUMP_DELAY: Duration = Duration::from_secs(4);

/// Where an update stands.
#[derive(Debug)]
enum Phase {
    /// No update is under way.
    Idle,
    /// Running the confirmed steps that are due.
    Confirming,
    /// The source has been asked for frames.
    Refilling,
    /// The game is loading an offered snapshot, or being put back after a bad one.
    Trying(Offer, Box<Snapshot>),
    /// Running ahead of the confirmed state.
    Predicting,
}

/// A [`Task`], and what it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Job {
    Start,
    Step,
    Predict,
    /// Hash the state after a frame.
    Checksum(Frame, Chain),
    /// Save the state after a frame, for its digest to stand in for the checksum that the game lacks.
    Digest(Frame, Chain),
    /// Save the state after a frame, for whoever ordered it.
    Save(Frame),
    /// Save the confirmed state, to come back to.
    Backup,
    /// Come back to it.
    Restore,
    StartOffered,
    LoadOffered,
    CheckOffered,
}

/// Where the game writes its answers.
#[derive(Debug, Default)]
struct Answers {
    checksum: Option<u64>,
    loaded: bool,
    saved: Vec<u8>,
}

pub(crate) struct Engine {
    setup: Setup,
    max_state: usize,
    timeline: Timeline,
    saves: Saves,
    offer: Option<Offer>,
    prediction: Prediction,
    meter: Meter,
    /// What the game's state was built from; `None` while it has none.
    start: Option<Start>,
    seats: Seats,
    /// What the game saved to come back to, and whether that is the present confirmed state.
    backup: Vec<u8>,
    backed_up: bool,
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
        setup: Setup,
        config: &Config,
        update: Update,
        earlier: Option<Self>,
    ) -> Self {
        Self {
            timeline: Timeline::new(setup.params(), config.buffer, update.now),
            setup,
            max_state: config.max_state,
            saves: Saves::new(config.dump_dir.is_some()),
            offer: None,
            prediction: Prediction::default(),
            meter: earlier.map(|engine| engine.meter).unwrap_or_default(),
            start: None,
            seats: Seats::default(),
            backup: Vec::new(),
            backed_up: false,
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
            } => self.timeline.push(number, body, chain, arrived),
            Feed::Restart => {
                self.timeline.jump_to(Frame(0));
                self.replace_state(None);
            }
            Feed::Snapshot {
                frame,
                proof,
                bytes,
            } => self.offer = Some(Offer::new(frame, proof, bytes)),
            Feed::Save(order) => self.saves.order(order),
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

    /// The frame at which this client's own state must be dumped before the offer replaces it.
    pub(crate) fn dump_before_offer(&self) -> Option<Frame> {
        self.saves
            .dump_within(self.queue().front()..=self.offer.as_ref()?.frame)
    }

    /// Nobody is repaired after a dispute, so each client dumps its own state of one later frame.
    pub(crate) fn dump_dispute(&mut self, disputed: Frame) {
        let delay = self.setup.params().frames_in(DISPUTE_DUMP_DELAY);
        self.saves
            .order_dispute_dump(Frame(disputed.0.saturating_add(delay)));
    }

    /// Has the game save its state after `frame`, whose last step it has just run.
    pub(crate) fn save(&mut self, frame: Frame) {
        if self.update.snapshots && !self.jobs.contains(&Job::Save(frame)) {
            self.jobs.push_back(Job::Save(frame));
        }
    }

    /// What `seat` holds in the confirmed state, if it is present there.
    pub(crate) fn held(&self, seat: Seat) -> Option<&[u8]> {
        let present = self.start.is_some() && self.seats.present().contains(seat);
        present.then(|| self.seats.held(seat))
    }

    /// The frame that the predicted state shows.
    pub(crate) fn predicted_frame(&self) -> Option<Frame> {
        let last = self.prediction.head()?.saturating_sub(1);
        Some(self.queue().frame_of(last))
    }

    /// The frame that the relay has closed last, `ahead` one-way trips after the last update.
    pub(crate) fn relay_frame(&self, ahead: u32) -> Option<Frame> {
        self.timeline.relay_frame(self.update.now, ahead)
    }

    pub(crate) fn stats(&self) -> Stats {
        self.meter.stats()
    }

    pub(crate) fn progress(&self) -> Progress {
        self.meter.progress()
    }

    pub(crate) fn is_updating(&self) -> bool {
        !matches!(self.phase, Phase::Idle)
    }

    /// Begins an update, with the frames that have been fed.
    pub(crate) fn begin(&mut self, update: Update) {
        self.due = self.timeline.due_steps(update.now, update.elapsed);
        (self.update, self.phase) = (update, Phase::Confirming);
    }

    /// The next output. After `None` there is a [`task`](Self::task), or the update is over.
    pub(crate) fn poll(&mut self, pending: &Pending) -> Option<Output> {
        while self.outputs.is_empty() && self.jobs.is_empty() {
            match self.phase {
                Phase::Idle => break,
                Phase::Confirming | Phase::Refilling | Phase::Trying(..) => self.plan_confirmed(),
                Phase::Predicting => self.plan_predicted(pending),
            }
        }
        self.outputs.pop_front()
    }

    pub(crate) fn task(&mut self) -> Option<Task<'_>> {
        let queue = self.timeline.queue();
        let (answers, backup) = (&mut self.answers, &mut self.backup);
        let loaded = &mut answers.loaded;
        let offered = match &self.phase {
            Phase::Trying(_, snapshot) => Some(snapshot),
            _ => None,
        };
        Some(match self.jobs.front()? {
            Job::Start => Task::Start(self.start.as_ref()?),
            Job::StartOffered => Task::Start(&offered?.start),
            Job::Step => Task::Step(Step {
                number: queue.next_step(),
                multiple: queue.multiple(),
                body: queue.body(queue.front())?,
                seats: &self.seats,
                predicted: false,
            }),
            Job::Predict => Task::Step(self.prediction.step(queue.multiple())?),
            Job::Checksum(..) | Job::CheckOffered => Task::Checksum(&mut answers.checksum),
            Job::Save(_) | Job::Digest(..) => Task::Save(&mut answers.saved),
            Job::Backup => Task::Save(backup),
            Job::Restore => Task::Load {
                bytes: backup,
                loaded,
            },
            Job::LoadOffered => Task::Load {
                bytes: &offered?.game,
                loaded,
            },
        })
    }

    /// Takes the present task, if there is one, as done.
    pub(crate) fn complete_task(&mut self) {
        let Answers {
            checksum,
            loaded,
            saved,
        } = mem::take(&mut self.answers);
        match self.jobs.pop_front() {
            None | Some(Job::Start | Job::StartOffered) => {}
            Some(Job::Step) => self.on_step(),
            Some(Job::Predict) => {
                self.prediction.advance();
                self.meter.count_predicted_step();
            }
            Some(Job::Checksum(frame, chain)) => self.on_checksum(frame, chain, checksum),
            Some(Job::Digest(frame, chain)) => {
                let digest = self.contents(&saved).map(|contents| Digest::of(&contents));
                self.report(frame, chain, None, digest);
            }
            Some(Job::Save(frame)) => self.on_saved(frame, saved),
            Some(Job::Backup) => self.backed_up = true,
            Some(Job::Restore) if loaded => self.prediction.undone(),
            Some(Job::Restore) => self.on_state_lost(),
            Some(Job::LoadOffered) if loaded => self.jobs.push_back(Job::CheckOffered),
            Some(Job::LoadOffered) => self.reject_trial("the game could not load it"),
            Some(Job::CheckOffered) => match &self.phase {
                Phase::Trying(offer, it) if offer.passes(it, checksum) => self.accept_trial(),
                _ => self.reject_trial("it fails the agreed checksum"),
            },
        }
    }

    fn plan_confirmed(&mut self) {
        let refilled = matches!(self.phase, Phase::Refilling);
        self.phase = Phase::Confirming;
        let (steps, step) = (self.meter.steps(), self.timeline.step());
        let due = refilled || (self.due > 0 && !self.update.is_out_of_time(steps, step));
        let dump = self.dump_before_offer();
        if dump.is_some_and(|frame| frame < self.queue().end()) {
            self.plan_step();
        } else if let Some(offer) = self.offer.take() {
            self.plan_trial(offer);
        } else if due && !self.queue().is_empty() {
            self.plan_step();
        } else if due && !refilled {
            self.phase = Phase::Refilling;
            self.outputs.push_back(Output::NeedFrames);
        } else {
            self.phase = Phase::Predicting;
            if self.update.predict && self.update.snapshots && self.start.is_some() {
                self.prediction.turn(&self.timeline, &self.update);
            } else {
                self.prediction.stop();
            }
        }
    }

    /// Plans the next confirmed step, or what must be done before it.
    fn plan_step(&mut self) {
        let queue = self.timeline.queue();
        let body = queue.body(queue.front()).unwrap_or_default();
        let job = if self.prediction.next_step().is_some() {
            Job::Restore
        } else if self.start.is_none() {
            let (params, body) = (self.setup.params().clone(), body.to_vec());
            self.seats = Seats::new(params.seats());
            self.start = Some(Start { params, body });
            Job::Start
        } else {
            if queue.begins_frame(queue.next_step()) {
                self.seats.apply(body);
                if let Some(arrived) = queue.arrived() {
                    self.meter
                        .count_wait(self.update.now.saturating_duration_since(arrived));
                }
            }
            Job::Step
        };
        self.jobs.push_back(job);
    }

    fn plan_trial(&mut self, offer: Offer) {
        let snapshot = match offer.open(self.setup.params(), self.max_state) {
            Ok(snapshot) => snapshot,
            Err(error) => return self.reject(offer.frame, &error.to_string()),
        };
        if self.start.is_some() && !self.backed_up {
            self.plan_backup();
        }
        if self.start.as_ref() != Some(&snapshot.start) {
            self.jobs.push_back(Job::StartOffered);
        }
        self.jobs.push_back(Job::LoadOffered);
        self.phase = Phase::Trying(offer, Box::new(snapshot));
    }

    fn plan_backup(&mut self) {
        self.backup.clear();
        self.jobs.push_back(Job::Backup);
    }

    fn plan_predicted(&mut self, pending: &Pending) {
        match self.prediction.plan(&self.timeline, pending) {
            Some(Action::Undo) => self.jobs.push_back(Job::Restore),
            Some(Action::Step) if !self.backed_up => self.plan_backup(),
            Some(Action::Step) => {
                self.prediction
                    .prepare(&self.timeline, &self.seats, pending);
                self.jobs.push_back(Job::Predict);
            }
            None => {
                self.phase = Phase::Idle;
                self.meter
                    .finish(self.update.now, &self.timeline, &self.prediction);
                let next = self.queue().front();
                self.outputs.push_back(Output::Finished(next));
            }
        }
    }

    fn on_step(&mut self) {
        self.due = self.due.saturating_sub(1);
        self.meter.count_step();
        self.backed_up = false;
        let (frame, chain) = (self.queue().front(), self.timeline.advance());
        self.outputs.push_back(Output::Stepped(frame));
        let Some(chain) = chain else { return };
        if self.setup.params().is_checksum_frame(frame) {
            self.jobs.push_back(Job::Checksum(frame, chain));
        }
        self.saves.expire(frame);
        if !self.update.snapshots {
            self.saves.clear();
        }
        if self.saves.wants(frame, &[Donate, Dump]) {
            self.save(frame);
        }
    }

    fn on_checksum(&mut self, frame: Frame, chain: Chain, game: Option<u64>) {
        if game.is_none() && self.saves.wants(frame, &[Donate, Vouch]) {
            self.jobs.push_front(Job::Digest(frame, chain));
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
            let snapshot = snapshot::compress(&contents);
            self.outputs.push_back(Output::Donation(frame, snapshot));
        }
        if self.saves.wants(frame, &[Dump]) {
            self.outputs.push_back(Output::Dump(frame, state));
        }
        self.saves.expire(frame.next());
        self.outputs.push_back(Output::Saved(frame, contents));
    }

    /// The game is left with a guess or with wreckage, and neither may pass for confirmed.
    fn on_state_lost(&mut self) {
        log::error!(
            "the game could not load a state that it had saved; the match is run again from its \
             start, and prediction is now off"
        );
        self.prediction.reset();
        (self.update.predict, self.backed_up, self.due) = (false, false, 0);
        self.outputs.push_back(Output::StateLost);
    }

    /// Goes on from the snapshot on trial, which the game has loaded.
    fn accept_trial(&mut self) {
        if let Phase::Trying(offer, snapshot) = mem::replace(&mut self.phase, Phase::Confirming) {
            let Snapshot { start, seats, game } = *snapshot;
            self.seats = seats;
            self.replace_state(Some(start));
            self.timeline.jump_to(offer.frame.next());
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
        (self.start, self.backed_up) = (start, false);
        self.prediction.reset();
        self.outputs.push_back(Output::StateReplaced);
    }
}
