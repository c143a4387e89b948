//! A seeded simulated network, in virtual time or in front of real sockets.
//!
//! A [`Link`] describes a connection's faults, and a [`Pipe`] inflicts them on one direction. A
//! [`Network`] joins hosts by pipes under a virtual clock, and [`Impaired`] puts any
//! [`Node`](crate::Node) behind a link in real time. The same seed always gives the same run.
//!
//! ```
//! use std::time::Duration;
//! use fsp::sim::{Link, Network};
//! use fsp::Node;
//!
//! /// Runs two nodes for a minute of virtual time.
//! fn run(server: &mut dyn Node, client: &mut dyn Node) {
//!     let mut network = Network::new(1);
//!     let near = network.add_host(([192, 0, 2, 1], 7000).into(), Link::perfect());
//!     let far = network.add_host(([192, 0, 2, 2], 50000).into(), Link::lte());
//!     network.flush(far, client);
//!     let end = network.now() + Duration::from_secs(60);
//!     while let Some(wake) = network.next(end) {
//!         if wake.host() == near {
//!             network.deliver(wake, server);
//!         } else {
//!             network.deliver(wake, client);
//!         }
//!     }
//! }
//! ```

mod impaired;
mod link;
mod medium;
mod names;
mod network;
mod pipe;
mod random;
mod rng;
mod spells;
#[cfg(test)]
mod tests;
mod trace;

pub use impaired::Impaired;
pub use link::{Direction, Link};
pub use medium::PipeStats;
pub use network::{HostId, Network, Wake};
pub use pipe::Pipe;
pub use random::random_link;
pub use rng::Rng;
pub use trace::LinkError;
