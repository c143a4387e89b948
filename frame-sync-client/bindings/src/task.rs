//! A task and its parts, as C structs.

use frame_sync_client::{Seat, Start, Step, StepEvent, Task};

use crate::kinds::{FscEndReason, FscRemovalReason};
use crate::memory::{FscBytes, FscSeats, Loans};
use crate::params::FscMatch;
use crate::status::{Failure, FscStatus, Result};

/// What a task asks of the game. Skip one whose kind you do not know.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscTaskKind {
    /// Nothing.
    #[default]
    Other = 0,
    /// Build the initial state, leaving nothing of an earlier one. See `fsc_task_player` and
    /// `fsc_task_match`.
    Start = 1,
    /// Run one step. See `fsc_task_event`, `fsc_task_command`, `fsc_task_held` and `fsc_task_input`.
    Step = 2,
    /// Hash the state, if the game can. Answer with `fsc_task_set_checksum`.
    Checksum = 3,
    /// Write out the state. Answer with `fsc_task_save`.
    Save = 4,
    /// Replace the state. Answer with `fsc_task_set_loaded`.
    Load = 5,
    /// Give each local player's input for `frame`, with `fsc_task_push_input`. This and the kinds
    /// below come only after `fsc_client_set_rollback`.
    Input = 6,
    /// Copy the state into `slot`.
    Keep = 7,
    /// Replace the state with the copy in `slot`.
    Restore = 8,
    /// The predicted steps from `step` on are void. A game may ignore this.
    Undo = 9,
    /// `step` is final, as it was last run. A game may ignore this.
    Confirm = 10,
    /// Give the state as JSON, if the game can. Answer with `fsc_task_set_description`.
    Describe = 11,
}

/// One thing for the game to do. Fields that are not for its kind are zero or empty.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscTask {
    /// Start: the match's random seed.
    pub seed: u64,
    /// Step, Undo and Confirm: its number, from 0.
    pub step: u64,
    /// Start: the seats that start. Step: those that have joined, and have not dropped or gone.
    pub present: FscSeats,
    /// Load: what a game saved. It may come from another player, so check it.
    pub state: FscBytes,
    /// Start: how many players there are.
    pub player_count: usize,
    /// Step: how many events there are.
    pub event_count: usize,
    /// Step: how many commands there are.
    pub command_count: usize,
    /// What to do.
    pub kind: FscTaskKind,
    /// Step: the server frame that it belongs to. Input: the frame that the input counts in.
    pub frame: u32,
    /// Step: whether it is a guess. It must change the state as a confirmed step would. In a game
    /// without rollback it is run again, and sounds and results should wait for that.
    pub predicted: bool,
    /// Step: whether one of this number was confirmed before a repair, so that its sounds were played.
    pub repeated: bool,
    /// Keep and Restore: which copy, from 0.
    pub slot: u32,
    /// Step: how many inputs there are.
    pub input_count: usize,
    /// Which instance of the game it is for. It is 0, except under the determinism checker.
    pub game: u32,
    /// Start, under the determinism checker: whether that instance must first be made anew.
    pub new_game: bool,
}

/// One player's input in a step.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscInput {
    /// What the player gave. Nobody has checked it.
    pub bytes: FscBytes,
    /// Its seat, which stands for its machine.
    pub seat: u32,
    /// Which of the players on that machine it is, from 0 to 7.
    pub player: u32,
    /// Whether it is a guess at another machine's input. The state must not depend on this.
    pub predicted: bool,
}

/// A player who is there at the start.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscPlayer {
    /// Its start data.
    pub data: FscBytes,
    /// Its seat.
    pub seat: u32,
}

/// A player's command, as every client executes it.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscCommand {
    /// What was sent. Nobody has checked it: ignore one that is malformed or breaks the rules.
    pub payload: FscBytes,
    /// Who sent it. The relay vouches for this.
    pub seat: u32,
}

/// What happens in a step besides commands. Skip a kind that you do not know.
#[repr(i32)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FscStepEventKind {
    /// Nothing.
    #[default]
    Other = 0,
    /// A player took a free seat after the start.
    Joined = 1,
    /// A player lost its connection, and may return.
    Dropped = 2,
    /// A dropped player is back.
    Returned = 3,
    /// A player left for good.
    Left = 4,
    /// The relay took a player out for good.
    Removed = 5,
    /// This is the last step before a pause, which the seat asked for.
    Paused = 6,
    /// This is the first step after a pause.
    Resumed = 7,
    /// This is the last step of the match.
    Ended = 8,
    /// Comes just before Resumed if the pause had its longest time, and no player ended it.
    PauseExpired = 9,
}

/// Something other than a command that every client sees at the same step.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct FscStepEvent {
    /// Joined: the player's start data.
    pub data: FscBytes,
    /// What happens.
    pub kind: FscStepEventKind,
    /// Whom it is about, for every kind but Resumed, PauseExpired and Ended.
    pub seat: u32,
    /// Removed: why.
    pub removal_reason: FscRemovalReason,
    /// Ended: why.
    pub end_reason: FscEndReason,
}

/// The task that the game is doing, in the form in which it is lent.
#[derive(Debug, Default)]
pub(crate) struct CurrentTask {
    pub(crate) task: FscTask,
    pub(crate) params: FscMatch,
    pub(crate) players: Vec<FscPlayer>,
    pub(crate) events: Vec<FscStepEvent>,
    pub(crate) commands: Vec<FscCommand>,
    pub(crate) inputs: Vec<FscInput>,
    /// By seat. It has the size of the match that was started last.
    pub(crate) held: Vec<FscBytes>,
    loans: Loans,
}

impl CurrentTask {
    pub(crate) fn replace(&mut self, task: Option<&Task<'_>>) {
        self.task = FscTask::default();
        self.loans.recall();
        self.task.kind = match task {
            Some(Task::Start(start)) => self.describe_start(start),
            Some(Task::Step(step)) => self.describe_step(step),
            Some(Task::Checksum(_)) => FscTaskKind::Checksum,
            Some(Task::Describe(_)) => FscTaskKind::Describe,
            Some(Task::Save(_)) => FscTaskKind::Save,
            Some(Task::Load { bytes, .. }) => {
                self.task.state = self.loans.bytes(bytes);
                FscTaskKind::Load
            }
            Some(Task::Input { frame, .. }) => {
                self.task.frame = frame.0;
                FscTaskKind::Input
            }
            Some(Task::Keep(slot)) => self.describe_slot(*slot, FscTaskKind::Keep),
            Some(Task::Restore(slot)) => self.describe_slot(*slot, FscTaskKind::Restore),
            Some(Task::Undo(step)) => self.describe_news(*step, FscTaskKind::Undo),
            Some(Task::Confirm(step)) => self.describe_news(*step, FscTaskKind::Confirm),
            _ => FscTaskKind::Other,
        };
    }

    fn describe_slot(&mut self, slot: usize, kind: FscTaskKind) -> FscTaskKind {
        self.task.slot = slot as u32;
        kind
    }

    fn describe_news(&mut self, step: u64, kind: FscTaskKind) -> FscTaskKind {
        self.task.step = step;
        kind
    }

    fn describe_start(&mut self, start: &Start) -> FscTaskKind {
        self.params = FscMatch::of(start.params(), &mut self.loans);
        self.held = vec![FscBytes::default(); start.params().seats()];
        let players = start.players().map(|(seat, data)| FscPlayer {
            data: self.loans.bytes(data),
            seat: seat.0.into(),
        });
        self.players = players.collect();
        let seats = start.players().map(|(seat, _)| seat);
        self.task.present = seats.collect::<frame_sync_client::SeatSet>().into();
        self.task.seed = start.seed();
        self.task.player_count = self.players.len();
        FscTaskKind::Start
    }

    fn describe_step(&mut self, step: &Step<'_>) -> FscTaskKind {
        let loans = &mut self.loans;
        self.events.clear();
        self.events
            .extend(step.events().map(|event| describe_event(event, loans)));
        self.commands.clear();
        self.commands
            .extend(step.commands().map(|command| FscCommand {
                payload: loans.bytes(command.payload()),
                seat: command.seat().0.into(),
            }));
        for (held, seat) in self.held.iter_mut().zip(0..) {
            *held = loans.bytes(step.held(Seat(seat)));
        }
        self.inputs.clear();
        self.inputs.extend(step.inputs().map(|input| FscInput {
            bytes: loans.bytes(input.bytes()),
            seat: input.seat().0.into(),
            player: input.player() as u32,
            predicted: input.is_predicted(),
        }));
        self.task = FscTask {
            repeated: step.is_repeated(),
            input_count: self.inputs.len(),
            step: step.number(),
            frame: step.frame().0,
            present: step.present().into(),
            predicted: step.is_predicted(),
            event_count: self.events.len(),
            command_count: self.commands.len(),
            ..self.task
        };
        FscTaskKind::Step
    }

    pub(crate) fn of_kind(&self, kind: FscTaskKind) -> Result<&Self> {
        (self.task.kind == kind)
            .then_some(self)
            .ok_or_else(|| not_current(kind))
    }
}

pub(crate) fn not_current(kind: FscTaskKind) -> Failure {
    FscStatus::WrongState.because(format_args!(
        "this call is for a {kind:?} task, and fsc_client_next_task last gave something else"
    ))
}

fn describe_event(event: StepEvent<'_>, loans: &mut Loans) -> FscStepEvent {
    use FscStepEventKind as Kind;
    let about = |kind, seat: Seat| FscStepEvent {
        kind,
        seat: seat.0.into(),
        ..FscStepEvent::default()
    };
    match event {
        StepEvent::Joined { seat, data, .. } => FscStepEvent {
            data: loans.bytes(data),
            ..about(Kind::Joined, seat)
        },
        StepEvent::Dropped { seat, .. } => about(Kind::Dropped, seat),
        StepEvent::Returned { seat, .. } => about(Kind::Returned, seat),
        StepEvent::Left { seat, .. } => about(Kind::Left, seat),
        StepEvent::Removed { seat, reason, .. } => FscStepEvent {
            removal_reason: reason.into(),
            ..about(Kind::Removed, seat)
        },
        StepEvent::Paused { seat, .. } => about(Kind::Paused, seat),
        StepEvent::PauseExpired => about(Kind::PauseExpired, Seat(0)),
        StepEvent::Resumed => about(Kind::Resumed, Seat(0)),
        StepEvent::Ended { reason, .. } => FscStepEvent {
            end_reason: reason.into(),
            ..about(Kind::Ended, Seat(0))
        },
        _ => FscStepEvent::default(),
    }
}
