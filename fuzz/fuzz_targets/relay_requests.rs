//! Clients with good tickets send a relay any messages, at any times, and may offer it the heads
//! that it sealed. The relay must not panic, and every frame that it sends must be well-formed.
#![no_main]

use std::time::{Duration, Instant, SystemTime};

use arbitrary::{Result, Unstructured};
use frame_sync_fuzz::address;
use frame_sync_proto::internal::{
    Attach, ChecksumReport, Down, Entrance, Holder, Notice, Offer, Promise, Put, Reader, Replica,
    Request, VERSION, Voucher, route,
};
use frame_sync_proto::{Claims, Params, Role, Seat, Secret};
use fsp::{Channel, ConnectionId, Credentials, Endpoint, Key, MAX_DATAGRAM, Node};
use relay_server::{Config, Relay};

const ROLES: [Role; 5] = [
    Role::Player(Seat(0)),
    Role::Player(Seat(1)),
    Role::Player(Seat(2)),
    Role::Spectator,
    Role::Referee,
];
const CHANNELS: [Channel; 4] = [
    Channel::urgent(0),
    Channel::urgent(1),
    Channel::bulk(0),
    Channel::bulk(1),
];

fn secret() -> Secret {
    Secret::from_key(b"fuzz")
}

/// A connection, and the log that it has been sent.
#[derive(Default)]
struct Peer {
    id: Option<ConnectionId>,
    replica: Option<Replica>,
}

struct Scene {
    now: Instant,
    relay: Relay,
    clients: Endpoint,
    peers: [Peer; ROLES.len()],
    several_relays: bool,
}

impl Scene {
    fn relay(now: Instant, seed: u8) -> Relay {
        let config = Config::new(secret()).record(true);
        Relay::new(config, now, SystemTime::UNIX_EPOCH, [seed; 32]).unwrap()
    }

    fn send(&mut self, peer: usize, channel: Channel, message: &[u8]) {
        if let Some(id) = self.peers[peer].id {
            let _ = self.clients.send(self.now, id, channel, message);
        }
    }

    fn request(&mut self, peer: usize, request: &Request<'_>) {
        self.send(peer, CHANNELS[0], Vec::new().put(request));
    }

    fn attach(&self, peer: usize) -> Attach {
        let replica = self.peers[peer].replica.as_ref();
        Attach {
            instance: replica.map(|replica| replica.setup.instance()),
            holder: Holder {
                id: peer as u64,
                generation: 0,
            },
            position: replica.map(|replica| replica.log.end()),
        }
    }

    /// Opens a connection, and offers or attaches on it.
    fn connect(&mut self, peer: usize, attach: bool) {
        let params = Params::new("m", 3)
            .with_checksum_interval(Duration::from_millis(132))
            .with_load_timeout(Duration::from_millis(100))
            .with_max_pause(Duration::from_secs(1))
            .with_spectator_delay(Duration::from_millis(200));
        let relays = vec!["r:1"; 1 + usize::from(self.several_relays)];
        let claims = Claims::new(params, ROLES[peer], relays, SystemTime::UNIX_EPOCH);
        let ticket = claims.sign(&secret()).unwrap();
        let (identity, key) = ticket.credentials();
        let credentials = Credentials::new(identity, Key::from(key)).route(route("m"));
        self.peers[peer].id = self
            .clients
            .connect(self.now, &[address(0)], &credentials)
            .ok();
        self.request(peer, &Request::Hello { version: VERSION });
        let head = self.peers[peer].replica.as_ref().and_then(Replica::head);
        let offer = Offer {
            rank: 0,
            willing: true,
            planned: false,
            promised: None,
            head,
            pass: None,
        };
        self.request(
            peer,
            &if attach {
                Request::Attach(self.attach(peer))
            } else {
                Request::Offer(offer)
            },
        );
    }

    fn hear(&mut self, peer: usize, message: &[u8]) {
        let replica = &mut self.peers[peer].replica;
        match Reader::new(message)
            .get()
            .expect("the relay's messages are well-formed")
        {
            Down::Frame { seal, body } => {
                let replica = replica.as_mut().expect("a welcome comes first");
                replica
                    .push(body)
                    .expect("the relay's frames are well-formed");
                seal.into_iter().for_each(|seal| replica.set_seal(seal));
            }
            Down::Notice(Notice::Welcome(welcome)) => {
                *replica = Some(match welcome.resume.entrance {
                    Entrance::Sealed(sealed) => Replica::from_sealed(welcome.setup, sealed),
                    Entrance::Continue(at) | Entrance::Unsealed(at) => {
                        let same = replica.take().filter(|replica| replica.log.end() == at);
                        same.unwrap_or_else(|| Replica::at(welcome.setup, at))
                    }
                });
                self.request(
                    peer,
                    &Request::Seated {
                        epoch: welcome.epoch,
                    },
                );
                self.request(peer, &Request::Ready { data: b"" });
            }
            Down::Notice(Notice::Propose { ballot, .. }) => {
                let head = replica.as_ref().and_then(Replica::head);
                let promise = Promise {
                    epoch: ballot.epoch,
                    attach: self.attach(peer),
                    head,
                    tail: None,
                };
                self.request(peer, &Request::Promise(promise));
            }
            Down::Notice(_) => {}
        }
    }

    fn exchange(&mut self) {
        let (mut buffer, mut message) = ([0; MAX_DATAGRAM], Vec::new());
        for _ in 0..3 {
            while let Some(sent) = self.clients.poll_transmit(self.now, &mut buffer) {
                self.relay
                    .receive(self.now, address(1).into(), &mut buffer[..sent.len]);
            }
            while let Some(sent) = self.relay.poll_transmit(self.now, &mut buffer) {
                self.clients
                    .receive(self.now, address(0).into(), &mut buffer[..sent.len]);
            }
            for peer in 0..ROLES.len() {
                while self.peers[peer]
                    .id
                    .is_some_and(|id| self.clients.recv(id, CHANNELS[0], &mut message))
                {
                    self.hear(peer, &message);
                }
            }
            while self.clients.poll_event().is_some() || self.relay.poll_event().is_some() {}
        }
    }

    fn act(&mut self, input: &mut Unstructured<'_>) -> Result<()> {
        let (kind, argument): (u8, u8) = input.arbitrary()?;
        let peer = usize::from(kind >> 4) % ROLES.len();
        match kind & 15 {
            0 | 1 => self.connect(peer, kind & 1 == 1),
            2 => self.now += Duration::from_millis(66),
            3 => self.now += Duration::from_millis(u64::from(argument).pow(2) / 4),
            4 => match argument % 8 {
                0 => self.relay = Self::relay(self.now, argument),
                1 => self.relay.drain(self.now),
                2 => self.relay.shut_down(self.now),
                3 => drop(self.relay.end(self.now, "m")),
                4 => drop(self.relay.kick(self.now, "m", Seat(argument >> 5))),
                _ => drop((self.relay.matches(), self.relay.stats())),
            },
            5 => self.peers[peer]
                .id
                .into_iter()
                .for_each(|id| self.clients.abort(id, u16::from(argument % 4), "")),
            6 | 7 => {
                let log = self.peers[peer]
                    .replica
                    .as_ref()
                    .map(|replica| &replica.log);
                let frame = log.and_then(|log| {
                    Some(
                        log.frames(Default::default())
                            .rev()
                            .nth(usize::from(argument >> 2) % 4)?
                            .0,
                    )
                });
                if let Some((frame, (_, chain))) =
                    frame.and_then(|frame| Some((frame, log?.get(frame)?)))
                {
                    let value = u64::from(argument % 4);
                    self.request(
                        peer,
                        &Request::Checksum(ChecksumReport {
                            frame,
                            chain: chain.tag(),
                            voucher: Voucher {
                                checksum: value,
                                state: None,
                            },
                            can_donate: true,
                        }),
                    );
                }
            }
            channel => {
                let message = input.bytes(usize::from(argument % 64).min(input.len()))?;
                self.send(
                    peer,
                    CHANNELS[usize::from(channel.saturating_sub(12))],
                    message,
                );
            }
        }
        Ok(())
    }
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let now = Instant::now();
    let config = fsp::Config::default().urgent_channels(2).bulk_channels(2);
    let mut scene = Scene {
        now,
        relay: Scene::relay(now, 1),
        clients: Endpoint::client(config, [2; 32]).unwrap(),
        peers: Default::default(),
        several_relays: data.len() % 2 == 1,
    };
    scene.connect(0, true);
    scene.connect(1, true);
    for _ in 0..4 {
        scene.exchange();
        scene.now += Duration::from_millis(66);
    }
    let mut input = Unstructured::new(data);
    while !input.is_empty() && scene.act(&mut input).is_ok() {
        scene.exchange();
    }
});
