//! Saving, loading and rolling back a world.

use std::time::{Duration, Instant};

use bevy_app::App;
use bevy_ecs::prelude::*;
use frame_sync_bevy::{
    CurrentStep, FrameSyncPlugin, MatchStart, MatchStep, SyncApp, Synced, executor,
};
use frame_sync_client::{
    Client, Config, DivergenceKind, OperationExecutor, Replay, Seat, check_determinism,
};
use serde::{Deserialize, Serialize};

use super::{params, rules};

/// Plays two seconds offline, and gives the game and its replay.
fn play(app: App) -> (impl OperationExecutor, Replay) {
    let mut client = Client::offline(params(), Config::default()).unwrap();
    client.switch_seat(Seat(1));
    client.ready(b"").unwrap();
    let (mut game, began) = (executor(app), Instant::now());
    for update in 0..120 {
        client.update_at(began + Duration::from_millis(17) * update, &mut game);
    }
    (
        game,
        Replay::from_bytes(client.replay_bytes().unwrap()).unwrap(),
    )
}

fn duel() -> App {
    let mut app = App::new();
    app.add_plugins(rules::plugin);
    app
}

#[derive(Component, Clone, Serialize, Deserialize)]
#[require(Shield)]
struct Unit(u64);

#[derive(Component, Clone, Default, Serialize, Deserialize)]
struct Shield;

#[derive(Resource, Clone, Default, Serialize, Deserialize)]
struct Trail(u64);

/// Units come and go and lose their shields, and the trail depends on the order of a query.
fn churn(is_sorted: bool) -> App {
    let rule = move |mut commands: Commands,
                     (step, mut trail): (Res<CurrentStep>, ResMut<Trail>),
                     units: Query<(Entity, &Synced, &Unit, Has<Shield>)>| {
        let (now, mut units) = (step.get().number(), units.iter().collect::<Vec<_>>());
        if is_sorted {
            units.sort_by_key(|(_, synced, ..)| *synced);
        }
        for (entity, _, Unit(born), has_shield) in units {
            trail.0 = trail.0.wrapping_mul(31) ^ born ^ u64::from(has_shield);
            match now - born {
                3 => _ = commands.entity(entity).remove::<Shield>(),
                9 => commands.entity(entity).despawn(),
                _ => {}
            }
        }
        commands.spawn((Synced::default(), Unit(now)));
    };
    let mut app = App::new();
    app.add_plugins(FrameSyncPlugin::rollback())
        .sync_component::<Unit>()
        .sync_component::<Shield>()
        .sync_resource::<Trail>()
        .add_systems(MatchStep, rule);
    app
}

#[test]
fn spawns_despawns_and_removals_survive_snapshots_rollbacks_and_restarts() {
    for new_app in [duel, || churn(true)] {
        let (_, replay) = play(new_app());
        assert_eq!(check_determinism(&replay, || executor(new_app())), Ok(()));
    }
}

#[test]
fn the_checker_finds_a_rule_that_depends_on_the_order_of_a_query() {
    let (_, replay) = play(churn(false));
    let found = check_determinism(&replay, || executor(churn(false))).unwrap_err();
    assert!(matches!(
        found.kind,
        DivergenceKind::Restore | DivergenceKind::Rollback
    ));
}

#[test]
fn a_damaged_snapshot_is_refused_or_changes_the_checksum() {
    let (mut game, _) = play(churn(true));
    let (checksum, mut saved) = (game.checksum(), Vec::new());
    game.snapshots().unwrap().save(&mut saved);
    for index in 0..saved.len() {
        assert!(!game.snapshots().unwrap().load(&saved[..index]));
        for flip in [1, 0x40, 0x80] {
            let mut damaged = saved.clone();
            damaged[index] ^= flip;
            assert!(!game.snapshots().unwrap().load(&damaged) || game.checksum() != checksum);
        }
    }
    assert!(game.snapshots().unwrap().load(&saved));
    assert_eq!(game.checksum(), checksum);
}

#[test]
fn an_entity_keeps_what_is_not_synced_through_a_rollback() {
    #[derive(Component)]
    struct Sprite;

    let mut app = App::new();
    app.add_plugins(FrameSyncPlugin::rollback())
        .add_systems(MatchStart, |mut commands: Commands| {
            commands.spawn((Synced::default(), Sprite));
        })
        .add_systems(MatchStep, |sprites: Query<&Sprite, With<Synced>>| {
            assert_eq!(sprites.count(), 1);
        });
    let mut client = Client::offline(params(), Config::default()).unwrap();
    client.switch_seat(Seat(1));
    client.ready(b"").unwrap();
    let (mut game, began) = (executor(app), Instant::now());
    client.update_at(began, &mut game);
    game.rollback().unwrap().keep(0);
    game.rollback().unwrap().restore(0);
    let progress = client.update_at(began + Duration::from_millis(50), &mut game);
    assert!(progress.steps() > 0);
}

#[test]
fn the_state_is_described_by_entity_and_by_type() {
    let (game, _) = play(duel());
    let state: serde_json::Value = serde_json::from_str(&game.describe().unwrap()).unwrap();
    assert_eq!(state["entities"]["1"]["Ship"]["seat"], 1);
    assert_eq!(state["resources"]["Scores"].as_array().unwrap().len(), 2);
}

#[test]
#[should_panic(expected = "outside MatchStart and MatchStep")]
fn an_entity_that_only_this_machine_would_have_is_refused() {
    duel().world_mut().spawn(Synced::default());
}
