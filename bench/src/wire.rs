//! Connections that share one simulated link, run in virtual time.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use fsp::Path;
use fsp::sim::{Direction, Link, Pipe, PipeStats};

use crate::flow::Flow;
use crate::peers::{self, CLIENT, Ends, Lane, Peer, SERVER};

/// A run ends as collapsed once a flow lags by this much.
pub(crate) const COLLAPSE: Duration = Duration::from_secs(60);

/// The connection broke, or stopped making progress.
#[derive(Debug)]
pub(crate) struct Collapsed;

pub(crate) struct Wire {
    pub(crate) flows: Vec<Flow>,
    connections: Vec<Ends>,
    /// Up and down, for each path.
    pipes: Vec<[Pipe; 2]>,
    made: Instant,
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
        Self::connect_over(peer, lane, count, std::slice::from_ref(link), seed)
    }

    /// The same with a link for each path. Only FSP uses more than the first.
    pub(crate) fn connect_over(
        peer: &Peer,
        lane: Lane,
        count: u64,
        links: &[Link],
        seed: u64,
    ) -> Result<Self, Collapsed> {
        let now = Instant::now();
        let ends = |seed| match peer.is_fsp() {
            true => peers::fsp::ends(links.len() as u8, now, seed),
            false => (peer.ends)(lane, now, seed),
        };
        let pipes = |(link, index): (&Link, u64)| {
            [Direction::Up, Direction::Down]
                .map(|way| Pipe::new(link, way, seed | index << 32, now))
        };
        let mut wire = Self {
            flows: Vec::new(),
            connections: (0..count).map(|index| ends(seed << 8 | index)).collect(),
            pipes: links.iter().zip(0..).map(pipes).collect(),
            made: now,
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

    /// Puts off the flows' time until a whole number of periods after the links were made. Their
    /// fades and stalls then meet the same messages of every peer, however long its handshake took.
    pub(crate) fn align(&mut self, period: Duration) -> Result<(), Collapsed> {
        let periods = (self.now - self.made).div_duration_f64(period).floor() + 1.0;
        self.run_to(self.made + period.mul_f64(periods) - self.start)?;
        self.start = self.now;
        Ok(())
    }

    fn is_open(&self) -> bool {
        self.connections.iter().flatten().all(|end| end.is_open())
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.now - self.start
    }

    pub(crate) fn set_cut(&mut self, cut: bool) {
        (self.pipes.iter_mut().flatten()).for_each(|pipe| pipe.set_cut(cut));
    }

    /// That of the first path.
    pub(crate) fn downlink(&self) -> PipeStats {
        self.pipes[0][1].stats()
    }

    /// All that was put on the links in both directions, with the IP and UDP headers.
    pub(crate) fn bytes(&self) -> u64 {
        self.bytes_from_path(0)
    }

    /// The part of it that took that path or a later one.
    pub(crate) fn bytes_from_path(&self, index: usize) -> u64 {
        let pipes = self.pipes.iter().skip(index).flatten();
        pipes.map(|pipe| pipe.stats().bytes).sum()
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
        for ([up, down], index) in self.pipes.iter_mut().zip(0..) {
            for (pipe, side, from) in [(up, 1, CLIENT), (down, 0, SERVER)] {
                let from = Path::from(from).on(index);
                while let Some((path, mut datagram)) = pipe.pop(now) {
                    let end = &mut self.connections[usize::from(path.remote.port())][side];
                    end.receive_on(now, from, &mut datagram);
                }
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
            for (side, end) in ends.iter_mut().enumerate() {
                end.transmit_on(now, &mut |by, datagram| {
                    self.pipes[usize::from(by)][side].push(now, path, datagram);
                });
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
            .chain(self.pipes.iter().flatten().filter_map(Pipe::next_deadline))
            .min()
    }
}
