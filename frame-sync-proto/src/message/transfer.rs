//! History and snapshots, which travel both ways.

use crate::codec::wire_struct;
use crate::digest::Digest;
use crate::ids::Frame;
use crate::log::Position;

/// What the referee, or a majority of the seats, said of the state after one frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Voucher {
    pub checksum: u64,
    /// Of the saved state, where the game has no checksum of its own.
    pub state: Option<Digest>,
}

wire_struct!(Voucher { checksum, state });

/// The first byte of a snapshot that holds only what differs from one client's own state.
pub const DELTA_SNAPSHOT: u8 = 2;
/// The most bytes in which a client says what its own state holds.
pub const MAX_SIGNATURE: usize = 1 + 1024 * 8;

/// Asks for the frames before a known position. Either side may.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fetch {
    pub before: Position,
    pub down_to: Frame,
}

wire_struct!(Fetch { before, down_to });

/// Part of a compressed snapshot of the state after `frame`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SnapshotPiece<'a> {
    pub frame: Frame,
    pub total: u32,
    pub offset: u32,
    pub bytes: &'a [u8],
}

wire_struct!(SnapshotPiece<'a> { frame, total, offset, bytes });

impl<'a> SnapshotPiece<'a> {
    const SIZE: usize = 16 * 1024;

    /// The piece of `snapshot` that starts at `offset`.
    pub fn of(frame: Frame, snapshot: &'a [u8], offset: usize) -> Self {
        let bytes = &snapshot[offset..snapshot.len().min(offset + Self::SIZE)];
        Self {
            frame,
            total: snapshot.len() as u32,
            offset: offset as u32,
            bytes,
        }
    }

    pub fn end(&self) -> usize {
        (self.offset as usize).saturating_add(self.bytes.len())
    }

    /// Adds the piece to those `gathered` so far, and tells whether it was the last. Gives `None`
    /// for a piece that is out of place or of a snapshot larger than `limit`.
    pub fn gather(&self, gathered: &mut Vec<u8>, limit: usize) -> Option<bool> {
        let total = self.total as usize;
        if self.offset == 0 {
            gathered.clear();
        }
        if total > limit || self.end() > total || self.offset as usize != gathered.len() {
            return None;
        }
        gathered.extend_from_slice(self.bytes);
        Some(gathered.len() == total)
    }
}
