//! A simulated link in front of a node that runs in real time.

use std::time::Instant;

use super::{Direction, Link, Pipe};
use crate::{MAX_DATAGRAM, Node, Path, Transmit};

/// Any [`Node`] behind a simulated [`Link`]. What it sends goes up the link, and what it receives
/// comes down.
#[derive(Debug)]
pub struct Impaired<N> {
    node: N,
    up: Pipe,
    down: Pipe,
    now: Instant,
}

impl<N> Impaired<N> {
    /// Puts `node` behind `link`.
    pub fn new(node: N, link: Link, seed: u64, now: Instant) -> Self {
        Self {
            node,
            up: Pipe::new(&link, Direction::Up, seed, now),
            down: Pipe::new(&link, Direction::Down, seed, now),
            now,
        }
    }

    /// The node.
    pub fn inner(&self) -> &N {
        &self.node
    }

    /// The node, to change.
    pub fn inner_mut(&mut self) -> &mut N {
        &mut self.node
    }

    /// Changes the link.
    pub fn set_link(&mut self, link: Link) {
        self.up.set_link(self.now, &link);
        self.down.set_link(self.now, &link);
    }

    /// Cuts or mends both directions.
    pub fn set_cut(&mut self, cut: bool) {
        self.up.set_cut(cut);
        self.down.set_cut(cut);
    }

    fn hand_over_arrivals(&mut self, now: Instant)
    where
        N: Node,
    {
        self.now = now;
        while let Some((path, mut datagram)) = self.down.pop(now) {
            self.node.receive(now, path, &mut datagram);
        }
    }
}

impl<N: Node> Node for Impaired<N> {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.down.push(now, path, datagram);
        self.hand_over_arrivals(now);
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.hand_over_arrivals(now);
        loop {
            if let Some((path, datagram)) = self.up.pop(now) {
                buffer[..datagram.len()].copy_from_slice(&datagram);
                return Some(Transmit::new(path, datagram.len()));
            }
            let transmit = self.node.poll_transmit(now, buffer)?;
            self.up.push(now, transmit.path, &buffer[..transmit.len]);
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        let pipes = [self.up.next_deadline(), self.down.next_deadline()];
        pipes
            .into_iter()
            .flatten()
            .chain(self.node.next_deadline())
            .min()
    }
}
