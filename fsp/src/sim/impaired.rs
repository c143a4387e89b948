//! A simulated link in front of a node that runs in real time.

use web_time::Instant;

use super::{Direction, Link, Pipe};
use crate::{MAX_DATAGRAM, Node, Path, Transmit};

/// Any [`Node`] behind a simulated [`Link`]. What it sends goes up the link, and what it receives
/// comes down.
#[derive(Debug)]
pub struct Impaired<N> {
    node: N,
    /// Up and down, for each path.
    pipes: Vec<[Pipe; 2]>,
    seed: u64,
    now: Instant,
}

impl<N> Impaired<N> {
    /// Puts `node` behind `link`.
    pub fn new(node: N, link: Link, seed: u64, now: Instant) -> Self {
        let pipes = Vec::new();
        Self {
            node,
            pipes,
            seed,
            now,
        }
        .with_path(link)
    }

    /// Gives the node's next [path](crate::Config::paths) a link of its own. Any further ones share it.
    pub fn with_path(mut self, link: Link) -> Self {
        let seed = self.seed ^ (self.pipes.len() as u64) << 32;
        let pipe = |direction| Pipe::new(&link, direction, seed, self.now);
        self.pipes.push([Direction::Up, Direction::Down].map(pipe));
        self
    }

    /// The node.
    pub fn inner(&self) -> &N {
        &self.node
    }

    /// The node, to change.
    pub fn inner_mut(&mut self) -> &mut N {
        &mut self.node
    }

    /// Changes the first path's link.
    pub fn set_link(&mut self, link: Link) {
        (self.pipes[0].iter_mut()).for_each(|pipe| pipe.set_link(self.now, &link));
    }

    /// Cuts or mends both directions of every path.
    pub fn set_cut(&mut self, cut: bool) {
        (self.pipes.iter_mut().flatten()).for_each(|pipe| pipe.set_cut(cut));
    }

    fn pipe(&mut self, path: Path, direction: Direction) -> &mut Pipe {
        let index = usize::from(path.index).min(self.pipes.len() - 1);
        &mut self.pipes[index][direction as usize]
    }

    fn pop(&mut self, now: Instant, direction: Direction) -> Option<(Path, Vec<u8>)> {
        (self.pipes.iter_mut()).find_map(|pipes| pipes[direction as usize].pop(now))
    }

    fn hand_over_arrivals(&mut self, now: Instant)
    where
        N: Node,
    {
        self.now = now;
        while let Some((path, mut datagram)) = self.pop(now, Direction::Down) {
            self.node.receive(now, path, &mut datagram);
        }
    }
}

impl<N: Node> Node for Impaired<N> {
    fn receive(&mut self, now: Instant, path: Path, datagram: &mut [u8]) {
        self.pipe(path, Direction::Down).push(now, path, datagram);
        self.hand_over_arrivals(now);
    }

    fn poll_transmit(&mut self, now: Instant, buffer: &mut [u8; MAX_DATAGRAM]) -> Option<Transmit> {
        self.hand_over_arrivals(now);
        loop {
            if let Some((path, datagram)) = self.pop(now, Direction::Up) {
                buffer[..datagram.len()].copy_from_slice(&datagram);
                return Some(Transmit::new(path, datagram.len()));
            }
            let transmit = self.node.poll_transmit(now, buffer)?;
            self.pipe(transmit.path, Direction::Up).push(
                now,
                transmit.path,
                &buffer[..transmit.len],
            );
        }
    }

    fn next_deadline(&self) -> Option<Instant> {
        (self.pipes.iter().flatten().filter_map(Pipe::next_deadline))
            .chain(self.node.next_deadline())
            .min()
    }
}
