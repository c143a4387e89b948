//! ENet, from the `rusty_enet` crate.

use std::cell::Cell;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::SocketAddr;
use std::rc::Rc;
use std::time::{Duration, Instant};

use rusty_enet::{EventNoRef, Host, HostSettings, Packet, PeerID, ReadWrite};

use super::{End, Ends, Lane, Peer, SERVER};

pub(super) const PEER: Peer = Peer {
    name: "enet",
    settings: |_| {
        "serviced at each send and arrival and every 5 ms, throttle off, timeout 60 s, not encrypted".into()
    },
    ends,
};

const INTERVAL: Duration = Duration::from_millis(5);

/// By default ENet hangs up in a 10 s outage, and shrinks its window when the round trip varies.
pub(crate) fn tune<S: rusty_enet::Socket>(peer: &mut rusty_enet::Peer<S>) {
    peer.set_timeout(32, 60_000, 60_000);
    peer.set_throttle(5000, 32, 0);
}

fn ends(_: Lane, now: Instant, seed: u64) -> Ends {
    [client(now, SERVER, seed), Box::new(Enet::new(now, !seed))]
}

pub(crate) fn client(now: Instant, server: SocketAddr, seed: u64) -> Box<dyn End> {
    let mut client = Enet::new(now, seed);
    client
        .host
        .connect(server, 1, 0)
        .expect("a new host has room");
    Box::new(client)
}

struct Enet {
    host: Host<ReadWrite<SocketAddr, Infallible>>,
    clock: Rc<Cell<Duration>>,
    start: Instant,
    due: Instant,
    open: Option<PeerID>,
    inbox: VecDeque<Packet>,
}

impl Enet {
    fn new(now: Instant, seed: u64) -> Self {
        let clock = Rc::new(Cell::new(Duration::ZERO));
        let time = Rc::clone(&clock);
        let settings = HostSettings {
            peer_limit: 1,
            channel_limit: 1,
            // ENet takes a time of zero to mean "never".
            time: Box::new(move || time.get() + Duration::from_secs(1)),
            seed: Some(seed as u32),
            ..HostSettings::default()
        };
        let host = Host::new(ReadWrite::new(), settings).expect("the settings are valid");
        Self {
            host,
            clock,
            start: now,
            due: now,
            open: None,
            inbox: VecDeque::new(),
        }
    }

    fn service(&mut self, now: Instant) {
        self.clock.set(now - self.start);
        self.due = now + INTERVAL;
        while let Ok(Some(event)) = self.host.service() {
            match event.no_ref() {
                EventNoRef::Connect { peer, .. } => {
                    tune(self.host.peer_mut(peer));
                    self.open = Some(peer);
                }
                EventNoRef::Disconnect { .. } => self.open = None,
                EventNoRef::Receive { packet, .. } => self.inbox.push_back(packet),
            }
        }
    }
}

impl End for Enet {
    fn receive(&mut self, now: Instant, from: SocketAddr, datagram: &mut [u8]) {
        self.host.socket_mut().write(from, datagram.to_vec());
        self.service(now);
    }

    fn transmit(&mut self, now: Instant, out: &mut dyn FnMut(&[u8])) {
        if self.due <= now {
            self.service(now);
        }
        while let Some((_, datagram)) = self.host.socket_mut().read() {
            out(&datagram);
        }
    }

    fn next_deadline(&mut self) -> Option<Instant> {
        Some(self.due)
    }

    fn is_open(&self) -> bool {
        self.open.is_some()
    }

    fn send(&mut self, now: Instant, _: Lane, message: &[u8]) -> bool {
        self.due = now;
        self.open.is_some_and(|peer| {
            self.host
                .peer_mut(peer)
                .send(0, &Packet::reliable(message))
                .is_ok()
        })
    }

    fn recv(&mut self, _: Lane, message: &mut Vec<u8>) -> bool {
        self.inbox
            .pop_front()
            .map(|packet| packet.data().clone_into(message))
            .is_some()
    }
}
