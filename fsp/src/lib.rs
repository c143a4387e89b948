//! Reliable, encrypted UDP that never waits for an acknowledgement.

mod channel;
mod config;
mod credentials;
mod disconnect;
mod endpoint;
mod error;
mod event;
mod node;
mod shell;
#[cfg(feature = "sim")]
pub mod sim;
mod stats;

pub use channel::Channel;
pub use config::{AckProfile, Config, ConfigError};
pub use credentials::{Credentials, Key, Keyless, Keys};
pub use disconnect::{Cause, Disconnect};
pub use endpoint::{Endpoint, PROTOCOL_VERSION, Peer, ROUTE_OFFSET, route};
pub use error::{ConnectError, SendError};
pub use event::{ConnectionId, Event};
pub use node::{MAX_DATAGRAM, Node, Path, Transmit};
pub use shell::{Driver, DriverStats, Handle, NoRoute, ResolveError, Waker, random_seed, resolve};
pub use stats::Stats;
