//! Connections that share one simulated link, run in virtual time.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use fsp::sim::{Direction, Link, Pipe, PipeStats};

use crate::flow::Flow;
use crate::peers::{CLIENT, Ends, Lane, Peer, SERVER};

/// A run ends as collapsed once a flow lags by this much.
pub(crate) const COLLAPSE: Duration = Duration::from_secs(60);

/// The connection broke, or stopped making progress.
#[derive(Debug)]
pub(crate) struct Collapsed;

pub(crate) struct Wire {
    pub(crate) flows: Vec<Flow>,
    connections: Vec<Ends>,
    up: Pipe,
    down: Pipe,
    start: Instant,
    now: Instant,
}

impl Wire {
    /// Makes `count` connections. The flows' time starts when all are open.
    pub(crate) fn connect(
        peer: &Peer,
        lane: Lane,
        count: u64,
        link: &Link,
        seed: u64,
    ) -> Result<Self, Collapsed> {
        let now = Instant::now();
        let mut wire = Self {
            flows: Vec::new(),
            connections: (0..count)
                .map(|index| (peer.ends)(lane, now, seed << 8 | index))
                .collect(),
            up: Pipe::new(link, Direction::Up, seed, now),
            down: Pipe::new(link, Direction::Down, seed, now),
            start: now,
            now,
        };
        wire.run(COLLAPSE, Self::is_open)?;
        wire.start = wire.now;
        if wire.is_open() {
            Ok(wire)
        } else {
            Err(Collapsed)
        }
    }

    fn is_open(&self) -> bool {
        self.connections.iter().flatten().all(|end| end.is_open())
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.now - self.start
    }

    pub(crate) fn set_cut(&mut self, cut: bool) {
        self.up.set_cut(cut);
        self.down.set_cut(cut);
    }

    pub(crate) fn downlink(&self) -> PipeStats {
        self.down.stats()
    }

    /// All that was put on the link in both directions, with the IP and UDP headers.
    pub(crate) fn bytes(&self) -> u64 {
        self.up.stats().bytes + self.down.stats().bytes
    }

    pub(crate) fn run_to(&mut self, until: Duration) -> Result<(), Collapsed> {
        self.run(until, |_| false)
    }

    /// Runs until `done`, however long that takes while the flows keep moving.
    pub(crate) fn run_until(&mut self, done: impl Fn(&Self) -> bool) -> Result<(), Collapsed> {
        while !done(self) {
            self.run(self.elapsed() + COLLAPSE, &done)?;
        }
        Ok(())
    }

    fn run(&mut self, until: Duration, done: impl Fn(&Self) -> bool) -> Result<(), Collapsed> {
        let until = self.start + until;
        loop {
            self.step();
            if self
                .flows
                .iter()
                .any(|flow| flow.lag(self.elapsed()) >= COLLAPSE)
            {
                return Err(Collapsed);
            }
            if done(self) || self.now >= until {
                return Ok(());
            }
            self.now = self
                .next_wake()
                .map_or(until, |wake| wake.clamp(self.now, until));
        }
    }

    fn step(&mut self) {
        let (now, elapsed) = (self.now, self.elapsed());
        // A datagram's port on the link is the index of its connection.
        for (pipe, side, from) in [(&mut self.up, 1, CLIENT), (&mut self.down, 0, SERVER)] {
            while let Some((path, mut datagram)) = pipe.pop(now) {
                self.connections[usize::from(path.remote.port())][side].receive(
                    now,
                    from,
                    &mut datagram,
                );
            }
        }
        for flow in &mut self.flows {
            let [client, server] = &mut self.connections[flow.connection];
            match flow.direction {
                Direction::Up => flow.step(now, elapsed, client.as_mut(), server.as_mut()),
                Direction::Down => flow.step(now, elapsed, server.as_mut(), client.as_mut()),
            }
        }
        for (index, ends) in (0..).zip(&mut self.connections) {
            let path = SocketAddr::new(CLIENT.ip(), index).into();
            for (end, pipe) in ends.iter_mut().zip([&mut self.up, &mut self.down]) {
                end.transmit(now, &mut |datagram| pipe.push(now, path, datagram));
            }
        }
    }

    fn next_wake(&mut self) -> Option<Instant> {
        let ends = self
            .connections
            .iter_mut()
            .flatten()
            .filter_map(|end| end.next_deadline());
        // A message that is overdue waits for room, which only an arrival makes.
        let sends = self
            .flows
            .iter()
            .filter_map(Flow::next_send)
            .map(|at| self.start + at)
            .filter(|at| *at > self.now);
        ends.chain(sends)
            .chain(self.up.next_deadline())
            .chain(self.down.next_deadline())
            .min()
    }
}
