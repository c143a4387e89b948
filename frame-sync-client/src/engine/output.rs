//! What the engine returns to the client, for the source and the recorder to act on.

use frame_sync_proto::Frame;
use frame_sync_proto::internal::{Chain, Voucher};

use crate::Error;
use crate::saving::SavedState;

#[derive(Debug)]
pub(crate) enum Output {
    /// A step is due and the queue is empty. The update goes on with whatever is fed now.
    NeedFrames,
    /// The game has given its [inputs](super::Engine::inputs) for this frame.
    Input(Frame),
    /// A step of this frame is confirmed.
    Stepped(Frame),
    /// The checksum of the confirmed state after a frame, with the log's hash there.
    Checksum(Frame, Chain, Voucher),
    /// The uncompressed contents of a snapshot of the state after a frame, and what the game saved.
    Saved(Frame, Vec<u8>, Vec<u8>),
    /// What the game gave for its confirmed state after a frame, or else for its present one.
    Described(Option<Frame>, Option<String>),
    /// The uncompressed contents of the snapshot that the source ordered.
    Donation(Frame, Vec<u8>),
    /// The signature of the game's state that the source asked for; empty if it has none.
    Signature(Vec<u8>),
    /// What the game saved after a frame, to be written out for a desync.
    Dump(Frame, Vec<u8>),
    /// The game has loaded the offered state after a frame, which is these bytes.
    Accepted(Frame, Vec<u8>),
    /// The offered state after a frame is unusable, and the game keeps its own.
    Rejected(Frame),
    /// The game's state has been dropped or replaced, with all that was reported of it.
    StateReplaced,
    /// The game could not load its own state, so it needs the frames again from frame 0.
    StateLost,
    /// The state that the player asked to have saved.
    GameSaved(Box<SavedState>),
    /// The game cannot start, so there will be no more tasks.
    Failed(Error),
    /// The update is over, and the frames before this one have been run.
    Finished(Frame),
}
