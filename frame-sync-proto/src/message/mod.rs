//! What client and relay say to each other, one FSP message each.
//!
//! A reader skips messages whose tag it does not know, and bytes after the fields that it knows.
//! That is how later versions add to the protocol.
#![allow(missing_docs)]

mod down;
mod up;

pub use down::{
    Down, Entrance, Notice, Resume, Roster, SaveOrder, SavePurpose, Status, Voucher, Welcome,
};
pub use up::{Attach, Offer, Promise, Request, Up};

use crate::codec::wire_struct;
use crate::ids::Frame;
use crate::log::Position;

/// The version of these messages. A client gives it first on every connection.
pub const VERSION: u32 = 2;

/// The largest message: a start frame in which 128 seats each bring 4 KiB, with room to spare.
pub const MAX_MESSAGE: usize = 1024 * 1024;
/// The largest compressed snapshot.
pub const MAX_SNAPSHOT: usize = 16 * 1024 * 1024;
/// The largest side message, and the largest result.
pub const MAX_NOTE: usize = 4096;
/// The history that one answer to a [`Fetch`] carries.
pub const HISTORY_PIECE: usize = 256 * 1024;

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
