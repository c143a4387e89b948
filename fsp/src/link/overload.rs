//! Learns a path's rate from having exceeded it, where pairs have failed to show it.
//!
//! A queue that climbs to a great length while packets keep arriving is taken for our own. A stall
//! does not look like that: it shows its whole length at once. If the queue keeps coming back while
//! ever less is sent, it is someone else's after all.

use crate::time::{MS, NEVER, Nanos, SECOND};

/// How long the queue gets, and how often it must rise from there on without falling.
const QUEUE: Nanos = 400 * MS;
const RISES: u8 = 2;
/// How often what is sent is halved before that is concluded.
const CUTS: u8 = 2;
/// How long what was learnt holds.
const MEMORY: Nanos = 600 * SECOND;

#[derive(Debug, Default)]
pub(super) struct Overload {
    /// The bytes sent since the queue began to rise, and when it did.
    bytes: u32,
    since: Nanos,
    rises: u8,
    last_queue: Option<Nanos>,
    byte_time: Nanos,
    cuts: u8,
    until: Nanos,
}

impl Overload {
    pub(super) fn on_sent(&mut self, bytes: usize) {
        self.bytes = self.bytes.saturating_add(bytes as u32);
    }

    pub(super) fn on_report(&mut self, now: Nanos, queue: Nanos) {
        let before = self.last_queue.replace(queue).unwrap_or(NEVER);
        if queue < before || queue == 0 {
            (self.bytes, self.since, self.rises) = (0, now, 0);
        }
        let has_risen = before >= QUEUE && queue > before;
        self.rises = self.rises.saturating_add(has_risen.into());
        if has_risen && self.rises == RISES {
            // The path is slower than what was sent, and by how much the queue may not yet show.
            let byte_time = (now - self.since) * 3 / 2 / Nanos::from(self.bytes.max(1));
            (self.cuts, self.until) = (self.cuts.saturating_add(1), now + MEMORY);
            self.byte_time = if self.cuts <= CUTS {
                byte_time.max(self.byte_time)
            } else {
                0
            };
        } else if self.until <= now {
            (self.byte_time, self.cuts) = (0, 0);
        }
    }

    /// How long a byte takes at least; 0 if the path has not lately been overloaded.
    pub(super) fn byte_time(&self) -> Nanos {
        self.byte_time
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_queue_that_stands_at_the_first_report_is_timed_from_there() {
        let (mut overload, start) = (Overload::default(), 86_400 * SECOND);
        for report in 0..3 {
            overload.on_sent(1_000);
            overload.on_report(start + report * 100 * MS, QUEUE + report * 50 * MS);
        }
        assert_eq!(overload.byte_time(), 150 * MS / 1_000);
    }
}
