//! One entry of the list.

use std::net::SocketAddr;

/// A game that a host announces. Anyone on the network can write its texts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Game {
    pub(super) id: String,
    pub(super) name: String,
    pub(super) info: String,
    /// A game is listed only while this is not empty.
    pub(super) addresses: Vec<SocketAddr>,
}

impl Game {
    /// Tells hosts of one name apart, and stays the same for as long as the host runs.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The name to show.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the host adds, such as the map or the number of players.
    pub fn info(&self) -> &str {
        &self.info
    }

    /// The best of the host's addresses. Its text form is the `relay` of `Client::join_open`.
    pub fn address(&self) -> SocketAddr {
        self.addresses[0]
    }

    /// The announced addresses at which a relay answers, best first.
    pub fn addresses(&self) -> &[SocketAddr] {
        &self.addresses
    }
}
