//! Blocking sockets in the manner of `std::net`, over an endpoint on its own thread.

mod connection;
mod dispatcher;
mod error;
mod listener;

pub use connection::Connection;
pub use error::{OpenError, TransferError};
pub use listener::{Incoming, Listener};
