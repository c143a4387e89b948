//! What an update did, and how smoothly the match has run.

use std::time::Duration;

use frame_sync_proto::Frame;

/// What an [update](crate::Client::update) did.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    pub(crate) steps: u32,
    pub(crate) predicted_steps: u32,
    pub(crate) undone_steps: u32,
    pub(crate) alpha: f32,
    pub(crate) frame: Option<Frame>,
    pub(crate) stalled: bool,
    pub(crate) catch_up: Option<f32>,
    pub(crate) too_slow: bool,
}

impl Progress {
    /// The confirmed steps that it ran (the speed-up times): 0 while buffering or between steps,
    /// 1 at normal speed, more to catch up. With [`Rollback`](crate::Rollback), those that it only
    /// confirmed count too.
    pub fn steps(&self) -> u32 {
        self.steps
    }

    /// The predicted steps that it ran.
    pub fn predicted_steps(&self) -> u32 {
        self.predicted_steps
    }

    /// The predicted steps that it undid: the depth of its rollback, or 0 if the guesses held.
    pub fn undone_steps(&self) -> u32 {
        self.undone_steps
    }

    /// Where to draw between the state before the last step (0) and the state after it (1).
    pub fn alpha(&self) -> f32 {
        self.alpha
    }

    /// The server frame of the last confirmed step; `None` while the game has no state to draw.
    pub fn frame(&self) -> Option<Frame> {
        self.frame
    }

    /// Whether the next step is overdue by two thirds of a step or more, other than in a pause. With
    /// the default tick, that is 55 ms after the last one. A new predicted step counts as a step.
    pub fn is_stalled(&self) -> bool {
        self.stalled
    }

    /// How far, from 0 to 1, the client has got with a rejoin, a repair, a seek or a backlog of
    /// over a second. `None` when it is live.
    pub fn catch_up(&self) -> Option<f32> {
        self.catch_up
    }

    /// Whether this machine takes too long over its steps for the match's chosen speed. It then falls
    /// behind, unless the match [follows it](crate::Params::with_slow_down_to).
    pub fn is_too_slow(&self) -> bool {
        self.too_slow
    }
}

/// How the match has run on this client. Counts and totals are since the client was made.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Round trip, jitter, loss and bytes; `None` without a relay.
    pub link: Option<fsp::Stats>,
    /// Confirmed steps run.
    pub steps: u64,
    /// Updates while the match was running.
    pub updates: u64,
    /// Those of them that were [stalled](Progress::is_stalled).
    pub stalled_updates: u64,
    /// Runs of stalled updates.
    pub stalls: u64,
    /// The time from a frame's arrival to its first step, for the latest frame.
    pub wait: Duration,
    /// The sum of those times.
    pub total_wait: Duration,
    /// The frames in that sum. Frames of history are not.
    pub waited_frames: u64,
    /// How long the FrameBuffer means to hold a frame of typical delay.
    pub depth: Duration,
    /// Frames that have arrived and not begun.
    pub queued_frames: u32,
    /// The speed of play: 1 is normal, 0 is waiting for a frame, and more is catching up.
    pub speed_up: f32,
    /// How far the predicted state is ahead of the confirmed one.
    pub lead: Duration,
    /// Updates that undid predicted steps.
    pub rollbacks: u64,
    /// The steps that they undid.
    pub undone_steps: u64,
    /// How long before its frame closed the relay had the latest input; zero if that was late.
    pub input_margin: Duration,
    /// How often the relay has reported an input as too late for its frame.
    pub late_inputs: u64,
}

impl Stats {
    /// The mean time from a frame's arrival to its first step.
    pub fn mean_wait(&self) -> Duration {
        self.total_wait.div_f64(self.waited_frames.max(1) as f64)
    }
}
