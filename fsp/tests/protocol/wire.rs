//! The bytes on the wire. A failure here means that old and new versions no longer understand each
//! other, or that `docs/fsp-wire.md` is no longer true.

use fsp::sim::Link;
use fsp::{Channel, Config, MAX_DATAGRAM, PROTOCOL_VERSION, ROUTE_OFFSET};
use hex::encode as hex;

use crate::raw_client::RawClient;
use crate::world::*;

/// A packet's frames after the first, which is `heard`, and without a report.
fn frames(payload: &[u8]) -> &[u8] {
    match payload[2..] {
        [0x02, ..] => &payload[10..],
        [0x03, ..] => &payload[12..],
        _ => &payload[2..],
    }
}

#[test]
fn a_whole_conversation_has_its_golden_bytes() {
    let mut world = World::new(1, Config::default());
    let capture = world.capture();
    world.dial(
        Link::lan(),
        Config::default(),
        &credentials().route(0x1234),
        &[server_address()],
    );
    world.up(Channel::URGENT, b"urgent");
    world.up(Channel::BULK, b"bulk");
    world.up(Channel::DATAGRAM, b"datagram");
    world.run(ms(10));
    world.server.close(7, "bye");
    world.run(ms(10));

    let lines: String = capture
        .all()
        .iter()
        .map(|datagram| hex(&datagram.bytes) + "\n")
        .collect();
    assert!(
        lines.lines().eq(include_str!("conversation.hex").lines()),
        "it is now\n{lines}"
    );
}

/// Packets 1 to 3 are each acked. No ack comes for 4, 5 or 6, so packet 7 carries messages 4 to 7.
/// Ack 6 arrives, so packet 8 carries 7 and 8. Ack 8 empties the queue.
#[test]
fn every_packet_carries_the_unacknowledged_messages() {
    let mut client = RawClient::connect(Config::default());
    let steps: [(&[u8], Option<u8>); 8] = [
        (&[1], Some(1)),
        (&[2], Some(2)),
        (&[3], Some(3)),
        (&[4], None),
        (&[4, 5], None),
        (&[4, 5, 6], None),
        (&[4, 5, 6, 7], Some(6)),
        (&[7, 8], Some(8)),
    ];
    for (number, (carried, ack)) in (1..).zip(steps) {
        client.server_sends(Channel::URGENT, &[number]);
        let packets = client.wait(ms(25));
        // Each message takes two bytes of the stream: its length and itself.
        let mut expected = vec![0xc0, 0, 2 * (carried[0] - 1)];
        expected.extend(carried.iter().flat_map(|&message| [1, message]));
        assert_eq!(
            packets
                .iter()
                .map(|packet| frames(packet))
                .collect::<Vec<_>>(),
            [expected]
        );
        if let Some(ack) = ack {
            // The server's first packet was its accept.
            client.send(&[0x20, ack + 1, 0x40, 0, 2 * ack]);
        }
    }
    assert_eq!(client.server.queued(client.id, Channel::URGENT), 0);
    assert!(
        client.wait(ms(900)).is_empty(),
        "an empty queue sends nothing"
    );
}

#[test]
fn an_unacknowledged_message_is_repeated_after_99_ms() {
    let mut client = RawClient::connect(Config::default());
    client.server_sends(Channel::URGENT, b"x");
    assert_eq!(client.wait(ms(98)).len(), 1);
    assert_eq!(frames(&client.wait(ms(1))[0]), [0xc0, 0, 0, 1, b'x']);
}

#[test]
fn a_gap_is_reported_at_once_and_the_reordered_packet_is_still_read() {
    let mut client = RawClient::connect(Config::default());
    client.send_as(4, &[0xc0, 0, 2, 1, b'b']);
    let ack = [0x50, 0, 0x80, 0x80, 0x40, 2, 1, 1];
    assert_eq!(
        frames(&client.replies()[0]),
        ack,
        "through 0, 1 MiB of credit, and 2..4"
    );
    assert_eq!(client.server_reads(Channel::URGENT), None);

    client.send_as(3, &[0xc0, 0, 0, 1, b'a']);
    assert_eq!(frames(&client.replies()[0]), [0x40, 0, 4]);
    assert_eq!(client.server_reads(Channel::URGENT).unwrap(), b"a");
    assert_eq!(client.server_reads(Channel::URGENT).unwrap(), b"b");
}

#[test]
fn only_what_the_peer_lacks_is_repaired() {
    let mut client = RawClient::connect(Config::default());
    for salt in 0..3 {
        client.server_sends(Channel::URGENT, &pattern(998, salt));
        assert_eq!(client.replies().len(), 1);
    }
    // Heard 4; nothing through, and 1000..3000.
    client.send(&[0x20, 4, 0x50, 0, 0, 4, 0xe7, 0x07, 0xcf, 0x0f]);
    let repair = [&[0xc0, 0, 0, 0xe6, 0x07], &pattern(998, 0)[..]].concat();
    assert_eq!(
        client
            .replies()
            .iter()
            .map(|packet| frames(packet))
            .collect::<Vec<_>>(),
        [repair]
    );
}

#[test]
fn padding_is_skipped() {
    let mut client = RawClient::connect(Config::default());
    client.send(&[0, 0, 0x05, 2, b'h', b'i']);
    assert_eq!(client.server_reads(Channel::DATAGRAM).unwrap(), b"hi");
    assert_eq!(client.cause(), None);
}

#[test]
fn an_unknown_frame_or_kind_of_close_is_a_violation() {
    for frame in [&[0x1f, 0][..], &[0x09, 4, 0, 0, 0]] {
        let mut client = RawClient::connect(Config::default());
        client.send(frame);
        client.wait(secs(5));
        assert!(matches!(client.cause(), Some(fsp::Cause::Protocol { .. })));
    }
}

#[test]
fn packet_numbers_are_followed_across_their_wrap() {
    let mut client = RawClient::connect(Config::default());
    for step in 1..=20_u8 {
        client.number += 1 << 28;
        client.send(&[0x05, 1, step]);
        assert_eq!(client.server_reads(Channel::DATAGRAM).unwrap(), [step]);
    }
}

#[test]
fn no_message_is_readable_and_every_packet_shows_its_route() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    world.dial(
        Link::bad(),
        config(),
        &credentials().route(0xbeef),
        &[server_address()],
    );
    for channel in CHANNELS {
        world.up(channel, &b"attack at dawn".repeat(50));
    }
    world.run(secs(5));
    assert_eq!(world.server.received(Channel::BULK).len(), 1);
    for Datagram { bytes, .. } in capture.all() {
        assert!(
            !bytes
                .windows(6)
                .any(|window| window == b"attack" || window == &KEY[..6])
        );
        assert_eq!(fsp::route(&bytes), Some(0xbeef));
        assert_eq!(bytes[ROUTE_OFFSET..][..2], [0xbe, 0xef]);
    }
}

#[test]
fn a_probe_is_echoed_with_the_version_at_a_limited_rate() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    let probe = |len| [&[0xf0], &pattern(len - 1, 0)[..]].concat();
    for len in [15, 16, MAX_DATAGRAM, MAX_DATAGRAM + 1] {
        world
            .network
            .inject(address(9), server_address(), &probe(len));
    }
    world.run(ms(1));
    let reply = |len| {
        [
            &[0xf1],
            &probe(len)[1..3],
            &[PROTOCOL_VERSION],
            &probe(len)[4..],
        ]
        .concat()
    };
    assert_eq!(capture.to(address(9)), [reply(16), reply(MAX_DATAGRAM)]);

    (0..5_000).for_each(|_| {
        world
            .network
            .inject(address(9), server_address(), &probe(16))
    });
    world.run(ms(1));
    assert!((100..300).contains(&capture.to(address(9)).len()));
}
