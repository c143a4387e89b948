//! A server socket that hands out connections.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::Receiver;

use super::dispatcher::{SharedEndpoint, Tracked, UNWANTED};
use super::error::stopped;
use super::{Connection, OpenError, TransferError};
use crate::{Config, ConnectionId, Driver, Endpoint, Keys, with_random_seed};

/// How many clients may wait to be accepted. More are refused.
const BACKLOG: usize = 4096;

/// A server. One background thread serves it and all its connections, which may outlive it.
#[derive(Debug)]
pub struct Listener {
    shared: Arc<SharedEndpoint>,
    backlog: Receiver<ConnectionId>,
    address: SocketAddr,
}

impl Listener {
    /// Listens on the first of `address` that can be bound. `[::]:port` takes IPv6 and IPv4.
    ///
    /// `keys` is one shared [`Key`](crate::Key), a closure from identity to key, or
    /// [`Keyless`](crate::Keyless).
    pub fn bind(
        address: impl ToSocketAddrs,
        keys: impl Keys,
        config: Config,
    ) -> Result<Self, OpenError> {
        let endpoint = with_random_seed(|seed| Endpoint::server(config, seed, keys))??;
        let mut addresses = address.to_socket_addrs()?;
        let none = || io::Error::new(io::ErrorKind::InvalidInput, "no address to listen on");
        let driver = Driver::bind(addresses.next().ok_or_else(none)?).or_else(|error| {
            addresses
                .find_map(|next| Driver::bind(next).ok())
                .ok_or(error)
        })?;
        let address = driver.local_addr()?;
        let (sender, backlog) = crossbeam_channel::bounded(BACKLOG);
        let shared = Arc::new(SharedEndpoint::spawn(driver, endpoint, Some(sender))?);
        Ok(Self {
            shared,
            backlog,
            address,
        })
    }

    /// The address that is listened on, with the port that the system chose if it was given as 0.
    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Blocks for the next client, and accepts it.
    pub fn accept(&self) -> Result<Connection, OpenError> {
        Ok(self.incoming()?.accept())
    }

    /// Blocks for the next client, for the caller to accept or refuse.
    pub fn incoming(&self) -> Result<Incoming, OpenError> {
        self.incoming_timeout(Duration::MAX)?.ok_or_else(stopped)
    }

    /// As [`incoming`](Self::incoming), but gives `None` after `timeout`, which may be zero.
    pub fn incoming_timeout(&self, timeout: Duration) -> Result<Option<Incoming>, OpenError> {
        let next = |sleep| {
            let first = self.backlog.recv_timeout(sleep).into_iter();
            first
                .chain(self.backlog.try_iter())
                .find_map(|id| self.claim(id))
        };
        match self.shared.retry(Some(timeout), next) {
            Ok(incoming) => Ok(Some(incoming)),
            Err(TransferError::WouldBlock) => Ok(None),
            Err(_) => Err(stopped()),
        }
    }

    /// `None` if the client has given up meanwhile.
    fn claim(&self, id: ConnectionId) -> Option<Incoming> {
        self.shared.0.with(|state| {
            let peer = state.endpoint.peer(id)?;
            state.tracked.insert(id, Tracked::default());
            Some(Incoming {
                shared: Arc::clone(&self.shared),
                id,
                address: peer.address(),
                identity: peer.identity().map(<[u8]>::to_vec),
                answered: false,
            })
        })
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.shared.0.with(|state| state.backlog = None);
        self.backlog.try_iter().for_each(|id| drop(self.claim(id)));
    }
}

/// A client that has proved its key and awaits an answer. Dropping this refuses it.
#[derive(Debug)]
pub struct Incoming {
    shared: Arc<SharedEndpoint>,
    id: ConnectionId,
    address: SocketAddr,
    identity: Option<Vec<u8>>,
    answered: bool,
}

impl Incoming {
    /// The client's address.
    pub fn peer_addr(&self) -> SocketAddr {
        self.address
    }

    /// The identity whose key the client holds, or `None` if it is keyless.
    pub fn peer_identity(&self) -> Option<&[u8]> {
        self.identity.as_deref()
    }

    /// Lets the client in.
    pub fn accept(mut self) -> Connection {
        self.answered = true;
        self.shared.act(|state| state.endpoint.accept(self.id));
        Connection::new(
            Arc::clone(&self.shared),
            self.id,
            self.address,
            self.identity.take(),
        )
    }

    /// Turns the client away. It sees [`Cause::Refused`](crate::Cause::Refused) with these words.
    pub fn refuse(mut self, code: u16, reason: &str) {
        self.turn_away(code, reason);
    }

    fn turn_away(&mut self, code: u16, reason: &str) {
        self.answered = true;
        self.shared.act(|state| {
            state.endpoint.refuse(self.id, code, reason);
            state.release(self.id);
        });
    }
}

impl Drop for Incoming {
    fn drop(&mut self) {
        if !self.answered {
            self.turn_away(UNWANTED.0, UNWANTED.1);
        }
    }
}
