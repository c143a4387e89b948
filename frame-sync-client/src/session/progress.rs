//! When the client tells its relay how far it has got. That is also its acknowledgement of the log.

use std::time::Duration;

use frame_sync_proto::internal::Index;
use web_time::Instant;

/// A report rides on a packet that leaves anyway from this age, and goes alone at twice it.
const INTERVAL: Duration = Duration::from_millis(800);

#[derive(Debug)]
pub(super) struct Reporter {
    reported_at: Instant,
    /// The log has something but commands here, which the relay may be waiting to commit.
    urgent: Option<Index>,
}

impl Reporter {
    /// For a new primary, which gets the first acknowledgement that there is at once.
    pub(super) fn new(now: Instant) -> Self {
        Self {
            reported_at: now,
            urgent: Some(Index::default()),
        }
    }

    pub(super) fn hasten(&mut self, index: Index) {
        self.urgent = Some(index);
    }

    /// What to acknowledge, if a report is due. It `is_busy` if a packet is about to leave.
    pub(super) fn poll(
        &mut self,
        now: Instant,
        is_busy: bool,
        ack: impl FnOnce() -> Option<Index>,
    ) -> Option<Index> {
        let is_due = self.reported_at + INTERVAL * if is_busy { 1 } else { 2 } <= now;
        let acked = (is_due || self.urgent.is_some()).then(ack)?;
        let is_urgent = self
            .urgent
            .take_if(|urgent| acked >= Some(*urgent))
            .is_some();
        (is_due || is_urgent).then(|| {
            self.reported_at = now;
            acked.unwrap_or_default()
        })
    }
}
