//! A client's identity is sealed to a static key, which it asks for once.

use std::collections::BTreeSet;

use fsp::sim::Link;
use fsp::{Cause, Credentials, Endpoint, Event, Key, Keys, MAX_DATAGRAM, Node};

use crate::world::*;

const GROUP_KEY: [u8; 32] = [3; 32];

/// The keys of servers that share a static key.
struct Group;

impl Keys for Group {
    fn key(&mut self, _identity: &[u8]) -> Option<Key> {
        Some(KEY.into())
    }

    fn static_key(&mut self, _identity: &[u8]) -> Option<Key> {
        Some(GROUP_KEY.into())
    }
}

fn server_with(seed: u8, static_keys: &[[u8; 32]]) -> Endpoint {
    let mut server = Endpoint::server(config(), [seed; 32], Group).unwrap();
    server.set_static_keys(
        &static_keys
            .iter()
            .map(|&key| key.into())
            .collect::<Vec<_>>(),
    );
    server
}

/// A link with a round trip of 40 ms.
fn link() -> Link {
    Link::perfect().delay(ms(20))
}

/// Connects the same client once more, and gives the round trips that it took.
fn reconnect(world: &mut World, credentials: &Credentials) -> u128 {
    world.client().close(0, "");
    world.run(secs(2));
    let (now, client) = (world.network.now(), world.client());
    let id = client
        .endpoint
        .connect(now, &[server_address()], credentials);
    client.connections.push(id.unwrap());
    client.events.clear();
    let took = world.run_until(secs(1), |world| world.client().is_connected());
    took.as_millis() / 40
}

#[test]
fn an_identity_shows_only_as_one_of_three_lengths() {
    let mut lens = BTreeSet::new();
    for len in (8..1_083).step_by(43).chain([1_083]) {
        let mut world = World::new(1, config());
        let (capture, identity) = (world.capture(), pattern(len, 0));
        let credentials = Credentials::new(&identity, KEY.into());
        world.dial(link(), config(), &credentials, &[server_address()]);
        world.run_until(secs(1), |world| world.client().is_connected());
        for Datagram { bytes, .. } in capture.all() {
            assert!((identity.chunks_exact(8)).all(|part| !bytes.windows(8).any(|w| w == part)));
        }
        lens.insert(capture.to(server_address())[1].len());
    }
    assert_eq!(Vec::from_iter(lens), [500, 1_000, 1_200]);
}

#[test]
fn the_longest_identity_fits_beside_the_largest_settings() {
    let (day, gib) = (secs(86_400), 1 << 30);
    let largest = config().timeout(day).keep_alive(day);
    let largest = largest.max_message(gib).receive_buffer(gib);
    let mut world = World::new(1, largest.clone());
    let credentials = Credentials::new(&[1; 1_083], KEY.into());
    let largest = largest.ack_profile(fsp::AckProfile::WiFi);
    world.dial(link(), largest, &credentials, &[server_address()]);
    world.run_until(secs(1), |world| world.client().is_connected());
}

#[test]
fn a_static_key_is_used_again_only_with_the_same_credentials() {
    let mut world = World::connected(link());
    assert_eq!(reconnect(&mut world, &credentials()), 2);
    let other = Credentials::new(b"bob", KEY.into());
    assert_eq!(reconnect(&mut world, &other), 3);
}

#[test]
fn another_server_costs_a_round_trip_only_if_it_lacks_the_static_key() {
    let mut world = World::with_server(1, server_with(1, &[[4; 32], GROUP_KEY]));
    world.join(link());
    world.run(secs(1));
    world.server.endpoint = server_with(2, &[[5; 32], GROUP_KEY, [6; 32]]);
    assert_eq!(reconnect(&mut world, &credentials()), 2);
    world.server.endpoint = server_with(3, &[[5; 32]]);
    assert_eq!(reconnect(&mut world, &credentials()), 3);
}

#[test]
fn a_wrong_key_is_counted_and_gets_only_hints_no_larger_than_its_hellos() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    let wrong = Credentials::new(b"alice", [8; 32].into());
    world.dial(link(), config(), &wrong, &[server_address()]);
    world.run(secs(3));
    assert_eq!(world.client().cause(), Some(&Cause::WrongKey));
    let (hellos, answers) = (capture.to(server_address()), capture.to(address(2)));
    assert_eq!(world.server.endpoint.wrong_keys(), hellos.len() as u64 - 1);
    for (hello, answer) in hellos.iter().zip(&answers) {
        assert!(answer[0] == 0x82 && answer.len() <= hello.len());
    }

    let (now, server) = (world.network.now(), &mut world.server.endpoint);
    for hello in &hellos[..2] {
        server.receive(now, address(9).into(), &mut hello[..86].to_vec());
        assert!(server.poll_transmit(now, &mut [0; MAX_DATAGRAM]).is_none());
    }
}

#[test]
fn a_server_that_answers_from_another_address_is_reached() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    world.dial(Link::perfect(), config(), &credentials(), &[address(99)]);
    for sent in 0..3 {
        world.run(ms(1));
        let packet = &capture.to(address(99))[sent];
        world.network.inject(address(2), server_address(), packet);
    }
    world.run(ms(1));
    assert!(matches!(world.server.events[..], [Event::Incoming(_)]));
}

/// Offers the client a false key in the server's name, as an answer to its last hello.
fn forge_offer(world: &mut World, capture: &Capture, key: &[u8]) {
    let sent = capture.to(server_address());
    let hello = sent.iter().rfind(|packet| packet[0] == 0x80).unwrap();
    let mut hint = [&[0x82], &hello[1..38], &[3], &[9; 16], key].concat();
    let now = world.network.now();
    (world.client()).receive(now, server_address().into(), &mut hint);
}

#[test]
fn a_forger_who_answers_every_hello_does_not_stop_a_connect() {
    // Before the server or after it; with a new key, or with one that has the true key's id.
    for (delay, has_true_id) in [(1, false), (1, true), (45, false), (45, true)] {
        let mut world = World::new(1, config());
        let capture = world.capture();
        world.join(link());
        let mut answered = 0;
        while !world.client().is_connected() {
            assert!(world.network.elapsed() < secs(5), "{delay}, {has_true_id}");
            world.run(ms(delay));
            let sent = capture.to(server_address()).len();
            if std::mem::replace(&mut answered, sent) < sent {
                let mut key = pattern(32, sent);
                if let Some(hint) = capture.to(address(2)).first().filter(|_| has_true_id) {
                    key[..4].copy_from_slice(&hint[55..59]);
                }
                forge_offer(&mut world, &capture, &key);
            }
        }
    }
}

#[test]
fn a_flood_of_forged_keys_drives_no_flood_of_hellos_and_leaves_no_harm() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    world.join(link());
    for salt in 0..2_000 {
        world.run(ms(1));
        forge_offer(&mut world, &capture, &pattern(32, salt));
    }
    assert!(capture.to(server_address()).len() < 20);
    // Two of the longest waits between hellos, and the handshake.
    world.run_until(ms(1_300), |world| world.client().is_connected());
}
