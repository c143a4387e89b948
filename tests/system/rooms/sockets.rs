//! Rooms on real sockets and threads.

use std::time::Instant;

use frame_sync_client::{Client, Config, Room};
use relay_server::Server;
use test_kit::{Bot, Game, ms, secret};

use super::*;
use crate::threaded::play_until;

#[track_caller]
fn wait<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + secs(30);
    loop {
        if let Some(value) = poll() {
            return value;
        }
        assert!(Instant::now() < deadline, "waited in vain");
        std::thread::sleep(ms(5));
    }
}

#[test]
fn with_several_workers_a_room_hears_that_each_match_has_ended() {
    let config = relay_server::Config::new(secret())
        .rooms(true)
        .audience("eu");
    let server = Server::builder(config)
        .workers(4)
        .bind(([127, 0, 0, 1], 0).into())
        .unwrap();
    let relay = format!("localhost:{}", server.local_addr().port());
    let config = RoomConfig::new("game", "1").relay(relay);
    let host = Room::create(Params::new("any", 4), config.clone()).unwrap();
    let code = wait(|| host.code()).to_string();
    let mut rooms = [host, Room::join(&code, config).unwrap()];
    wait(|| (rooms[0].members().len() == 2).then_some(()));
    for _ in 0..4 {
        rooms[1].set_ready(true).unwrap();
        wait(|| rooms[0].can_start().then_some(()));
        rooms[0].start().unwrap();
        let mut bots = rooms.each_mut().map(|room| {
            let ticket = wait(|| match room.poll_event()? {
                RoomEvent::Started(ticket) => Some(ticket),
                _ => None,
            });
            let client = Client::join(ticket.as_str(), Config::default().build("1"));
            Bot::new(client.unwrap(), Game::default())
        });
        play_until(&mut bots, |bots| bots.iter().all(Bot::is_live));
        bots.iter_mut()
            .for_each(|bot| bot.client.finish(b"done").unwrap());
        play_until(&mut bots, |bots| bots.iter().all(Bot::is_over));
        wait(|| (rooms[0].state() == RoomState::Waiting).then_some(()));
    }
    drop(rooms);
    wait(|| (server.stats().rooms == 0).then_some(()));
}
