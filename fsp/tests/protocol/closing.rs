//! The ways in which a connection ends.

use fsp::sim::Link;
use fsp::{Cause, Channel, Event, MAX_DATAGRAM, Node, SendError};

use crate::raw_client::RawClient;
use crate::world::*;

fn both_ended(world: &mut World) -> bool {
    world.server.cause().is_some() && world.client().cause().is_some()
}

#[test]
fn a_close_delivers_what_was_accepted_even_before_the_handshake() {
    for seed in 0..20 {
        let mut world = World::new(seed, config());
        world.join(Link::bad());
        world.up(Channel::BULK, &pattern(50_000, 0));
        world.up(Channel::URGENT, b"last words");
        world.client().close(3, "done");
        assert_eq!(
            world.try_up(Channel::URGENT, b"late"),
            Err(SendError::Closed)
        );
        world.run_until(secs(30), both_ended);

        assert_eq!(world.server.received(Channel::BULK), [pattern(50_000, 0)]);
        assert_eq!(world.server.received(Channel::URGENT), [b"last words"]);
        assert!(
            matches!(world.server.cause(), Some(Cause::Peer { code: 3, reason, .. }) if reason == "done")
        );
        assert_eq!(world.client().cause(), Some(&Cause::Local));
        assert!(world.client().disconnect().unwrap().delivered());
    }
}

#[test]
fn messages_that_arrive_with_the_close_come_first_and_outlast_it_by_one_event() {
    let mut client = RawClient::connect(config());
    client.send(&[0xd0, 0, 0, 4, 1, b'a', 1, b'b', 0x09, 0, 0, 5, 0]);
    assert!(matches!(
        client.server.poll_event(),
        Some(Event::Readable(_))
    ));
    assert_eq!(client.server_reads(Channel::URGENT).unwrap(), b"a");
    assert!(matches!(
        client.server.poll_event(),
        Some(Event::Closed(..))
    ));
    assert_eq!(client.server_reads(Channel::URGENT).unwrap(), b"b");
    assert!(client.server.poll_event().is_none());
    assert!(client.server.stats(client.id).is_none());
    assert!(
        client
            .replies()
            .iter()
            .any(|reply| reply.ends_with(&[0x0a])),
        "no confirmation"
    );
    assert_eq!(client.server.next_deadline(), None);
}

#[test]
fn a_close_takes_two_round_trips_even_after_a_quiet_message() {
    let mut world = World::connected(Link::perfect().delay(ms(10)));
    let (now, id) = (world.network.now(), world.server.id());
    world
        .server
        .endpoint
        .send_quiet(now, id, Channel::URGENT, b"end")
        .unwrap();
    world.server.close(0, "");
    assert_eq!(world.run_until(secs(1), both_ended), ms(40));
}

#[test]
fn when_both_close_at_once_both_have_delivered() {
    let mut world = World::connected(Link::perfect().delay(ms(10)));
    world.up(Channel::BULK, b"up");
    world.down(Channel::URGENT, b"down");
    world.server.close(0, "");
    world.client().close(0, "");
    world.run_until(secs(1), both_ended);
    assert!(world.server.disconnect().unwrap().delivered());
    assert!(world.client().disconnect().unwrap().delivered());
}

#[test]
fn a_close_that_cannot_deliver_says_so_to_both_sides() {
    let mut world = World::configured(Link::lan(), config().receive_buffer(1_000), config());
    world.server.ignored = vec![Channel::BULK];
    (0..5).for_each(|salt| world.up(Channel::BULK, &pattern(900, salt)));
    world.client().close(0, "");
    assert_eq!(world.run_until(secs(16), both_ended).as_secs(), 15);
    let disconnect = world.client().disconnect().unwrap();
    assert!(
        !disconnect.delivered()
            && disconnect
                .to_string()
                .contains("may not have been delivered")
    );
    let told = world.server.cause();
    assert!(
        matches!(told, Some(Cause::Peer { code: u16::MAX, reason, .. }) if reason.contains("undelivered")),
        "a stream that was cut short must not end like a whole one: {told:?}"
    );
}

#[test]
fn a_close_waits_for_as_long_as_the_transfer_moves() {
    let mut world = World::connected(Link::narrow());
    world.up(Channel::BULK, &pattern(200_000, 0));
    world.client().close(0, "");
    assert!(world.run_until(secs(90), both_ended) > secs(30));
    assert!(world.client().disconnect().unwrap().delivered());
}

#[test]
fn an_abort_drops_the_queue_and_does_not_wait_for_a_dead_peer() {
    let mut world = World::connected(Link::lte());
    world.cut(true);
    world.up(Channel::BULK, b"never");
    let id = world.client().id();
    world.client().endpoint.abort(id, 1, "");
    world.run_until(secs(1), |world| {
        world.client().cause() == Some(&Cause::Local)
    });
    assert!(!world.client().disconnect().unwrap().delivered());
}

#[test]
fn a_reason_is_cut_between_characters_and_stays_text_in_a_log() {
    let mut world = World::connected(Link::lan());
    world.client().close(0, &format!("\n{}", "é".repeat(1_000)));
    world.run_until(secs(1), both_ended);
    let cut = format!("\n{}", "é".repeat(399));
    assert!(
        matches!(world.server.cause(), Some(Cause::Peer { code: 0, reason, .. }) if *reason == cut)
    );
    assert!(
        !world
            .server
            .disconnect()
            .unwrap()
            .to_string()
            .contains('\n')
    );
}

#[test]
fn a_timeout_leaves_a_record_of_the_last_seconds() {
    let mut world = World::connected(Link::perfect().delay(ms(20)));
    world.play(152);
    world.cut(true);
    world.run_until(secs(17), both_ended);
    let record = format!("{:#}", world.client().disconnect().unwrap());
    assert!(record.starts_with("timed out"), "{record}");
    let received = |second: &str| {
        let row = record
            .lines()
            .find(|row| row.split_whitespace().next() == Some(second));
        row.and_then(|row| row.split_whitespace().nth(2))
    };
    assert_eq!(
        (received("8"), received("20")),
        (Some("15"), Some("0")),
        "{record}"
    );
}

#[test]
fn an_event_that_a_timer_raises_leaves_a_deadline_to_wake_the_owner() {
    let mut client = RawClient::connect(config());
    assert!(client.server.poll_event().is_none());
    let later = client.now + secs(60);
    assert!(
        client
            .server
            .poll_transmit(later, &mut [0; MAX_DATAGRAM])
            .is_none()
    );
    assert!(
        client
            .server
            .next_deadline()
            .is_some_and(|at| at > later && at < later + ms(1))
    );
    assert!(matches!(
        client.server.poll_event(),
        Some(Event::Closed(..))
    ));
}

#[test]
fn a_stale_id_does_not_reach_the_connection_that_took_its_place() {
    let mut world = World::connected(Link::lan());
    let stale = world.server.id();
    world.client().close(0, "");
    world.run(secs(1));
    world.join(Link::lan());
    world.run(secs(1));
    assert_eq!(world.server.id().index(), stale.index());

    let (now, server) = (world.network.now(), &mut world.server.endpoint);
    assert_eq!(
        server.send(now, stale, Channel::URGENT, b""),
        Err(SendError::Closed)
    );
    server.abort(stale, 0, "");
    assert!(server.peer(stale).is_none());
    world.run(secs(1));
    assert!(world.client().is_connected());
}

#[test]
fn giving_up_on_a_handshake_leaves_a_deadline_to_wake_the_owner() {
    let (now, mut buffer) = (std::time::Instant::now(), [0; MAX_DATAGRAM]);
    let mut client = fsp::Endpoint::client(config(), [2; 32]).unwrap();
    let id = client.connect(now, &[address(99)], &credentials()).unwrap();
    while client.poll_transmit(now, &mut buffer).is_some() {}
    client.close(id, 0, "");
    assert!(client.poll_transmit(now, &mut buffer).is_none());
    assert!(client.next_deadline().is_some_and(|at| at < now + ms(1)));
    assert!(matches!(client.poll_event(), Some(Event::Closed(..))));
    assert!(client.poll_event().is_none());
    assert_eq!(client.next_deadline(), None);
}
