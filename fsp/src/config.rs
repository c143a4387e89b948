//! An endpoint's settings.

use std::net::SocketAddr;
use std::time::Duration;

use crate::channel::MAX_CHANNELS;
use crate::{Carrier, MAX_PATHS, Path};

pub(crate) const DEFAULT_MAX_MESSAGE: usize = 16 << 20;

/// How long an ack waits for data to ride on. Each side chooses its own and tells the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AckProfile {
    /// About 100 ms.
    #[default]
    Cellular,
    /// About 200 ms, since on Wi-Fi every packet competes for the air, however small.
    WiFi,
}

impl AckProfile {
    pub(crate) fn delay(self) -> Duration {
        match self {
            Self::Cellular => Duration::from_millis(100),
            Self::WiFi => Duration::from_millis(200),
        }
    }
}

/// When a connection with several paths sends urgent messages on a second one too. The client
/// chooses for both directions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PathMode {
    /// While the first is in doubt: an answer is overdue, or it has lately stalled.
    #[default]
    Standby,
    /// At all times. It hides even the first stall, and costs data on both paths.
    Always,
}

/// The settings of an [`Endpoint`](crate::Endpoint). The defaults suit every link.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    pub(crate) timeout: Duration,
    pub(crate) keep_alive: Duration,
    pub(crate) ack_profile: AckProfile,
    pub(crate) urgent_channels: u8,
    pub(crate) bulk_channels: u8,
    pub(crate) max_message: usize,
    pub(crate) send_buffer: usize,
    pub(crate) receive_buffer: usize,
    pub(crate) max_connections: usize,
    pub(crate) handshake_rate: u32,
    pub(crate) paths: u8,
    pub(crate) path_mode: PathMode,
    carriers: [Carrier; MAX_PATHS],
}

impl Default for Config {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(15),
            keep_alive: Duration::from_secs(1),
            ack_profile: AckProfile::default(),
            urgent_channels: 1,
            bulk_channels: 1,
            max_message: DEFAULT_MAX_MESSAGE,
            send_buffer: 1 << 20,
            receive_buffer: 1 << 20,
            max_connections: 16_384,
            handshake_rate: 1_000,
            paths: 1,
            path_mode: PathMode::default(),
            carriers: Default::default(),
        }
    }
}

impl Config {
    /// How long the peer may be silent, or deaf, before the connection ends. Silence counts from
    /// when its next keep-alive was due, so every shorter outage is survived. Default 15 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Something is sent at least this often, and more often if the peer's timeout calls for it.
    /// Default 1 s.
    pub fn keep_alive(mut self, keep_alive: Duration) -> Self {
        self.keep_alive = keep_alive;
        self
    }

    /// How long this side's acks wait for data to ride on. Default [`AckProfile::Cellular`].
    pub fn ack_profile(mut self, ack_profile: AckProfile) -> Self {
        self.ack_profile = ack_profile;
        self
    }

    /// How many urgent channels to offer, at most 8. A connection has the smaller of its two
    /// sides' offers. Default 1.
    pub fn urgent_channels(mut self, urgent_channels: u8) -> Self {
        self.urgent_channels = urgent_channels;
        self
    }

    /// How many bulk channels to offer, at most 8. A connection has the smaller of its two sides'
    /// offers. Default 1.
    pub fn bulk_channels(mut self, bulk_channels: u8) -> Self {
        self.bulk_channels = bulk_channels;
        self
    }

    /// The largest message that this side receives, in bytes. Default 16 MiB.
    pub fn max_message(mut self, max_message: usize) -> Self {
        self.max_message = max_message;
        self
    }

    /// How many unacknowledged bytes a channel holds before sends fail with
    /// [`SendError::Full`](crate::SendError::Full). An empty channel takes one message of any
    /// allowed size. Memory is allocated only as it is used. Default 1 MiB.
    pub fn send_buffer(mut self, send_buffer: usize) -> Self {
        self.send_buffer = send_buffer;
        self
    }

    /// How many unread bytes a channel holds before the peer must wait. One message that is larger
    /// is let in whole. Memory is allocated as far as data has reached, which for a hostile peer
    /// may be all of it at once. Default 1 MiB.
    pub fn receive_buffer(mut self, receive_buffer: usize) -> Self {
        self.receive_buffer = receive_buffer;
        self
    }

    /// How many connections the endpoint holds; further clients are told that it is full.
    /// Default 16,384; at most 60,000.
    pub fn max_connections(mut self, max_connections: usize) -> Self {
        self.max_connections = max_connections;
        self
    }

    /// How many handshakes a server computes each second; further clients wait their turn.
    /// Default 1,000, which is about a fifth of a core.
    pub fn handshake_rate(mut self, handshake_rate: u32) -> Self {
        self.handshake_rate = handshake_rate;
        self
    }

    /// How many paths a client has, such as Wi-Fi and cellular, of which the lowest
    /// [index](crate::Path::index) that works is preferred. Tell the driver what each is with
    /// [`Driver::set_path`](crate::Driver::set_path). A server needs no setting. Default 1; at most 4.
    pub fn paths(mut self, paths: u8) -> Self {
        self.paths = paths;
        self
    }

    /// When a second path is used. Default [`PathMode::Standby`].
    pub fn path_mode(mut self, path_mode: PathMode) -> Self {
        self.path_mode = path_mode;
        self
    }

    /// What carries the path of that index. Default [`Carrier::Udp`], the only one that a
    /// [`Driver`](crate::Driver) speaks: whoever runs the node takes the others' datagrams across.
    /// An index from [`MAX_PATHS`] on names no path, and changes nothing.
    ///
    /// A WebSocket after other paths is their fallback. It is sent nothing while one of them answers.
    pub fn carrier(mut self, index: u8, carrier: Carrier) -> Self {
        if let Some(place) = self.carriers.get_mut(usize::from(index)) {
            *place = carrier;
        }
        self
    }

    /// A client's paths to `server`, the preferred one first.
    pub(crate) fn paths_to(&self, server: SocketAddr) -> impl Iterator<Item = Path> {
        let path = move |(index, carrier)| Path::from(server).on(index).by(carrier);
        (0..self.paths).zip(self.carriers).map(path)
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        const DAY_MS: u128 = 24 * 3_600 * 1_000;
        const GIB: u128 = 1 << 30;
        let channels = u128::from(MAX_CHANNELS);
        let ranges = [
            ("timeout (ms)", self.timeout.as_millis(), 10, DAY_MS),
            ("keep_alive (ms)", self.keep_alive.as_millis(), 1, DAY_MS),
            ("urgent_channels", self.urgent_channels.into(), 0, channels),
            ("bulk_channels", self.bulk_channels.into(), 0, channels),
            ("max_message", self.max_message as u128, 1, GIB),
            ("send_buffer", self.send_buffer as u128, 1, GIB),
            ("receive_buffer", self.receive_buffer as u128, 1, GIB),
            ("max_connections", self.max_connections as u128, 1, 60_000),
            ("handshake_rate", self.handshake_rate.into(), 1, 1_000_000),
            ("paths", self.paths.into(), 1, MAX_PATHS as u128),
        ];
        for (setting, value, min, max) in ranges {
            if !(min..=max).contains(&value) {
                let cure = format!("{setting} is {value}; set it between {min} and {max}");
                return Err(ConfigError(cure));
            }
        }
        Ok(())
    }
}

/// A setting of a [`Config`] is out of its range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);
