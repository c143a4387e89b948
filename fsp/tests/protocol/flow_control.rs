//! Large messages, backpressure, and channels that do not hold each other up.

use fsp::sim::Link;
use fsp::{Channel, Event, MAX_DATAGRAM_MESSAGE, SendError};

use crate::world::*;

/// Sends until the queue is full, and returns how many messages it took.
fn fill(world: &mut World, channel: Channel, len: usize) -> usize {
    (0..)
        .take_while(|_| world.try_up(channel, &pattern(len, 0)) != Err(SendError::Full))
        .count()
}

#[test]
fn the_largest_message_crosses_a_lossy_link_on_either_lane() {
    let message = pattern(16 << 20, 0);
    for channel in [Channel::URGENT, Channel::BULK] {
        let mut world = World::connected(Link::wifi().rate(50_000_000, 200));
        world.up(channel, &message);
        assert_eq!(world.try_up(channel, b"more"), Err(SendError::Full));
        world.run_until(secs(30), |world| world.client().queued(channel) == 0);
        assert!(world.server.received(channel) == [&message[..]]);
        assert!(world.client().stats().bytes_sent < 20 << 20);
    }
}

#[test]
fn a_reader_that_stops_makes_the_sender_wait_and_holds_up_no_other_channel() {
    for stalled in [Channel::URGENT, Channel::BULK] {
        let small = config().send_buffer(20_000).receive_buffer(30_000);
        let mut world = World::configured(Link::lte(), small.clone(), small);
        world.server.ignored = vec![stalled];
        let mut accepted = 0;
        for _ in 0..60 {
            accepted += fill(&mut world, stalled, 998);
            world.run(secs(1));
        }
        assert!(
            (45..=50).contains(&accepted),
            "{accepted} kB, in buffers of 50 kB"
        );

        for other in [Channel::urgent(1), Channel::bulk(1)] {
            world.up(other, b"still moving");
            world.run_until(secs(1), |world| world.server.received(other).len() == 1);
        }

        world.client().events.clear();
        world.server.ignored.clear();
        world.server.read(world.server.id());
        world.run_until(secs(3), |world| {
            world.server.received(stalled).len() == accepted
        });
        assert!(matches!(world.client().events[..], [Event::Writable(_)]));
    }
}

#[test]
fn a_lost_grant_of_credit_is_asked_for_again() {
    let mut world = World::configured(Link::lan(), config().receive_buffer(1_000), config());
    world.server.ignored = vec![Channel::BULK];
    (0..2).for_each(|salt| world.up(Channel::BULK, &pattern(998, salt)));
    world.run(secs(1));
    world.cut(true);
    world.server.ignored.clear();
    world.server.read(world.server.id());
    world.run(secs(5));
    world.cut(false);
    world.run_until(ms(300), |world| {
        world.server.received(Channel::BULK).len() == 2
    });
}

#[test]
fn writing_to_a_peer_that_is_gone_is_backpressure_until_the_timeout() {
    let mut world = World::connected(Link::lte());
    world.cut(true);
    let before = world.client().stats().bytes_sent;
    for _ in 0..14 {
        for channel in [Channel::URGENT, Channel::BULK] {
            fill(&mut world, channel, 10_000);
            assert!(world.client().queued(channel) <= 1 << 20);
        }
        world.run(secs(1));
    }
    assert!(world.client().is_connected());
    assert!(world.client().stats().bytes_sent - before < 100_000);
}

#[test]
fn channels_of_one_lane_share_the_link() {
    let mut world = World::connected(Link::perfect().delay(ms(10)).rate(10_000_000, 50));
    let channels = [Channel::BULK, Channel::bulk(1)];
    for channel in channels {
        fill(&mut world, channel, 1_000);
    }
    world.run(secs(1));
    let [first, second] = channels.map(|channel| world.server.received(channel).len());
    assert!(first.min(second) > 300, "{first} and {second} kB");
}

#[test]
fn datagrams_are_sent_once_and_never_duplicated() {
    let mut world = World::connected(Link::wifi().loss(0.2).duplicate(0.3).reorder(0.2));
    for salt in 0..500 {
        world.up(Channel::DATAGRAM, &pattern(MAX_DATAGRAM_MESSAGE, salt));
        world.run(ms(5));
    }
    let mut received = world.server.received(Channel::DATAGRAM).to_vec();
    let count = received.len();
    received.sort();
    received.dedup();
    assert!(
        received.len() == count && (360..440).contains(&count),
        "{count}"
    );

    let too_large = world.try_up(Channel::DATAGRAM, &[0; MAX_DATAGRAM_MESSAGE + 1]);
    assert!(matches!(
        too_large,
        Err(SendError::TooLarge {
            max: MAX_DATAGRAM_MESSAGE,
            ..
        })
    ));
}

#[test]
fn a_slow_reader_of_datagrams_keeps_the_newest() {
    let mut world = World::configured(Link::lan(), config().receive_buffer(303), config());
    world.server.ignored = vec![Channel::DATAGRAM];
    (0..10).for_each(|salt| world.up(Channel::DATAGRAM, &pattern(100, salt)));
    world.run(ms(10));
    world.server.ignored.clear();
    world.server.read(world.server.id());
    assert_eq!(
        world.server.received(Channel::DATAGRAM),
        [7, 8, 9].map(|salt| pattern(100, salt))
    );
}

#[test]
fn a_long_flood_of_unheard_datagrams_does_not_lose_the_packet_numbers() {
    let mut world = World::connected(Link::lan());
    world.cut(true);
    for _ in 0..40_000 {
        world.up(Channel::DATAGRAM, b"x");
        world.run(ms(1) / 4);
    }
    world.cut(false);
    world.up(Channel::URGENT, b"back");
    world.run_until(ms(50), |world| {
        world.server.received(Channel::URGENT).len() == 1
    });
    world.run_until(ms(200), |world| world.client().queued(Channel::URGENT) == 0);
}

#[test]
fn a_connection_is_readable_while_any_channel_has_a_message() {
    for channel in [Channel::URGENT, Channel::BULK, Channel::DATAGRAM] {
        let mut world = World::connected(Link::lan());
        world.server.ignored = vec![channel];
        world.up(channel, b"unread");
        world.run(ms(100));
        let id = world.server.id();
        let endpoint = &mut world.server.endpoint;
        assert!(endpoint.is_readable(id));
        assert!(endpoint.recv(id, channel, &mut Vec::new()));
        assert!(!endpoint.is_readable(id));
    }
}
