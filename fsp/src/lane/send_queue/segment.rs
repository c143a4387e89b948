//! What a sender remembers of the bytes that it has sent.

use std::ops::Range;

use crate::link::congestion::Sent;
use crate::link::mtu::SizeClass;
use crate::time::{MS, Nanos};

/// How often what goes unanswered is sent again. It never backs off.
pub(crate) const REPEAT: Nanos = 99 * MS;
/// Leaves a few bytes spare, so that a segment fits again when it has to be repeated.
pub(super) const MAX_BULK_SEGMENT: usize = 1166;
pub(super) const MAX_URGENT_SEGMENT: usize = 1120;

#[derive(Clone, Copy, Debug)]
pub(super) enum State {
    /// In flight, on the urgent lane's allowance.
    Free,
    /// In flight, within the congestion window.
    Controlled(Sent),
    Lost,
    /// The peer holds it, beyond a gap.
    Held,
}

/// Bytes that first left together.
#[derive(Clone, Copy, Debug)]
pub(super) struct Segment {
    pub(super) offset: u64,
    pub(super) len: u16,
    pub(super) state: State,
    pub(super) asks: bool,
    /// How many times it has left.
    pub(super) sends: u8,
    /// How many early echoes it is still due.
    pub(super) echoes: u8,
    /// Whether the first of them follows at once.
    pub(super) is_paired: bool,
    /// The size of the smallest packet that has carried it since it was last given up.
    pub(super) size: SizeClass,
    pub(super) first_sent: Nanos,
    pub(super) last_sent: Nanos,
    /// The number of the last packet that carried it.
    pub(super) packet: u64,
}

impl Segment {
    pub(super) fn end(&self) -> u64 {
        self.offset + u64::from(self.len)
    }

    pub(super) fn is_in_flight(&self) -> bool {
        matches!(self.state, State::Free | State::Controlled(_))
    }
}

/// How many segments in a row are `wanted` and fit in `room` together.
pub(super) fn fitting<'a>(
    segments: impl Iterator<Item = &'a Segment>,
    mut room: usize,
    wanted: impl Fn(&Segment) -> bool,
) -> usize {
    let fits = |segment: &&Segment| {
        let left = room.checked_sub(segment.len.into());
        wanted(segment) && left.map(|left| room = left).is_some()
    };
    segments.take_while(fits).count()
}

/// The places of the [`fitting`] segments from `first` on.
pub(super) fn run_from(
    segments: &[Segment],
    first: usize,
    room: usize,
    wanted: impl Fn(&Segment) -> bool,
) -> Range<usize> {
    first..first + fitting(segments[first..].iter(), room, wanted)
}
