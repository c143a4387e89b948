//! A snapshot that a source offers, and the checks that it must pass.

use frame_sync_proto::internal::Chain;
use frame_sync_proto::{Frame, Params};

use crate::delta::Base;
use crate::feed::Proof;
use crate::snapshot::{Snapshot, Unusable};

/// The state after `frame`, still compressed.
#[derive(Debug)]
pub(super) struct Offer {
    pub(super) frame: Frame,
    /// The log's hash there.
    pub(super) chain: Chain,
    proof: Proof,
    bytes: Vec<u8>,
}

impl Offer {
    pub(super) fn new((frame, chain): (Frame, Chain), proof: Proof, bytes: &[u8]) -> Self {
        let bytes = bytes.to_vec();
        Self {
            frame,
            chain,
            proof,
            bytes,
        }
    }

    /// Decompresses it to at most `limit` bytes, and checks all that needs no game.
    pub(super) fn open(
        &self,
        params: &Params,
        limit: usize,
        base: &Base,
    ) -> Result<Snapshot, Unusable> {
        let digest = match self.proof {
            Proof::Vouched(voucher) => voucher.state,
            Proof::Recorded(_) => None,
        };
        Snapshot::read(&self.bytes, params, limit, (digest, base))
    }

    /// Whether the opened `snapshot` is the agreed state, given the game's checksum after loading it.
    pub(super) fn passes(&self, snapshot: &Snapshot, game: Option<u64>) -> bool {
        let found = snapshot.seats.checksum(&snapshot.start.body, game);
        match self.proof {
            // Without the game's checksum, only a digest says anything of the game's state.
            Proof::Vouched(voucher) => {
                voucher.checksum == found && (game.is_some() || voucher.state.is_some())
            }
            Proof::Recorded(checksum) => checksum.is_none_or(|agreed| agreed == found),
        }
    }
}
