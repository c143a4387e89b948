//! Which of two runs of one match id is the match.
//!
//! Players who have lost their logs may begin a second run while the first is between relays.
#![allow(missing_docs)]

use std::cmp::Ordering;
use std::time::{Duration, SystemTime};

use crate::ids::{Instance, SeatSet};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub instance: Instance,
    pub joined: SeatSet,
}

impl Run {
    /// The id of a run that opens at `now`. Its upper half is the time, so ids sort by age.
    pub fn new_instance(now: SystemTime, random: u32) -> Instance {
        let seconds = now
            .duration_since(SystemTime::UNIX_EPOCH)
            .map_or(0, |time| time.as_secs());
        Instance(seconds << 32 | u64::from(random))
    }

    pub fn age(self, now: SystemTime) -> Duration {
        let opened = SystemTime::UNIX_EPOCH + Duration::from_secs(self.instance.0 >> 32);
        now.duration_since(opened).unwrap_or_default()
    }

    /// The run that more seats have joined wins, and of two with as many, the older. With the very
    /// same seats neither does.
    pub fn displaces(self, other: Self) -> bool {
        self.instance != other.instance
            && match self.joined.len().cmp(&other.joined.len()) {
                Ordering::Equal => self.joined != other.joined && self.instance < other.instance,
                order => order.is_gt(),
            }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seat;

    fn run(second: u64, random: u32, seats: &[u8]) -> Run {
        let opened = SystemTime::UNIX_EPOCH + Duration::from_secs(1_800_000_000 + second);
        Run {
            instance: Run::new_instance(opened, random),
            joined: seats.iter().copied().map(Seat).collect(),
        }
    }

    #[test]
    fn the_fuller_run_wins_and_then_the_older() {
        let first = run(0, u32::MAX, &[0, 1]);
        for (seats, wins, loses) in [
            (&[1][..], true, false),
            (&[1, 2], true, false),
            (&[0, 1], false, false),
            (&[1, 2, 3], false, true),
        ] {
            let second = run(1, 0, seats);
            assert_eq!(
                (first.displaces(second), second.displaces(first)),
                (wins, loses),
                "{seats:?}"
            );
        }
    }
}
