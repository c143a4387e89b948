//! The least that any relay could cost: a bare socket loop that moves datagrams and reads none.
//! It wakes only for its ticks.

use std::io::{IoSlice, IoSliceMut};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4, UdpSocket};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

use fsp::sim::Rng;
use fsp::{Driver, MAX_DATAGRAM, Node, Path, Transmit};
use nix::errno::Errno;

use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrIn, recvmmsg, sendmmsg};

use super::players::SEATS;
use super::sample::{Sample, Server};
use super::schedule::Schedule;
use super::swarm::{self, Player};
use crate::error::Result;
use crate::workload::{TICK, poisson_gap};

const BATCH: usize = 64;

/// What one player's connection carries in one direction.
#[derive(Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Traffic {
    pub(super) datagrams_per_s: f64,
    pub(super) len: usize,
}

pub(super) struct Floor {
    socket: UdpSocket,
    players_port: u16,
    traffic: Traffic,
    schedule: Schedule,
    /// The fraction of a datagram that the last tick left over.
    owed: f64,
    destinations: Vec<Option<SockaddrIn>>,
    headers: MultiHeaders<SockaddrIn>,
    buffers: Box<[[u8; MAX_DATAGRAM]; BATCH]>,
    counts: Sample,
}

impl Floor {
    pub(super) fn new(players: usize, players_port: u16, traffic: Traffic) -> Result<Self> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        // It gets the options of the other relays' sockets, which a clone shares.
        drop(Driver::from_socket(socket.try_clone()?)?);
        socket.set_nonblocking(false)?;

        Ok(Self {
            socket,
            players_port,
            traffic,
            schedule: Schedule::new(players / SEATS),
            owed: 0.0,
            destinations: Vec::new(),
            headers: MultiHeaders::preallocate(BATCH, None),
            buffers: Box::new([[0; MAX_DATAGRAM]; BATCH]),
            counts: Sample::default(),
        })
    }

    fn receive(&mut self) -> nix::Result<usize> {
        let mut slices = self
            .buffers
            .each_mut()
            .map(|buffer| [IoSliceMut::new(buffer)]);
        let received = recvmmsg(
            self.socket.as_raw_fd(),
            &mut self.headers,
            &mut slices,
            MsgFlags::MSG_DONTWAIT,
            None,
        )?;
        let count = received.count();
        self.counts.datagrams_received += count as u64;
        Ok(count)
    }

    fn send(&mut self, now: Instant) -> nix::Result<()> {
        self.destinations.clear();
        while let Some(slot) = self.schedule.next_slot(now) {
            for room in slot.ticking() {
                self.owed += self.traffic.datagrams_per_s * TICK.as_secs_f64() * SEATS as f64;
                let seats = (0..SEATS).cycle().take(self.owed as usize);
                let addresses = seats.map(|seat| swarm::address_of(room * SEATS + seat));
                self.destinations.extend(
                    addresses.map(|ip| Some(SocketAddrV4::new(ip, self.players_port).into())),
                );
                self.owed = self.owed.fract();
            }
        }
        let payloads = [[IoSlice::new(&self.buffers[0][..self.traffic.len])]; BATCH];
        for batch in self.destinations.chunks(BATCH) {
            let sent = sendmmsg(
                self.socket.as_raw_fd(),
                &mut self.headers,
                &payloads[..batch.len()],
                batch,
                [],
                MsgFlags::empty(),
            )?;
            self.counts.datagrams_sent += sent.count() as u64;
        }
        Ok(())
    }
}

impl Server for Floor {
    fn address(&self) -> Result<SocketAddr> {
        Ok(self.socket.local_addr()?)
    }

    fn turn(&mut self) -> Result<()> {
        let wait = self
            .schedule
            .next_tick()
            .saturating_duration_since(Instant::now());
        std::thread::sleep(wait);
        loop {
            match self.receive() {
                Ok(BATCH) | Err(Errno::EINTR) => {}
                Ok(_) | Err(Errno::EAGAIN) => return Ok(self.send(Instant::now())?),
                Err(error) => return Err(error.into()),
            }
        }
    }

    fn sample(&mut self) -> Sample {
        Sample {
            lateness: self.schedule.take_lateness(),
            ..self.counts
        }
    }
}

/// Sends datagrams at random times, and ignores what it gets.
pub(super) struct Sender {
    relay: SocketAddr,
    traffic: Traffic,
    rng: Rng,
    due: Instant,
    heard: bool,
}

impl Sender {
    pub(super) fn new(relay: SocketAddr, traffic: Traffic, seed: u64) -> Self {
        let mut rng = Rng::new(seed);
        let due = Instant::now() + Duration::from_secs_f64(rng.unit() / traffic.datagrams_per_s);
        Self {
            relay,
            traffic,
            rng,
            due,
            heard: false,
        }
    }
}

impl Player for Sender {
    fn is_playing(&self) -> bool {
        self.heard
    }

    fn frames(&self) -> Option<u64> {
        None
    }
}

impl Node for Sender {
    fn receive(&mut self, _: Instant, _: Path, _: &mut [u8]) {
        self.heard = true;
    }

    fn poll_transmit(&mut self, now: Instant, _: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        (self.due <= now).then(|| {
            self.due += poisson_gap(&mut self.rng, self.traffic.datagrams_per_s);
            Transmit::new(self.relay.into(), self.traffic.len)
        })
    }

    fn next_deadline(&self) -> Option<Instant> {
        Some(self.due)
    }
}
