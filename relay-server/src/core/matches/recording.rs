//! Turns the log into the bytes of a replay file, which the relay's owner writes out.

use std::collections::VecDeque;

use frame_sync_proto::internal::ReplayEncoder;
use frame_sync_proto::{Epoch, Frame};

use super::sealed_log::SealedLog;
use crate::core::event::Event;

/// What one second's chores encode at most, so that a recovered history delays no tick.
pub(super) const BATCH_BYTES: usize = 512 * 1024;
/// The agreed checksums that may wait for their frames to be written.
const MAX_CHECKSUMS: usize = 4096;

pub(super) struct Recording {
    is_on: bool,
    /// Begun once the log reaches back to frame 0, with the epoch of that time.
    file: Option<(ReplayEncoder, Epoch)>,
    checksums: VecDeque<(Frame, u64)>,
}

impl Recording {
    pub(super) fn new(is_on: bool) -> Self {
        Self {
            is_on,
            file: None,
            checksums: VecDeque::new(),
        }
    }

    pub(super) fn is_on(&self) -> bool {
        self.is_on
    }

    pub(super) fn note_checksum(&mut self, frame: Frame, agreed: Option<u64>) {
        if self.is_on && self.checksums.len() < MAX_CHECKSUMS {
            self.checksums
                .extend(agreed.map(|checksum| (frame, checksum)));
        }
    }

    /// About `budget` more bytes of the file, if there are any.
    pub(super) fn poll(&mut self, log: &SealedLog, budget: usize) -> Option<Event> {
        let bytes = self.is_on.then(|| self.encode(log, budget))?;
        self.event(log, Some(bytes).filter(|bytes| !bytes.is_empty())?, false)
    }

    /// Ends the file: as whole if it has the match's last frame, and otherwise as cut.
    pub(super) fn finish(&mut self, log: &SealedLog, result: Option<&[u8]>) -> Option<Event> {
        let mut bytes = std::mem::take(&mut self.is_on).then(|| self.encode(log, usize::MAX))?;
        match &mut self.file {
            Some((encoder, _))
                if log.checkpoint.ended.is_some() && encoder.next_frame() == log.end() =>
            {
                if let Some(result) = result {
                    encoder.result(result, &mut bytes);
                }
                encoder.finish(&mut bytes);
            }
            None if log.has_started() => log::warn!(
                "match {:?} has no replay here: it came from another relay, and its start could \
                 not be fetched or kept",
                log.params().match_id()
            ),
            _ => {}
        }
        self.event(log, bytes, true)
    }

    fn encode(&mut self, log: &SealedLog, budget: usize) -> Vec<u8> {
        let mut bytes = Vec::new();
        if self.file.is_none() && log.has_started() && log.log.is_whole() && !log.lacks_saved_game()
        {
            let mut encoder = ReplayEncoder::new(&log.setup, &mut bytes);
            if let Some(file) = log.saved_game() {
                encoder.saved_game(file, &mut bytes);
            }
            self.file = Some((encoder, log.checkpoint.epoch));
        }
        let Some((encoder, _)) = &mut self.file else {
            return bytes;
        };
        while bytes.len() < budget
            && let Some((body, _)) = log.log.get(encoder.next_frame())
        {
            encoder.frame(body, &mut bytes);
        }
        let next = encoder.next_frame();
        while let Some((frame, checksum)) = self.checksums.pop_front_if(|(f, _)| *f < next) {
            encoder.checksum(frame, checksum, &mut bytes);
        }
        bytes
    }

    fn event(&self, log: &SealedLog, bytes: Vec<u8>, last: bool) -> Option<Event> {
        Some(Event::Replay {
            match_id: log.match_id(),
            instance: log.setup.instance(),
            epoch: self.file.as_ref()?.1,
            bytes,
            last,
        })
    }
}
