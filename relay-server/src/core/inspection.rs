//! What an operator's viewer is shown of one match. The worker only copies it; others decode it.
#![allow(missing_docs)]

use std::sync::Arc;
use std::time::Duration;

use frame_sync_proto::internal::Undescribed;
use frame_sync_proto::{Frame, Role, Verdict};

use super::stats::MatchInfo;

/// One client's description of its state after a frame.
#[derive(Clone, Debug)]
pub struct Description {
    pub role: Role,
    pub frame: Frame,
    /// A DEFLATE stream, which nobody has checked.
    pub stream: Result<Arc<Vec<u8>>, Undescribed>,
}

#[derive(Clone, Debug)]
pub struct Inspection {
    pub info: MatchInfo,
    pub tick: Duration,
    /// Those of the frames from the one asked for, and before `next`, that have entries.
    pub frames: Vec<(Frame, Vec<u8>)>,
    pub next: Frame,
    /// The latest description of the running game.
    pub live: Option<Description>,
    /// The latest desync that was looked into, with the answers that have come.
    pub desync: Option<(Verdict, Vec<Description>)>,
}
