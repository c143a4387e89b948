//! A simulated machine: its place on the network, its clock, and whether its process runs.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use fsp::sim::{HostId, Network, Wake};
use fsp::{MAX_DATAGRAM, Node, Path, Transmit};

/// About as many small datagrams as a default Linux socket buffer holds.
const SOCKET_BUFFER: usize = 256;

/// Whether a suspended process finds, on waking, that its monotonic clock has moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// It has, as after `SIGSTOP`, or after sleep on Windows.
    Runs,
    /// It has not, as after sleep on Linux, Android and Apple's systems.
    Stops,
}

struct Suspension {
    since: Instant,
    clock: Clock,
    buffered: Vec<(SocketAddr, Vec<u8>)>,
}

/// A machine's clock, against the network's.
#[derive(Clone, Copy, Default)]
struct LocalClock {
    /// How long it has stood still.
    behind: Duration,
    /// Since when it has run at another rate, and that rate.
    rate: Option<(Instant, f64)>,
}

impl LocalClock {
    fn local(self, true_time: Instant) -> Instant {
        let scale = |(since, rate): (Instant, f64)| since + (true_time - since).mul_f64(rate);
        self.rate.map_or(true_time, scale) - self.behind
    }

    /// Rounded up, so that a deadline has passed when its node is woken.
    fn true_time(self, local: Instant) -> Instant {
        let (time, rounding) = (local + self.behind, Duration::from_nanos(4));
        let scale = |(since, rate): (Instant, f64)| since + (time - since).div_f64(rate) + rounding;
        self.rate.map_or(time, scale)
    }
}

pub(super) struct Host<N> {
    pub(super) id: HostId,
    /// `None` while the process is dead.
    pub(super) node: Option<N>,
    clock: LocalClock,
    suspension: Option<Suspension>,
}

impl<N: Node> Host<N> {
    pub(super) fn new(id: HostId, node: Option<N>) -> Self {
        Self {
            id,
            node,
            clock: LocalClock::default(),
            suspension: None,
        }
    }

    pub(super) fn now(&self, network: &Network) -> Instant {
        self.clock.local(network.now())
    }

    pub(super) fn set_clock_rate(&mut self, network: &Network, rate: f64) {
        self.clock.rate = Some((network.now(), rate));
    }

    pub(super) fn is_running(&self) -> bool {
        self.node.is_some() && self.suspension.is_none()
    }

    pub(super) fn flush(&mut self, network: &mut Network) {
        let id = self.id;
        if let Some(mut node) = self.running() {
            network.flush(id, &mut node);
        }
    }

    pub(super) fn deliver(&mut self, network: &mut Network, wake: Wake) {
        if let Some(mut node) = self.running() {
            network.deliver(wake, &mut node);
        } else if let (Some(suspension), Some((from, bytes))) =
            (&mut self.suspension, wake.datagram())
            && suspension.clock == Clock::Runs
            && suspension.buffered.len() < SOCKET_BUFFER
        {
            suspension.buffered.push((from, bytes.to_vec()));
        }
    }

    pub(super) fn suspend(&mut self, network: &Network, clock: Clock) {
        let (since, buffered) = (network.now(), Vec::new());
        self.suspension.get_or_insert(Suspension {
            since,
            clock,
            buffered,
        });
    }

    pub(super) fn resume(&mut self, network: &mut Network) {
        let Some(suspension) = self.suspension.take() else {
            return;
        };
        if suspension.clock == Clock::Stops {
            self.clock.behind += network.now() - suspension.since;
        }
        let local = Some(network.address(self.id).ip());
        if let Some(mut node) = self.running() {
            for (from, mut bytes) in suspension.buffered {
                node.receive(network.now(), Path::new(from, local), &mut bytes);
            }
        }
        self.flush(network);
    }

    fn running(&mut self) -> Option<OnLocalClock<'_, N>> {
        let node = self.node.as_mut().filter(|_| self.suspension.is_none())?;
        Some(OnLocalClock(node, self.clock))
    }
}

/// A node whose clock is not its caller's.
struct OnLocalClock<'a, N>(&'a mut N, LocalClock);

impl<N: Node> Node for OnLocalClock<'_, N> {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.0.receive(self.1.local(now), path, datagram);
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.0.poll_transmit(self.1.local(now), buffer)
    }

    fn next_deadline(&self) -> Option<Instant> {
        Some(self.1.true_time(self.0.next_deadline()?))
    }
}
