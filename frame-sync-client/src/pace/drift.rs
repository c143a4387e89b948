//! How far this machine's clock has fallen behind the relay's.
//!
//! By a slow clock, each frame comes earlier than the last. The delays of a few seconds ago would
//! then be waited for, although they are gone. A fast clock needs no help: frames that come ever
//! later are waited for anyway.

/// The least offset is taken over this many seconds, or over this many frames if that is longer.
const BLOCK: f64 = 1.5;
const BLOCK_FRAMES: u32 = 4;
/// The rate is the median of this many slopes between blocks, so a change of delay does not count.
const SLOPES: usize = 7;
/// Less is noise, and harmless. More is a backlog draining, and no clock.
const RATES: std::ops::Range<f64> = 0.003..0.12;

#[derive(Debug, Default)]
pub(super) struct Drift {
    /// The seconds lost up to the last frame, and when that came.
    lost: f64,
    last: Option<f64>,
    /// The share of the time that is being lost.
    rate: f64,
    slopes: [f64; SLOPES],
    /// The least offset of this block and of the one before, each with its time.
    least: [Option<(f64, f64)>; 2],
    block_start: f64,
    frames: u32,
}

impl Drift {
    pub(super) fn note(&mut self, offset: f64, at: f64) {
        self.lost += self.rate * (at - self.last.replace(at).unwrap_or(at));
        if self.frames >= BLOCK_FRAMES && at >= self.block_start + BLOCK {
            self.end_block();
        }
        if self.least[0].is_none() {
            (self.block_start, self.frames) = (at, 0);
        }
        self.frames += 1;
        if self.least[0].is_none_or(|(least, _)| offset <= least) {
            self.least[0] = Some((offset, at));
        }
    }

    fn end_block(&mut self) {
        if let [Some((offset, at)), Some((before, then))] = self.least {
            self.slopes.rotate_right(1);
            self.slopes[0] = (before - offset) / (at - then).max(BLOCK / 2.0);
            let mut slopes = self.slopes;
            let median = *slopes.select_nth_unstable_by(SLOPES / 2, f64::total_cmp).1;
            self.rate = if RATES.contains(&median) { median } else { 0.0 };
        }
        self.least = [None, self.least[0]];
    }

    /// The relay's tick has begun again. The clocks are the same as before.
    pub(super) fn rebase(&mut self) {
        self.least = [None; 2];
    }

    pub(super) fn lost(&self) -> f64 {
        self.lost
    }

    pub(super) fn rate(&self) -> f64 {
        self.rate
    }
}
