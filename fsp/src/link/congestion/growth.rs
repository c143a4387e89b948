//! How fast the window grows between cuts.

use super::delay::{Delay, Round};
use crate::MAX_DATAGRAM;
use crate::time::{MS, Nanos};

pub(super) const PACKET: f64 = MAX_DATAGRAM as f64;
/// The window doubles each round up to this. Beyond it, the round that it takes to see a queue
/// would let a long one build.
const DOUBLING_LIMIT: f64 = 24.0 * PACKET;
const FAST: f64 = 0.5;
/// What each cut leaves of the window that is known to fit.
const PROVEN_DECAY: f64 = 0.85;
/// Paths that are longer than this take larger steps, since they get fewer.
const USUAL_RTT: Nanos = 40 * MS;

#[derive(Debug)]
pub(super) struct Growth {
    /// Below this the window is far from any known limit.
    fast_until: f64,
    /// The most that was lately in flight without a queue.
    proven: f64,
    /// The window at the last cut.
    last_peak: f64,
    calm_rounds: u8,
}

impl Default for Growth {
    fn default() -> Self {
        Self {
            fast_until: f64::INFINITY,
            proven: 0.0,
            last_peak: 0.0,
            calm_rounds: 0,
        }
    }
}

impl Growth {
    /// Whether the path's limit has yet to be found.
    pub(super) fn is_starting(&self) -> bool {
        self.fast_until.is_infinite()
    }

    pub(super) fn start_again(&mut self) {
        self.fast_until = f64::INFINITY;
    }

    /// How much `window` grows in a round, as a share of itself.
    pub(super) fn share(&self, window: f64, delay: &Delay) -> f64 {
        if window < self.fast_until {
            return if window < DOUBLING_LIMIT { 1.0 } else { FAST };
        }
        // A step that is a larger share of a smaller window is what evens flows out.
        let packets = window / PACKET;
        let length = (delay.base() as f64 / USUAL_RTT as f64).sqrt().max(1.0);
        let steady = ((packets.sqrt() / 6.0).clamp(1.0, 8.0) * length / packets).min(0.25);
        if self.calm_rounds == 0 {
            return steady;
        }
        // A queue well within the jitter costs nobody much.
        let unnoticed = delay.jitter() as f64 / 2.0 / delay.smoothed() as f64;
        let gathering = f64::from(1u8 << self.calm_rounds) / 256.0;
        steady.max(unnoticed).max(gathering).min(FAST)
    }

    /// Ends a round whose packets left with up to `in_flight` on the way.
    pub(super) fn end_round(&mut self, round: Round, in_flight: f64, window: f64, delay: &Delay) {
        if delay.queue(round.mean) <= delay.limit() / 3 {
            self.proven = self.proven.max(in_flight);
        }
        // Growth gathers speed only where the path has not lately been full.
        let most = if window < 0.9 * self.last_peak { 3 } else { 7 };
        self.calm_rounds = if delay.is_calm(round) {
            most.min(self.calm_rounds + 1)
        } else {
            0
        };
    }

    /// A stall looks like a queue. If that is all it was, the window soon grows back; but a window
    /// that loses packets without a queue has proven nothing.
    pub(super) fn on_cut(&mut self, window: f64, for_loss: bool) {
        let proven = if for_loss {
            0.0
        } else {
            PROVEN_DECAY * self.proven
        };
        *self = Self {
            fast_until: proven,
            proven,
            last_peak: window,
            calm_rounds: 0,
        };
    }
}
