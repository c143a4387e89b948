//! One connection, with calls that block.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::dispatcher::{ABANDONED, SharedEndpoint, Tracked};
use super::error::stopped;
use super::{OpenError, TransferError};
use crate::{
    Cause, Channel, Config, ConnectionId, Credentials, Disconnect, Driver, Endpoint, PathStats,
    SendError, Stats, Via, random_seed, resolve,
};

/// A connection whose acks and resends go on by themselves, on a thread in the background.
///
/// Every call takes `&self`, so that one thread can send while another receives.
///
/// Dropping it closes it with code 0, and blocks until what was sent is delivered or the peer has
/// taken nothing for 5 s. [`close`](Self::close) tells which it was, and after
/// [`abort`](Self::abort) a drop waits for no message.
#[derive(Debug)]
pub struct Connection {
    shared: Arc<SharedEndpoint>,
    id: ConnectionId,
    first_address: SocketAddr,
    identity: Option<Vec<u8>>,
    is_client: bool,
}

impl Connection {
    /// Connects to `host:port`, racing the host's addresses. Blocks until the server accepts or
    /// refuses, or for the configured [`timeout`](Config::timeout).
    pub fn connect(
        address: &str,
        credentials: &Credentials,
        config: Config,
    ) -> Result<Self, OpenError> {
        let addresses = resolve(address)?;
        Self::connect_by(Driver::client()?, &addresses, credentials, config)
    }

    /// The same over up to four [paths](Config::paths), the preferred one first.
    pub fn connect_via(
        address: &str,
        credentials: &Credentials,
        config: Config,
        paths: &[Via],
    ) -> Result<Self, OpenError> {
        let config = config.paths(paths.len().try_into().unwrap_or(u8::MAX));
        let (addresses, mut driver) = (resolve(address)?, Driver::client()?);
        (paths.iter().zip(0..=u8::MAX))
            .for_each(|(via, index)| driver.set_path(index, via.clone()));
        Self::connect_by(driver, &addresses, credentials, config)
    }

    /// Changes what one of those paths is. It is for a client: a listener's connections share a
    /// socket, and it does nothing to them.
    pub fn set_path(&self, index: u8, via: Via) {
        if self.is_client {
            self.shared.0.set_path(index, via);
        }
    }

    /// How one of the client's paths is doing, while the connection lasts.
    pub fn path_stats(&self, index: u8) -> Option<PathStats> {
        (self.shared.0).with(|state| state.endpoint.path_stats(self.id, index))
    }

    pub(in crate::shell) fn connect_by(
        driver: Driver,
        addresses: &[SocketAddr],
        credentials: &Credentials,
        config: Config,
    ) -> Result<Self, OpenError> {
        let endpoint = Endpoint::client(config, random_seed()?)?;
        let shared = Arc::new(SharedEndpoint::spawn(driver, endpoint, None)?);
        let id = shared.act(|state| {
            let id = state
                .endpoint
                .connect(Instant::now(), addresses, credentials);
            id.inspect(|&id| drop(state.tracked.insert(id, Tracked::default())))
        })?;
        let mut connection = Self::new(shared, id, addresses[0], None);
        connection.is_client = true;
        let outcome = connection
            .shared
            .wait(id, None, |_, entry| match entry.connected {
                true => Some(Ok(())),
                false => entry.disconnect.clone().map(Err),
            });
        if let Err(disconnect) = outcome.map_err(|_| stopped())? {
            let stats = connection.shared.0.stats();
            let unsent = stats.datagrams_sent == 0 && *disconnect.cause() == Cause::NoAnswer;
            return Err(stats
                .no_route
                .filter(|_| unsent)
                .map_or(disconnect.into(), Into::into));
        }
        connection.first_address = connection.peer_addr();
        Ok(connection)
    }

    pub(super) fn new(
        shared: Arc<SharedEndpoint>,
        id: ConnectionId,
        first_address: SocketAddr,
        identity: Option<Vec<u8>>,
    ) -> Self {
        Self {
            shared,
            id,
            first_address,
            identity,
            is_client: false,
        }
    }

    /// Queues a message, and blocks while the channel is full.
    pub fn send(&self, channel: Channel, message: &[u8]) -> Result<(), TransferError> {
        self.send_timeout(channel, message, Duration::MAX)
    }

    /// As [`send`](Self::send), but gives [`TransferError::WouldBlock`] after `timeout`.
    pub fn send_timeout(
        &self,
        channel: Channel,
        message: &[u8],
        timeout: Duration,
    ) -> Result<(), TransferError> {
        self.transfer(Some(timeout), |endpoint, entry| match &entry.disconnect {
            Some(end) => Some(Err(end.clone().into())),
            None => match endpoint.send(Instant::now(), self.id, channel, message) {
                Err(SendError::Full) => None,
                sent => Some(sent.map_err(Into::into)),
            },
        })
    }

    /// As [`send`](Self::send), but gives [`TransferError::WouldBlock`] at once.
    pub fn try_send(&self, channel: Channel, message: &[u8]) -> Result<(), TransferError> {
        self.send_timeout(channel, message, Duration::ZERO)
    }

    /// Blocks for the channel's next message. All that arrived before the connection ended comes
    /// first, and then [`TransferError::Closed`].
    pub fn recv(&self, channel: Channel) -> Result<Vec<u8>, TransferError> {
        Ok(self.recv_any(&[channel], None)?.1)
    }

    /// As [`recv`](Self::recv), but gives [`TransferError::WouldBlock`] after `timeout`.
    pub fn recv_timeout(
        &self,
        channel: Channel,
        timeout: Duration,
    ) -> Result<Vec<u8>, TransferError> {
        Ok(self.recv_any(&[channel], Some(timeout))?.1)
    }

    /// As [`recv`](Self::recv), but gives [`TransferError::WouldBlock`] at once.
    pub fn try_recv(&self, channel: Channel) -> Result<Vec<u8>, TransferError> {
        self.recv_timeout(channel, Duration::ZERO)
    }

    /// The next message of the first of `channels` that has one, waiting up to `timeout`.
    pub fn recv_any(
        &self,
        channels: &[Channel],
        timeout: Option<Duration>,
    ) -> Result<(Channel, Vec<u8>), TransferError> {
        self.transfer(timeout, |endpoint, entry| {
            let mut message = Vec::new();
            for &channel in channels {
                if let Some(message) = entry
                    .unread
                    .get_mut(&channel)
                    .and_then(|rest| rest.pop_front())
                {
                    return Some(Ok((channel, message)));
                } else if entry.disconnect.is_none() && !endpoint.has_channel(self.id, channel) {
                    return Some(Err(SendError::NoSuchChannel { channel }.into()));
                } else if endpoint.recv(self.id, channel, &mut message) {
                    return Some(Ok((channel, message)));
                }
            }
            entry.disconnect.clone().map(|end| Err(end.into()))
        })
    }

    /// Delivers all that was sent, tells the peer `code` and `reason`, and blocks until that is
    /// done. `Ok` means that the peer has acknowledged every reliable message.
    ///
    /// It gives up on a peer that takes nothing for the configured [`timeout`](Config::timeout).
    pub fn close(&self, code: u16, reason: &str) -> Result<(), TransferError> {
        self.close_timeout(code, reason, Duration::MAX)
    }

    /// As [`close`](Self::close), but gives [`TransferError::WouldBlock`] after `timeout`. The
    /// close goes on, and may be waited for again or cut short by [`abort`](Self::abort).
    pub fn close_timeout(
        &self,
        code: u16,
        reason: &str,
        timeout: Duration,
    ) -> Result<(), TransferError> {
        self.shared
            .act(|state| state.endpoint.close(self.id, code, reason));
        self.transfer(Some(timeout), |_, entry| {
            match entry.disconnect.clone()? {
                end if end.delivered() => Some(Ok(())),
                end => Some(Err(end.into())),
            }
        })
    }

    /// Drops what is not yet delivered and tells the peer `code` and `reason`, without blocking.
    /// Calls that are blocked on other threads return.
    pub fn abort(&self, code: u16, reason: &str) {
        self.shared
            .act(|state| state.endpoint.abort(self.id, code, reason));
    }

    /// Why the connection ended, once it has.
    pub fn disconnect(&self) -> Option<Disconnect> {
        self.shared
            .0
            .with(|state| state.tracked.get(&self.id)?.disconnect.clone())
    }

    /// How the connection is doing, or how it was doing at its end.
    pub fn stats(&self) -> Stats {
        self.shared.0.with(|state| {
            let last = || Some(state.tracked.get(&self.id)?.disconnect.as_ref()?.stats());
            let stats = state.endpoint.stats(self.id).or_else(last);
            stats.expect("a connection is either open or has a record of its end")
        })
    }

    /// The peer's address, which may change. After the end, the one that it began with.
    pub fn peer_addr(&self) -> SocketAddr {
        let address = self
            .shared
            .0
            .with(|state| Some(state.endpoint.peer(self.id)?.address()));
        address.unwrap_or(self.first_address)
    }

    /// On a server, the identity whose key the client has proved that it holds.
    pub fn peer_identity(&self) -> Option<&[u8]> {
        self.identity.as_deref()
    }

    fn transfer<R>(
        &self,
        timeout: Option<Duration>,
        attempt: impl FnMut(&mut Endpoint, &mut Tracked) -> Option<Result<R, TransferError>>,
    ) -> Result<R, TransferError> {
        let result = self.shared.wait(self.id, timeout, attempt)?;
        // A send leaves a message to go out, and a receive may leave credit.
        result.inspect(|_| self.shared.0.wake())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.shared.act(|state| {
            // The peer must not take a crash for an orderly end.
            if std::thread::panicking() {
                state.endpoint.abort(self.id, ABANDONED.0, ABANDONED.1);
            } else {
                state.endpoint.close(self.id, 0, "");
            }
            state.release(self.id);
        });
        // The program may exit next, whoever else still holds the socket.
        self.shared.wait_while(|state| state.is_delivering(self.id));
    }
}
