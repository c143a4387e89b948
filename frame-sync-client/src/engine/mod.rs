//! Runs a match on the game's thread, as a series of tasks that the game pulls.
//!
//! An update takes in frames (`intake`), asks the FrameBuffer how many steps are due, and then
//! `plan` picks one job after another: undo the prediction, take a snapshot, run the confirmed
//! steps, predict anew. `answers` acts on what the game made of each.

mod answers;
mod event_order;
mod frame_queue;
mod intake;
mod pending;
mod plan;
mod prediction;
mod report;
mod seats;
pub(crate) mod snapshot;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Chain, Order, SaveOrder, SavePurpose};
use frame_sync_proto::{Frame, Params, Seat};

use crate::disk::Recorder;
use crate::source::Source;
use crate::{CommandId, Config, Progress, Start, Stats, Step, Task};
pub(crate) use event_order::EventOrder;
pub(crate) use frame_queue::FrameQueue;
pub(crate) use intake::{Clock, Intake, Offer, Proof};
pub(crate) use pending::Pending;
use prediction::Prediction;
pub(crate) use seats::Seats;
use snapshot::Snapshot;

/// A match without a relay waits for a game that stops updating for longer than this.
const LONGEST_UPDATE: Duration = Duration::from_millis(500);
const DISPUTE_DUMP_DELAY: Duration = Duration::from_secs(4);

/// A task, and what it is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Job {
    Start,
    Step,
    Predict,
    /// Hash the state after a frame.
    Check(Frame, Chain),
    /// Save the state after a frame, for its digest to stand in for the checksum that the game lacks.
    Vouch(Frame, Chain),
    /// Save the state after a frame, for whoever ordered it.
    Give(Frame),
    /// Save the confirmed state, to come back to.
    Keep,
    /// Come back to it.
    Restore,
    StartOffered,
    LoadOffered,
    CheckOffered,
}

/// The update under way.
#[derive(Debug)]
struct Update {
    now: Instant,
    elapsed: Duration,
    /// The confirmed steps still to run.
    due: u64,
    /// When catching up must stop, and how many steps are run regardless.
    budget: Option<(Instant, u32)>,
    /// The confirmed steps are over.
    predicting: bool,
    steps: u32,
    predicted_steps: u32,
}

/// A snapshot on trial.
#[derive(Debug)]
struct Trial {
    frame: Frame,
    proof: Proof,
    snapshot: Snapshot,
}

/// Where the game writes its answers.
#[derive(Debug, Default)]
struct Answers {
    checksum: Option<u64>,
    loaded: bool,
    saved: Vec<u8>,
}

pub(crate) struct Engine {
    pub(crate) source: Box<dyn Source>,
    pub(crate) recorder: Option<Recorder>,
    pub(crate) pending: Pending,
    pub(crate) config: Config,
    pub(crate) stats: Stats,
    pub(crate) progress: Progress,
    intake: Option<Intake>,
    /// What the game's state was built from; `None` while it has none.
    start: Option<Start>,
    seats: Seats,
    snapshots: bool,
    /// The game's confirmed state, if `is_kept`.
    kept: Vec<u8>,
    is_kept: bool,
    refilled: bool,
    dispute_dumped: bool,
    prediction: Prediction,
    trial: Option<Trial>,
    update: Option<Update>,
    last_update: Option<Instant>,
    meter: report::Meter,
    job: Option<Job>,
    jobs: VecDeque<Job>,
    answers: Answers,
}

impl Engine {
    pub(crate) fn new(source: Box<dyn Source>, recorder: Option<Recorder>, config: Config) -> Self {
        Self {
            source,
            recorder,
            pending: Pending::default(),
            config,
            stats: Stats::default(),
            progress: Progress::default(),
            intake: None,
            start: None,
            seats: Seats::default(),
            snapshots: false,
            kept: Vec::new(),
            is_kept: false,
            refilled: false,
            dispute_dumped: false,
            prediction: Prediction::default(),
            trial: None,
            update: None,
            last_update: None,
            meter: report::Meter::default(),
            job: None,
            jobs: VecDeque::new(),
            answers: Answers::default(),
        }
    }

    pub(crate) fn is_updating(&self) -> bool {
        self.update.is_some()
    }

    /// Whether frames have come in the middle of the update, and with them commands' outcomes.
    pub(crate) fn take_refilled(&mut self) -> bool {
        std::mem::take(&mut self.refilled)
    }

    pub(crate) fn params(&self) -> Option<&Params> {
        Some(self.intake.as_ref()?.setup.params())
    }

    /// Nobody is repaired after a dispute, so each client dumps its own state, at a frame that all
    /// derive alike and that none has run by the time of the verdict.
    pub(crate) fn dump_dispute(&mut self, disputed: Frame) {
        if let Some(intake) = &mut self.intake
            && !std::mem::replace(&mut self.dispute_dumped, true)
        {
            let frame = Frame(
                disputed
                    .0
                    .saturating_add(intake.setup.params().frames_in(DISPUTE_DUMP_DELAY)),
            );
            intake.saves.push(SaveOrder {
                frame,
                purpose: SavePurpose::Dump,
            });
        }
    }

    pub(crate) fn finish_recording(&mut self, result: Option<&[u8]>) {
        if let Some(recorder) = &mut self.recorder {
            recorder.finish(self.source.as_mut(), result);
        }
    }

    pub(crate) fn last_update(&self) -> Option<Instant> {
        self.last_update
    }

    pub(crate) fn set_snapshots(&mut self, supported: bool) {
        if std::mem::replace(&mut self.snapshots, supported) != supported
            || self.last_update.is_none()
        {
            self.source.set_snapshots(supported);
        }
    }

    /// Takes in the source's frames, which may be those of a new run of the match.
    pub(crate) fn fill(&mut self, now: Instant) {
        if let Some(setup) = self
            .source
            .new_setup(self.intake.as_ref().map(|intake| &intake.setup))
        {
            let dumps = self.config.dump_dir.is_some();
            self.intake = Some(Intake::new(setup, self.config.buffer, dumps, now));
            self.forget_state();
        }
        if let Some(intake) = &mut self.intake {
            self.source.fill(intake);
            if std::mem::take(&mut intake.restarted) {
                self.forget_state();
            }
        }
    }

    fn forget_state(&mut self) {
        self.start = None;
        self.on_state_replaced();
    }

    fn on_state_replaced(&mut self) {
        self.is_kept = false;
        self.prediction.undone();
        self.prediction.stop();
        if let Some(recorder) = &mut self.recorder {
            recorder.start_over();
        }
    }

    /// Begins an update, after [`fill`](Self::fill). It is `timed` if `now` is the real time.
    pub(crate) fn begin(&mut self, now: Instant, timed: bool) {
        let last = self.last_update.unwrap_or(now);
        let (now, elapsed) = (now.max(last), now.saturating_duration_since(last));
        self.last_update = Some(now);
        let (due, step) = match &mut self.intake {
            Some(intake) => (due_steps(intake, now, elapsed), intake.step()),
            None => (0, LONGEST_UPDATE),
        };
        let normal = elapsed
            .min(LONGEST_UPDATE / 2)
            .div_duration_f32(step)
            .ceil() as u32;
        self.update = Some(Update {
            now,
            elapsed,
            due,
            budget: timed.then(|| (now + self.config.time_budget, normal + 1)),
            predicting: false,
            steps: 0,
            predicted_steps: 0,
        });
    }

    /// Takes the last task as done and moves on. False if that ends the update.
    pub(crate) fn advance(&mut self) -> bool {
        if let Some(job) = self.job.take() {
            self.settle(job);
        }
        self.job = self.jobs.pop_front().or_else(|| self.plan());
        match self.job {
            Some(job) => self.prepare(job),
            None => self.finish(),
        }
        self.job.is_some()
    }

    pub(crate) fn task(&mut self) -> Option<Task<'_>> {
        let queue = &self.intake.as_ref()?.queue;
        let Answers {
            checksum,
            loaded,
            saved,
        } = &mut self.answers;
        Some(match self.job? {
            Job::Start => Task::Start(self.start.as_ref()?),
            Job::StartOffered => Task::Start(&self.trial.as_ref()?.snapshot.start),
            Job::Step => Task::Step(Step {
                number: queue.next_step(),
                multiple: queue.multiple(),
                body: queue.body(queue.front())?,
                seats: &self.seats,
                predicted: false,
            }),
            Job::Predict => Task::Step(self.prediction.step(queue.multiple())?),
            Job::Check(..) | Job::CheckOffered => Task::Checksum(checksum),
            Job::Give(_) | Job::Vouch(..) => Task::Save(saved),
            Job::Keep => Task::Save(&mut self.kept),
            Job::Restore => Task::Load {
                bytes: &self.kept,
                loaded,
            },
            Job::LoadOffered => Task::Load {
                bytes: &self.trial.as_ref()?.snapshot.game,
                loaded,
            },
        })
    }

    /// Notes a command that the source has taken.
    pub(crate) fn sent(&mut self, id: CommandId, seat: Option<Seat>, order: Order<'_>) {
        let shown = self.intake.as_ref().zip(self.prediction.head());
        let guess = shown.map(|(intake, head)| intake.queue.frame_of(head.saturating_sub(1)));
        self.pending
            .push(id, seat, order, guess.unwrap_or_default());
    }

    /// What `seat` holds in the confirmed state, if it is present there.
    pub(crate) fn held(&self, seat: Seat) -> Option<&[u8]> {
        let present = self.start.is_some() && self.seats.present().contains(seat);
        present.then(|| self.seats.held(seat))
    }

    /// The frame that the relay has closed last, `ahead` one-way trips after the last update.
    pub(crate) fn relay_frame(&self, ahead: u32) -> Option<Frame> {
        let intake = self.intake.as_ref()?;
        let backlog = if intake.clock == Clock::Relay {
            intake.backlog
        } else {
            0
        };
        let newest = intake
            .queue
            .end()
            .0
            .saturating_add(backlog)
            .checked_sub(1)?;
        let estimate = intake.relay_clock(self.last_update?, ahead);
        Some(Frame(
            estimate.map_or(newest, |frame| newest.max(frame as u32)),
        ))
    }
}

fn due_steps(intake: &mut Intake, now: Instant, elapsed: Duration) -> u64 {
    let (next, ready) = (intake.queue.next_step(), intake.ready_steps());
    match intake.clock {
        Clock::Relay => intake.buffer.speed_up_times(now, elapsed, next, ready),
        Clock::Steady(speed) => {
            intake
                .buffer
                .steady_times(elapsed.min(LONGEST_UPDATE), speed, ready)
        }
        Clock::Rush(until) => {
            intake.buffer.rewind_phase();
            until.saturating_sub(next)
        }
    }
}
