//! A simulated link for each of the players on one socket.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Instant;

use fsp::sim::{Direction, Link, Pipe};
use fsp::{MAX_DATAGRAM, Node, Path, Transmit};

use super::swarm::player_at;

/// One direction of every player's link.
struct Pipes {
    link: Link,
    direction: Direction,
    pipes: Vec<Pipe>,
    /// An entry for each pipe that holds a datagram, and perhaps some stale ones.
    arrivals: BinaryHeap<Reverse<(Instant, usize)>>,
}

impl Pipes {
    fn push(&mut self, now: Instant, path: Path, datagram: &[u8]) {
        let Some(player) = path.local.and_then(player_at) else {
            return;
        };
        for seed in self.pipes.len()..=player {
            self.pipes
                .push(Pipe::new(&self.link, self.direction, seed as u64, now));
        }
        let before = self.pipes[player].next_deadline();
        self.pipes[player].push(now, path, datagram);
        if self.pipes[player].next_deadline() != before {
            self.schedule(player);
        }
    }

    fn schedule(&mut self, player: usize) {
        let arrival = self.pipes[player].next_deadline();
        self.arrivals
            .extend(arrival.map(|at| Reverse((at, player))));
    }

    fn pop(&mut self, now: Instant) -> Option<(Path, Vec<u8>)> {
        while self.next_deadline()? <= now {
            let Reverse((_, player)) = self.arrivals.pop()?;
            if let Some(arrived) = self.pipes[player].pop(now) {
                self.schedule(player);
                return Some(arrived);
            }
        }
        None
    }

    fn next_deadline(&self) -> Option<Instant> {
        self.arrivals.peek().map(|Reverse((at, _))| *at)
    }
}

/// `players`, who are told apart by the local address of a path, each behind a link if there is one.
pub(super) struct LastMile<N> {
    pub(super) players: N,
    up_and_down: Option<[Pipes; 2]>,
}

impl<N> LastMile<N> {
    pub(super) fn new(players: N, link: Option<&Link>) -> Self {
        let both = |link: &Link| {
            [Direction::Up, Direction::Down].map(|direction| Pipes {
                link: link.clone(),
                direction,
                pipes: Vec::new(),
                arrivals: BinaryHeap::new(),
            })
        };
        Self {
            players,
            up_and_down: link.map(both),
        }
    }
}

impl<N: Node> Node for LastMile<N> {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        match &mut self.up_and_down {
            Some([_, down]) => down.push(now, path, datagram),
            None => self.players.receive(now, path, datagram),
        }
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        let Some([up, down]) = &mut self.up_and_down else {
            return self.players.poll_transmit(now, buffer);
        };
        while let Some((path, mut datagram)) = down.pop(now) {
            self.players.receive(now, path, &mut datagram);
        }
        loop {
            if let Some((path, datagram)) = up.pop(now) {
                buffer[..datagram.len()].copy_from_slice(&datagram);
                return Some(Transmit::new(path, datagram.len()));
            }
            let transmit = self.players.poll_transmit(now, buffer)?;
            up.push(now, transmit.path, &buffer[..transmit.len]);
        }
    }

    fn prefetch(&self, datagrams: &[&[u8]]) {
        if self.up_and_down.is_none() {
            self.players.prefetch(datagrams);
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        let pipes = self.up_and_down.iter().flatten();
        let arrivals = pipes.filter_map(Pipes::next_deadline);
        arrivals.chain(self.players.next_deadline()).min()
    }
}
