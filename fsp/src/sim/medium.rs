//! Decides whether and when each datagram arrives over one direction of a link. It holds no datagrams itself.

use std::collections::VecDeque;

use super::link::Capacity;
use super::trace::Cursor;
use super::{Direction, Link, Rng};
use crate::time::{MS, Nanos, nanos};

/// The IPv4 and UDP headers.
const HEADERS: usize = 28;
/// How much longer than the link's delay a reordered datagram may be held back.
const HOLD: Nanos = 50 * MS;

/// What one direction of a link has done. Bytes include 28 a packet for IP and UDP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PipeStats {
    /// Packets offered.
    pub packets: u64,
    /// Bytes offered.
    pub bytes: u64,
    /// Packets lost at random, in a fade or to a cut.
    pub lost: u64,
    /// Packets dropped because the bottleneck's queue was full.
    pub dropped: u64,
}

/// When a datagram arrives, and when its duplicate does.
pub(super) type Arrivals = Option<(Nanos, Option<Nanos>)>;

#[derive(Debug)]
pub(super) struct Medium {
    link: Link,
    direction: Direction,
    rng: Rng,
    fades: Fades,
    /// When each packet in the bottleneck leaves it.
    queue: VecDeque<Nanos>,
    trace_start: Nanos,
    cursor: Cursor,
    last_arrival: Nanos,
    pub(super) cut: bool,
    pub(super) stats: PipeStats,
}

impl Medium {
    pub(super) fn new(link: &Link, direction: Direction, seed: u64, now: Nanos) -> Self {
        // Mixed, so that the two directions differ when given one seed.
        let mut seeds = Rng::new(Rng::new(seed).next_u64() ^ direction as u64);
        let mut medium = Self {
            link: link.clone(),
            direction,
            rng: Rng::new(seeds.next_u64()),
            fades: Fades {
                rng: Rng::new(seeds.next_u64()),
                faded: false,
                until: 0,
            },
            queue: VecDeque::new(),
            trace_start: 0,
            cursor: Cursor::default(),
            last_arrival: 0,
            cut: false,
            stats: PipeStats::default(),
        };
        medium.set_link(now, link);
        medium
    }

    pub(super) fn set_link(&mut self, now: Nanos, link: &Link) {
        self.link = link.clone();
        self.queue.clear();
        self.trace_start = now;
        self.cursor = Cursor::default();
        self.fades.restart(now, link);
    }

    /// Takes a datagram in at `now`, which never goes back, and may corrupt it.
    pub(super) fn enter(&mut self, now: Nanos, datagram: &mut [u8]) -> Arrivals {
        let bytes = datagram.len() + HEADERS;
        self.stats.packets += 1;
        self.stats.bytes += bytes as u64;
        if self.cut {
            self.stats.lost += 1;
            return None;
        }
        let Some(sent) = self.pass_bottleneck(now, bytes) else {
            self.stats.dropped += 1;
            return None;
        };
        if self.fades.cover(sent, &self.link) || self.happens(self.link.loss) {
            self.stats.lost += 1;
            return None;
        }
        if self.happens(self.link.corrupt) && !datagram.is_empty() {
            let bit = self.rng.below(datagram.len() as u64 * 8);
            datagram[(bit / 8) as usize] ^= 1 << (bit % 8);
        }
        let first = self.arrival(sent);
        let second = self
            .happens(self.link.duplicate)
            .then(|| self.arrival(sent));
        Some((first, second))
    }

    fn happens(&mut self, probability: f64) -> bool {
        probability > 0.0 && self.rng.chance(probability)
    }

    /// When the packet leaves the bottleneck, unless the queue is full.
    fn pass_bottleneck(&mut self, now: Nanos, bytes: usize) -> Option<Nanos> {
        while self.queue.pop_front_if(|leaves| *leaves <= now).is_some() {}
        let leaves = match &self.link.capacity {
            Capacity::Unlimited => return Some(now),
            _ if self.queue.len() >= self.link.queue_packets.max(1) => return None,
            Capacity::BitsPerSecond(rate) => {
                let start = self.queue.back().copied().unwrap_or(now);
                start.saturating_add(bytes as u64 * 8_000_000_000 / rate)
            }
            Capacity::Recorded(traces) => {
                let elapsed = now.saturating_sub(self.trace_start);
                let trace = &traces[self.direction as usize];
                self.trace_start + trace.cross(&mut self.cursor, elapsed, bytes)
            }
        };
        self.queue.push_back(leaves);
        Some(leaves)
    }

    fn arrival(&mut self, sent: Nanos) -> Nanos {
        let (mean, jitter) = (nanos(self.link.delay), nanos(self.link.jitter));
        let spread = if jitter > 0 {
            self.rng.below(2 * jitter)
        } else {
            0
        };
        let delay = (mean + spread).saturating_sub(jitter);
        let in_order = sent.saturating_add(delay).max(self.last_arrival);
        if self.happens(self.link.reorder) {
            return in_order.saturating_add(self.rng.below(mean + HOLD));
        }
        self.last_arrival = in_order;
        in_order
    }
}

/// Alternating clear and faded spells, each of exponential length.
#[derive(Debug)]
struct Fades {
    rng: Rng,
    faded: bool,
    until: Nanos,
}

impl Fades {
    fn restart(&mut self, now: Nanos, link: &Link) {
        self.faded = self.rng.chance(link.fade_share);
        self.until = if link.fade_share > 0.0 && link.fade_share < 1.0 {
            now.saturating_add(self.spell(link))
        } else {
            Nanos::MAX
        };
    }

    fn cover(&mut self, time: Nanos, link: &Link) -> bool {
        while self.until < time {
            self.faded = !self.faded;
            self.until = self.until.saturating_add(self.spell(link));
        }
        self.faded
    }

    fn spell(&mut self, link: &Link) -> Nanos {
        // The floor bounds the work of skipping over a quiet stretch.
        let mut mean = nanos(link.fade_mean).max(100_000) as f64;
        if !self.faded {
            mean *= (1.0 - link.fade_share) / link.fade_share;
        }
        (-mean * (1.0 - self.rng.unit()).ln()) as Nanos
    }
}
