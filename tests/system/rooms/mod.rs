//! Rooms: players who meet by a code, and are given their tickets by the relay.

mod hostile;
mod limits;
mod lobby;
mod matches;
mod recovery;
mod sockets;

use frame_sync_client::{
    Error, Params, Refusal, RefusalKind, RoomConfig, RoomEntry, RoomEvent, RoomState, Ticket,
};
use fsp::sim::HostId;
use test_kit::{Scenario, World, secs};

fn scenario() -> Scenario {
    World::with_players(0).relay_config(|config| config.rooms(true))
}

/// Runs until the player is in the room, or has been turned away.
#[track_caller]
fn enter(world: &mut World, entry: RoomEntry<'_>, config: RoomConfig) -> HostId {
    let id = world.visit(entry, config).unwrap();
    world.wait_for("an answer", secs(15), |world| {
        world.room_events(id).next().is_some()
    });
    id
}

#[track_caller]
fn join(world: &mut World, host: HostId, change: impl FnOnce(RoomConfig) -> RoomConfig) -> HostId {
    let code = world.room(host).code().unwrap().to_string();
    let config = change(world.room_config("Player"));
    enter(world, RoomEntry::Join(&code), config)
}

/// A room of `seats` with so many players, the host first.
#[track_caller]
fn gather(world: &mut World, seats: usize, players: usize) -> Vec<HostId> {
    let config = world.room_config("Player");
    let host = enter(world, RoomEntry::Create(Params::new("any", seats)), config);
    let mut all = vec![host];
    all.extend((1..players).map(|_| join(world, host, |config| config)));
    world.wait_for("all to see all", secs(5), |world| {
        (all.iter()).all(|id| world.room(*id).members().len() == players)
    });
    all
}

fn tickets(world: &World, id: HostId) -> Vec<Ticket> {
    let tickets = world.room_events(id).filter_map(|event| match event {
        RoomEvent::Started(ticket) => Some((**ticket).clone()),
        _ => None,
    });
    tickets.collect()
}

/// Has all get ready and their host start. Gives their tickets.
#[track_caller]
fn start(world: &mut World, all: &[HostId]) -> Vec<Ticket> {
    let before: Vec<_> = all.iter().map(|id| tickets(world, *id).len()).collect();
    for id in all {
        world.room_mut(*id).set_ready(true).unwrap();
    }
    let starter = |world: &World| all.iter().copied().find(|id| world.room(*id).can_start());
    world.wait_for("all to be ready", secs(40), |it| starter(it).is_some());
    world.room_mut(starter(world).unwrap()).start().unwrap();
    world.wait_for("the tickets", secs(10), |world| {
        (all.iter().zip(&before)).all(|(id, had)| tickets(world, *id).len() == had + 1)
    });
    all.iter()
        .map(|id| tickets(world, *id).pop().unwrap())
        .collect()
}

/// Has a client join with each ticket, and runs until all of them play.
#[track_caller]
fn play(world: &mut World, tickets: &[Ticket]) {
    let join = |ticket: &Ticket| world.join_with(ticket.as_str()).unwrap();
    let clients: Vec<_> = tickets.iter().map(join).collect();
    world.wait_for("the first step", secs(10), |world| {
        clients.iter().all(|id| world.bot(*id).is_live())
    });
    for id in clients {
        let _ = world.try_send(id, b"move");
    }
}

/// Runs until the player is out of the room, and gives why.
#[track_caller]
fn failure(world: &mut World, id: HostId) -> Error {
    let failure = |world: &World| match world.room_events(id).next_back() {
        Some(RoomEvent::Failed(error)) => Some(error.clone()),
        _ => None,
    };
    world.wait_for("the failure", secs(30), |it| failure(it).is_some());
    assert_eq!(world.room(id).state(), RoomState::Closed);
    failure(world).unwrap()
}

#[track_caller]
fn assert_refused(world: &mut World, id: HostId, kind: RefusalKind, words: &str) {
    match failure(world, id) {
        Error::Refused(refusal) => assert_says(&refusal, kind, words),
        other => panic!("expected a refusal: {other}"),
    }
}

/// Requires that the last thing which the player asked for be denied in these words.
#[track_caller]
fn assert_denied(world: &mut World, id: HostId, words: &str) {
    world.run(secs(1));
    let denial = world.room_events(id).rev().find_map(|event| match event {
        RoomEvent::Denied(refusal) => Some(refusal.message()),
        _ => None,
    });
    assert!(denial.is_some_and(|it| it.contains(words)), "{denial:?}");
}

#[track_caller]
fn assert_says(refusal: &Refusal, kind: RefusalKind, words: &str) {
    assert_eq!(refusal.kind(), kind, "{refusal}");
    assert!(refusal.message().contains(words), "{refusal}");
}

fn chat_of(world: &World, id: HostId) -> Vec<&str> {
    let lines = world.room_events(id).filter_map(|event| match event {
        RoomEvent::Chat { text, .. } => Some(text.as_str()),
        _ => None,
    });
    lines.collect()
}
