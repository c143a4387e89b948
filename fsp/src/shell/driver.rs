//! Runs a node on a real socket.

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use mio::{Events, Interest, Poll, Token};

use super::native;
use super::socket::{self, Datagram, Socket};
use crate::{MAX_DATAGRAM, Node};

const SOCKET: Token = Token(0);
const WAKER: Token = Token(1);
const SERVER_BATCH: usize = 64;
const CLIENT_BATCH: usize = 16;
const PREFETCH_GROUP: usize = 16;
/// The most that one turn reads, so that a flood cannot make a timer late. After sending more it
/// may read as many: a busy node that left its acks unread would only have more to send.
const RECEIVE_LIMIT: usize = 256;
/// The most that is sent before the socket is read again.
const SEND_LIMIT: usize = 1024;
/// The least time between two new sockets.
const REOPEN_INTERVAL: Duration = Duration::from_millis(250);

/// Makes a socket in place of a dead one.
pub(super) type Opener = Box<dyn FnMut() -> io::Result<Box<dyn Socket>> + Send>;

/// What a [`Driver`] has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct DriverStats {
    /// Datagrams that the system took.
    pub datagrams_sent: u64,
    /// Datagrams given to the node.
    pub datagrams_received: u64,
    /// UDP payload sent.
    pub bytes_sent: u64,
    /// UDP payload given to the node.
    pub bytes_received: u64,
    /// Datagrams that the system would not take. To the node they are loss.
    pub send_errors: u64,
    /// Receives that failed, and datagrams ignored for being over [`MAX_DATAGRAM`].
    pub receive_errors: u64,
    /// Datagrams that the kernel dropped because the socket was not read in time. Linux only.
    pub kernel_drops: u64,
    /// The time spent waiting for something to do.
    pub idle: Duration,
    /// Dead sockets that were replaced.
    pub sockets_replaced: u64,
    /// Set while the latest send had no route and nothing has arrived since: a likely reason why a
    /// server does not answer.
    pub no_route: Option<NoRoute>,
}

/// This machine has no way to send to an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoRoute(pub(super) SocketAddr);

impl fmt::Display for NoRoute {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (lacks, has) = if self.0.is_ipv4() { (4, 6) } else { (6, 4) };
        write!(
            f,
            "this device has no route to the IPv{lacks} address {}: it is offline, or its network \
             has only IPv{has}, for which tickets and settings should carry host names",
            self.0
        )
    }
}

impl std::error::Error for NoRoute {}

/// Ends a [`Driver`]'s wait from any thread.
#[derive(Clone, Debug)]
pub struct Waker(Arc<WakeState>);

#[derive(Debug)]
struct WakeState {
    waker: mio::Waker,
    /// Spares the system call for all but the first wake of a turn.
    pending: AtomicBool,
}

impl Waker {
    /// Makes the present turn return, or else the next one.
    pub fn wake(&self) {
        if !self.0.pending.swap(true, Ordering::AcqRel)
            && let Err(error) = self.0.waker.wake()
        {
            log::error!("cannot wake the network thread: {error}");
        }
    }
}

/// A way to reach a node for a moment, so that no lock on it is held across a system call.
pub(super) trait NodeAccess {
    fn with_node<R>(&mut self, f: impl FnOnce(&mut dyn Node) -> R) -> R;
}

impl<N: Node> NodeAccess for &mut N {
    fn with_node<R>(&mut self, f: impl FnOnce(&mut dyn Node) -> R) -> R {
        f(*self)
    }
}

/// A UDP socket, and the loop that runs a [`Node`] on it.
///
/// A datagram that cannot be sent counts as lost, a receive that fails is skipped, and a socket
/// that the system has killed is replaced. Nothing is allocated for each datagram.
pub struct Driver {
    poll: Poll,
    events: Events,
    waker: Waker,
    /// `None` from its death until it is replaced.
    socket: Option<Box<dyn Socket>>,
    address: SocketAddr,
    opener: Option<Opener>,
    reopen_at: Instant,
    /// Readiness is signalled on its edge, so it is remembered until the socket is empty.
    readable: bool,
    read_interval: Duration,
    /// When the last read that found datagrams ended, if the one after it may wait.
    last_read: Option<Instant>,
    sent_since_read: usize,
    batch: Box<[Datagram]>,
    socket_drops: u32,
    stats: DriverStats,
}

impl Driver {
    /// A server's driver. `[::]` takes both IPv6 and IPv4, or only IPv4 where there is no IPv6.
    /// On a wildcard address, replies leave from the address that was dialled.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let mut driver = Self::from_socket(socket::bind(address)?)?;
        let address = driver.address;
        driver.opener = Some(Box::new(move || wrap(socket::bind(address)?, true)));
        Ok(driver)
    }

    /// A server's driver on a socket that is already bound, such as one of several that share a
    /// port. Such a socket cannot be replaced: if it dies, [`turn`](Self::turn) fails.
    #[doc(hidden)]
    pub fn from_socket(socket: UdpSocket) -> io::Result<Self> {
        Self::new(wrap(socket, true)?, None, SERVER_BATCH)
    }

    /// A client's driver, on a port that the system picks. It reaches both IPv4 and IPv6.
    pub fn client() -> io::Result<Self> {
        let open = || wrap(socket::bind((Ipv6Addr::UNSPECIFIED, 0).into())?, false);
        Self::new(open()?, Some(Box::new(open)), CLIENT_BATCH)
    }

    pub(super) fn new(
        mut socket: Box<dyn Socket>,
        opener: Option<Opener>,
        batch: usize,
    ) -> io::Result<Self> {
        let poll = Poll::new()?;
        poll.registry()
            .register(socket.source(), SOCKET, Interest::READABLE)?;
        let waker = Waker(Arc::new(WakeState {
            waker: mio::Waker::new(poll.registry(), WAKER)?,
            pending: AtomicBool::new(false),
        }));
        Ok(Self {
            poll,
            events: Events::with_capacity(4),
            waker,
            address: socket.source().local_addr()?,
            socket: Some(socket),
            opener,
            reopen_at: Instant::now(),
            readable: false,
            read_interval: Duration::ZERO,
            last_read: None,
            sent_since_read: 0,
            batch: Datagram::batch(batch),
            socket_drops: 0,
            stats: DriverStats::default(),
        })
    }

    /// The socket's address. A client's changes when its socket is replaced.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.address)
    }

    /// A way to end a turn's wait from another thread.
    pub fn waker(&self) -> Waker {
        self.waker.clone()
    }

    /// Lets datagrams gather for up to `interval` while they keep coming, where by default each one
    /// wakes the thread. On a busy server the wake-ups cost more than the datagrams do.
    ///
    /// The node's deadlines are kept, and it is given what has gathered before each of them. A wake
    /// may wait as long as a datagram.
    #[doc(hidden)]
    pub fn set_read_interval(&mut self, interval: Duration) {
        self.read_interval = interval;
    }

    /// What the driver has done so far.
    pub fn stats(&self) -> DriverStats {
        self.stats
    }

    /// Sends what the node has; waits for a datagram, a wake, the node's deadline or `until`; gives
    /// the node a bounded number of datagrams; and sends again.
    ///
    /// Call it in a loop, and take the node's events after each call. It may return early. With
    /// `until` in the past it never blocks.
    pub fn turn(&mut self, mut node: &mut impl Node, until: Option<Instant>) -> io::Result<()> {
        let (deadline, ran_timers) = self.flush(&mut node);
        let at_once = ran_timers.then(Instant::now);
        self.wait([deadline, until, at_once].into_iter().flatten().min())?;
        self.receive(&mut node);
        self.flush(&mut node);
        Ok(())
    }

    /// Sends what the node has. Gives the time when there is more, and whether the node's deadline
    /// had come, so that it may have news for its owner.
    pub(super) fn flush(&mut self, access: &mut impl NodeAccess) -> (Option<Instant>, bool) {
        let mut ran_timers = false;
        for _ in 0..SEND_LIMIT / self.batch.len() {
            let (count, deadline) = access.with_node(|node| {
                let now = Instant::now();
                ran_timers |= node.next_deadline().is_some_and(|deadline| deadline <= now);
                (fill(&mut self.batch, node, now), node.next_deadline())
            });
            self.send(count);
            self.sent_since_read += count;
            if count < self.batch.len() {
                return (deadline, ran_timers);
            }
        }
        (Some(Instant::now()), ran_timers)
    }

    fn send(&mut self, count: usize) {
        let mut done = 0;
        while done < count {
            let rest = &self.batch[done..count];
            let Some(socket) = &mut self.socket else {
                self.stats.send_errors += rest.len() as u64;
                return;
            };
            match socket.send(rest) {
                Ok(sent) => {
                    self.stats.datagrams_sent += sent as u64;
                    self.stats.bytes_sent += rest[..sent].iter().map(|d| d.len as u64).sum::<u64>();
                    self.stats.no_route = None;
                    done += sent;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => {
                    self.send_failed(rest[0].path.remote, &error);
                    done += 1;
                }
            }
        }
    }

    fn send_failed(&mut self, to: SocketAddr, error: &io::Error) {
        log::debug!("cannot send to {to}: {error}");
        self.stats.send_errors += 1;
        if socket::is_no_route(error) {
            self.stats.no_route = Some(NoRoute(to));
        } else if socket::is_fatal_to_send(error) {
            self.drop_dead_socket(error);
        }
    }

    pub(super) fn wait(&mut self, mut until: Option<Instant>) -> io::Result<()> {
        if self.socket.is_none() {
            self.reopen()?;
        }
        if self.socket.is_none() {
            until = until.into_iter().chain([self.reopen_at]).min();
        }
        if let Some(last_read) = self.last_read.take().filter(|_| !self.readable) {
            let (now, due) = (Instant::now(), last_read + self.read_interval);
            let due = until.map_or(due, |until| until.min(due));
            std::thread::sleep(due.saturating_duration_since(now));
            self.stats.idle += now.elapsed();
            self.readable = true;
        }
        if !self.readable {
            let now = Instant::now();
            let timeout = until.map(|until| until.saturating_duration_since(now));
            self.readable = match self.sleep(timeout) {
                Err(error) if error.kind() == ErrorKind::Interrupted => false,
                signalled => signalled?,
            };
            self.stats.idle += now.elapsed();
        }
        self.waker.0.pending.swap(false, Ordering::AcqRel);
        Ok(())
    }

    /// Says whether the socket was signalled.
    fn sleep(&mut self, timeout: Option<Duration>) -> io::Result<bool> {
        #[cfg(target_os = "linux")]
        if let Some(result) =
            timeout.and_then(|time| native::wait_precisely(&self.poll, SOCKET, time))
        {
            return result;
        }
        self.poll.poll(&mut self.events, timeout)?;
        Ok(self.events.iter().any(|event| event.token() == SOCKET))
    }

    pub(super) fn receive(&mut self, access: &mut impl NodeAccess) {
        let mut budget = RECEIVE_LIMIT.max(std::mem::take(&mut self.sent_since_read));
        while self.readable && budget > 0 {
            let count = self.read_batch();
            budget = budget.saturating_sub(count.max(1));
            if count > 0 {
                access.with_node(|node| self.hand_over(node, count));
                self.last_read = (!self.read_interval.is_zero()).then(Instant::now);
            }
        }
    }

    fn read_batch(&mut self) -> usize {
        let Some(socket) = &mut self.socket else {
            self.readable = false;
            return 0;
        };
        match socket.receive(&mut self.batch) {
            Ok(received) => {
                self.readable = !received.drained;
                if let Some(drops) = received.kernel_drops {
                    self.stats.kernel_drops += u64::from(drops.wrapping_sub(self.socket_drops));
                    self.socket_drops = drops;
                }
                return received.count;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => self.readable = false,
            Err(error) => {
                self.stats.receive_errors += 1;
                if !socket::is_passing(&error) {
                    self.drop_dead_socket(&error);
                }
            }
        }
        0
    }

    fn hand_over(&mut self, node: &mut dyn Node, count: usize) {
        let now = Instant::now();
        self.stats.no_route = None;
        for group in self.batch[..count].chunks_mut(PREFETCH_GROUP) {
            let mut coming = [&[][..]; PREFETCH_GROUP];
            for (place, datagram) in coming.iter_mut().zip(&*group) {
                *place = datagram.bytes.get(..datagram.len).unwrap_or_default();
            }
            node.prefetch(&coming[..group.len()]);
            for Datagram { path, len, bytes } in group {
                if *len > MAX_DATAGRAM {
                    self.stats.receive_errors += 1;
                    continue;
                }
                self.stats.datagrams_received += 1;
                self.stats.bytes_received += *len as u64;
                node.receive(now, *path, &mut bytes[..*len]);
            }
        }
    }

    fn drop_dead_socket(&mut self, error: &io::Error) {
        log::warn!("the socket on {} has died: {error}", self.address);
        self.socket = None;
        self.readable = false;
        self.socket_drops = 0;
    }

    fn reopen(&mut self) -> io::Result<()> {
        let Some(open) = &mut self.opener else {
            let message = format!("the socket on {} has died; bind a new one", self.address);
            return Err(io::Error::new(ErrorKind::NotConnected, message));
        };
        let now = Instant::now();
        if now < self.reopen_at {
            return Ok(());
        }
        self.reopen_at = now + REOPEN_INTERVAL;
        let registered = open().and_then(|mut socket| {
            self.poll
                .registry()
                .register(socket.source(), SOCKET, Interest::READABLE)?;
            Ok((socket.source().local_addr()?, socket))
        });
        match registered {
            Ok((address, socket)) => {
                (self.address, self.socket) = (address, Some(socket));
                self.stats.sockets_replaced += 1;
            }
            Err(error) => log::debug!("no new socket yet: {error}"),
        }
        Ok(())
    }
}

impl fmt::Debug for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver")
            .field("address", &self.address)
            .field("stats", &self.stats)
            .finish_non_exhaustive()
    }
}

fn wrap(socket: UdpSocket, server: bool) -> io::Result<Box<dyn Socket>> {
    socket.set_nonblocking(true)?;
    socket::enlarge_buffers(&socket);
    let wildcard = socket.local_addr()?.ip().is_unspecified();
    native::wrap(socket, server && wildcard)
}

/// Has the node fill the front of `batch`, and says how much.
fn fill(batch: &mut [Datagram], node: &mut dyn Node, now: Instant) -> usize {
    for (count, datagram) in batch.iter_mut().enumerate() {
        let Some(transmit) = node.poll_transmit(now, &mut datagram.bytes) else {
            return count;
        };
        (datagram.path, datagram.len) = (transmit.path, transmit.len);
    }
    batch.len()
}
