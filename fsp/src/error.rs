//! Why a connect or a send is turned down.

use crate::Channel;

/// Why [`Endpoint::connect`](crate::Endpoint::connect) could not begin.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectError {
    /// The list of addresses was empty.
    #[error("there is no address to connect to; give at least one")]
    NoAddress,
    /// The identity does not fit in one packet.
    #[error("the identity has {len} bytes; shorten it to {max}")]
    #[non_exhaustive]
    IdentityTooLong {
        /// Its length.
        len: usize,
        /// The limit.
        max: usize,
    },
    /// The endpoint has as many connections as it is configured to hold.
    #[error("this endpoint already has {max} connections; close one or raise max_connections")]
    #[non_exhaustive]
    Full {
        /// The limit.
        max: usize,
    },
}

/// Why a message was not accepted for sending.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The channel's queue has no room. [`Event::Writable`](crate::Event::Writable) says when to
    /// try again.
    #[error("the send queue is full; try again when the peer has caught up")]
    Full,
    /// The message is larger than the peer receives, or than a datagram holds.
    #[error("the message has {len} bytes but the limit is {max}; split it")]
    #[non_exhaustive]
    TooLarge {
        /// Its length.
        len: usize,
        /// The limit.
        max: usize,
    },
    /// The connection has ended, or is closing.
    #[error("the connection is closed")]
    Closed,
    /// The connection does not have that channel.
    #[error("the connection has no channel {channel}; configure it on both sides")]
    #[non_exhaustive]
    NoSuchChannel {
        /// The channel asked for.
        channel: Channel,
    },
}
