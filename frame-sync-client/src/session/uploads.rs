//! What the relay has asked of the game's state, and the snapshots and descriptions on their way to
//! it. None of it outlives a welcome.

use std::collections::VecDeque;

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{MAX_SNAPSHOT, Request, SnapshotPiece, Undescribed};

/// The bytes of states handed to the transport ahead of its acknowledgements.
pub(super) const UPLOAD_AHEAD: usize = 192 * 1024;

/// The most questions, and answers, that wait. A relay has no more than three open.
const MAX_WAITING: usize = 4;

/// What the relay wants described.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Question {
    Present,
    After(Frame),
    /// Perhaps any checksum frame before this one.
    Watched(Frame),
}

/// Compressed bytes of the state after a frame, and how many of them have gone.
#[derive(Debug)]
struct Upload {
    frame: Frame,
    bytes: Vec<u8>,
    sent: usize,
}

impl Upload {
    fn new(frame: Frame, bytes: Vec<u8>) -> Self {
        Self {
            frame,
            bytes,
            sent: 0,
        }
    }

    /// Offers `send` the next pieces until it gives false, and tells whether all have gone.
    fn flush(&mut self, mut send: impl FnMut(SnapshotPiece<'_>) -> bool) -> bool {
        loop {
            let piece = SnapshotPiece::of(self.frame, &self.bytes, self.sent);
            if !send(piece) {
                return false;
            }
            self.sent = piece.end();
            // The relay refuses one that is too large at its first piece, and can then name the cause.
            if self.sent == self.bytes.len() || self.bytes.len() > MAX_SNAPSHOT {
                return true;
            }
        }
    }
}

#[derive(Debug, Default)]
pub(crate) struct Uploads {
    /// What the receiver of the snapshot of this frame has.
    signature: Option<(Frame, Vec<u8>)>,
    donation: Option<Upload>,
    questions: VecDeque<Question>,
    /// Each with the frame that was asked for.
    descriptions: VecDeque<(Option<Frame>, Result<Upload, Undescribed>)>,
}

impl Uploads {
    pub(super) fn on_signature(&mut self, frame: Frame, signature: Vec<u8>) {
        self.signature = Some((frame, signature));
    }

    /// Empty if the snapshot of `frame` must be whole.
    pub(crate) fn take_signature(&mut self, frame: Frame) -> Vec<u8> {
        let signature = self.signature.take_if(|(ordered, _)| *ordered == frame);
        signature
            .map(|(_, signature)| signature)
            .unwrap_or_default()
    }

    /// Takes the compressed snapshot that the relay has ordered.
    pub(crate) fn donate(&mut self, frame: Frame, bytes: Vec<u8>) {
        let len = bytes.len();
        if len > MAX_SNAPSHOT {
            log::warn!("a snapshot of {len} bytes is over the limit of {MAX_SNAPSHOT}");
        }
        self.donation = Some(Upload::new(frame, bytes));
    }

    pub(super) fn ask(&mut self, question: Question) {
        self.questions.retain(|old| *old != question);
        if self.questions.len() == MAX_WAITING {
            self.questions.pop_front();
        }
        self.questions.push_back(question);
    }

    pub(crate) fn poll_question(&mut self) -> Option<Question> {
        self.questions.pop_front()
    }

    /// Takes the compressed description that was `asked` for, of the state after `frame`.
    pub(crate) fn describe(
        &mut self,
        asked: Option<Frame>,
        frame: Frame,
        answer: Result<Vec<u8>, Undescribed>,
    ) {
        if self.descriptions.len() < MAX_WAITING {
            self.descriptions
                .push_back((asked, answer.map(|bytes| Upload::new(frame, bytes))));
        }
    }

    /// Offers `send` the next pieces, until it gives false. A snapshot goes first: a player waits for it.
    pub(super) fn flush(&mut self, mut send: impl FnMut(Request<'_>) -> bool) {
        self.donation
            .take_if(|it| it.flush(|piece| send(Request::Snapshot(piece))));
        let mut has_gone = |&mut (asked, ref mut answer): &mut (_, Result<Upload, _>)| match answer
        {
            Ok(upload) => upload.flush(|piece| send(Request::Description { asked, piece })),
            Err(why) => send(Request::NoDescription { asked, why: *why }),
        };
        while self.donation.is_none() && self.descriptions.pop_front_if(&mut has_gone).is_some() {}
    }
}
