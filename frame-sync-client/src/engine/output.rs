//! What the engine returns to the client, for the source and the recorder to act on.

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{Chain, Voucher};

#[derive(Debug)]
pub(crate) enum Output {
    /// A step is due and the queue is empty. The update goes on with whatever is fed now.
    NeedFrames,
    /// The game has run a confirmed step of `frame`; with `last`, all of them.
    Stepped { frame: Frame, last: bool },
    /// The checksum of the confirmed state after `frame`, whose hash in the log is `chain`.
    Checksum {
        frame: Frame,
        chain: Chain,
        voucher: Voucher,
    },
    /// The game has saved its state after `frame`. These are a snapshot's uncompressed contents.
    Saved { frame: Frame, contents: Vec<u8> },
    /// The compressed snapshot that the source ordered.
    Donation { frame: Frame, snapshot: Vec<u8> },
    /// A state of a desync, as the game saved it: the `agreed` one, or else this client's own.
    Dump {
        frame: Frame,
        agreed: bool,
        state: Vec<u8>,
    },
    /// The offered state after `frame` has been accepted, or rejected.
    Loaded { frame: Frame, good: bool },
    /// The game's state has been dropped or replaced, with all that was reported of it.
    StateReplaced,
    /// The game could not load its own state, so it needs the frames again from frame 0.
    StateLost,
    /// The update is over, and the frames before `next` have been run.
    Finished { next: Frame },
}
