//! One direction of a link, with the datagrams that are on it.

use std::collections::VecDeque;
use std::time::Duration;

use web_time::Instant;

use super::medium::Medium;
use super::{Direction, Link, PipeStats};
use crate::Path;
use crate::time::{Nanos, nanos};

/// One direction of a [`Link`]: datagrams go in, and those that survive come out later.
#[derive(Debug)]
pub struct Pipe {
    start: Instant,
    medium: Medium,
    /// In order of arrival.
    flying: VecDeque<(Nanos, Path, Vec<u8>)>,
}

impl Pipe {
    /// An empty pipe. The two directions may be given the same seed, and still differ.
    pub fn new(link: &Link, direction: Direction, seed: u64, now: Instant) -> Self {
        Self {
            start: now,
            medium: Medium::new(link, direction, seed, 0),
            flying: VecDeque::new(),
        }
    }

    /// Offers a datagram. Its `path` is only carried along.
    pub fn push(&mut self, now: Instant, path: Path, datagram: &[u8]) {
        let mut datagram = datagram.to_vec();
        let Some((first, second)) = self.medium.enter(self.clock(now), &mut datagram) else {
            return;
        };
        if let Some(second) = second {
            self.insert(second, path, datagram.clone());
        }
        self.insert(first, path, datagram);
    }

    /// The next datagram that has arrived by `now`.
    pub fn pop(&mut self, now: Instant) -> Option<(Path, Vec<u8>)> {
        let now = self.clock(now);
        let (_, path, datagram) = self.flying.pop_front_if(|(at, ..)| *at <= now)?;
        Some((path, datagram))
    }

    /// When the next datagram arrives.
    pub fn next_deadline(&self) -> Option<Instant> {
        let (at, ..) = self.flying.front()?;
        self.start.checked_add(Duration::from_nanos(*at))
    }

    /// Changes the link. What is already in the pipe arrives as it would have.
    pub(super) fn set_link(&mut self, now: Instant, link: &Link) {
        self.medium.set_link(self.clock(now), link);
    }

    /// While cut, the pipe loses all that it is offered.
    pub fn set_cut(&mut self, cut: bool) {
        self.medium.cut = cut;
    }

    /// What the pipe has done so far.
    pub fn stats(&self) -> PipeStats {
        self.medium.stats
    }

    fn clock(&self, now: Instant) -> Nanos {
        nanos(now.saturating_duration_since(self.start))
    }

    fn insert(&mut self, arrival: Nanos, path: Path, datagram: Vec<u8>) {
        let before = self.flying.iter().rposition(|(at, ..)| *at <= arrival);
        let index = before.map_or(0, |index| index + 1);
        self.flying.insert(index, (arrival, path, datagram));
    }
}
