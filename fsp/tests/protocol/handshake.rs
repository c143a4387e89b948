//! Connecting, and each way in which it can fail.

use fsp::sim::{Direction, Link};
use fsp::{
    Cause, Channel, Config, ConnectError, Credentials, Endpoint, Event, Key, Keyless, MAX_DATAGRAM,
    Node, SendError,
};

use crate::world::*;

fn failure(mut world: World, credentials: &Credentials) -> Cause {
    world.dial(Link::lte(), config(), credentials, &[server_address()]);
    world.run_until(secs(3), |world| world.client().cause().is_some());
    assert!(world.server.events.is_empty());
    world.client().cause().unwrap().clone()
}

/// The hint that a server sends for `hello`.
fn hint(hello: &[u8], version: u8, kind: u8) -> Vec<u8> {
    [
        &[0x82],
        &hello[1..3],
        &[version],
        &hello[4..38],
        &[kind],
        &[0; 16],
    ]
    .concat()
}

/// A hello that is sealed to the server's static key, and that the server has not seen.
fn unsent_hello(world: &mut World, credentials: &Credentials) -> Vec<u8> {
    let (now, mut buffer) = (world.network.now(), [0; MAX_DATAGRAM]);
    let mut client = Endpoint::client(config(), [99; 32]).unwrap();
    let server = &mut world.server.endpoint;
    client
        .connect(now, &[server_address()], credentials)
        .unwrap();
    let request = client.poll_transmit(now, &mut buffer).unwrap();
    server.receive(now, address(99).into(), &mut buffer[..request.len]);
    while let Some(hint) = server.poll_transmit(now, &mut buffer) {
        client.receive(now, server_address().into(), &mut buffer[..hint.len]);
    }
    let hello = client.poll_transmit(now, &mut buffer).unwrap();
    buffer[..hello.len].to_vec()
}

#[test]
fn the_server_learns_who_has_come_and_early_messages_wait_for_its_accept() {
    let mut world = World::new(1, config());
    world.server.accepts = false;
    let identity = pattern(1_083, 0);
    world.dial(
        Link::lan(),
        config(),
        &Credentials::new(&identity, Key::from(KEY)).route(5),
        &[server_address()],
    );
    world.up(Channel::URGENT, b"early");
    world.run(secs(2));

    let id = world.server.id();
    let peer = world.server.endpoint.peer(id).unwrap();
    assert_eq!(
        (peer.identity(), peer.route(), peer.address()),
        (Some(&identity[..]), 5, address(2))
    );
    assert!(!world.client().is_connected());
    assert!(
        !world
            .server
            .endpoint
            .recv(id, Channel::URGENT, &mut Vec::new())
    );

    world.server.endpoint.accept(id);
    world.run(ms(2));
    assert!(world.client().is_connected());
    assert_eq!(world.server.received(Channel::URGENT), [b"early"]);
}

#[test]
fn a_first_message_arrives_in_one_and_a_half_round_trips_and_one_more_with_a_key() {
    let keyless = Endpoint::server(config(), [1; 32], Keyless).unwrap();
    for (mut world, credentials, time) in [
        (World::with_server(1, keyless), Credentials::keyless(), 150),
        (World::new(1, config()), credentials(), 250),
    ] {
        let link = Link::perfect().delay(ms(50));
        world.dial(link, config(), &credentials, &[server_address()]);
        world.up(Channel::URGENT, b"early");
        world.run(ms(time));
        assert_eq!(world.server.received(Channel::URGENT), [b"early"]);
    }
}

#[test]
fn a_refusal_carries_its_reason_and_delivers_nothing() {
    let mut world = World::new(1, config());
    world.server.accepts = false;
    world.join(Link::bad());
    world.up(Channel::URGENT, b"early");
    world.run(secs(3));
    world
        .server
        .endpoint
        .refuse(world.server.id(), 403, "seat 9 is out of range");
    world.run(secs(3));

    let disconnect = world.client().disconnect().unwrap();
    assert!(
        matches!(disconnect.cause(), Cause::Refused { code: 403, reason, .. } if reason == "seat 9 is out of range")
    );
    assert!(!disconnect.delivered());
    assert_eq!(world.server.cause(), Some(&Cause::Local));
    assert!(world.server.received(Channel::URGENT).is_empty());
}

#[test]
fn a_wrong_missing_or_unexpected_key_is_named_within_three_seconds() {
    let keyed = || World::new(1, config());
    assert_eq!(
        failure(keyed(), &Credentials::new(b"alice", Key::from([8; 32]))),
        Cause::WrongKey
    );
    assert_eq!(failure(keyed(), &Credentials::keyless()), Cause::WrongKey);

    let only_bob = |identity: &[u8]| (identity == b"bob").then(|| Key::from(KEY));
    let server = Endpoint::server(config(), [1; 32], only_bob).unwrap();
    assert_eq!(
        failure(World::with_server(1, server), &credentials()),
        Cause::WrongKey
    );
}

#[test]
fn a_keyless_client_has_no_identity() {
    let mut world = World::with_server(1, Endpoint::server(config(), [1; 32], Keyless).unwrap());
    world.dial(
        Link::lan(),
        config(),
        &Credentials::keyless(),
        &[server_address()],
    );
    world.run(ms(10));
    assert!(world.client().is_connected());
    assert_eq!(
        world
            .server
            .endpoint
            .peer(world.server.id())
            .unwrap()
            .identity(),
        None
    );
}

#[test]
fn another_version_gets_a_hint_no_larger_than_its_hello() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    let hello = [&[0x80, 0, 0, 1], &pattern(51, 0)[..]].concat();
    world
        .network
        .inject(address(9), server_address(), &hello[..54]);
    world.network.inject(address(9), server_address(), &hello);
    world.run(ms(1));
    assert_eq!(capture.to(address(9)), [hint(&hello, 2, 0)]);
}

#[test]
fn a_version_hint_is_believed_after_two_seconds() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    world.dial(Link::perfect(), config(), &credentials(), &[address(99)]);
    world.run(ms(1));
    world.network.inject(
        address(99),
        address(2),
        &hint(&capture.all()[0].bytes, 9, 0),
    );
    let took = world.run_until(secs(3), |world| world.client().cause().is_some());
    assert!(took >= secs(2));
    assert!(matches!(
        world.client().cause(),
        Some(Cause::WrongVersion {
            ours: 2,
            theirs: 9,
            ..
        })
    ));
}

#[test]
fn a_forged_hint_or_welcome_stops_neither_a_handshake_nor_a_connection() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    world.join(Link::perfect().delay(ms(100)));
    for _ in 0..2 {
        world.run(ms(1));
        let hello = &capture.all()[0].bytes;
        let welcome = [&[0x81], &hello[1..6], &pattern(66, 0)].concat();
        world
            .network
            .inject(server_address(), address(2), &hint(hello, 2, 1));
        world.network.inject(server_address(), address(2), &welcome);
        world.run(secs(3));
        assert!(world.client().is_connected());
    }
}

#[test]
fn with_no_server_it_keeps_trying_until_the_timeout() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    world.dial(
        Link::lan(),
        config().timeout(secs(5)),
        &credentials(),
        &[address(99)],
    );
    assert_eq!(
        world
            .run_until(secs(6), |world| world.client().cause().is_some())
            .as_secs(),
        5
    );
    assert_eq!(world.client().cause(), Some(&Cause::NoAnswer));
    assert!((11..=19).contains(&capture.all().len()));
}

#[test]
fn a_dead_first_address_costs_a_tenth_of_a_second() {
    let mut world = World::new(1, config());
    let dead = "[2001:db8::1]:4000".parse().unwrap();
    world.dial(
        Link::lan(),
        config(),
        &credentials(),
        &[dead, server_address()],
    );
    world.run_until(ms(110), |world| world.client().is_connected());
}

#[test]
fn a_full_server_says_so_until_a_place_is_free() {
    let mut world = World::configured(Link::lan(), config().max_connections(1), config());
    world.join(Link::lan());
    world.run(secs(1));
    assert_eq!(world.client().cause(), Some(&Cause::Full));
    assert_eq!(world.server.connections.len(), 1);

    world.clients[0].close(0, "");
    world.run(ms(10));
    world.join(Link::lan());
    world.run_until(ms(10), |world| world.client().is_connected());
}

#[test]
fn a_crowd_gets_in_through_cookies_at_the_configured_rate() {
    let mut world = World::new(1, config().handshake_rate(50));
    let capture = world.capture();
    (0..120).for_each(|_| world.join(Link::wifi()));
    world.run(secs(1));
    assert!(
        (50..=71).contains(&world.server.connections.len()),
        "20 at once, and 50 a second"
    );
    assert!(
        capture
            .all()
            .iter()
            .any(|d| d.bytes[0] == 0x80 && d.bytes[38..54] != [0; 16]),
        "no cookie"
    );
    world.run_until(secs(3), |world| {
        world.clients.iter().all(Host::is_connected)
    });
    assert_eq!(world.server.connections.len(), 120);
}

#[test]
fn a_flood_of_hellos_from_forged_addresses_keeps_nobody_out() {
    let mut world = World::new(1, config());
    let hello = unsent_hello(&mut world, &credentials());
    for round in 0..30 {
        if round == 20 {
            world.join(Link::lan());
        }
        for copy in 0..100 {
            let forged = [&hello[..hello.len() - 2], &[round, copy]].concat();
            world
                .network
                .inject(address(100 + copy), server_address(), &forged);
        }
        world.run(ms(1));
    }
    assert!(world.client().is_connected());
}

#[test]
fn a_server_that_always_has_more_to_send_still_answers_a_hello() {
    let mut world = World::connected(Link::lan());
    let mut hello = unsent_hello(&mut world, &credentials());
    let (id, mut now) = (world.server.id(), world.network.now());
    let server = &mut world.server.endpoint;
    server.receive(now, address(50).into(), &mut hello);
    let is_welcomed = (0..20).any(|_| {
        now += ms(1);
        server.send(now, id, Channel::URGENT, b"frame").unwrap();
        let transmit = server.poll_transmit(now, &mut [0; fsp::MAX_DATAGRAM]);
        transmit.unwrap().path.remote == address(50)
    });
    assert!(is_welcomed);
}

#[test]
fn a_replayed_handshake_raises_no_event_and_displaces_nobody() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    world.join(Link::lan());
    world.up(Channel::URGENT, b"once");
    world.run(secs(1));
    for packet in capture.to(server_address()) {
        world.network.inject(address(2), server_address(), &packet);
        world.network.inject(address(9), server_address(), &packet);
    }
    world.up(Channel::URGENT, b"twice");
    world.run(secs(20));
    assert!(matches!(world.server.events[..], [Event::Incoming(_)]));
    assert_eq!(
        world.server.received(Channel::URGENT),
        [&b"once"[..], b"twice"]
    );
}

#[test]
fn the_handshake_survives_the_loss_of_any_flight() {
    for lost_from in [0, 10, 20, 30, 40, 50, 60] {
        let mut world = World::new(1, config());
        world.join(Link::perfect().delay(ms(10)));
        if lost_from > 0 {
            world.run(ms(lost_from - 5));
        }
        world.cut(true);
        world.run(secs(5));
        world.cut_one_way(Direction::Up, false);
        world.cut_one_way(Direction::Down, false);
        // The longest wait between hellos, and three round trips.
        world.run_until(ms(660), |world| world.client().is_connected());
        assert_eq!(world.server.connections.len(), 1);
    }
}

#[test]
fn a_connection_has_the_channels_and_message_size_that_both_allow() {
    let server = Config::default().bulk_channels(0).max_message(100);
    let mut world = World::configured(Link::lan(), server.clone(), config());
    for channel in [Channel::urgent(1), Channel::urgent(200), Channel::BULK] {
        assert!(matches!(
            world.try_up(channel, b""),
            Err(SendError::NoSuchChannel { .. })
        ));
    }
    let too_large = world.try_up(Channel::URGENT, &[0; 101]);
    assert!(matches!(
        too_large,
        Err(SendError::TooLarge {
            len: 101,
            max: 100,
            ..
        })
    ));
    world.down(Channel::URGENT, &[0; 101]);

    for (channel, len, named) in [
        (Channel::BULK, 1, "bulk 0"),
        (Channel::URGENT, 101, "101 bytes"),
    ] {
        let mut world = World::new(1, server.clone());
        world.join(Link::lan());
        world.up(channel, &pattern(len, 0));
        world.run(secs(1));
        let disconnect = world.client().disconnect().unwrap();
        assert!(
            disconnect.to_string().contains(named) && !disconnect.delivered(),
            "{disconnect}"
        );
    }
}

#[test]
fn bad_arguments_are_errors_that_name_the_limit() {
    let error = fsp::Endpoint::client(Config::default().urgent_channels(9), [0; 32]).unwrap_err();
    assert_eq!(
        error.to_string(),
        "urgent_channels is 9; set it between 0 and 8"
    );
    assert!(
        Endpoint::client(Config::default().timeout(std::time::Duration::MAX), [0; 32]).is_err()
    );

    let now = std::time::Instant::now();
    let mut client = Endpoint::client(config().max_connections(1), [0; 32]).unwrap();
    let long = Credentials::new(&[0; 1_084], Key::from(KEY));
    let mut connect = |to: &[_], credentials| client.connect(now, to, credentials).map(|_| ());
    let (fine, server) = (credentials(), [server_address()]);
    assert_eq!(connect(&[], &fine), Err(ConnectError::NoAddress));
    assert!(matches!(
        connect(&server, &long),
        Err(ConnectError::IdentityTooLong { max: 1_083, .. })
    ));
    assert_eq!(connect(&server, &fine), Ok(()));
    assert!(matches!(
        connect(&server, &fine),
        Err(ConnectError::Full { max: 1, .. })
    ));
    assert!(client.poll_transmit(now, &mut [0; MAX_DATAGRAM]).is_some());
}

#[test]
fn a_server_that_restarts_after_its_welcome_is_found_out_in_about_a_second() {
    let mut world = World::new(1, config());
    world.join(Link::perfect().delay(ms(10)));
    world.up(Channel::URGENT, b"early");
    world.run(ms(35));
    world.server.endpoint = Endpoint::server(config(), [9; 32], Key::from(KEY)).unwrap();
    world.run_until(ms(1_100), |world| world.client().cause().is_some());
    assert_eq!(world.client().cause(), Some(&Cause::Reset));
    assert!(!world.client().disconnect().unwrap().delivered());
    assert!(world.server.events.is_empty());
}

#[test]
fn a_server_that_goes_unheard_after_its_welcome_is_not_taken_to_have_restarted() {
    for direction in [Direction::Up, Direction::Down] {
        let mut world = World::new(1, config());
        let capture = world.capture();
        world.join(Link::perfect().delay(ms(10)));
        world.up(Channel::URGENT, b"once");
        world.run(ms(if matches!(direction, Direction::Up) {
            35
        } else {
            45
        }));
        world.cut_one_way(direction, true);
        world.run(secs(5));
        world.cut_one_way(direction, false);
        world.run(secs(1));

        assert!(world.client().is_connected());
        assert_eq!(world.server.received(Channel::URGENT), [b"once"]);
        let sent = capture.all().into_iter().map(|datagram| datagram.bytes);
        let (hellos, mut welcomes): (Vec<_>, Vec<_>) = sent
            .filter(|bytes| matches!(bytes[0], 0x80 | 0x81))
            .partition(|bytes| bytes[0] == 0x80);
        welcomes.dedup();
        assert!(hellos.len() > 2 && welcomes.len() == 1);
    }
}

#[test]
fn a_greedy_address_gets_the_whole_rate_but_keeps_nobody_out() {
    let mut world = World::new(1, config());
    // Its key is wrong, so that each copy costs a handshake.
    let mut hello = unsent_hello(&mut world, &Credentials::new(b"eve", Key::from([8; 32])));
    let mut buffer = [0; MAX_DATAGRAM];
    for round in 0..200 {
        if round % 40 == 20 {
            // Its hellos arrive just after the greedy one has taken all that it can.
            world.join(Link::perfect().delay(ms(1) / 10));
        }
        let (now, server) = (world.network.now(), &mut world.server.endpoint);
        for _ in 0..30 {
            server.receive(now, address(200).into(), &mut hello.clone());
            while server.poll_transmit(now, &mut buffer).is_some() {
                if buffer[0] == 0x82 && buffer[38] == 2 {
                    hello[38..54].copy_from_slice(&buffer[39..55]);
                }
            }
        }
        world.run(ms(1));
    }
    assert!(world.clients.iter().all(Host::is_connected));
    assert!((200..=220).contains(&world.server.endpoint.wrong_keys()));
}
