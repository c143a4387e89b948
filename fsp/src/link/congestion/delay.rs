//! Tells a queue from the delay and jitter that a path always has.

use crate::time::{MS, NEVER, Nanos};

/// The queue that is too long on a path without jitter.
pub(super) const QUEUE_LIMIT: Nanos = 8 * MS;
/// Hosts take turns in batches, so a shorter round trip does not call for a smaller window.
const MIN_RTT: Nanos = MS;
/// Until a round has been measured, only this much over the handshake's round trip is a queue.
const FIRST_ALLOWANCE: Nanos = 300 * MS;

/// The round trips of one round's acks.
#[derive(Debug)]
struct Samples {
    count: u64,
    sum: Nanos,
    lowest: Nanos,
    highest: Nanos,
    largest_rise: Nanos,
    largest_fall: Nanos,
}

impl Samples {
    const NONE: Self = Self {
        count: 0,
        sum: 0,
        lowest: NEVER,
        highest: 0,
        largest_rise: 0,
        largest_fall: 0,
    };

    fn add(&mut self, rtt: Nanos) {
        self.count += 1;
        self.sum = self.sum.saturating_add(rtt);
        self.lowest = self.lowest.min(rtt);
        self.highest = self.highest.max(rtt);
        self.largest_rise = self.largest_rise.max(rtt - self.lowest);
        self.largest_fall = self.largest_fall.max(self.highest - rtt);
    }
}

/// A round that has ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Round {
    pub(super) mean: Nanos,
    pub(super) lowest: Nanos,
}

#[derive(Debug)]
pub(super) struct Delay {
    samples: Samples,
    latest: Option<Nanos>,
    /// Over the last few acks.
    smoothed: Nanos,
    /// The mean round trip with no queue.
    base: Nanos,
    is_measured: bool,
    /// How far the round trip goes both up and down in a round. A queue goes one way.
    swing: Nanos,
    /// How far it falls from one ack to the next, which shows jitter where rounds have few acks.
    fall: Nanos,
}

impl Delay {
    pub(super) fn guess(rtt: Nanos) -> Self {
        Self {
            samples: Samples::NONE,
            latest: None,
            smoothed: rtt.max(MIN_RTT),
            base: rtt + FIRST_ALLOWANCE,
            is_measured: false,
            swing: 0,
            fall: 0,
        }
    }

    /// Takes in a sample. Gives the lower of it and the one before: one late ack is not a queue.
    pub(super) fn on_rtt(&mut self, rtt: Nanos) -> Nanos {
        let rtt = rtt.max(MIN_RTT);
        self.samples.add(rtt);
        self.smoothed = (3 * self.smoothed + rtt) / 4;
        let before = self.latest.replace(rtt).unwrap_or(rtt);
        self.fall = (15 * self.fall + before.saturating_sub(rtt)) / 16;
        rtt.min(before)
    }

    pub(super) fn restart(&mut self) {
        self.samples = Samples::NONE;
    }

    /// Learns from the samples since the last round or restart, if there were any.
    pub(super) fn end_round(&mut self) -> Option<Round> {
        let samples = std::mem::replace(&mut self.samples, Samples::NONE);
        let Samples { count, lowest, .. } = samples;
        let mean = samples.sum.checked_div(count)?;
        let swing = samples.largest_rise.min(samples.largest_fall);
        if std::mem::replace(&mut self.is_measured, true) {
            self.swing = (3 * self.swing + swing) / 4;
            // The mean of a few samples may be low by luck.
            self.base = self.base.min(mean + self.swing / count);
        } else {
            // On a slow path, the first window already queues behind itself.
            (self.base, self.swing) = (mean.min(lowest + swing), swing);
        }
        Some(Round { mean, lowest })
    }

    /// Puts all of `rtt` down to the path.
    pub(super) fn rebase(&mut self, rtt: Nanos) {
        self.base = rtt;
    }

    pub(super) fn base(&self) -> Nanos {
        self.base
    }

    pub(super) fn smoothed(&self) -> Nanos {
        self.smoothed
    }

    pub(super) fn jitter(&self) -> Nanos {
        self.swing.max(4 * self.fall)
    }

    /// How much of `rtt` was spent in a queue.
    pub(super) fn queue(&self, rtt: Nanos) -> Nanos {
        rtt.saturating_sub(self.base)
    }

    /// The queue that is too long on this path.
    pub(super) fn limit(&self) -> Nanos {
        QUEUE_LIMIT + self.jitter()
    }

    /// Whether all of the round met a queue, and on average too long a one.
    pub(super) fn is_congested(&self, round: Round) -> bool {
        self.queue(round.mean) > self.limit() && self.queue(round.lowest) > QUEUE_LIMIT / 2
    }

    /// Whether some of the round met no queue.
    pub(super) fn is_calm(&self, round: Round) -> bool {
        self.queue(round.lowest) <= QUEUE_LIMIT / 3 && self.queue(round.mean) < self.limit() * 2 / 3
    }
}
