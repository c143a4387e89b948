//! The relay's copy of a match's log, which it seals as it grows.

use std::collections::VecDeque;
use std::ops::Deref;
use std::time::Duration;

use frame_sync_proto::internal::{Index, Replica, Seal, SealKey, Segment};
use frame_sync_proto::{Frame, Params};

/// A client needs only its latest seal, so one that is further behind gets none.
const SEALS_KEPT: usize = 64;

pub(crate) struct SealedLog {
    replica: Replica,
    key: SealKey,
    seals: VecDeque<(Frame, Seal)>,
    /// Frames have been dropped from its front.
    is_trimmed: bool,
    /// The file of the saved game that comes before its first frame, once a client has sent that.
    saved_game: Option<Vec<u8>>,
}

impl Deref for SealedLog {
    type Target = Replica;

    fn deref(&self) -> &Replica {
        &self.replica
    }
}

impl SealedLog {
    pub(crate) fn new(replica: Replica, key: SealKey) -> Self {
        let last = replica.sealed().filter(|sealed| sealed.records.is_empty());
        let last = last.map(|s| (Frame(s.position.next.0.saturating_sub(1)), s.seal));
        Self {
            seals: last.into_iter().collect(),
            replica,
            key,
            is_trimmed: false,
            saved_game: None,
        }
    }

    pub(crate) fn params(&self) -> &Params {
        self.setup.params()
    }

    pub(crate) fn match_id(&self) -> String {
        self.params().match_id().to_owned()
    }

    /// The furthest that a client can acknowledge.
    pub(crate) fn sealed_index(&self) -> Index {
        self.tip().map(|tip| tip.index).unwrap_or_default()
    }

    pub(crate) fn key(&self) -> &SealKey {
        &self.key
    }

    /// The oldest frame that is kept.
    pub(crate) fn base(&self) -> Frame {
        self.log.base().next
    }

    /// The next frame to close.
    pub(crate) fn end(&self) -> Frame {
        self.log.end().next
    }

    pub(crate) fn has_started(&self) -> bool {
        self.end() > Frame(0)
    }

    pub(crate) fn is_trimmed(&self) -> bool {
        self.is_trimmed
    }

    /// Whether it reaches back as far as it ever will.
    pub(crate) fn has_all_history(&self) -> bool {
        self.log.is_whole() || self.is_trimmed
    }

    pub(crate) fn lacks_saved_game(&self) -> bool {
        self.params().save().is_some() && self.saved_game.is_none()
    }

    pub(crate) fn saved_game(&self) -> Option<&[u8]> {
        self.saved_game.as_deref()
    }

    pub(crate) fn set_saved_game(&mut self, file: Option<Vec<u8>>) {
        self.saved_game = file;
    }

    /// The time between frames at the present speed.
    pub(crate) fn period(&self) -> Duration {
        self.checkpoint.speed.scale(self.params().tick())
    }

    pub(crate) fn seal_of(&self, frame: Frame) -> Option<Seal> {
        let index = self
            .seals
            .binary_search_by_key(&frame, |(sealed, _)| *sealed);
        index.ok().map(|index| self.seals[index].1)
    }

    /// Adds a frame of the sequencer's, and seals it unless it is empty and the last seal is recent.
    pub(crate) fn append(&mut self, body: &[u8]) {
        let frame = self.end();
        self.replica
            .push(body)
            .expect("the sequencer writes well-formed frames");
        let interval = Seal::interval(self.params());
        if body.is_empty() && self.unsealed().is_some_and(|count| count <= interval) {
            return;
        }
        let seal = self.replica.seal_with(&mut self.key);
        if self.seals.len() == SEALS_KEPT {
            self.seals.pop_front();
        }
        self.seals.push_back((frame, seal));
    }

    /// Adds a record of the sequencer's, and seals it.
    pub(crate) fn append_record(&mut self, entries: &[u8]) {
        let pushed = self.replica.push_records(self.records().len(), entries);
        pushed.expect("the sequencer writes well-formed records, and few");
        self.replica.seal_with(&mut self.key);
    }

    /// Adds older frames if they hash to the log, so it need not matter who sent them.
    pub(crate) fn prepend(&mut self, segment: Segment<'_>) -> bool {
        self.replica.log.prepend(segment).is_ok()
    }

    pub(crate) fn trim(&mut self, most_bytes: usize) {
        self.is_trimmed |= self.replica.log.trim(most_bytes);
    }
}
