//! Reliable, encrypted UDP that never waits for an acknowledgement.

mod node;

pub use node::{MAX_DATAGRAM, Node, Path, Transmit};
