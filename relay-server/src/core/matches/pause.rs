//! Who may pause a match, and for how long.

use std::time::Instant;

use frame_sync_proto::internal::Sequencer;
use frame_sync_proto::{Params, Seat};

#[derive(Debug)]
pub(super) struct Pause {
    ends: Option<Instant>,
}

impl Pause {
    /// A recovered match may begin `paused`.
    pub(super) fn new(now: Instant, params: &Params, paused: bool) -> Self {
        Self {
            ends: paused.then(|| now + params.max_pause()),
        }
    }

    /// A seat asks to pause or to resume. Tells whether it may.
    pub(super) fn request(
        &mut self,
        now: Instant,
        (seat, paused): (Seat, bool),
        params: &Params,
        sequencer: &mut Sequencer,
    ) -> bool {
        let record = sequencer.checkpoint().seat(seat);
        let has_pause = !params.max_pause().is_zero() && record.pauses < params.pauses();
        let may = record.is_playing() && (has_pause || !paused);
        if may && !paused {
            self.ends = None;
            sequencer.unpause();
        } else if may && self.ends.is_none() && !sequencer.checkpoint().paused {
            self.ends = Some(now + params.max_pause());
            sequencer.pause(seat);
        }
        may
    }

    pub(super) fn review(&mut self, now: Instant, sequencer: &mut Sequencer) {
        if self.ends.take_if(|end| *end <= now).is_some() {
            sequencer.unpause();
        }
    }
}
