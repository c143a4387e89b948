//! Thousands of players on one socket and one thread. Each has a loopback address of its own.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};
use std::io;
use std::net::{IpAddr, Ipv4Addr};
use std::time::{Duration, Instant};

use fsp::sim::{Impaired, Link};
use fsp::{Driver, MAX_DATAGRAM, Node, Path, Transmit};

const FIRST_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 1, 0, 0);

/// One player of a [`Swarm`].
pub(super) trait Player: Node {
    fn is_playing(&self) -> bool;
    /// How many frames it has got, if it reads them.
    fn frames(&self) -> Option<u64>;
    fn fault(&self) -> Option<&str> {
        None
    }
}

/// The swarm polls its socket. Were it to wait on it, the relay's sends would pay for waking it,
/// as they do not when the players are other machines.
const NAP: Duration = Duration::from_micros(250);

pub(crate) fn address_of(player: usize) -> Ipv4Addr {
    Ipv4Addr::from_bits(FIRST_ADDRESS.to_bits() + player as u32)
}

pub(crate) fn player_at(address: IpAddr) -> Option<usize> {
    let IpAddr::V4(address) = address else {
        return None;
    };
    Some(address.to_bits().checked_sub(FIRST_ADDRESS.to_bits())? as usize)
}

/// Only a wildcard socket can answer for a whole range of addresses.
pub(crate) fn bind() -> io::Result<Driver> {
    Driver::bind((Ipv4Addr::UNSPECIFIED, 0).into())
}

pub(crate) fn run(driver: &mut Driver, players: &mut impl Node, time: Duration) -> io::Result<()> {
    let start = Instant::now();
    while start.elapsed() < time {
        let turn = Instant::now();
        driver.turn(players, Some(start))?;
        std::thread::sleep(NAP.saturating_sub(turn.elapsed()));
    }
    Ok(())
}

pub(crate) struct Swarm<P> {
    driver: Driver,
    players: Players<P>,
}

impl<P: Node> Swarm<P> {
    pub(crate) fn new() -> io::Result<Self> {
        let driver = bind()?;
        let players = Players {
            slots: Vec::new(),
            timers: BinaryHeap::new(),
            awake: VecDeque::new(),
            last_sent: Vec::new(),
        };
        Ok(Self { driver, players })
    }

    pub(crate) fn port(&self) -> io::Result<u16> {
        Ok(self.driver.local_addr()?.port())
    }

    /// Seats `player` behind `link` if there is one, in place of whoever had that index, or at the end.
    pub(crate) fn put(&mut self, index: usize, player: P, link: Option<Link>, seed: u64) {
        let slot = Slot {
            node: match link {
                Some(link) => {
                    Seated::Impaired(Box::new(Impaired::new(player, link, seed, Instant::now())))
                }
                None => Seated::Direct(player),
            },
            timer: None,
            awake: false,
        };
        match self.players.slots.get_mut(index) {
            Some(old) => *old = slot,
            None => self.players.slots.push(slot),
        }
        self.players.wake(index);
    }

    pub(crate) fn players(&self) -> impl ExactSizeIterator<Item = &P> {
        self.players.slots.iter().map(|slot| slot.node.player())
    }

    /// The datagram that last left, whoever sent it.
    pub(crate) fn last_sent(&self) -> &[u8] {
        &self.players.last_sent
    }

    /// Cuts a player's link, if it has one.
    pub(crate) fn set_cut(&mut self, index: usize, cut: bool) {
        if let Seated::Impaired(link) = &mut self.players.slots[index].node {
            link.set_cut(cut);
        }
    }

    pub(crate) fn run_for(&mut self, time: Duration) -> io::Result<()> {
        run(&mut self.driver, &mut self.players, time)
    }
}

struct Players<P> {
    slots: Vec<Slot<P>>,
    /// An entry counts only while it equals its slot's `timer`.
    timers: BinaryHeap<Reverse<(Instant, usize)>>,
    awake: VecDeque<usize>,
    last_sent: Vec<u8>,
}

struct Slot<P> {
    node: Seated<P>,
    timer: Option<Instant>,
    awake: bool,
}

enum Seated<P> {
    Direct(P),
    Impaired(Box<Impaired<P>>),
}

impl<P: Node> Seated<P> {
    fn player(&self) -> &P {
        match self {
            Self::Direct(player) => player,
            Self::Impaired(link) => link.inner(),
        }
    }

    fn get(&mut self) -> &mut dyn Node {
        match self {
            Self::Direct(player) => player,
            Self::Impaired(link) => link.as_mut(),
        }
    }
}

impl<P: Node> Players<P> {
    fn wake(&mut self, index: usize) {
        if !std::mem::replace(&mut self.slots[index].awake, true) {
            self.awake.push_back(index);
        }
    }

    fn next_awake(&mut self, now: Instant) -> Option<usize> {
        while self.awake.is_empty() {
            let &Reverse((at, index)) = self.timers.peek().filter(|Reverse((at, _))| *at <= now)?;
            self.timers.pop();
            if self.slots[index]
                .timer
                .take_if(|timer| *timer == at)
                .is_some()
            {
                self.wake(index);
            }
        }
        self.awake.front().copied()
    }
}

impl<P: Node> Node for Players<P> {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        if let Some(index) = path
            .local
            .and_then(player_at)
            .filter(|index| *index < self.slots.len())
        {
            self.slots[index]
                .node
                .get()
                .receive(now, path.remote.into(), datagram);
            self.wake(index);
        }
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        loop {
            let index = self.next_awake(now)?;
            let slot = &mut self.slots[index];
            if let Some(Transmit { path, len, .. }) = slot.node.get().poll_transmit(now, buffer) {
                buffer[..len].clone_into(&mut self.last_sent);
                return Some(Transmit::new(
                    Path::new(path.remote, Some(address_of(index).into())),
                    len,
                ));
            }
            self.awake.pop_front();
            slot.awake = false;
            if let Some(at) = slot
                .node
                .get()
                .next_deadline()
                .filter(|at| slot.timer.is_none_or(|timer| *at < timer))
            {
                slot.timer = Some(at);
                self.timers.push(Reverse((at, index)));
            }
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.timers.peek().map(|Reverse((at, _))| *at)
    }
}
