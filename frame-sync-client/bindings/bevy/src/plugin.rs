//! The plugin, and the registration of what belongs to the match.

use bevy_app::{App, Plugin, RunFixedMainLoop};
use bevy_ecs::entity_disabling::Disabled;
use bevy_ecs::prelude::*;
use bevy_ecs::schedule::{LogLevel, ScheduleBuildSettings, ScheduleLabel, SingleThreadedExecutor};
use bevy_state::app::{AppExtStates, StatesPlugin};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::effects::{self, EffectTypes, MatchEffect};
use crate::game::Kept;
use crate::schedules::{
    ConfirmedStep, CurrentStep, HasRollback, LocalInputs, MatchStart, MatchStep, ReadInput,
};
use crate::session::{self, FrameSyncSystems, MatchEvent, MatchState};
use crate::state::Registry;
use crate::synced::{SyncIds, Synced};

/// Plays the match of the [`Client`](frame_sync_client::Client) that the world holds as non-send data.
/// Add it after `DefaultPlugins`.
#[derive(Debug)]
pub struct FrameSyncPlugin {
    rollback: bool,
}

impl FrameSyncPlugin {
    /// For a game of commands, in which a step runs when its frame has come.
    pub fn lockstep() -> Self {
        Self { rollback: false }
    }

    /// For an action game, which gives input in [`ReadInput`], runs ahead, and is rolled back.
    pub fn rollback() -> Self {
        Self { rollback: true }
    }
}

impl Plugin for FrameSyncPlugin {
    fn build(&self, app: &mut App) {
        if !app.is_plugin_added::<StatesPlugin>() {
            app.add_plugins(StatesPlugin);
        }
        app.world_mut().register_component::<Synced>();
        app.world_mut().register_component::<Disabled>();
        for label in [MatchStart.intern(), MatchStep.intern()] {
            app.edit_schedule(label, |schedule| {
                schedule.set_executor(SingleThreadedExecutor::new());
                schedule.set_build_settings(ScheduleBuildSettings {
                    ambiguity_detection: LogLevel::Error,
                    ..ScheduleBuildSettings::default()
                });
            });
        }
        app.init_schedule(ReadInput)
            .insert_resource(HasRollback(self.rollback))
            .init_resource::<Registry>()
            .init_resource::<EffectTypes>()
            .init_resource::<SyncIds>()
            .init_resource::<Kept>()
            .init_resource::<CurrentStep>()
            .init_resource::<ConfirmedStep>()
            .init_resource::<LocalInputs>()
            .init_state::<MatchState>()
            .add_message::<MatchEvent>()
            .add_systems(RunFixedMainLoop, session::update.in_set(FrameSyncSystems));
    }
}

/// Says what the match's state is made of. All of it is saved, checksummed and rolled back.
pub trait SyncApp {
    /// This component, on the entities that are [`Synced`].
    fn sync_component<T: Component + Clone + Serialize + DeserializeOwned>(&mut self) -> &mut Self;

    /// This resource. It has its default now, and again before each [`MatchStart`].
    fn sync_resource<T>(&mut self) -> &mut Self
    where
        T: Resource + Default + Clone + Serialize + DeserializeOwned;

    /// Lets steps emit effects of this type with an [`EffectWriter`](crate::EffectWriter). They come
    /// out as [`MatchEffect`] messages.
    fn add_effect<E: Clone + PartialEq + Send + Sync + 'static>(&mut self) -> &mut Self;
}

impl SyncApp for App {
    fn sync_component<T: Component + Clone + Serialize + DeserializeOwned>(&mut self) -> &mut Self {
        let mut registry = self.world_mut().get_resource_or_init::<Registry>();
        registry.add_component::<T>();
        self
    }

    fn sync_resource<T>(&mut self) -> &mut Self
    where
        T: Resource + Default + Clone + Serialize + DeserializeOwned,
    {
        let mut registry = self.world_mut().get_resource_or_init::<Registry>();
        registry.add_resource::<T>();
        self.init_resource::<T>()
    }

    fn add_effect<E: Clone + PartialEq + Send + Sync + 'static>(&mut self) -> &mut Self {
        effects::add::<E>(self.world_mut());
        self.add_message::<MatchEffect<E>>()
    }
}
