//! Why a blocking call fails.

use std::io;

use crate::{ConfigError, ConnectError, Disconnect, NoRoute, ResolveError, SendError};

/// Why a [`Listener`](crate::Listener) or a [`Connection`](crate::Connection) could not be had.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// A setting is out of range.
    #[error(transparent)]
    Config(#[from] ConfigError),
    /// The address is malformed, or its host is unknown.
    #[error(transparent)]
    Resolve(#[from] ResolveError),
    /// The handshake could not begin.
    #[error(transparent)]
    Connect(#[from] ConnectError),
    /// The system gave no socket or thread, or the thread has stopped.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// Nothing could be sent for the whole timeout.
    #[error(transparent)]
    NoRoute(#[from] NoRoute),
    /// The server did not answer, or did not let us in. [`Disconnect::cause`] says which.
    #[error(transparent)]
    Failed(#[from] Disconnect),
}

/// Why a [`Connection`](crate::Connection) did not send, receive or deliver.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TransferError {
    /// There was no room, or no message, in the time allowed. Nothing has changed.
    #[error("no room to send, or nothing to receive, in the time allowed; try again")]
    WouldBlock,
    /// The message is too large, the channel does not exist, or this side is closing.
    #[error(transparent)]
    Invalid(#[from] SendError),
    /// The connection has ended.
    #[error(transparent)]
    Closed(#[from] Disconnect),
    /// The network thread has panicked or failed.
    #[error("{STOPPED}")]
    Stopped,
}

const STOPPED: &str = "the network thread has stopped; the log says why";

pub(super) fn stopped() -> OpenError {
    io::Error::other(STOPPED).into()
}
