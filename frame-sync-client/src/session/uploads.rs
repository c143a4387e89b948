//! The states that this client is sending to its relay. None of it outlives a welcome.

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{MAX_SNAPSHOT, Request, SnapshotPiece};

/// The bytes of states handed to the transport ahead of its acknowledgements.
pub(super) const UPLOAD_AHEAD: usize = 192 * 1024;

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
pub(super) struct Uploads {
    /// What the receiver of the snapshot of this frame has.
    signature: Option<(Frame, Vec<u8>)>,
    donation: Option<Upload>,
}

impl Uploads {
    pub(super) fn on_signature(&mut self, frame: Frame, signature: Vec<u8>) {
        self.signature = Some((frame, signature));
    }

    /// Empty if the snapshot of `frame` must be whole.
    pub(super) fn take_signature(&mut self, frame: Frame) -> Vec<u8> {
        let signature = self.signature.take_if(|(ordered, _)| *ordered == frame);
        signature
            .map(|(_, signature)| signature)
            .unwrap_or_default()
    }

    /// Takes the compressed snapshot that the relay has ordered.
    pub(super) fn donate(&mut self, frame: Frame, bytes: Vec<u8>) {
        let len = bytes.len();
        if len > MAX_SNAPSHOT {
            log::warn!("a snapshot of {len} bytes is over the limit of {MAX_SNAPSHOT}");
        }
        self.donation = Some(Upload::new(frame, bytes));
    }

    /// Offers `send` the next pieces, until it gives false.
    pub(super) fn flush(&mut self, mut send: impl FnMut(Request<'_>) -> bool) {
        self.donation
            .take_if(|it| it.flush(|piece| send(Request::Snapshot(piece))));
    }
}
