//! FSP with its default configuration.

use std::net::SocketAddr;
use std::time::Instant;

use fsp::sim::Rng;
use fsp::{Channel, Config, ConnectionId, Credentials, Endpoint, Event, Key, MAX_DATAGRAM, Node};

use super::{End, Ends, Lane, Peer, SERVER};

pub(super) const PEER: Peer = Peer {
    name: "fsp",
    settings: |_| "defaults, encrypted".into(),
    ends: |_, now, seed| ends(1, now, seed),
};

pub(crate) fn ends(paths: u8, now: Instant, seed: u64) -> Ends {
    let mut rng = Rng::new(seed);
    let key = rng.seed();
    let mut client = Endpoint::client(Config::default().paths(paths), rng.seed())
        .expect("the defaults are valid");
    let server = Endpoint::server(Config::default(), rng.seed(), Key::from(key))
        .expect("the defaults are valid");
    client
        .connect(now, &[SERVER], &Credentials::new(b"bench", Key::from(key)))
        .expect("a new endpoint has room");
    [client, server].map(|endpoint| {
        Box::new(Fsp {
            endpoint,
            open: None,
            buffer: [0; MAX_DATAGRAM],
        }) as _
    })
}

struct Fsp {
    endpoint: Endpoint,
    open: Option<ConnectionId>,
    buffer: [u8; MAX_DATAGRAM],
}

fn channel(lane: Lane) -> Channel {
    match lane {
        Lane::Urgent => Channel::URGENT,
        Lane::Bulk => Channel::BULK,
    }
}

impl End for Fsp {
    fn receive(&mut self, now: Instant, from: SocketAddr, datagram: &mut [u8]) {
        self.receive_on(now, from.into(), datagram);
    }

    fn receive_on(&mut self, now: Instant, from: fsp::Path, datagram: &mut [u8]) {
        self.endpoint.receive(now, from, datagram);
    }

    fn transmit(&mut self, now: Instant, out: &mut dyn FnMut(&[u8])) {
        self.transmit_on(now, &mut |_, datagram| out(datagram));
    }

    fn transmit_on(&mut self, now: Instant, out: &mut dyn FnMut(u8, &[u8])) {
        while let Some(event) = self.endpoint.poll_event() {
            match event {
                Event::Incoming(id) => {
                    self.endpoint.accept(id);
                    self.open = Some(id);
                }
                Event::Connected(id) => self.open = Some(id),
                Event::Closed(..) => self.open = None,
                _ => {}
            }
        }
        while let Some(transmit) = self.endpoint.poll_transmit(now, &mut self.buffer) {
            out(transmit.path.index, &self.buffer[..transmit.len]);
        }
    }

    fn next_deadline(&mut self) -> Option<Instant> {
        self.endpoint.next_deadline()
    }

    fn is_open(&self) -> bool {
        self.open.is_some()
    }

    fn send(&mut self, now: Instant, lane: Lane, message: &[u8]) -> bool {
        self.open
            .is_some_and(|id| self.endpoint.send(now, id, channel(lane), message).is_ok())
    }

    fn recv(&mut self, lane: Lane, message: &mut Vec<u8>) -> bool {
        self.open
            .is_some_and(|id| self.endpoint.recv(id, channel(lane), message))
    }
}
