//! Decides whether and when each datagram arrives over one direction of a link. It holds no datagrams itself.

use std::collections::VecDeque;

use super::link::Capacity;
use super::spells::Schedule;
use super::trace::Cursor;
use super::{Direction, Link, Rng};
use crate::time::{MS, Nanos, SECOND, nanos};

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
    /// Packets dropped by the bottleneck's full queue, by the policer, or for their size.
    pub dropped: u64,
}

/// When a datagram arrives, and when its duplicate does.
pub(super) type Arrivals = Option<(Nanos, Option<Nanos>)>;

#[derive(Debug)]
pub(super) struct Medium {
    link: Link,
    direction: Direction,
    rng: Rng,
    fades: Schedule,
    lossy_spells: Schedule,
    stalls: Schedule,
    downloads: Schedule,
    /// When the shaper's bucket, and the policer's, will be full again.
    shaper_full_at: Nanos,
    policer_full_at: Nanos,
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
            fades: Schedule::new(seeds.next_u64()),
            lossy_spells: Schedule::new(seeds.next_u64()),
            stalls: Schedule::new(seeds.next_u64()),
            downloads: Schedule::new(seeds.next_u64()),
            shaper_full_at: 0,
            policer_full_at: 0,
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
        let up = (link.uplink.as_deref()).filter(|_| self.direction == Direction::Up);
        let link = up.unwrap_or(link);
        self.link = link.clone();
        (self.shaper_full_at, self.policer_full_at) = (0, 0);
        self.queue.clear();
        self.trace_start = now;
        self.cursor = Cursor::default();
        self.fades.restart(now, link.fades);
        self.lossy_spells.restart(now, link.lossy_spells);
        self.stalls.restart(now, link.stalls);
        self.downloads.restart(now, link.downloads);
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
        let fits = datagram.len() <= self.link.largest;
        let Some(sent) = fits.then(|| self.pass_bottleneck(now, bytes)).flatten() else {
            self.stats.dropped += 1;
            return None;
        };
        if self.fades.covering(sent).is_some()
            || self.happens(self.link.loss)
            || (self.lossy_spells.covering(sent).is_some() && self.happens(self.link.spell_loss))
        {
            self.stats.lost += 1;
            return None;
        }
        if !self.passes_policer(sent) {
            self.stats.dropped += 1;
            return None;
        }
        let sent = sent + self.cross_queue(sent);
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
        let now = self.stalls.covering(now).map_or(now, |(_, end)| end);
        let leaves = match &self.link.capacity {
            Capacity::Unlimited => return Some(now),
            _ if self.queue.len() >= self.link.queue_packets.max(1) => return None,
            Capacity::BitsPerSecond(rate) => {
                let time = |bytes: u64| bytes * 8 * SECOND / rate;
                let start = self.shaper_full_at.max(now);
                self.shaper_full_at = start.saturating_add(time(bytes as u64));
                now.max((self.shaper_full_at).saturating_sub(time(self.link.bucket_bytes)))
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

    fn passes_policer(&mut self, now: Nanos) -> bool {
        let Some((rate, bucket)) = self.link.policer else {
            return true;
        };
        let cost = SECOND / Nanos::from(rate);
        let full_at = self.policer_full_at.max(now) + cost;
        let passes = full_at - now <= Nanos::from(bucket) * cost;
        if passes {
            self.policer_full_at = full_at;
        }
        passes
    }

    /// How long a packet waits behind other traffic.
    fn cross_queue(&mut self, now: Nanos) -> Nanos {
        let (peak, rise) = self.link.cross_queue;
        let Some((start, _)) = self.downloads.covering(now) else {
            return 0;
        };
        let rise = nanos(rise).max(1);
        let grown = (now.saturating_sub(start) % rise) as f64 / rise as f64;
        (grown * nanos(peak) as f64) as Nanos
    }

    fn arrival(&mut self, sent: Nanos) -> Nanos {
        let (mean, jitter) = (nanos(self.link.delay), nanos(self.link.jitter));
        let spread = if jitter > 0 {
            self.rng.below(2 * jitter)
        } else {
            0
        };
        let delay = (mean + spread).saturating_sub(jitter);
        let ahead = if self.link.overtakes {
            0
        } else {
            self.last_arrival
        };
        let in_order = sent.saturating_add(delay).max(ahead);
        if self.happens(self.link.reorder) {
            return in_order.saturating_add(self.rng.below(mean + HOLD));
        }
        self.last_arrival = in_order;
        in_order
    }
}
