#![doc = include_str!("../README.md")]

mod effects;
mod game;
mod plugin;
mod schedules;
mod session;
mod state;
mod synced;

pub use effects::{EffectWriter, MatchEffect};
pub use game::executor;
pub use plugin::{FrameSyncPlugin, SyncApp};
pub use schedules::{
    ConfirmedStep, CurrentStep, LocalInputs, MatchSetup, MatchStart, MatchStep, ReadInput,
};
pub use session::{FrameSyncSystems, MatchEvent, MatchState};
pub use synced::{SyncId, SyncIds, Synced};
