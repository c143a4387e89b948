//! What a connection costs, counted by the allocator.

use allocation_counter::measure;
use fsp::sim::{Link, Network};
use fsp::{Channel, Config, ConnectionId, Endpoint, Event, Key};

use crate::raw_client::{RawClient, varint};
use crate::world::*;

/// A client and a server whose application, unlike a [`World`]'s, keeps nothing.
struct Pair {
    network: Network,
    ends: [(Endpoint, Option<ConnectionId>); 2],
    hosts: [fsp::sim::HostId; 2],
    message: Vec<u8>,
    received: usize,
}

impl Pair {
    fn new(link: Link) -> Self {
        let mut network = Network::new(1);
        let hosts = [
            network.add_host(address(1), Link::perfect()),
            network.add_host(address(2), link),
        ];
        let server = Endpoint::server(Config::default(), [1; 32], Key::from(KEY)).unwrap();
        let mut client = Endpoint::client(Config::default(), [2; 32]).unwrap();
        let id = client
            .connect(network.now(), &[address(1)], &credentials())
            .unwrap();
        let mut pair = Self {
            network,
            ends: [(server, None), (client, Some(id))],
            hosts,
            message: Vec::new(),
            received: 0,
        };
        pair.run(2_000);
        pair
    }

    fn send_both_ways(&mut self, channel: Channel, message: &[u8]) {
        for (endpoint, id) in &mut self.ends {
            endpoint
                .send(self.network.now(), id.unwrap(), channel, message)
                .unwrap();
        }
    }

    fn run(&mut self, millis: u64) {
        let until = self.network.now() + ms(millis);
        (0..2).for_each(|end| self.serve(end));
        while let Some(wake) = self.network.next(until) {
            let end = wake.host().index();
            self.network.deliver(wake, &mut self.ends[end].0);
            self.serve(end);
        }
    }

    fn serve(&mut self, end: usize) {
        let (endpoint, connection) = &mut self.ends[end];
        while let Some(Event::Incoming(id) | Event::Readable(id)) = endpoint.poll_event() {
            *connection = Some(id);
            endpoint.accept(id);
            for channel in CHANNELS {
                while endpoint.recv(id, channel, &mut self.message) {
                    self.received += 1;
                }
            }
        }
        self.network.flush(self.hosts[end], endpoint);
    }

    fn play(&mut self, frames: usize) {
        for _ in 0..frames {
            self.send_both_ways(Channel::URGENT, &[0; 60]);
            self.send_both_ways(Channel::DATAGRAM, &[0; 20]);
            self.send_both_ways(Channel::BULK, &[0; 3_000]);
            self.run(66);
        }
    }
}

#[test]
fn steady_traffic_allocates_nothing() {
    let mut pair = Pair::new(Link::lan());
    pair.play(100);
    pair.received = 0;
    assert_eq!(measure(|| pair.play(2_000)).count_total, 0);
    assert_eq!(pair.received, 2_000 * 6);
}

#[test]
fn on_a_lossy_link_only_a_new_record_in_queue_length_allocates() {
    let mut pair = Pair::new(Link::lte());
    pair.play(500);
    let allocations = measure(|| pair.play(2_000)).count_total;
    assert!(
        allocations < 20,
        "{allocations} for more than 20,000 packets"
    );
}

#[test]
fn an_idle_connection_takes_under_16_kib_whatever_it_carried_before() {
    let mut pair = None;
    let mut held = measure(|| {
        let pair = pair.insert(Pair::new(Link::wifi()));
        pair.play(100);
        for channel in [Channel::URGENT, Channel::BULK] {
            pair.run(1_000);
            pair.send_both_ways(channel, &vec![0; 2 << 20]);
        }
        pair.run(30_000);
    });
    let Pair {
        network,
        message,
        ends,
        ..
    } = pair.unwrap();
    held += measure(|| drop((network, message)));
    let each = held.bytes_current / ends.len() as i64;
    assert!(
        each < 8 << 10,
        "{each} B for an endpoint with its connection"
    );
}

#[test]
fn a_peer_that_announces_huge_messages_and_never_finishes_them_costs_what_it_sends() {
    let mut client = RawClient::connect(Config::default().receive_buffer(64 << 10));
    let announced = measure(|| {
        for first in [0x80, 0x88] {
            client.send(&[&[first, 0, 0], &varint(16 << 20)[..], &[0; 1_000]].concat());
            client.replies();
        }
    });
    assert!(announced.bytes_current < 4_000, "{announced:?}");

    // A byte far ahead makes room up to it, but credit runs only a window past the first gap.
    let mut reach =
        |offset| measure(|| client.send(&[&[0xa8], &varint(offset)[..], b"x"].concat()));
    assert!(reach((64 << 10) - 1).bytes_current <= 70 << 10);
    assert!(reach(15 << 20).bytes_current < 1_000);
    assert!(matches!(client.cause(), Some(fsp::Cause::Protocol { .. })));
}
