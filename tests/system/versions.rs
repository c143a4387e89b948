//! A client or relay of release 0.1.0 that meets one of today ends with `Version`.

use std::net::SocketAddr;
use std::sync::mpsc::{Receiver, channel};

use frame_sync_client::RefusalKind;
use test_kit::{Role, Seat, World, ms};

use crate::assert_refused;

/// The first packet of that release's `bots`.
const RELEASED_HELLO: &str = "\
    8062c60100001b14c3b371924791a6f2f38cfe9e2d98b53e752c27a227cdf926ca0beca9fc270000000000000000\
    0000000000000000017d65794a68624763694f694a49557a49314e694a392e65794a6c654841694f6a45334f5467\
    314e54457a4f546773496d316864474e6f496a6f6962534973496e4a6c6247463563794936577949784d6a63754d\
    4334774c6a45364d7a4d7a4d7a41695853776963325668644349364d4377696332566864484d694f6a463981d7b0\
    6be028ae1214e42012f1bd11153d56b56445e4e1c7d99fb2fed38399";
/// A hello of version 2, and what that release's relay answered to it.
const LATER_HELLO: &str = "\
    8012340200006e3776f5daa322a72c698266243676d6a4ff5980e4f98d9deb22143efc7e96220000000000000000\
    0000000000000000020000000000000000000000000000000000000000000000000000000000000000";
const RELEASED_ANSWER: &str = "\
    8212340100006e3776f5daa322a72c698266243676d6a4ff5980e4f98d9deb22143efc7e96220000000000000000\
    000000000000000000";

/// How that release says "wrong version". Its relay answers no hello that is shorter than this, and
/// its client knows no other form.
fn wrong_version(hello: &[u8], own_version: u8) -> Option<Vec<u8>> {
    let (route, echo) = (&hello[1..3], &hello[4..38]);
    let hint = [&[0x82], route, &[own_version], echo, &[0; 17]].concat();
    (hello[0] == 0x80 && hello[3] != own_version && hint.len() <= hello.len()).then_some(hint)
}

/// Each datagram that is sent to `address`, with its sender.
fn datagrams_to(world: &mut World, address: SocketAddr) -> Receiver<(SocketAddr, Vec<u8>)> {
    let (sender, receiver) = channel();
    world.network().set_tap(move |_, from, to, bytes| {
        if to == address {
            sender.send((from, bytes.to_vec())).ok();
        }
    });
    receiver
}

#[test]
fn a_released_client_is_told_the_relays_version() {
    let mut world = World::with_players(1).empty();
    let (client, relay) = (([198, 51, 100, 9], 9).into(), world.relay_address(0));
    let answers = datagrams_to(&mut world, client);
    let hello = hex::decode(RELEASED_HELLO).unwrap();
    world.network().inject(client, relay, &hello);
    world.run(ms(100));
    let expected = wrong_version(&hello, fsp::PROTOCOL_VERSION).unwrap();
    assert_eq!(Vec::from_iter(answers.try_iter()), [(relay, expected)]);
}

#[test]
fn a_client_that_meets_a_released_relay_ends_with_version() {
    let recorded = wrong_version(&hex::decode(LATER_HELLO).unwrap(), 1);
    assert_eq!(hex::encode(recorded.unwrap()), RELEASED_ANSWER);

    let mut world = World::with_players(1).empty();
    let relay = world.relay_address(0);
    world.kill_relay(0);
    let hellos = datagrams_to(&mut world, relay);
    let id = world.join(Role::Player(Seat(0)));
    for _ in 0..100 {
        world.run(ms(10));
        for (client, hello) in hellos.try_iter() {
            let answer = wrong_version(&hello, 1).expect("the released relay would not answer");
            world.network().inject(relay, client, &answer);
        }
    }
    assert_refused(&mut world, id, RefusalKind::Version, &["the server's 1"]);
}
