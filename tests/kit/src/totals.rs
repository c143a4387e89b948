//! A bot's figures, in a form that does not grow with the length of its match.

use std::collections::BTreeMap;
use std::time::Duration;

/// A gap between frames of this length or more is a freeze.
const FREEZE: Duration = Duration::from_millis(500);

/// What one bot has measured, or several together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// The commands that the client took.
    pub sent: usize,
    /// Those of them that it saw executed.
    pub executed: usize,
    /// The longest time from one frame to the next.
    pub worst_gap: Duration,
    /// When each gap of half a second or more began and ended.
    pub freezes: Vec<(Duration, Duration)>,
    /// How many commands took each number of milliseconds from sending to executing.
    delays: BTreeMap<u64, usize>,
}

impl Totals {
    pub(crate) fn add_delay(&mut self, delay: Duration) {
        *self.delays.entry(delay.as_millis() as u64).or_default() += 1;
    }

    pub(crate) fn add_gap(&mut self, from: Duration, until: Duration) {
        self.worst_gap = self.worst_gap.max(until - from);
        if until - from >= FREEZE {
            self.freezes.push((from, until));
        }
    }

    /// Adds another bot's figures.
    pub fn merge(mut self, other: Self) -> Self {
        self.sent += other.sent;
        self.executed += other.executed;
        self.worst_gap = self.worst_gap.max(other.worst_gap);
        self.freezes.extend(other.freezes);
        for (ms, count) in other.delays {
            *self.delays.entry(ms).or_default() += count;
        }
        self
    }

    /// The least delay that `percent` of the commands did not exceed.
    pub fn delay_ms(&self, percent: usize) -> Option<u64> {
        let rank = (self.delays.values().sum::<usize>() * percent).div_ceil(100);
        let mut seen = 0;
        self.delays.iter().find_map(|(ms, count)| {
            seen += count;
            (seen >= rank).then_some(*ms)
        })
    }
}
