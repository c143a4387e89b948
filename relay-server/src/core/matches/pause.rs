//! Who may pause a match, and for how long. The log has a heartbeat for each second of a pause, so
//! that the next relay knows how much of it is left.

use std::time::{Duration, Instant};

use frame_sync_proto::internal::{Checkpoint, Entry, Sequencer};
use frame_sync_proto::{Params, Seat};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct Pause {
    /// When the next heartbeat is due, and when the pause ends.
    timers: Option<(Instant, Instant)>,
}

impl Pause {
    /// A recovered match may be paused. Its move is taken to have lasted a second.
    pub(super) fn new(now: Instant, params: &Params, checkpoint: &Checkpoint) -> Self {
        let left = params
            .max_pause()
            .saturating_sub(SECOND * checkpoint.paused_for.saturating_add(1));
        Self {
            timers: checkpoint.paused.then_some((now, now + left)),
        }
    }

    /// A seat asks for the match's `change`th pause or resume. Tells whether it may.
    pub(super) fn request(
        &mut self,
        now: Instant,
        (seat, change): (Seat, u32),
        params: &Params,
        sequencer: &mut Sequencer,
    ) -> bool {
        let checkpoint = sequencer.checkpoint();
        let (record, is_next) = (
            checkpoint.seat(seat),
            checkpoint.pause_changes().checked_add(1) == Some(change),
        );
        if !is_next {
            // It has been done already, and the client will see that in the log.
            return true;
        } else if !record.is_playing() {
            return false;
        } else if checkpoint.paused {
            self.timers = None;
            sequencer.unpause();
        } else if params.max_pause().is_zero() || record.pauses >= params.pauses() {
            return false;
        } else {
            self.timers
                .get_or_insert((now + SECOND, now + params.max_pause()));
            sequencer.pause(seat);
        }
        true
    }

    pub(super) fn review(&mut self, now: Instant, sequencer: &mut Sequencer) {
        // A pause is logged before it ends, however short it is, so that its request is answered.
        if !sequencer.checkpoint().paused || sequencer.checkpoint().ended.is_some() {
            return;
        }
        if self.timers.take_if(|(_, end)| *end <= now).is_some() {
            sequencer.expire_pause();
        } else if let Some((beat, _)) = self.timers.as_mut().filter(|(beat, _)| *beat <= now) {
            *beat += SECOND;
            sequencer.note(Entry::Heartbeat);
        }
    }
}
