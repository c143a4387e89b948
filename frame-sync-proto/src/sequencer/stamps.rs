//! Keeps a seat's stamped inputs in frames of their own.
//!
//! A frame shows only its last change of held input. Two inputs that were given for different frames
//! and come late together would hide a press, so the second waits for the next frame. Frames in which
//! the player changes nothing then take up the delay.

use crate::ids::Frame;

#[derive(Debug)]
pub(super) struct Stamps {
    /// After this many frames in a row with late input, the seat catches up at once. Otherwise input
    /// that changes in every frame would stay late for good.
    patience: u32,
    /// The frame that the last input went into, and the one that it was given for.
    last: Option<(Frame, Frame)>,
    late_frames: u32,
}

impl Stamps {
    pub(super) fn new(patience: u32) -> Self {
        Self {
            patience,
            last: None,
            late_frames: 0,
        }
    }

    /// Whether an input that was given for `target` may go into `frame`.
    pub(super) fn admits(&self, frame: Frame, target: Frame) -> bool {
        let is_taken = self
            .last
            .is_some_and(|last| last.0 == frame && last.1 < target);
        !is_taken || self.late_frames > self.patience
    }

    pub(super) fn note(&mut self, frame: Frame, target: Frame) {
        let gap = self
            .last
            .replace((frame, target))
            .map(|last| frame.since(last.0));
        self.late_frames = match gap {
            _ if target >= frame => 0,
            Some(gap @ ..=1) => self.late_frames.saturating_add(gap),
            _ => 1,
        };
    }
}
