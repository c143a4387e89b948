//! `cargo run --example duel [TICKET]` plays with no window: on a relay, or else against a ship at rest.

mod rules;

use std::time::Duration;

use bevy_app::{App, AppExit, ScheduleRunnerPlugin, Update};
use bevy_ecs::prelude::*;
use frame_sync_bevy::{MatchEffect, MatchEvent};
use frame_sync_client::{Client, Config, Effect, Event, Params, Seat};
use rules::{Hit, Scores};

fn main() -> Result<AppExit> {
    let client = match std::env::args().nth(1) {
        Some(ticket) => Client::join(&ticket, Config::default())?,
        None => practice()?,
    };
    Ok(App::new()
        .add_plugins(ScheduleRunnerPlugin::run_loop(Duration::from_millis(16)))
        .add_plugins(rules::plugin)
        .insert_non_send(client)
        .add_systems(Update, (announce, exit))
        .run())
}

fn practice() -> Result<Client> {
    let params = Params::new("duel", 2).with_tick_hz(60).with_multiple(1);
    let mut client = Client::offline(params, Config::default())?;
    client.switch_seat(Seat(1));
    client.ready(b"")?;
    client.switch_seat(Seat(0));
    Ok(client)
}

fn announce(mut effects: MessageReader<MatchEffect<Hit>>) {
    for effect in effects.read() {
        if let Effect::Play(Hit(seat, score)) = effect.0 {
            println!("seat {seat} scores hit {score}");
        }
    }
}

fn exit(
    mut events: MessageReader<MatchEvent>,
    scores: Res<Scores>,
    mut exit: MessageWriter<AppExit>,
) {
    for MatchEvent(event) in events.read() {
        match event {
            Event::Ended { .. } => {
                println!("the scores are {:?}", scores.0);
                exit.write(AppExit::Success);
            }
            Event::Failed(error) => {
                eprintln!("{error}");
                exit.write(AppExit::error());
            }
            _ => {}
        }
    }
}
