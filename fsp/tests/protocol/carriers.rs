//! Paths that are not UDP: a WebSocket as the fallback, and WebTransport's small datagrams.

use fsp::sim::{Direction, HostId, Link};
use fsp::{Carrier, Channel, ConnectError, Credentials, Endpoint, Key, PathStats};
use proptest::prelude::*;

use crate::world::*;

/// A client with a path that may be blocked, and a WebSocket after it.
struct Player {
    world: World,
    paths: [HostId; 2],
}

impl Player {
    fn dial(seed: u64, first: Carrier, link: Link, credentials: &Credentials) -> Self {
        let mut world = World::new(seed, config());
        let config = config()
            .paths(2)
            .carrier(0, first)
            .carrier(1, Carrier::WebSocket);
        world.dial(link, config, credentials, &[server_address()]);
        let host = world.client().host;
        let paths = [
            host,
            world.network.add_path(host, address(100), Link::lan()),
        ];
        Self { world, paths }
    }

    fn native(seed: u64, link: Link) -> Self {
        Self::dial(seed, Carrier::Udp, link, &credentials())
    }

    fn block(&mut self, directions: &[Direction], blocked: bool) {
        for &direction in directions {
            self.world
                .network
                .set_cut(self.paths[0], direction, blocked);
        }
    }

    fn carriers(&mut self) -> [Carrier; 2] {
        [
            self.world.client().stats().carrier,
            self.world.server.stats().carrier,
        ]
    }

    fn websocket(&mut self) -> PathStats {
        let client = self.world.client();
        client.endpoint.path_stats(client.id(), 1).unwrap()
    }
}

const BOTH: &[Direction] = &[Direction::Up, Direction::Down];

#[test]
fn a_fallback_that_is_not_needed_costs_nothing() {
    for link in [Link::wifi, Link::lte, Link::far] {
        let mut with = Player::native(1, link());
        let mut without = World::new(1, config());
        without.join(link());
        let traffic = [&mut with.world, &mut without].map(|world| {
            world.run(secs(3));
            world.play(300);
            let stats = world.client().stats();
            (stats.bytes_sent, stats.bytes_received)
        });
        assert_eq!(with.websocket().packets_sent, 0);
        assert_eq!(traffic[0], traffic[1]);
    }
}

#[test]
fn without_udp_a_client_connects_by_websocket_and_moves_when_udp_comes() {
    let mut player = Player::native(1, Link::wifi());
    player.block(BOTH, true);
    player
        .world
        .run_until(ms(600), |world| world.client().is_connected());
    player.world.play(100);
    assert_eq!(player.carriers(), [Carrier::WebSocket; 2]);
    player.block(BOTH, false);
    player.world.play(30);
    assert_eq!(player.carriers(), [Carrier::Udp; 2]);
}

#[test]
fn a_cut_wakes_the_fallback_and_it_rests_again_each_time() {
    let mut player = Player::native(1, Link::wifi());
    player.world.run(secs(3));
    for directions in [BOTH, &[Direction::Up], &[Direction::Down]] {
        player.block(directions, true);
        let longest = player.world.frame_delays(100)[99];
        assert!(longest < secs(3), "{longest:?}");
        assert_eq!(player.carriers(), [Carrier::WebSocket; 2]);
        player.block(directions, false);
        player.world.play(250);
        assert_eq!(player.carriers(), [Carrier::Udp; 2]);
        let before = player.websocket();
        player.world.play(100);
        assert_eq!(player.websocket().packets_sent, before.packets_sent);
    }
}

#[test]
fn a_reliable_carrier_gets_no_copies_in_either_direction() {
    let bytes_on = |carrier| {
        let mut world = World::configured(Link::lte(), config(), config().carrier(0, carrier));
        world.network.set_link(world.clients[0].host, Link::far());
        for salt in 0..200 {
            world.up(Channel::URGENT, &pattern(400, salt));
            world.down(Channel::URGENT, &pattern(400, salt));
            world.run(ms(66));
        }
        let stats = world.client().stats();
        [stats.bytes_sent, stats.bytes_received].map(|bytes| bytes as f64 / 80_000.0)
    };
    let [udp, websocket] = [Carrier::Udp, Carrier::WebSocket].map(bytes_on);
    assert!(udp.iter().all(|times| *times > 1.8), "{udp:?}");
    assert!(websocket.iter().all(|times| *times < 1.3), "{websocket:?}");
}

#[test]
fn webtransport_is_sent_no_more_than_firefox_takes_whatever_the_identity() {
    for len in [3, 883, 884, 1_083] {
        let credentials = Credentials::new(&vec![b'x'; len], Key::from(KEY));
        let mut player = Player::dial(1, Carrier::WebTransport, Link::wifi(), &credentials);
        let capture = player.world.capture();
        player
            .world
            .run_until(ms(100), |world| world.client().is_connected());
        assert_eq!(player.websocket().packets_sent > 0, len > 883);
        player.world.run(secs(1));
        player.world.up(Channel::BULK, &pattern(100_000, 0));
        player.world.down(Channel::BULK, &pattern(100_000, 1));
        player.world.run(secs(5));
        assert_eq!(player.carriers(), [Carrier::WebTransport; 2]);
        assert_eq!(player.world.server.received(Channel::BULK).len(), 1);
        assert_eq!(player.world.client().received(Channel::BULK).len(), 1);
        let all = capture.all();
        let own = all
            .iter()
            .filter(|it| [it.from, it.to].contains(&address(2)));
        assert_eq!(own.map(|it| it.bytes.len()).max(), Some(1024));
    }
}

#[test]
fn an_identity_that_no_path_can_carry_is_refused() {
    let config = config().carrier(0, Carrier::WebTransport);
    let mut endpoint = Endpoint::client(config, [0; 32]).unwrap();
    let credentials = Credentials::new(&[b'x'; 884], Key::from(KEY));
    let outcome = endpoint.connect(std::time::Instant::now(), &[server_address()], &credentials);
    assert!(matches!(
        outcome,
        Err(ConnectError::IdentityTooLong { max: 883, .. })
    ));
}

proptest! {
    #![proptest_config(crate::seeded(24))]

    #[test]
    fn every_message_arrives_once_and_in_order_however_udp_comes_and_goes(
        seed: u64,
        spells in prop::collection::vec((0..4_usize, 1..250_usize), 1..6),
    ) {
        let mut player = Player::native(seed, Link::shuffled());
        player.world.run(secs(5));
        let mut sent = Vec::new();
        for (kind, frames) in spells {
            let directions = [&[][..], BOTH, &BOTH[..1], &BOTH[1..]][kind];
            player.block(directions, true);
            for _ in 0..frames {
                let message = pattern(60, sent.len());
                player.world.up(Channel::URGENT, &message);
                player.world.down(Channel::URGENT, &message);
                sent.push(message);
                player.world.run(ms(66));
            }
            player.block(directions, false);
        }
        player.world.run(secs(5));
        prop_assert_eq!(player.world.client().received(Channel::URGENT), &sent[..]);
        prop_assert_eq!(player.world.server.received(Channel::URGENT), &sent[..]);
        prop_assert_eq!(player.carriers(), [Carrier::Udp; 2]);
    }
}
