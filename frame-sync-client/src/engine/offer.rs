//! A snapshot that a source offers, and the checks that it must pass.

use frame_sync_proto::{Frame, Params};

use crate::feed::Proof;
use crate::snapshot::{Snapshot, Unusable};

/// The state after `frame`, still compressed.
#[derive(Debug)]
pub(super) struct Offer {
    pub(super) frame: Frame,
    pub(super) proof: Proof,
    pub(super) bytes: Vec<u8>,
}

/// An offer that could be read. It is accepted once the game has loaded it and it [passes](Self::passes).
#[derive(Debug)]
pub(super) struct Trial {
    pub(super) frame: Frame,
    pub(super) snapshot: Snapshot,
    proof: Proof,
}

impl Offer {
    /// Decompresses it to at most `limit` bytes, and checks all that needs no game.
    pub(super) fn open(&self, params: &Params, limit: usize) -> Result<Trial, Unusable> {
        let digest = match self.proof {
            Proof::Vouched(voucher) => voucher.state,
            Proof::Recorded(_) => None,
        };
        let snapshot = Snapshot::read(&self.bytes, params, limit, digest)?;
        Ok(Trial {
            frame: self.frame,
            snapshot,
            proof: self.proof,
        })
    }
}

impl Trial {
    /// Whether it is the agreed state, given the game's checksum after loading it.
    pub(super) fn passes(&self, game: Option<u64>) -> bool {
        let found = self
            .snapshot
            .seats
            .checksum(&self.snapshot.start.body, game);
        match self.proof {
            // Without the game's checksum, only a digest says anything of the game's state.
            Proof::Vouched(voucher) => {
                voucher.checksum == found && (game.is_some() || voucher.state.is_some())
            }
            Proof::Recorded(checksum) => checksum.is_none_or(|agreed| agreed == found),
        }
    }
}
