//! One connection, with calls that block.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::error::stopped;
use super::switchboard::{ABANDONED, Exchange, Line, Unmet};
use super::{OpenError, TransferError};
use crate::{
    Cause, Channel, Config, ConnectionId, Credentials, Disconnect, Driver, Endpoint, SendError,
    Stats, random_seed, resolve,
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
    exchange: Arc<Exchange>,
    id: ConnectionId,
    first_address: SocketAddr,
    identity: Option<Vec<u8>>,
}

impl Connection {
    /// Connects to `host:port`, racing the host's addresses. Blocks until the server accepts or
    /// refuses, or for the configured [`timeout`](Config::timeout).
    pub fn connect(
        address: &str,
        credentials: &Credentials,
        config: Config,
    ) -> Result<Self, OpenError> {
        Self::connect_to(&resolve(address)?, credentials, config)
    }

    /// As [`connect`](Self::connect), to whichever of one server's addresses answers first.
    pub fn connect_to(
        addresses: &[SocketAddr],
        credentials: &Credentials,
        config: Config,
    ) -> Result<Self, OpenError> {
        Self::connect_by(Driver::client()?, addresses, credentials, config)
    }

    pub(in crate::shell) fn connect_by(
        driver: Driver,
        addresses: &[SocketAddr],
        credentials: &Credentials,
        config: Config,
    ) -> Result<Self, OpenError> {
        let endpoint = Endpoint::client(config, random_seed()?)?;
        let exchange = Arc::new(Exchange::spawn(driver, endpoint, None)?);
        let id = exchange.act(|board| {
            let id = board
                .endpoint
                .connect(Instant::now(), addresses, credentials);
            id.inspect(|&id| drop(board.lines.insert(id, Line::default())))
        })?;
        let mut connection = Self::new(exchange, id, addresses[0], None);
        let outcome = connection
            .exchange
            .wait(id, None, |_, line| match line.connected {
                true => Some(Ok(())),
                false => line.disconnect.clone().map(Err),
            });
        if let Err(disconnect) = outcome.map_err(|_| stopped())? {
            let stats = connection.exchange.0.stats();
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
        exchange: Arc<Exchange>,
        id: ConnectionId,
        first_address: SocketAddr,
        identity: Option<Vec<u8>>,
    ) -> Self {
        Self {
            exchange,
            id,
            first_address,
            identity,
        }
    }

    /// Queues a message, and blocks while the channel is full.
    pub fn send(&self, channel: Channel, message: &[u8]) -> Result<(), TransferError> {
        self.send_within(channel, message, None)
    }

    /// As [`send`](Self::send), but gives [`TransferError::WouldBlock`] after `timeout`.
    pub fn send_timeout(
        &self,
        channel: Channel,
        message: &[u8],
        timeout: Duration,
    ) -> Result<(), TransferError> {
        self.send_within(channel, message, Some(timeout))
    }

    /// As [`send`](Self::send), but gives [`TransferError::WouldBlock`] at once.
    pub fn try_send(&self, channel: Channel, message: &[u8]) -> Result<(), TransferError> {
        self.send_within(channel, message, Some(Duration::ZERO))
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
        self.transfer(timeout, |endpoint, line| {
            let mut message = Vec::new();
            for &channel in channels {
                if let Some(message) = line
                    .unread
                    .get_mut(&channel)
                    .and_then(|rest| rest.pop_front())
                {
                    return Some(Ok((channel, message)));
                } else if line.disconnect.is_none() && !endpoint.has_channel(self.id, channel) {
                    return Some(Err(SendError::NoSuchChannel { channel }.into()));
                } else if endpoint.recv(self.id, channel, &mut message) {
                    return Some(Ok((channel, message)));
                }
            }
            line.disconnect.clone().map(|end| Err(end.into()))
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
        self.exchange
            .act(|board| board.endpoint.close(self.id, code, reason));
        self.transfer(Some(timeout), |_, line| match line.disconnect.clone()? {
            end if end.delivered() => Some(Ok(())),
            end => Some(Err(end.into())),
        })
    }

    /// Drops what is not yet delivered and tells the peer `code` and `reason`, without blocking.
    /// Calls that are blocked on other threads return.
    pub fn abort(&self, code: u16, reason: &str) {
        self.exchange
            .act(|board| board.endpoint.abort(self.id, code, reason));
    }

    /// Why the connection ended, once it has.
    pub fn disconnect(&self) -> Option<Disconnect> {
        self.exchange
            .0
            .with(|board| board.lines.get(&self.id)?.disconnect.clone())
    }

    /// The bytes on a channel that the peer has not yet acknowledged.
    pub fn queued(&self, channel: Channel) -> usize {
        self.exchange
            .0
            .with(|board| board.endpoint.queued(self.id, channel))
    }

    /// How the connection is doing, or how it was doing at its end.
    pub fn stats(&self) -> Stats {
        self.exchange.0.with(|board| {
            let last = || Some(board.lines.get(&self.id)?.disconnect.as_ref()?.stats());
            let stats = board.endpoint.stats(self.id).or_else(last);
            stats.expect("a connection is either open or has a record of its end")
        })
    }

    /// The peer's address, which may change. After the end, the one that it began with.
    pub fn peer_addr(&self) -> SocketAddr {
        let address = self
            .exchange
            .0
            .with(|board| Some(board.endpoint.peer(self.id)?.address()));
        address.unwrap_or(self.first_address)
    }

    /// On a server, the identity whose key the client has proved that it holds.
    pub fn peer_identity(&self) -> Option<&[u8]> {
        self.identity.as_deref()
    }

    fn send_within(
        &self,
        channel: Channel,
        message: &[u8],
        timeout: Option<Duration>,
    ) -> Result<(), TransferError> {
        self.transfer(timeout, |endpoint, line| match &line.disconnect {
            Some(end) => Some(Err(end.clone().into())),
            None => match endpoint.send(Instant::now(), self.id, channel, message) {
                Err(SendError::Full) => None,
                sent => Some(sent.map_err(Into::into)),
            },
        })
    }

    fn transfer<R>(
        &self,
        timeout: Option<Duration>,
        attempt: impl FnMut(&mut Endpoint, &mut Line) -> Option<Result<R, TransferError>>,
    ) -> Result<R, TransferError> {
        match self.exchange.wait(self.id, timeout, attempt) {
            // A send leaves a message to go out, and a receive may leave credit.
            Ok(result) => result.inspect(|_| self.exchange.0.wake()),
            Err(Unmet::TimedOut) => Err(TransferError::WouldBlock),
            Err(Unmet::Stopped) => Err(TransferError::Stopped),
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.exchange.act(|board| {
            // The peer must not take a crash for an orderly end.
            if std::thread::panicking() {
                board.endpoint.abort(self.id, ABANDONED.0, ABANDONED.1);
            } else {
                board.endpoint.close(self.id, 0, "");
            }
            board.release(self.id);
        });
        // The program may exit next, whoever else still holds the socket.
        self.exchange
            .wait_while(|board| board.is_delivering(self.id));
    }
}
