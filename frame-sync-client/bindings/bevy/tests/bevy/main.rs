//! Headless Bevy apps: in a match on a real relay, and in virtual time.

#[path = "../../examples/duel/rules.rs"]
mod rules;
mod state;

use std::time::{Duration, SystemTime};

use bevy_app::{App, Update};
use bevy_ecs::prelude::*;
use bevy_state::prelude::{State, in_state};
use frame_sync_bevy::{
    CurrentStep, FrameSyncPlugin, MatchEffect, MatchEvent, MatchState, MatchStep, executor,
};
use frame_sync_client::{
    Claims, Client, Config, Effect, Event, Link, OperationExecutor, OutcomeKind, Params, Role, Seat,
};
use relay_server::{Secret, Server};
use rules::{Hit, Position, Scores, Ship};

fn params() -> Params {
    Params::new("duel", 2).with_tick_hz(60).with_multiple(1)
}

#[derive(Resource, Default)]
struct Seen {
    states: Vec<MatchState>,
    events: Vec<Event>,
    effects: Vec<Effect<Hit>>,
}

fn watch(
    (mut seen, state): (ResMut<Seen>, Res<State<MatchState>>),
    mut events: MessageReader<MatchEvent>,
    mut effects: MessageReader<MatchEffect<Hit>>,
) {
    seen.states.push(**state);
    seen.states.dedup();
    seen.events.extend(events.read().map(|it| it.0.clone()));
    seen.effects.extend(effects.read().map(|it| it.0.clone()));
}

fn cheat(step: Res<CurrentStep>, mut ships: Query<&mut Position, With<Ship>>) {
    if step.get().number() == 100 {
        ships.iter_mut().for_each(|mut position| position.0 += 7);
    }
}

#[test]
fn two_apps_roll_back_on_lte_and_end_in_one_state_after_a_desync() {
    let secret = Secret::from_text("at least thirty-two bytes of random text").unwrap();
    let config = relay_server::Config::new(secret.clone());
    let server = Server::bind("127.0.0.1:0".parse().unwrap(), config).unwrap();
    let deadline = SystemTime::now() + Duration::from_secs(90);
    // A duel has no majority, so a third app says who is right.
    let roles = [Role::Referee, Role::Player(Seat(0)), Role::Player(Seat(1))];
    let mut apps = roles.map(|role| {
        let relays = [server.local_addr().to_string()];
        let ticket = Claims::new(params(), role, relays, deadline).sign(&secret);
        let config = match role.seat() {
            Some(seat) => Config::default().link(Link::lte(), seat.0.into()),
            None => Config::default(),
        };
        let mut app = App::new();
        app.add_plugins(rules::plugin)
            .insert_non_send(Client::join(ticket.unwrap().as_str(), config).unwrap())
            .init_resource::<Seen>()
            .add_systems(Update, watch);
        app
    });
    apps[2].add_systems(MatchStep, cheat.before(rules::steer));

    let has_ended = |app: &App| *app.world().resource::<State<MatchState>>() == MatchState::Ended;
    while !apps.iter().all(has_ended) {
        assert!(SystemTime::now() < deadline, "the match does not end");
        apps.iter_mut().for_each(App::update);
        std::thread::sleep(Duration::from_millis(8));
    }

    let scores = apps[0].world().resource::<Scores>().0.clone();
    assert!(scores.iter().all(|score| *score > 0), "{scores:?}");
    for (app, is_cheater) in apps[1..].iter().zip([false, true]) {
        let (seen, client) = (
            app.world().resource::<Seen>(),
            app.world().non_send::<Client>(),
        );
        assert!(client.stats().rollbacks > 10, "{:?}", client.stats());
        assert!(seen.states.contains(&MatchState::Playing));
        let is_repair = |event: &Event| {
            matches!(
                event,
                Event::Repaired {
                    snapshot: Some(_),
                    ..
                }
            )
        };
        assert_eq!(seen.events.iter().any(is_repair), is_cheater);
        let outcome = seen.events.iter().find_map(|event| match event {
            Event::Ended { outcome, .. } => outcome.clone(),
            _ => None,
        });
        let outcome = outcome.unwrap();
        assert_eq!(outcome.kind, OutcomeKind::Agreed);
        assert_eq!(outcome.result.as_ref(), Some(&scores));
    }
    let effects = &apps[1].world().resource::<Seen>().effects;
    let count = |is: fn(&&Effect<Hit>) -> bool| effects.iter().filter(is).count();
    let confirmed = count(|effect| matches!(effect, Effect::Confirm(_)));
    assert_eq!(confirmed, usize::from(scores[0] + scores[1]));
    assert_eq!(count(|it| matches!(it, Effect::Play(_))) * 2, effects.len());

    let [referee, one, other] = apps.map(|app| executor(app).checksum().unwrap());
    assert_eq!([one, other], [referee; 2]);
}

#[test]
fn a_system_that_runs_while_playing_always_has_a_client() {
    let needs_client = |client: Option<NonSend<Client>>| assert!(client.is_some());
    let mut app = App::new();
    app.add_plugins(FrameSyncPlugin::lockstep())
        .add_systems(Update, needs_client.run_if(in_state(MatchState::Playing)))
        .insert_non_send(Client::offline(Params::new("solo", 1), Config::default()).unwrap());
    let state = |app: &App| **app.world().resource::<State<MatchState>>();
    let deadline = SystemTime::now() + Duration::from_secs(90);
    while state(&app) != MatchState::Playing {
        assert!(SystemTime::now() < deadline, "the match does not start");
        app.update();
    }
    app.world_mut().remove_non_send::<Client>();
    app.update();
    assert_eq!(state(&app), MatchState::Idle);
}
