//! When each match ticks.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::Speed;

/// The phases of ticks are multiples of this, so that matches of one period share wake-ups. Each
/// costs as much as ten packets.
const GRID_MS: u64 = 3;
/// A relay that is further behind than this was frozen. It goes on from now, and does not flood
/// its clients with the frames that it missed.
const MAX_CATCH_UP: Duration = Duration::from_secs(1);
const CHORES: Duration = Duration::from_secs(1);

/// Spreads the ticks of a worker's matches evenly over their period.
pub(super) struct TickGrid {
    origin: Instant,
    given: u32,
}

impl TickGrid {
    pub(super) fn new(origin: Instant) -> Self {
        Self { origin, given: 0 }
    }

    /// The ticker of a new match, whose first tick is within one period from now.
    pub(super) fn ticker(&mut self, now: Instant, period: Duration) -> Ticker {
        self.given = self.given.wrapping_add(1);
        let period_ms = period.as_millis() as u64;
        // Multiples of the golden ratio are evenly spread however many there are.
        let phase = (u64::from(self.given.wrapping_mul(0x9e37_79b9)) * period_ms) >> 32;
        let soonest = (now - self.origin).as_millis() as u64 + 1;
        let wait = (phase - phase % GRID_MS + period_ms - soonest % period_ms) % period_ms;
        Ticker {
            tick: period,
            period,
            next: self.origin + Duration::from_millis(soonest + wait),
            chores_at: now,
        }
    }
}

/// One match's ticks, and its chores: the work that one tick in a second does.
pub(super) struct Ticker {
    /// At normal speed, and at the present one.
    tick: Duration,
    period: Duration,
    next: Instant,
    chores_at: Instant,
}

impl Ticker {
    pub(super) fn next(&self) -> Instant {
        self.next
    }

    /// The seconds from `now` until the tick that is `ahead` ticks after the next one. Either may be
    /// negative.
    pub(super) fn seconds_until(&self, now: Instant, ahead: i64) -> f64 {
        let (early, late) = (self.next.duration_since(now), now.duration_since(self.next));
        early.as_secs_f64() - late.as_secs_f64() + ahead as f64 * self.period.as_secs_f64()
    }

    /// Takes a tick that is due, and gives how late it is.
    pub(super) fn poll(&mut self, now: Instant) -> Option<Duration> {
        let lateness = now.checked_duration_since(self.next)?;
        let missed = match lateness > MAX_CATCH_UP {
            true => lateness.div_duration_f64(self.period) as u32,
            false => 0,
        };
        self.next += self.period * missed.saturating_add(1);
        Some(lateness)
    }

    /// Sets the speed from the tick that was taken last.
    pub(super) fn set_speed(&mut self, speed: Speed) {
        let before = std::mem::replace(&mut self.period, speed.scale(self.tick));
        self.next = self.next + self.period - before;
    }

    pub(super) fn poll_chores(&mut self, now: Instant) -> bool {
        let is_due = self.chores_at <= now;
        if is_due {
            self.chores_at = now + CHORES;
        }
        is_due
    }

    /// Has the next tick do the chores, and so tell everyone of a change among the seats.
    pub(super) fn hasten_chores(&mut self) {
        self.chores_at = self.chores_at.min(self.next);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ticks_of_matches_are_spread_evenly_over_the_grid() {
        let (now, mut ticking) = (Instant::now(), [0_u32; 66]);
        let mut grid = TickGrid::new(now);
        for _ in 0..440 {
            let first = grid.ticker(now, Duration::from_millis(66)).next();
            ticking[(first - now).as_millis() as usize % 66] += 1;
        }
        for step in ticking.chunks(3) {
            assert!(matches!(step, [18..=22, 0, 0]), "{ticking:?}");
        }
    }
}
