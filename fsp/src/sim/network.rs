//! Hosts joined by links, under a virtual clock.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use web_time::Instant;

use super::medium::{Arrivals, Medium};
use super::{Direction, Link, PipeStats, Rng};
use crate::time::{NEVER, Nanos, nanos};
use crate::{Carrier, MAX_DATAGRAM, Node, Path};

/// How often in a row a node may name a deadline that has passed before it counts as stuck.
const SPIN_LIMIT: u32 = 10_000;

type Tap = Box<dyn FnMut(Instant, SocketAddr, SocketAddr, &[u8]) + Send>;

/// A host of a [`Network`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HostId(u32);

impl HostId {
    /// Counts from 0, in the order in which hosts were added.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A host's turn to run: a datagram has reached it, or its deadline has come.
#[derive(Debug)]
pub struct Wake {
    host: HostId,
    /// The path that the packet came by.
    index: u8,
    packet: Option<Box<Packet>>,
}

impl Wake {
    /// Whose turn it is.
    pub fn host(&self) -> HostId {
        self.host
    }

    /// The sender and contents of the datagram, if one has arrived.
    pub fn datagram(&self) -> Option<(SocketAddr, &[u8])> {
        let packet = self.packet.as_ref()?;
        Some((packet.from, &packet.bytes))
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Packet {
    from: SocketAddr,
    to: SocketAddr,
    carrier: Carrier,
    bytes: Vec<u8>,
}

/// Ordered by its first two fields.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Event {
    at: Nanos,
    /// Unique, so that events of one instant keep their order.
    order: u64,
    host: HostId,
    /// The host's pipe that the packet comes out of.
    up: bool,
    /// `None` is the host's timer.
    packet: Option<Box<Packet>>,
}

struct Host {
    address: SocketAddr,
    /// Indexed by [`Direction`].
    pipes: [Medium; 2],
    deadline: Nanos,
    /// The time of the one timer event that counts. A deadline that moves later leaves it be.
    timer: Nanos,
    spins: u32,
    /// The host whose node runs behind this address, and its index for the path.
    owner: (HostId, u8),
    further_paths: Vec<HostId>,
}

/// A virtual clock and hosts, each behind its own [`Link`]. The caller owns the nodes.
///
/// A datagram crosses its sender's up pipe and then its receiver's down pipe, so a server is
/// usually given [`Link::perfect`].
pub struct Network {
    start: Instant,
    now: Instant,
    clock: Nanos,
    rng: Rng,
    hosts: Vec<Host>,
    addresses: BTreeMap<SocketAddr, HostId>,
    blocked: BTreeSet<(HostId, HostId)>,
    events: BinaryHeap<Reverse<Event>>,
    order: u64,
    #[expect(clippy::vec_box, reason = "the boxes are what is reused")]
    spare: Vec<Box<Packet>>,
    buffer: Box<[u8; MAX_DATAGRAM]>,
    tap: Option<Tap>,
}

impl Network {
    /// A network with no hosts.
    pub fn new(seed: u64) -> Self {
        // A day ahead, so that looking back from it cannot underflow on a machine that just booted.
        let start = Instant::now() + Duration::from_secs(86_400);
        Self {
            start,
            now: start,
            clock: 0,
            rng: Rng::new(seed),
            hosts: Vec::new(),
            addresses: BTreeMap::new(),
            blocked: BTreeSet::new(),
            events: BinaryHeap::new(),
            order: 0,
            spare: Vec::new(),
            buffer: Box::new([0; MAX_DATAGRAM]),
            tap: None,
        }
    }

    /// The virtual time.
    pub fn now(&self) -> Instant {
        self.now
    }

    /// The virtual time since the network was made.
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.clock)
    }

    /// Adds a host. It takes the address over from any host that has it.
    pub fn add_host(&mut self, address: SocketAddr, link: Link) -> HostId {
        let host = HostId(self.hosts.len() as u32);
        let seed = self.rng.next_u64();
        let pipe = |direction| Medium::new(&link, direction, seed, self.clock);
        self.hosts.push(Host {
            address,
            pipes: [Direction::Up, Direction::Down].map(pipe),
            deadline: NEVER,
            timer: NEVER,
            spins: 0,
            owner: (host, 0),
            further_paths: Vec::new(),
        });
        self.addresses.insert(address, host);
        host
    }

    /// Gives a host its next [path](crate::Config::paths), with an address and a link of its own.
    /// The id is for cutting, moving or changing that path; wakes still name the host.
    pub fn add_path(&mut self, host: HostId, address: SocketAddr, link: Link) -> HostId {
        let path = self.add_host(address, link);
        let paths = &mut self.hosts[host.index()].further_paths;
        paths.push(path);
        self.hosts[path.index()].owner = (host, paths.len() as u8);
        path
    }

    /// The host's present address.
    pub fn address(&self, host: HostId) -> SocketAddr {
        self.hosts[host.index()].address
    }

    /// Changes a host's link. What is already on it arrives as it would have.
    pub fn set_link(&mut self, host: HostId, link: Link) {
        for pipe in &mut self.hosts[host.index()].pipes {
            pipe.set_link(self.clock, &link);
        }
    }

    /// While cut, one direction of a host's link loses all that it is offered.
    pub fn set_cut(&mut self, host: HostId, direction: Direction, cut: bool) {
        self.pipe(host, direction).cut = cut;
    }

    /// While blocked, nothing that `from` sends reaches `to`. The other way is not affected.
    pub fn set_blocked(&mut self, from: HostId, to: HostId, blocked: bool) {
        if blocked {
            self.blocked.insert((from, to));
        } else {
            self.blocked.remove(&(from, to));
        }
    }

    /// Moves a host. What is sent to its old address, or is on its way there, is lost.
    pub fn set_address(&mut self, host: HostId, address: SocketAddr) {
        let old = std::mem::replace(&mut self.hosts[host.index()].address, address);
        if self.addresses.get(&old) == Some(&host) {
            self.addresses.remove(&old);
        }
        self.addresses.insert(address, host);
    }

    /// Puts a datagram from any address on the down pipe of the host at `to`. The tap misses it.
    pub fn inject(&mut self, from: SocketAddr, to: SocketAddr, datagram: &[u8]) {
        let packet = Packet::reusing(&mut self.spare, from, to, datagram);
        self.route(None, packet);
    }

    /// Shows `tap` the time, sender, receiver and contents of all that hosts send, before any loss.
    pub fn set_tap(
        &mut self,
        tap: impl FnMut(Instant, SocketAddr, SocketAddr, &[u8]) + Send + 'static,
    ) {
        self.tap = Some(Box::new(tap));
    }

    /// What one direction of a host's link has done so far.
    pub fn stats(&self, host: HostId, direction: Direction) -> PipeStats {
        self.hosts[host.index()].pipes[direction as usize].stats
    }

    /// Sends all that the host's node has to send, and notes its deadline. Call it after giving the
    /// node work.
    ///
    /// # Panics
    ///
    /// If the node keeps naming a deadline that has passed, which would stop the clock for good.
    pub fn flush(&mut self, host: HostId, node: &mut dyn Node) {
        while let Some(transmit) = node.poll_transmit(self.now, &mut self.buffer) {
            let further = usize::from(transmit.path.index).checked_sub(1);
            let paths = &self.hosts[host.index()].further_paths;
            let host = further
                .and_then(|index| paths.get(index).copied())
                .unwrap_or(host);
            let (from, to) = (self.address(host), transmit.path.remote);
            let datagram = &self.buffer[..transmit.len];
            if let Some(tap) = &mut self.tap {
                tap(self.now, from, to, datagram);
            }
            let mut packet = Packet::reusing(&mut self.spare, from, to, datagram);
            packet.carrier = transmit.path.carrier;
            self.send(host, packet);
        }
        let deadline = node.next_deadline().map_or(NEVER, |at| self.clock_at(at));
        let entry = &mut self.hosts[host.index()];
        entry.spins = if deadline > self.clock {
            0
        } else {
            entry.spins + 1
        };
        assert!(
            entry.spins < SPIN_LIMIT,
            "the node at {} has nothing to send, yet its deadline is not in the future",
            entry.address
        );
        entry.deadline = deadline.max(self.clock);
        self.set_timer(host);
    }

    /// Jumps the clock to the next arrival or noted deadline. If there is none up to and including
    /// `until`, jumps to that and gives `None`.
    pub fn next(&mut self, until: Instant) -> Option<Wake> {
        let until = self.clock_at(until).max(self.clock);
        while self.events.peek().is_some_and(|event| event.0.at <= until) {
            let Reverse(event) = self.events.pop()?;
            self.clock = event.at;
            if let Some(wake) = self.on_event(event) {
                self.now = self.start + self.elapsed();
                return Some(wake);
            }
        }
        self.clock = until;
        self.now = self.start + self.elapsed();
        None
    }

    /// Gives the node the wake's datagram, if any, and then [flushes](Self::flush) it. To play a
    /// dead host, drop its wakes instead.
    pub fn deliver(&mut self, wake: Wake, node: &mut dyn Node) {
        if let Some(mut packet) = wake.packet {
            let path = Path::new(packet.from, Some(packet.to.ip())).on(wake.index);
            node.receive(self.now, path.by(packet.carrier), &mut packet.bytes);
            self.spare.push(packet);
        }
        self.flush(wake.host, node);
    }

    fn clock_at(&self, time: Instant) -> Nanos {
        nanos(time.saturating_duration_since(self.start))
    }

    fn pipe(&mut self, host: HostId, direction: Direction) -> &mut Medium {
        &mut self.hosts[host.index()].pipes[direction as usize]
    }

    fn on_event(&mut self, event: Event) -> Option<Wake> {
        let host = event.host;
        match event.packet {
            None => return self.on_timer(host),
            Some(packet) if event.up => self.route(Some(host), packet),
            Some(packet) if packet.to != self.address(host) => self.spare.push(packet),
            packet => {
                let (host, index) = self.hosts[host.index()].owner;
                return Some(Wake {
                    host,
                    index,
                    packet,
                });
            }
        }
        None
    }

    fn on_timer(&mut self, host: HostId) -> Option<Wake> {
        let entry = &mut self.hosts[host.index()];
        if entry.timer != self.clock {
            return None;
        }
        entry.timer = NEVER;
        if entry.deadline > self.clock {
            self.set_timer(host);
            return None;
        }
        entry.deadline = NEVER;
        Some(Wake {
            host,
            index: 0,
            packet: None,
        })
    }

    fn set_timer(&mut self, host: HostId) {
        let entry = &mut self.hosts[host.index()];
        if entry.deadline < entry.timer {
            entry.timer = entry.deadline;
            let at = entry.timer;
            self.schedule(at, host, false, None);
        }
    }

    fn send(&mut self, host: HostId, mut packet: Box<Packet>) {
        let clock = self.clock;
        let arrivals = self
            .pipe(host, Direction::Up)
            .enter(clock, &mut packet.bytes);
        // With nothing else due that it could overtake, an undelayed packet skips the heap.
        if arrivals == Some((clock, None))
            && self.events.peek().is_none_or(|next| next.0.at > clock)
        {
            self.route(Some(host), packet);
        } else {
            self.schedule_arrivals(arrivals, host, true, packet);
        }
    }

    fn route(&mut self, sender: Option<HostId>, mut packet: Box<Packet>) {
        match self.addresses.get(&packet.to) {
            Some(&host) if sender.is_none_or(|from| !self.blocked.contains(&(from, host))) => {
                let clock = self.clock;
                let arrivals = self
                    .pipe(host, Direction::Down)
                    .enter(clock, &mut packet.bytes);
                self.schedule_arrivals(arrivals, host, false, packet);
            }
            _ => self.spare.push(packet),
        }
    }

    fn schedule_arrivals(
        &mut self,
        arrivals: Arrivals,
        host: HostId,
        up: bool,
        packet: Box<Packet>,
    ) {
        let Some((first, second)) = arrivals else {
            return self.spare.push(packet);
        };
        if let Some(second) = second {
            let mut copy = Packet::reusing(&mut self.spare, packet.from, packet.to, &packet.bytes);
            copy.carrier = packet.carrier;
            self.schedule(second, host, up, Some(copy));
        }
        self.schedule(first, host, up, Some(packet));
    }

    fn schedule(&mut self, at: Nanos, host: HostId, up: bool, packet: Option<Box<Packet>>) {
        self.order += 1;
        let order = self.order;
        self.events.push(Reverse(Event {
            at,
            order,
            host,
            up,
            packet,
        }));
    }
}

impl Packet {
    #[expect(clippy::vec_box, reason = "the boxes are what is reused")]
    fn reusing(
        spare: &mut Vec<Box<Self>>,
        from: SocketAddr,
        to: SocketAddr,
        bytes: &[u8],
    ) -> Box<Self> {
        let Some(mut packet) = spare.pop() else {
            let (bytes, carrier) = (bytes.to_vec(), Carrier::Udp);
            return Box::new(Self {
                from,
                to,
                carrier,
                bytes,
            });
        };
        (packet.from, packet.to, packet.carrier) = (from, to, Carrier::Udp);
        bytes.clone_into(&mut packet.bytes);
        packet
    }
}

impl fmt::Debug for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Network")
            .field("elapsed", &self.elapsed())
            .field("hosts", &self.addresses)
            .finish_non_exhaustive()
    }
}
