//! Runs a node on a real socket.

use std::fmt;
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use mio::{Events, Poll, Token};

#[cfg(target_os = "linux")]
use super::native;
use super::no_route::is_local_network;
use super::socket::{self, Datagram, Socket};
use super::sockets::{SOCKET, Sockets, Source, wrap};
use super::{NoRoute, Via};
use crate::{MAX_DATAGRAM, MAX_PATHS, Node};

const WAKER: Token = Token(1);
const SERVER_BATCH: usize = 64;
const CLIENT_BATCH: usize = 16;
const PREFETCH_GROUP: usize = 16;
/// The most that one turn reads, so that a flood cannot make a timer late. After sending more it
/// may read as many: a busy node that left its acks unread would only have more to send.
const RECEIVE_LIMIT: usize = 256;
/// The most that is sent before the socket is read again.
const SEND_LIMIT: usize = 1024;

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
    sockets: Sockets,
    read_interval: Duration,
    /// When the last read that found datagrams ended, if the one after it may wait.
    last_read: Option<Instant>,
    sent_since_read: usize,
    /// One past the place of the socket that was read last.
    next_read: usize,
    batch: Box<[Datagram]>,
    stats: DriverStats,
}

impl Driver {
    /// A server's driver. `[::]` takes both IPv6 and IPv4, or only IPv4 where there is no IPv6.
    /// On a wildcard address, replies leave from the address that was dialled.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = socket::bind(address)?;
        let address = socket.local_addr()?;
        let source = Source::fixed(Box::new(move || wrap(socket::bind(address)?, true)));
        Self::new(wrap(socket, true)?, Some(source), SERVER_BATCH)
    }

    /// A server's driver on a socket that is already bound, such as one of several that share a
    /// port. Such a socket cannot be replaced: if it dies, [`turn`](Self::turn) fails.
    #[doc(hidden)]
    pub fn from_socket(socket: UdpSocket) -> io::Result<Self> {
        Self::new(wrap(socket, true)?, None, SERVER_BATCH)
    }

    /// A client's driver, on a port that the system picks. It reaches both IPv4 and IPv6.
    pub fn client() -> io::Result<Self> {
        let socket = wrap(Via::Any.open()?, false)?;
        let mut driver = Self::new(socket, Some(Source::via(Via::Any)), CLIENT_BATCH)?;
        (1..MAX_PATHS as u8).for_each(|index| driver.set_path(index, Via::Any));
        Ok(driver)
    }

    pub(super) fn new(
        socket: Box<dyn Socket>,
        source: Option<Source>,
        batch: usize,
    ) -> io::Result<Self> {
        let poll = Poll::new()?;
        let sockets = Sockets::new(poll.registry(), socket, source)?;
        let waker = Waker(Arc::new(WakeState {
            waker: mio::Waker::new(poll.registry(), WAKER)?,
            pending: AtomicBool::new(false),
        }));
        Ok(Self {
            poll,
            events: Events::with_capacity(4),
            waker,
            sockets,
            read_interval: Duration::ZERO,
            last_read: None,
            sent_since_read: 0,
            next_read: 0,
            batch: Datagram::batch(batch),
            stats: DriverStats::default(),
        })
    }

    /// The socket's address. A client's changes when its socket is replaced.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        Ok(self.sockets.address)
    }

    /// Says what a client's [path](crate::Config::paths) of that index is, from now on. At first
    /// each is [`Via::Any`]. A path whose socket cannot be opened is down, which is logged, and is
    /// tried again. An index from [`MAX_PATHS`] on names no path, and changes nothing.
    pub fn set_path(&mut self, index: u8, via: Via) {
        (self.sockets).set_source(self.poll.registry(), index, Source::via(via));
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
        DriverStats {
            sockets_replaced: self.sockets.replaced,
            ..self.stats
        }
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
            let (path, rest) = (self.batch[done].path, &self.batch[done..count]);
            let is_alike =
                |it: &&Datagram| (it.path.index, it.path.flow) == (path.index, path.flow);
            let rest = &rest[..rest.iter().take_while(is_alike).count()];
            let Some(place) = self.sockets.find(self.poll.registry(), path) else {
                self.stats.send_errors += rest.len() as u64;
                done += rest.len();
                continue;
            };
            match self.sockets.open[place].socket.send(rest) {
                Ok(sent) => {
                    self.stats.datagrams_sent += sent as u64;
                    self.stats.bytes_sent += rest[..sent].iter().map(|d| d.len as u64).sum::<u64>();
                    self.stats.no_route = None;
                    done += sent;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => {
                    self.send_failed(place, path.remote, &error);
                    done += 1;
                }
            }
        }
    }

    fn send_failed(&mut self, place: usize, to: SocketAddr, error: &io::Error) {
        log::debug!("cannot send to {to}: {error}");
        self.stats.send_errors += 1;
        let is_denied = error.kind() == ErrorKind::PermissionDenied && is_local_network(to.ip());
        if socket::is_no_route(error) || is_denied {
            self.stats.no_route = Some(NoRoute(to));
        } else if socket::is_fatal_to_send(error) {
            self.sockets.on_death(self.poll.registry(), place, error);
        }
    }

    pub(super) fn wait(&mut self, mut until: Option<Instant>) -> io::Result<()> {
        let revive_at = self.sockets.revive(self.poll.registry())?;
        until = until.into_iter().chain(revive_at).min();
        if self.readable().is_some() {
            self.last_read = None;
        } else if let Some(last_read) = self.last_read.take() {
            let (now, due) = (Instant::now(), last_read + self.read_interval);
            let due = until.map_or(due, |until| until.min(due));
            std::thread::sleep(due.saturating_duration_since(now));
            self.stats.idle += now.elapsed();
            self.set_readable();
        } else {
            let now = Instant::now();
            match self.sleep(until.map(|until| until.saturating_duration_since(now))) {
                Ok(true) => self.set_readable(),
                Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
            self.stats.idle += now.elapsed();
        }
        self.waker.0.pending.swap(false, Ordering::AcqRel);
        Ok(())
    }

    fn set_readable(&mut self) {
        (self.sockets.open.iter_mut()).for_each(|open| open.readable = true);
    }

    /// The place of a socket that may hold a datagram. They take turns.
    fn readable(&self) -> Option<usize> {
        let open = &self.sockets.open;
        let mut places = (0..open.len()).map(|step| (self.next_read + step) % open.len());
        places.find(|place| open[*place].readable)
    }

    /// Says whether a socket was signalled.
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
        while let Some(place) = self.readable().filter(|_| budget > 0) {
            self.next_read = place + 1;
            let count = self.read_batch(place);
            budget = budget.saturating_sub(count.max(1));
            if count > 0 {
                access.with_node(|node| self.hand_over(node, count));
                self.last_read = (!self.read_interval.is_zero()).then(Instant::now);
            }
        }
    }

    fn read_batch(&mut self, place: usize) -> usize {
        let open = &mut self.sockets.open[place];
        match open.socket.receive(&mut self.batch) {
            Ok(received) => {
                open.readable = !received.drained;
                if let Some(drops) = received.kernel_drops {
                    self.stats.kernel_drops += u64::from(drops.wrapping_sub(open.drops));
                    open.drops = drops;
                }
                for Datagram { path, .. } in &mut self.batch[..received.count] {
                    (path.index, path.flow) = (open.index, open.flow);
                }
                return received.count;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => open.readable = false,
            Err(error) => {
                self.stats.receive_errors += 1;
                if !socket::is_passing(&error) {
                    self.sockets.on_death(self.poll.registry(), place, &error);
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
}

impl fmt::Debug for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Driver")
            .field("address", &self.sockets.address)
            .field("stats", &self.stats)
            .finish_non_exhaustive()
    }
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
