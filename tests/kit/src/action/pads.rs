//! What a player's gamepad shows in each frame, and how much of that a match got right.

use std::sync::Arc;

use frame_sync_proto::Seat;
use fsp::sim::Rng;

use crate::Script;

/// The frames in a second.
pub const HERTZ: u32 = 60;

/// Sixteen buttons, and then sticks and triggers.
pub type Pad = [u8; 8];

pub(super) fn buttons(pad: Pad) -> u16 {
    u16::from_be_bytes([pad[0], pad[1]])
}

/// The first eight bytes, with zeros for any that are missing.
pub(super) fn pad_of(bytes: &[u8]) -> Pad {
    std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))
}

/// One player's pad in each frame. It is neutral for the first second, and loops at its end.
#[derive(Clone, Debug)]
pub struct Pads(Arc<[Pad]>);

impl Pads {
    /// The first frame that may be other than neutral.
    pub const FIRST: u32 = HERTZ;

    /// A seat's commands in `script`, each held from its time until the next.
    pub fn of(script: &Script, seat: Seat) -> Self {
        let frame =
            |at: std::time::Duration| (at.as_secs_f64() * f64::from(HERTZ)).round() as usize;
        let mut pads = vec![Pad::default(); frame(script.length()) + 1];
        let mut cues = script.of(seat).peekable();
        let mut held = Pad::default();
        for (index, pad) in pads.iter_mut().enumerate() {
            while let Some(cue) = cues.next_if(|cue| frame(cue.at) <= index) {
                held = pad_of(&cue.payload);
            }
            *pad = held;
        }
        Self(pads.into())
    }

    /// A minute of play: presses as short as one frame, and a stick that moves in sweeps.
    pub fn random(seed: u64) -> Self {
        let (mut rng, mut pad, mut sweeping) = (Rng::new(seed), Pad::default(), false);
        let next = |_| {
            sweeping ^= rng.below(if sweeping { 5 } else { 12 }) == 0;
            if sweeping {
                pad[2] = pad[2].wrapping_add(1 + rng.below(20) as u8);
            }
            pad[1] = match pad[1] {
                0 if rng.below(12) == 0 => 1 << rng.below(6),
                down if rng.below(3) > 0 => down,
                _ => 0,
            };
            pad
        };
        Self((0..60 * HERTZ).map(next).collect())
    }

    /// The same play, begun this many frames in.
    pub fn rotated(&self, frames: usize) -> Self {
        let (early, late) = self.0.split_at(frames % self.0.len());
        Self([late, early].concat().into())
    }

    /// The frames of one loop.
    pub fn frames(&self) -> u32 {
        self.0.len() as u32
    }

    /// The pad in `frame`.
    pub fn at(&self, frame: u32) -> Pad {
        let index = frame.checked_sub(Self::FIRST);
        index.map_or_else(Pad::default, |index| self.0[index as usize % self.0.len()])
    }

    /// Compares the frames before `end` with what the match `confirmed` of this player. That must go
    /// on a little further, so that a late press counts as late and not as lost.
    pub fn accuracy(&self, end: u32, confirmed: &[Pad]) -> Accuracy {
        let given: Vec<Pad> = (0..end).map(|frame| self.at(frame)).collect();
        let changes = (1..given.len()).filter(|&frame| given[frame] != given[frame - 1]);
        let exact = (changes.clone()).filter(|&frame| confirmed.get(frame) == Some(&given[frame]));
        let presses = |pads: &[Pad], button: u32| {
            let is_down = |pad| buttons(pad) >> button & 1 == 1;
            let pairs = pads.windows(2);
            pairs
                .filter(|pair| !is_down(pair[0]) && is_down(pair[1]))
                .count()
        };
        let lost = |button| presses(&given, button).saturating_sub(presses(confirmed, button));
        Accuracy {
            changes: changes.count(),
            exact: exact.count(),
            taps: (0..16).map(|button| presses(&given, button)).sum(),
            taps_lost: (0..16).map(lost).sum(),
        }
    }
}

/// How faithfully a match carried a player's input. A frame that repeats the last does not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Accuracy {
    /// The frames in which the pad changed.
    pub changes: usize,
    /// Those in which the match had exactly that pad.
    pub exact: usize,
    /// The presses of a button.
    pub taps: usize,
    /// Those that the match never showed.
    pub taps_lost: usize,
}

impl Accuracy {
    /// The share of changes that counted in their own frame.
    pub fn exact_percent(self) -> f64 {
        100.0 * self.exact as f64 / self.changes as f64
    }
}

impl std::iter::Sum for Accuracy {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            changes: sum.changes + part.changes,
            exact: sum.exact + part.exact,
            taps: sum.taps + part.taps,
            taps_lost: sum.taps_lost + part.taps_lost,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_press_is_inexact_and_a_missing_one_is_lost() {
        let pads = |buttons: &[u8]| {
            buttons
                .iter()
                .map(|it| pad_of(&[0, *it]))
                .collect::<Vec<_>>()
        };
        let given = Pads(pads(&[1, 0, 2, 2, 0, 4, 0]).into());
        let mut confirmed = vec![Pad::default(); Pads::FIRST as usize];
        confirmed.extend(pads(&[1, 0, 0, 2, 0, 0, 0]));
        let Accuracy {
            changes,
            exact,
            taps,
            taps_lost,
        } = given.accuracy(Pads::FIRST + 7, &confirmed);
        assert_eq!((changes, exact, taps, taps_lost), (6, 4, 3, 1));
    }
}
