//! A match's speed: what its players ask for, and what its slowest machine can keep.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Entry, Sequencer, Speed};
use frame_sync_proto::{Seat, SeatSet};

use super::sealed_log::SealedLog;
use crate::core::config::Limits;

/// A slow machine says so every second.
const REPORT_LIFE: Duration = Duration::from_millis(3500);
/// The speed follows a slow machine in steps of at least one part in this many.
const LEAST_CHANGE: u32 = 25;
/// Beyond this many bytes of records in one pause, changes wait for the resume.
const MOST_RECORDS: usize = 16 * 1024;

#[derive(Debug)]
pub(super) struct Pacing {
    /// Each seat's latest request that is not in the log: its number and its percent.
    requests: Vec<(Seat, u32, u32)>,
    /// The percent that each slow machine can keep, and when that lapses.
    slow: Vec<(Seat, u32, Instant)>,
    /// Until then, a slow machine of a recovered match may not have been heard yet.
    heard_all_at: Instant,
}

impl Pacing {
    pub(super) fn new(now: Instant) -> Self {
        Self {
            requests: Vec::new(),
            slow: Vec::new(),
            heard_all_at: now + REPORT_LIFE,
        }
    }

    pub(super) fn on_request(&mut self, seat: Seat, number: u32, percent: u32) {
        self.requests.retain(|(earlier, ..)| *earlier != seat);
        self.requests.push((seat, number, percent));
    }

    pub(super) fn on_sustains(&mut self, now: Instant, seat: Seat, percent: Option<u32>) {
        let percent = percent.map(|percent| percent.min(*Speed::RANGE.end()));
        self.slow.retain(|(earlier, ..)| *earlier != seat);
        self.slow
            .extend(percent.map(|percent| (seat, percent, now + REPORT_LIFE)));
    }

    pub(super) fn slow_seats(&self) -> SeatSet {
        self.slow.iter().map(|(seat, ..)| *seat).collect()
    }

    /// Has the next frame or record log the requests that have come, and the speed that follows.
    pub(super) fn review(
        &mut self,
        now: Instant,
        log: &SealedLog,
        limits: &Limits,
        sequencer: &mut Sequencer,
    ) {
        let (params, checkpoint) = (log.params(), &log.checkpoint);
        self.slow
            .retain(|(seat, _, until)| now < *until && checkpoint.seat(*seat).is_playing());
        let is_steady =
            self.requests.is_empty() && self.slow.is_empty() && checkpoint.speed == Speed::NORMAL;
        if is_steady || checkpoint.ended.is_some() || log.records().len() > MOST_RECORDS {
            return;
        }
        // The relay's limits on the tick hold at any speed. The match's own tick is within them.
        let percent_at = |tick: Duration| 100.0 * params.tick().div_duration_f64(tick);
        let (slowest, fastest) = Speed::RANGE.into_inner();
        let slowest = (percent_at(limits.longest_tick).ceil() as u32).clamp(slowest, 100);
        let fastest = (percent_at(limits.shortest_tick) as u32).clamp(100, fastest);

        let (before, mut chosen) = (checkpoint.speed, checkpoint.speed.chosen);
        // The client sees in the log that a seat may not ask, as this does.
        for (seat, number, percent) in self.requests.drain(..) {
            if checkpoint.may_set_speed(seat, params.speed_by())
                && number > checkpoint.seat(seat).speed_request
            {
                sequencer.note(Entry::SpeedAsked { seat, number });
                chosen = percent.clamp(slowest, fastest);
            }
        }
        let is_slowed = before.actual < before.chosen;
        let unheard = (is_slowed && now < self.heard_all_at).then_some(before.actual);
        let reported = self.slow.iter().map(|(_, percent, _)| *percent).min();
        let actual = match params.slow_down_to().zip(reported.or(unheard)) {
            Some((floor, wanted)) => {
                let is_near = wanted.abs_diff(before.actual) * LEAST_CHANGE < before.actual;
                let wanted = if is_near { before.actual } else { wanted };
                wanted.max(floor).min(chosen)
            }
            None => chosen,
        };
        let actual = actual.clamp(slowest, fastest);
        sequencer.set_speed(Speed { chosen, actual });
    }
}
