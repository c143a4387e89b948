//! Updates the world's client, and shows how it stands as a state and as messages.

use bevy_ecs::prelude::*;
use bevy_state::prelude::{NextState, State, StateTransition, States};
use frame_sync_client::{Client, Event, State as ClientState};

use crate::effects::{self, News};
use crate::game::Game;
use crate::schedules::ConfirmedStep;

/// The system that updates the client and runs the steps that are due. It is in `RunFixedMainLoop`:
/// after input has been read, and before `Update`.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct FrameSyncSystems;

/// Where the client stands with its match, as its [`State`](ClientState) says. It changes in
/// [`FrameSyncSystems`].
#[derive(States, Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MatchState {
    /// The world has no client.
    #[default]
    Idle,
    /// Looking for the match.
    Connecting,
    /// Waiting for the start.
    Lobby,
    /// In the match.
    Playing,
    /// Out of touch with the relay, and trying to get back.
    Reconnecting,
    /// Waiting for the history or the snapshot that its state will be built from.
    Restoring,
    /// The match is over.
    Ended,
    /// This client has left the match.
    Left,
    /// The client has given up; a [`MatchEvent`] says why.
    Failed,
}

impl MatchState {
    fn of(client: &Client) -> Self {
        match client.state() {
            ClientState::Connecting => Self::Connecting,
            ClientState::Lobby => Self::Lobby,
            ClientState::Reconnecting => Self::Reconnecting,
            ClientState::Restoring => Self::Restoring,
            ClientState::Ended => Self::Ended,
            ClientState::Left => Self::Left,
            ClientState::Failed => Self::Failed,
            // Systems that run while playing may count on what `MatchStart` makes.
            _ if client.progress().frame().is_none() => Self::Restoring,
            _ => Self::Playing,
        }
    }
}

/// News for the game's UI. It must not steer the rules.
#[derive(Message, Clone, Debug, PartialEq, Eq)]
pub struct MatchEvent(pub Event);

pub(crate) fn update(world: &mut World) {
    // The rules cannot reach the client meanwhile, as they must not: it differs between machines.
    let Some(mut client) = world.remove_non_send::<Client>() else {
        return enter(world, MatchState::Idle);
    };
    if client.stats().steps == 0 {
        world.insert_resource(ConfirmedStep::default());
        effects::tell(world, News::NewMatch);
    }
    client.update(&mut Game(&mut *world));
    effects::tell(world, News::UpdateEnded);
    // Read before the events, since the last event comes with the last state.
    let state = MatchState::of(&client);
    world.write_message_batch(std::iter::from_fn(|| client.poll_event()).map(MatchEvent));
    world.insert_non_send(client);
    enter(world, state);
}

/// Does not wait for the next frame, or this one's `Update` would be playing with no client.
fn enter(world: &mut World, state: MatchState) {
    if *world.resource::<State<MatchState>>() != state {
        world.resource_mut::<NextState<MatchState>>().set(state);
        world.run_schedule(StateTransition);
    }
}
