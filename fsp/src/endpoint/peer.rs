//! Who is at the other end of a connection.

use std::net::SocketAddr;

/// The other end of a connection.
#[derive(Clone, Copy, Debug)]
pub struct Peer<'a> {
    pub(super) identity: Option<&'a [u8]>,
    pub(super) route: u16,
    pub(super) address: SocketAddr,
}

impl<'a> Peer<'a> {
    /// The identity whose key the client holds; `None` on a keyless connection.
    pub fn identity(&self) -> Option<&'a [u8]> {
        self.identity
    }

    /// The routing key that the client chose.
    #[doc(hidden)]
    pub fn route(&self) -> u16 {
        self.route
    }

    /// Where packets go at present. A client's address can change.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}
