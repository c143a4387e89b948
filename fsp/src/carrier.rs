//! What takes a path's datagrams across the network.

use std::fmt;

/// The largest UDP payload that is ever sent or accepted.
pub const MAX_DATAGRAM: usize = 1200;

/// What takes a [path](crate::Config::carrier)'s datagrams across the network. They travel unchanged
/// inside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Carrier {
    /// UDP itself.
    #[default]
    Udp,
    /// The datagrams of a WebTransport session.
    WebTransport,
    /// The binary messages of a WebSocket. It loses none, so it is sent no copies.
    WebSocket,
}

impl Carrier {
    /// Its name in logs and metrics: `udp`, `webtransport` or `websocket`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Udp => "udp",
            Self::WebTransport => "webtransport",
            Self::WebSocket => "websocket",
        }
    }

    pub(crate) fn is_reliable(self) -> bool {
        self == Self::WebSocket
    }

    pub(crate) fn max_datagram(self) -> usize {
        match self {
            // Firefox takes no more.
            Self::WebTransport => 1024,
            Self::Udp | Self::WebSocket => MAX_DATAGRAM,
        }
    }
}

impl fmt::Display for Carrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
