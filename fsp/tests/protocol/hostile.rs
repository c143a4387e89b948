//! Strangers change nothing, and a peer that breaks the rules ends only its own connection.

use fsp::sim::{Link, Rng};
use fsp::{Cause, Channel, Event};

use crate::raw_client::{RawClient, varint};
use crate::world::*;

#[test]
fn random_truncated_replayed_altered_and_oversized_datagrams_change_nothing() {
    let play = |attack: bool| {
        let mut world = World::new(1, config());
        let (capture, mut random) = (world.capture(), Rng::new(1));
        world.join(Link::lan());
        world.run(ms(10));
        for round in 0..100 {
            world.up(Channel::URGENT, &pattern(8, round));
            world.play(1);
            let seen = capture.all();
            for _ in 0..if attack { 30 } else { 0 } {
                let Datagram {
                    from,
                    to,
                    mut bytes,
                } = seen[random.below(seen.len() as u64) as usize].clone();
                let at = random.below(bytes.len() as u64) as usize;
                match random.below(5) {
                    0 => bytes = pattern(at, random.below(1 << 20) as usize),
                    1 => bytes.truncate(at),
                    2 => bytes[at] ^= 1 << random.below(8),
                    3 => bytes.resize(1_201 + at, 0),
                    _ => {}
                }
                let from = if random.chance(0.5) { from } else { address(9) };
                let now = world.network.now();
                let host = if to == server_address() {
                    &mut world.server
                } else {
                    world.client()
                };
                fsp::Node::receive(host, now, from.into(), &mut bytes);
            }
        }
        assert!(matches!(world.server.events[..], [Event::Incoming(_)]));
        let (server, client) = (world.server.stats(), world.client().stats());
        let counts = [
            server.bytes_sent,
            server.bytes_received,
            client.bytes_sent,
            client.bytes_received,
        ];
        (
            counts,
            world.server.received(Channel::URGENT).to_vec(),
            world.client().received(Channel::URGENT).to_vec(),
        )
    };
    assert_eq!(play(true), play(false));
}

#[test]
fn each_broken_rule_ends_the_connection_and_is_named() {
    let beyond_credit = [&[0xa0], &varint(1 << 20)[..], b"x"].concat();
    let too_large = [&[0x80, 0, 0], &varint((16 << 20) + 1)[..]].concat();
    let endless_length = [&[0x80, 0, 0], &[0xff; 9][..]].concat();
    let cases: [(&[u8], &str); 11] = [
        (&[0x0b], "unknown or cut short"),
        (&[0x90, 0, 0, 5, 1], "unknown or cut short"),
        (&[0x87, 0, 0, 0], "channel that was not agreed"),
        (&beyond_credit, "beyond the credit"),
        (&too_large, "max_message"),
        (&endless_length, "max_message"),
        (&[0x40, 0, 1], "never sent"),
        (&[0x50, 0, 0, 2, 0, 0], "never sent"),
        (&[0x40, 0, 0, 0x40, 0, 0], "two acks"),
        (&[0x04, 100], "never sent"),
        (&[0x08], "a client sent an accept"),
    ];
    for (payload, named) in cases {
        let mut client = RawClient::connect(config());
        client.send(payload);
        let cause = client.cause();
        assert!(
            matches!(&cause, Some(Cause::Protocol { reason, .. }) if reason.contains(named)),
            "{payload:x?}: {cause:?}"
        );
    }
}

#[test]
fn a_short_offset_in_a_long_overtaken_packet_is_not_misread() {
    let mut client = RawClient::connect(config());
    client.number += 1;
    let held_back = client.number;
    let stream = [&varint(997)[..], &[0; 997], &[0]].concat();
    for thousand in 0..65 {
        client.send(&[&[0xa0], &varint(1_000 * thousand)[..], &stream].concat());
    }
    // Offset 0 in 16 bits, which now looks like 65,536.
    client.send_as(held_back, &[&[0x80, 0, 0], &stream[..]].concat());
    client.send(&[&[0xa0], &varint(65_000)[..], &[0; 536]].concat());
    assert_eq!(
        std::iter::from_fn(|| client.server_reads(Channel::URGENT)).count(),
        2 * 65 + 536
    );
}

#[test]
fn a_peer_that_opens_endless_gaps_still_gets_acks_that_fit() {
    let mut client = RawClient::connect(config());
    for gap in 1..5_000 {
        client.send(&[&[0xa8], &varint(200 * gap)[..], b"x"].concat());
        assert!(client.replies().len() <= 1);
    }
    assert_eq!(client.cause(), None);
}
