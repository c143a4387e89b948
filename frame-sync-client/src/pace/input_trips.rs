//! How long before a frame arrives its input must leave.
//!
//! The relay reports how early each input came. How far ahead of its frame's arrival the input was
//! sent, less that earliness, is the *trip* that it needed. That does not depend on the client's own
//! pace, so steering by it cannot oscillate. All times are in seconds.

use std::collections::VecDeque;

use crate::CommandId;

/// Trips count for this long.
const MEMORY: f64 = 15.0;
const MAX_TRIPS: usize = 512;
/// More than the inputs of the longest round trip that is made up for.
const MAX_SENT: usize = 256;
/// With fewer trips than this, the link's own jitter stands in for the rest.
const ENOUGH: usize = 32;
const MAX_JITTER: f64 = 0.05;
/// One trip in this many may be too long.
const TOLERATED: usize = 200;
/// A trip that is this much over the round trip met an outage, or is of a link that is gone.
const OUTLIER: f64 = 0.1;
/// Leaves time for the echoes of a lost packet, and for the relay's timer.
const GUARD: f64 = 0.005;

#[derive(Debug, Default)]
pub(crate) struct InputTrips {
    /// The commands that await a report, and how far ahead each was sent.
    sent: VecDeque<(CommandId, f64)>,
    /// When each trip was reported, and its length; oldest first.
    trips: VecDeque<(f64, f64)>,
    /// The trip of the last report, if that input was late.
    late_trip: Option<f64>,
    scratch: Vec<f64>,
}

impl InputTrips {
    pub(crate) fn on_sent(&mut self, id: CommandId, ahead: f64) {
        if self.sent.len() == MAX_SENT {
            self.sent.pop_front();
        }
        self.sent.push_back((id, ahead));
    }

    /// Takes the relay's report, and tells whether it is of a command that was noted.
    pub(crate) fn on_report(&mut self, now: f64, id: CommandId, early: f64) -> bool {
        let Ok(index) = self.sent.binary_search_by_key(&id, |(id, _)| *id) else {
            return false;
        };
        let trip = self.sent[index].1 - early;
        self.sent.drain(..=index);
        let before = std::mem::replace(&mut self.late_trip, (early < 0.0).then_some(trip));
        // Inputs that queued behind a late one are one hiccup, not many.
        if before.is_none_or(|before| trip >= before - GUARD) {
            if self.trips.len() == MAX_TRIPS {
                self.trips.pop_front();
            }
            self.trips.push_back((now, trip));
        }
        true
    }

    /// How far ahead to send for nearly every input to be in time.
    pub(crate) fn needed(&mut self, now: f64, rtt: f64, jitter: f64) -> f64 {
        while self.trips.front().is_some_and(|(at, _)| now - at > MEMORY) {
            self.trips.pop_front();
        }
        let trips = self.trips.iter().map(|(_, trip)| *trip);
        self.scratch.clear();
        self.scratch
            .extend(trips.filter(|trip| *trip < rtt + OUTLIER));
        let count = self.scratch.len();
        let least = match count < ENOUGH {
            true => rtt + (3.0 * jitter).min(MAX_JITTER),
            false => rtt,
        };
        // The longest is left out as well, so that one lost packet moves nothing.
        let measured = count.checked_sub(2 + count / TOLERATED).map(|index| {
            let (_, trip, _) = self.scratch.select_nth_unstable_by(index, f64::total_cmp);
            *trip
        });
        measured.unwrap_or(least).max(least) + GUARD
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The milliseconds needed at `now`, after inputs that were sent 60 ms ahead took these trips.
    fn needed(trips_ms: &[u32], now: f64) -> u32 {
        let mut trips = InputTrips::default();
        for (id, ms) in (0..).map(CommandId).zip(trips_ms) {
            trips.on_sent(id, 0.06);
            assert!(trips.on_report(0.0, id, 0.06 - f64::from(*ms) / 1000.0));
            assert!(!trips.on_report(0.0, id, 0.0));
        }
        ((trips.needed(now, 0.04, 0.002) - GUARD) * 1000.0).round() as u32
    }

    #[test]
    fn it_follows_the_reports_and_without_them_the_link() {
        let steady = [41, 55].repeat(20);
        assert_eq!(needed(&[], 0.0), 46);
        assert_eq!(needed(&[41; 40], 0.0), 41);
        assert_eq!(needed(&steady, 0.0), 55);
        assert_eq!(needed(&steady, MEMORY + 1.0), 46);
    }

    #[test]
    fn a_hiccup_or_an_outage_moves_nothing() {
        for tail in [&[130, 113, 96, 80, 63][..], &[900, 41, 900, 41, 900]] {
            assert_eq!(needed(&[&[41; 40], tail].concat(), 0.0), 41);
        }
    }
}
