//! A server and its clients on a simulated network.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use fsp::sim::{Direction, HostId, Link, Network};
use fsp::{
    Cause, Channel, Config, ConnectionId, Credentials, Disconnect, Endpoint, Event, Key,
    MAX_DATAGRAM, Node, SendError, Stats,
};

pub(crate) const KEY: [u8; 32] = [7; 32];
pub(crate) const CHANNELS: [Channel; 5] = [
    Channel::URGENT,
    Channel::urgent(1),
    Channel::BULK,
    Channel::bulk(1),
    Channel::DATAGRAM,
];

pub(crate) fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub(crate) fn secs(count: u64) -> Duration {
    Duration::from_secs(count)
}

pub(crate) fn address(host: u8) -> SocketAddr {
    SocketAddr::from(([10, 0, 0, host], 4000))
}

pub(crate) fn server_address() -> SocketAddr {
    address(1)
}

pub(crate) fn credentials() -> Credentials {
    Credentials::new(b"alice", Key::from(KEY))
}

/// Two channels in each lane.
pub(crate) fn config() -> Config {
    Config::default().urgent_channels(2).bulk_channels(2)
}

/// Bytes that differ with their position and with `salt`, so that misplaced ones show.
pub(crate) fn pattern(len: usize, salt: usize) -> Vec<u8> {
    (0..len as u64)
        .map(|at| ((at + 977 * salt as u64 + 1).wrapping_mul(0x9e37_79b9) >> 16) as u8)
        .collect()
}

/// An endpoint, and an application that notes all that happens to it.
pub(crate) struct Host {
    pub(crate) endpoint: Endpoint,
    pub(crate) host: HostId,
    /// In the order in which they began.
    pub(crate) connections: Vec<ConnectionId>,
    pub(crate) events: Vec<Event>,
    pub(crate) accepts: bool,
    /// Channels that the application does not read.
    pub(crate) ignored: Vec<Channel>,
    /// Its timers fire only this often, from that time on.
    pub(crate) timer_step: Option<(Duration, Instant)>,
    inbox: HashMap<Channel, Vec<Vec<u8>>>,
}

impl Host {
    fn new(endpoint: Endpoint, host: HostId) -> Self {
        let (connections, events, ignored, inbox) = Default::default();
        Self {
            endpoint,
            host,
            connections,
            events,
            accepts: true,
            ignored,
            timer_step: None,
            inbox,
        }
    }

    /// The newest connection.
    pub(crate) fn id(&self) -> ConnectionId {
        *self.connections.last().expect("a connection")
    }

    pub(crate) fn received(&self, channel: Channel) -> &[Vec<u8>] {
        self.inbox.get(&channel).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn stats(&self) -> Stats {
        self.endpoint.stats(self.id()).expect("an open connection")
    }

    pub(crate) fn queued(&self, channel: Channel) -> usize {
        self.endpoint.queued(self.id(), channel)
    }

    pub(crate) fn close(&mut self, code: u16, reason: &str) {
        self.endpoint.close(self.id(), code, reason);
    }

    pub(crate) fn is_connected(&self) -> bool {
        let has_connected = self
            .events
            .iter()
            .any(|event| matches!(event, Event::Connected(_)));
        has_connected && self.disconnect().is_none()
    }

    pub(crate) fn disconnect(&self) -> Option<&Disconnect> {
        self.events.iter().find_map(|event| match event {
            Event::Closed(_, disconnect) => Some(disconnect),
            _ => None,
        })
    }

    pub(crate) fn cause(&self) -> Option<&Cause> {
        self.disconnect().map(Disconnect::cause)
    }

    pub(crate) fn read(&mut self, id: ConnectionId) {
        let mut message = Vec::new();
        for channel in CHANNELS
            .into_iter()
            .filter(|channel| !self.ignored.contains(channel))
        {
            while self.endpoint.recv(id, channel, &mut message) {
                self.inbox.entry(channel).or_default().push(message.clone());
            }
        }
    }

    fn handle_events(&mut self) {
        while let Some(event) = self.endpoint.poll_event() {
            match event {
                Event::Incoming(id) => {
                    self.connections.push(id);
                    if self.accepts {
                        self.endpoint.accept(id);
                    }
                }
                Event::Readable(id) => {
                    self.read(id);
                    continue;
                }
                _ => {}
            }
            self.events.push(event);
        }
    }
}

impl Node for Host {
    fn receive(&mut self, now: Instant, path: fsp::Path, datagram: &mut [u8]) {
        self.endpoint.receive(now, path, datagram);
    }

    fn poll_transmit(
        &mut self,
        now: Instant,
        buffer: &mut [u8; MAX_DATAGRAM],
    ) -> Option<fsp::Transmit> {
        self.handle_events();
        self.endpoint.poll_transmit(now, buffer)
    }

    fn next_deadline(&self) -> Option<Instant> {
        let deadline = self.endpoint.next_deadline()?;
        Some(self.timer_step.map_or(deadline, |(step, start)| {
            start + step * ((deadline - start).as_nanos() / step.as_nanos() + 1) as u32
        }))
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Datagram {
    pub(crate) from: SocketAddr,
    pub(crate) to: SocketAddr,
    pub(crate) bytes: Vec<u8>,
}

/// Everything that has been sent since it was attached.
#[derive(Clone, Default)]
pub(crate) struct Capture(Arc<Mutex<Vec<Datagram>>>);

impl Capture {
    pub(crate) fn all(&self) -> Vec<Datagram> {
        self.0.lock().unwrap().clone()
    }

    pub(crate) fn to(&self, to: SocketAddr) -> Vec<Vec<u8>> {
        self.all()
            .into_iter()
            .filter(|d| d.to == to)
            .map(|datagram| datagram.bytes)
            .collect()
    }
}

pub(crate) struct World {
    pub(crate) network: Network,
    pub(crate) server: Host,
    pub(crate) clients: Vec<Host>,
    /// A host whose process does not run. What is sent to it is lost.
    pub(crate) suspended: Option<HostId>,
}

impl World {
    pub(crate) fn with_server(seed: u64, endpoint: Endpoint) -> Self {
        let mut network = Network::new(seed);
        let server = Host::new(
            endpoint,
            network.add_host(server_address(), Link::perfect()),
        );
        Self {
            network,
            server,
            clients: Vec::new(),
            suspended: None,
        }
    }

    pub(crate) fn new(seed: u64, config: Config) -> Self {
        Self::with_server(
            seed,
            Endpoint::server(config, [1; 32], Key::from(KEY)).unwrap(),
        )
    }

    /// A server, and a client that has connected over `link`.
    pub(crate) fn connected(link: Link) -> Self {
        Self::configured(link, config(), config())
    }

    pub(crate) fn configured(link: Link, server: Config, client: Config) -> Self {
        let mut world = Self::new(1, server);
        world.dial(link, client, &credentials(), &[server_address()]);
        world.run_until(secs(10), |world| world.clients[0].is_connected());
        world
    }

    /// Adds a client that has begun to connect. The first is at `address(2)`.
    pub(crate) fn dial(
        &mut self,
        link: Link,
        config: Config,
        credentials: &Credentials,
        to: &[SocketAddr],
    ) {
        let number = 2 + self.clients.len() as u8;
        let endpoint = Endpoint::client(config, [number; 32]).unwrap();
        let mut client = Host::new(endpoint, self.network.add_host(address(number), link));
        client.connections.push(
            client
                .endpoint
                .connect(self.network.now(), to, credentials)
                .unwrap(),
        );
        self.clients.push(client);
    }

    pub(crate) fn join(&mut self, link: Link) {
        self.dial(link, config(), &credentials(), &[server_address()]);
    }

    /// The newest client.
    pub(crate) fn client(&mut self) -> &mut Host {
        self.clients.last_mut().expect("a client")
    }

    pub(crate) fn try_up(&mut self, channel: Channel, message: &[u8]) -> Result<(), SendError> {
        let (now, id) = (self.network.now(), self.client().id());
        self.client().endpoint.send(now, id, channel, message)
    }

    pub(crate) fn up(&mut self, channel: Channel, message: &[u8]) {
        self.try_up(channel, message).unwrap();
    }

    pub(crate) fn down(&mut self, channel: Channel, message: &[u8]) {
        self.server
            .endpoint
            .send(self.network.now(), self.server.id(), channel, message)
            .unwrap();
    }

    /// Sends a 60-byte frame down every 66 ms.
    pub(crate) fn play(&mut self, frames: usize) {
        for frame in 0..frames {
            self.down(Channel::URGENT, &pattern(60, frame));
            self.run(ms(66));
        }
    }

    /// Plays as many frames, and gives how long each took, to 2 ms, in rising order.
    pub(crate) fn frame_delays(&mut self, frames: usize) -> Vec<Duration> {
        let (start, before) = (
            self.network.now(),
            self.client().received(Channel::URGENT).len(),
        );
        let mut delays = Vec::new();
        for step in 0.. {
            if step % 33 == 0 && step / 33 < frames {
                self.down(Channel::URGENT, &pattern(60, step));
            }
            self.run(ms(2));
            while before + delays.len() < self.client().received(Channel::URGENT).len() {
                delays.push(self.network.now() - start - ms(66) * delays.len() as u32);
            }
            if delays.len() == frames {
                break;
            }
            assert!(step < 33 * frames + 10_000, "frames have stopped");
        }
        delays.sort();
        delays
    }

    pub(crate) fn cut_one_way(&mut self, direction: Direction, cut: bool) {
        let host = self.client().host;
        self.network.set_cut(host, direction, cut);
    }

    pub(crate) fn cut(&mut self, cut: bool) {
        self.cut_one_way(Direction::Up, cut);
        self.cut_one_way(Direction::Down, cut);
    }

    pub(crate) fn capture(&mut self) -> Capture {
        let capture = Capture::default();
        let log = capture.clone();
        self.network.set_tap(move |_, from, to, bytes| {
            log.0.lock().unwrap().push(Datagram {
                from,
                to,
                bytes: bytes.to_vec(),
            });
        });
        capture
    }

    pub(crate) fn run(&mut self, duration: Duration) {
        let until = self.network.now() + duration;
        for host in std::iter::once(&mut self.server).chain(&mut self.clients) {
            if self.suspended != Some(host.host) {
                self.network.flush(host.host, host);
            }
        }
        while let Some(wake) = self.network.next(until) {
            let mut hosts = std::iter::once(&mut self.server).chain(&mut self.clients);
            let host = hosts.find(|host| host.host == wake.host());
            if let Some(host) = host.filter(|host| self.suspended != Some(host.host)) {
                self.network.deliver(wake, host);
            }
        }
    }

    /// Returns how long it took, to 5 ms.
    #[track_caller]
    pub(crate) fn run_until(
        &mut self,
        limit: Duration,
        done: impl Fn(&mut Self) -> bool,
    ) -> Duration {
        let start = self.network.now();
        while !done(self) {
            assert!(
                self.network.now() < start + limit,
                "not done within {limit:?}"
            );
            self.run(ms(5));
        }
        self.network.now() - start
    }
}
