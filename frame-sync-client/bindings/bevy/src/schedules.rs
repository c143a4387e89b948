//! The schedules that hold a game's rules, and the resources that they read.

use std::ops::{Deref, DerefMut};

use bevy_ecs::prelude::*;
use bevy_ecs::schedule::ScheduleLabel;
use frame_sync_client::{Inputs, OwnedStep, Start, Step};

/// Builds the initial state from [`MatchSetup`]. Every [`Synced`](crate::Synced) entity is gone by
/// then, and every synced resource has its default. It runs again if the match must be rerun.
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct MatchStart;

/// Runs once for each logic step, with [`CurrentStep`].
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct MatchStep;

/// With rollback, runs once for each frame of the match, to fill [`LocalInputs`].
#[derive(ScheduleLabel, Clone, Debug, PartialEq, Eq, Hash)]
pub struct ReadInput;

/// The match's seed, parameters and first players. It exists from [`MatchStart`] on.
#[derive(Resource, Debug)]
pub struct MatchSetup(pub(crate) Start);

impl Deref for MatchSetup {
    type Target = Start;

    fn deref(&self) -> &Start {
        &self.0
    }
}

/// The step that [`MatchStep`] is running.
#[derive(Resource, Debug, Default)]
pub struct CurrentStep(pub(crate) OwnedStep);

impl CurrentStep {
    /// The step, with its commands, inputs and events.
    pub fn get(&self) -> Step<'_> {
        self.0.get()
    }
}

/// Where a system of [`ReadInput`] pushes each local player's input.
#[derive(Resource, Debug, Default)]
pub struct LocalInputs(pub(crate) Inputs);

impl Deref for LocalInputs {
    type Target = Inputs;

    fn deref(&self) -> &Inputs {
        &self.0
    }
}

impl DerefMut for LocalInputs {
    fn deref_mut(&mut self) -> &mut Inputs {
        &mut self.0
    }
}

/// The last step that is final. It differs between machines, so [`MatchStep`] must not read it.
#[derive(Resource, Debug, Default)]
pub struct ConfirmedStep(pub(crate) Option<u64>);

impl ConfirmedStep {
    /// Whether no rollback can undo `step`.
    pub fn includes(&self, step: u64) -> bool {
        self.0 >= Some(step)
    }
}

/// Whether the game has rollback.
#[derive(Resource, Debug)]
pub(crate) struct HasRollback(pub(crate) bool);
