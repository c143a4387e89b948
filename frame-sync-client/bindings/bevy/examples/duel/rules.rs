//! Ships on a ring shoot at each other. Whoever has the most hits after the last step wins.

use bevy_app::App;
use bevy_ecs::prelude::*;
use frame_sync_bevy::{
    ConfirmedStep, CurrentStep, EffectWriter, FrameSyncPlugin, LocalInputs, MatchSetup, MatchStart,
    MatchStep, ReadInput, SyncApp, SyncId, SyncIds, Synced,
};
use frame_sync_client::{Client, Seat};
use serde::{Deserialize, Serialize};

const RING: i32 = 120;
const LAST_STEP: u64 = 480;

#[derive(Component, Clone, Serialize, Deserialize)]
pub(crate) struct Ship {
    seat: u8,
}

#[derive(Component, Clone, Serialize, Deserialize)]
pub(crate) struct Position(pub(crate) i32);

#[derive(Component, Clone, Serialize, Deserialize)]
struct Shot {
    from: SyncId,
}

/// Each seat's hits.
#[derive(Resource, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scores(pub(crate) Vec<u8>);

/// A seat's hit, and how many it has with that one.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hit(pub(crate) u8, pub(crate) u8);

pub(crate) fn plugin(app: &mut App) {
    app.add_plugins(FrameSyncPlugin::rollback())
        .sync_component::<Ship>()
        .sync_component::<Position>()
        .sync_component::<Shot>()
        .sync_resource::<Scores>()
        .add_effect::<Hit>()
        .add_systems(MatchStart, launch)
        .add_systems(MatchStep, (steer, fly).chain().run_if(is_on))
        .add_systems(ReadInput, press_buttons)
        .add_systems(bevy_app::Update, report);
}

fn launch(mut commands: Commands, setup: Res<MatchSetup>, mut scores: ResMut<Scores>) {
    scores.0 = vec![0; setup.params().seats()];
    for (Seat(seat), _) in setup.players() {
        let place = Position(i32::from(seat) * 47 % RING);
        commands.spawn((Synced::default(), Ship { seat }, place));
    }
}

fn is_on(step: Res<CurrentStep>) -> bool {
    step.get().number() <= LAST_STEP
}

pub(crate) fn steer(
    mut commands: Commands,
    step: Res<CurrentStep>,
    mut ships: Query<(&Synced, &Ship, &mut Position)>,
) {
    // Sorted, because the order in which shots are spawned gives them their ids.
    for (synced, ship, mut position) in ships.iter_mut().sort::<&Synced>() {
        if let [thrust, fire] = *step.get().input(Seat(ship.seat), 0) {
            position.0 = (position.0 + i32::from(thrust.min(1))) % RING;
            if fire != 0 {
                let shot = Shot { from: synced.id() };
                commands.spawn((Synced::default(), shot, position.clone()));
            }
        }
    }
}

fn fly(
    mut commands: Commands,
    (ids, mut scores, mut hits): (Res<SyncIds>, ResMut<Scores>, EffectWriter<Hit>),
    mut shots: Query<(Entity, &Synced, &Shot, &mut Position), Without<Ship>>,
    ships: Query<(&Synced, &Ship, &Position)>,
) {
    for (entity, _, shot, mut position) in shots.iter_mut().sort::<&Synced>() {
        position.0 = (position.0 + 3) % RING;
        let mut near = ships
            .iter()
            .filter(|(.., at)| (at.0 - position.0).abs() < 2);
        if near.any(|(target, ..)| target.id() != shot.from)
            && let Some((_, shooter, _)) = ids.entity(shot.from).and_then(|it| ships.get(it).ok())
        {
            let score = &mut scores.0[usize::from(shooter.seat)];
            *score = score.saturating_add(1);
            hits.emit(Hit(shooter.seat, *score));
            commands.entity(entity).despawn();
        }
    }
}

/// Stands in for a gamepad.
fn press_buttons(mut inputs: ResMut<LocalInputs>, mut frames: Local<u32>) {
    *frames += 1;
    inputs.push(&[(*frames % 50 < 30).into(), frames.is_multiple_of(17).into()]);
}

fn report(client: Option<NonSendMut<Client>>, confirmed: Res<ConfirmedStep>, scores: Res<Scores>) {
    if let Some(mut client) = client.filter(|_| confirmed.includes(LAST_STEP)) {
        client.finish(&scores.0).ok(); // The first report stands.
    }
}
