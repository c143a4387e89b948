//! Reliable, encrypted UDP that never waits for an acknowledgement.
//!
//! A connection carries whole messages on independent [`Channel`]s. **Urgent** ones are for small
//! messages that must arrive on time, and send as many copies as the link's loss calls for.
//! **Bulk** ones are congestion-controlled, for messages of up to 16 MiB. **Datagrams** are
//! unreliable. An outage shorter than the timeout is only loss, even if the client comes back from
//! another address. A client may use several [paths](Config::paths) at once.
//!
//! # Layers
//!
//! Each is built on the one below. Use the highest that fits.
//!
//! | Layer | Adds |
//! |---|---|
//! | [`Listener`], [`Connection`] | Blocking calls, as in `std::net` |
//! | [`Handle`] | A thread, so that acks and resends go on while yours is busy |
//! | [`Driver`] | A UDP socket and the clock, for any [`Node`] |
//! | [`Endpoint`] | The protocol: a [`Node`] with no socket, thread, clock or hidden randomness |
//!
//! For a browser (`wasm32-unknown-unknown`) there is only a client [`Endpoint`], with the `Instant` of
//! the crate `web-time`.
//!
//! [`probe()`] measures a link before you connect. With the feature `sim`, the module `sim` runs
//! nodes over a simulated network in virtual time.
//!
//! # A client
//!
//! ```no_run
//! use fsp::{Channel, Config, Connection, Credentials, Key};
//!
//! # let secret = [0; 32];
//! let credentials = Credentials::new(b"ann", Key::from(secret));
//! let server = Connection::connect("localhost:7000", &credentials, Config::default())?;
//! server.send(Channel::URGENT, b"hello")?;
//! assert_eq!(server.recv(Channel::URGENT)?, b"hello");
//! server.close(0, "done")?; // `Ok` only if everything was delivered
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # A server for thousands, on one thread
//!
//! This is the whole run loop: take a turn, and then take the events.
//!
//! ```no_run
//! use std::time::Instant;
//! use fsp::{Channel, Config, Driver, Endpoint, Event, Key};
//!
//! # let secret = [0; 32];
//! let mut driver = Driver::bind("[::]:7000".parse()?)?;
//! let key = Key::from(secret);
//! let mut server = fsp::with_random_seed(|seed| Endpoint::server(Config::default(), seed, key))??;
//! let mut message = Vec::new();
//! loop {
//!     driver.turn(&mut server, None)?;
//!     while let Some(event) = server.poll_event() {
//!         match event {
//!             Event::Incoming(id) => server.accept(id),
//!             Event::Readable(id) => {
//!                 while server.recv(id, Channel::URGENT, &mut message) {
//!                     if let Err(error) = server.send(Instant::now(), id, Channel::URGENT, &message) {
//!                         server.abort(id, 1, &error.to_string());
//!                     }
//!                 }
//!             }
//!             Event::Closed(id, why) => println!("{id}: {why}"),
//!             _ => {}
//!         }
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Without a [`Driver`], call the three methods of [`Node`] yourself, as the examples `event_loop`
//! and `byte_stream` do.
//!
//! # Keys
//!
//! A client's [`Credentials`] name an identity, and the server's [`Keys`] find its key. The
//! handshake is Noise `NKpsk2`, which hides the identity from eavesdroppers. A [`Keyless`]
//! connection is encrypted but **unauthenticated**.
//!
//! # When something fails
//!
//! A full channel is backpressure: nothing is dropped and the connection stays. Every connection
//! ends in a [`Disconnect`], which gives the [`Cause`] and says whether all was delivered. The
//! `log` level `trace` shows every packet as text. A panic on anything that a peer sends is a bug.
//!
//! # Features
//!
//! - `ring` (default): fast ciphers, which need a C compiler. Without it they are pure Rust.
//! - `sim`: the simulated network.

// A browser has neither the shell nor servers.
#![cfg_attr(target_family = "wasm", allow(dead_code))]

mod carrier;
mod channel;
mod config;
mod connection;
mod credentials;
mod crypto;
mod disconnect;
mod endpoint;
mod error;
mod event;
#[cfg(fuzzing)]
#[doc(hidden)]
pub mod fuzzing;
mod lane;
mod link;
mod node;
mod prefetch;
mod seed;
#[cfg(not(target_family = "wasm"))]
mod shell;
#[cfg(feature = "sim")]
pub mod sim;
mod stats;
mod time;
mod wire;

pub use carrier::{Carrier, MAX_DATAGRAM};
pub use channel::Channel;
pub use config::{AckProfile, Config, ConfigError, PathMode};
pub use credentials::{Credentials, Key, Keyless, Keys};
#[doc(hidden)]
pub use crypto::Entropy;
pub use disconnect::{Cause, Disconnect};
pub use endpoint::{Endpoint, Peer};
pub use error::{ConnectError, SendError};
pub use event::{ConnectionId, Event};
pub use lane::MAX_DATAGRAM_MESSAGE;
pub use node::{MAX_PATHS, Node, Path, Transmit};
pub use seed::{random_seed, with_random_seed};
#[cfg(not(target_family = "wasm"))]
pub use shell::{
    Connection, Driver, DriverStats, Handle, Incoming, Listener, NoRoute, OpenError, ProbeError,
    ProbeReport, ResolveError, TransferError, Via, Waker, probe, resolve,
};
pub use stats::{PathState, PathStats, Stats};
pub use wire::PROTOCOL_VERSION;
pub use wire::packet::{ROUTE_OFFSET, is_sealed, route};

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
