//! The congestion window and pacer of the bulk lane, and of urgent data past its allowance.
//!
//! It measures the path's delivery rate and least round trip, as BBR does, so random loss does not
//! slow it. All sizes are bytes of channel data, without headers.

use crate::MAX_DATAGRAM;
use crate::time::{Bucket, MS, NEVER, Nanos, SECOND};

const INITIAL_WINDOW: usize = 10 * MAX_DATAGRAM;
const MIN_WINDOW: usize = 4 * MAX_DATAGRAM;
const STARTUP_GAIN: f64 = 2.77;
const CRUISE_GAINS: [f64; 8] = [0.75, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.25];

/// What the controller needs to remember of each send.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sent {
    at: Nanos,
    delivered: u64,
    delivered_at: Nanos,
    /// When the data that had last been delivered was sent.
    flight_start: Nanos,
    app_limited: bool,
}

#[derive(Debug)]
pub(crate) struct Congestion {
    pacer: Bucket,
    in_flight: usize,
    delivered: u64,
    delivered_at: Nanos,
    flight_start: Nanos,
    app_limited_until: u64,
    /// The best delivery rate of each recent round trip, in bytes a second.
    rates: [f32; 10],
    round: usize,
    round_end: u64,
    min_rtt: Nanos,
    /// During startup, the rate to beat and how many rounds have failed to.
    startup: Option<(f64, u8)>,
}

impl Congestion {
    /// `rtt` is a guess, from the handshake.
    pub(crate) fn new(now: Nanos, rtt: Nanos) -> Self {
        Self {
            pacer: Bucket::new(MS),
            in_flight: 0,
            delivered: 0,
            delivered_at: now,
            flight_start: now,
            app_limited_until: 0,
            rates: [0.0; 10],
            round: 0,
            round_end: 0,
            min_rtt: rtt.max(MS),
            startup: Some((0.0, 0)),
        }
    }

    /// Starts afresh, but still expects to hear of what is in flight.
    pub(crate) fn on_new_path(&mut self, now: Nanos, rtt: Nanos) {
        *self = Self {
            in_flight: self.in_flight,
            delivered: self.delivered,
            ..Self::new(now, rtt)
        };
    }

    /// When the next packet may leave; `NEVER` while the window is full.
    pub(crate) fn send_at(&self) -> Nanos {
        if self.in_flight < self.window() {
            self.pacer.ready_at()
        } else {
            NEVER
        }
    }

    pub(crate) fn on_sent(&mut self, now: Nanos, bytes: usize) -> Sent {
        if self.in_flight == 0 {
            (self.delivered_at, self.flight_start) = (now, now);
        }
        self.in_flight += bytes;
        self.pacer.spend(
            now,
            (bytes as f64 * SECOND as f64 / self.pacing_rate()) as Nanos,
        );
        Sent {
            at: now,
            delivered: self.delivered,
            delivered_at: self.delivered_at,
            flight_start: self.flight_start,
            app_limited: self.delivered < self.app_limited_until,
        }
    }

    /// A channel has sent all that it has, or has credit for.
    pub(crate) fn on_app_limited(&mut self) {
        self.app_limited_until = self.delivered + self.in_flight as u64;
    }

    /// Called for each send that an ack covers. `rtt` includes the ack's delay, and is `None` for
    /// data that was sent more than once.
    pub(crate) fn on_acked(&mut self, now: Nanos, bytes: usize, sent: Sent, rtt: Option<Nanos>) {
        self.in_flight -= bytes;
        self.delivered += bytes as u64;
        self.delivered_at = now;
        self.flight_start = self.flight_start.max(sent.at);
        self.min_rtt = self.min_rtt.min(rtt.unwrap_or(NEVER).max(MS));
        if sent.delivered >= self.round_end && !sent.app_limited {
            self.start_round();
        }
        let interval = (now - sent.delivered_at)
            .max(sent.at - sent.flight_start)
            .max(MS / 10);
        let rate = (self.delivered - sent.delivered) as f32 * SECOND as f32 / interval as f32;
        let best = &mut self.rates[self.round % self.rates.len()];
        *best = best.max(rate);
    }

    pub(crate) fn on_lost(&mut self, _now: Nanos, bytes: usize, _sent: Sent) {
        self.in_flight -= bytes;
    }

    /// Called when all that one ack shows as delivered or lost has been reported.
    pub(crate) fn on_ack_end(&mut self, _now: Nanos) {}

    fn start_round(&mut self) {
        self.startup = match self.startup {
            Some((best, _)) if self.rate() >= 1.25 * best => Some((self.rate(), 0)),
            Some((best, stalls)) if stalls < 2 => Some((best, stalls + 1)),
            _ => None,
        };
        self.round += 1;
        self.round_end = self.delivered;
        self.rates[self.round % self.rates.len()] = 0.0;
    }

    fn rate(&self) -> f64 {
        self.rates.into_iter().fold(0.0, f32::max).into()
    }

    fn window(&self) -> usize {
        let path = self.rate() * (self.min_rtt + 2 * MS) as f64 / SECOND as f64;
        match self.startup {
            Some(_) => INITIAL_WINDOW.max((2.0 * path) as usize),
            None => MIN_WINDOW + (1.5 * path) as usize,
        }
    }

    fn pacing_rate(&self) -> f64 {
        let initial = INITIAL_WINDOW as f64 * SECOND as f64 / self.min_rtt as f64;
        match self.startup {
            Some(_) => STARTUP_GAIN * self.rate().max(initial),
            None => {
                CRUISE_GAINS[self.round % CRUISE_GAINS.len()] * self.rate().max(MIN_WINDOW as f64)
            }
        }
    }
}
