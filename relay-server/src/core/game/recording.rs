//! Turns the log into the bytes of a replay file, which the relay's owner writes out.

use std::collections::VecDeque;

use frame_sync_proto::internal::ReplayEncoder;
use frame_sync_proto::{Epoch, Frame};

use super::Game;
use crate::core::context::Context;
use crate::core::event::Event;

/// What one second's chores encode at most, so that a recovered history delays no tick.
pub(super) const BATCH_BYTES: usize = 512 * 1024;
/// The agreed checksums that may wait for their frames to be written.
const MAX_CHECKSUMS: usize = 4096;

#[derive(Default)]
pub(super) struct Recording {
    /// Begun once the log reaches back to frame 0, with the epoch of that time.
    file: Option<(ReplayEncoder, Epoch)>,
    checksums: VecDeque<(Frame, u64)>,
}

impl Recording {
    pub(super) fn note_checksum(&mut self, frame: Frame, checksum: u64) {
        if self.checksums.len() < MAX_CHECKSUMS {
            self.checksums.push_back((frame, checksum));
        }
    }
}

impl Game {
    /// Gives out about `budget` more bytes of the replay.
    pub(super) fn record(&mut self, cx: &mut Context, budget: usize) {
        let bytes = self.encode(budget);
        if !bytes.is_empty() {
            self.emit_replay(cx, bytes, false);
        }
    }

    /// Ends the file: as whole if it has the match's last frame, and otherwise as cut.
    pub(super) fn finish_recording(&mut self, cx: &mut Context) {
        let mut bytes = self.encode(usize::MAX);
        let whole_at = self.ended().map(|_| self.end());
        if let Some((encoder, _)) = self
            .recording
            .as_mut()
            .and_then(|recording| recording.file.as_mut())
            && Some(encoder.next_frame()) == whole_at
        {
            if let Some(result) = self
                .ending
                .outcome()
                .and_then(|outcome| outcome.result.as_ref())
            {
                encoder.result(result, &mut bytes);
            }
            encoder.finish(&mut bytes);
        }
        self.emit_replay(cx, bytes, true);
        if self.has_started() && self.recording.as_ref().is_some_and(|r| r.file.is_none()) {
            log::warn!(
                "match {:?} has no replay here: it came from another relay, and its start could not be fetched or kept",
                self.params().match_id()
            );
        }
        self.recording = None;
    }

    fn encode(&mut self, budget: usize) -> Vec<u8> {
        let (mut bytes, started) = (Vec::new(), self.has_started());
        let (Some(recording), log) = (&mut self.recording, &self.replica.log) else {
            return bytes;
        };
        if recording.file.is_none() && started && log.is_whole() {
            recording.file = Some((
                ReplayEncoder::new(&self.replica.setup, &mut bytes),
                self.epoch,
            ));
        }
        let Some((encoder, _)) = &mut recording.file else {
            return bytes;
        };
        while let Some((body, _)) = log
            .get(encoder.next_frame())
            .filter(|_| bytes.len() < budget)
        {
            encoder.frame(body, &mut bytes);
        }
        while let Some((frame, checksum)) = recording
            .checksums
            .pop_front_if(|(f, _)| *f < encoder.next_frame())
        {
            encoder.checksum(frame, checksum, &mut bytes);
        }
        bytes
    }

    fn emit_replay(&self, cx: &mut Context, bytes: Vec<u8>, last: bool) {
        if let Some((_, epoch)) = self
            .recording
            .as_ref()
            .and_then(|recording| recording.file.as_ref())
        {
            cx.emit(Event::Replay {
                match_id: self.match_id(),
                instance: self.instance(),
                epoch: *epoch,
                bytes,
                last,
            });
        }
    }
}
