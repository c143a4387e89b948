//! A connection is known by its id, not by its address.

use fsp::sim::{Direction, Link};
use fsp::{Carrier, Channel, Node};

use crate::world::*;

fn client_address(world: &World) -> std::net::SocketAddr {
    world
        .server
        .endpoint
        .peer(world.server.id())
        .unwrap()
        .address()
}

#[test]
fn a_transfer_in_each_direction_survives_changes_of_address() {
    let mut world = World::connected(Link::lte().rate(5_000_000, 50));
    let message = pattern(1 << 20, 0);
    world.up(Channel::BULK, &message);
    world.down(Channel::BULK, &message);
    let host = world.client().host;
    for moved in 50..53 {
        world.run(ms(500));
        world.network.set_address(host, address(moved));
    }
    world.run(secs(20));
    assert_eq!(client_address(&world), address(52));
    assert!(world.server.received(Channel::BULK) == [&message[..]]);
    assert!(world.client().received(Channel::BULK) == [&message[..]]);
}

#[test]
fn a_client_that_only_listens_is_found_again_when_it_misses_the_keep_alives() {
    let server = config().keep_alive(ms(250));
    let mut world = World::configured(Link::lan(), server, config().keep_alive(secs(3)));
    world.run(ms(200));
    let host = world.client().host;
    world.network.set_address(host, address(50));
    world.play(10);
    assert_eq!(world.client().received(Channel::URGENT).len(), 10);
}

#[test]
fn an_unproven_address_gets_at_most_three_times_what_came_from_it() {
    let mut world = World::connected(Link::lan());
    world.run(secs(1));
    let capture = world.capture();
    world.cut_one_way(Direction::Up, true);
    world.up(Channel::URGENT, b"from the victim");
    world.run(ms(1));
    let packet = capture.to(server_address()).remove(0);
    world.network.inject(address(9), server_address(), &packet);
    world.run(ms(1));
    world.down(Channel::URGENT, &pattern(100_000, 0));
    world.run(secs(2));
    let sent: usize = capture.to(address(9)).iter().map(Vec::len).sum();
    assert!(
        (1..=3 * packet.len()).contains(&sent),
        "{sent} B for {} B",
        packet.len()
    );

    world.run(secs(2));
    assert_eq!(
        client_address(&world),
        address(2),
        "the proven address is used again"
    );
}

#[test]
fn a_copy_that_overtakes_from_elsewhere_diverts_the_connection_only_until_the_next_packet() {
    let mut world = World::connected(Link::perfect().delay(ms(20)));
    let capture = world.capture();
    world.up(Channel::URGENT, b"one");
    world.run(ms(1));
    world.network.inject(
        address(9),
        server_address(),
        &capture.to(server_address())[0],
    );
    world.run(ms(1));
    assert_eq!(client_address(&world), address(9));
    world.up(Channel::URGENT, b"two");
    world.run(ms(20));
    assert_eq!(client_address(&world), address(2));
}

#[test]
fn an_address_is_not_proven_by_a_welcome_that_also_went_elsewhere() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    world.join(Link::perfect().delay(ms(10)));
    world.run(ms(15));
    world.cut_one_way(Direction::Up, true);
    world.run(ms(6));
    // The client poses as a victim, fetches the welcome at its own address, and poses again.
    let (now, victim) = (world.network.now(), address(9));
    let mut hello = capture.to(server_address()).remove(1);
    world.server.receive(now, victim.into(), &mut hello);
    world.server.receive(now, address(2).into(), &mut hello);
    world.run(ms(20));
    let first = capture.to(server_address()).remove(2);
    world.network.inject(victim, server_address(), &first);
    world.run(ms(1));
    world.down(Channel::URGENT, &pattern(100_000, 0));
    world.run(secs(5));
    let sent: usize = capture.to(victim).iter().map(Vec::len).sum();
    assert!(sent <= 3 * (hello.len() + first.len()), "{sent} B");
}

#[test]
fn a_welcome_on_a_websocket_does_not_prove_the_udp_port_of_that_number() {
    let mut world = World::new(1, config());
    let capture = world.capture();
    let by_websocket = config().carrier(0, Carrier::WebSocket);
    let link = Link::perfect().delay(ms(10));
    world.dial(link, by_websocket, &credentials(), &[server_address()]);
    world.run(ms(35));
    world.cut_one_way(Direction::Up, true);
    world.run(ms(6));
    let mut first = capture.to(server_address()).remove(2);
    assert!(fsp::is_sealed(&first));
    let (now, capture) = (world.network.now(), world.capture());
    world.server.receive(now, address(2).into(), &mut first);
    world.run(ms(1));
    world.down(Channel::URGENT, &pattern(100_000, 0));
    world.run(secs(5));
    let sent: usize = capture.to(address(2)).iter().map(Vec::len).sum();
    assert!((1..=3 * first.len()).contains(&sent), "{sent} B");
}

#[test]
fn a_new_client_at_the_address_of_a_live_connection_gets_its_own() {
    let mut world = World::connected(Link::lan());
    let old = world.client().host;
    world.suspended = Some(old);
    world.network.set_address(old, address(60));
    world.down(Channel::URGENT, b"for the old one");
    world.join(Link::lan());
    let new = world.client().host;
    world.network.set_address(new, address(2));
    world.run(secs(1));
    world.down(Channel::URGENT, b"for the new one");
    world.run(secs(20));

    assert_eq!(world.server.connections.len(), 2);
    assert_eq!(
        world.client().received(Channel::URGENT),
        [b"for the new one"]
    );
    assert!(world.client().is_connected());
}
