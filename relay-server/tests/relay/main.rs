//! The relay on real sockets: as a library, and as a program.

mod players;
#[cfg(all(unix, feature = "program"))]
mod program;
mod server;
#[cfg(feature = "web")]
mod web;
