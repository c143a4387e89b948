//! What client and relay say to each other, one FSP message each.
#![allow(missing_docs)]

mod down;
mod transfer;
mod up;

pub use down::{
    Down, Entrance, Notice, Resume, Roster, SaveOrder, SavePurpose, Status, Timing, Welcome,
};
pub use transfer::{DELTA_SNAPSHOT, Fetch, MAX_SIGNATURE, SnapshotPiece, Voucher};
pub use up::{Attach, ChecksumReport, Offer, Promise, Request, Up};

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
