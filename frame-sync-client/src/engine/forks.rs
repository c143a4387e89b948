//! Notices a frame that takes the place of one that the engine has had, as after a rewind.

use frame_sync_proto::Frame;
use frame_sync_proto::internal::Chain;

/// A fork that is older than this many frames is noticed at the oldest of them.
const REMEMBERED: usize = 4096;

/// The hashes of the latest frames, in a ring.
#[derive(Debug)]
pub(super) struct Forks(Vec<Option<(Frame, [u8; 4])>>);

impl Forks {
    pub(super) fn new() -> Self {
        Self(vec![None; REMEMBERED])
    }

    /// Takes the log's hash after `frame`, and tells whether that frame has had another.
    pub(super) fn replaces(&mut self, frame: Frame, chain: Chain) -> bool {
        let known = &mut self.0[frame.0 as usize % REMEMBERED];
        // A run from frame 0 must not wipe out what it is to be compared with.
        known.is_none_or(|(of, _)| of <= frame)
            && known
                .replace((frame, chain.tag()))
                .is_some_and(|(of, tag)| of == frame && tag != chain.tag())
    }
}
