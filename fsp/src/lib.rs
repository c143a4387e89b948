//! Reliable, encrypted UDP that never waits for an acknowledgement.

mod channel;
mod config;
mod connection;
mod credentials;
mod crypto;
mod disconnect;
mod endpoint;
mod error;
mod event;
mod lane;
mod link;
mod node;
mod shell;
#[cfg(feature = "sim")]
pub mod sim;
mod stats;
mod time;
mod wire;

pub use channel::Channel;
pub use config::{AckProfile, Config, ConfigError};
pub use credentials::{Credentials, Key, Keyless, Keys};
pub use disconnect::{Cause, Disconnect};
pub use endpoint::{Endpoint, Peer};
pub use error::{ConnectError, SendError};
pub use event::{ConnectionId, Event};
pub use lane::MAX_DATAGRAM_MESSAGE;
pub use node::{MAX_DATAGRAM, Node, Path, Transmit};
pub use shell::{Connection, Incoming, Listener, OpenError, TransferError, ProbeError, ProbeReport, probe, Driver, DriverStats, Handle, NoRoute, ResolveError, Waker, random_seed, resolve};
pub use stats::Stats;
pub use wire::packet::{PROTOCOL_VERSION, ROUTE_OFFSET, route};
