//! What a source of frames gives to the engine.

use std::time::Duration;

use frame_sync_proto::internal::{Chain, SaveOrder, Voucher};
use frame_sync_proto::{Frame, Seat};
use web_time::Instant;

use crate::CommandId;

/// One message from a source to the engine.
#[derive(Debug)]
pub(crate) enum Feed<'a> {
    /// A frame. `chain` is the log's hash after it. Frames from history have no time of arrival.
    Frame {
        number: Frame,
        body: &'a [u8],
        chain: Chain,
        arrived: Option<Instant>,
    },
    /// Forget every frame so far; frame 0 comes next.
    Restart,
    /// Go on from this state after `frame`, if it passes its `proof`.
    Snapshot {
        frame: Frame,
        chain: Chain,
        proof: Proof,
        bytes: &'a [u8],
    },
    /// Save the state after a coming frame, or after the last one in a pause. It replaces an earlier order of the same purpose.
    Save(SaveOrder),
    /// A snapshot is needed, so say what the game's state holds. One that has none yet can be built
    /// from this body of frame 0.
    Sign { first_frame: Option<Vec<u8>> },
    /// The relay has another seat's held input for a frame that it has yet to close.
    Preview {
        seat: Seat,
        frame: Frame,
        input: &'a [u8],
    },
    /// A command reached the relay this many seconds before its frame closed; after, if negative.
    Timing { id: CommandId, early: f64 },
    /// How the source stands now.
    Status(Status),
}

impl<'a> Feed<'a> {
    /// A frame that has no time of arrival.
    pub(crate) fn stored(number: Frame, body: &'a [u8], chain: Chain) -> Self {
        Self::Frame {
            number,
            body,
            chain,
            arrived: None,
        }
    }
}

/// What a snapshot is checked against.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Proof {
    /// It is another player's, and must match what a majority or the referee reported.
    Vouched(Voucher),
    /// It is from a replay, which may have a checksum for its frame.
    Recorded(Option<u64>),
}

/// What paces the steps.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Clock {
    /// The arrival of a relay's frames.
    #[default]
    Relay,
    /// The time between updates, multiplied by this.
    Steady(f64),
    /// Nothing: the steps before this one are run as fast as the budget allows.
    Rush(u64),
}

/// What the engine must know of its source, besides the frames.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Status {
    pub(crate) clock: Clock,
    /// How many more frames the source could give at once.
    pub(crate) backlog: u32,
    /// How much of a missing state has arrived, from 0 to 1.
    pub(crate) restoring: Option<f32>,
    /// The seat that the game plays.
    pub(crate) seat: Option<Seat>,
    /// The round trip to the relay, and its mean deviation.
    pub(crate) rtt: Duration,
    pub(crate) jitter: Duration,
    /// No frame is coming, because the match is paused or the client is out of it.
    pub(crate) halted: bool,
}
