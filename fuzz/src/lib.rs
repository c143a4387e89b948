//! What the transport's fuzz targets share: two endpoints, and a network that the input steers.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use fsp::{Config, ConnectionId, Credentials, Endpoint, Event, Key, MAX_DATAGRAM, Node};

/// No backlog in these targets is worth this many packets at one instant.
const MAX_BURST: usize = 5_000;

/// The index of the client in [`Pair::ends`]; the server is the other.
pub const CLIENT: usize = 1;

/// An address; those of the two ends are numbered as in [`Pair::ends`].
pub fn address(host: usize) -> SocketAddr {
    SocketAddr::from(([10, 0, 0, host as u8], 4000))
}

/// Formats every log line and drops it, which takes the text form of packets under test.
struct Formatter;

impl log::Log for Formatter {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        std::hint::black_box(record.args().to_string());
    }

    fn flush(&self) {}
}

/// Turns the formatting of log lines on or off.
pub fn format_logs(on: bool) {
    let _ = log::set_logger(&Formatter);
    log::set_max_level(if on {
        log::LevelFilter::Trace
    } else {
        log::LevelFilter::Off
    });
}

/// One side, and the datagrams that it has sent and that have not arrived.
pub struct End {
    pub endpoint: Endpoint,
    pub id: Option<ConnectionId>,
    pub in_flight: Vec<Vec<u8>>,
    pub cause: Option<fsp::Cause>,
}

/// A server that accepts everyone, and a client that has begun to connect.
pub struct Pair {
    pub now: Instant,
    pub ends: [End; 2],
}

impl Pair {
    pub fn new(config: Config) -> Self {
        let (now, key) = (Instant::now(), Key::from([7; 32]));
        let server = Endpoint::server(config.clone(), [1; 32], key.clone()).unwrap();
        let mut client = Endpoint::client(config, [2; 32]).unwrap();
        let id = client
            .connect(now, &[address(0)], &Credentials::new(b"id", key))
            .unwrap();
        let end = |endpoint, id| End {
            endpoint,
            id,
            in_flight: Vec::new(),
            cause: None,
        };
        let mut pair = Self {
            now,
            ends: [end(server, None), end(client, Some(id))],
        };
        pair.poll();
        pair
    }

    /// Lets both ends act, and holds them to the contract of a `Node`.
    pub fn poll(&mut self) {
        let mut buffer = [0; MAX_DATAGRAM];
        for end in &mut self.ends {
            for burst in 0.. {
                end.take_events();
                let Some(transmit) = end.endpoint.poll_transmit(self.now, &mut buffer) else {
                    break;
                };
                assert!(burst < MAX_BURST, "an endpoint does not stop sending");
                end.in_flight.push(buffer[..transmit.len].to_vec());
            }
            assert!(
                end.endpoint
                    .next_deadline()
                    .is_none_or(|deadline| deadline > self.now)
            );
        }
    }

    /// Gives a datagram to the end that is not `sender`.
    pub fn deliver(&mut self, sender: usize, from: SocketAddr, datagram: &mut [u8]) {
        self.ends[1 - sender]
            .endpoint
            .receive(self.now, from.into(), datagram);
    }

    /// Delivers all that is in flight, each way, and lets `time` pass.
    pub fn exchange(&mut self, time: Duration) {
        for sender in [CLIENT, 1 - CLIENT] {
            for mut datagram in std::mem::take(&mut self.ends[sender].in_flight) {
                self.deliver(sender, address(sender), &mut datagram);
            }
        }
        self.now += time;
        self.poll();
    }
}

impl End {
    fn take_events(&mut self) {
        while let Some(event) = self.endpoint.poll_event() {
            match event {
                Event::Incoming(id) => {
                    assert!(self.id.replace(id).is_none(), "one client came in twice");
                    self.endpoint.accept(id);
                }
                Event::Closed(_, disconnect) => {
                    assert!(self.cause.replace(disconnect.cause().clone()).is_none());
                }
                _ => {}
            }
        }
    }
}
