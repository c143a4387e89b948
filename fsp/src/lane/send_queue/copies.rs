//! The optional copies of urgent data, which arrive before anyone could know that they are needed.
//!
//! An *echo* follows the first send within milliseconds, and mends random loss. A *re-carried*
//! copy rides on later packets, or is repeated in one of its own, and outlasts a burst.

use std::ops::Range;

use super::segment::{MAX_URGENT_SEGMENT, REPEAT, Segment, State, fitting, run_from};
use crate::link::governor::Plan;
use crate::time::{MS, NEVER, Nanos};

const ECHO_SPACING: Nanos = 2 * MS;
/// In bursts, a message gets a copy at the end of each of these spans of its age, unless one has
/// left within the span. The first is usually the next message's packet.
const LATE_ECHOES: [Range<Nanos>; 2] = [20 * MS..70 * MS, 90 * MS..95 * MS];
/// Data that left this recently does not ride on an ack or another channel's packet.
const RIDE_SPACING: Nanos = 20 * MS;
/// Bounds what a rapid stream of messages is multiplied by.
const MAX_SENDS: u8 = 16;
/// This many messages in flight are a rapid stream.
const RAPID_STREAM: usize = 6;
/// How far back copies reach.
const MAX_RECENT: usize = 32;

/// The newest segments that are worth another copy and fit in `room` together.
pub(super) fn recent(segments: &[Segment], room: usize, plan: Plan) -> Range<usize> {
    let count = fitting(segments.iter().rev().take(MAX_RECENT), room, |segment| {
        matches!(segment.state, State::Free)
            && segment.sends < MAX_SENDS
            && segment.last_sent - segment.first_sent < plan.carry
    });
    segments.len() - count..segments.len()
}

fn echo_at(segment: &Segment) -> Nanos {
    match segment.state {
        State::Free if segment.echoes > 0 => segment.last_sent + ECHO_SPACING,
        _ => NEVER,
    }
}

/// When a channel's copies next need a packet of their own.
#[derive(Debug)]
pub(super) struct CopyTimers {
    echo_at: Nanos,
    repeat_at: Nanos,
}

impl CopyTimers {
    pub(super) const IDLE: Self = Self {
        echo_at: NEVER,
        repeat_at: NEVER,
    };

    pub(super) fn send_at(&self) -> Nanos {
        self.echo_at.min(self.repeat_at)
    }

    /// The segments to copy into a packet that has nothing new of this channel.
    pub(super) fn due(
        &self,
        now: Nanos,
        all: &mut [Segment],
        room: usize,
        plan: Plan,
    ) -> Range<usize> {
        let is_rested = (all.last()).is_some_and(|last| last.last_sent + RIDE_SPACING <= now);
        if self.repeat_at <= now || (is_rested && self.echo_at > now) {
            return recent(all, room, plan);
        }
        let mut newest = all.len().saturating_sub(MAX_RECENT)..all.len();
        let Some(first) = newest.find(|&index| echo_at(&all[index]) <= now) else {
            return 0..0;
        };
        let run = run_from(all, first, room, |segment| echo_at(segment) <= now);
        if run.is_empty() {
            all[first].echoes = 0;
        }
        run
    }

    pub(super) fn schedule(&mut self, now: Nanos, segments: &[Segment], plan: Plan) {
        if plan.has_echoes() || self.echo_at != NEVER {
            let newest = segments.iter().rev().take(MAX_RECENT);
            self.echo_at = newest.map(echo_at).fold(NEVER, Nanos::min);
        }
        let room = if plan.repeats { MAX_URGENT_SEGMENT } else { 0 };
        let recent = &segments[recent(segments, room, plan)];
        // In a rapid stream, the next message will take the late echo along.
        let is_rapid = recent.len() >= RAPID_STREAM;
        let grace = if is_rapid { RIDE_SPACING } else { 0 };
        let due = |segment: &Segment| {
            let age = segment.last_sent - segment.first_sent;
            match LATE_ECHOES
                .iter()
                .find(|at| plan.late_echo && age < at.start)
            {
                Some(span) => (segment.first_sent + span.end).max(segment.last_sent + grace),
                None => segment.last_sent + REPEAT,
            }
        };
        let repeat_at = recent.iter().map(due).fold(NEVER, Nanos::min);
        self.repeat_at = repeat_at.max(now + ECHO_SPACING);
    }
}
