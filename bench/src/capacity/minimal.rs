//! Minimal frame relays on KCP and on ENet, and their players.
//!
//! They run on FSP's batched driver, and have no tickets, encryption, history or checksums. Each
//! match has its own ENet host, because a host's work grows with the number of its peers.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use fsp::sim::Rng;
use fsp::{Driver, MAX_DATAGRAM, Node, Path, Transmit};
use rusty_enet::{Event, Host, HostSettings, Packet, ReadWrite};

use super::players::SEATS;
use super::sample::{Sample, Server};
use super::schedule::Schedule;
use super::swarm::{self, Player};
use crate::error::Result;
use crate::peers::kcp::Outbox;
use crate::peers::{End, Lane, enet, kcp};
use crate::workload::{COMMAND_BYTES, COMMANDS_PER_SECOND, poisson_gap};

/// As in our relay.
const READ_INTERVAL: Duration = Duration::from_millis(3);
const SERVICE_MS: usize = kcp::INTERVAL.as_millis() as usize;

/// Datagrams waiting to be sent, end to end in one buffer.
#[derive(Default)]
pub(super) struct Queue {
    bytes: VecDeque<u8>,
    transmits: VecDeque<Transmit>,
}

impl Queue {
    fn push(&mut self, to: SocketAddr, datagram: &[u8]) {
        if datagram.len() <= MAX_DATAGRAM {
            self.bytes.extend(datagram);
            self.transmits
                .push_back(Transmit::new(to.into(), datagram.len()));
        }
    }

    fn pop(&mut self, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        let transmit = self.transmits.pop_front()?;
        std::io::Read::read_exact(&mut self.bytes, &mut buffer[..transmit.len]).ok()?;
        Some(transmit)
    }
}

/// The connections of one match.
pub(super) trait Room {
    fn new() -> Self;
    fn receive(&mut self, seat: usize, from: SocketAddr, datagram: &[u8], clock_ms: u32);
    /// Acknowledges, resends, and adds the commands that have come to `frame`.
    fn service(&mut self, clock_ms: u32, frame: &mut Vec<u8>, queue: &mut Queue);
    fn broadcast(&mut self, frame: &[u8], queue: &mut Queue);
}

fn add_command(frame: &mut Vec<u8>, seat: usize, command: &[u8]) {
    frame.extend([seat as u8, command.len() as u8]);
    frame.extend(command);
}

struct Relay<R> {
    /// Each with the frame that it is filling.
    rooms: Vec<(R, Vec<u8>)>,
    schedule: Schedule,
    start: Instant,
    queue: Queue,
}

impl<R: Room> Relay<R> {
    fn new(players: usize) -> Self {
        Self {
            rooms: (0..players / SEATS)
                .map(|_| (R::new(), Vec::new()))
                .collect(),
            schedule: Schedule::new(players / SEATS),
            start: Instant::now(),
            queue: Queue::default(),
        }
    }

    fn clock_ms(&self, now: Instant) -> u32 {
        (now - self.start).as_millis() as u32
    }
}

impl<R: Room> Node for Relay<R> {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        let clock_ms = self.clock_ms(now);
        if let Some(player) = swarm::player_at(path.remote.ip())
            && let Some((room, _)) = self.rooms.get_mut(player / SEATS)
        {
            room.receive(player % SEATS, path.remote, datagram, clock_ms);
        }
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        while self.queue.transmits.is_empty() {
            let (slot, clock_ms) = (self.schedule.next_slot(now)?, self.clock_ms(now));
            for index in slot.ticking() {
                let (room, frame) = &mut self.rooms[index];
                frame.extend(clock_ms.to_be_bytes());
                room.broadcast(frame, &mut self.queue);
                frame.clear();
            }
            for index in slot.every(SERVICE_MS) {
                let (room, frame) = &mut self.rooms[index];
                room.service(clock_ms, frame, &mut self.queue);
            }
        }
        self.queue.pop(buffer)
    }

    fn next_deadline(&self) -> Option<Instant> {
        Some(self.schedule.next_time())
    }
}

pub(super) fn serve<R: Room>(players: usize) -> Result<impl Server> {
    let mut driver = Driver::bind((Ipv4Addr::LOCALHOST, 0).into())?;
    driver.set_read_interval(READ_INTERVAL);
    Ok((driver, Relay::<R>::new(players)))
}

impl<R: Room> Server for (Driver, Relay<R>) {
    fn address(&self) -> Result<SocketAddr> {
        Ok(self.0.local_addr()?)
    }

    fn turn(&mut self) -> Result<()> {
        Ok(self.0.turn(&mut self.1, None)?)
    }

    fn sample(&mut self) -> Sample {
        let stats = self.0.stats();
        Sample {
            datagrams_sent: stats.datagrams_sent,
            datagrams_received: stats.datagrams_received,
            bytes_sent: stats.bytes_sent,
            bytes_received: stats.bytes_received,
            lateness: self.1.schedule.take_lateness(),
            ..Sample::default()
        }
    }
}

pub(super) struct KcpRoom {
    seats: [Option<(SocketAddr, ::kcp::Kcp<Outbox>)>; SEATS],
    outbox: Outbox,
    command: Vec<u8>,
}

impl Room for KcpRoom {
    fn new() -> Self {
        Self {
            seats: Default::default(),
            outbox: Outbox::default(),
            command: Vec::new(),
        }
    }

    fn receive(&mut self, seat: usize, from: SocketAddr, datagram: &[u8], _: u32) {
        let (_, kcp) = self.seats[seat]
            .get_or_insert_with(|| (from, kcp::turbo(Lane::Urgent, self.outbox.clone())));
        // What KCP rejects is junk.
        let _ = kcp.input(datagram);
    }

    fn service(&mut self, clock_ms: u32, frame: &mut Vec<u8>, queue: &mut Queue) {
        for (seat, connection) in self.seats.iter_mut().enumerate() {
            let Some((address, kcp)) = connection else {
                continue;
            };
            while kcp::recv(kcp, &mut self.command) {
                add_command(frame, seat, &self.command);
            }
            kcp.update(clock_ms).expect("the outbox takes all");
            self.outbox.drain(|datagram| queue.push(*address, datagram));
        }
    }

    fn broadcast(&mut self, frame: &[u8], queue: &mut Queue) {
        for (address, kcp) in self.seats.iter_mut().flatten() {
            // A flush fails only before the first update, which then does it.
            let _ = kcp.send(frame).and_then(|_| kcp.flush());
            self.outbox.drain(|datagram| queue.push(*address, datagram));
        }
    }
}

pub(super) struct EnetRoom(Host<ReadWrite<SocketAddr, Infallible>>);

impl EnetRoom {
    fn drain(&mut self, queue: &mut Queue) {
        while let Some((to, datagram)) = self.0.socket_mut().read() {
            queue.push(to, &datagram);
        }
    }
}

impl Room for EnetRoom {
    fn new() -> Self {
        let settings = HostSettings {
            peer_limit: SEATS,
            channel_limit: 1,
            ..HostSettings::default()
        };
        Self(Host::new(ReadWrite::new(), settings).expect("the settings are valid"))
    }

    fn receive(&mut self, _: usize, from: SocketAddr, datagram: &[u8], _: u32) {
        self.0.socket_mut().write(from, datagram.to_vec());
    }

    fn service(&mut self, _: u32, frame: &mut Vec<u8>, queue: &mut Queue) {
        while let Ok(Some(event)) = self.0.service() {
            match event {
                Event::Connect { peer, .. } => enet::tune(peer),
                Event::Receive { peer, packet, .. } => {
                    add_command(frame, peer.id().0, packet.data())
                }
                Event::Disconnect { .. } => {}
            }
        }
        self.drain(queue);
    }

    fn broadcast(&mut self, frame: &[u8], queue: &mut Queue) {
        self.0.broadcast(0, &Packet::reliable(frame));
        self.0.flush();
        self.drain(queue);
    }
}

/// Sends commands at random times, and counts frames.
///
/// To stay cheap it has no timer of the transport's: it is serviced when a datagram arrives and
/// when it sends, which is some twenty times a second.
pub(super) struct Client {
    end: Box<dyn End>,
    relay: SocketAddr,
    rng: Rng,
    due: Instant,
    queue: Queue,
    frame: Vec<u8>,
    frames: u64,
}

impl Client {
    pub(super) fn new(end: Box<dyn End>, relay: SocketAddr, seed: u64) -> Self {
        Self {
            end,
            relay,
            rng: Rng::new(seed),
            due: Instant::now(),
            queue: Queue::default(),
            frame: Vec::new(),
            frames: 0,
        }
    }

    fn flush(&mut self, now: Instant) {
        self.end
            .transmit(now, &mut |datagram| self.queue.push(self.relay, datagram));
    }
}

impl Player for Client {
    fn is_playing(&self) -> bool {
        self.frames > 0
    }

    fn frames(&self) -> Option<u64> {
        Some(self.frames)
    }
}

impl Node for Client {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.end.receive(now, path.remote, datagram);
        while self.end.recv(Lane::Urgent, &mut self.frame) {
            self.frames += 1;
        }
        self.flush(now);
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        while self.due <= now {
            self.due += poisson_gap(&mut self.rng, COMMANDS_PER_SECOND);
            self.end.send(now, Lane::Urgent, &[0; COMMAND_BYTES]);
            self.flush(now);
        }
        self.queue.pop(buffer)
    }

    fn next_deadline(&self) -> Option<Instant> {
        Some(self.due)
    }
}
