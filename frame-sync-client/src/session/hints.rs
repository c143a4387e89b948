//! The relay's hints about stamped input, from their arrival until the game's next update.

use frame_sync_proto::internal::{Notice, Put, Reader};

use crate::CommandId;
use crate::feed::Feed;

/// Further hints are dropped. A game that is so slow to take them has no use for them.
const MAX_BYTES: usize = 8 * 1024;

/// The notices, encoded.
#[derive(Debug, Default)]
pub(super) struct Hints(Vec<u8>);

impl Hints {
    pub(super) fn push(&mut self, notice: &Notice<'_>) {
        if self.0.len() < MAX_BYTES {
            self.0.put(notice);
        }
    }

    pub(super) fn drain(&mut self, mut take: impl FnMut(Feed<'_>)) {
        let mut reader = Reader::new(&self.0);
        while let Ok(notice) = reader.get() {
            match notice {
                Notice::Preview { seat, frame, input } => {
                    take(Feed::Preview { seat, frame, input })
                }
                Notice::Timing(timing) => take(Feed::Timing {
                    id: CommandId(timing.command.into()),
                    early: timing.early(),
                }),
                _ => {}
            }
        }
        self.0.clear();
    }
}
