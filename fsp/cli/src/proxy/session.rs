//! One client of a proxy: its own link, and its own socket to the server.

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use fsp::Path;
use fsp::sim::{Direction, Link, Pipe};
use mio::net::UdpSocket;
use mio::{Events, Interest, Registry, Token};

use super::front::{self, Front};

/// The most that is read from one socket before the others have their turn.
pub(super) const BURST: usize = 64;
/// How long a silent client is remembered, as by a home router.
const IDLE: Duration = Duration::from_secs(120);

pub(super) struct Session {
    client: Path,
    socket: UdpSocket,
    token: Token,
    readable: bool,
    /// Which of the server's addresses the socket is connected to.
    server: usize,
    up: Pipe,
    down: Pipe,
    last_active: Instant,
}

impl Session {
    pub(super) fn open(
        client: Path,
        link: &Link,
        seed: u64,
        servers: &[SocketAddr],
        registry: &Registry,
    ) -> crate::error::Result<Self> {
        // Sessions have different seeds, and one that shared a token would only be read in vain.
        let (now, token) = (Instant::now(), Token(seed as u32 as usize));
        let (server, socket) = dial(servers, 0, token, registry)?;
        Ok(Self {
            client,
            socket,
            token,
            readable: false,
            server,
            up: Pipe::new(link, Direction::Up, seed, now),
            down: Pipe::new(link, Direction::Down, seed, now),
            last_active: now,
        })
    }

    pub(super) fn push_up(&mut self, datagram: &[u8]) {
        self.last_active = Instant::now();
        self.up.push(self.last_active, self.client, datagram);
    }

    pub(super) fn notice(&mut self, events: &Events) {
        self.readable |= events.iter().any(|event| event.token() == self.token);
    }

    /// Puts the server's datagrams on the link, and sends on those that have crossed it.
    pub(super) fn pump(
        &mut self,
        front: &Front,
        servers: &[SocketAddr],
        registry: &Registry,
        buffer: &mut [u8],
    ) {
        let now = Instant::now();
        for _ in 0..if self.readable { BURST } else { 0 } {
            match self.socket.recv(buffer) {
                Ok(len) => {
                    self.last_active = now;
                    self.down.push(now, self.client, &buffer[..len]);
                }
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.readable = false;
                    break;
                }
                Err(error) => self.server_failed(&error, servers, registry),
            }
        }
        while let Some((_, datagram)) = self.up.pop(now) {
            if let Err(error) = self.socket.send(&datagram) {
                self.server_failed(&error, servers, registry);
            }
        }
        while let Some((client, datagram)) = self.down.pop(now) {
            if let Err(error) = front.send(client, &datagram) {
                log::debug!("cannot send to {}: {error}", client.remote);
            }
        }
    }

    pub(super) fn next_deadline(&self) -> Option<Instant> {
        let unread = self.readable.then(Instant::now);
        [unread, self.up.next_deadline(), self.down.next_deadline()]
            .into_iter()
            .flatten()
            .min()
    }

    pub(super) fn is_idle(&self, now: Instant) -> bool {
        now > self.last_active + IDLE && self.next_deadline().is_none()
    }

    /// Moves on to the server's next address if this one's port is closed.
    fn server_failed(&mut self, error: &io::Error, servers: &[SocketAddr], registry: &Registry) {
        log::debug!("{}: {error}", servers[self.server]);
        let closed = matches!(
            error.kind(),
            ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset
        );
        if closed
            && servers.len() > 1
            && let Ok(next) = dial(servers, self.server + 1, self.token, registry)
        {
            (self.server, self.socket) = next;
        }
    }
}

/// A socket to the first address from `first` on that this machine has a route to.
fn dial(
    servers: &[SocketAddr],
    first: usize,
    token: Token,
    registry: &Registry,
) -> io::Result<(usize, UdpSocket)> {
    let connect = |turn: usize| {
        let index = turn % servers.len();
        let socket = front::open(servers[index])?;
        socket.connect(&servers[index].into())?;
        let mut socket = UdpSocket::from_std(socket.into());
        registry.register(&mut socket, token, Interest::READABLE)?;
        Ok((index, socket))
    };
    (1..servers.len()).fold(connect(first), |outcome, step| {
        outcome.or_else(|_| connect(first + step))
    })
}

impl fmt::Display for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.client.remote)?;
        for (name, stats) in [("up", self.up.stats()), ("down", self.down.stats())] {
            write!(
                f,
                "; {name}: {} packets, {} bytes, {} lost, {} dropped at the queue",
                stats.packets, stats.bytes, stats.lost, stats.dropped
            )?;
        }
        Ok(())
    }
}
