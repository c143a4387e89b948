//! The congestion window and pacer of the bulk lane, and of urgent data past its allowance.
//!
//! The window grows until a short queue stands, and is then cut to what the path holds without
//! one. Delay and loss that stay when the window is halved are the path's own, and are not held
//! against it. `docs/fsp-congestion.md` gives the reasons. Sizes are bytes of channel data.

mod delay;
mod growth;
mod lazy;
mod loss;
#[cfg(test)]
mod tests;

use self::delay::{Delay, QUEUE_LIMIT, Round};
use self::growth::{Growth, PACKET};
pub(crate) use self::lazy::LazyCongestion;
use self::loss::Loss;
use crate::time::{Bucket, MS, NEVER, Nanos};

/// Most snapshots fit in two rounds from here. A path that is known to be slow starts lower, at what
/// it carries in a round trip.
const INITIAL_WINDOW: f64 = 32.0 * PACKET;
/// Lets two packets out, which the receiver acknowledges at once.
const MIN_WINDOW: f64 = 1.5 * PACKET;
/// A cut leaves this share of what the path holds, so that the queue is sure to empty.
const CUT_MARGIN: f64 = 0.95;
/// The pacer runs this far ahead of the window, so that a late timer wastes none of it.
const PACING_GAIN: f64 = 1.2;
const PACING_DEPTH: Nanos = MS;
/// The pacer makes up for a timer that is this late. Those of Windows fire every 15.6 ms.
const LATEST_TIMER: Nanos = 20 * MS;
/// While loss causes the cuts, the round trips between two dips.
const DIP_SPACING: u64 = 32;

/// What the controller needs to remember of each send.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sent {
    at: Nanos,
    in_flight: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Phase {
    Growing,
    /// What was sent before the window shrank is still being acknowledged.
    Draining(Test),
    Measuring(Test),
}

/// What a shrunken window is meant to find out.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Test {
    /// Whether the cut has emptied the queue.
    Cut,
    /// What delay and loss the path has of its own, at half the window that gave the round trip
    /// `from`.
    Dip { from: Nanos },
}

/// How things stood at the last cut.
#[derive(Clone, Copy, Debug, Default)]
struct Peak {
    in_flight: f64,
    rtt: Nanos,
    /// The share that was being lost, if that was the cause.
    loss: Option<f64>,
    ended_start: bool,
}

#[derive(Debug)]
pub(crate) struct Congestion {
    window: f64,
    in_flight: usize,
    pacer: Bucket,
    /// Whether the last send left room in the window, so that only the pacer holds up the next.
    is_paced: bool,
    phase: Phase,
    /// The round ends with the ack of something sent from this time on.
    round_start: Option<Nanos>,
    /// The most that was in flight in this round, and in the one before.
    most_in_flight: [usize; 2],
    /// The newest send that the ack at hand covers, with its round trip.
    newest: Option<(Sent, Option<Nanos>)>,
    delay: Delay,
    loss: Loss,
    growth: Growth,
    peak: Peak,
    next_dip: Nanos,
}

impl Congestion {
    /// `rtt` is a guess, from the handshake. `byte_time` is 0 on a path that is not known to be slow.
    pub(crate) fn new(now: Nanos, rtt: Nanos, byte_time: Nanos) -> Self {
        let carried = (rtt + QUEUE_LIMIT).checked_div(byte_time);
        Self {
            window: carried.map_or(INITIAL_WINDOW, |bytes| {
                (bytes as f64).clamp(MIN_WINDOW, INITIAL_WINDOW)
            }),
            is_paced: false,
            in_flight: 0,
            pacer: Bucket::new(PACING_DEPTH),
            phase: Phase::Growing,
            round_start: None,
            most_in_flight: [0; 2],
            newest: None,
            delay: Delay::guess(rtt),
            loss: Loss::default(),
            growth: Growth::default(),
            peak: Peak::default(),
            next_dip: now,
        }
    }

    /// Starts afresh, but still expects to hear of what is in flight.
    pub(crate) fn on_new_path(&mut self, now: Nanos, rtt: Nanos) {
        *self = Self {
            in_flight: self.in_flight,
            ..Self::new(now, rtt, 0)
        };
    }

    /// When the next packet may leave; `NEVER` while the window is full.
    pub(crate) fn send_at(&self) -> Nanos {
        if self.in_flight < self.window as usize {
            self.pacer.ready_at()
        } else {
            NEVER
        }
    }

    pub(crate) fn on_sent(&mut self, now: Nanos, bytes: usize) -> Sent {
        if self.in_flight == 0 {
            self.is_paced = false;
        }
        self.in_flight += bytes;
        self.most_in_flight[0] = self.most_in_flight[0].max(self.in_flight);
        let per_round = (PACING_GAIN + self.growth_share()) * self.window;
        let was_paced =
            std::mem::replace(&mut self.is_paced, self.in_flight < self.window as usize);
        self.pacer.spend(
            now.saturating_sub(if was_paced { LATEST_TIMER } else { 0 }),
            (bytes as f64 / per_round * self.delay.smoothed() as f64) as Nanos,
        );
        Sent {
            at: now,
            in_flight: self.in_flight as u32,
        }
    }

    /// Called for each send that an ack covers. `rtt` includes the ack's delay, and is `None` where
    /// it would mislead.
    pub(crate) fn on_acked(&mut self, bytes: usize, sent: Sent, rtt: Option<Nanos>) {
        self.in_flight -= bytes;
        self.loss.count(false);
        if self.newest.is_none_or(|(newest, _)| newest.at <= sent.at) {
            self.newest = Some((sent, rtt));
        }
        // A window that goes unused has not been shown to be safe.
        if self
            .most_in_flight
            .iter()
            .any(|&most| 2 * most >= self.window as usize)
        {
            self.window += self.growth_share() * bytes as f64;
        }
    }

    pub(crate) fn on_lost(&mut self, bytes: usize) {
        self.in_flight -= bytes;
        self.loss.count(true);
    }

    /// Called when all that one ack shows as delivered or lost has been reported.
    pub(crate) fn on_ack_end(&mut self, now: Nanos) {
        let Some((sent, rtt)) = self.newest.take() else {
            return;
        };
        if sent.at >= *self.round_start.get_or_insert(now) {
            self.end_round(now);
        }
        let Some(rtt) = rtt.map(|rtt| self.delay.on_rtt(rtt)) else {
            return;
        };
        // A window that grows fast cannot wait for the round's end.
        let is_hasty = self.window > 8.0 * PACKET && self.growth_share() > 0.1;
        if is_hasty && self.delay.queue(rtt.min(self.delay.smoothed())) > self.delay.limit() {
            // A sender that leaves the window idle says little about the path.
            let in_flight = f64::from(sent.in_flight).max(self.window / 2.0);
            self.cut(now, in_flight, rtt, None);
        }
    }

    fn growth_share(&self) -> f64 {
        let grows = self.phase == Phase::Growing && !self.loss.is_suspect();
        if grows {
            self.growth.share(self.window, &self.delay)
        } else {
            0.0
        }
    }

    fn start_round(&mut self, now: Nanos) {
        self.round_start = Some(now);
        self.most_in_flight = [0, self.most_in_flight[0]];
    }

    fn end_round(&mut self, now: Nanos) {
        let in_flight = self.most_in_flight[1] as f64;
        self.start_round(now);
        if let Phase::Draining(test) = self.phase {
            self.phase = Phase::Measuring(test);
            self.delay.restart();
            return self.loss.restart();
        }
        let Some(round) = self.delay.end_round() else {
            return;
        };
        if let Phase::Measuring(test) = self.phase {
            return self.end_test(now, test, round);
        }
        self.growth
            .end_round(round, in_flight, self.window, &self.delay);
        let loss = self.loss.judge();
        if loss.is_some() || self.delay.is_congested(round) {
            self.cut(now, self.window, round.mean, loss);
        }
    }

    fn cut(&mut self, now: Nanos, in_flight: f64, rtt: Nanos, loss: Option<f64>) {
        self.peak = Peak {
            in_flight,
            rtt,
            loss,
            ended_start: self.growth.is_starting(),
        };
        self.growth.on_cut(self.window, loss.is_some());
        // One stall must not empty the window. Dips take it lower if the queue is real.
        self.window = self.window.min(self.fitting_window().max(in_flight / 2.0));
        match loss {
            Some(_) if self.next_dip <= now => self.start_test(now, Test::Dip { from: rtt }),
            _ => self.start_test(now, Test::Cut),
        }
    }

    fn start_test(&mut self, now: Nanos, test: Test) {
        if test != Test::Cut {
            self.window = (self.window / 2.0).max(MIN_WINDOW);
        }
        self.phase = Phase::Draining(test);
        self.start_round(now);
    }

    fn end_test(&mut self, now: Nanos, test: Test, round: Round) {
        let has_queue = self.delay.queue(round.mean) > self.delay.limit() / 2;
        // A dip goes deeper for as long as that shortens the round trip.
        let may_be_ours = !matches!(test, Test::Dip { from } if 4 * round.mean >= 3 * from);
        if has_queue && may_be_ours {
            return self.start_test(now, Test::Dip { from: round.mean });
        }
        if test != Test::Cut || self.peak.loss.is_none() {
            self.loss.learn();
        }
        if test != Test::Cut {
            // The cut is taken again, now that it is known how much of its cause was the path's.
            self.delay.rebase(round.mean);
            self.window = self.fitting_window();
            self.next_dip = now + DIP_SPACING * round.mean;
        }
        self.phase = Phase::Growing;
        let Peak { rtt, loss, .. } = self.peak;
        let was_jitter =
            loss.is_none() && self.delay.queue(rtt) < self.delay.jitter() + QUEUE_LIMIT / 3;
        if self.peak.ended_start && was_jitter {
            self.growth.start_again();
        }
    }

    /// What the path held at the last cut, less what was queued or overflowed.
    fn fitting_window(&self) -> f64 {
        let Peak { rtt, loss, .. } = self.peak;
        let unqueued = 1.0 - self.delay.queue(rtt) as f64 / rtt as f64;
        let carried = loss.map_or(1.0, |share| self.loss.carried_at(share));
        (CUT_MARGIN * self.peak.in_flight * unqueued * carried).max(MIN_WINDOW)
    }
}
